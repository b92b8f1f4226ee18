// Paths are the server's, which may run on Windows whatever the browser does.

import { server } from "./live.js";

/** @param {string} path */
export const isURL = (path) => /^[a-z][a-z\d]+:\/\//i.test(path);

/** @param {string} path */
export const separatorOf = (path) => (/^([a-z]:\\|\\\\)/i.test(path) ? "\\" : "/");

/** @param {string} path */
function split(path) {
  const parts = (isURL(path) ? path.replace(/[?#].*/, "") : path).split(separatorOf(path));
  while (parts.length > 1 && parts.at(-1) === "") parts.pop();
  return parts;
}

/** @param {string} path */
export const baseName = (path) => split(path).at(-1) || path;

/** @param {string} path */
export const folderOf = (path) => split(path).slice(0, -1).join(separatorOf(path));

/** @param {string} folder @param {string} name */
export const join = (folder, name) => (folder ? split(folder).join(separatorOf(folder)) + separatorOf(folder) + name : name);

/** @param {string} path */
export function rootOf(path) {
  return server.value?.roots.find((root) => path === root || path.startsWith(join(root, "")));
}

/**
 * A path from the name of its root on, which is how its owner thinks of it.
 * @param {string} path
 */
export function short(path) {
  const above = folderOf(rootOf(path) ?? "");
  return above ? path.slice(above.length + 1) : path;
}
