import { noticeOf } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { labels, words } from "../core/wording.js";
import { select } from "./controls.js";
import { banner } from "./layout.js";
/** @import { Attributes, Child } from "../core/dom.js" */
/** @import { Notice } from "../core/types.js" */

/**
 * @typedef {keyof typeof labels} Field is named as the server's errors name it
 * @typedef {Attributes & {hint?: Child, beside?: Child}} FieldOptions
 */

/** What the user has entered, and the server's refusal beside the field that it names. */
export class Form {
  /** @type {Partial<Record<Field, string>>} */
  #values = {};
  /** @type {Notice | undefined} */
  error;
  /** @type {string | undefined} */
  #faulty;
  sending = false;

  /** @param {Partial<Record<Field, string>>} [names] are this form's own labels */
  constructor(names = {}) {
    this.names = { ...labels, ...names };
  }

  /** @param {Field} field */
  get(field) {
    return this.#values[field] ?? "";
  }

  /** @param {Field} field */
  number(field) {
    return this.get(field) === "" ? undefined : Number(this.get(field));
  }

  /** @param {Field} field */
  flag(field) {
    return this.get(field) ? true : undefined;
  }

  /** @param {Field} field @param {unknown} value */
  set(field, value) {
    redraw();
    this.#values[field] = value === true ? "on" : typeof value === "string" || typeof value === "number" ? String(value) : "";
    if (field === this.#faulty) this.error = this.#faulty = undefined;
  }

  /** @param {Partial<Record<Field, unknown>>} values */
  fill(values) {
    for (const [field, value] of Object.entries(values)) this.set(/** @type {Field} */ (field), value);
  }

  /**
   * Shows a refusal at its field, or failing that at the nearest one above it, as `recipe` is to `recipe.video.tune`.
   * @param {Notice} notice
   */
  refuse(notice) {
    const named = notice.field || (notice.code === "invalid-recipe" ? "recipe" : "");
    const control = document.getElementById(`field-${named}`) ?? document.getElementById(`field-${named.split(".")[0]}`);
    [this.error, this.#faulty] = [notice, control?.id.slice("field-".length)];
    const fold = control?.closest("details");
    if (fold) fold.open = true;
    const line = /\bline (\d+)/.exec(notice.message)?.[1];
    if (line && control instanceof HTMLTextAreaElement) {
      const end = control.value.split("\n", Number(line)).join("\n").length;
      control.setSelectionRange(end, end);
    }
    redraw(() => control?.focus());
  }

  /** @param {Notice} notice */
  words(notice) {
    return words(notice, [this.get("source"), this.get("output")], this.names);
  }

  /**
   * @param {() => Promise<unknown>} submit
   * @param {...Child} content
   */
  view(submit, ...content) {
    /** @param {Event} event */
    const onsubmit = async (event) => {
      event.preventDefault();
      if (this.sending) return;
      [this.sending, this.error, this.#faulty] = [true, undefined, undefined];
      await submit().catch((error) => this.refuse(noticeOf(error)));
      this.sending = false;
      redraw();
    };
    return h("form.stack", { onsubmit }, content);
  }

  /** @param {string} label @param {Child} [beside] */
  footer(label, beside) {
    return [
      this.error && !this.#faulty && banner("danger", this.words(this.error)),
      h("div.actions", null, h("button.button.primary", { "aria-disabled": String(this.sending) }, label), beside),
    ];
  }

  /** @param {Field} field @param {FieldOptions} [options] */
  text(field, { hint, beside, ...attributes } = {}) {
    const control = h("input", { ...this.#typed(field), autocomplete: "off", ...attributes });
    return this.#labelled(field, h("div.joined", null, control, beside), hint);
  }

  /**
   * A text whose end matters most, and so stays in view.
   * @param {Field} field
   * @param {FieldOptions} [options]
   */
  path(field, options) {
    const showEnd = (/** @type {HTMLElement} */ input) => input !== document.activeElement && (input.scrollLeft = input.scrollWidth);
    return this.text(field, { drawn: showEnd, ...options });
  }

  /** @param {Field} field @param {FieldOptions} [options] */
  area(field, { hint, ...attributes } = {}) {
    const rows = Math.min(24, Math.max(8, this.get(field).split("\n").length + 1));
    return this.#labelled(field, h("textarea", { ...this.#typed(field), rows, wrap: "off", ...attributes }), hint);
  }

  /** @param {Field} field @param {Record<string, string> | [string, string][]} choices @param {Child} [hint] */
  choice(field, choices, hint) {
    const known = Array.isArray(choices) ? choices : Object.entries(choices);
    const value = this.get(field);
    // The API takes more than a menu offers, and an edit is to keep that.
    const all = known.some(([each]) => each === value) ? known : [...known, /** @type {[string, string]} */ ([value, value])];
    return this.#labelled(field, select(value, all, (chosen) => this.set(field, chosen), this.#described(field)), hint);
  }

  /** @param {Field} field @param {Child} [hint] */
  check(field, hint) {
    const oninput = (/** @type {any} */ event) => this.set(field, event.target.checked);
    const control = h("input", { type: "checkbox", checked: Boolean(this.get(field)), oninput, ...this.#described(field) });
    return h("div.field.check", { key: field }, h("label", null, control, this.names[field]), this.#remarks(field, hint));
  }

  /**
   * Controls that make up one field.
   * @param {Field} field
   * @param {Child} controls
   * @param {Child} [hint]
   */
  group(field, controls, hint) {
    return h("fieldset.field", { key: field, tabindex: -1, ...this.#described(field) }, h("legend", null, this.names[field]), controls, this.#remarks(field, hint));
  }

  /** @param {Field} field */
  #typed(field) {
    const oninput = (/** @type {any} */ event) => this.set(field, event.target.value);
    return { value: this.get(field), oninput, spellcheck: "false", autocapitalize: "off", ...this.#described(field) };
  }

  /** @param {Field} field */
  #described(field) {
    return { id: `field-${field}`, "aria-describedby": `about-${field}`, "aria-invalid": field === this.#faulty && "true" };
  }

  /** @param {Field} field @param {Child} control @param {Child} hint */
  #labelled(field, control, hint) {
    return h("div.field", { key: field }, h("label", { for: `field-${field}` }, this.names[field]), control, this.#remarks(field, hint));
  }

  /** @param {Field} field @param {Child} hint */
  #remarks(field, hint) {
    return h("div", { id: `about-${field}` },
      this.error && field === this.#faulty && h("p.field-error", { role: "alert" }, this.words(this.error)),
      hint && h("p.hint", null, hint));
  }
}

/**
 * Radio buttons drawn as cards.
 * @param {string} name
 * @param {string} value
 * @param {[string, string, string][]} choices have a value, a title and a description
 * @param {(value: string) => unknown} choose
 */
export function cards(name, value, choices, choose) {
  return h("div.cards", null, choices.map(([each, title, about]) =>
    h("label.choice", null,
      h("input", { type: "radio", name, value: each, checked: each === value, oninput: () => choose(each) }),
      h("span", null, h("b", null, title), " ", h("span.hint", null, about)))));
}

/** @param {string} summary @param {...Child} content */
export const fold = (summary, ...content) => h("details", null, h("summary", null, summary), h("div.stack", null, content));
