import { address } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, moment, number } from "../core/format.js";
import { canWrite, follow, server } from "../core/live.js";
import { folderOf, short } from "../core/paths.js";
import { words } from "../core/wording.js";
import { button, iconButton, pages, searchBox, select } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { jobLink, jobName, retry } from "../parts/job-actions.js";
import { jobFailure, sizeChange, sizeFigure, tally } from "../parts/job-summary.js";
import { dotted, empty, heading, loaded, named, stats } from "../parts/layout.js";
/** @import { Job, Jobs, Libraries, Screen, Server } from "../core/types.js" */
/** @import { Query } from "../core/query.js" */

const states = { "": "All results", succeeded: "Succeeded", failed: "Failed", cancelled: "Cancelled" };

/** @type {Screen} */
export function historyScreen({ parameters, life }) {
  const filter = { state: parameters.get("state") ?? "", library: parameters.get("library") ?? "" };
  const search = searchBox("Search names and errors", () => narrow({}), parameters.get("search") ?? "");
  const paging = pages(() => list.load());
  /** @type {Query<Libraries>} */
  const libraries = follow(() => "v1/libraries", life);
  /** @type {Query<Jobs>} */
  const list = follow(() => {
    const state = filter.state || "succeeded,failed,cancelled";
    return address("v1/jobs", { ...filter, state, search: search.text.trim(), cursor: paging.cursor(), limit: 25 });
  }, life);

  /** @param {Partial<typeof filter>} changes */
  function narrow(changes) {
    Object.assign(filter, changes);
    // The address keeps the filter, for the way back from a job.
    history.replaceState(null, "", address("#/history", { ...filter, search: search.text }));
    paging.restart();
  }

  function showAll() {
    search.text = "";
    narrow({ state: "", library: "" });
  }

  function nothing() {
    return search.text || filter.state || filter.library || paging.cursor()
      ? empty("history", "No job matches", "Try a shorter search, or another filter.", button("Show all", showAll))
      : empty("history", "No job has ended yet", "Each job is listed here when it ends, with its size before and after.",
          canWrite() && h("a.button.primary", { href: "#/new" }, "Add a job"));
  }

  return () => {
    const { totals } = /** @type {Server} */ (server.value);
    const choices = (libraries.value?.libraries ?? []).map(({ id, name }) => /** @type {[string, string]} */ ([id, name]));
    return [
      heading("History"),
      stats([
        ["Space saved", bytes(totals.freedBytes), "by replacing originals"],
        sizeFigure(totals),
        ["Succeeded", number(totals.succeeded)],
        ["Failed", number(totals.failed), totals.cancelled > 0 && `${number(totals.cancelled)} cancelled`],
      ]),
      h("div.filters", { role: "search" },
        search.view(),
        select(filter.state, states, (state) => narrow({ state }), { "aria-label": "Result" }),
        choices.length > 0 && select(filter.library, [["", "All libraries"], ...choices], (library) => narrow({ library }), { "aria-label": "Library" })),
      h("div.card", null, loaded(list, ({ jobs, next }) => [jobs.length ? h("ul.rows", null, jobs.map(row)) : nothing(), paging.view(next)])),
    ];
  };
}

/** @param {Job} job */
function row(job) {
  const files = [job.source, job.output, ...(job.results ?? []).map(({ source }) => source)];
  const many = job.made + job.skipped + job.failures > 1;
  const skipped = !many && job.results?.[0]?.skipped;
  const notes = many ? [] : (job.results?.[0]?.notes ?? []);
  const mark = job.state === "failed" ? "warning" : job.state === "succeeded" && !skipped ? "done" : "skip";
  return h("li.row.ended", { key: job.id },
    h("span.mark", { class: mark, role: "img", "aria-label": job.state }, icon(mark)),
    h("div.grow", null,
      h("div.spread", null, jobLink(job), h("p", null, job.state === "cancelled" ? h("span.muted", null, "Cancelled") : sizeChange(job))),
      h("p.muted.clipped", null, dotted(job.ended && moment(job.ended), named(short(folderOf(job.source))), many && tally(job))),
      skipped && h("p.muted", null, "Skipped: ", words(skipped, files)),
      notes[0] && h("p.muted.clipped", null, notes.length > 1 ? `${notes.length} notes: ` : "Note: ", words(notes[0], files)),
      jobFailure(job)),
    canWrite() && h("div.tools", null, job.state !== "succeeded" && iconButton("retry", "Retry", jobName(job), () => retry(job))));
}
