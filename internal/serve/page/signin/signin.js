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
    else if (await signedIn()) location.reload();
    else problem.textContent = "The token is right, but the browser did not keep the session. Allow cookies for this address.";
  } catch {
    problem.textContent = "The server did not answer. Check that it is running, and try again.";
  }
}

async function signedIn() {
  return (await fetch("v1/server")).ok;
}

function followLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  void signIn(token);
}

input.form?.addEventListener("submit", (event) => {
  event.preventDefault();
  void signIn(input.value.trim());
});
addEventListener("hashchange", followLink);
followLink();
