import { address, item, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, count, moment, number } from "../core/format.js";
import { canWrite, follow } from "../core/live.js";
import { short } from "../core/paths.js";
import { words } from "../core/wording.js";
import { button, iconButton, pages, searchBox, select } from "../parts/controls.js";
import { confirmLoss } from "../parts/dialog.js";
import { priorities } from "../parts/job-actions.js";
import { recipeName, sizeChange, sizeFigure, stateBadge } from "../parts/job-summary.js";
import { backLink, banner, dotted, empty, facts, failure, heading, loaded, named, stats } from "../parts/layout.js";
import { acceptLabel, libraryBadge, libraryProblem, libraryRoute, settingsOf, shares, toDo } from "../parts/library-summary.js";
import { attempt, leaveFor } from "../parts/messages.js";
/** @import { Library, LibraryFile, LibraryFiles, Screen } from "../core/types.js" */
/** @import { Query } from "../core/query.js" */

const states = { "": "All files", "settling,waiting,queued": "To do", done: "Done", skipped: "Skipped", failed: "Failed", cancelled: "Cancelled" };

/** @type {Screen} */
export function libraryScreen({ id, life }) {
  const path = item("libraries", id);
  let state = "";
  const paging = pages(() => files.load());
  const search = searchBox("Search by path", paging.restart);
  /** @type {Query<Library>} */
  const query = follow(() => path, life);
  /** @type {Query<LibraryFiles>} */
  const files = follow(() => address(`${path}/files`, { state, search: search.text.trim(), cursor: paging.cursor(), limit: 50 }), life);

  const retry = (/** @type {string[]} */ paths) => attempt(send("POST", `${path}/retry`, { paths }), "Queued again.");
  const togglePause = (/** @type {Library} */ library) => attempt(send("PUT", path, { ...settingsOf(library), paused: !library.paused }));

  /** @param {Library} library */
  async function remove({ name, status }) {
    const consequence = [
      h("p", null, "This deletes the settings and the rules of ", h("b", null, named(name)), `, and what is known of its ${count(status.files.total, "file")}. `,
        "Its jobs that have not ended are cancelled, and lose their chunks."),
      h("p", null, "No video, output or rules file is deleted."),
    ];
    if (!(await confirmLoss("Remove this library?", consequence, "Remove the library"))) return;
    await leaveFor("#/libraries");
    await attempt(send("DELETE", path), "The library is removed.");
  }

  /** @param {Library} library */
  async function acceptFolder({ source }) {
    const consequence = h("p", null, "Do this only if ", h("b", null, named(short(source))), " was emptied or moved to another disk on purpose. ",
      "The library forgets every file that is not there now. No video is deleted.");
    if (await confirmLoss("Accept the folder as it is?", consequence, "Forget the missing files")) await attempt(send("POST", `${path}/scan?force=true`));
  }

  /** @param {LibraryFile} file */
  function row(file) {
    const name = named(file.path);
    const retriable = file.state === "failed" || file.state === "cancelled";
    return h("li.row.ended", { key: file.path },
      h("div.grow", null,
        h("div.spread", null,
          h("p", null, file.job ? h("a.name", { href: `#/jobs/${file.job}` }, name) : h("span.name", null, name), " ", stateBadge(file.state)),
          h("p", null, file.state === "done" && file.bytes ? sizeChange(file) : h("span.muted", null, bytes(file.size)))),
        file.state === "settling" && !file.reason && h("p.muted", null, "It may not be complete yet, and is taken once it has been left unchanged."),
        file.reason && (file.state === "failed"
          ? failure(file.reason, [file.path])
          : h("p.muted", null, dotted(words(file.reason, [file.path]), file.due && file.state === "skipped" && `until ${moment(file.due)}`)))),
      canWrite() && h("div.tools", null, retriable && iconButton("retry", "Retry", file.path, () => retry([file.path]))));
  }

  /** @param {LibraryFiles} page */
  function rows(page) {
    if (page.files.length) return [h("ul.rows", null, page.files.map(row)), paging.view(page.next)];
    return state || search.text || paging.cursor()
      ? [empty("folder", "No file matches", "Try a shorter search, or another filter."), paging.view(page.next)]
      : empty("folder", "No videos yet", "Put one in the folder. It is taken once it is complete.");
  }

  /** @param {string} other */
  function filter(other) {
    state = other;
    void paging.restart();
  }

  /** @param {Library} library */
  function view(library) {
    const { status } = library;
    const { failed, cancelled, done, total } = status.files;
    return [
      heading([named(library.name), " ", libraryBadge(library)], canWrite() && [
        button("Scan now", () => attempt(send("POST", `${path}/scan`), "The folder is being scanned.")),
        button(library.paused ? "Resume" : "Pause", () => togglePause(library)),
        h("a.button", { href: `#/libraries/${id}/edit` }, "Edit"),
        button("Remove", () => remove(library)),
      ]),
      status.problem && banner("danger", libraryProblem(library),
        canWrite() && status.problem.message.includes("`force`") && button(acceptLabel, () => acceptFolder(library))),
      status.warning && banner("warning", status.warning),
      stats([
        ["Videos", number(total)],
        ["Done", number(done), failed > 0 && h("span.bad", null, `${number(failed)} failed`)],
        ["To do", number(toDo(status.files))],
        sizeFigure(status),
      ]),
      h("div.card.padded", null, h("div.stack.tight", null, shares(status.files)), about(library)),
      h("section", { "aria-label": "Files" },
        h("div.section-head", null, h("h2", null, "Files"), h("a", { href: `#/history?library=${id}` }, "Its history")),
        h("div.filters", { role: "search" },
          search.view(),
          select(state, states, filter, { "aria-label": "State" }),
          canWrite() && failed + cancelled > 0 && button(`Retry ${count(failed + cancelled, "file")}`, () => retry([]))),
        h("div.card", null, loaded(files, rows))),
    ];
  }

  return () => [backLink("#/libraries", "Libraries"), !query.value && query.error && heading("Library"), loaded(query, view)];
}

/** @param {Library} library */
function about(library) {
  const { recipe, recipeFile, hours, idleOnly, priority = "low", status } = library;
  const { lastScan, nextScan, watching } = status;
  return facts([
    ["Folder", libraryRoute(library)],
    ["Rules", recipeFile ? named(short(recipeFile)) : recipeName(recipe) ? `The ready recipe ${recipeName(recipe)}` : recipe ? "Its own" : "The defaults"],
    ["Runs", dotted(hours || "At any time", `${priorities[priority].toLowerCase()} priority`, idleOnly && "idle CPU only")],
    ["New files", dotted(watching ? "Noticed as they arrive" : "Found by scans", lastScan && `last scan ${moment(lastScan.ended)}`, nextScan && `next ${moment(nextScan)}`)],
  ]);
}
