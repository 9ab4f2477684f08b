const KEY = "weir.theme";
const root = document.documentElement;
root.style.colorScheme = localStorage.getItem(KEY) ?? "";

/** A choice is kept only while it differs from the system's, which is otherwise followed. */
export function toggleTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.style.colorScheme = root.style.colorScheme === opposite ? "" : opposite;
  localStorage.setItem(KEY, root.style.colorScheme);
}
