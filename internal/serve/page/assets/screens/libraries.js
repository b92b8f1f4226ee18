import { h } from "../core/dom.js";
import { canWrite, follow } from "../core/live.js";
import { sizeChange } from "../parts/job-summary.js";
import { empty, heading, loaded, named } from "../parts/layout.js";
import { libraryBadge, libraryProblem, libraryRoute, shares } from "../parts/library-summary.js";
/** @import { Libraries, Library, Screen } from "../core/types.js" */
/** @import { Query } from "../core/query.js" */

/** @type {Screen} */
export function librariesScreen({ life }) {
  /** @type {Query<Libraries>} */
  const list = follow(() => "v1/libraries", life);
  const add = (/** @type {string} */ tone) => canWrite() && h("a.button", { href: "#/libraries/new", class: tone }, "Set up a library");
  const advice = "A library is a folder that Headroom watches. It encodes the videos that are there, and each new one as it arrives.";
  return () => [
    heading("Libraries", Boolean(list.value?.libraries.length) && add("")),
    loaded(list, ({ libraries }) =>
      libraries.length ? h("ul.libraries", null, libraries.map(summary)) : h("div.card", null, empty("folder", "No library yet", advice, add("primary")))),
  ];
}

/** @param {Library} library */
function summary(library) {
  const { id, name, status } = library;
  return h("li.card.padded", { key: id },
    h("div", null,
      h("div.spread", null, h("a.name", { href: `#/libraries/${id}` }, named(name)), libraryBadge(library)),
      h("p.muted.clipped", null, libraryRoute(library))),
    status.problem && h("p.bad", null, libraryProblem(library)),
    h("div.stack.tight", null, shares(status.files)),
    status.sourceBytes > 0 && h("p", null, sizeChange(status)));
}
