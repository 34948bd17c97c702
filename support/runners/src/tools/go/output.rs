//! Reads what `go test` prints, with `-json`, with `-v` or with neither.
//!
//! With `-json` a test is reported as soon as it ends. Plain text names a package only at its end,
//! so there its tests wait for that.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use testrig_failure::stack;
use testrig_files as files;
use testrig_model::{ListedTest, Location, Outcome, Problem, ProblemKind, Reason, TestResult};
use testrig_process::Capture;

use super::source::{Modules, declared_in};
use crate::tools::{LaunchContext, Reader, Results, seconds};

pub(super) const REJECTIONS: &[&str] = &[
    "flag provided but not defined",
    "flag needs an argument",
    "testing: invalid regexp",
    "invalid value \"",
    "invalid boolean value",
    "go: cannot find main module",
    "go.mod file not found",
    "does not contain main module",
    ": directory not found",
    "no Go files in",
];

const MAX_TESTS: usize = 200_000;
/// How much output of failed tests may wait for their package to end. Past it, a line each.
const MAX_HELD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub(in crate::tools) struct GoReader {
    /// Packages under way. In plain text, the one whose name is not known yet is "".
    packages: HashMap<String, Package>,
    modules: Modules,
    /// No result is certain before its package ends: a test may run several times, or pass only
    /// because the filter matched none of its subtests.
    waits_for_package: bool,
    /// The command's own flags leave tests out, so that a test without a result is not lost.
    is_filtered: bool,
}

#[derive(Default)]
struct Package {
    name: String,
    folder: Option<PathBuf>,
    /// The tests that have not been reported yet.
    tests: Vec<Test>,
    positions: HashMap<String, usize>,
    /// The names of the top-level tests that have started.
    started: HashSet<String>,
    has_failed_test: bool,
    has_run_lines: bool,
    /// Counts the starts and ends of its tests, to tell their order.
    clock: usize,
    /// In plain text, the test that the next lines belong to.
    current: Option<usize>,
    held_bytes: usize,
    /// Output that belongs to no test.
    output: Capture,
    listed: Vec<String>,
}

#[derive(Default)]
struct Test {
    name: String,
    outcome: Option<Outcome>,
    duration: Option<Duration>,
    output: Capture,
    /// When it started and ended, by the clock of its package.
    start: usize,
    end: Option<usize>,
    /// Some of its subtests ran, so that their results stand for it.
    has_subtests: bool,
    has_failed_subtest: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    action: String,
    #[serde(default)]
    package: String,
    test: Option<String>,
    output: Option<String>,
    elapsed: Option<f64>,
}

impl Reader for GoReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        if line.starts_with("{\"")
            && let Ok(record) = serde_json::from_str::<Record>(line)
        {
            return Some(self.record(record, results));
        }
        self.text_line(line, results);
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        for (_, package) in self.packages.drain().filter(|(_, package)| !package.tests.is_empty()) {
            package.close(None, self.is_filtered, results);
        }
    }
}

