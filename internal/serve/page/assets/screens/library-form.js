import { item, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { baseName, folderOf, join, rootOf } from "../core/paths.js";
import { Query } from "../core/query.js";
import { browse } from "../parts/browser.js";
import { confirmReplacing } from "../parts/comparison.js";
import { button } from "../parts/controls.js";
import { fold, Form } from "../parts/form.js";
import { priorities } from "../parts/job-actions.js";
import { card, heading, loaded } from "../parts/layout.js";
import { libraryLabels } from "../parts/library-summary.js";
import { toast } from "../parts/messages.js";
import { containerField, destinationChoice, fillPolicy, policyFields, policyOf, savingField } from "../parts/policy-fields.js";
import { recipeFields } from "../parts/recipe-fields.js";
import { scheduleFields } from "../parts/schedule.js";
import { trialPart } from "../parts/trial.js";
/** @import { Library, Request, Screen } from "../core/types.js" */

/** @type {[string, string][]} */
const scans = [["", "Automatic"], ["60", "Every minute"], ["900", "Every 15 minutes"], ["3600", "Every hour"], ["86400", "Every day"]];
/** @type {[string, string][]} */
const waits = [["0", "Not at all"], ["30", "30 seconds"], ["300", "5 minutes"], ["3600", "1 hour"], ["86400", "1 day"]];

/**
 * Sets up a library, or with an ID edits one.
 * @type {Screen}
 */
export function libraryFormScreen({ id, life }) {
  const form = new Form(libraryLabels);
  const recipe = recipeFields(form, true, life);
  const trial = trialPart(form, request, life);
  let suggested = "";
  /** The request as it was saved, whose replacing has been agreed to. */
  let agreed = "";
  /** The API lets a library both replace and write elsewhere, which an edit is to keep. */
  let movesOriginals = false;
  form.fill({ priority: "low", settleSeconds: 30 });

  /** @type {Query<Library>} */
  const saved = new Query(async (signal) => {
    /** @type {Library} */
    const library = await send("GET", item("libraries", id), undefined, signal);
    const { name, source, output, priority = "low", paused, hours, idleOnly, scanSeconds, settleSeconds } = library;
    form.fill({ name, source, output, priority, paused, hours, idleOnly, scanSeconds, settleSeconds });
    fillPolicy(form, library);
    recipe.fill(library);
    movesOriginals = Boolean(library.replace && output);
    agreed = JSON.stringify(request());
    return library;
  }, life);
  if (id) void saved.load();

  const hasOutput = () => !form.flag("replace") || movesOriginals;

  /** @returns {Request} */
  function request() {
    const output = (hasOutput() && form.get("output")) || undefined;
    return { source: form.get("source"), output, recipe: recipe.value(), container: form.get("container") || undefined, ...policyOf(form) };
  }

  async function submit() {
    const asked = request();
    if (asked.replace && JSON.stringify(asked) !== agreed) {
      if (!(await confirmReplacing(asked, "Each video that is now or later in ", id ? "Save and replace" : "Start replacing"))) return;
    }
    /** @type {Library} */
    const library = await send(id ? "PUT" : "POST", id ? item("libraries", id) : "v1/libraries", {
      ...asked,
      ...(recipe.isFile() && { recipe: undefined, recipeFile: asked.recipe }),
      name: form.get("name").trim(),
      priority: form.get("priority"),
      paused: form.flag("paused"),
      hours: form.get("hours").trim(),
      idleOnly: form.flag("idleOnly"),
      scanSeconds: form.number("scanSeconds"),
      settleSeconds: form.number("settleSeconds"),
    });
    toast("The library is saved.");
    if (!life.aborted) location.hash = `#/libraries/${library.id}`;
  }

  /** @param {"source" | "output"} field @param {string} title */
  function browseButton(field, title) {
    return button("Browse", async () => {
      const folder = await browse(title, { start: folderOf(form.get(field)), folders: true });
      if (folder) form.set(field, folder);
    }, { "aria-label": `Browse: ${form.names[field]}` });
  }

  function suggestOutput() {
    const source = form.get("source");
    const path = source && join(source === rootOf(source) ? source : folderOf(source), `${baseName(source)}-encoded`);
    if (form.get("output") === suggested && path !== suggested && !movesOriginals) form.set("output", (suggested = path));
  }

  function fields() {
    suggestOutput();
    return form.view(submit,
      card("What to watch",
        form.path("source", { required: true, beside: browseButton("source", "Choose the folder to watch"), hint: "Its subfolders are watched too." }),
        form.text("name", { placeholder: baseName(form.get("source")), maxlength: 200 })),
      card("What to make", recipe.view()),
      card("Where it goes",
        destinationChoice(form, "Mirror into another folder"),
        hasOutput() && form.path("output", { required: !movesOriginals, beside: browseButton("output", "Choose the output folder") }),
        form.flag("replace") && savingField(form),
        fold("More options", containerField(form), policyFields(form))),
      card("When it runs",
        scheduleFields(form),
        form.check("paused", "Its files are listed, but none is encoded until you resume it."),
        h("div.columns", null, form.choice("priority", priorities), form.choice("scanSeconds", scans), form.choice("settleSeconds", waits)),
        h("p.hint", null, "Scans find what other machines write to a share. A new file is taken once it has been left unchanged for the wait.")),
      trial(),
      form.footer(form.flag("replace") && JSON.stringify(request()) !== agreed ? "Compare and save…" : "Save the library",
        h("a.button", { href: id ? `#/libraries/${id}` : "#/libraries" }, "Go back")));
  }

  return () => h("div.narrow.stack", null, heading(id ? "Edit library" : "New library"), id ? loaded(saved, fields) : fields());
}
