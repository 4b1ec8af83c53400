// tour.js PAGE...: goes through every view, and gives the functions listed and each step's
// milliseconds of the page's CPU time.
import { inChromium, inReport, rowsOf } from "./chromium.js";

const press = (selector, key) => (page) => page.dispatchEvent(selector, "keydown", { key });
const click = (selector) => (page) => page.$$eval(selector, (found) => found[0]?.click());
const open = (view) => click(`[data-view=${view}]:not([hidden])`);
const steps = {
  move: press("#flame", "ArrowDown"),
  zoom: press("#flame", "Enter"),
  search: (page) => page.fill("#search", "1"),
  clear: (page) => page.fill("#search", ""),
  range: press("#timeline-canvas", "+"),
  whole: press("#timeline-canvas", "Escape"),
  inverted: open("inverted"),
  code: open("code"),
  threads: open("threads"),
  functions: open("functions"),
  sort: click("#functions .titles > :nth-last-child(2) button"),
};

async function timeSteps(page) {
  const session = await page.context().newCDPSession(page), milliseconds = {};
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () => {
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  await page.waitForSelector("#search");
  for (const [name, step] of Object.entries(steps)) {
    const before = await busy();
    await step(page);
    milliseconds[name] = (await busy()) - before;
  }
  return milliseconds;
}

await inChromium(async (page) => {
  const results = [];
  for (const path of process.argv.slice(2))
    results.push(await inReport(page, path, async () => ({
      total: Number(await page.getAttribute("body", "data-total")),
      milliseconds: await timeSteps(page),
      names: (await rowsOf(page, "functions")).map((row) => row.at(-2)),
    })));
  return results;
});
