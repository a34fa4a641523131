// The dashboard is a function from a Model to elements. This file keeps the model, and draws it again
// whenever the worker answers or the user chooses something.

import { topBar } from "./bar.js";
import { loadLines, loadReport } from "./data.js";
import { html, patch } from "./dom.js";
import { selectCommand } from "./findings.js";
import { clock } from "./format.js";
import { groupsPage } from "./groups.js";
import { flowPage, headline, overviewPage } from "./overview.js";
import { empty, heading } from "./parts.js";
import { pointerAfter } from "./pointer.js";
import { options, parseAddress, passOn, withChoices } from "./route.js";
import { topicPage } from "./topic.js";
import { topicsPage } from "./topics.js";
import { workersPage } from "./workers.js";

const refreshMillis = 2000;
const lateMillis = 2500;
const themeKey = "kferry-theme";

let address = parseAddress(location.hash);
let theme = localStorage.getItem(themeKey) ?? "";
/** @type {StatusReport | null} */
let report = null;
/** @type {Model["lines"]} */
let lines = {};
/** @type {Model["hover"]} */
let hover = null;
let failure = "";
let loading = new AbortController();
let linesAreLoading = false;
let timer = 0;

function missingPage() {
  return [heading("No such page", "The dashboard has nothing at this address. The link may have been cut short."), empty(html("a", { href: "#/" }, "Go to the overview."))];
}

/** @param {Model} model */
function page(model) {
  const { route } = model;
  if (route.page === "topic") return topicPage(model, route);
  return { overview: overviewPage, flow: flowPage, topics: topicsPage, groups: groupsPage, workers: workersPage, missing: missingPage }[route.page](model);
}

function draw() {
  const app = document.getElementById("app");
  if (!app) return;
  const since = report && ` What is shown is from ${clock(Date.parse(report.time), true)}.`;
  const wanted = html("div", { id: "app" },
    topBar(address.route, theme, report && !failure),
    html("div", { class: "offline", role: "alert" }, failure && [`The worker does not answer (${failure}).`, since, " Trying again…"]),
    html("main", { class: failure && "stale", "data-page": address.route.page, "data-key": JSON.stringify(address.route) },
      report ? page({ ...address, report, lines, hover }) : !failure && empty("Loading…")));
  passOn(wanted, address.choices);
  patch(app, wanted);
  document.documentElement.dataset.theme = theme;
  document.title = report && !failure ? `${headline(report.flows).text} · kferry` : "kferry";
}

/** @param {string} cause */
function fail(cause) {
  failure = cause;
  draw();
}

/** @param {AbortSignal} signal */
async function refresh(signal) {
  const late = setTimeout(() => fail(failure || "it is late"), lateMillis);
  try {
    report = await loadReport(address.route, signal);
    failure = "";
    draw();
    void refreshLines(report, signal);
  } catch (error) {
    if (!signal.aborted) fail(error instanceof Error ? error.message : String(error));
  }
  clearTimeout(late);
  if (!signal.aborted) timer = setTimeout(() => refresh(signal), refreshMillis);
}

/**
 * The charts come at their own pace, so that they never hold up the figures.
 * @param {StatusReport} of
 * @param {AbortSignal} signal
 */
async function refreshLines(of, signal) {
  if (linesAreLoading) return;
  linesAreLoading = true;
  const loaded = await loadLines(of, address, signal);
  if (signal.aborted) return;
  linesAreLoading = false;
  lines = loaded;
  draw();
}

function restart() {
  clearTimeout(timer);
  loading.abort();
  loading = new AbortController();
  linesAreLoading = false;
  if (!document.hidden) void refresh(loading.signal);
}

function follow() {
  const before = address.route;
  address = parseAddress(location.hash);
  if (JSON.stringify(before) !== JSON.stringify(address.route)) {
    lines = {};
    scrollTo(0, 0);
  }
  draw();
  restart();
}

/** @param {Event} event */
function choose(event) {
  const control = event.target instanceof Element && event.target.closest(event.type === "click" ? "button[data-set]" : "[data-set]");
  if (!(control instanceof HTMLButtonElement || control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
  const key = control.dataset.set ?? "";
  if (key === "theme") {
    localStorage.setItem(themeKey, (theme = control.value));
  } else {
    address.choices = { ...address.choices, ...(key in options ? {} : { page: "0" }), [key]: control.value };
    history.replaceState(null, "", withChoices(location.hash, address.choices));
  }
  draw();
  if (key in options) restart();
}

/** @param {Event} event */
function point(event) {
  const next = pointerAfter(event, hover);
  if (next === hover) return;
  hover = next;
  draw();
}

addEventListener("click", choose);
addEventListener("click", selectCommand);
addEventListener("input", choose);
for (const type of ["pointerdown", "pointermove", "keydown", "focusout"]) addEventListener(type, point);
addEventListener("hashchange", follow);
document.addEventListener("visibilitychange", restart);
follow();
