const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const nothing = "–";

/** @param {number} value */
export const count = (value) => whole.format(value);

/**
 * A count that may be only the last one known.
 * @param {number} value
 * @param {boolean} known
 */
export const atLeast = (value, known) => (known ? count(value) : value > 0 ? `≥ ${count(value)}` : "unknown");

/** @param {number} value */
export const compact = (value) => short.format(value);

/** @param {number} value */
export const rate = (value) => (value < 10 ? compact(Math.round(value * 10) / 10) : count(value));

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  for (; size >= 999.5 && units.length > 1; size /= 1000) units.shift();
  return `${Number(size.toFixed(size < 9.95 ? 1 : 0))} ${units[0]}`;
}

/** @param {number | null} seconds */
export function duration(seconds) {
  if (seconds === null) return nothing;
  if (seconds === 0) return "0 s";
  if (seconds < 1) return `${Number((seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0))} ms`;
  if (seconds < 59.5) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  const rounded = Math.round(seconds);
  if (rounded < 3600) return twoUnits(rounded, 60, "min", "s");
  if (rounded < 86400) return twoUnits(rounded / 60, 60, "h", "min");
  return twoUnits(rounded / 3600, 24, "d", "h");
}

/**
 * @param {number} small how many of the smaller unit
 * @param {number} perLarge
 * @param {string} largeName
 * @param {string} smallName
 */
function twoUnits(small, perLarge, largeName, smallName) {
  const rest = Math.floor(small % perLarge);
  return `${count(Math.floor(small / perLarge))} ${largeName}${rest ? ` ${rest} ${smallName}` : ""}`;
}

/** @param {number | null} value */
export const millis = (value) => duration(value === null ? null : value / 1000);

/**
 * How long before a report something was. Both times are the workers', so the browser's clock does not matter.
 * @param {string | undefined} time
 * @param {StatusReport} report
 */
export const age = (time, report) => (time ? duration(Math.max(Math.round((Date.parse(report.time) - Date.parse(time)) / 1000), 0)) : nothing);

/**
 * @param {number} time
 * @param {boolean} withSeconds
 */
export function clock(time, withSeconds) {
  return new Date(time).toTimeString().slice(0, withSeconds ? 8 : 5);
}

/**
 * @param {number} amount
 * @param {string} noun
 */
export const plural = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {Flow} flow */
export const flowName = (flow) => `${flow.source} → ${flow.target}`;
