"use strict";
// The function table, the selected function's callers and callees, and the threads.

const isOutOfLine = new Uint8Array(names.length);
tree.symbol.forEach((symbol, frame) => {
  if (!tree.inlined[frame]) isOutOfLine[symbol] = 1;
});

/** @param {number} symbol */
function nameOf(symbol) {
  const made = element("div", isOutOfLine[symbol] ? "name" : "name inlined", swatch(colorOf(symbol)), names[symbol]);
  made.title = names[symbol];
  return made;
}

const functionTable = (() => {
  /** @typedef {Omit<Column, "cell"> & {key(symbol: number): number | string, text(symbol: number): string | Node}} Field */
  const { symbolSelf: self, symbolTotal: total, symbolCalls: calls } = costs;
  /** @param {string} title @param {Float64Array} values @param {boolean} optional @returns {Field} */
  const count = (title, values, optional) => ({
    title, optional, width: "110px", numeric: true, key: (id) => values[id], text: (id) => grouped(values[id]),
  });
  /** @param {string} title @param {Float64Array} values @returns {Field} */
  const share = (title, values) => ({
    title, width: "68px", numeric: true, key: (id) => values[id],
    text: (id) => bar(percent(values[id], total[0]), values[id] / total[0]),
  });
  /** @param {string} title @param {Float64Array} before @param {Float64Array} after @param {boolean} optional @returns {Field} */
  const change = (title, before, after, optional) => ({
    title, optional, width: "110px", numeric: true, key: (id) => Math.abs(after[id] - before[id]),
    text: (id) => signed(after[id] - before[id]),
  });
  const fields = oldCosts
    ? [change("Change", oldCosts.symbolSelf, self, false), count("Old", oldCosts.symbolSelf, true),
       count("New", self, true), change("With callees", oldCosts.symbolTotal, total, true)]
    : [share("Self %", self), count("Self", self, true), share("Total %", total), count("Total", total, true)];
  if (profile?.exact)
    fields.push({ ...count("Calls", calls, true), text: (id) => (calls[id] ? grouped(calls[id]) : "") });
  fields.push(
    { title: "Function", width: "minmax(0, 1fr)", key: (id) => names[id], text: nameOf },
    { title: "Module", width: "minmax(0, 140px)", optional: true, key: (id) => data.symbols.module[id],
      text: (id) => element("span", "faint", data.symbols.module[id]) });

  /** @type {number[]} */
  let order = [];
  let sorted = fields[0], descending = true;
  const list = new List(byId("functions"), "Functions",
    fields.map((field) => ({ ...field, cell: (row) => field.text(order[row]) })));
  list.onChoose = (row) => selectSymbol(order[row]);
  list.onOpen = () => showView(profile ? "code" : "flame");

  function rebuild() {
    const keys = names.map((_, id) => sorted.key(id)), sign = descending ? -1 : 1;
    order = [...names.keys()].filter((id) =>
      id && (total[id] || calls[id] || oldCosts?.symbolTotal[id]) && (choice.matches?.[id] ?? true));
    order.sort((a, b) => (keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : total[b] - total[a]));
    fields.forEach((field, i) => {
      list.titles.children[i].ariaSort = field !== sorted ? null : descending ? "descending" : "ascending";
    });
    list.show(order.length, order.indexOf(choice.symbol), "No function matches.");
  }

  fields.forEach((field, i) => list.titles.children[i].replaceChildren(button("", () => {
    descending = field === sorted ? !descending : !!field.numeric;
    sorted = field;
    list.host.scrollTop = 0;
    rebuild();
  }, field.title)));
  return { rebuild };
})();

