import { html } from "./dom.js";
import { age, bytes, count, plural, rate } from "./format.js";
import { badge, card, empty, faint, heading } from "./parts.js";
import { flowColumn, table } from "./table.js";

/**
 * @param {Model} model
 * @param {Flow[]} flows
 */
export function workersCard(model, flows) {
  const rows = flows.flatMap((flow) => flow.workers.map((worker) => ({ flow, worker })));
  return card("Workers", false, table([
    { title: "Worker", wide: true, names: true, main: true, cell: ({ worker }) => html("strong", {}, worker.id) },
    flows.length > 1 && flowColumn,
    { title: "Role", main: true, cell: ({ worker }) => (worker.joined ? badge(worker.leader ? "leader" : "member", worker.leader ? "starting" : "idle") : badge("not joined", "paused")) },
    { title: "Version", cell: ({ worker }) => faint(worker.version) },
    { title: "Settings", cell: ({ worker }) => [html("code", {}, worker.config_hash), " ", worker.outdated && badge("outdated", "paused"), worker.file_changed && badge("file changed", "paused")] },
    { title: "Lanes", numeric: true, main: true, cell: ({ worker }) => count(worker.lanes) },
    { title: "Records/s", numeric: true, cell: ({ worker }) => rate(worker.record_rate) },
    { title: "Bytes/s", numeric: true, cell: ({ worker }) => bytes(worker.byte_rate) },
    { title: "Up for", numeric: true, cell: ({ worker }) => age(worker.started, model.report) },
  ], rows));
}

/** @param {Flow[]} flows */
export const eventsOf = (flows) => flows.flatMap((flow) => flow.events.map((event) => ({ flow, event })));

/** @param {{flow: Flow, event: FlowEvent}[]} rows */
export function eventsCard(rows) {
  const newestFirst = rows.toSorted((a, b) => Date.parse(b.event.time) - Date.parse(a.event.time));
  return card("Gaps and events", false, rows.length === 0 ? empty("No record has been lost, and no log truncated or re-created.") : table([
    { title: "When", names: true, cell: ({ event }) => new Date(event.time).toLocaleString() },
    flowColumn,
    { title: "Topic", names: true, main: true, cell: ({ event }) => event.topic },
    { title: "Partition", numeric: true, cell: ({ event }) => event.partition },
    { title: "What happened", wide: true, main: true, cell: ({ event }) => event.message },
  ], newestFirst));
}

/** @param {Model} model */
export function workersPage(model) {
  const { flows } = model.report;
  const processes = new Set(flows.flatMap((flow) => flow.workers.map((worker) => worker.id))).size;
  return [heading("Workers", `${plural(processes, "worker")} on ${plural(flows.length, "flow")}`), workersCard(model, flows), eventsCard(eventsOf(flows))];
}
