// The server's state, kept current by its events. A hidden tab holds no connection and asks for nothing.

import { send } from "./api.js";
import { redraw } from "./dom.js";
import { Query } from "./query.js";
import { keyed } from "./session.js";
/** @import { Job, Progress, Server } from "./types.js" */

/** @type {Query<Server>} */
export const server = new Query((signal) => send("GET", "v1/server", undefined, signal));

/** It tells of each job that changes, with the job as the event's detail. */
export const jobEvents = new EventTarget();

/** @type {Set<{refresh(): void}>} */
const followers = new Set([server]);
/** @type {Map<string, Progress>} */
const progress = new Map();
/** @type {EventSource | undefined} */
let stream;
let failures = 0;
let retryTimer = 0;
let refreshTimer = 0;
let lastRefresh = 0;

/** Whether the events have stopped coming. One failure is not enough, since proxies end long answers now and then. */
export const isDisconnected = () => failures > 1;

export const canWrite = () => server.value?.readOnly === false;

/** @param {Job} job */
export const progressOf = (job) => (job.state === "running" ? (progress.get(job.id) ?? job.progress) : undefined);

/** @param {Job} job */
export const transcodesOf = (job) => progressOf(job)?.transcodes ?? job.transcodes ?? [];

/**
 * A query that is asked again whenever something has changed on the server.
 * @template T
 * @param {() => string} path
 * @param {AbortSignal} life
 * @returns {Query<T>}
 */
export function follow(path, life) {
  const query = new Query((signal) => send("GET", path(), undefined, signal), life);
  followers.add(query);
  life.addEventListener("abort", () => followers.delete(query));
  void query.load();
  return query;
}

export function refresh() {
  clearTimeout(refreshTimer);
  [refreshTimer, lastRefresh] = [0, performance.now()];
  for (const query of followers) query.refresh();
}

/** A scan can queue thousands of jobs at once, so the lists are read at most twice a second. */
function refreshSoon() {
  refreshTimer ||= setTimeout(refresh, Math.max(30, lastRefresh + 500 - performance.now()));
}

export function connect() {
  stream?.close();
  clearTimeout(retryTimer);
  if (document.hidden) return;
  stream = new EventSource(keyed("v1/events"));
  stream.addEventListener("open", () => {
    failures = 0;
    progress.clear();
    refresh();
  });
  stream.addEventListener("error", reconnect);
  stream.addEventListener("progress", (event) => {
    /** @type {{id: string, progress: Progress}} */
    const update = JSON.parse(event.data);
    progress.set(update.id, update.progress);
    redraw();
  });
  stream.addEventListener("job", (event) => {
    /** @type {Job} */
    const job = JSON.parse(event.data);
    if (job.state !== "running") progress.delete(job.id);
    jobEvents.dispatchEvent(new CustomEvent("job", { detail: job }));
  });
  for (const kind of ["job", "deleted", "settings", "library"]) stream.addEventListener(kind, refreshSoon);
}

// An EventSource gives up for good on an error's status, and does not say which it was.
async function reconnect() {
  stream?.close();
  failures++;
  await server.load();
  clearTimeout(retryTimer);
  if (server.error?.code !== "unauthorized") retryTimer = setTimeout(connect, Math.min(250 * 2 ** failures, 10_000));
}

document.addEventListener("visibilitychange", connect);
