import { noticeOf } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { refresh } from "../core/live.js";
import { words } from "../core/wording.js";
import { iconButton } from "./controls.js";
/** @import { Child } from "../core/dom.js" */

/** @type {Child} */
let done;
/** @type {Child} */
let failed;
let spoken = "";
let timer = 0;

/**
 * Says for a moment that something has been done.
 * @param {Child} text
 */
export function toast(text) {
  [done, failed] = [text, undefined];
  clearTimeout(timer);
  timer = setTimeout(clearToast, 4000);
  redraw();
}

function clearToast() {
  done = undefined;
  redraw();
}

/**
 * Tells a screen reader of what others can see.
 * @param {string} text
 */
export function announce(text) {
  spoken = text;
  redraw();
}

/**
 * Awaits a change on the server. A refusal stays in view until it is dismissed.
 * @param {Promise<unknown>} request
 * @param {Child} [success]
 */
export async function attempt(request, success) {
  try {
    await request;
    failed = undefined;
    if (success) toast(success);
    return true;
  } catch (error) {
    failed = words(noticeOf(error));
    return false;
  } finally {
    refresh();
  }
}

/**
 * Leaves the screen of something that is about to be deleted, so that it is not asked for again.
 * @param {string} fragment
 */
export function leaveFor(fragment) {
  location.replace(fragment);
  return new Promise((left) => addEventListener("hashchange", left, { once: true }));
}

export function messages() {
  return h("div.toasts", null,
    h("div", { role: "status" }, done && h("p.toast", null, h("span", null, done))),
    h("div", { role: "alert" }, failed && h("p.toast.danger", null, h("span", null, failed), iconButton("close", "Dismiss", "the error", () => (failed = undefined)))),
    h("p.unseen", { role: "status" }, spoken));
}
