// The page's data, and the parts that every tab is built from.
// Text from tests only ever becomes text nodes.
/* exported data, button, bar, cutInMiddle, linkTo, remember, addTexts, table, List, MAX_LISTED */
"use strict";

/**
 * @typedef {"passed" | "skipped" | "failed"} Outcome
 * @typedef {[suite: number, name: string, row: string, outcome: Outcome, seconds: number | null,
 *   texts: [string, string][]]} Test
 * @typedef {[number: number, hits: number, taken: number, branches: number]} Line
 * @typedef {{path: string, lines: Line[], methods: [number, number], changed: number[],
 *   is_unmeasured: boolean, source: string | null}} Source
 * @typedef {{message: string, detail?: string, hint?: string}} Problem
 * @typedef {{status: string, headline: string, figures: string, problems: Problem[],
 *   warnings: string[], changes: [string, string[]][], projects: [string, number, number, number][],
 *   suites: string[][], tests: Test[], folder: string, files: Source[], has_diff: boolean,
 *   coverage_changes: [string, string][]}} Data
 */

const ROW_HEIGHT = 26;
const MAX_LISTED = 2000;
/** How many characters at the end of a long name always stay in view. */
const KEPT_END = 14;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @type {(label: string, onClick: () => void, className?: string) => HTMLElement} */
const button = (label, onClick, className = "") =>
  Object.assign(make("button", className, label), { onclick: onClick });

/** @type {(share: number, className: string) => HTMLElement} */
function bar(share, className) {
  const filled = make("div", "");
  filled.style.width = `${share * 100}%`;
  return make("div", `track ${className}`, filled);
}

/**
 * A name that loses its middle where it does not fit, since paths differ most at their ends.
 * @param {string} text
 */
function cutInMiddle(text) {
  const characters = [...text];
  const start = make("span", "start", characters.slice(0, -KEPT_END).join(""));
  return make("span", "name", start, make("span", "end", characters.slice(-KEPT_END).join("")));
}

/** @type {(place: Record<string, string>) => string} */
const hashOf = (place) => `#${new URLSearchParams(place)}`;

/** @type {(place: Record<string, string>, text: string) => HTMLElement} */
const linkTo = (place, text) => Object.assign(make("a", "", text), { href: hashOf(place) });

/**
 * Puts what is shown into the address, so that it can be passed on.
 * @param {Record<string, string>} place
 */
function remember(place) {
  try {
    history.replaceState(null, "", hashOf(place));
  } catch {
    // CI systems show pages in sandboxed frames, which have no address to change.
  }
}

/** @type {(head: string[], rows: (Node | string)[][]) => HTMLElement} */
function table(head, rows) {
  const element = make("table", "totals", make("tr", "", ...head.map((text) => make("th", "", text))));
  for (const cells of rows.slice(0, MAX_LISTED)) {
    element.append(make("tr", "", ...cells.map((cell) => make("td", "", cell))));
  }
  if (rows.length > MAX_LISTED) {
    element.append(make("tr", "", make("td", "faint", `… and ${rows.length - MAX_LISTED} more`)));
  }
  return element;
}

/** @type {(id: string, heading: string, texts: string[], className?: string) => void} */
function addTexts(id, heading, texts, className = "") {
  if (!texts.length) return;
  const more = texts.length > MAX_LISTED ? [`… and ${texts.length - MAX_LISTED} more`] : [];
  const blocks = [...texts.slice(0, MAX_LISTED), ...more].map((text) => make("pre", "", text));
  byId(id).append(make("h2", className, `${heading} (${texts.length})`), ...blocks);
}

/**
 * A list that draws only the rows in view, so that its length costs nothing.
 * @template T
 */
class List {
  /**
   * @param {string} id
   * @param {(item: T) => HTMLElement} draw
   * @param {(item: T, key: string) => void} act Gets the key that was pressed, or "Enter" for a click.
   */
  constructor(id, draw, act) {
    this.box = byId(id);
    this.rows = this.box.appendChild(make("div", "rows"));
    this.draw = draw;
    this.act = act;
    /** @type {T[]} */
    this.items = [];
    this.chosen = -1;
    this.box.onscroll = () => this.paint();
    new ResizeObserver(() => this.paint()).observe(this.box);
    this.box.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1, ArrowLeft: 0, ArrowRight: 0, Enter: 0 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.choose(Math.max(0, this.chosen + step), event.key);
    };
  }

  /** @param {T[]} items */
  show(items) {
    this.chosen = items.indexOf(this.items[this.chosen]);
    this.items = items;
    this.rows.style.height = `${items.length * ROW_HEIGHT}px`;
    this.paint();
  }

  /** @type {(index: number, key?: string) => void} */
  choose = (index, key = "") => {
    if (!(index in this.items)) return;
    this.chosen = index;
    const top = index * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.box.clientHeight;
    this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, lowest));
    this.act(this.items[index], key);
    this.paint();
  };

  paint() {
    const first = Math.floor(this.box.scrollTop / ROW_HEIGHT);
    const inView = this.items.slice(first, first + this.box.clientHeight / ROW_HEIGHT + 2);
    const rows = inView.map((item, offset) => {
      const row = this.draw(item);
      row.style.top = `${(first + offset) * ROW_HEIGHT}px`;
      row.role = "treeitem";
      row.ariaSelected = String(first + offset === this.chosen);
      row.onclick = () => this.choose(first + offset, "Enter");
      return row;
    });
    this.rows.replaceChildren(...(this.items.length ? rows : [make("p", "faint row", "\u2003Nothing matches.")]));
  }
}
