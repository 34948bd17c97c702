//! Reads what `go test` prints, with `-json`, with `-v` or with neither.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use testrig_failure::stack;
use testrig_model::{Location, Outcome, Problem, ProblemKind, Reason, TestResult};
use testrig_process::Capture;

use super::{Reader, Results, seconds};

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
pub(super) struct GoReader {
    /// Packages under way. Plain text names a package only at its end, so until then it is "".
    packages: HashMap<String, Package>,
}

#[derive(Default)]
struct Package {
    tests: Vec<Test>,
    positions: HashMap<String, usize>,
    /// In plain text, the test that the next lines belong to.
    current: Option<usize>,
    held_bytes: usize,
    /// Output that belongs to no test.
    output: Capture,
}

#[derive(Default)]
struct Test {
    name: String,
    outcome: Option<Outcome>,
    duration: Option<Duration>,
    output: Capture,
    /// The worst outcome among its subtests.
    of_subtests: Option<Outcome>,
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
        for (name, package) in self.packages.drain().filter(|(_, it)| !it.tests.is_empty()) {
            package.close(&name, None, results);
        }
    }
}

impl GoReader {
    fn record(&mut self, record: Record, results: &mut Results<'_>) -> String {
        let output = record.output.unwrap_or_default();
        let outcome = outcome_of(&record.action);
        if record.action.starts_with("build-") {
            return output;
        }
        let package = self.packages.entry(record.package.clone()).or_default();
        match (record.test, outcome) {
            (Some(name), Some(outcome)) => {
                package.end(
                    &name,
                    outcome,
                    record.elapsed.and_then(|it| Duration::try_from_secs_f64(it).ok()),
                );
            }
            (Some(name), None) => {
                package.current = package.position(&name);
                output
                    .lines()
                    .filter(|line| frame_line(line).is_none())
                    .for_each(|line| package.print(line));
            }
            (None, None) => output.lines().for_each(|line| package.output.push(line)),
            (None, Some(outcome)) => {
                let package = self.packages.remove(&record.package).unwrap_or_default();
                package.close(&record.package, Some(outcome), results);
            }
        }
        // The log is for people, who would not have asked for `-v`.
        if output.starts_with("=== ") || output.trim_start().starts_with("--- PASS") {
            String::new()
        } else {
            output
        }
    }

    fn text_line(&mut self, line: &str, results: &mut Results<'_>) {
        if let Some((word, rest)) =
            line.split_once('\t').filter(|(word, _)| matches!(*word, "ok  " | "FAIL" | "?   "))
        {
            let name = rest.split(['\t', ' ']).next().unwrap_or_default();
            // Other tools write `FAIL<tab>name` too; go adds a time or a reason.
            if rest[name.len()..].starts_with(['\t', ' ']) && rest.contains(['[', '\t']) {
                let mut package = self.packages.remove("").unwrap_or_default();
                package.output.push(line);
                if word == "ok  " && package.tests.is_empty() && !rest.contains("[no tests to run]")
                {
                    results.unnamed(&[name.to_owned()], Outcome::Passed, 1);
                }
                let outcome = if word == "FAIL" { Outcome::Failed } else { Outcome::Passed };
                return package.close(name, Some(outcome), results);
            }
        }
        if let Some((word, rest)) = frame_line(line) {
            let package = self.packages.entry(String::new()).or_default();
            let (name, time) = rest.split_once(" (").unwrap_or((rest, ""));
            package.current = package.position(name);
            if let Some(outcome) = outcome_of(&word.to_ascii_lowercase()) {
                package.end(name, outcome, seconds(time.trim_end_matches(')')));
            }
        } else if !self.packages.is_empty()
            && let Some(package) = self.packages.get_mut("")
        {
            package.current.take_if(|_| matches!(line, "PASS" | "FAIL"));
            package.print(line);
        }
    }
}

