import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital, count } from "../core/format.js";
import { server } from "../core/live.js";
import { Query } from "../core/query.js";
import { jobName } from "./job-actions.js";
import { dotted, loaded, named } from "./layout.js";
/** @import { CPU, Job } from "../core/types.js" */

/** With more than this, each CPU is a square, and a legend says the rest. */
const mostRows = 6;

/**
 * What each CPU is doing. It is asked once a second, but only while a job runs and the tab can be seen.
 * @param {AbortSignal} life
 * @param {(id: string) => string} colourOf gives a job's class
 */
export function cpusPart(life, colourOf) {
  /** @type {Query<{cpus: CPU[]}>} */
  const query = new Query((signal) => send("GET", "v1/cpus", undefined, signal), life);
  const timer = setInterval(() => !document.hidden && !server.error && server.value?.totals.running && query.refresh(), 1000);
  life.addEventListener("abort", () => clearInterval(timer));
  void query.load();

  /** @param {CPU} cpu @param {Job[]} running */
  function read(cpu, running) {
    const job = running.find(({ id }) => id === cpu.job);
    // With nothing running the figures are not renewed, so they are not shown.
    const busy = running.length ? cpu.busy : 0;
    const task = job ? capital(cpu.task || "working") : busy > 0.2 ? "Other work" : "Free";
    return { job, task, busy, load: running.length > 0 && `${Math.round(100 * busy)}%`, colour: job ? colourOf(job.id) : "unheld" };
  }

  /** @param {CPU} cpu @param {Job[]} running */
  function row(cpu, running) {
    const { job, task, busy, load, colour } = read(cpu, running);
    return h("li", { class: colour },
      h("div.spread", null, h("span.clipped", null, h("b", null, `CPU ${cpu.id} `), h("span.muted", null, dotted(task, job && named(jobName(job))))), h("span.muted", null, load)),
      h("div.meter", { style: { "--fill": busy } }));
  }

  /** @param {CPU} cpu @param {Job[]} running */
  function square(cpu, running) {
    const { job, task, busy, load, colour } = read(cpu, running);
    const title = [`CPU ${cpu.id}`, task, job && jobName(job), load].filter(Boolean).join(" · ");
    return h("li", { class: colour, title, "aria-label": title, style: { "--fill": busy } });
  }

  /** @param {CPU[]} cpus @param {Job[]} running */
  function legend(cpus, running) {
    return h("ul.legend", null, running.map((job) => {
      const held = cpus.filter((cpu) => cpu.job === job.id);
      return held.length > 0 && h("li", { class: colourOf(job.id) }, h("span.clipped", null, named(jobName(job))), h("span.muted", null, count(held.length, "CPU")));
    }));
  }

  return (/** @type {Job[]} */ running) =>
    h("div.card.padded", null, loaded(query, ({ cpus }) =>
      cpus.length <= mostRows
        ? h("ul.cpu-rows", null, cpus.map((cpu) => row(cpu, running)))
        : [
            h("ul.cpu-squares", { class: cpus.length > 32 && "many" }, cpus.map((cpu) => square(cpu, running))),
            legend(cpus, running),
            h("p.muted", null, `${cpus.filter((cpu) => read(cpu, running).job).length} of ${cpus.length} are working for a job.`),
          ]));
}
