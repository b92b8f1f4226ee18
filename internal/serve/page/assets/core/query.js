import { noticeOf } from "./api.js";
import { redraw } from "./dom.js";
/** @import { Notice } from "./types.js" */

/**
 * Something that is asked of the server, and how that has gone. Only the last asking counts.
 * @template T
 */
export class Query {
  /** @type {T | undefined} */
  value;
  /** @type {Notice | undefined} */
  error;
  loading = false;
  #ask;
  #current = new AbortController();
  #stale = false;

  /**
   * @param {(signal: AbortSignal) => Promise<T>} ask
   * @param {AbortSignal} [life] ends with the screen that asks
   */
  constructor(ask, life) {
    this.#ask = ask;
    life?.addEventListener("abort", () => this.clear());
  }

  /** Asks anew, and gives up any earlier asking. The old value stays until there is another. */
  async load() {
    this.#current.abort();
    const { signal } = (this.#current = new AbortController());
    this.loading = true;
    this.#stale = false;
    redraw();
    try {
      const value = await this.#ask(signal);
      if (!signal.aborted) [this.value, this.error] = [value, undefined];
    } catch (error) {
      if (!signal.aborted) this.error = noticeOf(error);
    }
    if (signal.aborted) return;
    this.loading = false;
    redraw();
    if (this.#stale) void this.load();
  }

  /** Asks again once any earlier asking is answered, so that a stream of changes cannot starve a slow answer. */
  refresh() {
    if (this.loading) this.#stale = true;
    else void this.load();
  }

  clear() {
    this.#current.abort();
    this.value = this.error = undefined;
    this.loading = false;
  }
}
