// jest: a reporter beside the project's own, and a listener within jest-circus that selects tests
// and reports each as it ends.
//
// The reporter is added to the settings after jest has read them, because `--reporters` would take
// the place of the project's. No path of this run may get into a project's own settings: jest keys
// its cache of compiled files by them.
"use strict";

const { createRequire } = require("module");
const path = require("path");
const records = require("./records.cjs");

const { MAX_CHANGED, task, write } = records;

/** @type {Record<string, string>} */
const KINDS = { passed: "passed", failed: "failed" };

/**
 * @param {string} file
 * @param {any} result One of jest's `AssertionResult`s.
 * @returns {import("./records.cjs").Entry}
 */
function entryOf(file, result) {
  const messages = result.failureMessages ?? [];
  return {
    kind: KINDS[result.status] ?? "skipped",
    file,
    line: result.location?.line,
    suite: result.ancestorTitles.filter(Boolean),
    name: result.title,
    ms: result.duration ?? undefined,
    stack: result.status === "failed" ? messages.join("\n") : undefined,
  };
}

module.exports = class Reporter {
  onRunStart() {
    write({ kind: "begin" });
  }

  /** @type {(test: any, result: any) => void} */
  onTestResult(test, result) {
    const tests = task.list ? [] : result.testResults;
    records.writeAll(tests.map((/** @type {any} */ own) => ({ ...entryOf(test.path, own), recap: true })));
    // jest shows what a file's hooks threw, or what kept it from loading, as the file's own error.
    if (result.testExecError) {
      const kind = result.testResults.length > 0 ? "hook" : "unloadable";
      write({ kind, file: test.path, stack: result.failureMessage ?? result.testExecError.message });
    }
  }

  /** @type {(contexts: unknown, results: any) => void} */
  onRunComplete(_, results) {
    if (results.testResults.length < results.numTotalTestSuites) {
      write({ kind: "cut_short" });
    }
    write({ kind: "end" });
  }
};

/**
 * @param {any} exports Those of jest-config.
 * @param {NodeJS.Module} parent The module that asked for them.
 */
module.exports.wrapConfig = (exports, parent) => ({
  ...exports,
  __esModule: true,
  /** @type {(argv: any, ...rest: any[]) => Promise<any>} */
  async readConfigs(argv, ...rest) {
    if (process.env[records.MARK]) {
      return exports.readConfigs(argv, ...rest);
    }
    process.env[records.MARK] = String(process.pid);
    const read = await exports.readConfigs({ ...argv, ...argumentsOfTask() }, ...rest);
    const global = { ...read.globalConfig, watch: false, watchAll: false };
    global.reporters = [...(global.reporters ?? [["default", {}]]), [__filename, {}]];
    if (task.coverage) {
      global.coverageDirectory = path.join(task.coverage, String(process.pid));
      global.coverageReporters = [["lcovonly", { projectRoot: task.project }]];
    }
    if (records.isNarrowed) {
      Object.assign(global, { coverageThreshold: undefined, passWithNoTests: true });
    }
    if (task.files || task.changed) {
      const files = await wantedFiles(global, read.configs, createRequire(parent.filename));
      // With no path at all, jest would take every file.
      const nonFlagArgs = files.length > 0 ? files : [__filename];
      Object.assign(global, { runTestsByPath: true, findRelatedTests: false, onlyChanged: false, nonFlagArgs });
    }
    return { ...read, globalConfig: Object.freeze(global) };
  },
});

function argumentsOfTask() {
  if (task.list) {
    return { testLocationInResults: true, coverage: false, collectCoverage: false };
  }
  return { testLocationInResults: true, ...(task.coverage && { coverage: true }) };
}

/**
 * The files that jest would run, less those that are not wanted or that no change reaches.
 * @param {any} global
 * @param {any[]} projects
 * @param {NodeJS.Require} requireFromJest
 */
async function wantedFiles(global, projects, requireFromJest) {
  const core = requireFromJest.resolve("@jest/core");
  const { SearchSource } = requireFromJest(core);
  const Runtime = createRequire(core)("jest-runtime").default;
  const changed = (task.changed ?? []).map((file) => path.resolve(task.project, file));
  /** @type {Set<string>} */
  const all = new Set();
  const related = new Set(task.always.map((file) => path.resolve(task.project, file)));
  const unclaimed = new Set(changed);
  for (const project of projects) {
    const context = await Runtime.createContext(project, { maxWorkers: global.maxWorkers, watchman: global.watchman });
    const source = new SearchSource(context);
    // Before jest 30 the second parameter was that of the changed files.
    const found = await source.getTestPaths(global, source.getTestPaths.length > 3 ? project : undefined);
    found.tests.forEach((/** @type {any} */ test) => all.add(test.path));
    for (const file of changed.length <= MAX_CHANGED ? changed : []) {
      for (const test of (await source.findRelatedTests(new Set([file]), false)).tests) {
        related.add(test.path);
        unclaimed.delete(file);
      }
    }
  }
  const wanted = [...all].filter(records.isFileWanted);
  // A file that no test imports may be read in some other way, by any of them.
  if (!task.changed || unclaimed.size > 0) {
    return wanted;
  }
  const reached = wanted.filter((file) => related.has(file));
  write({ kind: "left_out", count: wanted.length - reached.length });
  return reached;
}

