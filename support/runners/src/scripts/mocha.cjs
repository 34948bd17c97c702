// mocha: a plug-in for `--require`, so that the project's own reporter stays.
"use strict";

const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const records = require("./records.cjs");

const { task, write } = records;
// In parallel mode each worker loads this too, and the main process hears of its tests.
const isMain = !process.env[records.MARK];
process.env[records.MARK] = "mocha";

/**
 * @typedef {object} Runnable
 * @property {string} type
 * @property {string} title
 * @property {string} [file]
 * @property {number} [duration]
 * @property {() => string[]} titlePath
 */

/** The line at which each test was declared, when they are listed.
 * @type {WeakMap<object, number>} */
const lines = new WeakMap();

/** @param {Runnable} test */
function placeOf(test) {
  return { file: test.file, suite: test.titlePath().slice(0, -1), name: test.title };
}

if (isMain) {
  // With options for Node, mocha starts itself again, from another of its files.
  const entry = fs.realpathSync(process.argv[1]);
  const exported = createRequire(entry)(path.basename(path.dirname(entry)) === "cli" ? "../.." : "..");
  const Mocha = exported.default ?? exported;
  const loadFiles = Mocha.prototype.loadFilesAsync;
  // A `spec` in the settings adds to the paths on the command line, so they are narrowed here.
  Mocha.prototype.loadFilesAsync = function (/** @type {unknown[]} */ ...parts) {
    const setup = [this.options.file ?? []].flat().map((/** @type {string} */ file) => path.resolve(file));
    const all = this.files.length;
    this.files = this.files.filter((/** @type {string} */ file) => setup.includes(file) || records.isFileWanted(file));
    if (task.unaffected.length > 0) {
      write({ kind: "left_out", count: all - this.files.length });
    }
    return loadFiles.apply(this, parts);
  };
  if (task.list) {
    // mocha keeps no line for a test, but the stack has it while the test is declared.
    const addTest = Mocha.Suite.prototype.addTest;
    Mocha.Suite.prototype.addTest = function (/** @type {Runnable} */ test) {
      lines.set(test, parseInt(String(new Error().stack).split(`${test.file}:`)[1], 10));
      return addTest.call(this, test);
    };
  }
}

/**
 * Takes out the tests that are not to run, and gives a record for each of the others.
 * @type {(suite: any, runner: any) => import("./records.cjs").Entry[]}
 */
function choose(suite, runner) {
  suite.tests = suite.tests.filter((/** @type {Runnable} */ test) => {
    // Only the runner knows its `--grep`, and it answers for whatever it can count.
    const passesGrep = runner.grepTotal({ eachTest: (/** @type {Function} */ count) => count(test) }) > 0;
    return passesGrep && records.isWanted(test.file ?? "", test.titlePath());
  });
  const kind = task.list ? "listed" : "queued";
  const own = suite.tests.map((/** @type {Runnable} */ test) => ({ kind, ...placeOf(test), line: lines.get(test) || undefined }));
  if (task.list) {
    suite.tests = [];
  }
  return [...own, ...suite.suites.flatMap((/** @type {any} */ inner) => choose(inner, runner))];
}

/** mocha calls this with its runner, before any test. @this {any} */
exports.mochaGlobalSetup = function () {
  if (!isMain) {
    return;
  }
  const takeOutput = records.tapOutput();
  /** @type {import("./records.cjs").Failure[]} */
  let attempts = [];
  /** @type {(kind: string) => (test: Runnable, error?: unknown) => void} */
  const report = (kind) => (test, error) => {
    // A dry run says that every test has passed.
    if (!this._opts?.dryRun) {
      const failure = kind === "failed" ? records.describe(error) : {};
      const own = test.type === "hook" ? "hook" : kind;
      write({ kind: own, ...placeOf(test), ms: test.duration, output: takeOutput(), attempts, ...failure });
    }
    attempts = [];
  };
  write({ kind: "begin" });
  // By then, `.only` has been applied.
  this.on("start", () => records.writeAll(choose(this.suite, this)));
  this.on("test", (/** @type {Runnable} */ test) => {
    takeOutput();
    write({ kind: "started", ...placeOf(test) });
  });
  this.on("retry", (/** @type {Runnable} */ _, /** @type {unknown} */ error) => attempts.push(records.describe(error)));
  // These come before the project's reporter prints its own line.
  this.prependListener("pass", report("passed"));
  this.prependListener("fail", report("failed"));
  this.prependListener("pending", report("skipped"));
  this.on("end", () => write({ kind: "end" }));
};
