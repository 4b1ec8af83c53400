// firefox.js PROFILE: each function's self and total cost in the first thread, by the Firefox
// Profiler's own command line.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const program = fileURLToPath(new URL("node_modules/.bin/profiler-cli", import.meta.url));
const sessions = mkdtempSync(join(tmpdir(), "gp-"));
const options = { env: { ...process.env, PROFILER_CLI_SESSION_DIR: sessions }, encoding: "utf8" };
const session = ["--session", "test"];

// `load` waits only half a second for its daemon, which then goes on starting.
async function listFunctions() {
  const query = ["thread", "functions", "--thread", "t-0", "--limit", "9999", "--json", ...session];
  for (let triesLeft = 60; ; triesLeft--) {
    try {
      return JSON.parse(execFileSync(program, query, options)).functions;
    } catch (error) {
      if (!triesLeft) throw error;
      await setTimeout(500);
    }
  }
}

try {
  spawnSync(program, ["load", process.argv[2], ...session], options);
  const costs = (await listFunctions()).map((row) => [row.name, [row.selfSamples, row.totalSamples]]);
  console.log(JSON.stringify(Object.fromEntries(costs)));
} finally {
  spawnSync(program, ["stop", "--all"], options);
  rmSync(sessions, { recursive: true });
}
