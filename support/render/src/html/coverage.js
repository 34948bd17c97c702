// The tab of coverage: a tree of folders with their figures, and each file's source.
/* global byId, data, make, bar, cutInMiddle, linkTo, remember, table, List */
/* exported setUpCoverage */
"use strict";

/**
 * @typedef {[covered: number, valid: number]} Ratio
 * @typedef {{name: string, path: string, depth: number, isOpen: boolean, children: Entry[],
 *   lines: Ratio, branches: Ratio, methods: Ratio, file?: Source}} Entry A folder or a file.
 */

const MEASURES = /** @type {const} */ (["lines", "branches", "methods"]);
/** With more files than this, only the outermost folders start open. */
const FEW_FILES = 40;

/** @type {(ratio: Ratio) => string} Rounded down, as in the terminal. */
const percent = ([covered, valid]) => (valid ? `${(Math.floor((covered * 1000) / valid) / 10).toFixed(1)}%` : "–");
/** @type {(ratio: Ratio) => string} */
const figure = (ratio) => (ratio[1] ? `${percent(ratio)} (${ratio[0]}/${ratio[1]})` : "–");
/** @type {(entry: Entry) => number} */
const shareOf = (entry) => entry.lines[0] / (entry.lines[1] || 1);

/** @type {(name: string, path: string) => Entry} */
const newEntry = (name, path) => ({
  name, path, depth: -1, isOpen: false, children: [], lines: [0, 0], branches: [0, 0], methods: [0, 0],
});

/** @type {(file: Source, onlyChanged: boolean) => Entry} */
function fileEntry(file, onlyChanged) {
  const entry = newEntry(file.path.slice(file.path.lastIndexOf("/") + 1), file.path);
  const changed = new Set(file.changed);
  for (const [number, hits, taken, branches] of file.lines) {
    if (onlyChanged && !changed.has(number)) continue;
    entry.lines[0] += Number(hits > 0);
    entry.lines[1] += 1;
    entry.branches[0] += taken;
    entry.branches[1] += branches;
  }
  return { ...entry, file, methods: onlyChanged ? [0, 0] : file.methods };
}

/**
 * The tree of these files, with each folder's totals.
 * @param {Entry[]} files
 */
function growFolders(files) {
  const root = newEntry("", data.folder);
  const folders = new Map([["", root]]);
  for (const file of files) {
    const chain = [root];
    let path = "";
    for (const name of file.path.slice(data.folder.length).split("/").slice(0, -1)) {
      path += `${name}/`;
      let folder = folders.get(path);
      if (!folder) {
        folder = newEntry(name, data.folder + path);
        folders.set(path, folder);
        chain[chain.length - 1].children.push(folder);
      }
      chain.push(folder);
    }
    chain[chain.length - 1].children.push(file);
    for (const folder of chain) {
      for (const measure of MEASURES) {
        folder[measure][0] += file[measure][0];
        folder[measure][1] += file[measure][1];
      }
    }
  }
  return root;
}

/**
 * Joins each folder with its only subfolder, sorts, and opens what should start open.
 * @type {(folder: Entry, order: (one: Entry, other: Entry) => number, isSmall: boolean) => void}
 */
function arrange(folder, order, isSmall) {
  for (const child of folder.children) {
    while (child.children.length === 1 && !child.children[0].file) {
      const [inner] = child.children;
      Object.assign(child, { name: `${child.name}/${inner.name}`, path: inner.path, children: inner.children });
    }
    child.depth = folder.depth + 1;
    child.isOpen = isSmall || child.depth === 0;
    arrange(child, order, isSmall);
  }
  folder.children.sort(order);
}

/** @type {(folder: Entry, rows?: Entry[]) => Entry[]} */
function openRows(folder, rows = []) {
  for (const child of folder.children) {
    rows.push(child);
    if (child.isOpen) openRows(child, rows);
  }
  return rows;
}

/** @param {Entry} entry */
function drawEntry(entry) {
  const share = shareOf(entry);
  const colour = share >= 0.8 ? "passed" : share >= 0.5 ? "skipped" : "failed";
  const amounts = MEASURES.map((measure) => make("span", `amount ${measure}`, percent(entry[measure])));
  const sign = make("span", "sign faint", entry.file ? "" : entry.isOpen ? "▾" : "▸");
  const row = make("div", "row", sign, cutInMiddle(entry.name), bar(share, colour), ...amounts);
  row.style.paddingLeft = `${6 + entry.depth * 14}px`;
  return Object.assign(row, { title: entry.path, ariaLevel: entry.depth + 1, ariaExpanded: entry.file ? null : entry.isOpen });
}

/** @type {(entry: Entry, onlyChanged: boolean) => HTMLElement[]} */
function heading(entry, onlyChanged) {
  const measured = MEASURES.filter((measure) => entry[measure][1] > 0);
  const figures = measured.map((measure) => `${figure(entry[measure])} of ${onlyChanged ? "changed " : ""}${measure}`);
  const name = entry.path ? linkTo({ file: entry.path }, entry.path) : "All files";
  return [make("h2", "", name), make("div", "faint", figures.join(" · "))];
}

