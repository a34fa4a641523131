// Pages are built from elements and text nodes only, so that no name or message is ever read as markup.

/**
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children) {
    if (Array.isArray(child)) fill(element, {}, child);
    else if (child instanceof Node) element.append(child);
    else if (child !== false && child !== null && child !== undefined) element.append(String(child));
  }
  return element;
}

/**
 * Makes an HTML element.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * Makes an SVG element.
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Makes what is shown equal to what is wanted, in place, so that focus and a selection survive a refresh.
 * @param {Node} shown
 * @param {Node} wanted
 */
export function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  if (shown instanceof HTMLInputElement && wanted instanceof HTMLInputElement && shown.value !== wanted.value) shown.value = wanted.value;
  const chosen = wanted instanceof HTMLSelectElement && wanted.value;
  patchChildren(shown, wanted);
  if (shown instanceof HTMLSelectElement && chosen !== false && shown.value !== chosen) shown.value = chosen;
}

/**
 * Names each child by its data-key or its tag, and by how many such came before it.
 * @param {Element} parent
 */
function named(parent) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map([...parent.childNodes].map((child) => {
    const kind = `${child.nodeName} ${child instanceof Element ? child.getAttribute("data-key") : ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${seen.get(kind)} ${kind}`, child];
  }));
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchChildren(shown, wanted) {
  const present = named(shown);
  const children = [...named(wanted)].map(([name, child]) => {
    const kept = present.get(name);
    present.delete(name);
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const gone of present.values()) gone.remove();
  // A node loses the focus when it is moved, so the others go round it.
  let next = shown.firstChild;
  for (const child of children) {
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else shown.insertBefore(child, next);
  }
}
