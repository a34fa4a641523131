import { flowName } from "./format.js";
import { path } from "./route.js";

const hues = 6;
const dashes = 3;
export const latencyMetric = "replication-latency-ms";
const samples = 150;
const timeoutMillis = 15000;

/** @type {State[]} The most pressing first. */
export const states = ["blocked", "stopped", "starting", "padding", "copying", "paused", "idle"];

/** @param {Progress} item */
export const stuck = (item) => item.state === "blocked" || item.state === "stopped";

/**
 * A backlog that is not shrinking.
 * @param {Progress} item
 */
export const losing = (item) => item.state === "copying" && item.lag_records > 0 && item.catch_up_seconds === null;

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
 * The copy of the same topic that goes the other way.
 * @param {StatusReport} report
 * @param {Copy} out
 */
export function backOf(report, out) {
  return copiesOf(report.flows.filter((flow) => flow.source === out.flow.target && flow.target === out.flow.source))
    .find(({ topic }) => topic.topic === out.topic.topic || topic.topic === out.topic.target_topic);
}

/**
 * The classes by which a flow looks the same on every page. Once the colours are used up, lines are dashed.
 * @param {StatusReport} report
 * @param {Flow} flow
 */
export function lookOf(report, flow) {
  const place = report.flows.indexOf(flow);
  return `hue${place % hues} dash${Math.floor(place / hues) % dashes}`;
}

/**
 * Addresses are relative, so that a proxy may put the dashboard under any path.
 * @param {string} url
 * @param {AbortSignal} signal
 */
async function get(url, signal) {
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMillis)]) });
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return response.json();
}

/**
 * Loads all flows, with the lanes of the one topic whose page is shown.
 * @param {Route} route
 * @param {AbortSignal} signal
 */
export async function loadReport(route, signal) {
  /** @type {[StatusReport, StatusReport | false]} */
  const [report, detail] = await Promise.all([get("v2/status?lanes=false", signal), route.page === "topic" && get(`v2/status?topic=${path(route.topic)}`, signal)]);
  report.flows.forEach((flow, i) => {
    if (detail) flow.topics = flow.topics.map((topic) => detail.flows[i].topics.find((other) => other.topic === topic.topic) ?? topic);
  });
  return report;
}

/**
 * Loads a page's charts. A line that fails has no series.
 * @param {StatusReport} report
 * @param {Address} address
 * @param {AbortSignal} signal
 */
export async function loadLines(report, address, signal) {
  const { route, choices } = address;
  // No history is older than the oldest worker, and asking for more would only make the samples coarse.
  const started = Math.min(...report.flows.flatMap((flow) => flow.workers.map((worker) => Date.parse(worker.started))));
  const minutes = Math.max(Math.min(Number(choices.minutes), Math.ceil((Date.parse(report.time) - started) / 60000)), 1);

  /** @type {Record<string, Line[]>} */
  const lines = {};
  await Promise.all([choices.throughput, choices.lag, latencyMetric].map(async (metric) => {
    lines[metric] = await Promise.all(chartedOn(report, route).map(async ({ flow, url }) => ({
      name: flowName(flow),
      look: lookOf(report, flow),
      series: await get(`v2/${url}/${metric}?minutes=${minutes}&samples=${samples}`, signal).catch(() => null),
    })));
  }));
  return lines;
}

/**
 * @param {StatusReport} report
 * @param {Route} route
 */
function chartedOn(report, route) {
  switch (route.page) {
    case "overview":
    case "flow":
      return flowsOf(report, route).map((flow) => ({ flow, url: path("cluster-metrics", flow.source, flow.target) }));
    case "topic":
      return sourcesOf(report, route).map(({ flow, topic }) => ({ flow, url: path("topic-metrics", flow.source, flow.target, topic.topic) }));
    default:
      return [];
  }
}