impl GoReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        let has_any = |flags: &[&str]| flags.iter().any(|flag| context.has_argument(flag));
        let mut folders = context.call_folders.clone();
        folders.push(context.project.clone());
        let has_saved_filter = context
            .variable("GOFLAGS")
            .is_some_and(|flags| flags.contains("run=") || flags.contains("skip="));
        let names_subtests = context.task.text.is_some()
            || has_any(&["-run"])
            || context
                .task
                .each_id()
                .any(|id| id.rsplit("::").next().is_some_and(|name| name.contains('/')));
        let repeats_tests = has_any(&["-count", "-cpu"])
            && !context.call_arguments.iter().any(|word| word == "-count=1");
        Self {
            packages: HashMap::new(),
            modules: Modules::around(&folders),
            waits_for_package: repeats_tests || names_subtests,
            is_filtered: has_any(&["-run", "-skip", "-list", "-fuzz", "-test.run"])
                || has_saved_filter
                || context.task.text.is_some(),
        }
    }

    /// Takes one line of `-json`, and returns the text in it that people should see.
    fn record(&mut self, record: Record, results: &mut Results<'_>) -> String {
        let output = record.output.unwrap_or_default();
        if record.action.starts_with("build-") {
            return output;
        }
        let package =
            self.packages.entry(record.package.clone()).or_insert_with_key(|name| Package {
                name: name.clone(),
                folder: self.modules.folder_of(name),
                ..Package::default()
            });
        match (record.test, outcome_of(&record.action)) {
            (Some(name), Some(outcome)) => {
                let duration =
                    record.elapsed.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                package.end(&name, outcome, duration, results.keeps_output);
                if !self.waits_for_package {
                    package.report_ended(&name, results);
                }
            }
            (Some(name), None) => {
                if record.action == "run" && !name.contains('/') && !name.starts_with("Benchmark") {
                    results.started(format!("{}::{name}", package.name), None);
                }
                // Go may put a line on a test's account after the test has been reported.
                let is_late = record.action != "run" && !package.positions.contains_key(&name);
                package.current = if is_late { None } else { package.position(&name) };
                for line in output.lines().filter(|line| frame_line(line).is_none()) {
                    package.print(line);
                }
            }
            (None, None) => {
                for line in output.lines() {
                    package.output.push(line);
                    if results.is_listing && is_test_name(line) {
                        package.listed.push(line.to_owned());
                    }
                }
            }
            (None, Some(outcome)) => {
                let package = self.packages.remove(&record.package).unwrap_or_default();
                package.close(Some(outcome), self.is_filtered, results);
            }
        }
        // The log is for people, who would not have asked for `-v`.
        let is_frame = output.starts_with("=== ") || output.trim_start().starts_with("--- PASS");
        if is_frame { String::new() } else { output }
    }

    /// Takes one line of plain output. A package ends with a line such as `ok  <tab>calc<tab>0.1s`.
    fn text_line(&mut self, line: &str, results: &mut Results<'_>) {
        if let Some((word, rest)) =
            line.split_once('\t').filter(|(word, _)| matches!(*word, "ok  " | "FAIL" | "?   "))
        {
            let name = rest.split(['\t', ' ']).next().unwrap_or_default();
            // Other tools write `FAIL<tab>name` too; go adds a time or a reason.
            if rest[name.len()..].starts_with(['\t', ' ']) && rest.contains(['[', '\t']) {
                let mut package = self.packages.remove("").unwrap_or_default();
                package.name = name.to_owned();
                package.folder = self.modules.folder_of(name);
                package.output.push(line);
                // Without `-v`, go names no test that passes.
                let is_verbose = !package.started.is_empty() && package.has_run_lines;
                if word == "ok  " && package.tests.is_empty() && !rest.contains("[no tests to run]")
                {
                    results.unnamed(&[name.to_owned()], Outcome::Passed, 1);
                }
                let outcome = if word == "FAIL" { Outcome::Failed } else { Outcome::Passed };
                return package.close(Some(outcome), self.is_filtered || !is_verbose, results);
            }
        }
        // What a test prints without a line end stands before go's next words.
        // `contains` is several times faster than `find`, and every line comes this way.
        if line.contains("--- ")
            && let Some(at) = line.find("--- ")
            && !line[..at].trim().is_empty()
            && frame_line(&line[at..]).is_some()
        {
            self.text_line(&line[..at], results);
            return self.text_line(&line[at..], results);
        }
        if let Some((word, rest)) = frame_line(line) {
            let package = self.packages.entry(String::new()).or_default();
            let (name, time) = rest.split_once(" (").unwrap_or((rest, ""));
            package.current = package.position(name);
            package.has_run_lines |= word == "RUN";
            if let Some(outcome) = outcome_of(&word.to_ascii_lowercase()) {
                package.end(
                    name,
                    outcome,
                    seconds(time.trim_end_matches(')')),
                    results.keeps_output,
                );
            }
        } else if let Some(package) = self.packages.get_mut("") {
            if matches!(line, "PASS" | "FAIL") {
                package.current = None;
            }
            package.print(line);
        }
    }
}

