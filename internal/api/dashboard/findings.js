import { html } from "./dom.js";
import { age, count, plural } from "./format.js";
import { flowAnchor } from "./parts.js";
import { topicLink } from "./route.js";

const findingTitles = new Map(Object.entries({
  "unreachable": "A cluster does not answer",
  "login": "A login fails",
  "denied": "A right is missing",
  "no-leader": "A partition has no leader",
  "under-min-isr": "The target is under its minimum ISR",
  "at-min-isr": "The target has no replica to spare",
  "record-too-large": "A record is too large for the target",
  "record-refused": "The target refuses a record",
  "corrupt-batch": "A source batch is corrupt",
  "topic": "A topic cannot be used",
  "journal": "The journal cannot be used",
  "takeover": "MirrorMaker 2 is still running",
  "config": "The settings need a look",
  "no-worker": "A worker is missing",
  "written-after-move": "The old side still takes records",
}));

const findingsShown = 6;

/**
 * Problems and then warnings, each with its cause and remedy.
 * @param {Model} model
 * @param {{flow: Flow, problems: Finding[], warnings: Finding[]}[]} groups
 */
export function findings(model, groups) {
  /** @type {(flow: Flow, finding: Finding, tone: string, otherwise: string) => Notice} */
  const notice = (flow, finding, tone, otherwise) => ({ ...finding, tone, title: findingTitles.get(finding.kind) ?? otherwise, scope: scopeOf(model, flow, finding) });
  return notices(model, [
    ...groups.flatMap(({ flow, problems }) => problems.map((finding) => notice(flow, finding, "blocked", "Something fails"))),
    ...groups.flatMap(({ flow, warnings }) => warnings.map((finding) => notice(flow, finding, "paused", "Worth knowing"))),
  ]);
}

/**
 * @param {Model} model
 * @param {Notice[]} all
 */
export function notices(model, all) {
  const shown = model.choices.show === "findings" ? all : all.slice(0, findingsShown);
  return html("div", { class: "findings" },
    shown.map(({ title, tone, scope, cause, remedy }) => html("article", { class: `finding ${tone}`, "data-key": title + remedy },
      html("header", {}, html("h2", {}, title), html("p", {}, scope.map((part, i) => [i > 0 && " · ", part]))),
      html("dl", {}, html("dt", {}, "Cause"), html("dd", {}, cause), remedy && [html("dt", {}, "Remedy"), html("dd", {}, withCommands(remedy))]))),
    shown.length < all.length && html("button", { class: "more", "data-set": "show", value: "findings" }, `Show ${count(all.length - shown.length)} more`));
}

/**
 * Sets the commands in a remedy apart, as buttons that copy them.
 * @param {string} remedy
 */
function withCommands(remedy) {
  return remedy.split(/('k(?:ferry|afka-\w+) [^']*'|kafka-acls .*)/).map((part, i) =>
    (i % 2 ? html("button", { class: "command", title: "Copy this command" }, html("code", {}, part.replace(/^'(.*)'$/, "$1"))) : part));
}

/**
 * A page that is served over plain HTTP may not use the clipboard, so the command is selected too.
 * @param {Event} event
 */
export function selectCommand(event) {
  const command = event.target instanceof Element && event.target.closest(".command");
  if (!command) return;
  getSelection()?.selectAllChildren(command);
  navigator.clipboard?.writeText(command.textContent ?? "").catch(() => {});
}

/**
 * @param {Model} model
 * @param {Flow} flow
 * @param {Finding} finding
 */
function scopeOf(model, flow, finding) {
  const topics = (finding.topics ?? []).map((name, i) => {
    const topic = flow.topics.find((candidate) => candidate.topic === name);
    return [i === 0 ? " of " : ", ", topic ? html("a", { href: topicLink({ flow, topic }) }, name) : name];
  });
  return [
    flowAnchor(flow),
    finding.lanes && [plural(finding.lanes, "lane"), topics],
    finding.jobs?.join(", "),
    finding.since && `for ${age(finding.since, model.report)}`,
  ].filter(Boolean);
}
