// Builds the page from its JSON. Text from tests only ever becomes text nodes.
"use strict";

/**
 * @typedef {"passed" | "skipped" | "failed"} Outcome
 * @typedef {[suite: number, name: string, row: string, outcome: Outcome, seconds: number | null,
 *   texts: [string, string][]]} Test
 * @typedef {{path: string, lines: [number, number, number, number][], source: string | null}} Source
 * @typedef {{message: string, detail?: string, hint?: string}} Problem
 * @typedef {{status: string, headline: string, figures: string, problems: Problem[],
 *   warnings: string[], changes: [string, string[]][], suites: string[][], tests: Test[],
 *   folder: string, files: Source[]}} Data
 * @typedef {{name: string, depth: number, outcome: Outcome, count: number, failed: number,
 *   isOpen: boolean, children: Branch[], test?: Test}} Branch
 */

const ROW_HEIGHT = 26;
/** @type {Outcome[]} From best to worst. */
const OUTCOMES = ["passed", "skipped", "failed"];
const SIGNS = { passed: "✓", skipped: "○", failed: "✕" };
const MAX_LISTED = 2000;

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

/** @param {number | null} seconds */
function time(seconds) {
  if (seconds === null) return "";
  return seconds >= 1 ? `${seconds.toFixed(2)} s` : `${+(seconds * 1000).toPrecision(3)} ms`;
}

