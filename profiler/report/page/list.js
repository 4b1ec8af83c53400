"use strict";

const ROW_HEIGHT = 22;

/** A table that makes only the rows in sight, so that its length does not matter. */
class List {
  count = 0;
  cursor = -1;
  emptyText = "";
  /** @type {(row: number) => void} */
  onChoose = () => {};
  /** @type {(row: number) => void} */
  onOpen = () => {};
  /** @type {(row: number) => boolean} */
  isLinked = () => false;

  /** @param {HTMLElement} host @param {string} label @param {Column[]} columns */
  constructor(host, label, columns) {
    this.host = host;
    this.columns = columns;
    this.titles = this.line(columns.map((column) => column.title), "columnheader");
    this.titles.classList.add("titles");
    this.rows = element("div", "rows");
    Object.assign(host, { className: "list", tabIndex: 0, role: "grid", ariaLabel: label });
    const widths = (/** @type {Column[]} */ some) => some.map((column) => column.width).join(" ");
    host.style.setProperty("--columns", widths(columns));
    host.style.setProperty("--narrow-columns", widths(columns.filter((each) => !each.optional)));
    host.append(this.titles, this.rows);
    host.addEventListener("scroll", () => this.draw());
    host.addEventListener("keydown", (event) => this.press(event));
    // Choosing makes the rows anew, which would keep a double click from being one.
    this.rows.addEventListener("click", (event) => {
      const row = Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / ROW_HEIGHT);
      if (row >= this.count || getSelection()?.toString()) return;
      if (event.detail > 1) this.onOpen(row);
      else this.choose(row);
    });
    this.rows.addEventListener("mousedown", (event) => event.detail > 1 && event.preventDefault());
    new ResizeObserver(() => this.draw()).observe(host);
  }

  /** @param {(string | Node)[]} cells @param {string} role */
  line(cells, role) {
    const made = element("div", "line", ...cells.map((cell, i) => {
      const { numeric, optional } = this.columns[i];
      const classes = `${numeric ? "number" : ""} ${optional ? "optional" : ""}`;
      return Object.assign(element("div", classes, cell), { role });
    }));
    return Object.assign(made, { role: "row" });
  }

  /** @param {number} count @param {number} cursor @param {string} emptyText */
  show(count, cursor, emptyText) {
    Object.assign(this, { count, cursor, emptyText });
    this.host.ariaRowCount = `${count}`;
    this.rows.style.height = count ? `${count * ROW_HEIGHT}px` : "";
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.host.scrollTop / ROW_HEIGHT) - 4);
    const end = Math.min(this.count, first + Math.ceil(this.host.clientHeight / ROW_HEIGHT) + 8);
    const lines = this.count ? [] : [element("p", "empty", this.emptyText)];
    for (let row = first; row < end; row++) {
      const line = this.line(this.columns.map((column) => column.cell(row)), "gridcell");
      line.style.top = `${row * ROW_HEIGHT}px`;
      line.id = `${this.host.id}-${row}`;
      line.ariaSelected = `${row === this.cursor}`;
      line.classList.toggle("linked", this.isLinked(row));
      lines.push(line);
    }
    this.rows.replaceChildren(...lines);
    this.host.setAttribute("aria-activedescendant", `${this.host.id}-${this.cursor}`);
  }

  /** Scrolls to a row that is out of sight. @param {number} row */
  reveal(row) {
    const top = row * ROW_HEIGHT, { scrollTop, clientHeight } = this.host;
    if (top < scrollTop || top + 2 * ROW_HEIGHT > scrollTop + clientHeight)
      this.host.scrollTop = top - clientHeight / 2 + ROW_HEIGHT;
    this.draw();
  }

  /** @param {number} row */
  choose(row) {
    this.cursor = row;
    this.onChoose(row);
    this.reveal(row);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const page = Math.floor(this.host.clientHeight / ROW_HEIGHT) - 1;
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page,
                   Home: -Infinity, End: Infinity }[event.key];
    if (event.target !== this.host || !this.count) return;
    if (step) this.choose(Math.max(0, Math.min(this.count - 1, this.cursor + step)));
    else if (event.key === "Enter" && this.cursor >= 0) this.onOpen(this.cursor);
    else return;
    event.preventDefault();
  }
}
