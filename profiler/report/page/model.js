"use strict";
// The call tree in depth-first order, and its costs under the reader's filters.

const tree = (() => {
  const { up, symbol: symbols, inlined: inlinedFlags } = data.frames;
  const count = up.length;
  const size = new Int32Array(count).fill(1);
  for (let i = count - 1; i > 0; i--) size[i - up[i]] += size[i];

  const place = new Int32Array(count), nextChild = new Int32Array(count).fill(1, 0, 1);
  const parent = new Int32Array(count), end = new Int32Array(count).fill(count, 0, 1);
  const symbol = new Int32Array(count), depth = new Int32Array(count);
  const inlined = new Uint8Array(count);
  for (let i = 1; i < count; i++) {
    const at = (place[i] = nextChild[i - up[i]]);
    nextChild[i - up[i]] = end[at] = at + size[i];
    nextChild[i] = at + 1;
    parent[at] = place[i - up[i]];
    depth[at] = depth[parent[at]] + 1;
    symbol[at] = symbols[i];
    inlined[at] = inlinedFlags ? inlinedFlags[i] : 0;
  }

  // A recursive function's total takes only its outermost frames.
  const outermost = new Uint8Array(count), openUntil = new Int32Array(names.length);
  const first = new Int32Array(names.length + 1), grouping = new Int32Array(count);
  for (let at = 0; at < count; at++) {
    first[symbol[at]]++;
    if (at < openUntil[symbol[at]]) continue;
    outermost[at] = 1;
    openUntil[symbol[at]] = end[at];
  }
  for (let i = 1; i <= names.length; i++) first[i] += first[i - 1];
  for (let at = count - 1; at >= 0; at--) grouping[--first[symbol[at]]] = at;
  /** @param {number} id */
  const framesOf = (id) => grouping.subarray(first[id], first[id + 1]);
  return { count, place, parent, end, symbol, depth, inlined, outermost, framesOf };
})();

/** Costs by frame and by symbol. */
class Costs {
  self = new Float64Array(tree.count);
  total = new Float64Array(tree.count);
  calls = new Float64Array(profile?.exact ? tree.count : 0);
  symbolSelf = new Float64Array(names.length);
  symbolTotal = new Float64Array(names.length);
  symbolCalls = new Float64Array(names.length);

  /** Derives the rest from `self` and `calls`. */
  addUp() {
    const { self, total, calls, symbolSelf, symbolTotal, symbolCalls } = this;
    const { parent, symbol, outermost } = tree;
    total.set(self);
    for (const sums of [symbolSelf, symbolTotal, symbolCalls]) sums.fill(0);
    for (let at = tree.count - 1; at > 0; at--) {
      const weight = total[at];
      if (weight === 0) continue;
      total[parent[at]] += weight;
      symbolSelf[symbol[at]] += self[at];
      if (outermost[at]) symbolTotal[symbol[at]] += weight;
    }
    symbolTotal[0] = total[0];
    for (let at = 1; at < calls.length; at++) symbolCalls[symbol[at]] += calls[at];
    return this;
  }

  /** @param {number[]} weights By frame, in the data's order. */
  static from(weights) {
    const made = new Costs();
    weights.forEach((weight, i) => (made.self[tree.place[i]] = weight));
    return made.addUp();
  }
}

const costs = data.diff ? Costs.from(data.diff.new) : new Costs();
const oldCosts = data.diff ? Costs.from(data.diff.old) : null;

// A profile's frames come in depth-first order already, so its cells need no mapping.
const samples = (() => {
  const { cell, weight, scale } = profile?.timeline ?? { cell: [], weight: [], scale: 1 };
  const frame = new Int32Array(cell.length), root = new Int32Array(cell.length);
  const start = new Float64Array(cell.length + 1);
  for (let i = 0; profile && i < cell.length; i++) {
    frame[i] = profile.cells.frame[cell[i]];
    root[i] = profile.cells.root[cell[i]];
    start[i + 1] = start[i] + weight[i] * scale;
  }
  /** The first that starts at or after a share of the run. @param {number} share */
  function indexAt(share) {
    let low = 0, high = cell.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (start[middle] < share * start[cell.length]) low = middle + 1;
      else high = middle;
    }
    return low;
  }
  return { count: cell.length, frame, root, start, length: start[cell.length], indexAt };
})();

/** By root: whether the filters keep it, and its weight in the range whether or not they do. */
const roots = {
  kept: new Uint8Array(profile?.roots.thread.length ?? 0),
  weight: new Float64Array(profile?.roots.thread.length ?? 0),
};

function applyFilters() {
  if (!profile) return;
  const { kept, weight: rootWeight } = roots, { self, calls } = costs;
  for (let root = 1; root < kept.length; root++)
    kept[root] = +((choice.thread < 0 || profile.roots.thread[root] === choice.thread) &&
                   (choice.state < 0 || profile.roots.state[root] === choice.state));
  for (const sums of [self, calls, rootWeight]) sums.fill(0);
  if (choice.range) {
    const { frame, root, start } = samples, end = samples.indexAt(choice.range[1]);
    for (let i = samples.indexAt(choice.range[0]); i < end; i++) {
      const weight = start[i + 1] - start[i];
      rootWeight[root[i]] += weight;
      if (kept[root[i]]) self[frame[i]] += weight;
    }
  } else {
    const { frame, root, weight, calls: cellCalls } = profile.cells;
    for (let i = 1; i < frame.length; i++) {
      rootWeight[root[i]] += weight[i];
      if (!kept[root[i]]) continue;
      self[frame[i]] += weight[i];
      if (i < cellCalls.length) calls[frame[i]] += cellCalls[i];
    }
  }
  costs.addUp();
}

applyFilters();
const wholeTotals = costs.symbolTotal.slice();

/** The weight of the stacks that hold a match of the search. @param {Uint8Array} matches */
function matchedWeight(matches) {
  let weight = 0;
  for (let at = 1; at < tree.count; at++) {
    if (!matches[tree.symbol[at]]) continue;
    weight += costs.total[at];
    at = tree.end[at] - 1;
  }
  return weight;
}

/** A symbol's callers or callees. @param {number} symbol @param {boolean} callers */
function relationsOf(symbol, callers) {
  /** @type {Map<number, Relation & {openUntil: number}>} */
  const found = new Map();
  /** @type {number[]} */
  const frames = [];
  for (const at of tree.framesOf(symbol)) {
    if (callers && tree.parent[at]) frames.push(at);
    for (let child = at + 1; !callers && child < tree.end[at]; child = tree.end[child])
      frames.push(child);
  }
  for (const at of Int32Array.from(frames).sort()) {
    const id = tree.symbol[callers ? tree.parent[at] : at];
    let relation = found.get(id);
    if (!relation)
      found.set(id, (relation = { symbol: id, weight: 0, other: 0, calls: 0, openUntil: 0 }));
    relation.calls += costs.calls[at] ?? 0;
    if (at < relation.openUntil) continue;
    relation.openUntil = tree.end[at];
    relation.weight += costs.total[at];
    relation.other += oldCosts ? oldCosts.total[at] : 0;
  }
  return [...found.values()]
    .filter((each) => each.weight || each.other || each.calls)
    .sort((a, b) => Math.abs(b.weight - b.other) - Math.abs(a.weight - a.other));
}
