import { html } from "./dom.js";
import { atLeast, bytes, count, duration, nothing, rate } from "./format.js";
import { faint, flowAnchor, stateBadge } from "./parts.js";

const pageRows = 50;

/**
 * @template Row
 * @param {(Column<Row> | false)[]} wanted
 * @param {Row[]} rows
 * @param {string} [sorted] the sort key in force, after a minus if reversed. Without it, headers do not sort
 */
export function table(wanted, rows, sorted) {
  const columns = wanted.filter((column) => column !== false);
  /** @param {Column<Row>} column */
  const style = (column) => [column.numeric && "numeric", column.wide && "wide", !column.main && "minor"].filter(Boolean).join(" ");
  /** @param {Column<Row>} column */
  const header = (column) => {
    const { sort, title } = column;
    if (!sort || sorted === undefined) return html("th", { class: style(column), scope: "col" }, title);
    const order = sorted.replace("-", "") === sort && (sorted.startsWith("-") === Boolean(column.numeric) ? "ascending" : "descending");
    return html("th", { class: style(column), scope: "col", "aria-sort": order },
      html("button", { "data-set": "sort", value: sorted === sort ? `-${sort}` : sort }, title));
  };
  /** @param {Row} row */
  const line = (row) => {
    const cells = columns.map((column) => html("td", { class: style(column) }, column.cell(row)));
    return html("tr", { "data-key": cells.filter((_, i) => columns[i].names).map((cell) => cell.textContent).join("\n") }, cells);
  };
  return html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map(header))),
    html("tbody", {}, rows.map(line))));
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

/** @type {Column<{flow: Flow}>} */
export const flowColumn = { title: "Flow", names: true, cell: ({ flow }) => flowAnchor(flow) };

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
    state: { title: "State", sort: "state", main: true, cell: (row) => stateBadge(progressOf(row)) },
    lag: { ...numeric("Lag", "lag_records", (p) => atLeast(p.lag_records, p.lag_known)), main: true },
    behind: numeric("Behind by", "lag_seconds", (p) => p.lag_seconds > 0 && duration(p.lag_seconds)),
    catchUp: numeric("Catches up in", "catch_up_seconds", (p) =>
      (p.catch_up_seconds === null ? p.lag_records > 0 && "not gaining" : p.catch_up_seconds > 0 && duration(p.catch_up_seconds))),
    retention: numeric("Retention left", "retention_seconds", (p) => p.retention_seconds !== null && duration(p.retention_seconds)),
    records: numeric("Records/s", "record_rate", (p) => p.record_rate > 0 && rate(p.record_rate)),
    bytes: numeric("Bytes/s", "byte_rate", (p) => p.byte_rate > 0 && bytes(p.byte_rate)),
  };
}
