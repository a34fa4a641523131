import { html } from "./dom.js";
import { age, count, plural } from "./format.js";
import { badge, empty, faint, flowAnchor, heading, matches, pagedTable, searchBox } from "./parts.js";

/** @type {Record<string, string>} */
const tones = { "ready": "copying", "replays": "paused", "not-ready": "blocked" };

/**
 * Those that are not ready come first.
 * @param {Flow[]} flows
 */
export function groupsOf(flows) {
  const order = ["not-ready", "replays", "ready"];
  return flows
    .flatMap((flow) => flow.groups.map((group) => ({ flow, group })))
    .sort((a, b) => order.indexOf(a.group.readiness) - order.indexOf(b.group.readiness));
}

/**
 * @param {Model} model
 * @returns {(Column<{flow: Flow, group: Group}> | false)[]}
 */
export function groupColumns(model) {
  return [
    { title: "Group", cell: ({ group }) => html("strong", {}, group.group) },
    model.report.flows.length > 1 && { title: "Flow", cell: ({ flow }) => flowAnchor(flow) },
    { title: "Failover", cell: ({ group }) => badge(group.readiness, tones[group.readiness]) },
    { title: "On the target", wide: true, cell: ({ group }) => [group.state.replaceAll("-", " "), group.notes && faint(` · ${group.notes.join("; ")}`)] },
    { title: "Left to read", numeric: true, cell: ({ group }) => count(group.lag_records) },
    { title: "Checkpoint age", numeric: true, cell: ({ group }) => age(group.checkpointed, model.report) },
  ];
}

/** @param {Model} model */
export function groupsPage(model) {
  const all = groupsOf(model.report.flows);
  const ready = all.filter(({ group }) => group.readiness === "ready").length;
  const rows = all.filter(({ group }) => matches(model, group.group));
  return [
    heading("Consumer groups", `${count(ready)} of ${plural(all.length, "group")} would go on from the last commit if the source were lost now`),
    html("section", { class: "card" },
      html("header", { class: "tools" }, searchBox(model, "groups")),
      rows.length ? pagedTable(model, groupColumns(model), rows) : empty(all.length ? "No group matches." : "No consumer group of a copied topic has committed an offset.")),
  ];
}
