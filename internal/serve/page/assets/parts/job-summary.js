import { h } from "../core/dom.js";
import { bytes, capital, change, count } from "../core/format.js";
import { baseName, short } from "../core/paths.js";
import { dotted, failure, named } from "./layout.js";
/** @import { Job, Recipe } from "../core/types.js" */

const waits = {
  paused: "Paused",
  "server-paused": "Server is paused",
  "library-held": "Its library is on hold",
  hours: "Waits for working hours",
  retry: "Will be tried again",
};

/** @type {Record<string, string | undefined>} */
const tones = { running: "accent", succeeded: "good", done: "good", failed: "danger" };

/** @param {string} state is a job's, or that of a library's file */
export const stateBadge = (state) => h("span.badge", { class: tones[state] }, capital(state));

/** @param {Job} job */
export const waitingBadge = (job) => job.waiting && h("span.badge.warning", null, waits[job.waiting]);

/**
 * The ready recipe that one is, or starts from.
 * @param {Recipe | undefined} recipe
 */
export function recipeName(recipe) {
  const name = typeof recipe === "string" ? recipe : recipe?.use;
  return typeof name === "string" && /^\w+$/.test(name) ? name : "";
}

/**
 * What a job makes, and where.
 * @param {Job} job
 */
export function jobPlan({ recipe, output, replace }) {
  const name = capital(recipeName(recipe));
  return h("p.muted.clipped", null, dotted(output ? [name, " → ", named(short(output))] : name, replace && "Replaces the original"));
}

/** @param {{sourceBytes?: number, bytes?: number}} sizes */
export function sizeChange({ sourceBytes: before = 0, bytes: after = 0 }) {
  if (!before) return after > 0 && bytes(after);
  return dotted(`${bytes(before)} → ${bytes(after)}`, h("span", { class: after < before && "saving" }, change(before, after)));
}

/**
 * The figure of outputs against their sources. That is no space saved while the sources stay.
 * @param {{sourceBytes: number, bytes: number}} sizes
 * @returns {[string, string, string]}
 */
export function sizeFigure({ sourceBytes: before, bytes: after }) {
  return [after > before ? "Outputs larger by" : "Outputs smaller by", bytes(Math.abs(before - after)), before ? `${bytes(before)} → ${bytes(after)}` : ""];
}

/**
 * Why a job failed. That of a folder names the file.
 * @param {Job} job
 */
export function jobFailure({ state, error, source, output, results }) {
  if (state !== "failed" || !error) return null;
  const file = results?.find((result) => result.error)?.source ?? source;
  return failure(error, [source, output, file], file !== source && [named(baseName(file)), ": "]);
}

/** @param {Job} job */
export function tally({ made, skipped, failures }) {
  return dotted(made > 0 && `${count(made, "output")} made`, skipped > 0 && `${skipped} skipped`, failures > 0 && `${failures} failed`);
}
