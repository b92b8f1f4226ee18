import { h } from "../core/dom.js";
import { icon } from "./icons.js";
/** @import { Attributes, Child } from "../core/dom.js" */
/** @import { Icon } from "./icons.js" */

/**
 * @param {Child} label
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Attributes} [attributes]
 */
export const button = (label, onclick, attributes) => h("button.button", { type: "button", onclick, ...attributes }, label);

/**
 * @param {Icon} picture
 * @param {string} verb
 * @param {string} subject is for those who hear the buttons of a list one after the other
 * @param {(event: MouseEvent) => unknown} onclick
 * @param {Attributes} [attributes]
 */
export function iconButton(picture, verb, subject, onclick, attributes) {
  return h("button.icon-button", { type: "button", title: verb, "aria-label": `${verb}: ${subject}`, onclick, ...attributes }, icon(picture));
}

/**
 * @param {string} value
 * @param {Record<string, string> | [string, string][]} choices are labels by value
 * @param {(value: string) => unknown} choose
 * @param {Attributes} attributes
 */
export function select(value, choices, choose, attributes) {
  const options = (Array.isArray(choices) ? choices : Object.entries(choices)).map(([each, label]) => h("option", { value: each }, label));
  return h("select", { value, oninput: (/** @type {any} */ event) => choose(event.target.value), ...attributes }, options);
}

/**
 * A search box, whose text changes only once the typing rests.
 * @param {string} label
 * @param {() => unknown} search
 * @param {string} [text]
 */
export function searchBox(label, search, text = "") {
  let timer = 0;
  /** @type {string | undefined} */
  let typed;
  const box = {
    text,
    view: () => h("input.search", { type: "search", "aria-label": label, placeholder: label, value: typed ?? box.text, oninput }),
  };
  /** @param {any} event */
  function oninput(event) {
    typed = event.target.value;
    clearTimeout(timer);
    timer = setTimeout(() => {
      [box.text, typed] = [typed ?? "", undefined];
      if (event.target.isConnected) search();
    }, 200);
  }
  return box;
}

/**
 * The pages of a list whose server gives a cursor for the next.
 * @param {() => unknown} load
 */
export function pages(load) {
  /** @type {string[]} */
  let cursors = [];
  /** @param {string[]} others */
  function turn(others) {
    cursors = others;
    return load();
  }
  return {
    cursor: () => cursors.at(-1),
    restart: () => turn([]),
    /** @param {string | undefined} next */
    view: (next) =>
      Boolean(next || cursors.length) &&
      h("nav.pages", { "aria-label": "Pages" },
        button("Previous", () => turn(cursors.slice(0, -1)), { disabled: !cursors.length }),
        h("span.muted", { role: "status" }, `Page ${cursors.length + 1}`),
        button("Next", () => next && next !== cursors.at(-1) && turn([...cursors, next]), { disabled: !next })),
  };
}
