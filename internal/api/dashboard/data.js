import { flowName } from "./format.js";
import { path } from "./route.js";

export const hues = 6;
export const latencyMetric = "replication-latency-ms";
const samples = 150;
const timeoutMillis = 15000;

/** @type {State[]} The most pressing first. */
export const states = ["blocked", "stopped", "starting", "copying", "paused", "idle"];

/** @param {Progress} item */
export const stuck = (item) => item.state === "blocked" || item.state === "stopped";

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} value
 */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

/**
 * @param {Flow[]} flows
 * @returns {Copy[]}
 */
export const copiesOf = (flows) => flows.flatMap((flow) => flow.topics.map((topic) => ({ flow, topic })));

/**
 * The flows that a page is about.
 * @param {StatusReport} report
 * @param {Route} route
 */
export function flowsOf(report, route) {
  if (route.page !== "flow") return report.flows;
  return report.flows.filter((flow) => flow.source === route.source && flow.target === route.target);
}

/**
 * What is copied into a topic.
 * @param {StatusReport} report
 * @param {{target: string, topic: string}} route
 */
export function sourcesOf(report, route) {
  return copiesOf(report.flows).filter(({ flow, topic }) => flow.target === route.target && topic.target_topic === route.topic);
}

/**
 * A flow keeps its colour on every page.
 * @param {StatusReport} report
 * @param {Flow} flow
 */
export const hueOf = (report, flow) => report.flows.indexOf(flow) % hues;

/**
 * @param {string} url
 * @param {AbortSignal} signal
 */
async function get(url, signal) {
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMillis)]) });
  if (response.status === 404) return null; // a topic has gone since the report
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return response.json();
}

/**
 * Loads what a page shows. Addresses are relative, so that a proxy may put the dashboard under any path.
 * @param {Route} route
 * @param {Choices} choices
 * @param {AbortSignal} signal
 */
export async function load(route, choices, signal) {
  /** @type {StatusReport | null} */
  const report = await get(route.page === "topic" ? `v2/status?topic=${path(route.topic)}` : "v2/status?lanes=false", signal);
  if (!report) throw new Error("it has no status route");

  // No history is older than the oldest worker, and asking for more would only make the samples coarse.
  const started = Math.min(...report.flows.flatMap((flow) => flow.workers.map((worker) => Date.parse(worker.started))));
  const minutes = Math.max(Math.min(Number(choices.minutes), Math.ceil((Date.parse(report.time) - started) / 60000)), 1);

  /** @type {Record<string, Line[]>} */
  const lines = {};
  await Promise.all([choices.throughput, choices.lag, latencyMetric].map(async (metric) => {
    const loaded = await Promise.all(chartedOn(report, route).slice(0, hues).map(async ({ flow, url }) => ({
      name: flowName(flow),
      hue: hueOf(report, flow),
      series: await get(`v2/${url}/${metric}?minutes=${minutes}&samples=${samples}`, signal),
    })));
    lines[metric] = loaded.filter((line) => line.series);
  }));
  return { report, lines };
}

/**
 * @param {StatusReport} report
 * @param {Route} route
 */
function chartedOn(report, route) {
  switch (route.page) {
    case "overview":
    case "flow":
      return flowsOf(report, route)
        .toSorted((a, b) => Number(a.healthy) - Number(b.healthy))
        .slice(0, hues)
        .sort((a, b) => report.flows.indexOf(a) - report.flows.indexOf(b))
        .map((flow) => ({ flow, url: path("cluster-metrics", flow.source, flow.target) }));
    case "topic":
      return sourcesOf(report, route).map(({ flow, topic }) => ({ flow, url: path("topic-metrics", flow.source, flow.target, topic.topic) }));
    default:
      return [];
  }
}
