import { h } from "../core/dom.js";
import { duration, number } from "../core/format.js";
import { progressOf } from "../core/live.js";
import { baseName } from "../core/paths.js";
import { dotted, named } from "./layout.js";
/** @import { Job } from "../core/types.js" */

const stages = { plan: "Planning", encode: "Encoding", join: "Joining", verify: "Verifying", publish: "Publishing" };
const mostCells = 96;

/** @param {string} mark */
const fillOf = (mark) => (mark === "#" ? 1 : mark === "." ? 0 : Number(mark) / 10);

/**
 * A cell for each chunk, or for a few neighbours where they would be too thin to see.
 * @param {string} chunks
 */
function cells(chunks) {
  const total = Math.min(chunks.length, mostCells);
  return Array.from({ length: total }, (_, index) => {
    const marks = chunks.slice(Math.floor((index * chunks.length) / total), Math.floor(((index + 1) * chunks.length) / total));
    const fill = marks.split("").reduce((sum, mark) => sum + fillOf(mark), 0) / marks.length;
    return h("span", { class: /\d/.test(marks) ? "active" : fill === 1 && "stored", style: { "--fill": fill } });
  });
}

/**
 * How far a running job is.
 * @param {Job} job
 */
export function progressView(job) {
  const { done = 0, fps = 0, secondsLeft = 0, stage, source, chunks = "", files = 0, filesEnded = 0, message } = progressOf(job) ?? {};
  // Jobs that wait for the CPUs, or for a pod, take little room.
  if (message && !done && !chunks) return h("p.muted", null, message);
  const percent = Math.floor(100 * done);
  const stored = chunks.split("#").length - 1;
  return h("div.progress", null,
    h("div.chunks", { role: "progressbar", "aria-label": `Progress of ${baseName(job.source)}`, "aria-valuenow": percent, class: chunks.length > 40 && "many" },
      chunks ? cells(chunks) : h("span", { style: { "--fill": done } })),
    h("div.spread", null,
      h("p", null, dotted(h("b", null, `${stage ? stages[stage] : "Starting"} ${percent}%`), chunks && `${number(stored)} of ${number(chunks.length)} chunks`)),
      h("p", null, dotted(fps > 0 && `${number(fps, fps < 10 ? 1 : 0)} fps`, secondsLeft > 0 && h("b", null, `${duration(secondsLeft)} left`)))),
    files > 1 && h("p.muted", null, dotted(`${number(filesEnded)} of ${number(files)} files done`, source && named(baseName(source)))),
    message && h("p.muted", null, message));
}
