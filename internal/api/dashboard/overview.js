import { charts, rangeChoice } from "./chart.js";
import { copiesOf, flowsOf, lookOf, losing, sum } from "./data.js";
import { html } from "./dom.js";
import { findings } from "./findings.js";
import { bytes, count, duration, flowName, plural } from "./format.js";
import { groupColumns, groupsOf } from "./groups.js";
import { flowMap } from "./map.js";
import { byUrgency, card, empty, heading, stateBadge } from "./parts.js";
import { flowLink } from "./route.js";
import { progressColumns, table } from "./table.js";
import { tiles } from "./tiles.js";
import { topicColumns } from "./topics.js";
import { eventsCard, eventsOf, workersCard } from "./workers.js";

const rowsShown = 8;

/**
 * The answer to "is it copying?", in a few words.
 * @param {Flow[]} flows
 */
export function headline(flows) {
  const lanes = (/** @type {State} */ state) => sum(flows, (flow) => flow.lane_states[state] ?? 0);
  const troubled = flows.filter((flow) => !flow.healthy);
  if (lanes("blocked")) return { tone: "blocked", text: `${plural(lanes("blocked"), "lane")} ${lanes("blocked") === 1 ? "is" : "are"} blocked` };
  if (troubled.length) return { tone: "blocked", text: troubled.length === 1 ? `${flowName(troubled[0])} needs attention` : `${troubled.length} flows need attention` };
  if (flows.some((flow) => flow.state === "starting")) return { tone: "starting", text: "Starting" };
  if (lanes("padding")) return { tone: "padding", text: `Padding up to the source's offsets, with ${duration(Math.max(...flows.map((flow) => flow.padding_seconds ?? 0)))} to go` };
  if (lanes("paused")) return { tone: "paused", text: `${plural(lanes("paused"), "lane")} ${lanes("paused") === 1 ? "is" : "are"} paused` };
  if (flows.every((flow) => flow.topic_count === 0)) return { tone: "idle", text: "No topic is copied" };
  if (flows.some((flow) => !flow.lag_known)) return { tone: "paused", text: "The lag is unknown" };
  if (flows.some((flow) => losing(flow) || flow.topics.some(losing))) return { tone: "paused", text: "Falling behind" };
  if (flows.some((flow) => flow.lag_seconds >= 5)) return { tone: "starting", text: "Catching up" };
  return { tone: "copying", text: "Everything is up to date" };
}

/** @param {Flow[]} flows */
function extent(flows) {
  const workers = new Set(flows.flatMap((flow) => flow.workers.map((worker) => worker.id))).size;
  const versions = sum(flows, (flow) => flow.schemas?.versions ?? 0);
  const copied = versions - sum(flows, (flow) => flow.schemas?.lacking ?? 0);
  const schemas = flows.some((flow) => flow.schemas) ? ` · ${count(copied)} of ${plural(versions, "schema version")} copied` : "";
  return `${plural(sum(flows, (flow) => flow.topic_count), "topic")} · ${plural(workers, "worker")}${schemas}`;
}

/** @param {Flow[]} flows */
const findingsOf = (flows) => flows.map((flow) => ({ flow, problems: flow.problems, warnings: flow.warnings }));

/** @param {Model} model */
export function overviewPage(model) {
  const { flows } = model.report;
  const { tone, text } = headline(flows);
  return [
    heading([html("span", { class: `light ${tone}` }), text], `${plural(flows.length, "flow")} · ${extent(flows)}`, rangeChoice(model)),
    findings(model, findingsOf(flows)),
    tiles(flows),
    html("div", { class: "split" }, card("Clusters", false, flowMap(model.report)), card("Flows", false, flowsTable(model))),
    charts(model),
    digests(model, flows),
  ];
}

/** @param {Model} model */
export function flowPage(model) {
  const flows = flowsOf(model.report, model.route);
  if (flows.length === 0) return empty("This worker runs no such flow. ", html("a", { href: "#/" }, "See its flows."));
  const [flow] = flows;
  const limit = flow.limit_bytes_per_second ? ` · limited to ${bytes(flow.limit_bytes_per_second)}/s` : "";
  return [
    heading([flowName(flow), stateBadge(flow)], extent(flows) + limit, rangeChoice(model)),
    findings(model, findingsOf(flows)),
    tiles(flows),
    charts(model),
    digests(model, flows),
    workersCard(model, flows),
  ];
}

/** @param {Model} model */
function flowsTable({ report }) {
  const shared = progressColumns((/** @type {Flow} */ flow) => flow);
  return table([
    { title: "Flow", wide: true, names: true, main: true, cell: (flow) => html("a", { href: flowLink(flow), class: `key ${lookOf(report, flow)}` }, flowName(flow)) },
    shared.state,
    { title: "Topics", numeric: true, cell: (flow) => count(flow.topic_count) },
    shared.lag, shared.behind, shared.records, shared.bytes,
  ], report.flows.toSorted(byUrgency));
}

/**
 * The most pressing topics and groups, and what is on record.
 * @param {Model} model
 * @param {Flow[]} flows
 */
function digests(model, flows) {
  const topics = copiesOf(flows).sort((a, b) => byUrgency(a.topic, b.topic));
  const groups = groupsOf(flows);
  const events = eventsOf(flows);
  return [
    card("Topics", html("a", { href: "#/topics" }, "All topics"),
      topics.length ? table(topicColumns(flows.length > 1), topics.slice(0, rowsShown)) : empty("No topic is copied. ", html("code", {}, "kferry check"), " shows the rule that skips each one.")),
    groups.length > 0 && card("Consumer groups", html("a", { href: "#/groups" }, "All groups"), table(groupColumns(model), groups.slice(0, rowsShown))),
    events.length > 0 && eventsCard(events),
  ];
}
