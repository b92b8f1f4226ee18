import { item, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { baseName } from "../core/paths.js";
import { select } from "./controls.js";
import { confirmLoss } from "./dialog.js";
import { named } from "./layout.js";
import { attempt, leaveFor } from "./messages.js";
/** @import { Job } from "../core/types.js" */

export const priorities = { urgent: "Urgent", high: "High", normal: "Normal", low: "Low", idle: "Idle" };

/** @param {Job} job */
export const jobName = (job) => baseName(job.source);

/** @param {Job} job */
export const jobLink = (job) => h("a.name", { href: `#/jobs/${job.id}` }, named(jobName(job)));

/** @param {Job} job */
export const hasEnded = (job) => job.state !== "queued" && job.state !== "running";

/** @param {Job} job */
export const togglePause = (job) => attempt(send("POST", `${item("jobs", job.id)}/${job.paused ? "resume" : "pause"}`));

/** @param {Job} job */
export const retry = (job) => attempt(send("POST", `${item("jobs", job.id)}/retry`), [named(jobName(job)), " is queued again."]);

/**
 * @param {Job} job
 * @param {{priority?: string, before?: string}} place
 */
export const move = (job, place) => attempt(send("POST", `${item("jobs", job.id)}/move`, place));

/** @param {Job} job */
export function priorityMenu(job) {
  /** @param {string} priority */
  function choose(priority) {
    Object.assign(job, { priority }); // or the menu would spring back until the server answers
    void move(job, { priority });
  }
  return select(job.priority ?? "normal", priorities, choose, { "aria-label": `Priority: ${jobName(job)}` });
}

/** @param {Job} job */
export async function cancel(job) {
  const name = h("b", null, named(jobName(job)));
  const consequence = job.attempts
    ? ["This stops ", name, " and deletes the chunks encoded so far, so a retry starts from the beginning. To keep them, pause it instead."]
    : ["This takes ", name, " out of the queue. You can retry it from History."];
  if (await confirmLoss("Cancel this job?", [h("p", null, consequence), h("p", null, "No source or finished output is deleted.")], "Cancel the job")) {
    await attempt(send("POST", `${item("jobs", job.id)}/cancel`), [named(jobName(job)), " is cancelled."]);
  }
}

/** @param {Job} job */
export async function forget(job) {
  const consequence = [
    h("p", null, "This deletes the record of ", h("b", null, named(jobName(job))),
      `: its settings, its notes and any error${job.state === "failed" ? ", with the chunks that a retry would reuse" : ""}. It cannot be undone.`),
    h("p", null, "No source or finished output is deleted."),
  ];
  if (!(await confirmLoss("Remove from History?", consequence, "Remove the record"))) return;
  await leaveFor("#/history");
  await attempt(send("DELETE", item("jobs", job.id)), "The record is removed.");
}
