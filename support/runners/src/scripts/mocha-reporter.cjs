// Mocha takes one reporter, so this one writes both testrig's records and lines for people.
"use strict";

const { describe, write } = require("./records.cjs");

/**
 * @typedef {object} Runnable
 * @property {string} type
 * @property {string} title
 * @property {string} [file]
 * @property {number} [duration]
 * @property {() => string[]} titlePath
 */

/** @param {import("events").EventEmitter} runner */
module.exports = function Reporter(runner) {
  /** @type {(kind: "passed" | "failed" | "skipped") => (test: Runnable, error?: unknown) => void} */
  const report = (kind) => (test, error) => {
    const failure = kind === "failed" ? describe(error) : {};
    const titles = test.titlePath();
    write({
      kind: test.type === "hook" ? "hook" : kind,
      file: test.file,
      suite: titles.slice(0, -1),
      name: test.title,
      ms: test.duration,
      ...failure,
    });
    const details = failure.stack ?? failure.message;
    process.stdout.write(`${kind}: ${titles.join(" > ")}\n${details ? `${details}\n` : ""}`);
  };
  write({ kind: "begin" });
  runner.on("pass", report("passed"));
  runner.on("fail", report("failed"));
  runner.on("pending", report("skipped"));
  runner.on("end", () => write({ kind: "end" }));
};
