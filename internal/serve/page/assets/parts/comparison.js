import { Problem, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, codecName } from "../core/format.js";
import { baseName, short } from "../core/paths.js";
import { Query } from "../core/query.js";
import { words } from "../core/wording.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";
import { banner, busy, dotted, named } from "./layout.js";
import { lossNames } from "./policy-fields.js";
/** @import { Preview, Request } from "../core/types.js" */

/**
 * The same frame of a source and of a sample encode, under a slider. The encoding starts at once.
 * @param {Request} request
 * @param {AbortSignal} life
 */
export function comparisonPart(request, life) {
  let split = 50;
  let zoom = 1;
  let timer = 0;
  /** @type {number | undefined} */
  let at;
  /** @type {Query<Preview>} */
  const preview = new Query((signal) => send("POST", "v1/preview", { ...request, at }, signal), life);
  life.addEventListener("abort", () => clearTimeout(timer));

  /** Each frame costs an encode, so it is asked for once the slider rests. @param {any} event */
  function seek(event) {
    at = Number(event.target.value);
    clearTimeout(timer);
    timer = setTimeout(() => preview.load(), 400);
  }

  /** @param {Preview} frame */
  function frames(frame) {
    const time = at ?? frame.at;
    return [
      h("div.frames", { style: { "--split": `${split}%`, "--zoom": zoom, "--shape": frame.width / frame.height } },
        h("div.pictures", null, h("img", { src: frame.before, alt: "The source’s frame" })),
        h("div.pictures.sample", null, h("img", { src: frame.after, alt: "The sample’s frame" })),
        h("span.tag.left", null, "Source"),
        h("span.tag.right", null, `Sample, ${codecName(frame.codec)}`),
        h("span.divider"),
        h("input", { type: "range", "aria-label": "Share of the source in view", value: String(split), oninput: (/** @type {any} */ event) => (split = Number(event.target.value)) })),
      h("div.scrubber", null,
        h("input", { type: "range", "aria-label": "Time", "aria-valuetext": clock(time), min: 0, max: Math.max(0, frame.seconds - 0.1), step: "any", value: String(time), oninput: seek }),
        h("span.muted", { role: "status" }, preview.loading ? "Encoding…" : `${clock(time)} of ${clock(frame.seconds)}`),
        h("div.chips", { role: "group", "aria-label": "Zoom" }, [1, 2, 4].map((factor) =>
          button(factor === 1 ? "Fit" : `${factor}×`, () => (zoom = factor), { "aria-pressed": String(zoom === factor) })))),
      h("p.muted", null, dotted(named(baseName(frame.source)), `${frame.width}×${frame.height}`, frame.rule && ["rule ", named(frame.rule)])),
      frame.notes && h("ul.notes", null, frame.notes.map((note) => h("li", null, words(note, [frame.source])))),
    ];
  }

  return {
    first: preview.load().then(() => preview.error),
    view: () =>
      h("div.comparison", null,
        preview.error && banner("warning", ["No sample could be made: ", words(preview.error, [request.source])]),
        preview.value ? frames(preview.value) : preview.loading && busy("Encoding a sample to compare…")),
  };
}

/** The refusals that are the form's own fault. With any other, such as a folder that is still empty, the user may go on. */
const mistakes = ["invalid-recipe", "outside-roots", "source-not-found"];

/**
 * Shows what the originals would become, and asks before any is replaced. A mistake in the request is thrown.
 * @param {Request} request
 * @param {string} which words the originals, before their path
 * @param {string} verb
 */
export async function confirmReplacing(request, which, verb) {
  const { source, minSaving = 5, acceptLosses = [] } = request;
  /** @type {boolean | Problem | undefined} */
  const answer = await ask("Replace the originals?", (close, life) => {
    const comparison = comparisonPart(request, life);
    void comparison.first.then((error) => error && mistakes.includes(error.code) && close(new Problem(error)));
    return () => [
      h("p", { id: "dialog-text" }, which, h("b", null, named(short(source))), " will be ", h("b.bad", null, "deleted for good"),
        `, once its output has passed a full check and is at least ${minSaving}% smaller. `,
        acceptLosses.length ? `You have accepted these losses: ${lossNames(acceptLosses)}.` : "One that would lose a track, HDR or anything else stays."),
      comparison.view(),
      h("div.actions", null, button("Go back", () => close(false), { autofocus: true }), button(verb, () => close(true), { class: "danger" })),
    ];
  });
  if (answer instanceof Problem) throw answer;
  return Boolean(answer);
}
