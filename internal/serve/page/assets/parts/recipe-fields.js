import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { capital } from "../core/format.js";
import { folderOf } from "../core/paths.js";
import { Query } from "../core/query.js";
import { browse } from "./browser.js";
import { button } from "./controls.js";
import { cards, fold } from "./form.js";
import { recipeName } from "./job-summary.js";
import { loaded } from "./layout.js";
/** @import { Field, Form } from "./form.js" */
/** @import { ReadyRecipe, Recipe } from "../core/types.js" */

const exampleRules = `version: 1
video: {codec: hevc, crf: 24}   # for the files that no rule takes

# Each file goes to the first rule that matches it.
rules:
  - name: extras and samples
    match: {path: [extras, "*.sample.*"]}
    skip: true
  - name: already small
    match: {codec: [hevc, av1], bitsPerPixel: {under: 0.05}}
    skip: true
`;

const aboutRules = "A rule can match path, codec, width, height, fps, duration, bitrate, bitsPerPixel, fileSize, age, hdr, interlaced and languages.";
const aboutText = "YAML or JSON, with the keys of a recipe file: video, audio, subtitles, outputs, rules and so on.";
const videoKeys = /** @type {const} */ (["codec", "effort", "crf", "height", "targetSize"]);

/**
 * Whether the fields can say all that a recipe says.
 * @param {Record<string, any>} recipe
 * @param {boolean} forLibrary
 */
function fitsFields({ version: _, use: __, video = {}, ...others }, forLibrary) {
  const known = (/** @type {string[]} */ keys) => (/** @type {[string, unknown]} */ [key, value]) => keys.includes(key) && typeof value !== "object";
  return Object.entries(video ?? {}).every(known([...videoKeys])) && Object.entries(others).every(known(forLibrary ? [] : ["start", "end"]));
}

/**
 * What to make: a ready recipe with changes, settings alone, a recipe's text, or for a library a file that holds one.
 * @param {Form} form
 * @param {boolean} forLibrary
 * @param {AbortSignal} life
 */
