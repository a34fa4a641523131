import { states, stuck, sum } from "./data.js";
import { html, svg } from "./dom.js";
import { age, bytes, count, duration, flowName, millis, nothing, plural, rate } from "./format.js";
import { flowLink, topicLink } from "./route.js";

const pageRows = 50;

/**
 * @param {string} text
 * @param {string} [tone] a lane state, whose colour it takes
 */
export const badge = (text, tone = text) => html("span", { class: `badge ${tone}` }, text.replaceAll("-", " "));

/**
 * @param {Child} title
 * @param {Child} aside
 * @param {Child[]} body
 */
export function card(title, aside, ...body) {
  return html("section", { class: "card" }, html("header", {}, html("h2", {}, title), aside), body);
}

/** @param {Child[]} text */
export const empty = (...text) => html("p", { class: "empty" }, text);

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child} [aside]
 */
export function heading(title, subtitle, aside) {
  return html("div", { class: "heading" }, html("div", {}, html("h1", {}, title), html("p", {}, subtitle)), aside);
}

/**
 * Buttons of which one is pressed.
 * @param {Model} model
 * @param {keyof Choices} key
 * @param {string} label
 * @param {[value: string, text: string][]} options
 */
export function choice(model, key, label, options) {
  return html("div", { class: "choice", role: "group", "aria-label": label }, options.map(([value, text]) =>
    html("button", { "data-set": key, value, "aria-pressed": String(model.choices[key] === value) }, text)));
}

/**
 * @param {Model} model
 * @param {string} what
 */
export function searchBox(model, what) {
  return html("input", { type: "search", "data-set": "search", value: model.choices.search, placeholder: `Search ${what}`, "aria-label": `Search ${what}` });
}

/**
 * @param {Model} model
 * @param {string[]} names
 */
export function matches(model, ...names) {
  const text = names.join(" ").toLowerCase();
  return model.choices.search.toLowerCase().split(" ").every((word) => text.includes(word));
}

/**
 * @template Row
 * @param {(Column<Row> | false)[]} wanted
 * @param {Row[]} rows
 * @param {string} [sorted] the sort key in force, after a minus if reversed. Without it, headers do not sort
 */
export function table(wanted, rows, sorted) {
  const columns = wanted.filter((column) => column !== false);
  /** @param {Column<Row>} column */
  const style = (column) => (column.numeric ? "numeric" : column.wide && "wide");
  /** @param {Column<Row>} column */
  const header = (column) => {
    const { sort, title } = column;
    if (!sort || sorted === undefined) return html("th", { class: style(column), scope: "col" }, title);
    const order = sorted.replace("-", "") === sort && (sorted.startsWith("-") === Boolean(column.numeric) ? "ascending" : "descending");
    return html("th", { class: style(column), scope: "col", "aria-sort": order },
      html("button", { "data-set": "sort", value: sorted === sort ? `-${sort}` : sort }, title));
  };
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(header))),
    html("tbody", {}, rows.map((row) => html("tr", {}, columns.map((column) => html("td", { class: style(column) }, column.cell(row))))))));
}

/**
 * A table that stays quick at any length, since only a page of it is ever drawn.
 * @template Row
 * @param {Model} model
 * @param {(Column<Row> | false)[]} columns
 * @param {Row[]} rows
 */
export function pagedTable(model, columns, rows) {
  const last = Math.max(Math.ceil(rows.length / pageRows) - 1, 0);
  const page = Math.min(Number(model.choices.page), last);
  const shown = rows.slice(page * pageRows, (page + 1) * pageRows);
  return [
    table(columns, shown, model.choices.sort),
    last > 0 && html("footer", {},
      html("span", {}, `${count(page * pageRows + 1)}–${count(page * pageRows + shown.length)} of ${count(rows.length)}`),
      html("div", { class: "choice" },
        html("button", { "data-set": "page", value: page - 1, disabled: page === 0 }, "Previous"),
        html("button", { "data-set": "page", value: page + 1, disabled: page === last }, "Next"))),
  ];
}

/** @param {Child} text */
export const faint = (text) => html("span", { class: "faint" }, text);

