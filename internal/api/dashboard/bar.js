import { html, svg } from "./dom.js";

/**
 * @param {Route} route
 * @param {string} theme
 * @param {boolean | null} live whether the worker answers; null until it first has
 */
export function topBar(route, theme, live) {
  const section = route.page === "flow" ? "overview" : route.page === "topic" ? "topics" : route.page;
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  return html("header", { class: "bar" }, html("div", {},
    html("a", { class: "brand", href: "#/" }, html("img", { src: "logo.svg", alt: "", width: 26, height: 26 }), "kferry"),
    html("nav", {}, ["Overview", "Topics", "Groups", "Workers"].map((title) =>
      html("a", { href: `#/${title.toLowerCase()}`, "aria-current": title.toLowerCase() === section && "page" }, title))),
    html("span", { class: `pulse ${live ? "copying" : "blocked"}` }, live !== null && (live ? "Live" : "No answer")),
    html("a", { class: "plain", href: "v2/openapi.json" }, "API"),
    html("a", { class: "plain", href: "metrics" }, "Metrics"),
    html("button", { class: "theme", "data-set": "theme", value: dark ? "light" : "dark", "aria-label": `Use the ${dark ? "light" : "dark"} theme` },
      svg("svg", { viewBox: "0 0 20 20", width: 18, height: 18, "aria-hidden": "true" },
        svg("circle", { cx: 10, cy: 10, r: 7.5 }), svg("path", { d: "M10 2.5a7.5 7.5 0 0 1 0 15z" })))));
}
