const input = /** @type {HTMLInputElement} */ (document.getElementById("token"));
const problem = /** @type {HTMLElement} */ (document.getElementById("problem"));

/** @param {string} token */
async function signIn(token) {
  problem.textContent = "";
  try {
    const headers = { "Content-Type": "application/json" };
    const answer = await fetch("v1/session", { method: "POST", headers, body: JSON.stringify({ token }) });
    if (answer.status === 401) problem.textContent = "That is not this server’s token. Copy the whole of it, and try again.";
    else if (!answer.ok) problem.textContent = (await answer.json()).message;
    else if (await keep(answer.headers.get("Headroom-Key") ?? "")) location.reload();
    else problem.textContent = "The token is right, but the browser did not keep the session. Allow cookies for this address.";
  } catch {
    problem.textContent = "The server did not answer. Check that it is running, and try again.";
  }
}

/** Stores the session's key for assets/core/session.js, if the browser has kept the cookie. @param {string} key */
async function keep(key) {
  const { ok } = await fetch(`key/${key}/v1/server`);
  if (ok) localStorage.setItem(`headroom-key ${location.pathname}`, key);
  return ok;
}

input.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  void signIn(input.value.trim());
});

// The server sends a link that has run out here.
if (location.hash === "#expired") {
  history.replaceState(null, "", location.pathname);
  problem.textContent = "That link has expired: it lasts 10 minutes, or until a restart. Paste the token instead.";
}
