import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { server } from "../core/live.js";
import { button } from "./controls.js";
import { attempt } from "./messages.js";
/** @import { Form } from "./form.js" */

const usualHours = [
  ["Always", ""],
  ["Nights", "22:00-06:00"],
  ["Nights and weekends", "Mon-Fri 22:00-06:00, Sat-Sun"],
  ["Outside office hours", "Mon-Fri 00:00-09:00, Mon-Fri 18:00-24:00, Sat-Sun"],
];

/** @param {boolean} paused */
export const pauseServer = (paused) => attempt(send("PUT", "v1/settings", { ...server.value?.settings, paused }));

/**
 * The fields for when the server, or a library, may work.
 * @param {Form} form
 */
export function scheduleFields(form) {
  const hint = `Days, times or both, in the server’s time zone, ${server.value?.timeZone}. Urgent jobs run at any time.`;
  return [
    form.text("hours", { hint, placeholder: "Always" }),
    h("div.chips", { role: "group", "aria-label": "Usual working hours" }, usualHours.map(([label, hours = ""]) =>
      button(label, () => form.set("hours", hours), { "aria-pressed": String(form.get("hours") === hours) }))),
    form.check("idleOnly", "Jobs take only the CPU time that no other program wants."),
  ];
}
