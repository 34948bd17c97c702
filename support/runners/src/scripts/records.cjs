// Appends one JSON record per line to the file that testrig reads while the tests run.
"use strict";

const fs = require("fs");
const path = require("path");
const util = require("util");

/**
 * @typedef {object} Entry
 * @property {"begin" | "end" | "passed" | "failed" | "skipped" | "unloadable" | "hook"} kind
 * @property {string} [file]
 * @property {number} [line]
 * @property {string[]} [suite]
 * @property {string} [name]
 * @property {number} [ms]
 * @property {string} [message]
 * @property {string} [stack]
 * @property {string} [expected]
 * @property {string} [actual]
 */

/** @param {Entry} entry */
exports.write = (entry) => {
  /** @type {(key: string, value: unknown) => unknown} */
  const bounded = (_, value) =>
    typeof value === "string" ? Buffer.from(value.slice(0, 8000)).toString() : value;
  fs.appendFileSync(path.join(__dirname, "records.ndjson"), JSON.stringify(entry, bounded) + "\n");
};

/**
 * @param {any} error Whatever a test threw.
 * @returns {Pick<Entry, "message" | "stack" | "expected" | "actual">}
 */
exports.describe = (error) => {
  /** @param {unknown} value */
  const show = (value) => util.inspect(value, { depth: 8, sorted: true });
  const compares = error?.expected !== undefined && show(error.expected) !== show(error.actual);
  return {
    message: error?.message ? `${error.name ?? "Error"}: ${error.message}` : show(error),
    stack: typeof error?.stack === "string" ? error.stack : undefined,
    expected: compares ? show(error.expected) : undefined,
    actual: compares ? show(error.actual) : undefined,
  };
};
