const keySteps = new Map([["ArrowLeft", -0.01], ["ArrowRight", 0.01], ["PageUp", -0.1], ["PageDown", 0.1], ["Home", -1], ["End", 1]]);

/** @param {number} place */
const within = (place) => Math.min(Math.max(place, 0), 1);

/**
 * Where the charts are pointed at after a move of the mouse, a touch or a key.
 * @param {Event} event
 * @param {Model["hover"]} before
 */
export function pointerAfter(event, before) {
  const chart = event.target instanceof Element && event.target.closest(".chart");
  if (event instanceof PointerEvent) {
    const box = chart && chart.querySelector(".grid")?.getBoundingClientRect();
    return box ? within((event.clientX - box.left) / box.width) : null;
  }
  if (!chart) return before;
  if (!(event instanceof KeyboardEvent)) return chart.matches(":hover") ? before : null;
  const step = keySteps.get(event.key);
  if (step === undefined || event.altKey || event.metaKey) return before;
  event.preventDefault();
  return within((before ?? 1) + step);
}
