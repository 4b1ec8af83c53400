// explore.js SAMPLED EXACT DIFF: uses the pages of samples/split.c as a reader would.
import assert from "node:assert/strict";
import { inChromium, inReport, rowsOf } from "./chromium.js";

const [sampled, exact, diff] = process.argv.slice(2);
const ROW = 20;

async function flameGraph(page) {
  const focus = () => page.getAttribute("#flame", "data-focus");
  const selected = () => page.textContent("#detail h2");
  await page.keyboard.press("1");
  let depth = 0;
  for (; (await selected()) !== "optimise"; depth++) {
    assert.ok(depth < 10);
    await page.keyboard.press("ArrowDown");
  }
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("Enter");
  assert.equal(await focus(), "emit");
  await page.keyboard.press("Escape");
  assert.equal(await focus(), "all");
  const { width } = await page.locator("#flame-canvas").boundingBox();
  await page.click("#flame-canvas", { position: { x: 0.95 * width, y: (depth + 1) * ROW } });
  assert.equal(await focus(), "parse");
  assert.match(await page.textContent("#detail"), /Callers.*main.*Callees.*work/);
  await page.click("[data-view=inverted]");
  await page.click("#flame-canvas", { position: { x: 0.2 * width, y: 3 * ROW } });
  assert.equal(await focus(), "allocate");
}

async function searchAndSort(page) {
  await page.keyboard.press("/");
  await page.keyboard.type("/^(emit|fold)$/");
  const share = Number((await page.textContent("#matches")).match(/^2 found, in (.*)%$/)[1]);
  assert.ok(Math.abs(share - 50) < 2, `${share}`);
  await page.click("[data-view=functions]");
  const listed = async () => (await rowsOf(page, "functions")).map((row) => row.at(-2));
  await page.click("#functions .titles >> text='Function'");
  assert.deepEqual(await listed(), ["emit", "fold"]);
  await page.click("#functions .titles >> text='Function'");
  assert.deepEqual(await listed(), ["fold", "emit"]);
  await page.fill("#search", "");
  await page.click("#functions .titles >> text='Self'");
  assert.equal((await listed())[0], "work");
}

async function selectRange(page) {
  const weight = async () => Number((await rowsOf(page, "functions"))[0][1].replaceAll(",", ""));
  const whole = await weight(), { x, y, width } = await page.locator("#timeline-canvas").boundingBox();
  await page.mouse.move(x + 0.5 * width, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + 0.75 * width, y + 10);
  await page.mouse.up();
  assert.ok(Math.abs((await weight()) / whole - 0.25) < 0.02);
  await page.click("#clear-range");
  assert.equal(await weight(), whole);
}

async function readCode(page) {
  await page.click("[data-view=functions]");
  await page.dblclick("#functions .name >> text='optimise'");
  assert.match(await page.textContent("#source .linked"), /allocate\(/);
  await page.click("#listing .link >> text=allocate");
  await page.keyboard.press("Enter");
  assert.match(await page.textContent("#detail"), /^allocate.*Calls500.*optimise500×/);
  await page.click("[data-view=threads]");
  assert.match(await page.textContent("#threads"), /thread 1.*guest.*Peak stack: [\d,]+ bytes/);
}

await inChromium(async (page) => ({
  total: await inReport(page, sampled, async () => {
    await flameGraph(page);
    await searchAndSort(page);
    await selectRange(page);
    await page.click("#theme");
    await page.setViewportSize({ width: 360, height: 700 });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await page.setViewportSize({ width: 1400, height: 800 });
    return Number(await page.getAttribute("body", "data-total"));
  }),
  code: await inReport(page, exact, () => readCode(page)),
  changes: await inReport(page, diff, async () => {
    await page.selectOption("#widths", "old");
    await page.click("[data-view=functions]");
    return (await rowsOf(page, "functions"))[0];
  }),
}));