/// What `-list` prints for a test. It lists benchmarks too, which a run leaves out.
fn is_test_name(line: &str) -> bool {
    ["Test", "Example", "Fuzz"].iter().any(|start| line.starts_with(start))
        && line.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The word and the rest in `=== RUN   TestAdd` and `--- FAIL: TestAdd (0.00s)`.
fn frame_line(line: &str) -> Option<(&str, &str)> {
    let ending = || {
        line.trim_start()
            .strip_prefix("--- ")?
            .split_once(": ")
            .filter(|(_, rest)| rest.ends_with("s)"))
    };
    let (word, rest) =
        line.strip_prefix("=== ").and_then(|rest| rest.split_once(' ')).or_else(ending)?;
    let is_known = matches!(word, "RUN" | "PAUSE" | "CONT" | "NAME" | "PASS" | "FAIL" | "SKIP");
    let is_test =
        ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|start| rest.trim().starts_with(start));
    (is_known && is_test).then(|| (word, rest.trim()))
}

fn outcome_of(action: &str) -> Option<Outcome> {
    match action {
        "pass" => Some(Outcome::Passed),
        "fail" => Some(Outcome::Failed),
        "skip" => Some(Outcome::Skipped),
        _ => None,
    }
}

impl Package {
    /// The index of a test in `tests`, to which it is added if it is new.
    fn position(&mut self, name: &str) -> Option<usize> {
        if !self.positions.contains_key(name) && self.tests.len() < MAX_TESTS {
            self.positions.insert(name.to_owned(), self.tests.len());
            self.clock += 1;
            self.tests.push(Test { name: name.to_owned(), start: self.clock, ..Test::default() });
            self.started.insert(name.split('/').next().unwrap_or_default().to_owned());
        }
        self.positions.get(name).copied()
    }

    fn print(&mut self, line: &str) {
        match self.current.and_then(|at| self.tests.get_mut(at)) {
            Some(test) if test.outcome != Some(Outcome::Passed) => test.output.push(line),
            _ => self.output.push(line),
        }
    }

    fn end(
        &mut self,
        name: &str,
        outcome: Outcome,
        duration: Option<Duration>,
        keeps_output: bool,
    ) {
        let Some(at) = self.position(name) else { return };
        self.clock += 1;
        let test = &mut self.tests[at];
        // Without `-v`, a parent is named before its subtests, so the order says nothing.
        test.end = Some(self.clock).filter(|_| self.has_run_lines || !self.name.is_empty());
        // Under `-count=3` a test ends three times, and one failure is a failure.
        test.outcome = test.outcome.max(Some(outcome));
        test.duration = duration;
        if test.outcome == Some(Outcome::Passed) && !keeps_output {
            test.output = Capture::default();
        } else if self.held_bytes > MAX_HELD_BYTES {
            let last = test.output.last_lines(1);
            test.output = Capture::default();
            test.output.push(&testrig_model::text::clip(last.trim_end(), 200));
        } else {
            self.held_bytes += test.output.to_string().len();
        }
    }

    /// Reports a top-level test that has ended, with its subtests.
    fn report_ended(&mut self, name: &str, results: &mut Results<'_>) {
        if name.contains('/') {
            return;
        }
        let is_its = |test: &Test| test.name.split('/').next() == Some(name);
        // A panic's trace may come after the test's end, and a test that says nothing may be in one.
        let failed =
            self.tests.iter().filter(|test| is_its(test) && test.outcome == Some(Outcome::Failed));
        let texts: Vec<String> = failed.map(|test| test.output.to_string()).collect();
        let may_panic = texts.iter().any(|text| panic_start(text).is_some())
            || (!texts.is_empty() && texts.concat().is_empty());
        if may_panic || self.tests.iter().any(|test| is_its(test) && test.outcome.is_none()) {
            return;
        }
        let ended: Vec<Test> = self.tests.extract_if(.., |test| is_its(test)).collect();
        self.positions =
            self.tests.iter().enumerate().map(|(at, test)| (test.name.clone(), at)).collect();
        self.current = None;
        self.report(ended, None, results);
    }