/** @param {any} exports Those of jest-circus's runner. */
module.exports.wrapCircus = (exports) => {
  const run = exports.default ?? exports;
  if (run.isWrapped) {
    return exports;
  }
  /** @type {(...parts: any[]) => Promise<any>} */
  const wrapped = (global, project, environment, runtime, file, sendMessage) => {
    const listener = new Listener(file, environment);
    /** @type {(name: string, values: any[]) => void} */
    const send = (name, values) => {
      if (name === "test-case-result") {
        listener.onResult(values[1]);
      }
      sendMessage?.(name, values);
    };
    return run(global, project, environment, runtime, file, send);
  };
  return Object.assign(wrapped, { isWrapped: true });
};

/** Follows one file of tests, in whichever process runs it. */
class Listener {
  /**
   * @param {string} file
   * @param {any} environment
   */
  constructor(file, environment) {
    this.file = file;
    this.environment = environment;
    this.printed = "";
    /** The failed tries of each test that will run again.
     * @type {Map<string, {stack?: string}[]>} */
    this.attempts = new Map();
    /** The line of the test that has just ended.
     * @type {number | undefined} */
    this.line = undefined;

    const own = environment.handleTestEvent?.bind(environment);
    environment.handleTestEvent = (/** @type {any} */ event, /** @type {any} */ state) => {
      this.onEvent(event, state);
      return own?.(event, state);
    };
  }

  /** @type {(event: any, state: any) => void} */
  onEvent(event, state) {
    if (event.name === "run_start") {
      this.tapConsole();
      records.writeAll(this.choose(state.rootDescribeBlock, state));
    } else if (event.name === "test_started") {
      this.printed = "";
      write({ kind: "started", ...this.placeOf(event.test) });
    } else if (event.name === "test_done") {
      this.line = this.lineOf(event.test);
    }
  }

  /**
   * Skips the tests that are not to run, and gives a record for each of the others.
   * @type {(block: any, state: any) => import("./records.cjs").Entry[]}
   */
  choose(block, state) {
    return block.children.flatMap((/** @type {any} */ child) => {
      if (child.type === "describeBlock") {
        return this.choose(child, state);
      }
      const place = this.placeOf(child);
      const titles = [...place.suite, place.name];
      const isWanted = records.isWanted(this.file, titles) && (state.testNamePattern?.test(titles.join(" ")) ?? true);
      if (task.list || !isWanted) {
        child.mode = "skip";
      }
      const entry = task.list ? { kind: "listed", line: this.lineOf(child) } : { kind: "queued" };
      return isWanted ? [{ ...entry, ...place }] : [];
    });
  }

  /** @param {any} test */
  placeOf(test) {
    const suite = [];
    for (let block = test.parent; block.parent; block = block.parent) {
      suite.unshift(block.name);
    }
    return { file: this.file, suite: suite.filter(Boolean), name: test.name };
  }

  /** @param {any} test */
  lineOf(test) {
    const [, afterFile] = String(test.asyncError?.stack).split(`${this.file}:`);
    return afterFile ? parseInt(afterFile, 10) : undefined;
  }

  /** jest keeps what a file prints, but not which of its tests did. */
  tapConsole() {
    const console = this.environment.global.console;
    for (const name of ["log", "info", "debug", "warn", "error"]) {
      const original = console[name];
      // A spy that a set-up file has installed must stay what the tests see.
      if (task.keep_output && typeof original === "function" && !original.mock) {
        console[name] = (/** @type {unknown[]} */ ...values) => {
          this.printed += require("util").format(...values) + "\n";
          original.apply(console, values);
        };
      }
    }
  }

  /** @param {any} result */
  onResult(result) {
    if (task.list) {
      return;
    }
    const entry = entryOf(this.file, result);
    const attempts = this.attempts.get(result.fullName) ?? [];
    const retries = Number(this.environment.global[Symbol.for("RETRY_TIMES")]) || 0;
    // jest reports each try of `jest.retryTimes` as a result, and only the last one counts.
    if (entry.kind === "failed" && result.invocations <= retries) {
      this.attempts.set(result.fullName, [...attempts, { stack: entry.stack }]);
      return;
    }
    this.attempts.delete(result.fullName);
    write({ ...entry, line: this.line ?? entry.line, attempts, output: this.printed });
    this.line = undefined;
  }
}