/** @param {Test} test */
const title = (test) => test[1] + (/^[[(/ ]|^$/.test(test[2]) ? "" : " ") + test[2];
/** @param {Test} test */
const label = (test) => [...data.suites[test[0]], title(test)].join(" › ");
/** @param {Test} test */
const frameworkOf = (test) => test[5].find(([name]) => name === "Framework")?.[1] ?? "";
const hasFrameworks = new Set(data.tests.map(frameworkOf).filter(Boolean)).size > 1;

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

/**
 * The tree of these tests, which are sorted. The rows of one test share a branch.
 * @param {Test[]} tests
 */
function grow(tests) {
  /** @type {(name: string, depth: number) => Branch} */
  const sprout = (name, depth) => ({
    name, depth, outcome: "passed", count: 0, failed: 0, isOpen: tests.length <= 200, children: [],
  });
  const root = sprout("", -1);
  tests.forEach((test, at) => {
    const hasRows = [tests[at - 1], tests[at + 1]].some((it) => it?.[0] === test[0] && it[1] === test[1]);
    const framework = hasFrameworks ? frameworkOf(test) : "";
    const own = hasRows ? [test[1], `${test[2]} ${framework}`.trim() || test[1]] : [title(test)];
    const path = [...data.suites[test[0]], ...own];
    let branch = root;
    path.forEach((name, depth) => {
      const last = branch.children.at(-1);
      const isShared = last?.name === name && !last.test && depth < path.length - 1;
      if (!isShared) branch.children.push(sprout(name, depth));
      branch = branch.children[branch.children.length - 1];
      if (OUTCOMES.indexOf(test[3]) > OUTCOMES.indexOf(branch.outcome) || branch.count === 0) {
        branch.outcome = test[3];
      }
      branch.count += 1;
      branch.failed += Number(test[3] === "failed");
      branch.isOpen ||= test[3] === "failed";
    });
    branch.test = test;
  });
  return root;
}

/**
 * The open rows, failures first.
 * @type {(branch: Branch, rows?: Branch[]) => Branch[]}
 */
function flatten(branch, rows = []) {
  for (const isFailed of [true, false]) {
    for (const child of branch.children.filter((it) => it.failed > 0 === isFailed)) {
      rows.push(child);
      if (child.isOpen || branch.children.length === 1) flatten(child, rows);
    }
  }
  return rows;
}

/** @param {Test} test */
function showTest(test) {
  const sign = make("span", test[3], `${SIGNS[test[3]]} ${test[3]}`);
  byId("test-details").replaceChildren(
    make("h2", "", title(test)),
    make("div", "faint", sign, ` ${time(test[4])} · ${data.suites[test[0]].join(" › ")}`),
    ...test[5].flatMap(([name, text]) => [make("h3", "", name), make("pre", "", text)]),
  );
}

function setUpTests() {
  let root = grow([]);
  /** @param {Branch} branch */
  const draw = ({ name, depth, outcome, count, failed, isOpen, test }) => {
    const aside = test ? time(test[4]) : failed ? `${failed} of ${count} failed` : String(count);
    const row = make(
      "div",
      "row",
      make("span", "sign faint", test ? "" : isOpen ? "▾" : "▸"),
      make("span", `sign ${outcome}`, SIGNS[outcome]),
      make("span", "name", name),
      make("span", "faint", aside),
    );
    row.style.paddingLeft = `${6 + depth * 16}px`;
    return Object.assign(row, { title: name, ariaLevel: depth + 1, ariaExpanded: test ? null : isOpen });
  };
  /** @type {List<Branch>} */
  const list = new List("test-list", draw, (branch, key) => {
    if (branch.test) return showTest(branch.test);
    branch.isOpen = { Enter: !branch.isOpen, ArrowLeft: false, ArrowRight: true }[key] ?? branch.isOpen;
    list.show(flatten(root));
  });
  const shown = new Set(OUTCOMES);
  /** @type {string[] | undefined} */
  let searchable;
  const refresh = () => {
    const words = byId("test-search").value.toLowerCase().split(/\s+|::/).filter(Boolean);
    /** @param {Test} test */
    const text = (test) => `${label(test)} ${test[5].find(([name]) => name === "Message")?.[1] ?? ""}`;
    if (words.length) searchable ??= data.tests.map((test) => text(test).toLowerCase());
    const matches = data.tests.filter(
      (test, at) => shown.has(test[3]) && words.every((word) => searchable?.[at].includes(word)),
    );
    root = grow(matches);
    list.show(flatten(root));
    list.box.scrollTop = 0;
    list.choose(list.items.findIndex((branch) => branch.test));
  };
  for (const outcome of [...OUTCOMES].reverse()) {
    const count = data.tests.filter((test) => test[3] === outcome).length;
    const toggle = button(`${SIGNS[outcome]} ${count} ${outcome}`, () => {
      if (!shown.delete(outcome)) shown.add(outcome);
      toggle.ariaPressed = String(shown.has(outcome));
      refresh();
    });
    byId("outcomes").append(Object.assign(toggle, { ariaPressed: "true" }));
  }
  byId("test-details").append(make("p", "faint", "Choose a test to see its details."));
  byId("test-search").oninput = refresh;
  refresh();
}

function setUpDurations() {
  const timed = data.tests.filter((test) => test[4] !== null).sort((a, b) => Number(b[4]) - Number(a[4]));
  const names = ["< 1 ms", "1–10 ms", "10–100 ms", "0.1–1 s", "1–10 s", "≥ 10 s"];
  const counts = names.map(() => 0);
  for (const test of timed) {
    counts[[0.001, 0.01, 0.1, 1, 10, Infinity].findIndex((limit) => Number(test[4]) < limit)] += 1;
  }
  const columns = counts.map((count, at) => {
    const column = make("div", "column");
    column.style.height = `${(count / Math.max(...counts)) * 150}px`;
    return make("div", "", String(count), column, make("div", "faint", names[at]));
  });
  const slowest = timed.slice(0, 30).map((test) => {
    const row = button("", () => (openTab("tests"), showTest(test)), "slow");
    const share = Number(test[4]) / (timed[0][4] || 1);
    row.append(make("span", "name", label(test)), bar(share, ""), make("span", "amount", time(test[4])));
    return row;
  });
  const total = timed.reduce((sum, test) => sum + Number(test[4]), 0);
  byId("durations").append(
    make("h2", "", `Tests by duration (${time(total)} in all)`),
    make("div", "histogram", ...columns),
    make("h2", "", "Slowest tests"),
    ...slowest,
  );
}

/** @param {Source} file */
const coveredLines = (file) => file.lines.filter(([, hits]) => hits > 0).length;

/** @param {Source} file */
function showSource(file) {
  const texts = file.source?.replace(/\n$/, "").split("\n") ?? [];
  const lines = new Map(file.lines.map((line) => [line[0], line]));
  const numbers = new Set([...texts.map((_, at) => at + 1), ...lines.keys()]);
  const table = make("table", "");
  for (const number of numbers) {
    const [, hits, taken = 0, branches = 0] = lines.get(number) ?? [];
    const kind = hits === undefined ? "" : hits === 0 ? "missed" : taken < branches ? "partial" : "hit";
    const figures = [String(number), hits === undefined ? "" : `${hits}×`, branches ? `${taken}/${branches}` : ""];
    const cells = figures.map((text) => make("td", "faint", text));
    table.append(make("tr", kind, ...cells, make("td", "", texts[number - 1] ?? "")));
  }
  const note = file.source === null ? " The source file was not found, so only its figures are shown." : "";
  const legend = `${coveredLines(file)} of ${file.lines.length} lines ran. Columns: line, hits, branches taken.`;
  byId("source").replaceChildren(make("h2", "", file.path), make("div", "faint", legend + note), table);
  byId("source").scrollTop = 0;
}

function setUpCoverage() {
  const files = data.files.map((file) => ({ file, share: coveredLines(file) / file.lines.length }));
  /** @param {{file: Source, share: number}} entry */
  const draw = ({ file, share }) => {
    const colour = share >= 0.8 ? "passed" : share >= 0.5 ? "skipped" : "failed";
    const percent = `${(Math.floor(share * 1000 + 1e-9) / 10).toFixed(1)}%`;
    const name = make("span", "name", file.path.slice(data.folder.length));
    const row = make("div", "row", make("span", "sign"), name, bar(share, colour), make("span", "amount", percent));
    return Object.assign(row, { title: file.path });
  };
  const list = new List("file-list", draw, ({ file }) => showSource(file));
  const refresh = () => {
    const text = byId("file-search").value.toLowerCase();
    const matches = files.filter(({ file }) => file.path.toLowerCase().includes(text));
    list.show(byId("worst-first").checked ? matches.sort((a, b) => a.share - b.share) : matches);
    list.choose(0);
  };
  byId("file-search").oninput = byId("worst-first").onchange = refresh;
  refresh();
}

/** @type {(id: string, heading: string, texts: string[], className?: string) => void} */
function addTexts(id, heading, texts, className = "") {
  if (!texts.length) return;
  const more = texts.length > MAX_LISTED ? [`… and ${texts.length - MAX_LISTED} more`] : [];
  const blocks = [...texts.slice(0, MAX_LISTED), ...more].map((text) => make("pre", "", text));
  byId(id).append(make("h2", className, `${heading} (${texts.length})`), ...blocks);
}

function setUpProblems() {
  const texts = data.problems.map((it) => [it.message, it.detail, it.hint].filter(Boolean).join("\n\n"));
  addTexts("problems", "Problems", texts, "failed");
  addTexts("problems", "Warnings", data.warnings, "skipped");
}

const setUpChanges = () => data.changes.forEach(([heading, labels]) => addTexts("changes", heading, labels));

const notes = data.problems.length + data.warnings.length;
const tabs = [
  { id: "tests", name: "Tests", setUp: setUpTests, has: data.tests.length },
  { id: "changes", name: "Changes", setUp: setUpChanges, has: data.changes.some(([, it]) => it.length) },
  { id: "durations", name: "Durations", setUp: setUpDurations, has: data.tests.some((it) => it[4] !== null) },
  { id: "coverage", name: "Coverage", setUp: setUpCoverage, has: data.files.length },
  { id: "problems", name: `${data.problems.length ? "Problems" : "Warnings"} (${notes})`, setUp: setUpProblems, has: notes },
]
  .filter((tab) => tab.has)
  .map((tab) => ({ ...tab, isReady: false, button: button(tab.name, () => openTab(tab.id)) }));

/** @param {string} id */
function openTab(id) {
  for (const tab of tabs) {
    byId(tab.id).hidden = tab.id !== id;
    tab.button.ariaPressed = String(tab.id === id);
    if (tab.id === id && !tab.isReady) {
      tab.isReady = true;
      tab.setUp();
    }
  }
}

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
document.title = `${data.headline}: ${data.figures}`;
Object.assign(byId("headline"), { textContent: data.headline, className: data.status });
byId("figures").textContent = data.figures;
byId("tabs").append(...tabs.map((tab) => tab.button));
// A problem can make every result beside it misleading, so it is seen first.
openTab(tabs.find((tab) => `#${tab.id}` === location.hash)?.id ?? (data.problems.length ? "problems" : tabs[0]?.id));
