import { html } from "./dom.js";
import { age, count, plural } from "./format.js";
import { empty, faint, heading, matches, searchBox } from "./parts.js";
import { flowColumn, pagedTable } from "./table.js";
import { byReadiness, moveFindings, verdictColumns } from "./verdict.js";

/**
 * Those that are not ready come first.
 * @param {Flow[]} flows
 */
export function groupsOf(flows) {
  return flows.flatMap((flow) => flow.groups.map((group) => ({ flow, group }))).sort((a, b) => byReadiness(a.group, b.group));
}

/**
 * @param {Model} model
 * @returns {(Column<{flow: Flow, group: Group}> | false)[]}
 */
export function groupColumns(model) {
  const verdict = verdictColumns((/** @type {{group: Group}} */ row) => row.group);
  const notes = (/** @type {Group} */ group) => [...group.findings.slice(0, 1).map((finding) => finding.cause), ...group.notes ?? []].join("; ");
  return [
    { title: "Group", names: true, main: true, cell: ({ group }) => html("strong", {}, group.group) },
    model.report.flows.length > 1 && flowColumn,
    { ...verdict.move, main: true }, verdict.reread, verdict.skipped, { ...verdict.stranded, main: true },
    { title: "On the target", wide: true, cell: ({ group }) => [group.state.replaceAll("-", " "), notes(group) && faint(` · ${notes(group)}`)] },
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
    heading("Consumer groups", `${count(ready)} of ${plural(all.length, "group")} could move at no cost, once their applications had stopped`),
    moveFindings(model),
    html("section", { class: "card" },
      html("header", { class: "tools" }, searchBox(model, "groups")),
      rows.length ? pagedTable(model, groupColumns(model), rows) : empty(all.length ? "No group matches." : "No consumer group of a copied topic has committed an offset.")),
  ];
}
