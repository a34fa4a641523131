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
 * @returns {Route}
 */
export function parseRoute(hash) {
  let parts;
  try {
    parts = hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return { page: "overview" };
  }
  const [page, first, second] = parts;
  if (page === "flow" && first && second) return { page, source: first, target: second };
  if (page === "topic" && first && second) return { page, target: first, topic: second };
  return { page: page === "topics" || page === "groups" || page === "workers" ? page : "overview" };
}