/// The word and the rest in `=== RUN   TestAdd` and `--- FAIL: TestAdd (0.00s)`.
fn frame_line(line: &str) -> Option<(&str, &str)> {
    let ending = || {
        line.trim_start()
            .strip_prefix("--- ")?
            .split_once(": ")
            .filter(|(_, it)| it.ends_with("s)"))
    };
    let (word, rest) =
        line.strip_prefix("=== ").and_then(|rest| rest.split_once(' ')).or_else(ending)?;
    let is_known = matches!(word, "RUN" | "PAUSE" | "CONT" | "NAME" | "PASS" | "FAIL" | "SKIP");
    let is_test =
        ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|it| rest.trim().starts_with(it));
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
    fn position(&mut self, name: &str) -> Option<usize> {
        if !self.positions.contains_key(name) && self.tests.len() < MAX_TESTS {
            self.positions.insert(name.to_owned(), self.tests.len());
            self.tests.push(Test { name: name.to_owned(), ..Test::default() });
        }
        self.positions.get(name).copied()
    }

    fn print(&mut self, line: &str) {
        match self.current {
            Some(at) if self.tests[at].outcome != Some(Outcome::Passed) => {
                self.tests[at].output.push(line)
            }
            _ => self.output.push(line),
        }
    }

    fn end(&mut self, name: &str, outcome: Outcome, duration: Option<Duration>) {
        let Some(at) = self.position(name) else { return };
        let test = &mut self.tests[at];
        // Under `-count=3` a test ends three times, and one failure is a failure.
        test.outcome = test.outcome.max(Some(outcome));
        test.duration = duration;
        if test.outcome == Some(Outcome::Passed) {
            test.output = Capture::default();
        } else if self.held_bytes > MAX_HELD_BYTES {
            let last = test.output.last_lines(1);
            test.output = Capture::default();
            test.output.push(&testrig_model::text::clip(last.trim_end(), 200));
        } else {
            self.held_bytes += test.output.to_string().len();
        }
    }

    /// `outcome` is `None` if the package never ended.
    fn close(mut self, name: &str, outcome: Option<Outcome>, results: &mut Results<'_>) {
        let output = self.output.to_string();
        let is_rejected =
            self.tests.is_empty() && REJECTIONS.iter().any(|text| output.contains(text));
        if let Some(line) = output.lines().next().filter(|_| is_rejected) {
            let problem =
                Problem::new(ProblemKind::Setup, format!("go test rejected its arguments: {line}"));
            return results.problem(problem.with_hint("correct the test command or --pattern"));
        }
        results.heard_runner = true;
        // A parent passes when the filter matches it but none of its subtests.
        if output.contains("no tests to run") && outcome == Some(Outcome::Passed) {
            return;
        }
        let panic = self.tests.iter().map(|test| test.output.to_string()).chain([output.clone()]);
        let panic = panic.filter_map(|text| Some(text[panic_start(&text)?..].to_owned())).next();
        self.note_subtests();
        let failed_before = results.summary.failed;
        let folder = folder_of(name, results);
        for test in self.tests {
            test.report(name, &folder, panic.as_deref(), results);
        }
        let did_not_build = output.contains("[build failed]") || output.contains("[setup failed]");
        if outcome == Some(Outcome::Failed)
            && results.summary.failed == failed_before
            && !did_not_build
        {
            let cause =
                panic.as_deref().and_then(|it| it.lines().next()).unwrap_or("no test of it did");
            let problem =
                Problem::new(ProblemKind::Crash, format!("the package {name} failed: {cause}"));
            results.problem(problem.at(stack::failure_location(&output)).with_detail(&output));
        }
    }

    fn note_subtests(&mut self) {
        for at in 0..self.tests.len() {
            let (name, outcome) = (self.tests[at].name.clone(), self.tests[at].outcome);
            for (slash, _) in name.match_indices('/') {
                if let Some(parent) =
                    self.positions.get(&name[..slash]).map(|&at| &mut self.tests[at])
                {
                    parent.of_subtests = parent.of_subtests.max(outcome.or(Some(Outcome::Failed)));
                }
            }
        }
    }
}

impl Test {
    fn report(self, package: &str, folder: &str, panic: Option<&str>, results: &mut Results<'_>) {
        let output = self.output.to_string();
        let logged = &output[..panic_start(&output).unwrap_or(output.len())];
        let failed_itself = self.outcome == Some(Outcome::Failed)
            && (self.of_subtests != Some(Outcome::Failed) || !logged.trim().is_empty());
        if self.of_subtests.is_some() && !failed_itself {
            return;
        }
        let (name, case) = self.name.split_at(self.name.find('/').unwrap_or(self.name.len()));
        let mut test = TestResult::new([package], name, self.outcome.unwrap_or(Outcome::Failed));
        test.case = Some(case.to_owned()).filter(|case| !case.is_empty());
        test.duration = self.duration;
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
        test.location = place.map(|it| Location::new(format!("{folder}{}", it.file), it.line));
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
    let (mut message, mut place) = (String::new(), None);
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

/// The package's folder with a final slash: the longest end of its import path that is one.
fn folder_of(package: &str, results: &Results<'_>) -> String {
    let mut ends = package.match_indices('/').map(|(at, _)| &package[at + 1..]);
    let found = ends.find(|end| results.project.join(end).is_dir());
    found.map(|folder| format!("{folder}/")).unwrap_or_default()
}
