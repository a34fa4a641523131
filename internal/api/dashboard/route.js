// The address holds the page and all that the user has chosen, so that Back, a reload and a link keep both.

/** @type {Choices} */
const defaults = { minutes: "5", throughput: "record-rate", lag: "replication-records-lag", search: "", flow: "", show: "", sort: "", page: "0" };

/** The values of the choices that go along from page to page, each with its label. */
export const options = {
  minutes: new Map([["5", "5 min"], ["15", "15 min"], ["60", "1 h"], ["360", "6 h"], ["1440", "24 h"]]),
  throughput: new Map([["record-rate", "Records"], ["byte-rate", "Bytes"]]),
  lag: new Map([["replication-records-lag", "Records"], ["replication-seconds-lag", "Time"]]),
};

const choiceKeys = /** @type {(keyof Choices)[]} */ (Object.keys(defaults));
const lastingKeys = /** @type {(keyof typeof options)[]} */ (Object.keys(options));

/** @param {string[]} parts */
export const path = (...parts) => parts.map(encodeURIComponent).join("/");

/** @param {Flow} flow */
export const flowLink = (flow) => `#/${path("flow", flow.source, flow.target)}`;

/**
 * A topic's page goes by its name on the target, which all its sources share.
 * @param {Copy} copy
 */
export const topicLink = ({ flow, topic }) => `#/${path("topic", flow.target, topic.target_topic)}`;

/**
 * @param {string} hash
 * @returns {Address}
 */
export function parseAddress(hash) {
  const [place, query] = hash.split(/\?(.*)/s);
  const given = new URLSearchParams(query);
  const choices = { ...defaults };
  for (const key of choiceKeys) choices[key] = given.get(key) ?? defaults[key];
  if (lastingKeys.some((key) => !options[key].has(choices[key])) || !/^\d+$/.test(choices.page)) return { route: { page: "missing" }, choices: defaults };
  return { route: parseRoute(place), choices };
}

/**
 * @param {string} place
 * @returns {Route}
 */
function parseRoute(place) {
  let parts;
  try {
    parts = place.replace(/^#\/?|\/$/g, "").split("/").map(decodeURIComponent);
  } catch {
    return { page: "missing" };
  }
  const [page, first, second] = parts;
  if (parts.length === 3 && page === "flow") return { page, source: first, target: second };
  if (parts.length === 3 && page === "topic") return { page, target: first, topic: second };
  if (parts.length === 1 && (page === "topics" || page === "groups" || page === "workers")) return { page };
  return { page: parts.length === 1 && (page === "" || page === "overview") ? "overview" : "missing" };
}

/**
 * An address with some choices in place of those that it has.
 * @param {string} hash
 * @param {Choices} choices
 */
export function withChoices(hash, choices, keys = choiceKeys) {
  const query = String(new URLSearchParams(keys.filter((key) => choices[key] !== defaults[key]).map((key) => [key, choices[key]])));
  return `${hash.split("?")[0] || "#/"}${query && `?${query}`}`;
}

/**
 * Has a page's links pass on its range and units.
 * @param {Element} page
 * @param {Choices} choices
 */
export function passOn(page, choices) {
  for (const link of page.querySelectorAll('a[href^="#/"]')) link.setAttribute("href", withChoices(link.getAttribute("href") ?? "", choices, lastingKeys));
}
