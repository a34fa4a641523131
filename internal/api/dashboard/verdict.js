// The verdict on a move, as the worker gives it. Nothing here judges.

import { notices } from "./findings.js";
import { atLeast, count } from "./format.js";
import { badge, flowAnchor } from "./parts.js";

/** The worst first. */
export const degrees = {
  "not-ready": { title: "Not ready", tone: "blocked" },
  "replays": { title: "Replays", tone: "paused" },
  "ready": { title: "Ready", tone: "copying" },
};

const levels = {
  blocker: { title: "Blocks a move", tone: "blocked" },
  gap: { title: "Lacking after a move", tone: "blocked" },
  cost: { title: "A move would repeat records", tone: "paused" },
};

/**
 * @param {Standing} a
 * @param {Standing} b
 */
export const byReadiness = (a, b) => Object.keys(degrees).indexOf(a.readiness) - Object.keys(degrees).indexOf(b.readiness);

/** @param {Standing} standing */
export const proviso = (standing) => (standing.readiness !== "not-ready" && !standing.can_move ? " once stopped" : "");

/**
 * @template Row
 * @param {(row: Row) => Standing} standingOf
 * @returns {Record<"move" | "reread" | "skipped" | "stranded", Column<Row>>}
 */
export function verdictColumns(standingOf) {
  /** @type {(title: string, show: (standing: Standing) => Child) => Column<Row>} */
  const column = (title, show) => ({ title, cell: (row) => show(standingOf(row)) });
  return {
    move: column("Move", (s) => badge(s.readiness + proviso(s), degrees[s.readiness].tone)),
    reread: { ...column("Re-read", (s) => count(s.reread_records)), numeric: true },
    skipped: { ...column("Skipped", (s) => count(s.skipped_records)), numeric: true },
    stranded: { ...column("Stranded", (s) => atLeast(s.stranded_records, s.stranded_known)), numeric: true },
  };
}

/**
 * What to deal with before a move, apart from stopping the applications.
 * @param {Model} model
 */
export function moveFindings(model) {
  return notices(model, model.report.flows.flatMap((flow) => flow.move.findings
    .filter((finding) => !finding.routine)
    .map((finding) => ({ ...finding, ...levels[finding.level], scope: [flowAnchor(flow), finding.kind] }))));
}
