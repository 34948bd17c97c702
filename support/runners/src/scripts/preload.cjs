// Loaded into every Node process of a run. Gives jest, vitest and mocha the arguments that make
// them report, where the command line is out of reach.
"use strict";

const entry = (process.argv[1] ?? "").replace(/\\/g, "/");
const tool = /\/(?:\.?bin\/|vitest\/)_?(jest|vitest|mocha)(?:\.[cm]?js)?$/.exec(entry)?.[1];
const variable = `TESTRIG_ARGUMENTS_${tool}`;
const added = process.env[variable];

if (added) {
  // A runner that a test starts is that test's business.
  delete process.env[variable];
  if (!process.argv.some((word) => word.includes(__dirname.replace(/\\/g, "/")))) {
    process.argv.push(...JSON.parse(added.replace(/%pid%/g, String(process.pid))));
  }
}