/** @param {Flow} flow */
export const flowAnchor = (flow) => html("a", { href: flowLink(flow), class: "plain" }, flowName(flow));

/**
 * The columns that lanes, topics and flows have in common.
 * @template Row
 * @param {(row: Row) => Progress} progressOf
 * @returns {Record<"state" | "lag" | "behind" | "catchUp" | "retention" | "records" | "bytes", Column<Row>>}
 */
export function progressColumns(progressOf) {
  /** @type {(title: string, sort: string, show: (p: Progress) => Child) => Column<Row>} */
  const numeric = (title, sort, show) => ({ title, sort, numeric: true, cell: (row) => show(progressOf(row)) || faint(nothing) });
  return {
    state: { title: "State", sort: "state", cell: (row) => badge(progressOf(row).state) },
    lag: numeric("Lag", "lag_records", (p) => (p.lag_known ? count(p.lag_records) : lagUnknown(p))),
    behind: numeric("Behind by", "lag_seconds", (p) => p.lag_seconds > 0 && duration(p.lag_seconds)),
    catchUp: numeric("Catches up in", "catch_up_seconds", (p) =>
      (p.catch_up_seconds === null ? p.lag_records > 0 && "not gaining" : p.catch_up_seconds > 0 && duration(p.catch_up_seconds))),
    retention: numeric("Retention left", "retention_seconds", (p) => p.retention_seconds !== null && duration(p.retention_seconds)),
    records: numeric("Records/s", "record_rate", (p) => p.record_rate > 0 && rate(p.record_rate)),
    bytes: numeric("Bytes/s", "byte_rate", (p) => p.byte_rate > 0 && bytes(p.byte_rate)),
  };
}

/** @param {Progress} progress */
const lagUnknown = (progress) => (progress.lag_records > 0 ? `≥ ${count(progress.lag_records)}` : "unknown");

/**
 * The headline figures of some flows or topics together.
 * @param {(Flow | Topic)[]} items
 */
export function tiles(items) {
  const lag = sum(items, (item) => item.lag_records);
  const behind = Math.max(0, ...items.map((item) => item.lag_seconds));
  const known = items.every((item) => item.lag_known);
  const timed = items.filter((item) => item.latency_ms !== null && item.record_rate > 0);
  const latency = timed.length ? sum(timed, (item) => Number(item.latency_ms) * item.record_rate) / sum(timed, (item) => item.record_rate) : null;
  const lanes = states.map((state) => ({ state, lanes: sum(items, (item) => item.lane_states[state] ?? 0) })).filter((share) => share.lanes > 0);
  const lost = sum(items, (item) => item.lost_records);
  return html("div", { class: "tiles" },
    tile("Throughput", rate(sum(items, (item) => item.record_rate)), "records/s", `${bytes(sum(items, (item) => item.byte_rate))}/s to the target`),
    tile("Lag", known || lag ? `${known ? "" : "≥ "}${count(lag)}` : "Unknown", (known || lag > 0) && "records", outlook(items, behind)),
    tile("Latency", millis(latency), false, "from a record's timestamp to the target"),
    tile("Lanes", count(sum(lanes, (share) => share.lanes)), shareBar(lanes), lanes.map((share) => `${count(share.lanes)} ${share.state}`).join(" · ") || "none"),
    tile("Lost", count(lost), lost === 1 ? "record" : "records", lost ? "on record as gaps" : "no gap on record"));
}

/**
 * @param {Progress[]} items
 * @param {number} behind
 */
function outlook(items, behind) {
  if (!items.every((item) => item.lag_known)) return behind ? `up to ${duration(behind)} behind` : "waiting to hear from the source";
  if (behind === 0) return "caught up";
  if (items.some((item) => item.catch_up_seconds === null)) return `${duration(behind)} behind, not gaining`;
  const catchUp = Math.max(...items.map((item) => Number(item.catch_up_seconds)));
  return `${duration(behind)} behind, ${catchUp ? `catches up in ${duration(catchUp)}` : "keeping up"}`;
}

