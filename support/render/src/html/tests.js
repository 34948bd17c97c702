// The tabs of results: the tree of tests, their projects and their durations.
/* global byId, data, make, button, bar, cutInMiddle, linkTo, remember, table, List */
/* exported setUpTests, setUpProjects, setUpDurations */
"use strict";

/**
 * @typedef {{name: string, depth: number, outcome: Outcome, count: number, failed: number,
 *   isOpen: boolean, children: Branch[], test?: Test}} Branch
 */

/** @type {Outcome[]} From best to worst. */
const OUTCOMES = ["passed", "skipped", "failed"];
const SIGNS = { passed: "✓", skipped: "○", failed: "✕" };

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
/** @type {(test: Test) => string} What a link names a test by. */
const keyOf = (test) => [...data.suites[test[0]], `${title(test)} ${frameworkOf(test)}`.trim()].join("::");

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
    const hasRows = [tests[at - 1], tests[at + 1]].some((other) => other?.[0] === test[0] && other[1] === test[1]);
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
    for (const child of branch.children.filter((child) => child.failed > 0 === isFailed)) {
      rows.push(child);
      if (child.isOpen || branch.children.length === 1) flatten(child, rows);
    }
  }
  return rows;
}

/**
 * Opens the branches down to a test, and returns its own.
 * @type {(branch: Branch, test: Test) => Branch | undefined}
 */
function reveal(branch, test) {
  if (branch.test === test) return branch;
  for (const child of branch.children) {
    const found = reveal(child, test);
    if (found) {
      branch.isOpen = true;
      return found;
    }
  }
  return undefined;
}

/**
 * A location links to its line, if the page has that file.
 * @type {(name: string, text: string) => Node | string}
 */
function detail(name, text) {
  const [, file, line] = (name === "Location" && /^(.*):(\d+)$/.exec(text)) || [];
  return data.files.some(({ path }) => path === file) ? linkTo({ file, line }, text) : text;
}

/** @param {Test} test */
function showTest(test) {
  const sign = make("span", test[3], `${SIGNS[test[3]]} ${test[3]}`);
  const facts = [time(test[4]), data.suites[test[0]].join(" › ")].filter(Boolean).join(" · ");
  byId("test-details").replaceChildren(
    make("h2", "", linkTo({ test: keyOf(test) }, title(test))),
    make("div", "faint", sign, ` ${facts}`),
    ...test[5].flatMap(([name, text]) => [make("h3", "", name), make("pre", "", detail(name, text))]),
  );
}

/** @returns {(place: URLSearchParams) => void} What shows the test or the project that a link names. */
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
      cutInMiddle(name),
      make("span", "faint", aside),
    );
    row.style.paddingLeft = `${6 + depth * 16}px`;
    return Object.assign(row, { title: name, ariaLevel: depth + 1, ariaExpanded: test ? null : isOpen });
  };
  /** @type {List<Branch>} */
  const list = new List("test-list", draw, (branch, key) => {
    if (branch.test) {
      if (key) remember({ test: keyOf(branch.test) });
      return showTest(branch.test);
    }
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

  return (place) => {
    const project = place.get("project");
    const test = data.tests.find((test) =>
      project === null ? keyOf(test) === place.get("test") : data.suites[test[0]][0] === project,
    );
    if (!test) return;
    byId("test-search").value = "";
    OUTCOMES.forEach((outcome) => shown.add(outcome));
    for (const toggle of Array.from(byId("outcomes").children)) toggle.ariaPressed = "true";
    refresh();
    const branch = reveal(root, test);
    list.show(flatten(root));
    list.choose(list.items.findIndex((item) => item === branch));
  };
}

function setUpProjects() {
  const rows = data.projects.map(([project, passed, failed, skipped]) => [
    project === "." ? project : linkTo({ project }, project),
    String(passed),
    make("span", failed ? "failed" : "", String(failed)),
    String(skipped),
  ]);
  byId("projects").append(make("h2", "", "Tests by project"), table(["Project", "Passed", "Failed", "Skipped"], rows));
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
    const row = Object.assign(linkTo({ test: keyOf(test) }, ""), { className: "slow" });
    const share = Number(test[4]) / (timed[0][4] || 1);
    row.append(cutInMiddle(label(test)), bar(share, ""), make("span", "amount", time(test[4])));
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
