// vitest: the arguments that add our reporter, and that reporter. It also narrows the run, and
// brings back the project's own reporters, whose place any `--reporter` takes.
"use strict";

const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const records = require("./records.cjs");

const { MAX_CHANGED, MAX_TEXT, task, write } = records;

/**
 * vitest loads a module through Vite unless its name says that Node can.
 * @param {string} name
 * @param {string} use What to do with `script`, which is this file's exports.
 */
function provideModule(name, use) {
  const file = path.join(__dirname, `${name}-${process.pid}.mjs`);
  const load = `createRequire(${JSON.stringify(__filename)})(${JSON.stringify(__filename)})`;
  fs.writeFileSync(file, `import { createRequire } from "node:module";\nconst script = ${load};\n${use}\n`);
  return file;
}

/** @param {string[]} argv */
exports.argumentsFor = (argv) => {
  const words = [`--reporter=${provideModule("reporter", "export default script.Reporter;")}`];
  const has = (/** @type {string} */ flag) => argv.some((word) => word.split("=")[0] === flag);
  if (!has("--run")) {
    words.push("--run");
  }
  if (task.list && !has("--includeTaskLocation")) {
    words.push("--includeTaskLocation");
  }
  if (task.coverage) {
    if (!has("--coverage") && !has("--coverage.enabled")) {
      words.push("--coverage.enabled");
    }
    words.push("--coverage.reporter=lcovonly", "--coverage.reportOnFailure");
    words.push(`--coverage.reportsDirectory=${path.join(task.coverage, String(process.pid))}`);
  }
  return words;
};

/**
 * Runs in a worker before each file of tests is collected. vitest has one pattern for the names in
 * all files, and this makes it one for this file.
 */
exports.selectInWorker = () => {
  const state = /** @type {any} */ (globalThis).__vitest_worker__;
  const prefix = records.fromProject(state.filepath);
  const own = (task.ids ?? []).filter((id) => id === prefix || id.startsWith(`${prefix}::`));
  const literal = (/** @type {string} */ text) => text.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&");
  // vitest matches a test's titles joined by spaces, and a title may itself hold `::`.
  const names = own.map((id) => literal(id.slice(prefix.length + 2)).replace(/::/g, "(?:::| )"));
  let pattern = `^ ?(?:${names.join("|")})$`;
  if (task.list || own.length === 0) {
    // This matches no name, so the tests are collected and none runs.
    pattern = "(?!)";
  } else if (names.includes("")) {
    // An id names the whole file.
    pattern = "";
  }
  state.config.testNamePattern = new RegExp(pattern);
};

/** @param {any} error As vitest passes it on from a worker. */
function failureOf(error) {
  const frames = (error.stacks ?? []).map((/** @type {any} */ frame) => `    at ${frame.file}:${frame.line}:${frame.column}`);
  const compares = typeof error.expected === "string" && error.expected !== error.actual;
  return {
    message: `${error.name ?? "Error"}: ${error.message}`,
    stack: frames.length > 0 ? frames.join("\n") : error.stack,
    expected: compares ? error.expected : undefined,
    actual: compares ? error.actual : undefined,
  };
}

/** @param {any} own One of vitest's tasks: a file, a group or a test. */
function placeOf(own) {
  const suite = [];
  for (let group = own.suite; group && !("filepath" in group); group = group.suite) {
    suite.unshift(group.name);
  }
  const file = own.filepath ?? own.file.filepath;
  return { file, suite: suite.filter(Boolean), name: own.filepath ? "" : own.name, line: own.location?.line };
}

/** @type {(own: any) => any[]} */
const withDescendants = (own) => [own, ...(own.tasks ?? []).flatMap(withDescendants)];

