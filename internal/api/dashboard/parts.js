import { losing, stuck } from "./data.js";
import { html } from "./dom.js";
import { flowName } from "./format.js";
import { flowLink } from "./route.js";

/**
 * @param {string} text
 * @param {string} [tone] a lane state, whose colour it takes
 */
export const badge = (text, tone = text) => html("span", { class: `badge ${tone}` }, text.replaceAll("-", " "));

/** @param {Progress} progress */
export const stateBadge = (progress) => (losing(progress) ? badge("falling behind", "paused") : badge(progress.state));

/**
 * @param {string} title
 * @param {Child} aside
 * @param {Child[]} body
 */
export function card(title, aside, ...body) {
  return html("section", { class: "card", "data-key": title }, html("header", {}, html("h2", {}, title), aside), body);
}

/** @param {Child[]} text */
export const empty = (...text) => html("p", { class: "empty" }, text);

/**
 * @param {Child} title
 * @param {Child} subtitle
 * @param {Child} [aside]
 */
export function heading(title, subtitle, aside) {
  return html("div", { class: "heading" }, html("div", {}, html("h1", {}, title), html("p", {}, subtitle)), aside);
}

/**
 * Buttons of which one is pressed.
 * @param {Model} model
 * @param {keyof Choices} key
 * @param {string} label
 * @param {Iterable<[value: string, text: string]>} options
 */
export function choice(model, key, label, options) {
  return html("div", { class: "choice", role: "group", "aria-label": label }, [...options].map(([value, text]) =>
    html("button", { "data-set": key, value, "aria-pressed": String(model.choices[key] === value) }, text)));
}

/**
 * @param {Model} model
 * @param {string} what
 */
export function searchBox(model, what) {
  return html("input", { type: "search", "data-set": "search", value: model.choices.search, placeholder: `Search ${what}`, "aria-label": `Search ${what}` });
}

/**
 * @param {Model} model
 * @param {string[]} names
 */
export function matches(model, ...names) {
  const text = names.join(" ").toLowerCase();
  return model.choices.search.toLowerCase().split(" ").every((word) => text.includes(word));
}

/** @param {Child} text */
export const faint = (text) => html("span", { class: "faint" }, text);

/** @param {Flow} flow */
export const flowAnchor = (flow) => html("a", { href: flowLink(flow), class: "plain" }, flowName(flow));

/**
 * Puts what is stuck first, and then what is seconds behind.
 * @param {Progress} a
 * @param {Progress} b
 */
export function byUrgency(a, b) {
  return Number(stuck(b)) - Number(stuck(a)) || Math.floor(b.lag_seconds / 5) - Math.floor(a.lag_seconds / 5);
}
