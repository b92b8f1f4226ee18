/** @param {number} value @param {number} [digits] */
export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });

/** @param {number} value @param {string} thing */
export const count = (value, thing) => `${number(value)} ${thing}${value === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * In powers of 1000, as the command line has them.
 * @param {number} value
 */
export function bytes(value) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit < units.length - 1; unit++) value /= 1000;
  return `${number(value, Math.abs(value) < 100 ? 1 : 0)}\u00a0${units[unit]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const whole = Math.max(1, Math.round(seconds));
  const minutes = Math.round(whole / 60);
  const hours = Math.round(whole / 3600);
  if (whole < 60) return `${whole} s`;
  if (whole < 600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  if (minutes < 60) return `${minutes} min`;
  if (hours < 48) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/**
 * A time in a video, such as 1:02:03.
 * @param {number} seconds
 */
export function clock(seconds) {
  const two = (/** @type {number} */ part) => String(Math.floor(part % 60)).padStart(2, "0");
  return `${seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`}:${two(seconds)}`;
}

/**
 * A moment in the browser's time zone. It is not relative to now, so an idle page need not be redrawn.
 * @param {string} stamp
 */
export function moment(stamp) {
  const time = new Date(stamp);
  const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return time.toLocaleString([], { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}

/** @param {number} before @param {number} after */
export function change(before, after) {
  if (!before) return "";
  // Nothing that is left is 100% smaller.
  const percent = Math.max(-99, Math.round((100 * (after - before)) / before));
  return percent === 0 ? "the same size" : `${number(Math.abs(percent))}% ${percent < 0 ? "smaller" : "larger"}`;
}

/** @param {string} codec */
export const codecName = (codec) => ({ h264: "H.264", mpeg2video: "MPEG-2", mpeg4: "MPEG-4", prores: "ProRes", copy: "Copied video" })[codec] ?? codec.toUpperCase();
