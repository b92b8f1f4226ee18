// A session is a cookie and a key. The browser sends the cookie to every port of this host, and keeps the key to this one.

// signin.js stores it under the same name.
const name = `headroom-key ${location.pathname}`;

// The link that signs in leads here.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem(name, location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname);
}

/**
 * The address at which this session reaches a route.
 * @param {string} path
 */
export function keyed(path) {
  return `key/${localStorage.getItem(name)?.match(/^\w+$/)?.[0] ?? "none"}/${path}`;
}

/** It drops the cookie first, since one whose key is lost would bring this page back. */
export async function signInAgain() {
  await fetch("v1/session", { method: "DELETE" }).catch(() => undefined);
  location.reload();
}
