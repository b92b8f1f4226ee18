import { address, item } from "../core/api.js";
import { h, redraw } from "../core/dom.js";
import { codecName } from "../core/format.js";
import { baseName, isURL, separatorOf } from "../core/paths.js";
import { keyed } from "../core/session.js";
import { icon } from "./icons.js";
import { banner, named } from "./layout.js";
/** @import { Result } from "../core/types.js" */

/** Plays one output of a job, or says why it cannot. */
export function playerPart() {
  /** @type {Map<string, "gone" | "unplayable">} */
  const faults = new Map();

  /** A video element does not tell a missing file from a codec that it lacks. @param {string} src */
  async function diagnose(src) {
    const answer = await fetch(src, { headers: { Range: "bytes=0-0" } }).catch(() => undefined);
    faults.set(src, answer?.ok ? "unplayable" : "gone");
    redraw();
  }

  /** @param {string} id @param {number} index @param {Result} result */
  return (id, index, { output = "", codec }) => {
    const isStream = /\.(m3u8|mpd)$/i.test(output);
    // A manifest names its segments relative to itself, so it needs an address that is shaped as its path.
    const src = keyed(isStream && !isURL(output)
      ? `v1/content/${output.split(separatorOf(output)).filter(Boolean).map(encodeURIComponent).join("/")}`
      : address(`${item("jobs", id)}/output`, { index }));
    const name = baseName(output);
    const fault = faults.get(src);
    const kind = isStream ? "this kind of stream" : `${codec && codec !== "copy" ? codecName(codec) : "this video"} in a .${name.split(".").at(-1)} file`;
    // Where it lacks only the video's codec, a browser plays the audio and reports nothing.
    const onloadedmetadata = (/** @type {any} */ event) => !isStream && event.target.videoWidth === 0 && faults.set(src, "unplayable");
    return h("div.stack", null,
      fault === "gone" && banner("warning", "The server cannot send this output. It may have been moved or deleted since."),
      fault === "unplayable" && banner("info", `This browser cannot play ${kind}. Open it in a player such as VLC or mpv, or use the recipe Web for one that plays here.`),
      !fault && h("video", { key: src, src, controls: true, playsinline: true, preload: "metadata", "aria-label": name, onerror: () => diagnose(src), onloadedmetadata }),
      h("div.spread", null,
        h("p.strong", null, named(name)),
        fault !== "gone" && !isStream && h("a.button", { href: src, download: name }, icon("download"), "Download")));
  };
}
