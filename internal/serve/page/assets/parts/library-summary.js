import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { short } from "../core/paths.js";
import { labels, words } from "../core/wording.js";
import { dotted, named } from "./layout.js";
/** @import { FileCounts, Library, LibrarySettings } from "../core/types.js" */

/** @param {FileCounts} files */
export const toDo = (files) => files.settling + files.waiting + files.queued;

/**
 * What a library was asked to be, which is all that the server takes back.
 * @param {Library} library
 * @returns {LibrarySettings}
 */
export function settingsOf({ id: _, created: __, status: ___, ...settings }) {
  return settings;
}

/** @param {Library} library */
export function libraryBadge({ paused, status }) {
  if (!status.available && status.problem) return h("span.badge.danger", null, "Unavailable");
  if (paused) return h("span.badge.warning", null, "Paused");
  if (status.scanning) return h("span.badge.accent", null, "Scanning");
  if (status.files.queued) return h("span.badge.accent", null, "Working");
  if (toDo(status.files)) return h("span.badge", null, "Waiting");
  const { failed, cancelled } = status.files;
  if (failed) return h("span.badge.danger", null, `${number(failed)} failed`);
  return cancelled ? h("span.badge.warning", null, `${number(cancelled)} cancelled`) : h("span.badge.good", null, "Up to date");
}

/** @param {Library} library */
export function libraryRoute({ source, output, replace }) {
  return dotted([named(short(source)), output && [" → ", named(short(output))]], replace && "replaces the originals");
}

/** What a library's form, and so its errors, call the fields that a job has too. */
export const libraryLabels = { source: "Folder", output: "Output folder", recipe: "Rules" };

export const acceptLabel = "Accept the folder";

/** Why it is unavailable. Here `force` is that of a scan. @param {Library} library */
export function libraryProblem({ source, output, status }) {
  return status.problem && words(status.problem, [source, output], { ...labels, ...libraryLabels, force: acceptLabel });
}

/** @param {FileCounts} files */
export function shares(files) {
  /** @type {[string, number][]} */
  const parts = [["done", files.done], ["skipped", files.skipped], ["cancelled", files.cancelled], ["failed", files.failed], ["to do", toDo(files)]];
  const present = parts.filter(([, total]) => total > 0);
  return [
    h("div.shares", { "aria-hidden": "true" }, present.map(([state, total]) => h("span", { key: state, class: state, style: { "--share": total } }))),
    h("p.muted", null, present.length ? dotted(...present.map(([state, total]) => `${number(total)} ${state}`)) : "No videos yet"),
  ];
}