    fn report(&mut self, mut tests: Vec<Test>, panic: Option<&str>, results: &mut Results<'_>) {
        note_subtests(&mut tests);
        let folder = match &self.folder {
            Some(folder) => files::shown(folder, results.project),
            None => folder_by_name(&self.name, results),
        };
        for test in tests {
            self.has_failed_test |= test.outcome.is_none_or(|outcome| outcome == Outcome::Failed);
            test.report(&self.name, &folder, panic, results);
        }
    }

    /// `outcome` is `None` if the package never ended.
    fn close(mut self, outcome: Option<Outcome>, is_filtered: bool, results: &mut Results<'_>) {
        let output = self.output.to_string();
        let is_rejected =
            self.started.is_empty() && REJECTIONS.iter().any(|text| output.contains(text));
        if let Some(line) = output.lines().next().filter(|_| is_rejected) {
            let problem =
                Problem::new(ProblemKind::Setup, format!("go test rejected its arguments: {line}"));
            let hint = format!("correct the test command or {}", results.names.pattern);
            return results.problem(problem.with_hint(hint));
        }
        results.has_runner_report = true;
        self.report_listed(results);
        let has_passed = outcome == Some(Outcome::Passed);
        // A parent passes when the filter matches it but none of its subtests.
        if has_passed && output.contains("no tests to run") {
            return;
        }
        let mut tests = std::mem::take(&mut self.tests);
        // A benchmark has no verdict unless it fails, or its binary dies in it.
        let has_failure =
            self.has_failed_test || tests.iter().any(|test| test.outcome == Some(Outcome::Failed));
        let died_in = if has_passed || has_failure { None } else { tests.pop() };
        tests.retain(|test| test.outcome.is_some() || !test.name.starts_with("Benchmark"));
        tests.extend(died_in);
        let texts = tests.iter().map(|test| test.output.to_string()).chain([output.clone()]);
        let panic = texts.filter_map(|text| Some(text[panic_start(&text)?..].to_owned())).next();
        let has_ended_early = panic.is_some()
            || tests.iter().any(|test| test.outcome.is_none())
            || (has_passed && self.started.is_empty());
        self.report(tests, panic.as_deref(), results);
        if has_ended_early && !is_filtered && !results.is_listing {
            self.expect_the_rest(results);
        }
        let did_not_build = output.contains("[build failed]") || output.contains("[setup failed]");
        if outcome == Some(Outcome::Failed) && !self.has_failed_test && !did_not_build {
            let cause = panic
                .as_deref()
                .and_then(|text| text.lines().next())
                .unwrap_or("no test of it did");
            let problem = Problem::new(
                ProblemKind::Crash,
                format!("the package {} failed: {cause}", self.name),
            );
            results.problem(problem.at(stack::failure_location(&output)).with_detail(&output));
        }
    }

    /// go does not say which tests it has yet to run, so they are read from the source.
    fn expect_the_rest(&self, results: &mut Results<'_>) {
        let declared = self.folder.as_deref().map(declared_in).unwrap_or_default();
        for test in
            declared.iter().filter(|test| test.is_sure && !self.started.contains(&test.name))
        {
            results.expect(&TestResult::new([&self.name], &test.name, Outcome::Skipped));
        }
    }

    fn report_listed(&mut self, results: &mut Results<'_>) {
        let declared = self
            .folder
            .as_deref()
            .filter(|_| !self.listed.is_empty())
            .map(declared_in)
            .unwrap_or_default();
        let places: HashMap<&str, Location> = declared
            .iter()
            .map(|test| (&*test.name, Location::new(files::slashed(&test.file), test.line)))
            .collect();
        for name in self.listed.drain(..) {
            let mut test = ListedTest::new([&self.name], name);
            test.location = places.get(&*test.name).cloned();
            results.listed(test);
        }
    }
}

/// Marks each test that has subtests, so that a failure is not counted for its parents too.
fn note_subtests(tests: &mut [Test]) {
    let positions: HashMap<String, usize> =
        tests.iter().enumerate().map(|(at, test)| (test.name.clone(), at)).collect();
    for at in 0..tests.len() {
        let name = tests[at].name.clone();
        let outcome = tests[at].outcome.unwrap_or(Outcome::Failed);
        // `t.Run("a/b")` beside `t.Run("a")` looks like a subtest of it, but starts after it has ended.
        let parents =
            name.match_indices('/').filter_map(|(slash, _)| positions.get(&name[..slash]));
        let started = tests[at].start;
        for &parent in parents {
            let parent = &mut tests[parent];
            if parent.end.is_none_or(|end| end > started) {
                parent.has_subtests |= outcome != Outcome::Skipped;
                parent.has_failed_subtest |= outcome == Outcome::Failed;
            }
        }
    }
}

