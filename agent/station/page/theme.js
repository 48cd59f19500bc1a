// Light or dark: the system's choice, until the operator makes one.

import { find, setText } from "./dom.js";

/** @param {() => void} redraw */
export function startTheme(redraw) {
  const toggle = find("button", "theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (localStorage.getItem("theme") ?? (system.matches ? "dark" : "")) === "dark";
  const apply = () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    setText(toggle, isDark() ? "Light theme" : "Dark theme");
    redraw();
  };
  toggle.onclick = () => {
    localStorage.setItem("theme", isDark() ? "light" : "dark");
    apply();
  };
  system.onchange = apply;
  apply();
}
