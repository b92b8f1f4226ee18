import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, change, count, duration } from "../core/format.js";
import { Query } from "../core/query.js";
import { comparisonPart } from "./comparison.js";
import { button } from "./controls.js";
import { banner, busy, card, dotted, stats } from "./layout.js";
/** @import { Form } from "./form.js" */
/** @import { Prediction, Request } from "../core/types.js" */

/**
 * A form's prediction and its comparison. Both encode samples, so they wait to be asked for, and go when the request changes.
 * @param {Form} form
 * @param {() => Request} request
 * @param {AbortSignal} life
 */
export function trialPart(form, request, life) {
  let asked = "";
  let trial = new AbortController();
  /** @type {ReturnType<typeof comparisonPart> | undefined} */
  let comparison;
  /** @type {Query<Prediction>} */
  const prediction = new Query((signal) => send("POST", "v1/predict", request(), signal), life);
  life.addEventListener("abort", () => trial.abort());

  function compare() {
    trial.abort();
    trial = new AbortController();
    comparison = comparisonPart(request(), trial.signal);
  }

  /** @param {Prediction} expected */
  function figures({ sourceBytes, bytes: size, marginBytes, seconds, files, skipped, failures, message, samples = [] }) {
    const notes = new Map(samples.flatMap((sample) => sample.notes ?? []).map((note) => [note.message, note]));
    return [
      files > 0 && stats([
        ["Size", bytes(size), marginBytes > 0 && `± ${bytes(marginBytes)}`],
        [`From ${bytes(sourceBytes)}`, change(sourceBytes, size)],
        ["Time to encode", duration(seconds)],
      ]),
      h("p.muted", null, dotted(files !== 1 && `${count(files, "file")} to encode`, skipped > 0 && `${skipped} to skip`, failures > 0 && `${failures} would fail`, message)),
      notes.size > 0 && h("ul.notes", null, [...notes.values()].slice(0, 5).map((note) => h("li", null, form.words(note)))),
    ];
  }

  return () => {
    const now = JSON.stringify(request());
    if (now !== asked) {
      [asked, comparison] = [now, undefined];
      prediction.clear();
      trial.abort();
    }
    const disabled = !form.get("source");
    return card("Try it first",
      h("p.muted", null, disabled ? "Choose what to encode, and a few short samples will show what to expect." : "A few short samples are encoded. Nothing is written beside your files."),
      h("div.actions", null, button("Predict size and time", () => prediction.load(), { disabled }), button("Compare a frame", compare, { disabled })),
      h("div.stack.prediction", { "aria-live": "polite" },
        prediction.loading ? busy("Encoding samples…") : prediction.error ? banner("danger", form.words(prediction.error)) : prediction.value && figures(prediction.value)),
      comparison?.view());
  };
}
