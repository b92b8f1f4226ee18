// The choice is this browser's, and not the server's.

const key = "headroom-theme";

export const themes = { "": "As the system", light: "Light", dark: "Dark" };

export const theme = () => localStorage.getItem(key) ?? "";

/** @param {string} [choice] */
export function applyTheme(choice) {
  if (choice !== undefined) localStorage.setItem(key, choice);
  document.documentElement.style.colorScheme = theme();
}
