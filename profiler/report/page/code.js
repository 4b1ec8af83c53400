"use strict";
// Source beside disassembly. Choosing a row on one side marks its rows on the other. These costs are
// the whole profile's: the page's filters do not reach single instructions.

const codeView = profile && (() => {
  const { locations, files, listings } = profile;
  const fileChoice = selectById("source-file"), listingChoice = selectById("listing-choice");
  /** @type {Map<number, Map<number, {self: number, callees: number}>>} By file and line. */
  let lineCosts = new Map();
  /** @type {string[]} */
  let lines = [];
  /** @type {number[]} By row: every line of the file or, without its text, those that have cost. */
  let numbers = [];
  /** @type {Listing} */
  let listing = { symbol: 0, start: "0", rows: [] };
  let file = 0, chosenLine = 0;

  /** The location in a chain of inlining that is the selected function's. @param {number} at */
  function ownLocation(at) {
    while (at && locations.symbol[at] !== choice.symbol) at = locations.outer[at];
    return at;
  }

  /** @param {Instruction} row */
  function lineOf(row) {
    const at = ownLocation(row[2]);
    return at && locations.file[at] === file ? locations.line[at] : 0;
  }

  /**
   * Recursive calls on one line overlap, so their sum may pass the function's total.
   * @param {(row: number) => number[]} weightsOf Self, callees and the symbol that they are shares of.
   * @returns {Column[]}
   */
  const costColumns = (weightsOf) => ["Self", "Callees"].map((title, i) => ({
    title, width: "52px", numeric: true,
    cell(row) {
      const weights = weightsOf(row), total = wholeTotals[weights[2]] || weights[i];
      const weight = Math.min(weights[i], total), made = bar(percent(weight, total), weight / total);
      made.title = `${grouped(weight)} ${data.unit}`;
      return weight ? made : "";
    },
  }));

  const source = new List(byId("source"), "Source", [
    ...costColumns((row) => {
      const cost = lineCosts.get(file)?.get(numbers[row]);
      return [cost?.self ?? 0, cost?.callees ?? 0, choice.symbol];
    }),
    { title: "Line", width: "38px", numeric: true, cell: (row) => element("span", "faint", `${numbers[row]}`) },
    { title: "Source", width: "minmax(0, 1fr)",
      cell: (row) => lines.length
        ? Object.assign(element("div", "name", lines[row]), { title: lines[row].trim() })
        : element("span", "faint", numbers[row] === chosenLine ? "The file was missing when recording." : "") },
  ]);

  /** @param {Instruction} row */
  function instructionText([text, , , self, callees, calls, callee, jump]) {
    const target = callee ? ` ${names[callee]}` : jump ? ` +0x${jump.toString(16)}` : "";
    const made = element("div", self || callees ? "name" : "name faint", text,
      element("span", "link", target), calls ? ` ${grouped(calls)}×` : "");
    return Object.assign(made, { title: made.textContent });
  }

  const instructions = new List(byId("listing"), "Instructions", [
    ...costColumns((row) => [listing.rows[row][3], listing.rows[row][4], listing.symbol]),
    { title: "Address", width: "66px", numeric: true, optional: true, cell: (row) =>
      element("span", "faint name", (BigInt(listing.start) + BigInt(listing.rows[row][1])).toString(16)) },
    { title: "Instruction", width: "minmax(0, 1fr)", cell: (row) => instructionText(listing.rows[row]) },
  ]);

  /** The index of the greatest, or -1. @param {number[]} weights */
  const hottest = (weights) => weights.reduce((best, weight, i) => (weight > (weights[best] ?? 0) ? i : best), -1);

  source.isLinked = (row) => numbers[row] === chosenLine;
  instructions.isLinked = (row) => chosenLine > 0 && lineOf(listing.rows[row]) === chosenLine;
  source.onChoose = (row) => {
    chosenLine = numbers[row];
    instructions.cursor = -1;
    const best = hottest(listing.rows.map((each) => (lineOf(each) === chosenLine ? 1 + each[3] + each[4] : 0)));
    if (best >= 0) instructions.reveal(best);
    else instructions.draw();
  };
  instructions.onChoose = (row) => {
    chosenLine = lineOf(listing.rows[row]);
    source.cursor = numbers.indexOf(chosenLine);
    if (source.cursor >= 0) source.reveal(source.cursor);
    else source.draw();
  };
  instructions.onOpen = (row) => {
    const [, , , , , , callee, jump] = listing.rows[row];
    const target = listing.rows.findIndex((each) => each[1] === jump);
    if (callee) selectSymbol(callee, true);
    else if (jump && target >= 0) instructions.choose(target);
  };

  function showFile() {
    file = +fileChoice.value;
    lines = files.source[file] ? files.source[file].split(/\r?\n/) : [];
    const own = [...(lineCosts.get(file) ?? [])];
    chosenLine = own[hottest(own.map(([, cost]) => cost.self + cost.callees))]?.[0] ?? 0;
    numbers = lines.length ? lines.map((_, i) => i + 1) : own.map(([line]) => line).filter(Boolean).sort((a, b) => a - b);
    source.show(numbers.length, numbers.indexOf(chosenLine),
      "There is no line information. Build with -g, or install the debug symbols.");
    byId("code").classList.toggle("sourceless", !numbers.length);
    source.reveal(source.cursor);
    instructions.reveal(instructions.cursor);
  }

  function showListing() {
    listing = listings[listingChoice.value ? +listingChoice.value : -1] ?? { symbol: 0, start: "0", rows: [] };
    const best = hottest(listing.rows.map((row) => (ownLocation(row[2]) ? row[3] + row[4] : 0)));
    instructions.show(listing.rows.length, best,
      "The page holds only the costliest code. 'guestprof annotate' shows any function.");
    instructions.reveal(best);
  }

  /** Inlined code counts as a callee of the line it was inlined at. Returns the symbols that hold it. */
  function addUpLines() {
    const holders = new Set();
    lineCosts = new Map();
    for (let id = 1; id < locations.self.length; id++) {
      const self = locations.self[id], callees = locations.callees[id];
      let at = self || callees ? ownLocation(id) : 0;
      if (!at) continue;
      const byLine = lineCosts.get(locations.file[at]) ?? new Map();
      const cost = byLine.get(locations.line[at]) ?? { self: 0, callees: 0 };
      lineCosts.set(locations.file[at], byLine.set(locations.line[at], cost));
      cost[at === id ? "self" : "callees"] += self;
      cost.callees += callees;
      while (locations.outer[at]) at = locations.outer[at];
      holders.add(locations.symbol[at]);
    }
    return holders;
  }

  /** A narrow list shows only the start. @param {string} path */
  const nameFirst = (path) => path?.replace(/^(.+)\/([^/]+)$/, "$2 in $1");

  function rebuild() {
    const holders = addUpLines();
    const own = data.symbols.file?.[choice.symbol];
    const ids = [...lineCosts.keys()].sort((a, b) => +(b === own) - +(a === own) || b - a);
    fileChoice.replaceChildren(...ids.map((id) => new Option(nameFirst(files.path[id]) || "No source", `${id}`)));
    listingChoice.replaceChildren(...listings.flatMap(({ symbol, start }, i) =>
      holders.has(symbol) ? [new Option(`${names[symbol]} at ${start}`, `${i}`)] : []));
    showListing();
    showFile();
    byId("status").textContent = "Shares of the function's total, over the whole profile.";
  }

  fileChoice.addEventListener("change", showFile);
  listingChoice.addEventListener("change", showListing);
  return { rebuild };
})();
