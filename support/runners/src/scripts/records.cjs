// What the scripts for Node's runners share: the task that testrig has set, and the records that
// it reads while the tests run. Both are files beside this one.
"use strict";

const fs = require("fs");
const path = require("path");
const util = require("util");

/** What is kept of each text. testrig shortens them further. */
const MAX_TEXT = 32000;
/** With more changed files than this, working out what each reaches costs more than it saves. */
const MAX_CHANGED = 200;

/**
 * @typedef {object} Task
 * @property {string} project The folder that the files in ids start at.
 * @property {boolean} list List the tests, and run none.
 * @property {string[] | null} ids Run only these tests, and those in these groups.
 * @property {string[] | null} files Load only these files of tests, and those in these folders.
 * @property {string[]} unaffected Leave these files of tests out.
 * @property {string[] | null} changed Run only the files of tests that import one of these.
 * @property {string[]} always Run these files of tests whatever has changed.
 * @property {string | null} coverage The folder for reports of coverage.
 * @property {boolean} keep_output Keep what passing tests print.
 */

/**
 * @typedef {object} Failure
 * @property {string} [message]
 * @property {string} [stack]
 * @property {string} [expected]
 * @property {string} [actual]
 */

/**
 * The fields that `tools/records.rs` describes.
 * @typedef {Failure & {
 *   kind: string, file?: string, line?: number, suite?: string[], name?: string, ms?: number,
 *   output?: string, attempts?: Failure[], recap?: boolean, count?: number
 * }} Entry
 */

/** @type {Task} */
const task = JSON.parse(fs.readFileSync(path.join(__dirname, "task.json"), "utf8"));
const ids = task.ids && new Set(task.ids);
const files = task.files && new Set(task.files);
const unaffected = new Set(task.unaffected);

/** The variable that tells a runner's descendants that they are a test's business, and not ours. */
const MARK = `TESTRIG_INSIDE_${path.basename(__dirname).replace(/\W/g, "_")}`;

/** @type {number | undefined} */
let descriptor;

/** @param {Entry[]} entries */
function writeAll(entries) {
  /** Half of a surrogate pair is not valid in JSON, and a Buffer replaces it.
   * @type {(key: string, value: unknown) => unknown} */
  const bounded = (_, value) =>
    typeof value === "string" ? Buffer.from(value.slice(0, MAX_TEXT)).toString() : value;
  descriptor ??= fs.openSync(path.join(__dirname, "records.ndjson"), "a");
  // One write keeps the lines of several processes apart.
  fs.writeSync(descriptor, entries.map((entry) => JSON.stringify(entry, bounded) + "\n").join(""));
}

/** @param {Entry} entry */
function write(entry) {
  writeAll([entry]);
}

/** @param {string} file */
function fromProject(file) {
  return path.relative(task.project, file).split(path.sep).join("/");
}

/**
 * Whether `names` has the name that `parts` make up, or that of a group or folder around it.
 * @param {Set<string>} names
 * @param {string[]} parts
 * @param {string} separator
 */
function hasPrefix(names, parts, separator) {
  return parts.some((_, last) => names.has(parts.slice(0, last + 1).join(separator)));
}

/**
 * Whether a test is to run.
 * @param {string} file
 * @param {string[]} titles Those of its groups, and its own.
 */
function isWanted(file, titles) {
  return !ids || hasPrefix(ids, [fromProject(file), ...titles], "::");
}

/**
 * Whether a file of tests is to be loaded.
 * @param {string} file
 */
function isFileWanted(file) {
  const own = fromProject(file);
  const isNamed = !files || hasPrefix(files, own.split("/"), "/");
  return isNamed && !unaffected.has(own);
}

/**
 * Our scripts stand between the runner and a test, in a folder that is gone after the run.
 * @param {string} stack
 */
function withoutOwnFrames(stack) {
  return stack
    .split("\n")
    .filter((line) => !line.includes(__dirname))
    .join("\n");
}

/**
 * @param {any} error Whatever a test threw.
 * @returns {Failure}
 */
function describe(error) {
  /** @param {unknown} value */
  const show = (value) => util.inspect(value, { depth: 8, sorted: true });
  const compares = error?.expected !== undefined && show(error.expected) !== show(error.actual);
  return {
    message: error?.message ? `${error.name ?? "Error"}: ${error.message}` : show(error),
    stack: typeof error?.stack === "string" ? withoutOwnFrames(error.stack) : undefined,
    expected: compares ? show(error.expected) : undefined,
    actual: compares ? show(error.actual) : undefined,
  };
}

/**
 * Copies the text that this process prints. Each call of the result gives what is new.
 * @returns {() => string | undefined}
 */
function tapOutput() {
  let printed = "";
  for (const stream of [process.stdout, process.stderr]) {
    /** @type {(...parts: any[]) => boolean} */
    const original = stream.write.bind(stream);
    stream.write = (/** @type {any[]} */ ...parts) => {
      if (typeof parts[0] === "string" && printed.length < MAX_TEXT) {
        printed += parts[0];
      }
      return original(...parts);
    };
  }
  return () => {
    const taken = printed;
    printed = "";
    return taken || undefined;
  };
}

module.exports = {
  MARK,
  MAX_CHANGED,
  MAX_TEXT,
  /** Whether only some tests run, so that the project's own coverage thresholds cannot hold. */
  isNarrowed: task.list || Boolean(ids || files || task.changed || unaffected.size),
  describe,
  fromProject,
  isFileWanted,
  isWanted,
  tapOutput,
  task,
  write,
  writeAll,
};
