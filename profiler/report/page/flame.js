"use strict";
// The flame graph, top down or inverted. Boxes are made only once they are wide enough to see.

const flame = (() => {
  const BOX_HEIGHT = 20, TOP = 10, NARROWEST = 1, ROWS_AHEAD = 40, LABEL_INK = "#1d1b18";
  const host = byId("flame"), tip = byId("tip");
  const canvas = /** @type {HTMLCanvasElement} */ (byId("flame-canvas"));
  let inverted = false;
  let shown = costs, other = oldCosts;
  let root = makeBox(null, 0, 0), focus = root, cursor = root;
  /** @type {{box: Box, x: number, width: number}[]} */
  let drawn = [];
  /** @type {{depth: number, x: number, width: number}[]} Runs of boxes too narrow to tell apart. */
  let remainders = [];

  /** @param {Box | null} parent @param {number} symbol @param {number} frame @returns {Box} */
  function makeBox(parent, symbol, frame) {
    return { symbol, frame, parent, depth: parent ? parent.depth + 1 : 0,
             inlined: !!tree.inlined[frame], total: shown.total[frame], other: other?.total[frame] ?? 0 };
  }

  /** @param {Box} box */
  function calleesOf(box) {
    const boxes = [];
    for (let at = box.frame + 1; at < tree.end[box.frame]; at = tree.end[at])
      if (shown.total[at]) boxes.push(makeBox(box, tree.symbol[at], at));
    return boxes;
  }

  /** @param {Box} box */
  function leavesOf(box) {
    const boxes = [];
    for (let symbol = 1; symbol < names.length; symbol++) {
      if (!shown.symbolSelf[symbol]) continue;
      const leaf = makeBox(box, symbol, 0);
      leaf.total = shown.symbolSelf[symbol];
      leaf.other = other?.symbolSelf[symbol] ?? 0;
      boxes.push(leaf);
    }
    return boxes;
  }

  /** @param {Box} box */
  function callersOf(box) {
    const leaves = box.leaves ?? tree.framesOf(box.symbol), cursors = box.cursors ?? leaves;
    /** @type {Map<number, Box>} */
    const boxes = new Map();
    for (let i = 0; i < leaves.length; i++) {
      const at = tree.parent[cursors[i]];
      const weight = shown.self[leaves[i]], otherWeight = other ? other.self[leaves[i]] : 0;
      if (!at || !(weight || otherWeight)) continue;
      let caller = boxes.get(tree.symbol[at]);
      if (!caller) {
        caller = makeBox(box, tree.symbol[at], 0);
        boxes.set(caller.symbol, Object.assign(caller, { total: 0, other: 0, leaves: [], cursors: [] }));
      }
      caller.total += weight;
      caller.other += otherWeight;
      caller.leaves?.push(leaves[i]);
      caller.cursors?.push(at);
    }
    return [...boxes.values()].filter((caller) => caller.total);
  }

  /** @param {Box} box */
  function childrenOf(box) {
    const find = !inverted ? calleesOf : box.parent ? callersOf : leavesOf;
    return (box.children ??= find(box).sort((a, b) => b.total - a.total));
  }

  /** The old and the new weight. @param {Box} box */
  const sidesOf = (box) => (choice.oldWidths ? [box.total, box.other] : [box.other, box.total]);

  const quiet = () => tint(GREY_HUE, 8, isDark() ? -0.5 : 1.5);

  /** @param {Box} box */
  function fillOf(box) {
    if (choice.matches) return choice.matches[box.symbol] ? tint(FOUND_HUE, 90) : quiet();
    if (!other) return colorOf(box.symbol);
    const [before, after] = sidesOf(box);
    if (before === after) return quiet();
    const strength = Math.min(1, Math.sqrt(Math.abs(after - before) / Math.max(before, after)) * 1.3);
    return tint(after > before ? GREW_HUE : SHRANK_HUE, 20 + 100 * strength, 1 - 1.6 * strength);
  }

  /** Lays out down to a row, and returns the deepest that has a box. @param {number} lastRow */
  function layOut(lastRow) {
    const full = canvas.clientWidth;
    drawn = [];
    remainders = [];
    for (let box = focus.parent; box; box = box.parent) drawn.push({ box, x: 0, width: full });
    const pending = [{ box: focus, x: 0, width: full }];
    let deepest = 0;
    for (let next; (next = pending.pop()); ) {
      drawn.push(next);
      deepest = Math.max(deepest, next.box.depth);
      let x = next.x, rest = 0;
      for (const box of next.box.depth < lastRow ? childrenOf(next.box) : []) {
        const width = (full * box.total) / focus.total;
        if (width < NARROWEST) {
          rest += width;
        } else {
          pending.push({ box, x, width });
          x += width;
        }
      }
      if (rest >= NARROWEST) remainders.push({ depth: next.box.depth + 1, x, width: rest });
    }
    return deepest;
  }

  function draw() {
    if (host.hidden) return;
    const height = host.clientHeight;
    canvas.style.height = `${height}px`;
    const lastRow = (host.scrollTop + height) / BOX_HEIGHT + (inverted ? ROWS_AHEAD : Infinity);
    const deepest = layOut(lastRow);
    byId("flame-extent").style.height = `${Math.max(height, (deepest + 2) * BOX_HEIGHT + TOP)}px`;
    const context = prepareCanvas(canvas), ink = themed("--ink"), font = `11.5px ${themed("--mono")}`;
    const top = TOP - host.scrollTop;
    context.font = font;
    const letter = context.measureText("m").width;
    context.fillStyle = themed("--rule");
    for (const { depth, x, width } of remainders)
      context.fillRect(x, top + depth * BOX_HEIGHT, width, BOX_HEIGHT - 1);
    for (const { box, x, width } of drawn) {
      const y = top + box.depth * BOX_HEIGHT;
      if (y < -BOX_HEIGHT || y > height) continue;
      context.globalAlpha = box.depth < focus.depth ? 0.65 : 1;
      context.fillStyle = fillOf(box);
      context.beginPath();
      context.roundRect(x, y, width > 2 ? width - 1 : width * 0.8, BOX_HEIGHT - 1, width > 8 ? 2.5 : 0);
      context.fill();
      context.globalAlpha = 1;
      context.strokeStyle = ink;
      context.fillStyle = LABEL_INK;
      if (box === cursor && box !== root) context.stroke();
      const room = Math.floor((width - 8) / letter), name = names[box.symbol];
      if (room < 3) continue;
      context.font = box.inlined ? `italic ${font}` : font;
      context.fillText(name.length > room ? `${name.slice(0, room - 1)}…` : name, x + 4, y + 13.5, width - 6);
    }
    host.dataset.focus = names[focus.symbol];
  }

  /** @param {Box} box */
  function describe(box) {
    const [before, after] = sidesOf(box);
    const parts = other
      ? [`${grouped(before)} → ${grouped(after)} ${data.unit}`, growth(before, after)]
      : [percent(box.total, root.total), `${grouped(box.total)} ${data.unit}`];
    if (!inverted && costs.calls[box.frame]) parts.push(`${grouped(costs.calls[box.frame])} calls`);
    return [...parts, box.inlined && "inlined", data.symbols.module[box.symbol]].filter(Boolean).join(" · ");
  }

  /** @param {MouseEvent} event */
  function boxAt(event) {
    const depth = Math.floor((event.offsetY + host.scrollTop - TOP) / BOX_HEIGHT);
    return drawn.find(({ box, x, width }) =>
      box.depth === depth && event.offsetX >= x && event.offsetX < x + width)?.box;
  }

  /** @param {Box} box @param {boolean} zoom */
  function moveTo(box, zoom) {
    cursor = box;
    if (zoom || !drawn.some((each) => each.box === box)) focus = box;
    const y = TOP + box.depth * BOX_HEIGHT;
    host.scrollTop = Math.min(y - TOP, Math.max(host.scrollTop, y + 3 * BOX_HEIGHT - host.clientHeight));
    byId("status").textContent = `${names[box.symbol]}: ${describe(box)}`;
    if (box.symbol) selectSymbol(box.symbol);
    draw();
  }

  /** Starts again from new costs, zoomed as before if that path is still there. */
  function rebuild() {
    const path = [];
    if (inverted === (choice.view === "inverted"))
      for (let box = focus; box.parent; box = box.parent) path.push(box.symbol);
    else host.scrollTop = 0;
    inverted = choice.view === "inverted";
    [shown, other] = oldCosts && choice.oldWidths ? [oldCosts, costs] : [costs, oldCosts];
    focus = root = makeBox(null, 0, 0);
    for (const symbol of path.reverse()) {
      const child = childrenOf(focus).find((box) => box.symbol === symbol);
      if (!child) break;
      focus = child;
    }
    cursor = focus;
    draw();
  }

  canvas.addEventListener("click", (event) => {
    const box = boxAt(event);
    tip.hidden = true;
    if (box) moveTo(box, true);
  });
  canvas.addEventListener("mousemove", (event) => {
    const box = boxAt(event);
    tip.hidden = !box;
    if (!box) return;
    tip.replaceChildren(element("b", "", names[box.symbol].slice(0, 400)), describe(box));
    tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 4)}px`;
  });
  canvas.addEventListener("mouseleave", () => (tip.hidden = true));
  host.addEventListener("keydown", (event) => {
    const siblings = cursor.parent ? childrenOf(cursor.parent) : [], at = siblings.indexOf(cursor);
    const moves = { ArrowUp: cursor.parent, ArrowDown: childrenOf(cursor)[0], Enter: cursor,
                    ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1], Escape: root };
    if (!(event.key in moves)) return;
    const box = moves[/** @type {keyof typeof moves} */ (event.key)];
    if (box) moveTo(box, event.key === "Enter" || event.key === "Escape");
    event.preventDefault();
  });
  host.addEventListener("scroll", draw);
  new ResizeObserver(draw).observe(host);
  return { draw, rebuild };
})();