/** @param {string} title @param {Relation[]} relations @param {boolean} callers */
function relationList(title, relations, callers) {
  const MOST_SHOWN = 50, symbol = choice.symbol;
  if (!relations.length) return [];
  const rows = relations.slice(0, MOST_SHOWN).map(({ symbol: id, weight, other, calls }) => {
    const figure = oldCosts
      ? element("div", "number", signed(weight - other, compact))
      : bar(percent(weight, costs.total[0]), weight / costs.symbolTotal[symbol]);
    const row = button("relation", () => selectSymbol(id, true), figure, nameOf(id),
      element("span", "faint", calls ? `${compact(calls)}×` : ""));
    const invocations = costs.symbolCalls[callers ? id : symbol];
    row.title = `${grouped(weight)} ${data.unit}` + (calls ? `, ${grouped(calls)} calls` : "") +
      (calls && invocations ? `, ${grouped(calls / invocations)} per invocation` : "");
    return row;
  });
  if (relations.length > MOST_SHOWN)
    rows.push(element("p", "faint", `and ${grouped(relations.length - MOST_SHOWN)} more`));
  return [element("section", "", element("h3", "", title), ...rows)];
}

function drawDetail() {
  const symbol = choice.symbol;
  if (!symbol) return byId("detail").replaceChildren(element("p", "empty", "Nothing was counted."));
  /** @param {string} title @param {number} weight @param {number | undefined} before */
  const figure = (title, weight, before) => before === undefined
    ? element("li", "", title, element("b", "", percent(weight, costs.total[0])), grouped(weight))
    : element("li", "", title, element("b", "", signed(weight - before)), growth(before, weight));
  const figures = element("ul", "figures",
    figure("Self", costs.symbolSelf[symbol], oldCosts?.symbolSelf[symbol]),
    figure("Total", costs.symbolTotal[symbol], oldCosts?.symbolTotal[symbol]));
  const calls = costs.symbolCalls[symbol];
  if (calls) figures.append(element("li", "", "Calls", element("b", "", compact(calls)), grouped(calls)));
  const path = profile?.files.path[data.symbols.file?.[symbol] ?? 0];
  const place = [data.symbols.module[symbol], path && `${path.split("/").pop()}:${data.symbols.line?.[symbol]}`];
  byId("detail").replaceChildren(
    element("section", "", element("h2", "", names[symbol]),
      element("p", "faint", place.filter(Boolean).join(" · ")), figures,
      profile && choice.view !== "code" ? button("link", () => showView("code"), "Show its code") : ""),
    ...relationList("Callers", relationsOf(symbol, true), true),
    ...relationList("Callees", relationsOf(symbol, false), false));
}

function drawThreads() {
  if (!profile) return;
  const { states, threads } = profile;
  const weights = threads.map(() => states.map(() => 0));
  roots.weight.forEach((weight, root) => {
    if (root) weights[profile.roots.thread[root]][profile.roots.state[root]] += weight;
  });
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  const whole = sum(weights.map(sum));
  const MOST_SHOWN = 200, totals = weights.map(sum);
  const busy = [...threads.keys()].filter((id) => totals[id]).sort((a, b) => totals[b] - totals[a]);
  const cards = busy.slice(0, MOST_SHOWN).sort((a, b) => a - b).map((id) => {
    const { label, peak, chain } = threads[id];
    const total = totals[id], split = element("div", "split"), legend = element("ul", "");
    weights[id].forEach((weight, state) => {
      if (!weight) return;
      const part = element("span", ""), color = tint(HUES[state], 78, 0);
      Object.assign(part.style, { width: `${(100 * weight) / whole}%`, background: color });
      split.append(part);
      legend.append(element("li", "", swatch(color), `${states[state]} ${percent(weight, total)}`));
    });
    const heading = element("h2", "", button("link", () => showThread(id), label),
      `${percent(total, whole)} · ${grouped(total)} ${data.unit}`);
    const calls = chain.filter((symbol, i) => symbol !== chain[i - 1]).map((symbol) => names[symbol]);
    return element("div", "thread", heading, split, legend,
      peak ? element("p", "", `Peak stack: ${grouped(peak)} bytes, in `, element("span", "faint", calls.join(" ← "))) : "");
  });
  if (busy.length > MOST_SHOWN)
    cards.push(element("p", "faint", `and ${grouped(busy.length - MOST_SHOWN)} more with less cost`));
  byId("threads").replaceChildren(...cards);
}
