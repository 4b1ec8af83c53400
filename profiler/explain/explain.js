"use strict";

const steps = [...document.querySelectorAll(".steps button")];
const scenes = [...document.querySelectorAll(".scene")];
const moves = new Map([
  ["ArrowDown", 1], ["ArrowRight", 1], ["ArrowUp", -1], ["ArrowLeft", -1],
  ["Home", -Infinity], ["End", Infinity],
]);
let shown = 0;

/** @param {number} wanted */
function show(wanted) {
  shown = Math.max(0, Math.min(wanted, steps.length - 1));
  scenes.forEach((scene, index) => scene.toggleAttribute("hidden", index !== shown));
  steps.forEach((step, index) => step.setAttribute("aria-current", String(index === shown)));
  steps[shown].scrollIntoView({ block: "nearest" });
}

const { classList } = document.documentElement;
classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.getElementById("theme")?.addEventListener("click", () => classList.toggle("dark"));

if (steps.length) {
  steps.forEach((step, index) => step.addEventListener("click", () => show(index)));
  document.addEventListener("keydown", (event) => {
    const move = moves.get(event.key);
    if (move && !event.altKey && !event.metaKey) {
      event.preventDefault();
      show(shown + move);
    }
  });
  show(0);
}
