import { copiesOf, states, stuck } from "./data.js";
import { html } from "./dom.js";
import { count, flowName, millis, nothing, plural } from "./format.js";
import { byUrgency, choice, empty, faint, heading, matches, searchBox } from "./parts.js";
import { topicLink } from "./route.js";
import { flowColumn, pagedTable, progressColumns } from "./table.js";
import { verdictColumns } from "./verdict.js";

/**
 * @param {boolean} withFlow
 * @returns {(Column<Copy> | false)[]}
 */
export function topicColumns(withFlow) {
  const shared = progressColumns((/** @type {Copy} */ copy) => copy.topic);
  return [
    { title: "Topic", sort: "topic", wide: true, names: true, main: true, cell: (copy) => [
      html("a", { href: topicLink(copy) }, copy.topic.topic),
      copy.topic.target_topic !== copy.topic.topic && faint(` as ${copy.topic.target_topic}`),
    ] },
    withFlow && flowColumn,
    shared.state,
    verdictColumns((/** @type {Copy} */ copy) => copy.topic.move).move,
    { title: "Lanes", sort: "partitions", numeric: true, cell: ({ topic }) =>
      (stuck(topic) ? `${count(topic.lane_states[topic.state] ?? 0)} of ${count(topic.partitions)}` : count(topic.partitions)) },
    shared.lag, shared.behind, shared.catchUp, shared.retention, shared.records, shared.bytes,
    { title: "Latency", sort: "latency_ms", numeric: true, cell: ({ topic }) => (topic.latency_ms === null ? faint(nothing) : millis(topic.latency_ms)) },
  ];
}

const names = new Intl.Collator("en", { numeric: true });

/**
 * Numbers sort with the worst first: the highest, but for the retention that is left.
 * @param {string} key
 * @returns {(a: Topic, b: Topic) => number}
 */
function comparing(key) {
  const value = (/** @type {Topic} */ topic) => /** @type {number | null} */ (topic[/** @type {keyof Topic} */ (key)]);
  switch (key) {
    case "":
      return byUrgency;
    case "topic":
      return (a, b) => names.compare(a.topic, b.topic);
    case "state":
      return (a, b) => states.indexOf(a.state) - states.indexOf(b.state);
    case "retention_seconds":
      return (a, b) => (value(a) ?? Number.MAX_VALUE) - (value(b) ?? Number.MAX_VALUE);
    default:
      return (a, b) => (value(b) ?? 0) - (value(a) ?? 0);
  }
}

/** @param {Model} model */
export function topicsPage(model) {
  const { report, choices } = model;
  const all = copiesOf(report.flows);
  const compare = comparing(choices.sort.replace("-", ""));
  const direction = choices.sort.startsWith("-") ? -1 : 1;
  const rows = all
    .filter(({ flow }) => !choices.flow || flowName(flow) === choices.flow)
    .filter(({ topic }) => (choices.show === "stuck" ? stuck(topic) : !choices.show || topic.lag_seconds >= 2))
    .filter(({ topic }) => matches(model, topic.topic, topic.target_topic))
    .sort((a, b) => direction * compare(a.topic, b.topic));

  return [
    heading("Topics", `${plural(all.length, "topic")} in ${plural(report.flows.length, "flow")}${choices.sort ? "" : ", with the blocked ones first"}`),
    html("section", { class: "card" },
      html("header", { class: "tools" },
        searchBox(model, "topics"),
        report.flows.length > 1 && html("select", { "data-set": "flow", "aria-label": "Flow" },
          html("option", { value: "" }, "All flows"),
          report.flows.map((flow) => html("option", { value: flowName(flow), selected: flowName(flow) === choices.flow }, flowName(flow)))),
        choice(model, "show", "Which topics", [["", "All"], ["behind", "Behind"], ["stuck", "Blocked"]])),
      rows.length ? pagedTable(model, topicColumns(report.flows.length > 1), rows) : empty(all.length ? "No topic matches." : "No topic is copied.")),
  ];
}
