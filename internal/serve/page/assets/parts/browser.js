import { address, send } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { bytes } from "../core/format.js";
import { server } from "../core/live.js";
import { baseName, folderOf, rootOf } from "../core/paths.js";
import { Query } from "../core/query.js";
import { button, pages, searchBox } from "./controls.js";
import { ask } from "./dialog.js";
import { icon } from "./icons.js";
import { loaded, named } from "./layout.js";
/** @import { Entry, Listing } from "../core/types.js" */

/**
 * @typedef {object} Browsing
 * @property {string} [start] is the folder to open first
 * @property {(entry: Entry) => boolean} [takes] says which files can be chosen; without it, none can
 * @property {boolean} [folders] can be chosen
 */

/**
 * The folders below the roots, to choose a file or a folder from.
 * @param {Browsing} options
 * @param {(path: string, isFolder: boolean) => void} choose
 * @param {AbortSignal} life
 */
export function browserPart({ start = "", takes, folders }, choose, life) {
  const roots = server.value?.roots ?? [];
  const top = roots.length === 1 ? (roots[0] ?? "") : "";
  let path = rootOf(start) ? start : top;
  /** @type {HTMLElement | undefined} */
  let element;
  const paging = pages(() => listing.load());
  const search = searchBox("Filter by name", paging.restart);
  /** @type {Query<Listing>} */
  const listing = new Query((signal) => send("GET", address("v1/files", { path, search: search.text.trim(), cursor: paging.cursor() }), undefined, signal), life);
  void listing.load();

  const entries = () => [...(element?.querySelectorAll(".entry:enabled") ?? [])].filter((each) => each instanceof HTMLElement);

  /** @param {string} folder */
  async function open(folder) {
    [path, search.text] = [folder, ""];
    await paging.restart();
    redraw(() => element?.contains(document.activeElement) && entries()[0]?.focus({ preventScroll: true }));
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const all = entries();
    const at = all.findIndex((each) => each === document.activeElement);
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: all.length - 1 }[event.key];
    if (to !== undefined) all[to]?.focus();
    else if (event.key === "ArrowLeft" && !event.altKey && path !== top) void open(listing.value?.parent ?? top);
    else return;
    event.preventDefault();
  }

  function crumbs() {
    const trail = [];
    for (let at = path; at && rootOf(at); at = at === rootOf(at) ? "" : folderOf(at) || (rootOf(at) ?? "")) trail.unshift(at);
    return h("nav.crumbs", { "aria-label": "Folders above" }, (top ? trail : ["", ...trail]).map((folder, index) => [
      index > 0 && "/",
      h("button", { type: "button", "aria-current": folder === path && "location", onclick: () => open(folder) }, folder ? named(baseName(folder)) : "Roots"),
    ]));
  }

  /** @param {Listing} page */
  function list(page) {
    if (!page.entries.length) return h("p.padded.muted", null, search.text ? "Nothing here has that in its name." : "This folder is empty.");
    const usable = (/** @type {Entry} */ entry) => entry.folder || takes?.(entry);
    // The list is one stop for Tab, and the arrow keys move within it.
    const first = page.entries.find(usable);
    return h("ul", { onkeydown }, page.entries.map((entry) =>
      h("li", { key: entry.path }, h("button.entry", {
        type: "button", class: entry.folder && "folder", disabled: !usable(entry), tabindex: entry === first ? 0 : -1,
        onclick: () => (entry.folder ? open(entry.path) : choose(entry.path, false)),
      },
        icon(entry.folder ? "folder" : entry.video ? "video" : "file"),
        h("span.grow.clipped", null, named(page.path ? entry.name : entry.path)),
        !entry.folder && h("span.muted", null, bytes(entry.bytes))))));
  }

  /** Enter in the filter is not to send the form around it. @param {KeyboardEvent} event */
  const keepEnter = (event) => event.key === "Enter" && event.target instanceof HTMLInputElement && event.preventDefault();

  return () =>
    h("div.browser", { role: "group", "aria-label": "Files", mounted: (node) => (element = node), onkeydown: keepEnter },
      h("div.browser-head", null, crumbs(), search.view()),
      h("div.entries", null, loaded(listing, (page) => h("div", { key: `${page.path} ${page.entries[0]?.path}` }, list(page), paging.view(page.next)))),
      folders && path && h("div.browser-foot", null, button(h("span", null, "Choose the folder ", named(baseName(path))), () => choose(path, true))));
}

/**
 * @param {string} title
 * @param {Browsing} options
 * @returns {Promise<string | undefined>}
 */
export function browse(title, options) {
  return ask(title, (close, life) => {
    const browser = browserPart(options, (path) => close(path), life);
    return () => [browser(), h("div.actions", null, button("Go back", () => close()))];
  });
}