exports.Reporter = class {
  /** The ids of the tasks that have their record.
   * @type {Set<string>} */
  reported = new Set();
  /** @type {Map<string, string>} */
  printed = new Map();
  /** @type {RegExp | undefined} */
  ownPattern;
  hasEnded = false;
  bail = 0;

  /** @param {any} vitest */
  async onInit(vitest) {
    // Without its provider vitest gives up after this call, and says nothing more to a reporter.
    const missing = task.coverage && missingProvider(vitest.config);
    write(missing ? { kind: "missing", name: missing, message: `npm install --save-dev ${missing}` } : { kind: "begin" });
    this.bail = vitest.config.bail;
    this.ownPattern = vitest.config.testNamePattern;
    if (records.isNarrowed) {
      vitest.config.passWithNoTests = true;
      for (const options of [vitest.config.coverage, vitest.coverageProvider?.options]) {
        delete options?.thresholds;
      }
    }
    if (task.coverage && vitest.coverageProvider?.options) {
      vitest.coverageProvider.options.reporter = [["lcovonly", { projectRoot: task.project }]];
    }
    if (task.list || task.ids) {
      // vitest evaluates a set-up file again for each file of tests, but Node would load ours once.
      const setup = path.join(__dirname, `select-${process.pid}.js`);
      const load = `createRequire(${JSON.stringify(__filename)})(${JSON.stringify(__filename)})`;
      fs.writeFileSync(setup, `import { createRequire } from "node:module";\n${load}.selectInWorker();\n`);
      for (const project of vitest.projects) {
        project.config.setupFiles = [...project.config.setupFiles, setup];
      }
    }
    if (vitest.specifications && (task.files || task.changed)) {
      narrowFiles(vitest);
    }
    if (vitest.reporters.length === 1 && !task.list) {
      await restoreReporters(vitest);
    }
  }

  /** @param {any} module */
  onTestModuleCollected(module) {
    const tests = withDescendants(module.task).filter((own) => own.type === "test");
    const willRun = tests.filter((own) => own.mode === "run" || own.mode === "queued");
    records.writeAll(willRun.map((own) => ({ kind: "queued", ...placeOf(own) })));
  }

  /** @param {any} test */
  onTestCaseReady(test) {
    if (test.task.mode === "run") {
      write({ kind: "started", ...placeOf(test.task) });
    }
  }

  /** @param {any} test */
  onTestCaseResult(test) {
    // What a test prints may arrive after its result.
    if (!task.keep_output) {
      this.report(test.task);
    }
  }

  /** @param {any} module */
  onTestModuleEnd(module) {
    withDescendants(module.task).forEach((own) => this.report(own));
  }

  /** @param {{taskId?: string, content: string}} log */
  onUserConsoleLog({ taskId = "", content }) {
    this.printed.set(taskId, ((this.printed.get(taskId) ?? "") + content).slice(0, MAX_TEXT));
  }

  /** @type {(modules: any[], errors: any[]) => void} */
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  /** Before vitest 3, this is the only word of a run.
   * @type {(files?: any[], errors?: any[]) => void} */
  onFinished(files = [], errors = []) {
    if (this.hasEnded) {
      return;
    }
    this.hasEnded = true;
    files.flatMap(withDescendants).forEach((own) => this.report(own));
    for (const error of errors) {
      write({ kind: "hook", file: error.VITEST_TEST_PATH, name: "code outside any test", ...failureOf(error) });
    }
    // vitest calls the tests that it gave up on skipped, and says nothing of the files.
    const failed = files.flatMap(withDescendants).filter((own) => own.type === "test" && own.result?.state === "fail");
    if (this.bail > 0 && failed.length >= this.bail) {
      write({ kind: "cut_short" });
    }
    write({ kind: "end" });
  }

  /** @param {any} own */
  report(own) {
    if (this.reported.has(own.id)) {
      return;
    }
    const place = placeOf(own);
    const failures = (own.result?.errors ?? []).map(failureOf);
    const state = own.result?.state;
    if (own.tasks) {
      // A file or a group has errors of its own only from its hooks, or from being loaded.
      const kind = own.filepath && own.tasks.length === 0 ? "unloadable" : "hook";
      records.writeAll(failures.map((/** @type {object} */ failure) => ({ kind, ...place, ...failure })));
    } else if (task.list) {
      const titles = [...place.suite, place.name];
      if (records.isWanted(place.file, titles) && (this.ownPattern?.test(titles.join(" ")) ?? true)) {
        write({ kind: "listed", ...place });
      }
    } else if (state === "pass") {
      // Any errors are those of earlier tries.
      write({ kind: "passed", ...place, ms: own.result.duration, output: this.printed.get(own.id), attempts: failures });
    } else if (state === "fail") {
      // The errors of all tries are in one list, and a test with soft assertions has several of one.
      const earlierTries = Math.min(own.result.retryCount ?? 0, failures.length - 1);
      const attempts = failures.splice(0, earlierTries);
      const message = failures.map((/** @type {{message: string}} */ failure) => failure.message).join("\n");
      const failure = { ...failures[0], message };
      write({ kind: "failed", ...place, ms: own.result.duration, output: this.printed.get(own.id), attempts, ...failure });
    } else if (own.mode === "skip" || own.mode === "todo" || state === "skip") {
      write({ kind: "skipped", ...place });
    } else {
      return;
    }
    this.printed.delete(own.id);
    this.reported.add(own.id);
  }
};

