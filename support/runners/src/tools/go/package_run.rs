//! Follows the tests of one Go package: takes their starts, output and ends, and gives their results.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use testrig_failure::stack;
use testrig_files as files;
use testrig_model::{ListedTest, Location, Outcome, Problem, ProblemKind, Reason, TestResult};
use testrig_process::Capture;

use super::source::declared_in;
use crate::tools::Results;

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
pub(super) struct Package {
    pub(super) name: String,
    pub(super) folder: Option<PathBuf>,
    /// The tests that have not been reported yet.
    pub(super) tests: Vec<Test>,
    pub(super) positions: HashMap<String, usize>,
    /// The names of the top-level tests that have started.
    pub(super) started: HashSet<String>,
    pub(super) has_failed_test: bool,
    pub(super) has_run_lines: bool,
    /// Counts the starts and ends of its tests, to tell their order.
    pub(super) clock: usize,
    /// In plain text, the test that the next lines belong to.
    pub(super) current: Option<usize>,
    pub(super) held_bytes: usize,
    /// Output that belongs to no test.
    pub(super) output: Capture,
    pub(super) listed: Vec<String>,
}

#[derive(Default)]
pub(super) struct Test {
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

impl Package {
    /// The index of a test in `tests`, to which it is added if it is new.
    pub(super) fn position(&mut self, name: &str) -> Option<usize> {
        if !self.positions.contains_key(name) && self.tests.len() < MAX_TESTS {
            self.positions.insert(name.to_owned(), self.tests.len());
            self.clock += 1;
            self.tests.push(Test { name: name.to_owned(), start: self.clock, ..Test::default() });
            self.started.insert(name.split('/').next().unwrap_or_default().to_owned());
        }
        self.positions.get(name).copied()
    }

    pub(super) fn print(&mut self, line: &str) {
        match self.current.and_then(|at| self.tests.get_mut(at)) {
            Some(test) if test.outcome != Some(Outcome::Passed) => test.output.push(line),
            _ => self.output.push(line),
        }
    }

    pub(super) fn end(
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
    pub(super) fn report_ended(&mut self, name: &str, results: &mut Results<'_>) {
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
    pub(super) fn close(
        mut self,
        outcome: Option<Outcome>,
        is_filtered: bool,
        results: &mut Results<'_>,
    ) {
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
