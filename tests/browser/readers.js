// readers.js SPEEDSCOPE CPUPROFILE: what speedscope and Chromium's DevTools make of our exports.
import { readFileSync } from "node:fs";
import { inChromium } from "./chromium.js";

const [speedscope, cpuprofile] = process.argv.slice(2);

async function readInSpeedscope(page) {
  await page.goto(new URL("node_modules/speedscope/dist/release/index.html", import.meta.url).href);
  await page.setInputFiles("input[type=file]", speedscope);
  await page.waitForFunction(() => document.title.endsWith(" - speedscope"));
  await page.click("text=Sandwich");
  await page.waitForSelector("td");
  return page.$$eval("tr:has(td)", (rows) =>
    rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())));
}

async function readInDevTools(page) {
  await page.goto("devtools://devtools/bundled/js_app.html");
  return page.evaluate(async (text) => {
    const { CPUProfileDataModel } = await import("./models/cpu_profile/cpu_profile.js");
    const model = new CPUProfileDataModel.CPUProfileDataModel(JSON.parse(text));
    const self = {};
    for (const { functionName, self: milliseconds } of model.nodes())
      self[functionName] = (self[functionName] ?? 0) + 1000 * milliseconds;
    return { total: 1000 * model.total, self };
  }, readFileSync(cpuprofile, "utf8"));
}

await inChromium(async (page) => ({
  speedscope: await readInSpeedscope(page),
  devtools: await readInDevTools(page),
}));
