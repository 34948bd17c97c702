// A node:test reporter that writes testrig's records and prints nothing.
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
  /** @type {{name: string, file?: string, hasResults: boolean}[]} */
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
      const kind = isSkipped ? "skipped" : error ? "failed" : "passed";
      const file = asPath(open[0]?.file ?? data.file);
      const suite = open.slice(0, data.nesting).map((parent) => parent.name);
      const place = { file, line: file === asPath(data.file) ? data.line : undefined, suite, ms };
      const failure = kind === "failed" ? describe(error.cause ?? error) : {};
      if (data.nesting === 0 && path.resolve(data.name) === file) {
        const stack = error && errorOutput.get(file);
        if (isPlainScript(file) && isFileWanted(file) && !task.list) {
          write({ kind, file, name: path.basename(file), ms, stack });
        } else if (error) {
          write({ kind: "unloadable", file, stack });
        }
      } else if (data.details.type !== "suite" && !open[data.nesting]?.hasResults) {
        // A test whose subtests were all skipped still has an outcome of its own.
        open.slice(0, data.nesting).forEach((parent) => (parent.hasResults ||= !isSkipped));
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
