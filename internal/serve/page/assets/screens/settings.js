import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { canWrite, refresh, server } from "../core/live.js";
import { keyed } from "../core/session.js";
import { applyTheme, theme, themes } from "../core/theme.js";
import { button, select } from "../parts/controls.js";
import { Form } from "../parts/form.js";
import { card, facts, heading, named } from "../parts/layout.js";
import { attempt, toast } from "../parts/messages.js";
import { pauseServer, scheduleFields } from "../parts/schedule.js";
/** @import { Screen, Server } from "../core/types.js" */

/** @type {Screen} */
export function settingsScreen() {
  const form = new Form();
  form.fill({ hours: server.value?.settings.hours, idleOnly: server.value?.settings.idleOnly });

  async function save() {
    await send("PUT", "v1/settings", { ...server.value?.settings, hours: form.get("hours").trim(), idleOnly: form.flag("idleOnly") });
    toast("The schedule is saved.");
    refresh();
  }

  return () => {
    const { settings, version, roots, cluster, timeZone, readOnly } = /** @type {Server} */ (server.value);
    return h("div.narrow.stack", null,
      heading("Settings"),
      card("Work",
        h("div.spread", null,
          h("p", null, settings.paused ? "The server is paused, so nothing runs." : "Pausing stops every job at once. Each keeps its chunks."),
          canWrite() && button(settings.paused ? "Resume all" : "Pause all", () => pauseServer(!settings.paused)))),
      card("Schedule", canWrite()
        ? form.view(save, scheduleFields(form), form.footer("Save"))
        : facts([["Working hours", settings.hours || "Always"], ["CPU", settings.idleOnly ? "Only what is idle" : "All that it needs"]])),
      card("This browser",
        h("div.field", null, h("label", { for: "theme" }, "Colours"), select(theme(), themes, applyTheme, { id: "theme" })),
        h("div.spread", null,
          h("p", null, readOnly ? "You are signed in with the read-only token. The full one lets you make changes." : "You are signed in with the full token."),
          button("Sign out", signOut))),
      card("Server",
        facts([
          ["Version", version],
          ["Roots", h("ul", null, roots.map((root) => h("li", null, named(root))))],
          ["Namespace", cluster],
          ["Time zone", timeZone],
          ["For programs", [h("a", { href: keyed("openapi.json") }, "OpenAPI"), " · ", h("a", { href: keyed("metrics") }, "Metrics")]],
        ]),
        h("p.hint", null, "Jobs reach only the files below the roots. To add one, start the server with another ", h("code", null, "--root"), ".")));
  };
}

async function signOut() {
  if (await attempt(send("DELETE", "v1/session"))) location.replace("./");
}
