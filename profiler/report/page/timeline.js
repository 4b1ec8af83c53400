"use strict";
// The run from left to right: each column is as tall as its stack is deep, in the colour of the
// module that was running. A line along the bottom marks where the selected function was on the stack.

const timeline = (() => {
  const MARK = 4, LEAST_DRAG = 3, STEP = 0.25;
  const canvas = /** @type {HTMLCanvasElement} */ (byId("timeline-canvas"));
  /** @type {number | null} */
  let dragStart = null;

  function draw() {
    if (!samples.count) return;
    const context = prepareCanvas(canvas), width = canvas.clientWidth, height = canvas.clientHeight;
    const columns = Array.from({ length: width }, (_, x) => Math.max(0, samples.indexAt((x + 0.5) / width) - 1));
    const deepest = Math.max(1, ...columns.map((i) => tree.depth[samples.frame[i]]));
    const accent = themed("--accent"), selected = selectedFrames();
    columns.forEach((i, x) => {
      const frame = samples.frame[i];
      if (!roots.kept[samples.root[i]]) return;
      const tall = ((height - MARK - 4) * tree.depth[frame]) / deepest;
      context.fillStyle = colorOf(tree.symbol[frame]);
      context.fillRect(x, height - MARK - tall, 1, tall);
      context.fillStyle = accent;
      if (selected[frame]) context.fillRect(x, height - MARK + 1, 1, MARK - 1);
    });
    const [from, to] = choice.range ?? [0, 1];
    if (choice.range) {
      context.fillRect(from * width - 1, 0, 2, height);
      context.fillRect(to * width - 1, 0, 2, height);
      context.fillStyle = `${themed("--paper")}b0`;
      context.fillRect(0, 0, from * width - 1, height);
      context.fillRect(to * width + 1, 0, width, height);
    }
    byId("range").textContent =
      `${compact(from * samples.length)} to ${compact(to * samples.length)} ${data.unit}`;
    byId("clear-range").hidden = !choice.range;
  }

  /** By frame: whether it is the selected function's, or below one that is. */
  function selectedFrames() {
    const marks = new Uint8Array(tree.count);
    for (const at of choice.symbol ? tree.framesOf(choice.symbol) : [])
      if (tree.outermost[at]) marks.fill(1, at, tree.end[at]);
    return marks;
  }

  /** @param {number} from @param {number} to */
  function clamp(from, to) {
    const range = /** @type {[number, number]} */ ([Math.max(0, from), Math.min(1, to)]);
    choice.range = range[0] < range[1] && range[1] - range[0] < 1 ? range : null;
  }

  /** @param {PointerEvent} event */
  function drag(event) {
    if (dragStart === null) return;
    const width = canvas.clientWidth, x = event.offsetX;
    if (Math.abs(x - dragStart) < LEAST_DRAG) choice.range = null;
    else clamp(Math.min(x, dragStart) / width, Math.max(x, dragStart) / width);
    if (event.type === "pointermove") return draw();
    dragStart = null;
    refilter();
  }

  canvas.addEventListener("pointerdown", (event) => {
    dragStart = event.offsetX;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", drag);
  canvas.addEventListener("pointerup", drag);
  canvas.addEventListener("keydown", (event) => {
    const [from, to] = choice.range ?? [0, 1], step = (to - from) * STEP;
    const left = Math.min(step, from), right = Math.min(step, 1 - to);
    const range = { ArrowLeft: [from - left, to - left], ArrowRight: [from + right, to + right],
                    "+": [from + step, to - step], "=": [from + step, to - step],
                    "-": [from - 2 * step, to + 2 * step], Escape: [0, 1] }[event.key];
    if (!range || event.ctrlKey || event.metaKey) return;
    clamp(range[0], range[1]);
    refilter();
    event.preventDefault();
  });
  byId("clear-range").addEventListener("click", () => {
    choice.range = null;
    refilter();
  });
  byId("timeline").hidden = !samples.count;
  new ResizeObserver(draw).observe(canvas);
  return { draw };
})();