impl Test {
    /// Gives its result, unless those of its subtests stand for it. `panic` is what ended its binary.
    fn report(self, package: &str, folder: &str, panic: Option<&str>, results: &mut Results<'_>) {
        let output = self.output.to_string();
        let logged = &output[..panic_start(&output).unwrap_or(output.len())];
        let failed_itself = self.outcome == Some(Outcome::Failed)
            && (!self.has_failed_subtest || !logged.trim().is_empty());
        if self.has_subtests
            && !failed_itself
            && (self.outcome.is_some() || self.has_failed_subtest)
        {
            return;
        }
        let (name, case) = self.name.split_at(self.name.find('/').unwrap_or(self.name.len()));
        let mut test = TestResult::new([package], name, self.outcome.unwrap_or(Outcome::Failed));
        test.case = Some(case.to_owned()).filter(|case| !case.is_empty());
        test.duration = self.duration;
        if test.outcome == Outcome::Passed {
            test.output = Some(output);
            return results.test(test);
        }
        if self.outcome.is_none() {
            if results.was_stopped {
                return results.under_way.push(test.label());
            }
            let timed_out = panic.is_some_and(|panic| panic.contains("test timed out"));
            test.reason = Some(if timed_out { Reason::TimedOut } else { Reason::Crashed });
        }
        let (mut message, place) = without_places(logged);
        // What a test prints is not indented, and is no part of the failure that it reports.
        let (reported, printed): (Vec<&str>, Vec<&str>) =
            logged.split_inclusive('\n').partition(|line| line.starts_with("    "));
        if place.is_some() && !printed.is_empty() && !reported.is_empty() {
            message = without_places(&reported.concat()).0;
            test.output = Some(printed.concat());
        }
        test.location =
            place.map(|place| Location::new(files::join(folder, &place.file), place.line));
        let is_its_panic =
            self.outcome.is_none() || message.is_empty() || logged.len() < output.len();
        if let Some(panic) = panic.filter(|_| test.outcome == Outcome::Failed && is_its_panic) {
            let (cause, trace) = panic.split_once("\n\n").unwrap_or((panic, ""));
            message.push_str(cause);
            test.stack_trace = Some(trace.to_owned());
        } else if self.outcome.is_none() {
            message.push_str("the test binary ended while this test was running");
        }
        test.message = Some(message);
        results.test(test);
    }
}

fn panic_start(output: &str) -> Option<usize> {
    let starts =
        ["panic: ", "fatal error: "].into_iter().flat_map(|text| output.match_indices(text));
    starts.map(|(at, _)| at).filter(|&at| at == 0 || output[..at].ends_with('\n')).min()
}

/// Turns `    calc_test.go:7: text` into `text`, and returns the last such place.
fn without_places(logged: &str) -> (String, Option<Location>) {
    let mut message = String::new();
    let mut place = None;
    for line in logged.lines() {
        let entry = line
            .trim_start()
            .split_once(": ")
            .or_else(|| Some((line.trim().strip_suffix(':')?, "")));
        match entry.and_then(|(head, text)| Some((stack::frame(head)?, text))) {
            Some((found, text)) if found.file.ends_with(".go") => {
                place = Some(found);
                message.push_str(text);
            }
            _ => message.push_str(line.strip_prefix("    ").unwrap_or(line)),
        }
        message.push('\n');
    }
    (message, place)
}

/// The folder of a package in no module that we know: the longest end of its import path that is one.
fn folder_by_name(package: &str, results: &Results<'_>) -> String {
    let mut ends = package.match_indices('/').map(|(at, _)| &package[at + 1..]);
    let found = ends.find(|end| results.project.join(end).is_dir());
    found.unwrap_or_default().to_owned()
}
