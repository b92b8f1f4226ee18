import { address, item, send } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { number } from "../core/format.js";
import { canWrite, follow, server } from "../core/live.js";
import { button, iconButton, searchBox } from "./controls.js";
import { cancel, jobLink, jobName, move, priorities, priorityMenu, togglePause } from "./job-actions.js";
import { jobPlan, waitingBadge } from "./job-summary.js";
import { icon } from "./icons.js";
import { loaded, named } from "./layout.js";
import { announce, attempt } from "./messages.js";
/** @import { Job, Jobs } from "../core/types.js" */
/** @import { Query } from "../core/query.js" */

const step = 25;
const mostShown = 200;

/**
 * The jobs that wait, in the order they will run.
 * @param {AbortSignal} life
 */
export function queuePart(life) {
  let shown = step;
  /** @type {{id: string, to: number} | undefined} */
  let drag;
  let moves = Promise.resolve();
  const search = searchBox("Search the queue", () => queue.load());
  // One more than is shown is asked for, and one more again, so that the last row can move down.
  /** @type {Query<Jobs>} */
  const queue = follow(() => address("v1/jobs", { state: "queued", search: search.text.trim(), limit: shown + 2 }), life);

  /**
   * Moves are made one after the other, each on the list as the last one left it, since a key can repeat faster than the server answers.
   * @param {string} id
   * @param {(from: number) => number} target
   */
  function reorder(id, target) {
    moves = moves.then(async () => {
      const jobs = queue.value?.jobs ?? [];
      const from = jobs.findIndex((each) => each.id === id);
      const to = Math.max(0, Math.min(target(from), jobs.length - 1, shown));
      const [job, passed, following] = [jobs[from], jobs[to], jobs[to + 1]];
      if (!job || !passed || from === to) return;
      // It takes the priority of the job that it passes last.
      const before = to < from ? passed : following?.priority === passed.priority ? following : undefined;
      if (!(await move(job, { priority: passed.priority, before: before?.id }))) return;
      if (to === shown && shown < mostShown) shown += step;
      queue.value = { jobs: jobs.toSpliced(from, 1).toSpliced(to, 0, { ...job, priority: passed.priority }) };
      void queue.load();
      announce(`${jobName(job)} is number ${to + 1}, with ${passed.priority} priority.`);
      redraw(() => document.activeElement?.closest(".queued")?.scrollIntoView({ block: "nearest" }));
    });
  }

  /** @param {Job} job @param {KeyboardEvent} event */
  function onKey(job, event) {
    /** @type {Record<string, ((from: number) => number) | undefined>} */
    const keys = { ArrowUp: (from) => from - 1, ArrowDown: (from) => from + 1, Home: () => 0, End: () => shown - 1 };
    const target = keys[event.key];
    if (event.key === "Escape") drag = undefined;
    if (!target) return;
    event.preventDefault();
    reorder(job.id, target);
  }

  /**
   * The handle takes a mouse, a finger and the arrow keys.
   * @param {Job} job
   * @param {number} index
   */
  function handle(job, index) {
    return h("button.icon-button.handle", {
      type: "button",
      title: "Drag, or press the arrow keys",
      "aria-label": `Reorder with the arrow keys: ${jobName(job)}`,
      onkeydown: (/** @type {KeyboardEvent} */ event) => onKey(job, event),
      onpointerdown(/** @type {PointerEvent} */ event) {
        if (event.button !== 0) return;
        /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
        drag = { id: job.id, to: index };
      },
      onpointermove: drag && ((/** @type {PointerEvent} */ event) => {
        const all = [...document.querySelectorAll(".queued")];
        const under = all.findLastIndex((each) => each.getBoundingClientRect().top <= event.clientY);
        if (drag) drag.to = Math.max(0, under);
        all[Math.max(0, under)]?.scrollIntoView({ block: "nearest" });
      }),
      onpointerup() {
        const to = drag?.to;
        if (to !== undefined) reorder(job.id, () => to);
      },
      onlostpointercapture: () => (drag = undefined),
    }, icon("grip"));
  }

  /** @param {Job} job @param {number} index @param {Job[]} jobs */
  function row(job, index, jobs) {
    const name = jobName(job);
    const from = jobs.findIndex(({ id }) => id === drag?.id);
    const mark = index === from ? "dragged" : index === drag?.to && (index < from ? "drop-above" : "drop-below");
    // A button that is disabled for real would drop the focus at the end of the list.
    const first = { "aria-disabled": String(index === 0) };
    return h("li.row.queued", { key: job.id, class: mark },
      canWrite() && handle(job, index),
      h("div.grow", null,
        h("p", null, jobLink(job), " ", job.waiting !== "server-paused" && waitingBadge(job)),
        jobPlan(job)),
      canWrite()
        ? h("div.tools", null,
            priorityMenu(job),
            search.text
              ? iconButton("first", "Run next", name, () => runNext(job))
              : iconButton("first", "Run next", name, () => reorder(job.id, () => 0), first),
            iconButton("up", "Move up", name, () => reorder(job.id, (at) => at - 1), first),
            iconButton("down", "Move down", name, () => reorder(job.id, (at) => at + 1), { "aria-disabled": String(index === jobs.length - 1) }),
            iconButton(job.paused ? "play" : "pause", job.paused ? "Resume" : "Pause", name, () => togglePause(job)),
            iconButton("close", "Cancel", name, () => cancel(job)))
        : h("span.muted", null, priorities[job.priority ?? "normal"]));
  }

  /** A search may hide the job that is first. @param {Job} job */
  function runNext(job) {
    const moved = send("GET", "v1/jobs?state=queued&limit=1").then((/** @type {Jobs} */ { jobs }) => send("POST", `${item("jobs", job.id)}/move`, { before: jobs[0]?.id }));
    return attempt(moved, [named(jobName(job)), " is first in the queue."]);
  }

  function showMore() {
    shown += step;
    void queue.load();
  }

  /** @param {Jobs} list */
  function rows({ jobs }) {
    if (!jobs.length) return h("p.padded.muted", null, search.text ? "No queued job has that in its paths. Try a shorter search." : "Nothing is waiting.");
    return [
      h("ol.rows", null, jobs.slice(0, shown).map((job, index) => row(job, index, jobs))),
      jobs.length > shown && h("div.pages", null, shown < mostShown ? button("Show more", showMore) : h("p.muted", null, "Search to find the others.")),
    ];
  }

  return () => {
    const total = server.value?.totals.queued ?? 0;
    return h("section", { "aria-label": "Queue" },
      h("div.section-head", null, h("h2", null, "Queue ", total > 0 && h("span.muted", null, number(total))), (total > 10 || search.text) && search.view()),
      h("div.card", null, loaded(queue, rows)));
  };
}
