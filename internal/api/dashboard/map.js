import { lookOf, stuck } from "./data.js";
import { svg } from "./dom.js";
import { compact, flowName } from "./format.js";
import { flowLink } from "./route.js";

const width = 480;
const node = { width: 112, height: 48, letters: 12 };

/** @typedef {{x: number, y: number}} Spot */

/**
 * The clusters on a ring, and an arrow for each flow.
 * @param {StatusReport} report
 */
export function flowMap(report) {
  const clusters = [...new Set(report.flows.flatMap((flow) => [flow.source, flow.target]))];
  const height = clusters.length <= 2 ? 150 : 180 + 30 * clusters.length;
  const angles = clusters.map((_, i) => Math.PI * (1 + (2 * i) / clusters.length));
  const xs = stretch(angles.map(Math.cos), width, node.width + (clusters.length > 2 ? 70 : 0)); // labels may lie outside a ring
  const ys = stretch(angles.map(Math.sin), height, node.height + 12);
  const spots = xs.map((x, i) => ({ x, y: ys[i] }));
  const spotOf = (/** @type {string} */ cluster) => spots[clusters.indexOf(cluster)];
  return svg("svg", { class: "map", viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "Clusters and flows" },
    report.flows.map((flow) => {
      const twoWay = report.flows.some((other) => other.source === flow.target && other.target === flow.source);
      return arrow(flow, lookOf(report, flow), spotOf(flow.source), spotOf(flow.target), twoWay ? 76 : 0);
    }),
    clusters.map((name) => clusterNode(name, spotOf(name))));
}

/**
 * Spreads coordinates over a length, so that boxes of a size around them just fit.
 * @param {number[]} values
 * @param {number} length
 * @param {number} size
 */
function stretch(values, length, size) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => (high - low < 0.01 ? length / 2 : 4 + size / 2 + ((length - size - 8) * (value - low)) / (high - low)));
}

/**
 * @param {string} name
 * @param {Spot} spot
 */
function clusterNode(name, { x, y }) {
  return svg("g", { class: "cluster", transform: `translate(${x} ${y})` },
    svg("title", {}, name),
    svg("rect", { x: -node.width / 2, y: -node.height / 2, width: node.width, height: node.height, rx: 12 }),
    svg("text", { dy: 5, "text-anchor": "middle" }, name.length > node.letters ? `${name.slice(0, node.letters - 1)}…` : name));
}

/**
 * Where a line from a cluster's middle toward a spot leaves its box.
 * @param {Spot} from
 * @param {Spot} toward
 * @param {number} margin
 */
function rim(from, toward, margin) {
  const [dx, dy] = [toward.x - from.x, toward.y - from.y];
  const share = Math.min((node.width / 2 + margin) / Math.abs(dx), (node.height / 2 + margin) / Math.abs(dy));
  return { x: from.x + dx * share, y: from.y + dy * share };
}

/**
 * @param {Flow} flow
 * @param {string} look
 * @param {Spot} source
 * @param {Spot} target
 * @param {number} bend how far the curve keeps to its left, out of the way of the opposite flow
 */
function arrow(flow, look, source, target, bend) {
  const [dx, dy] = [target.x - source.x, target.y - source.y];
  const length = Math.hypot(dx, dy);
  const aside = Math.min(bend, length / 3) / length;
  const control = { x: source.x + dx / 2 + dy * aside, y: source.y + dy / 2 - dx * aside };
  const [start, end] = [rim(source, control, 6), rim(target, control, 14)];
  const middle = { x: (start.x + 2 * control.x + end.x) / 4, y: (start.y + 2 * control.y + end.y) / 4 };
  const curve = `M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`;
  const degrees = (Math.atan2(end.y - control.y, end.x - control.x) * 180) / Math.PI;

  const blocked = flow.lane_states.blocked;
  const label = blocked ? `${compact(blocked)} blocked` : flow.state === "copying" ? `${compact(Math.round(flow.record_rate))}/s` : flow.state;
  const labelWidth = 22 + 7 * label.length;
  return svg("a", { href: flowLink(flow), class: `arrow ${stuck(flow) ? "blocked" : look}`, "aria-label": `${flowName(flow)}: ${flow.state}` },
    svg("path", { class: "track", d: curve }),
    svg("path", { class: flow.record_rate > 0 ? "cargo moving" : "cargo", d: curve }),
    svg("path", { class: "head", d: "M-3 -7L9 0L-3 7Z", transform: `translate(${end.x} ${end.y}) rotate(${degrees})` }),
    svg("g", { transform: `translate(${middle.x} ${middle.y})` },
      svg("rect", { x: -labelWidth / 2, y: -12, width: labelWidth, height: 24, rx: 12 }),
      svg("text", { dy: 4, "text-anchor": "middle" }, label)));
}
