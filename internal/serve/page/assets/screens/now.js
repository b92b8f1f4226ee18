import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { canWrite, follow, server, transcodesOf } from "../core/live.js";
import { button, iconButton } from "../parts/controls.js";
import { cpusPart } from "../parts/cpus.js";
import { icon } from "../parts/icons.js";
import { cancel, jobLink, jobName, priorities, togglePause } from "../parts/job-actions.js";
import { jobPlan, sizeFigure } from "../parts/job-summary.js";
import { banner, empty, heading, loaded, stats } from "../parts/layout.js";
import { progressView } from "../parts/progress.js";
import { queuePart } from "../parts/queue.js";
import { pauseServer } from "../parts/schedule.js";
/** @import { Job, Jobs, Screen, Server } from "../core/types.js" */
/** @import { Query } from "../core/query.js" */

const palette = 6;

/** @type {Screen} */
export function nowScreen({ life }) {
  /** @type {Query<Jobs>} */
  const running = follow(() => "v1/jobs?state=running&limit=100", life);
  /** @type {Map<string, number>} */
  const colours = new Map();
  const colourOf = (/** @type {string} */ id) => `colour-${(colours.get(id) ?? 0) % palette}`;
  const queue = queuePart(life);
  const cpus = server.value?.cluster ? undefined : cpusPart(life, colourOf);

  /**
   * A job keeps its colour while it runs, and its CPUs have the same.
   * @param {Job[]} jobs
   */
  function assignColours(jobs) {
    for (const id of colours.keys()) if (!jobs.some((job) => job.id === id)) colours.delete(id);
    for (const { id } of jobs) {
      const taken = new Set(colours.values());
      if (!colours.has(id)) colours.set(id, jobs.findIndex((_, colour) => !taken.has(colour)));
    }
  }

  /** @param {Job} job */
  function runningCard(job) {
    const priority = job.priority ?? "normal";
    return h("li.card.padded.running", { key: job.id, class: colourOf(job.id) },
      h("div.spread", null,
        h("div.grow", null,
          h("p", null, jobLink(job), " ", priority !== "normal" && h("span.badge", null, priorities[priority])),
          jobPlan(job)),
        canWrite() && h("div.tools", null,
          iconButton("pause", "Pause", jobName(job), () => togglePause(job)),
          iconButton("close", "Cancel", jobName(job), () => cancel(job)))),
      progressView(job));
  }

  return () => {
    const state = /** @type {Server} */ (server.value);
    const { paused } = state.settings;
    const jobs = running.value?.jobs ?? [];
    assignColours(jobs);
    return [
      heading("Now", canWrite() && button([icon(paused ? "play" : "pause"), paused ? "Resume all" : "Pause all"], () => pauseServer(!paused))),
      hold(state),
      totals(state),
      h("div.beside", null,
        h("section", { "aria-label": "Running" }, h("h2", null, "Running"),
          loaded(running, () => (jobs.length ? h("ul.stack", null, jobs.map(runningCard)) : h("div.card", null, nothingRuns(state))))),
        cpus
          ? h("section", { "aria-label": "CPUs" }, h("h2", null, "CPUs"), cpus(jobs))
          : h("section", { "aria-label": "Transcodes" }, h("h2", null, "Transcodes"), transcodes(state, jobs, colourOf))),
      queue(),
    ];
  };
}

/** @param {Server} state */
function hold({ settings, working }) {
  if (settings.paused) return banner("warning", "The server is paused. Jobs keep their chunks, and go on when it is resumed.");
  const text = ["It is outside working hours (", settings.hours, "), so only urgent jobs run."];
  return !working && banner("info", text, canWrite() && h("a.button", { href: "#/settings" }, "Change the hours"));
}

/** @param {Server} state */
function totals({ totals: all }) {
  return stats([
    ["Running", number(all.running)],
    ["Queued", number(all.queued)],
    ["Done", number(all.succeeded), all.failed > 0 && h("a.bad", { href: "#/history?state=failed" }, `${number(all.failed)} failed`)],
    sizeFigure(all),
  ]);
}

/** @param {Server} state */
function nothingRuns({ totals: all, readOnly }) {
  if (all.queued) return empty("pause", "Nothing is running", "The jobs in the queue are paused, or wait for their hours.");
  if (readOnly) return empty("now", "Nothing is running", "Jobs appear here as soon as they start.");
  return empty("now", "Nothing is running", "Encode a file or a folder now, or have a library encode videos as they arrive.",
    h("div.actions", null, h("a.button.primary", { href: "#/new" }, "Add a job"), h("a.button", { href: "#/libraries/new" }, "Set up a library")));
}

/** @param {Server} state @param {Job[]} jobs @param {(id: string) => string} colourOf */
function transcodes({ cluster }, jobs, colourOf) {
  const rows = jobs.flatMap((job) => transcodesOf(job).map((name) => h("li", { class: colourOf(job.id) }, h("code", null, name))));
  return h("div.card.padded", null,
    rows.length ? h("ul.legend", null, rows) : h("p", null, "None is running."),
    h("p.muted", null, "Jobs run in the cluster’s namespace ", h("code", null, cluster), "."));
}