/** @type {(title: string, value: string, unit: Child, note: string) => Element} */
const tile = (title, value, unit, note) =>
  html("div", { class: "tile" }, html("h2", {}, title), html("p", { class: "figure" }, html("strong", {}, value), unit), html("p", { class: "faint" }, note));

/** @param {{state: State, lanes: number}[]} shares */
function shareBar(shares) {
  const total = sum(shares, (share) => share.lanes);
  const width = (/** @type {{lanes: number}} */ share) => Math.max(share.lanes / total, 0.04); // one blocked lane in thousands still shows
  const scale = 100 / sum(shares, width);
  return svg("svg", { class: "shares", "aria-hidden": "true" }, shares.map((share, i) =>
    svg("rect", { class: share.state, x: `${sum(shares.slice(0, i), width) * scale}%`, width: `${width(share) * scale}%`, height: "100%" })));
}

const findingTitles = new Map(Object.entries({
  "unreachable": "A cluster does not answer",
  "login": "A login fails",
  "denied": "A right is missing",
  "no-leader": "A partition has no leader",
  "under-min-isr": "The target is under its minimum ISR",
  "at-min-isr": "The target has no replica to spare",
  "record-too-large": "A record is too large for the target",
  "record-refused": "The target refuses a record",
  "corrupt-batch": "A source batch is corrupt",
  "topic": "A topic cannot be used",
  "journal": "The journal cannot be used",
  "takeover": "MirrorMaker 2 is still running",
  "config": "The settings need a look",
  "no-worker": "A worker is missing",
}));

const findingsShown = 6;

/**
 * Problems and then warnings, each with its cause and remedy.
 * @param {Model} model
 * @param {{flow: Flow, problems: Finding[], warnings: Finding[]}[]} groups
 */
export function findings(model, groups) {
  const all = [
    ...groups.flatMap(({ flow, problems }) => problems.map((finding) => ({ flow, finding, tone: "blocked" }))),
    ...groups.flatMap(({ flow, warnings }) => warnings.map((finding) => ({ flow, finding, tone: "paused" }))),
  ];
  const shown = model.choices.show === "findings" ? all : all.slice(0, findingsShown);
  return html("div", { class: "findings" },
    shown.map(({ flow, finding, tone }) => html("article", { class: `finding ${tone}` },
      html("header", {},
        html("h2", {}, findingTitles.get(finding.kind) ?? (tone === "blocked" ? "Something fails" : "Worth knowing")),
        html("p", {}, scopeOf(model, flow, finding).map((part, i) => [i > 0 && " · ", part]))),
      html("dl", {}, html("dt", {}, "Cause"), html("dd", {}, finding.cause),
        finding.remedy && [html("dt", {}, "Remedy"), html("dd", {}, withCommands(finding.remedy))]))),
    shown.length < all.length && html("button", { class: "more", "data-set": "show", value: "findings" }, `Show ${count(all.length - shown.length)} more`));
}

/**
 * Sets the commands in a remedy apart, so that one click selects them.
 * @param {string} remedy
 */
function withCommands(remedy) {
  return remedy.split(/('kferry [^']*'|kafka-acls .*)/).map((part, i) => (i % 2 ? html("code", {}, part.replace(/^'(.*)'$/, "$1")) : part));
}

/**
 * @param {Model} model
 * @param {Flow} flow
 * @param {Finding} finding
 */
function scopeOf(model, flow, finding) {
  const topics = (finding.topics ?? []).map((name, i) => {
    const topic = flow.topics.find((candidate) => candidate.topic === name);
    return [i === 0 ? " of " : ", ", topic ? html("a", { href: topicLink({ flow, topic }) }, name) : name];
  });
  return [
    flowAnchor(flow),
    finding.lanes && [plural(finding.lanes, "lane"), topics],
    finding.jobs?.join(", "),
    finding.since && `for ${age(finding.since, model.report)}`,
  ].filter(Boolean);
}

/**
 * Puts what is stuck first, and then what is seconds behind.
 * @param {Progress} a
 * @param {Progress} b
 */
export function byUrgency(a, b) {
  return Number(stuck(b)) - Number(stuck(a)) || Math.floor(b.lag_seconds / 5) - Math.floor(a.lag_seconds / 5);
}
