import { states, sum } from "./data.js";
import { html, svg } from "./dom.js";
import { bytes, count, duration, millis, rate } from "./format.js";
import { byReadiness, degrees, proviso } from "./verdict.js";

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
    tile("Lost", count(lost), lost === 1 ? "record" : "records", lost ? "on record as gaps" : "no gap on record"),
    moveTile(items.map((item) => item.move).sort(byReadiness)[0]));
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

/** @param {Standing | undefined} worst */
function moveTile(worst) {
  if (!worst) return false;
  return tile("Move", degrees[worst.readiness].title, proviso(worst), html("a", { href: "#/groups" }, worst.findings.length ? "See what to do first" : "See the groups"));
}

/** @type {(title: string, value: string, unit: Child, note: Child) => Element} */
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
