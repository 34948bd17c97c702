// Puts the tabs together, and follows the link in the page's address.
/* global byId, data, make, button, linkTo, addTexts, table */
/* global setUpTests, setUpProjects, setUpDurations, setUpCoverage */
"use strict";

/**
 * @typedef {(place: URLSearchParams) => void} Follow
 * @typedef {{id: string, name: string, has: unknown, setUp: () => Follow | void}} Tab
 */

function setUpProblems() {
  const texts = data.problems.map(({ message, detail, hint }) => [message, detail, hint].filter(Boolean).join("\n\n"));
  addTexts("problems", "Problems", texts, "failed");
  addTexts("problems", "Warnings", data.warnings, "skipped");
}

function setUpChanges() {
  for (const [heading, labels] of data.changes) addTexts("changes", heading, labels);
  if (!data.coverage_changes.length) return;
  const paths = new Set(data.files.map((file) => file.path));
  const rows = data.coverage_changes.map(([file, change]) => [
    paths.has(file) ? linkTo({ file }, file) : file || "All files",
    change,
  ]);
  byId("changes").append(make("h2", "", "Coverage since the baseline"), table(["File", "Lines"], rows));
}

const noteCount = data.problems.length + data.warnings.length;
const hasChanges = data.coverage_changes.length || data.changes.some(([, labels]) => labels.length);
/** @type {Tab[]} */
const allTabs = [
  { id: "tests", name: "Tests", setUp: setUpTests, has: data.tests.length },
  { id: "projects", name: "Projects", setUp: setUpProjects, has: data.projects.length },
  { id: "coverage", name: "Coverage", setUp: setUpCoverage, has: data.files.length },
  { id: "changes", name: "Changes", setUp: setUpChanges, has: hasChanges },
  { id: "durations", name: "Durations", setUp: setUpDurations, has: data.tests.some((test) => test[4] !== null) },
  { id: "problems", name: `${data.problems.length ? "Problems" : "Warnings"} (${noteCount})`, setUp: setUpProblems, has: noteCount },
];
const tabs = allTabs.filter((tab) => tab.has).map((tab) => ({ ...tab, button: button(tab.name, () => openTab(tab.id)) }));
/** @type {Map<string, Follow | void>} The tabs that have been set up, each on its first opening. */
const readyTabs = new Map();

/** @param {string} id */
function openTab(id) {
  for (const tab of tabs) {
    byId(tab.id).hidden = tab.id !== id;
    tab.button.ariaPressed = String(tab.id === id);
    if (tab.id === id && !readyTabs.has(id)) readyTabs.set(id, tab.setUp());
  }
}

/**
 * Shows what `#coverage`, `#test=…`, `#project=…` or `#file=…&line=…` names, if the page has it.
 * @param {string} hash
 */
function follow(hash) {
  const place = new URLSearchParams(hash.slice(1));
  const isOfTests = place.has("test") || place.has("project");
  const id = place.has("file") ? "coverage" : isOfTests ? "tests" : hash.slice(1);
  if (!tabs.some((tab) => tab.id === id)) return false;
  openTab(id);
  const show = readyTabs.get(id);
  if (show) show(place);
  return true;
}

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
addEventListener("hashchange", () => follow(location.hash));
// A link to what the address already names changes nothing there, but must still open its tab.
addEventListener("click", ({ target }) => {
  const link = target instanceof Element ? target.closest("a") : null;
  if (link?.hash === location.hash) follow(link.hash);
});
document.title = `${data.headline}: ${data.figures}`;
Object.assign(byId("headline"), { textContent: data.headline, className: data.status });
byId("figures").textContent = data.figures;
byId("tabs").append(...tabs.map((tab) => tab.button));
// A problem can make every result beside it misleading, so it is seen first.
if (!follow(location.hash)) openTab(data.problems.length ? "problems" : tabs[0]?.id);
