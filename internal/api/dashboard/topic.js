import { charts, rangeChoice } from "./chart.js";
import { backOf, sourcesOf } from "./data.js";
import { html } from "./dom.js";
import { findings } from "./findings.js";
import { count, flowName, nothing } from "./format.js";
import { byUrgency, card, empty, faint, heading, stateBadge } from "./parts.js";
import { topicLink } from "./route.js";
import { flowColumn, pagedTable, progressColumns, table } from "./table.js";
import { tiles } from "./tiles.js";
import { topicColumns } from "./topics.js";
import { eventsCard } from "./workers.js";

/**
 * A topic on a target, with every source that is copied into it.
 * @param {Model} model
 * @param {{target: string, topic: string}} route
 */
export function topicPage(model, route) {
  const sources = sourcesOf(model.report, route);
  if (sources.length === 0) {
    return [heading(route.topic, `on ${route.target}`), empty("No flow of this worker copies into this topic now. ", html("a", { href: "#/topics" }, "See the topics."))];
  }
  const worst = sources.map(({ topic }) => topic).sort(byUrgency)[0];
  const origins = sources.map(({ flow, topic }) => `${topic.topic} on ${flow.source}`).join(" and ");
  const backs = sources.flatMap((copy) => backOf(model.report, copy) ?? []).map((back) =>
    [" · ", html("a", { href: topicLink(back) }, `The other direction: ${flowName(back.flow)}`)]);
  const events = sources.flatMap(({ flow, topic }) => flow.events.filter((event) => event.topic === topic.topic).map((event) => ({ flow, event })));
  return [
    heading([route.topic, stateBadge(worst)], [`On ${route.target}, copied from ${origins}`, backs], rangeChoice(model)),
    findings(model, sources.map(({ flow, topic }) => ({ flow, problems: gather(topic, "problem"), warnings: gather(topic, "warning") }))),
    tiles(sources.map(({ topic }) => topic)),
    charts(model),
    card("Sources", false, table(topicColumns(true), sources)),
    card("Lanes", false, lanesTable(model, sources)),
    events.length > 0 && eventsCard(events),
  ];
}

/**
 * Says each problem among a topic's lanes once.
 * @param {Topic} topic
 * @param {"problem" | "warning"} field
 */
function gather(topic, field) {
  /** @type {Map<string, Finding>} */
  const gathered = new Map();
  for (const lane of topic.lanes ?? []) {
    const found = lane[field];
    if (!found) continue;
    const key = found.cause + found.remedy;
    gathered.set(key, { ...found, since: lane.since, lanes: (gathered.get(key)?.lanes ?? 0) + 1 });
  }
  return [...gathered.values()];
}

/**
 * @param {Model} model
 * @param {Copy[]} sources
 */
function lanesTable(model, sources) {
  const rows = sources.flatMap(({ flow, topic }) => (topic.lanes ?? []).map((lane) => ({ flow, lane }))).sort((a, b) => byUrgency(a.lane, b.lane));
  /** @typedef {typeof rows[number]} Row */
  const shared = progressColumns((/** @type {Row} */ row) => row.lane);
  const offset = (/** @type {number | null} */ value) => (value === null ? faint(nothing) : count(value));
  /** @type {(Column<Row> | false)[]} */
  const columns = [
    { title: "Partition", names: true, main: true, cell: ({ lane }) => lane.partition },
    sources.length > 1 && flowColumn,
    shared.state,
    { title: "Worker", wide: true, cell: ({ lane }) => faint(lane.worker ?? nothing) },
    { title: "Next offset", numeric: true, cell: ({ lane }) => offset(lane.offset) },
    { title: "Source end", numeric: true, cell: ({ lane }) => offset(lane.end_offset) },
    shared.lag, shared.behind, shared.catchUp, shared.retention, shared.records, shared.bytes,
  ];
  return pagedTable(model, columns.map((column) => column && { ...column, sort: undefined }), rows);
}
