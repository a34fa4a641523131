// The dashboard is a function from a Model to elements. This file keeps the model, and draws it again
// whenever the worker answers or the user chooses something.

import { load } from "./data.js";
import { html, patch, svg } from "./dom.js";
import { clock } from "./format.js";
import { groupsPage } from "./groups.js";
import { flowPage, overviewPage, verdict } from "./overview.js";
import { empty } from "./parts.js";
import { parseRoute } from "./route.js";
import { topicPage } from "./topic.js";
import { topicsPage } from "./topics.js";
import { workersPage } from "./workers.js";

const refreshMillis = 2000;
const themeKey = "kferry-theme";
const pageChoices = { search: "", flow: "", show: "", sort: "", page: "0" };

/** @type {Choices} */
const choices = { minutes: "5", throughput: "record-rate", lag: "replication-records-lag", theme: localStorage.getItem(themeKey) ?? "", ...pageChoices };
/** @type {Model | null} */
let model = null;
let failure = "";
let loading = new AbortController();
let timer = 0;

/** @param {Model} shown */
function page(shown) {
  const { route } = shown;
  if (route.page === "topic") return topicPage(shown, route);
  return { overview: overviewPage, flow: flowPage, topics: topicsPage, groups: groupsPage, workers: workersPage }[route.page](shown);
}

function topBar() {
  const current = parseRoute(location.hash).page;
  const section = current === "flow" ? "overview" : current === "topic" ? "topics" : current;
  const dark = choices.theme ? choices.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  return html("header", { class: "bar" }, html("div", {},
    html("a", { class: "brand", href: "#/" }, html("img", { src: "logo.svg", alt: "", width: 26, height: 26 }), "kferry"),
    html("nav", {}, ["Overview", "Topics", "Groups", "Workers"].map((title) =>
      html("a", { href: `#/${title.toLowerCase()}`, "aria-current": title.toLowerCase() === section && "page" }, title))),
    html("span", { class: `pulse ${failure ? "blocked" : "copying"}` }, model && (failure ? "Offline" : "Live")),
    html("a", { class: "plain", href: "v2/openapi.json" }, "API"),
    html("a", { class: "plain", href: "metrics" }, "Metrics"),
    html("button", { class: "theme", "data-set": "theme", value: dark ? "light" : "dark", "aria-label": `Use the ${dark ? "light" : "dark"} theme` },
      svg("svg", { viewBox: "0 0 20 20", width: 18, height: 18, "aria-hidden": "true" },
        svg("circle", { cx: 10, cy: 10, r: 7.5 }), svg("path", { d: "M10 2.5a7.5 7.5 0 0 1 0 15z" })))));
}

function draw() {
  const app = document.getElementById("app");
  if (!app) return;
  const since = model && ` What is shown is from ${clock(Date.parse(model.report.time), true)}.`;
  patch(app, html("div", { id: "app" },
    topBar(),
    html("div", { class: "offline", role: "alert" }, failure && [`The worker does not answer (${failure}).`, since, " Trying again…"]),
    html("main", { class: failure && "stale", "data-page": model?.route.page }, model ? page(model) : !failure && empty("Loading…"))));
  document.documentElement.dataset.theme = choices.theme;
  document.title = model && !failure ? `${verdict(model.report.flows).text} · kferry` : "kferry";
}

async function refresh() {
  clearTimeout(timer);
  loading.abort();
  const { signal } = (loading = new AbortController());
  const route = parseRoute(location.hash);
  try {
    const loaded = await load(route, choices, signal);
    if (model && JSON.stringify(route) !== JSON.stringify(model.route)) turnPage();
    model = { route, choices, hover: model?.hover ?? null, ...loaded };
    failure = "";
  } catch (error) {
    if (signal.aborted) return;
    failure = error instanceof Error ? error.message : String(error);
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshMillis);
  draw();
}

function turnPage() {
  Object.assign(choices, pageChoices);
  document.querySelector("main")?.replaceChildren();
  scrollTo(0, 0);
}

/** @param {Event} event */
function choose(event) {
  const control = event.target instanceof Element && event.target.closest(event.type === "click" ? "button[data-set]" : "[data-set]");
  if (!(control instanceof HTMLButtonElement || control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) return;
  const key = /** @type {keyof Choices} */ (control.dataset.set);
  if (key in pageChoices) choices.page = "0";
  choices[key] = control.value;
  if (key === "theme") localStorage.setItem(themeKey, choices.theme);
  if (key in pageChoices || key === "theme") draw();
  else void refresh();
}

/** @param {PointerEvent} event */
function point(event) {
  const box = event.target instanceof Element && event.target.closest(".chart")?.querySelector(".grid")?.getBoundingClientRect();
  const hover = box ? Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1) : null;
  if (model && hover !== model.hover) {
    model.hover = hover;
    draw();
  }
}

addEventListener("click", choose);
addEventListener("input", choose);
addEventListener("pointermove", point);
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
draw();
void refresh();