/**
 * The package that collects coverage, if the project cannot load it.
 * @param {any} config
 */
function missingProvider({ coverage, root }) {
  if (coverage.provider === "custom") {
    return undefined;
  }
  const name = `@vitest/coverage-${coverage.provider ?? "v8"}`;
  try {
    createRequire(path.join(root, "package.json")).resolve(name);
    return undefined;
  } catch {
    return name;
  }
}

/**
 * Has vitest load only the files of tests that are wanted, and that a change reaches.
 * @param {any} vitest
 */
function narrowFiles(vitest) {
  const { specifications, config } = vitest;
  const find = specifications.getRelevantTestSpecifications.bind(specifications);
  specifications.getRelevantTestSpecifications = async (/** @type {string[]} */ filters) => {
    /** @type {{moduleId: string}[]} */
    const wanted = (await find(filters)).filter((/** @type {any} */ own) => records.isFileWanted(own.moduleId));
    if (!task.changed || task.changed.length > MAX_CHANGED) {
      return wanted;
    }
    const asVitestHasIt = (/** @type {string} */ file) => path.resolve(task.project, file).split(path.sep).join("/");
    const related = new Set(task.always.map(asVitestHasIt));
    const ownRelated = config.related;
    for (const file of task.changed) {
      config.related = [asVitestHasIt(file)];
      const found = await find(filters).finally(() => (config.related = ownRelated));
      // A file that no test imports may be read in some other way, by any of them.
      if (found.length === 0) {
        return wanted;
      }
      found.forEach((/** @type {any} */ own) => related.add(own.moduleId));
    }
    const reached = wanted.filter((own) => related.has(own.moduleId));
    write({ kind: "left_out", count: wanted.length - reached.length });
    return reached;
  };
}

/**
 * Starts the reporters that the project's settings name, as vitest would have without ours.
 * @param {any} vitest
 */
async function restoreReporters(vitest) {
  const server = vitest.vite ?? vitest.server;
  const named = [server.config.test?.reporters ?? []].flat();
  const requireFromVitest = createRequire(fs.realpathSync(process.argv[1]));
  const { ReportersMap } = await import(pathToFileURL(requireFromVitest.resolve("vitest/reporters")).href);
  for (const reference of named.length > 0 ? named : ["default"]) {
    const [name, options] = Array.isArray(reference) ? reference : [reference, {}];
    let reporter = name;
    if (typeof name === "string") {
      const module = name === "html" ? "@vitest/ui/reporter" : name;
      const load = () => (vitest.import ? vitest.import(module) : vitest.runner.executeId(module));
      const Class = ReportersMap[name] ?? (await load()).default;
      reporter = new Class(options ?? {});
    }
    await reporter.onInit?.(vitest);
    vitest.reporters.push(reporter);
  }
}