/** @type {(folder: Entry, onlyChanged: boolean) => void} */
function showFolder(folder, onlyChanged) {
  const rows = folder.children.map((child) => [
    linkTo({ file: child.path }, child.file ? child.name : `${child.name}/`),
    ...MEASURES.map((measure) => figure(child[measure])),
  ]);
  byId("source").replaceChildren(...heading(folder, onlyChanged), table(["Name", "Lines", "Branches", "Methods"], rows));
}

/** @type {(entry: Entry, file: Source, onlyChanged: boolean) => void} */
function showSource(entry, file, onlyChanged) {
  const texts = file.source?.replace(/\n$/, "").split("\n") ?? [];
  const lines = new Map(file.lines.map((line) => [line[0], line]));
  const changed = new Set(file.changed);
  const source = make("table", "source");
  for (const number of new Set([...texts.map((_, index) => index + 1), ...lines.keys()])) {
    const [, hits, taken = 0, branches = 0] = lines.get(number) ?? [];
    const kind = hits === undefined ? "" : hits === 0 ? "missed" : taken < branches ? "partial" : "hit";
    const link = linkTo({ file: file.path, line: String(number) }, String(number));
    const figures = [link, hits === undefined ? "" : `${hits}×`, branches ? `${taken}/${branches}` : ""];
    const row = make("tr", kind, ...figures.map((text) => make("td", "faint", text)), make("td", "", texts[number - 1] ?? ""));
    row.id = `line-${number}`;
    row.classList.toggle("changed", changed.has(number));
    source.append(row);
  }
  const notes = ["Columns: line, hits, branches taken."];
  if (changed.size) notes.push("A blue bar marks each changed line that can be covered.");
  if (file.is_unmeasured) notes.push("No report mentions this file, so its changed lines count as uncovered.");
  if (file.source === null) notes.push("Its source is not in the project, so only its figures are shown.");
  byId("source").replaceChildren(...heading(entry, onlyChanged), make("div", "faint", notes.join(" ")), source);
  if (onlyChanged) source.querySelector(".changed.missed, .changed")?.scrollIntoView({ block: "center" });
}

/**
 * Opens the folders down to a path, and returns its entry.
 * @type {(folder: Entry, path: string) => Entry | undefined}
 */
function revealPath(folder, path) {
  for (const child of folder.children) {
    if (child.path === path) return child;
    if (!child.file && path.startsWith(child.path)) {
      child.isOpen = true;
      return revealPath(child, path);
    }
  }
  return undefined;
}

/** @returns {(place: URLSearchParams) => void} What shows the file or the folder that a link names. */
function setUpCoverage() {
  const onlyChanged = byId("only-changed");
  onlyChanged.checked = data.files.some((file) => file.changed.length);
  byId("only-changed-label").hidden = !data.has_diff;
  let root = growFolders([]);

  /** @param {Entry} entry */
  const show = (entry) => {
    byId("source").scrollTop = 0;
    if (entry.file) showSource(entry, entry.file, onlyChanged.checked);
    else showFolder(entry, onlyChanged.checked);
  };
  /** @type {List<Entry>} */
  const list = new List("file-list", drawEntry, (entry, key) => {
    if (key) remember({ file: entry.path });
    entry.isOpen = { Enter: !entry.isOpen, ArrowLeft: false, ArrowRight: true }[key] ?? entry.isOpen;
    list.show(openRows(root));
    show(entry);
  });

  const refresh = () => {
    const text = byId("file-search").value.toLowerCase();
    // A file that no report mentions is part of the diff, and not of the whole.
    const counted = data.files.filter((file) => (onlyChanged.checked ? file.changed.length : !file.is_unmeasured));
    const matches = counted.filter((file) => file.path.toLowerCase().includes(text));
    root = growFolders(matches.map((file) => fileEntry(file, onlyChanged.checked)));
    /** @type {(one: Entry, other: Entry) => number} */
    const order = byId("worst-first").checked
      ? (one, other) => shareOf(one) - shareOf(other)
      : (one, other) => Number(Boolean(one.file)) - Number(Boolean(other.file)) || (one.name < other.name ? -1 : 1);
    arrange(root, order, matches.length <= FEW_FILES);
    list.show(openRows(root));
    list.box.scrollTop = 0;
    if (matches.length === 1) list.choose(list.items.length - 1);
    else show(root);
  };
  byId("file-search").oninput = refresh;
  byId("worst-first").onchange = refresh;
  onlyChanged.onchange = refresh;
  refresh();

  return (place) => {
    const path = place.get("file");
    if (path === null) return;
    if (!revealPath(root, path)) {
      byId("file-search").value = "";
      onlyChanged.checked = data.files.some((file) => file.path === path && file.is_unmeasured);
      refresh();
    }
    const entry = revealPath(root, path);
    list.show(openRows(root));
    list.choose(list.items.findIndex((item) => item === entry));
    const line = document.getElementById(`line-${place.get("line")}`);
    line?.classList.add("linked");
    line?.scrollIntoView({ block: "center" });
  };
}
