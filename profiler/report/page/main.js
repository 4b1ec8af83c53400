"use strict";
// The header, the controls, and what each change makes the views do.

const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Record<string, {host: string, rebuild(): void}>} */
const views = {
  flame: { host: "flame", rebuild: flame.rebuild },
  inverted: { host: "flame", rebuild: flame.rebuild },
  functions: { host: "functions", rebuild: functionTable.rebuild },
  ...(codeView && {
    code: { host: "code", rebuild: codeView.rebuild },
    threads: { host: "threads", rebuild: drawThreads },
  }),
};
const tabs = [...byId("tabs").querySelectorAll("button")];

/** @param {string} name */
function showView(name) {
  choice.view = name;
  for (const tab of tabs) tab.ariaSelected = `${tab.dataset.view === name}`;
  for (const { host } of Object.values(views)) byId(host).hidden = host !== views[name].host;
  byId("tip").hidden = true;
  byId("status").textContent = "";
  views[name].rebuild();
  drawDetail();
}

/** @param {number} symbol @param {boolean} fromOutside Whether the view has yet to show it. */
function selectSymbol(symbol, fromOutside = false) {
  const hadFocus = byId("detail").contains(document.activeElement);
  choice.symbol = symbol;
  if (fromOutside) views[choice.view].rebuild();
  drawDetail();
  timeline.draw();
  if (hadFocus) byId("detail").querySelector("button")?.focus();
}

/** @param {number} thread */
function showThread(thread) {
  selectById("thread").value = `${(choice.thread = thread)}`;
  refilter();
  showView("flame");
}

function countMatches() {
  byId("matches").textContent = choice.matches
    ? `${grouped(choice.matches.reduce((a, b) => a + b, 0))} found, in ` +
      `${percent(matchedWeight(choice.matches), costs.total[0])}`
    : "";
}

function redraw() {
  views[choice.view].rebuild();
  drawDetail();
  timeline.draw();
  byId("legend").replaceChildren(...[...moduleHues].slice(0, HUES.length).map(([module, hue]) =>
    element("li", "", swatch(tint(hue, 78)), module)));
}

function refilter() {
  applyFilters();
  countMatches();
  redraw();
}

/** Plain text, or a regular expression between slashes. */
function matcher(/** @type {string} */ query) {
  try {
    const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1), "i");
    if (pattern) return (/** @type {string} */ text) => pattern.test(text);
  } catch {
    // It is not finished yet, so take it as text.
  }
  return (/** @type {string} */ text) => text.toLowerCase().includes(query.toLowerCase());
}

function applySearch() {
  const query = search.value.trim(), matches = matcher(query);
  choice.matches = query
    ? Uint8Array.from(names, (name, id) =>
      +(id > 0 && tree.framesOf(id).length > 0 && (matches(name) || data.symbols.module[id] === query)))
    : null;
  countMatches();
  if (views[choice.view].host === "flame") flame.draw();
  else showView("functions");
}

function writeFacts() {
  /** @param {string | Node} value @param {string} words */
  const fact = (value, words = "") => byId("facts").append(element("li", "", element("b", "", value), ` ${words}`));
  const warn = (/** @type {string} */ text) => byId("facts").append(element("li", "worse", text));
  // A program's folder could crowd out its name and arguments.
  byId("title").textContent = profile ? data.title.replace(/^[^\s']*\//, "") : data.title;
  byId("title").title = data.title;
  if (data.diff) {
    const [before, after] = data.diff.totals;
    fact(`${grouped(before)} → ${grouped(after)}`, data.unit);
    fact(signed(after - before), growth(before, after));
    byId("facts").append(element("li", "", swatch(tint(GREW_HUE, 110)), "grew"),
      element("li", "", swatch(tint(SHRANK_HUE, 110)), "shrank"));
    for (const note of data.diff.notes) fact("", note);
    for (const name of data.diff.failures) warn(`${name} grew past its limit`);
    return;
  }
  const { run } = data;
  fact(run.target);
  fact(grouped(run.instructions), "instructions");
  if (data.unit !== "instructions") fact(grouped(run.whole), data.unit);
  if (data.exact) fact("exact", "counts");
  else fact(grouped(run.samples), "samples");
  if (data.threads.length > 2) fact(grouped(data.threads.length - 1), "threads");
  if (run.runs > 1) fact(grouped(run.runs), "runs");
  if (run.region) fact("", `inside ${run.region}`);
  if (costs.total[0] !== run.whole) fact(percent(costs.total[0], run.whole), "of the profile selected");
  if (run.end) warn(run.end);
  if (run.dropped) warn(`${grouped(run.dropped)} samples dropped`);
}

/** @param {"thread" | "state"} id @param {string} all @param {string[]} labels */
function offerFilter(id, all, labels) {
  const select = selectById(id), used = new Set(profile?.roots[id].slice(1));
  select.append(new Option(all, "-1"));
  labels.forEach((label, i) => used.has(i) && select.append(new Option(label, `${i}`)));
  select.hidden = used.size < 2;
  select.addEventListener("change", () => {
    choice[id] = +select.value;
    refilter();
  });
}

function rankModules() {
  /** @type {Map<string, number>} */
  const weights = new Map();
  data.symbols.module.forEach((module, id) => {
    if (module && costs.symbolTotal[id]) weights.set(module, (weights.get(module) ?? 0) + costs.symbolSelf[id]);
  });
  [...weights].sort((a, b) => b[1] - a[1]).forEach(([module], i) => moduleHues.set(module, HUES[i % HUES.length]));
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
  if (event.target === search || event.target instanceof HTMLSelectElement) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = tabs.indexOf(/** @type {HTMLButtonElement} */ (event.target));
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const name = Object.keys(views)[tab >= 0 && step ? tab + step : +event.key - 1];
  if (event.key === "/") {
    search.select();
    search.focus();
  } else if (name) {
    showView(name);
    (step ? tabs[tab + step] : byId(name === "code" ? "listing" : views[name].host)).focus();
  } else return;
  event.preventDefault();
}

function start() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} dark */
  const setTheme = (dark) => {
    document.documentElement.classList.toggle("dark", dark);
    redraw();
  };
  system.addEventListener("change", () => setTheme(system.matches));
  byId("theme").addEventListener("click", () => setTheme(!isDark()));
  for (const tab of tabs) {
    tab.hidden = !(tab.dataset.view && tab.dataset.view in views);
    tab.addEventListener("click", () => showView(tab.dataset.view ?? ""));
  }
  if (profile) {
    offerFilter("thread", "All threads", profile.threads.map((thread) => thread.label));
    offerFilter("state", "All states", profile.states);
  }
  byId("widths").hidden = !oldCosts;
  byId("widths").addEventListener("change", () => {
    choice.oldWidths = selectById("widths").value === "old";
    redraw();
  });
  search.addEventListener("input", applySearch);
  document.addEventListener("keydown", pressAnywhere);

  rankModules();
  const interest = costs.symbolSelf.map((self, id) => Math.abs(self - (oldCosts?.symbolSelf[id] ?? 0)) + self * 1e-9);
  choice.symbol = interest.reduce((best, weight, id) => (weight > interest[best] ? id : best), 0);
  writeFacts();
  setTheme(system.matches);
  showView("flame");
  document.body.dataset.total = `${costs.total[0]}`;
}

start();
