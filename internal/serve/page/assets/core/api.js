import { keyed } from "./session.js";
/** @import { Notice } from "./types.js" */

/** The server's refusal, or the lack of an answer. */
export class Problem extends Error {
  /** @param {Notice} notice */
  constructor({ code, field, message }) {
    super(message);
    this.code = code;
    this.field = field;
  }
}

/**
 * @param {unknown} error
 * @returns {Notice}
 */
export function noticeOf(error) {
  return error instanceof Problem ? error : { code: "failed", message: String(error) };
}

/**
 * An address with the parameters that have a value.
 * @param {string} path
 * @param {Record<string, string | number | undefined>} parameters
 */
export function address(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return query ? `${path}?${query}` : path;
}

/**
 * The address of a job or a library. Its ID may come from a link that someone else wrote.
 * @param {"jobs" | "libraries"} kind
 * @param {string} id
 */
export function item(kind, id) {
  return `v1/${kind}/${encodeURIComponent(id)}`;
}

/**
 * @param {"GET" | "POST" | "PUT" | "DELETE"} method
 * @param {string} path is relative, since a proxy may put the server under a subpath
 * @param {unknown} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function send(method, path, body, signal) {
  const content = body === undefined ? {} : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const answer = await fetch(keyed(path), { method, signal, ...content }).catch(() => {
    throw new Problem({ code: "unreachable", message: "The server did not answer. Check that it is running, and try again." });
  });
  const isJSON = answer.headers.get("Content-Type")?.includes("json");
  const value = isJSON ? await answer.json() : undefined;
  if (answer.ok) return value;
  if (value?.message) throw new Problem(value);
  throw new Problem({ code: "unreachable", message: `The answer was HTTP ${answer.status}. Check the server, and any proxy before it.` });
}
