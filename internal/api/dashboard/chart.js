import { latencyMetric } from "./data.js";
import { html, svg } from "./dom.js";
import { bytes, clock, compact, duration, millis, nothing } from "./format.js";
import { card, choice } from "./parts.js";
import { options } from "./route.js";

/** @type {Record<string, {spell: (value: number) => string, least: number, seconds?: number, absent?: string}>} */
const units = {
  "record-rate": { spell: (value) => `${compact(value)}/s`, least: 4 },
  "byte-rate": { spell: (value) => `${bytes(value)}/s`, least: 400 },
  "replication-records-lag": { spell: (value) => compact(Math.round(value)), least: 20, absent: "unknown" },
  "replication-seconds-lag": { spell: duration, least: 1, seconds: 1 },
  [latencyMetric]: { spell: millis, least: 4, seconds: 0.001 },
};

const roundSeconds = [5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
const shortestSpanMillis = 20000;

/** @param {Model} model */
export function rangeChoice(model) {
  return choice(model, "minutes", "Time range", options.minutes);
}

/**
 * Throughput, lag and latency, on one time axis and under one pointer.
 * @param {Model} model
 */
export function charts(model) {
  const { throughput, lag } = model.choices;
  const span = spanOf(Object.values(model.lines).flat());
  return html("div", { class: "charts" },
    card("Throughput", choice(model, "throughput", "Unit of throughput", options.throughput), chart(model, throughput, span)),
    card("Lag", choice(model, "lag", "Unit of lag", options.lag), chart(model, lag, span)),
    card("Latency", false, chart(model, latencyMetric, span)));
}

/**
 * The time that has samples: a young worker's history fills the chart and not a corner of it.
 * @param {Line[]} lines
 */
function spanOf(lines) {
  const times = lines.flatMap(({ series }) => [series?.samples[0], series?.samples.at(-1)]).flatMap((sample) => (sample ? Date.parse(sample.time) : []));
  const to = times.length ? Math.max(...times) : Date.now();
  return { from: Math.min(to - shortestSpanMillis, ...times), to };
}

/**
 * The distance between at most four gridlines that reach a value.
 * @param {number} highest
 * @param {number} [unitSeconds] if the values are times, which are round at 60 and not at 100
 */
function gridStep(highest, unitSeconds) {
  const least = highest / 4;
  const roundTime = unitSeconds && least * unitSeconds > 5 && roundSeconds.find((seconds) => seconds >= least * unitSeconds);
  if (unitSeconds && roundTime) return roundTime / unitSeconds;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {Model} model
 * @param {string} metric
 * @param {{from: number, to: number}} span
 */
function chart(model, metric, span) {
  const lines = model.lines[metric] ?? [];
  const { spell, least, seconds, absent } = units[metric];
  const highest = Math.max(least, ...lines.flatMap((line) => line.series?.samples.map((sample) => sample.max) ?? []));
  const step = gridStep(highest, seconds);
  const levels = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, i) => i * step);
  const x = (/** @type {number} */ time) => (100 * (time - span.from)) / (span.to - span.from);
  const y = (/** @type {number} */ value) => 100 - (100 * value) / (step * (levels.length - 1));

  const tick = 1000 * (roundSeconds.find((length) => length * 1000 * 4 >= span.to - span.from) ?? 86400);
  const ticks = [0, 1, 2, 3, 4].map((i) => (Math.ceil(span.from / tick) + i) * tick).filter((time) => x(time) > 2 && x(time) < 94);

  const pointed = model.hover === null ? span.to : span.from + model.hover * (span.to - span.from);
  const readings = lines.map((line) => ({ line, sample: line.series && sampleAt(line.series, pointed) }));

  return html("figure", { class: "chart", "data-metric": metric, tabindex: 0, "aria-label": "A chart. The arrow keys move through its time" },
    svg("svg", { class: "plot", role: "img", "aria-label": `${metric} over time` },
      levels.map((level) => [
        svg("line", { class: "grid", x1: 0, x2: "100%", y1: `${y(level)}%`, y2: `${y(level)}%` }),
        svg("text", { x: -8, y: `${y(level)}%`, dy: 4, "text-anchor": "end" }, level ? spell(level) : 0),
      ]),
      ticks.map((time) => svg("text", { x: `${x(time)}%`, y: "100%", dy: 18, "text-anchor": "middle" }, clock(time, tick < 60000))),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, lines.map((line) =>
        svg("g", { class: line.look }, line.series && runsOf(line.series).map((run) => trace(run, x, y))))),
      model.hover !== null && svg("line", { class: "pointer", x1: `${x(pointed)}%`, x2: `${x(pointed)}%`, y1: 0, y2: "100%" }),
      readings.map(({ line, sample }) => sample && svg("circle", { class: line.look, cx: `${x(Date.parse(sample.time))}%`, cy: `${y(sample.avg)}%`, r: 3.5 })),
      lines.length > 0 && lines.every((line) => line.series?.samples.length === 0) && svg("text", { x: "50%", y: "40%", "text-anchor": "middle" }, "Nothing in this range")),
    html("figcaption", {},
      readings.map(({ line, sample }) => html("span", { class: `key ${line.look}` }, line.name,
        html("strong", {}, sample ? spell(sample.avg) : line.series ? absent ?? nothing : "not loaded"),
        sample && spell(sample.max) !== spell(sample.avg) && `peak ${spell(sample.max)}`)),
      html("time", {}, model.hover !== null && clock(pointed, true))));
}

/**
 * @param {Series} series
 * @param {number} time
 */
function sampleAt(series, time) {
  const distance = (/** @type {Sample} */ sample) => Math.abs(Date.parse(sample.time) - time);
  return series.samples.filter((sample) => distance(sample) <= series.step_seconds * 1000).sort((a, b) => distance(a) - distance(b)).at(0);
}

/**
 * Splits a series where samples are missing, so that no line pretends to know what happened there.
 * @param {Series} series
 */
function runsOf(series) {
  /** @type {Sample[][]} */
  const runs = [];
  let before = -Infinity;
  for (const sample of series.samples) {
    const time = Date.parse(sample.time);
    if (time - before > series.step_seconds * 1500) runs.push([]);
    runs[runs.length - 1].push(sample);
    before = time;
  }
  return runs;
}

/**
 * The line is the mean of each step. The area reaches its peak, which a mean would hide.
 * @param {Sample[]} run
 * @param {(time: number) => number} x
 * @param {(value: number) => number} y
 */
function trace(run, x, y) {
  const across = (/** @type {Sample} */ sample) => x(Date.parse(sample.time)).toFixed(2);
  const outline = (/** @type {"avg" | "max"} */ of) => `M${run.map((sample) => `${across(sample)},${y(sample[of]).toFixed(2)}`).join("L")}h0`;
  return [
    svg("path", { class: "area", d: `${outline("max")}V100H${across(run[0])}Z` }),
    svg("path", { class: "peak", d: outline("max") }),
    svg("path", { class: "line", d: outline("avg") }),
  ];
}
