// tour.js PAGE...: goes through every view, and gives the functions listed and each step's
// milliseconds.
import { inChromium, inReport, rowsOf } from "./chromium.js";

function timeSteps() {
  const find = (selector) => document.querySelector(selector);
  const press = (selector, key) => find(selector).dispatchEvent(new KeyboardEvent("keydown", { key }));
  const type = (text) => Object.assign(find("#search"), { value: text }).dispatchEvent(new Event("input"));
  const open = (view) => find(`[data-view=${view}]:not([hidden])`)?.click();
  const steps = {
    move: () => press("#flame", "ArrowDown"),
    zoom: () => press("#flame", "Enter"),
    search: () => type("1"),
    clear: () => type(""),
    range: () => press("#timeline-canvas", "+"),
    whole: () => press("#timeline-canvas", "Escape"),
    inverted: () => open("inverted"),
    code: () => open("code"),
    threads: () => open("threads"),
    functions: () => open("functions"),
    sort: () => find("#functions .titles > :nth-last-child(2) button").click(),
  };
  return Object.fromEntries(Object.entries(steps).map(([name, step]) => {
    const start = performance.now();
    step();
    document.body.getBoundingClientRect();
    return [name, performance.now() - start];
  }));
}

await inChromium(async (page) => {
  const results = [];
  for (const path of process.argv.slice(2))
    results.push(await inReport(page, path, async () => ({
      total: Number(await page.getAttribute("body", "data-total")),
      milliseconds: await page.evaluate(timeSteps),
      names: (await rowsOf(page, "functions")).map((row) => row.at(-2)),
    })));
  return results;
});
