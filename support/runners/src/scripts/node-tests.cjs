// node:test, within the process of one file of tests: says which tests the file declares, and
// skips those that are not to run.
//
// Node has no way to list tests, nor before version 22 to tell namesakes in two groups apart. But
// each of its tests is an async resource, and the first one shows us the class that makes the rest.
"use strict";

const { createHook } = require("async_hooks");
const fs = require("fs");
const path = require("path");
const records = require("./records.cjs");

const { task, write } = records;
const file = fs.existsSync(process.argv[1] ?? "") ? fs.realpathSync(path.resolve(process.argv[1])) : "";
process.env[records.MARK] = "node";

/** The ids that lie within some test or group, which must run for them to. */
const onTheWay = new Set(
  (task.ids ?? []).flatMap((id) => id.split("::").map((_, at, parts) => parts.slice(0, at).join("::"))),
);

/** @type {(test: any) => string[]} */
const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), test.name] : []);
/** @param {any} test */
const isGroup = (test) => test.constructor.name === "Suite";

/** @type {(() => string | undefined) | undefined} */
let takeOutput;

/** @param {any} test One that has just been declared. */
function onDeclared(test) {
  const titles = titlesOf(test);
  const place = { file, suite: titles.slice(0, -1), name: test.name };
  const isWanted = records.isWanted(file, titles) || onTheWay.has([records.fromProject(file), ...titles].join("::"));
  // Node has its own reasons to leave a test out, such as `--test-only`.
  const isFiltered = test.filtered || (test.skipped && /does not match|'only' option/.test(test.message ?? ""));
  if (isGroup(test) || isFiltered) {
    return;
  }
  if (isWanted) {
    write({ kind: task.list ? "listed" : "queued", ...place, line: test.loc?.file === file ? test.loc.line : undefined });
  }
  if (task.list || !isWanted) {
    test.fn = () => {};
    test.skipped = true;
    return;
  }
  const run = test.run;
  test.run = function (/** @type {unknown[]} */ ...parts) {
    takeOutput ??= records.tapOutput();
    takeOutput();
    write({ kind: "started", ...place });
    return run.apply(this, parts);
  };
}

/** @param {any} prototype That of Node's class of tests. */
function patch(prototype) {
  const createSubtest = prototype.createSubtest;
  prototype.createSubtest = function (/** @type {unknown[]} */ ...parts) {
    const test = createSubtest.apply(this, parts);
    onDeclared(test);
    return test;
  };
  const postRun = prototype.postRun;
  prototype.postRun = function (/** @type {unknown[]} */ ...parts) {
    const output = this.parent && !isGroup(this) && (task.keep_output || !this.passed) ? takeOutput?.() : undefined;
    if (output) {
      const titles = titlesOf(this);
      write({ kind: "output", file, suite: titles.slice(0, -1), name: this.name, output });
    }
    return postRun.apply(this, parts);
  };
  if (task.list) {
    prototype.createHook = () => {};
  }
}

/** A script of bare assertions is one test, and loading it would run it. */
function isPlainScript() {
  return !/node:test|\b(test|it|describe|suite)\s*[(.]/.test(fs.readFileSync(file, "utf8"));
}

if (file && !records.isFileWanted(file)) {
  write({ kind: "left_out", file, count: task.unaffected.length > 0 ? 1 : 0 });
  process.exit(0);
} else if (file && task.list && isPlainScript()) {
  write({ kind: "listed", file, name: path.basename(file), line: 1 });
  process.exit(0);
} else if (file) {
  const hook = createHook({
    init(_id, type, _trigger, /** @type {any} */ resource) {
      if (type === "Test" && resource.createSubtest) {
        hook.disable();
        patch(Object.getPrototypeOf(resource));
      }
    },
  }).enable();
}
