// A node:test reporter that writes testrig's records and prints nothing.
//
// Node tells of a test's start before its subtests, and of its result after them. A test with
// subtests becomes a group, so that nothing counts twice.
"use strict";

const fs = require("fs");
const path = require("path");
const { fileURLToPath } = require("url");
const { describe, isFileWanted, task, write } = require("./records.cjs");

/**
 * Node reports a file as one test if the file reports none. That is a result only where the file
 * is a plain script of assertions: otherwise its tests were filtered out or never loaded.
 * @param {string} file
 */
function isPlainScript(file) {
  return fs.existsSync(file) && !fs.readFileSync(file, "utf8").includes("node:test");
}

/** Some versions of Node give the URL of an ES module. @param {string} [file] */
function asPath(file = "") {
  return file.startsWith("file:") ? fileURLToPath(file) : file;
}

/** @param {AsyncIterable<{type: string, data: any}>} events */
module.exports = async function* report(events) {
  /** The test under way and those around it, the outermost first.
   * @type {{name: string, file?: string, hasResults: boolean}[]} */
  const open = [];
  /** @type {Map<string, string>} */
  const errorOutput = new Map();
  write({ kind: "begin" });
  for await (const { type, data } of events) {
    if (type === "test:stderr") {
      const file = path.resolve(data.file);
      errorOutput.set(file, ((errorOutput.get(file) ?? "") + data.message).slice(-8000));
    } else if (type === "test:start") {
      open.length = Math.min(open.length, data.nesting);
      open.push({ name: data.name, file: data.file, hasResults: false });
    } else if (type === "test:pass" || type === "test:fail") {
      const { error, duration_ms: ms } = data.details;
      const isSkipped = data.skip !== undefined || data.todo !== undefined;
      let kind = "passed";
      if (isSkipped) {
        kind = "skipped";
      } else if (error) {
        kind = "failed";
      }
      const file = asPath(open[0]?.file ?? data.file);
      const suite = open.slice(0, data.nesting).map((parent) => parent.name);
      const place = { file, line: file === asPath(data.file) ? data.line : undefined, suite, ms };
      const failure = kind === "failed" ? describe(error.cause ?? error) : {};
      const isWholeFile = data.nesting === 0 && path.resolve(data.name) === file;
      if (isWholeFile) {
        const stack = error && errorOutput.get(file);
        if (isPlainScript(file) && isFileWanted(file) && !task.list) {
          write({ kind, file, name: path.basename(file), ms, stack });
        } else if (error) {
          write({ kind: "unloadable", file, stack });
        }
      } else if (data.details.type !== "suite" && !open[data.nesting]?.hasResults) {
        // A test whose subtests were all skipped still has an outcome of its own.
        for (const parent of open.slice(0, data.nesting)) {
          parent.hasResults ||= !isSkipped;
        }
        if (!task.list) {
          write({ kind, ...place, name: data.name, ...failure });
        }
      } else {
        // Its subtests stand for it, but for a failure of its own.
        write({ kind: "group", ...place, name: data.name });
        if (kind === "failed" && error.failureType !== "subtestsFailed") {
          write({ kind: "hook", ...place, name: data.name, ...failure });
        }
      }
    }
  }
  write({ kind: "end" });
  yield "";
};
