"use strict";

const steps = [...document.querySelectorAll(".steps button")];
const scenes = [...document.querySelectorAll(".scene")];
let shown = 0;

function show(index) {
  scenes[shown].hidden = true;
  steps[shown].removeAttribute("aria-current");
  shown = Math.max(0, Math.min(index, steps.length - 1));
  scenes[shown].hidden = false;
  steps[shown].setAttribute("aria-current", "step");
  steps[shown].scrollIntoView({ block: "nearest" });
}

if (steps.length) {
  const moves = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1, Home: -Infinity, End: Infinity };
  steps.forEach((step, index) => step.addEventListener("click", () => show(index)));
  document.addEventListener("keydown", (event) => {
    if (Object.hasOwn(moves, event.key) && !event.altKey && !event.metaKey) {
      event.preventDefault();
      show(shown + moves[event.key]);
    }
  });
  show(0);
}
