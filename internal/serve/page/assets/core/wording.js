// The server's messages name settings by their JSON paths, in backquotes. The page names them as its forms do.

import { h } from "./dom.js";
import { capital } from "./format.js";
/** @import { Child } from "./dom.js" */
/** @import { Notice } from "./types.js" */

/** The forms take their labels from here too. */
export const labels = {
  source: "Source",
  output: "Output",
  recipe: "Recipe",
  "recipe.video.codec": "Codec",
  "recipe.video.effort": "Effort",
  "recipe.video.crf": "Quality (CRF)",
  "recipe.video.height": "Height",
  "recipe.video.targetSize": "Target size",
  "recipe.start": "Start",
  "recipe.end": "End",
  container: "Container",
  overwrite: "Overwrite an existing output",
  verify: "Compare every frame",
  replace: "Replace the originals",
  minSaving: "Least saving",
  acceptLosses: "Accepted losses",
  skipSameCodec: "Skip files already in the codec",
  keepDamaged: "Keep what can be read of damaged files",
  force: "Encode Dolby Vision profile 5",
  priority: "Priority",
  paused: "Paused",
  hours: "Working hours",
  idleOnly: "Use only idle CPU",
  name: "Name",
  recipeFile: "Rules file",
  scanSeconds: "Scan",
  settleSeconds: "Wait for new files",
};

/** @type {Record<string, string | undefined>} */
const flags = { root: "--root", data: "--data", allowHost: "--allow-host", url: "--url", ffmpeg: "--ffmpeg", cpus: "--cpus" };

/**
 * @param {string} field
 * @param {string} verb is what stands before it
 * @param {Record<string, string>} names
 * @returns {Child}
 */
function name(field, verb, names) {
  if (Object.hasOwn(names, field)) return [verb && "set ", h("b", null, names[field])];
  if (field.startsWith("recipe.")) return [verb && "give the recipe ", h("code", null, field.slice("recipe.".length))];
  return [verb, h("code", null, Object.hasOwn(flags, field) ? flags[field] : field)];
}

/**
 * @param {Notice} notice
 * @param {(string | undefined)[]} [verbatim] are names of files, whose own backquotes mean nothing
 * @param {Record<string, string>} [names]
 * @returns {Child}
 */
export function words({ message }, verbatim = [], names = labels) {
  const kept = verbatim.flatMap((text) => text?.split(/[/\\]/) ?? []).filter((part) => part.includes("`"));
  const patterns = [...kept.map((text) => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")), "(pass )?`([a-z][A-Za-z.]*)`"];
  /** @type {Child[]} */
  const parts = [];
  let at = 0;
  for (const { 0: whole, 1: verb = "", 2: field, index } of message.matchAll(new RegExp(patterns.join("|"), "g"))) {
    parts.push(message.slice(at, index), field ? name(field, verb, names) : whole);
    at = index + whole.length;
  }
  return [...parts, message.slice(at)];
}

/**
 * What each failure is called, and what to do about it here. The message has the particulars.
 * @type {Record<string, [string, string] | undefined>}
 */
const failures = {
  "invalid-request": ["The settings do not go together", "Change one of them."],
  "invalid-recipe": ["The recipe has a fault", "Edit the recipe to correct it."],
  "ffmpeg-unusable": ["The server’s ffmpeg cannot do this", "Choose another codec, or install an ffmpeg that has what is missing."],
  "source-not-found": ["The source is gone", "Put it back or mount its disk, then retry."],
  "source-unreadable": ["The source cannot be read", "Check that it plays, and that the server’s user may read it. Then retry."],
  "source-unsupported": ["The recipe does not suit this source", "Choose other settings for it."],
  "source-damaged": ["The source is damaged", "Get a whole copy and retry, or choose to keep what can be read."],
  "source-changed": ["The source changed meanwhile", "Retry once nothing is writing to it."],
  "would-lose": ["Replacing would lose something", "The original is untouched. Accept that loss, or write a new file instead."],
  "not-replaceable": ["The source cannot be replaced", "The original is untouched. Write a new file instead, or remove the cause and retry."],
  "output-exists": ["The output exists already", "Choose another output or allow overwriting; or move that file away, and retry."],
  "output-conflict": ["The output’s name is taken", "Choose another output."],
  "output-unwritable": ["The output cannot be written", "Let the server’s user write there and retry, or choose another folder."],
  "output-locked": ["Another run is writing this output", "Retry when that has ended."],
  "disk-full": ["The disk is full", "Free some space, then retry."],
  "storage-unavailable": ["The storage did not answer", "Retry when it is back."],
  "out-of-memory": ["The encoder ran out of memory", "Close other programs and retry, or lower the effort or the height."],
  "size-exceeded": ["It does not fit the target size", "Raise the size, lower the height, or trim the video."],
  "verify-failed": ["The output failed its check", "Nothing was published, and the source is untouched. Retry, or try another codec."],
  "outside-roots": ["A path is outside the server’s folders", "Choose a path below a root, or start the server with another --root."],
  "host-not-allowed": ["That host is not allowed", "Start the server with --allow-host for it, then retry."],
  "folder-unavailable": ["The folder is unavailable", "Mount it again, then retry."],
};

/** @param {Notice} notice */
export function explain({ code }) {
  const [cause, wayOut] = failures[code] ?? [capital(code.replaceAll("-", " ")), "The source is untouched. Retry; if it fails again, see the server’s log."];
  return { cause, wayOut };
}
