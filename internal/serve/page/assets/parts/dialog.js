import { h, redraw } from "../core/dom.js";
import { button } from "./controls.js";
/** @import { Child } from "../core/dom.js" */

/** @type {{title: string, view: () => Child, element?: HTMLDialogElement, closed: () => void} | undefined} */
let shown;
let serial = 0;

/**
 * Shows a modal dialog until its view calls close, or the user presses Escape.
 * @template T
 * @param {string} title
 * @param {(close: (answer?: T) => void, life: AbortSignal) => () => Child} make
 * @returns {Promise<T | undefined>}
 */
export function ask(title, make) {
  return new Promise((resolve) => {
    const life = new AbortController();
    /** @param {T} [answer] */
    function close(answer) {
      if (life.signal.aborted) return;
      life.abort();
      shown?.element?.close(); // which gives the focus back
      shown = undefined;
      redraw(() => resolve(answer));
    }
    closeDialog();
    serial++;
    shown = { title, view: make(close, life.signal), closed: () => close() };
    redraw();
  });
}

export const closeDialog = () => shown?.closed();

/**
 * Asks before something is destroyed. The focus starts on the way back.
 * @param {string} title
 * @param {Child} consequence says what will be lost, and what will not
 * @param {string} verb
 * @returns {Promise<boolean | undefined>}
 */
export function confirmLoss(title, consequence, verb) {
  return ask(title, (close) => () => [
    h("div.stack", { id: "dialog-text" }, consequence),
    h("div.actions", null, button("Go back", () => close(false), { autofocus: true }), button(verb, () => close(true), { class: "danger" })),
  ]);
}

export function dialog() {
  const current = shown;
  if (!current) return null;
  /** @param {HTMLDialogElement} element */
  const mounted = (element) => (current.element = element).showModal();
  return h("dialog", { key: `dialog ${serial}`, "aria-labelledby": "dialog-title", "aria-describedby": "dialog-text", mounted, onclose: current.closed },
    h("h2", { id: "dialog-title" }, current.title), current.view());
}
