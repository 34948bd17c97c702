// Loaded into every Node process of a run, through NODE_OPTIONS. It finds out whether the process
// is a test runner, and if so has it report to testrig. So no command line needs to be in reach.
"use strict";

const Module = require("module");
const path = require("path");

// This is `MARK` of records.cjs, which most processes need not load.
const mark = `TESTRIG_INSIDE_${path.basename(__dirname).replace(/\W/g, "_")}`;
const owner = process.env[mark];
const entry = (process.argv[1] ?? "").replace(/\\/g, "/");

/**
 * Hands a module's exports to `replace` whenever something loads it.
 * @param {(request: string) => boolean} isMeant
 * @param {(exports: any, parent: NodeJS.Module) => any} replace
 */
function intercept(isMeant, replace) {
  /** @type {any} */
  const loader = Module;
  const load = loader._load;
  loader._load = (/** @type {string} */ request, /** @type {any[]} */ ...rest) => {
    const exports = load.call(loader, request, ...rest);
    return isMeant(request) ? replace(exports, rest[0]) : exports;
  };
}

function interceptCircus() {
  intercept(
    (request) => /jest-circus[\\/](build[\\/])?runner\.js$/.test(request) && path.isAbsolute(request),
    (exports) => require("./jest.cjs").wrapCircus(exports),
  );
}

/** @param {string[]} words Arguments to add, before a `--`. */
function addArguments(words) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...words);
}

if (owner) {
  // A runner that a test starts is that test's business. Only jest's own workers are ours.
  const isOwnWorker = [process.pid, process.ppid].includes(Number(owner));
  if (isOwnWorker && (entry.includes("/jest-worker/") || !require("worker_threads").isMainThread)) {
    interceptCircus();
  }
} else if (process.env.NODE_TEST_CONTEXT) {
  require("./node-tests.cjs");
} else if (/\/(\.?bin\/vitest|vitest\/vitest\.mjs)$/.test(entry)) {
  process.env[mark] = "vitest";
  addArguments(require("./vitest.cjs").argumentsFor(process.argv));
} else if (/\/\.?bin\/_?mocha(\.js)?$/.test(entry)) {
  // mocha may start itself again with these, so it is the plug-in that sets the mark.
  const plugin = path.join(__dirname, "mocha.cjs");
  if (!process.argv.includes(plugin)) {
    // A worker's tests are out of the plug-in's reach.
    addArguments(["--require", plugin, ...(require("./records.cjs").isNarrowed ? ["--no-parallel"] : [])]);
  }
} else {
  // jest is started in many ways, but each of them reads its settings.
  interceptCircus();
  intercept(
    (request) => request === "jest-config",
    (exports, parent) => require("./jest.cjs").wrapConfig(exports, parent),
  );
}
