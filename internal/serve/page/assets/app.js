// The shell: the navigation, the screen that the address names, and what concerns every screen.

import { h, mount, redraw } from "./core/dom.js";
import { baseName } from "./core/paths.js";
import { connect, isDisconnected, jobEvents, server } from "./core/live.js";
import { signInAgain } from "./core/session.js";
import { applyTheme } from "./core/theme.js";
import { button } from "./parts/controls.js";
import { closeDialog, dialog } from "./parts/dialog.js";
import { icon } from "./parts/icons.js";
import { banner, empty, heading, loaded } from "./parts/layout.js";
import { announce, messages } from "./parts/messages.js";
import { historyScreen } from "./screens/history.js";
import { jobScreen } from "./screens/job.js";
import { librariesScreen } from "./screens/libraries.js";
import { libraryScreen } from "./screens/library.js";
import { libraryFormScreen } from "./screens/library-form.js";
import { newJobScreen } from "./screens/new-job.js";
import { nowScreen } from "./screens/now.js";
import { settingsScreen } from "./screens/settings.js";
/** @import { Child } from "./core/dom.js" */
/** @import { Job, Screen } from "./core/types.js" */
/** @import { Icon } from "./parts/icons.js" */

/** @type {{pattern: RegExp, title: string, tab?: string, screen: Screen, writes?: boolean}[]} */
const routes = [
  { pattern: /^\/?$/, title: "Now", tab: "Now", screen: nowScreen },
  { pattern: /^\/history$/, title: "History", tab: "History", screen: historyScreen },
  { pattern: /^\/jobs\/([\w-]+)$/, title: "Job", screen: jobScreen },
  { pattern: /^\/new$/, title: "New job", tab: "New job", screen: newJobScreen, writes: true },
  { pattern: /^\/libraries$/, title: "Libraries", tab: "Libraries", screen: librariesScreen },
  { pattern: /^\/libraries\/new$/, title: "New library", tab: "Libraries", screen: libraryFormScreen, writes: true },
  { pattern: /^\/libraries\/([\w-]+)\/edit$/, title: "Edit library", tab: "Libraries", screen: libraryFormScreen, writes: true },
  { pattern: /^\/libraries\/([\w-]+)$/, title: "Library", tab: "Libraries", screen: libraryScreen },
  { pattern: /^\/settings$/, title: "Settings", tab: "Settings", screen: settingsScreen },
];

/** @type {[string, string, Icon][]} */
const tabs = [
  ["Now", "#/", "now"],
  ["History", "#/history", "history"],
  ["Libraries", "#/libraries", "folder"],
  ["Settings", "#/settings", "settings"],
  ["New job", "#/new", "add"],
];

let life = new AbortController();
let visits = 0;
/** @type {{tab?: string, view: () => Child}} */
let current;

function visit() {
  // A link that has run out is no matter to a browser that is signed in already.
  if (location.hash === "#expired") history.replaceState(null, "", location.pathname);
  const [path = "", query] = location.hash.slice(1).split("?");
  const route = routes.find(({ pattern }) => pattern.test(path));
  closeDialog();
  life.abort();
  life = new AbortController();
  visits++;
  document.title = `${route?.title ?? "Not found"} · Headroom`;
  if (!route) {
    current = { view: () => deadEnd("Not found", "There is no such screen", "The address may be mistyped.") };
    return;
  }
  /** @type {(() => Child) | undefined} */
  let screen;
  const context = { id: route.pattern.exec(path)?.[1] ?? "", parameters: new URLSearchParams(query), life: life.signal };
  current = {
    tab: route.tab,
    view: () =>
      route.writes && server.value?.readOnly
        ? deadEnd(route.title, "This session only reads", "To change anything, sign out in Settings, and sign in with the full token.")
        : (screen ??= route.screen(context))(),
  };
}

/** @param {string} title @param {string} cause @param {string} advice */
function deadEnd(title, cause, advice) {
  return [heading(title), h("div.card", null, empty("warning", cause, advice, h("a.button", { href: "#/" }, "See what is running")))];
}

function navigation() {
  const shown = tabs.filter(([label]) => label !== "New job" || !server.value?.readOnly);
  return h("nav", { "aria-label": "Screens" }, shown.map(([label, href, picture]) =>
    h("a", { href, class: label === "New job" && "new", "aria-current": label === current.tab && "page" }, icon(picture), label)));
}

function trouble() {
  if (server.error?.code === "unauthorized") {
    return banner("danger", "Your session has ended. The jobs go on.", button("Sign in again", signInAgain));
  }
  const text = "The connection to the server is lost, so this may be out of date. Check that it is running; the page keeps trying.";
  return isDisconnected() && banner("warning", text, button("Try now", connect));
}

const focusScreen = () => document.querySelector("main")?.focus({ preventScroll: true });

function shell() {
  return [
    button("Skip to the content", focusScreen, { class: "skip" }),
    h("header.top", null,
      h("a.brand", { href: "#/" }, h("img", { src: "assets/icon.svg", alt: "" }), "Headroom"),
      server.value?.readOnly && h("span.badge", { title: "Sign in with the full token to change anything." }, "Read-only"),
      navigation()),
    h("div.trouble", null, trouble()),
    h("main", { key: `visit ${visits}`, tabindex: -1, "aria-label": document.title }, server.value ? current.view() : loaded(server, () => null)),
    dialog(),
    messages(),
  ];
}

addEventListener("hashchange", () => {
  visit();
  scrollTo(0, 0);
  redraw(focusScreen);
});
addEventListener("resize", () => redraw());
jobEvents.addEventListener("job", (event) => {
  const job = /** @type {CustomEvent<Job>} */ (event).detail;
  if (!job.library && (job.state === "succeeded" || job.state === "failed")) announce(`${baseName(job.source)} has ${job.state}.`);
});
applyTheme();
visit();
mount(shell);
void server.load();
connect();
