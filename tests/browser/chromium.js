import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const executablePath = process.env.CHROMIUM ??
  process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium")).find(existsSync);

/** Runs `action` on a blank page with no network, and prints its result as JSON. */
export async function inChromium(action) {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking",
                "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
    page.setDefaultTimeout(120_000);
    console.log(JSON.stringify(await action(page)));
  } finally {
    await browser.close();
  }
}

/** Runs `action` on a report, which may log nothing, open no dialog and request nothing. */
export async function inReport(page, path, action) {
  const url = pathToFileURL(path).href, faults = [];
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url() !== url && faults.push(request.url()));
  await page.goto(url);
  assert.deepEqual(faults, []);
  const result = await action();
  assert.deepEqual(faults, []);
  page.removeAllListeners();
  return result;
}

/** The cells of a list's rows. */
export const rowsOf = (page, id) => page.$$eval(`#${id} .rows .line`, (lines) =>
  lines.map((line) => [...line.children].map((cell) => cell.textContent)));
