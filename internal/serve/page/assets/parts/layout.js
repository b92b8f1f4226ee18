import { h } from "../core/dom.js";
import { explain, words } from "../core/wording.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
/** @import { Child } from "../core/dom.js" */
/** @import { Query } from "../core/query.js" */
/** @import { Notice } from "../core/types.js" */
/** @import { Icon } from "./icons.js" */

/** @param {Child} title @param {...Child} actions */
export const heading = (title, ...actions) => h("div.heading", null, h("h1", null, title), h("div.actions", null, actions));

/** @param {string} href @param {string} label */
export const backLink = (href, label) => h("a.back", { href }, icon("back"), label);

/** @param {string} title @param {...Child} content */
export const card = (title, ...content) => h("section.card.padded", { "aria-label": title }, h("h2", null, title), content);

/**
 * A user's text among the page's own, kept from turning its neighbours right to left.
 * @param {string} text
 */
export const named = (text) => h("bdi", null, text);

/** @param {Icon} picture @param {string} title @param {Child} advice @param {Child} [action] */
export function empty(picture, title, advice, action) {
  return h("div.empty", null, icon(picture), h("p.strong", null, title), h("p.muted", null, advice), action);
}

/** @param {"info" | "warning" | "danger"} tone @param {Child} text @param {Child} [action] */
export function banner(tone, text, action) {
  return h("div.banner", { class: tone, role: tone === "danger" ? "alert" : "status" }, h("p", null, text), action);
}

/** @param {string} text */
export const busy = (text) => h("p.busy", { role: "status" }, text);

/** @param {([string, Child] | [string, Child, Child] | false)[]} figures have a name, a value, and perhaps a remark */
export function stats(figures) {
  return h("dl.stats", null, figures.map((figure) =>
    figure && h("div", null, h("dt", null, figure[0]), h("dd", null, figure[1], figure[2] && h("small", null, figure[2])))));
}

/** @param {[string, Child][]} rows are left out where they have no value */
export function facts(rows) {
  return h("dl.facts", null, rows.map(([name, value]) => Boolean(value) && h("div", null, h("dt", null, name), h("dd", null, value))));
}

/** @param {...Child} parts */
export const dotted = (...parts) => parts.filter(Boolean).map((part, index) => [index > 0 && " · ", part]);

/**
 * A failure, with its cause and its way out.
 * @param {Notice} notice
 * @param {(string | undefined)[]} files are those that its message may name
 * @param {Child} [subject] goes before the cause
 */
export function failure(notice, files, subject) {
  const { cause, wayOut } = explain(notice);
  return h("div.failure", null, h("p.strong", null, subject, cause), h("p.message", null, words(notice, files)), h("p.way-out", null, wayOut));
}

/**
 * A query's value, or why there is none yet.
 * @template T
 * @param {Query<T>} query
 * @param {(value: T) => Child} view
 * @returns {Child}
 */
export function loaded(query, view) {
  const { value, error } = query;
  // The shell tells of a lost connection or session, and what was known stays in view.
  if (error && !(value && ["unreachable", "unauthorized"].includes(error.code))) {
    return banner("danger", words(error), error.code !== "not-found" && button("Try again", () => query.load()));
  }
  return value === undefined ? busy("Loading…") : view(value);
}
