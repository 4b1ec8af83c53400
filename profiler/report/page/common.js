"use strict";
// The data, what the reader has chosen, and small helpers. A guest's text only ever becomes a text
// node.

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
const selectById = (id) => /** @type {HTMLSelectElement} */ (byId(id));

/** @type {ProfileData | DiffData} */
const data = JSON.parse(byId("data").textContent ?? "");
byId("data").remove();
const profile = data.diff ? null : data;
const names = data.symbols.name;

const choice = {
  view: "flame",
  symbol: 0,
  thread: -1,
  state: -1,
  oldWidths: false,
  /** @type {[number, number] | null} As shares of the run. */
  range: null,
  /** @type {Uint8Array | null} By symbol, while there is a search. */
  matches: null,
};

/** @param {string} tag @param {string} className @param {...(string | Node)} children */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} className @param {() => void} action @param {...(string | Node)} children */
function button(className, action, ...children) {
  const made = element("button", className, ...children);
  made.addEventListener("click", action);
  return made;
}

/** @param {string} color */
function swatch(color) {
  const made = element("span", "swatch");
  made.style.background = color;
  return made;
}

/** Text over a bar. @param {string} text @param {number} share */
function bar(text, share) {
  const made = element("div", "bar number", text);
  made.style.setProperty("--share", `${100 * (share || 0)}%`);
  return made;
}

const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 2 });
const compacting = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const grouped = grouping.format;
const compact = compacting.format;

/** @param {number} part @param {number} whole */
function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** @param {number} change @param {(value: number) => string} format */
function signed(change, format = grouped) {
  const tone = change > 0 ? "worse" : change < 0 ? "better" : "faint";
  return element("span", tone, (change > 0 ? "+" : "") + format(change));
}

/** @param {number} before @param {number} after */
function growth(before, after) {
  if (before === after) return "0%";
  if (!before || !after) return before ? "gone" : "new";
  return `${after > before ? "+" : ""}${Number((100 * (after / before - 1)).toPrecision(3))}%`;
}

const isDark = () => document.documentElement.classList.contains("dark");
/** @param {string} name */
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** A context in CSS pixels, cleared. @param {HTMLCanvasElement} canvas */
function prepareCanvas(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// Hues are OKLCH's, in which colours of one lightness look equally light.
const HUES = [58, 190, 300, 135, 355, 245, 98, 165];
const GREY_HUE = 80, FOUND_HUE = 190, GREW_HUE = 28, SHRANK_HUE = 252;
/** @type {Map<string, number>} The costliest module comes first. */
const moduleHues = new Map();

/** @param {number} hue @param {number} saturation @param {number} shade From 0 to 1. */
function tint(hue, saturation, shade = 0.5) {
  return `oklch(${(isDark() ? 69 : 77) + 9 * shade}% ${saturation * 0.0013} ${hue})`;
}

/** A module's functions share a hue, give or take. @param {number} symbol */
function colorOf(symbol) {
  const hue = moduleHues.get(data.symbols.module[symbol]);
  if (hue === undefined) return tint(GREY_HUE, 8);
  const hash = Math.imul(symbol, 0x9e3779b1) >>> 16;
  return tint(hue + (hash % 29) - 14, 78, (hash >> 8) / 255);
}
