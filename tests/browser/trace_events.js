// trace_events.js TRACE: each function's calls and nanoseconds, by the trace engine of Chromium's
// DevTools.
import { readFileSync } from "node:fs";
import { inChromium } from "./chromium.js";

await inChromium(async (page) => {
  await page.goto("devtools://devtools/bundled/js_app.html");
  return page.evaluate(async (text) => {
    const { TraceModel } = await import("./models/trace/trace.js");
    const model = TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(text).traceEvents);
    const sums = {};
    for (const { threads } of model.parsedTrace().data.Renderer.processes.values())
      for (const { entries } of threads.values())
        for (const { name, dur } of entries) {
          const [calls, time] = sums[name] ?? [0, 0];
          sums[name] = [calls + 1, time + Math.round(1000 * dur)];
        }
    return sums;
  }, readFileSync(process.argv[2], "utf8"));
});
