import { item } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, change, clock, codecName, count, duration, moment, number } from "../core/format.js";
import { canWrite, follow, transcodesOf } from "../core/live.js";
import { baseName, short } from "../core/paths.js";
import { words } from "../core/wording.js";
import { button, iconButton } from "../parts/controls.js";
import { fold } from "../parts/form.js";
import { cancel, forget, hasEnded, jobName, priorities, priorityMenu, retry, togglePause } from "../parts/job-actions.js";
import { jobFailure, recipeName, sizeChange, stateBadge, tally, waitingBadge } from "../parts/job-summary.js";
import { backLink, banner, card, dotted, facts, failure, heading, loaded, named, stats } from "../parts/layout.js";
import { playerPart } from "../parts/player.js";
import { progressView } from "../parts/progress.js";
import { recipeText } from "../parts/recipe-fields.js";
/** @import { Delivery, Job, Result, Screen } from "../core/types.js" */
/** @import { Query } from "../core/query.js" */

const step = 50;

/** @param {Result} result */
const hasOutput = ({ output, error, skipped }) => Boolean(output) && !error && (!skipped || skipped.code === "finished");

/** @type {Screen} */
export function jobScreen({ id, life }) {
  /** @type {Query<Job>} */
  const query = follow(() => item("jobs", id), life);
  /** @type {Query<{deliveries: Delivery[]}> | undefined} */
  let webhooks;
  const player = playerPart();
  let playing = -1;
  let shown = step;

  /** @param {number} index */
  function play(index) {
    playing = index;
    document.querySelector("[aria-label=Output]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Job} job */
  function outputs(job) {
    const results = job.results ?? [];
    const index = playing < 0 ? results.findIndex(hasOutput) : playing;
    const [one, only] = [results[index], results.length === 1 && results[0]];
    return [
      one && h("section.card.padded", { "aria-label": "Output" }, player(job.id, index, one), only && remarks(only)),
      only
        ? !one && (only.skipped || only.notes) && card("Notes", remarks({ ...only, error: undefined }))
        : results.length > 0 && h("section", { "aria-label": "Files" },
            h("div.section-head", null, h("h2", null, "Files"), h("p.muted", null, tally(job))),
            h("div.card", null,
              h("ul.rows", null, results.slice(0, shown).map((result, at) => resultRow(result, () => play(at)))),
              results.length > shown && h("div.pages", null, button("Show more", () => (shown += step))))),
    ];
  }

  /** Only an ended job has any. */
  function undelivered() {
    webhooks ??= follow(() => `${item("jobs", id)}/deliveries`, life);
    return webhooks.value?.deliveries.map(({ url, state, error, nextAttempt }) =>
      error && state !== "delivered" &&
      banner("warning", `The webhook to ${url} failed: ${error}. ${state === "pending" && nextAttempt ? `The next try is at ${moment(nextAttempt)}.` : "It is given up."}`));
  }

  /** @param {Job} job */
  const view = (job) => [
    heading([named(jobName(job)), " ", stateBadge(job.state), " ", waitingBadge(job)], canWrite() && actions(job)),
    job.state === "running" && h("div.card.padded.colour-0", null, progressView(job)),
    job.state === "failed" && h("div.card.padded", null, jobFailure(job)),
    job.state === "queued" && job.error &&
      banner("warning", words(job.error, [job.source, job.output]), canWrite() && job.waiting === "retry" && button("Try now", () => retry(job))),
    hasEnded(job) && undelivered(),
    job.made > 0 && figures(job),
    outputs(job),
    details(job),
  ];

  return () =>
    h("div.narrow.stack", null,
      query.value && !hasEnded(query.value) ? backLink("#/", "Now") : backLink("#/history", "History"),
      !query.value && query.error && heading("Job"),
      loaded(query, view));
}

/** @param {Job} job */
function actions(job) {
  if (!hasEnded(job)) return [button(job.paused ? "Resume" : "Pause", () => togglePause(job)), button("Cancel", () => cancel(job))];
  return [
    job.state !== "succeeded" && button("Retry", () => retry(job), { class: "primary" }),
    job.library
      ? job.state === "failed" && h("a.button", { href: `#/libraries/${job.library}/edit` }, "Edit its library")
      : h("a.button", { href: `#/new?from=${job.id}` }, "Edit and add again"),
    button("Remove", () => forget(job)),
  ];
}

/** @param {Job} job */
function figures({ sourceBytes, bytes: size, started, ended }) {
  return stats([
    ["Source", bytes(sourceBytes)],
    ["Output", bytes(size), change(sourceBytes, size)],
    started && ended ? ["Time", duration((Date.parse(ended) - Date.parse(started)) / 1000)] : false,
  ]);
}

/** @param {Result} result */
function remarks({ source, output, error, skipped, notes = [], rule, replaced, codec, seconds, chunks, reused, details: more }) {
  const scores = more?.scores;
  const summary = dotted(codec && codecName(codec), seconds && clock(seconds), chunks && count(chunks, "chunk"), reused && `${reused} resumed`, more?.hardware,
    scores && `SSIM ${number(scores.ssim, 4)}`, scores?.vmaf && `VMAF ${number(scores.vmaf, 1)}`, rule && ["rule ", named(rule)], replaced && "replaced its original");
  return h("div", null,
    h("p.muted", null, summary),
    skipped && h("p.muted", null, "Skipped: ", words(skipped, [source, output])),
    error && failure(error, [source, output]),
    notes.length > 0 && h("ul.notes", null, notes.map((note) => h("li", null, words(note, [source, output])))));
}

/** @param {Result} result @param {() => void} play */
function resultRow(result, play) {
  const name = hasOutput(result) ? (result.output ?? "") : result.source;
  return h("li.row.ended", null,
    h("div.grow", null, h("div.spread", null, h("span.name", null, named(short(name))), h("p", null, hasOutput(result) && sizeChange(result))), remarks(result)),
    h("div.tools", null, hasOutput(result) && iconButton("play", "Show in the player", baseName(name), play)));
}

/** @param {Job} job */
function details(job) {
  const priority = job.priority ?? "normal";
  const transcodes = transcodesOf(job);
  const recipe = recipeText(job.recipe);
  return card("Details", facts([
    ["Source", named(short(job.source))],
    ["Output", job.output && named(short(job.output))],
    ["Original", job.replace && "Is replaced, once its output has passed a full check"],
    ["Recipe", recipe === recipeName(job.recipe) ? recipe || "The defaults" : fold("Show it", h("pre", null, typeof job.recipe === "object" && job.recipe.text ? job.recipe.text : recipe))],
    ["Library", job.library && h("a", { href: `#/libraries/${job.library}` }, "Open it")],
    ["Priority", canWrite() && !hasEnded(job) ? priorityMenu(job) : priorities[priority]],
    ["Added", moment(job.created)],
    ["Started", job.started && dotted(moment(job.started), job.attempts > 1 && `attempt\u00a0${job.attempts}`)],
    ["Ended", job.ended && moment(job.ended)],
    ["Transcodes", transcodes.length > 0 && h("ul", null, transcodes.map((name) => h("li", null, h("code", null, name))))],
    ["ID", h("code", null, job.id)],
  ]));
}