export function recipeFields(form, forLibrary, life) {
  /** @type {Query<{recipes: ReadyRecipe[]}>} */
  const ready = new Query((signal) => send("GET", "v1/recipes", undefined, signal), life);
  void ready.load();
  /** It is a ready recipe's name, or one of "settings", "text" and "file". */
  let kind = forLibrary ? "settings" : "web";
  if (forLibrary) form.set("recipe.video.codec", "hevc");

  const chosen = () => ready.value?.recipes.find(({ name }) => name === kind);
  const given = (/** @type {Field} */ field) => form.get(field).trim() || undefined;

  /** @param {string} other */
  function choose(other) {
    if (other === "text" && !given("recipe")) form.set("recipe", forLibrary ? exampleRules : (chosen()?.text ?? "version: 1\nvideo:\n  codec: hevc\n"));
    // Changes that were made for one recipe would go unseen over the next.
    for (const key of videoKeys) form.set(`recipe.video.${key}`, "");
    if (other === "settings") form.set("recipe.video.codec", "hevc");
    kind = other;
  }

  /** @param {{recipe?: Recipe, recipeFile?: string}} earlier */
  function fill({ recipe, recipeFile }) {
    const settings = typeof recipe === "string" ? recipeName(recipe) && {} : (recipe ?? {});
    if (recipeFile) {
      kind = "file";
      form.set("recipeFile", recipeFile);
    } else if (settings && fitsFields(settings, forLibrary) && (!settings.use || recipeName(recipe))) {
      kind = recipeName(recipe) || "settings";
      for (const key of videoKeys) form.set(`recipe.video.${key}`, settings.video?.[key]);
      form.fill({ "recipe.start": settings.start, "recipe.end": settings.end });
    } else {
      kind = "text";
      form.set("recipe", recipeText(recipe));
    }
  }

  /** @returns {Recipe} a file is named by its path */
  function value() {
    if (kind === "text") return form.get("recipe");
    if (kind === "file") return form.get("recipeFile");
    const video = {
      codec: given("recipe.video.codec"),
      effort: form.number("recipe.video.effort"),
      crf: form.number("recipe.video.crf"),
      height: form.number("recipe.video.height"),
      targetSize: given("recipe.video.targetSize"),
    };
    const changes = { video: Object.values(video).some((each) => each !== undefined) ? video : undefined, start: given("recipe.start"), end: given("recipe.end") };
    if (kind === "settings") return { version: 1, ...changes };
    return Object.values(changes).some(Boolean) ? { version: 1, use: kind, ...changes } : kind;
  }

  function settingFields() {
    const unset = kind === "settings" ? "Default" : "The recipe’s";
    const heights = ["2160", "1440", "1080", "720", "480"].map((lines) => /** @type {[string, string]} */ ([lines, `At most ${lines}`]));
    return h("div.columns", null,
      form.choice("recipe.video.codec", { "": unset, h264: "H.264", hevc: "HEVC", av1: "AV1", vp9: "VP9", copy: "Copy as it is" }),
      form.choice("recipe.video.effort", [["", unset], ["1", "1, fastest"], ["2", "2"], ["3", "3"], ["4", "4"], ["5", "5, smallest"]]),
      form.text("recipe.video.crf", { type: "number", min: 0, step: "any", placeholder: "Lower is better" }),
      form.choice("recipe.video.height", [["", unset], ...heights]),
      form.text("recipe.video.targetSize", { placeholder: "Such as 25MB" }),
      !forLibrary && [form.text("recipe.start", { placeholder: "Such as 1:30" }), form.text("recipe.end", { placeholder: "Such as 2:45" })]);
  }

  async function findFile() {
    const takes = (/** @type {{name: string}} */ { name }) => /\.(ya?ml|json)$/i.test(name);
    const path = await browse("Choose the rules file", { start: folderOf(form.get("recipeFile")) || form.get("source"), takes });
    if (path) form.set("recipeFile", path);
  }

  function details() {
    if (kind === "text") return form.area("recipe", { hint: forLibrary ? aboutRules : aboutText });
    if (kind === "file") return form.path("recipeFile", { required: true, beside: button("Browse", findFile), hint: "It is read again whenever it changes." });
    return kind === "settings" ? settingFields() : fold("Adjust it", settingFields());
  }

  /** @param {{recipes: ReadyRecipe[]}} list */
  function choices({ recipes }) {
    /** @type {[string, string, string][]} */
    const made = recipes.map(({ name, purpose }) => [name, capital(name), purpose.replace(/:.*/, ".")]);
    /** @type {[string, string, string][]} */
    const own = [
      ["settings", "Choose settings", "A codec, a quality and a size. The rest is kept."],
      forLibrary ? ["text", "Write rules", "Treat each kind of video in its own way."] : ["text", "Write a recipe", "Every setting, as in a recipe file."],
    ];
    if (forLibrary) own.push(["file", "Use a rules file", "A YAML file that you keep below a root."]);
    return h("div", { role: "radiogroup", "aria-label": "What to make" }, cards("recipe", kind, forLibrary ? [...own, ...made] : [...made, ...own], choose));
  }

  return {
    fill,
    value,
    isFile: () => kind === "file",
    /** A word for the names of its outputs. */
    suffix: () => (kind === "settings" ? given("recipe.video.codec") : kind !== "text" && kind !== "file" && kind) || "encoded",
    /** The kind of file that it asks for, if any. */
    container: () => /^container: *(\w+)/m.exec(kind === "text" ? form.get("recipe") : (chosen()?.text ?? ""))?.[1],
    /** A recipe with several outputs writes into a folder. */
    needsFolder: () => kind === "text" && /^\s*"?outputs"?:/m.test(form.get("recipe")),
    view: () => [loaded(ready, choices), chosen() && h("p.hint", null, capital(chosen()?.purpose.replace(/^.*?: /, "") ?? "")), details()],
  };
}

/**
 * A recipe in any of the API's forms, as it would be typed.
 * @param {Recipe | undefined} recipe
 * @returns {string}
 */
export function recipeText(recipe) {
  if (typeof recipe !== "object") return recipe ?? "";
  return recipe.file && recipe.text ? recipe.file : JSON.stringify(recipe, null, 2);
}
