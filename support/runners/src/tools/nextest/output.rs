//! Reads nextest's status lines. A project's settings decide where its JUnit report goes, and that
//! report leaves out ignored tests.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use testrig_model::{Attempt, Event, ListedTest, Outcome, Reason, TestResult};
use testrig_process::Capture;

use crate::tools::cargo::binary_run;
use crate::tools::cargo::source::Declarations;
use crate::tools::{LaunchContext, Reader, Results, seconds};

/// The file in which the plan leaves the root source file of each binary, for a listing.
pub(super) const ROOTS: &str = "binaries.json";

#[derive(Default)]
pub(in crate::tools) struct NextestReader {
    is_running: bool,
    /// Every test runs several times, so that no result is its last before the end.
    is_stressed: bool,
    /// The last result, with the output that follows it.
    last: Option<(Try, Capture)>,
    /// Results that a later try may replace, by their ids.
    held: HashMap<String, TestResult>,
    passed: HashSet<String>,
    roots: HashMap<String, PathBuf>,
    /// In a listing, the binary whose tests come next.
    binary: Option<String>,
    declarations: Declarations,
}

/// A line that starts with a status, such as `PASS`.
enum StatusLine {
    Result(Box<Try>),
    /// A status such as `RETRY`, which is no result.
    Notice,
}

/// One try of a test.
struct Try {
    test: TestResult,
    may_be_retried: bool,
}

impl Reader for NextestReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        if results.is_listing {
            self.listed(line, results);
        } else if !self.is_running {
            self.is_running = line.starts_with("    Starting ") && line.contains(" across ");
            results.was_cut_short |=
                line.starts_with("warning: ") && line.contains(" not run due to ");
        } else if line.starts_with("     Summary [") {
            self.finish(results);
            // At a quieter status level passing tests are only counted.
            let mut words = line.split([' ', ',']).rev().skip_while(|word| *word != "passed");
            let passed = words
                .nth(1)
                .and_then(|count| count.parse::<usize>().ok())
                .filter(|_| !self.is_stressed);
            results.unnamed(
                &[],
                Outcome::Passed,
                passed.unwrap_or(0).saturating_sub(self.passed.len()),
            );
            self.passed.clear();
            self.is_running = false;
        } else if let Some(slow) = slow_line(line) {
            self.settle(results);
            results.event(slow);
        } else if let Some(status) = status_line(line) {
            self.settle(results);
            if let StatusLine::Result(status) = status {
                self.last = Some((*status, Capture::default()));
            }
        } else if line.starts_with(" Stress test ") {
            self.is_stressed = true;
        } else if let Some((_, output)) = &mut self.last {
            output.push(line.strip_prefix("    ").unwrap_or(line));
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.settle(results);
        let mut held: Vec<TestResult> = self.held.drain().map(|(_, test)| test).collect();
        held.sort_by(|one, other| one.id.cmp(&other.id));
        for test in held {
            results.test(test);
        }
    }
}

impl NextestReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        // Only a listing has this file.
        let roots = std::fs::read(context.path(ROOTS))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        let is_stressed =
            context.has_argument("--stress-count") || context.has_argument("--stress-duration");
        Self { roots: roots.unwrap_or_default(), is_stressed, ..Self::default() }
    }

    /// A listing has `demo::cli:`, and below it each test of that binary, indented.
    fn listed(&mut self, line: &str, results: &mut Results<'_>) {
        results.has_runner_report = true;
        if let Some(binary) =
            line.strip_suffix(':').filter(|binary| self.roots.contains_key(*binary))
        {
            self.binary = Some(binary.to_owned());
        } else if let (Some(binary), Some(name)) =
            (&self.binary, line.strip_prefix("    ").filter(|name| !name.starts_with('(')))
        {
            let mut path: Vec<&str> = std::iter::once(&**binary).chain(name.split("::")).collect();
            let last = path.pop().unwrap_or_default();
            let mut test = ListedTest::new(path, last);
            test.location = self.roots.get(binary).map(|root| self.declarations.find(root, name));
            results.listed(test);
        }
    }

    /// Reports the test whose output was being read, or holds it if another try may follow.
    fn settle(&mut self, results: &mut Results<'_>) {
        let Some((Try { mut test, may_be_retried }, output)) = self.last.take() else { return };
        let output = own_output(&output.to_string());
        if test.outcome == Outcome::Failed {
            let status = test.message.take();
            binary_run::explain(&mut test, &output);
            test.message =
                test.message.take().filter(|message| !message.trim().is_empty()).or(status);
        } else {
            test.output = Some(output);
        }
        if test.outcome == Outcome::Passed {
            self.passed.insert(test.id.clone());
        }
        match self.held.remove(&test.id) {
            // Under stress, one failure is a failure.
            Some(earlier)
                if self.is_stressed && earlier.outcome == Outcome::Failed && !may_be_retried =>
            {
                test = earlier
            }
            Some(earlier) if earlier.outcome == Outcome::Failed => {
                let mut attempt = Attempt::default();
                attempt.message = earlier.message;
                attempt.stack_trace = earlier.stack_trace;
                test.attempts = earlier.attempts;
                test.attempts.push(attempt);
                if test.outcome == Outcome::Passed {
                    test.reason = Some(Reason::Flaky);
                }
            }
            _ => {}
        }
        if self.is_stressed || (may_be_retried && test.outcome == Outcome::Failed) {
            self.held.insert(test.id.clone(), test);
        } else {
            results.test(test);
        }
    }
}

/// A test's output without the harness's frame around it.
fn own_output(output: &str) -> String {
    let mut in_list = false;
    let lines = output.lines().filter(|line| {
        in_list = *line == "failures:" || (in_list && line.starts_with("    "));
        let frame = [
            "running 1 test",
            "test result: ",
            "---- ",
            "  std",
            "  output ",
            "--- STD",
            "───",
            "  Cancelling",
        ];
        let is_status = line.starts_with("test ") && line.contains(" ... ");
        !in_list && !is_status && !frame.iter().any(|start| line.starts_with(start))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `        SLOW [> 60.000s] (───) demo tests::adds`, which nextest prints while the test runs.
fn slow_line(line: &str) -> Option<Event> {
    let (time, rest) = line.strip_prefix("        SLOW [>")?.split_once("] ")?;
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let id = rest.trim().replacen(' ', "::", 1);
    Some(Event::TestSlow { id, seconds: seconds(time)?.as_secs() })
}

/// `        PASS [   0.007s] (1/6) demo tests::adds`
fn status_line(line: &str) -> Option<StatusLine> {
    // The status fills twelve columns, which a test's indented output is unlikely to match.
    let status = line.get(..12)?.trim();
    let rest = line.get(12..)?.strip_prefix(" [")?;
    let (time, rest) = rest.split_once("] ")?;
    let word = status.rsplit(' ').next()?;
    if word.is_empty() || status.contains(|c: char| c.is_lowercase()) {
        return None;
    }
    let (outcome, reason) = match word {
        "LEAK" if status.contains("FAIL") => (Outcome::Failed, None),
        "PASS" | "LEAK" | "TMPASS" | "TIMEOUT-PASS" => (Outcome::Passed, None),
        "SKIP" => (Outcome::Skipped, None),
        "FAIL" | "XFAIL" | "LEAK-FAIL" | "LKFAIL" | "FL+LK" => (Outcome::Failed, None),
        "TIMEOUT" | "TMT" => (Outcome::Failed, Some(Reason::TimedOut)),
        "ABORT" | "ABRT" | "SEGV" | "KILL" | "TERM" | "BUS" | "ILL" => {
            (Outcome::Failed, Some(Reason::Crashed))
        }
        _ if status.contains("SIG") => (Outcome::Failed, Some(Reason::Crashed)),
        _ => return Some(StatusLine::Notice),
    };
    // The round of a stress test, and the test's place in the run, stand before its name.
    let rest = if rest.starts_with('[') { rest.split_once("] ")?.1 } else { rest };
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let (binary, name) = rest.trim().split_once(' ')?;
    let mut path: Vec<&str> = std::iter::once(binary).chain(name.trim().split("::")).collect();
    let name = path.pop()?;
    let mut test = TestResult::new(path, name, outcome);
    test.reason = reason;
    test.duration = seconds(time);
    test.message = (outcome == Outcome::Failed).then(|| status.to_owned());
    Some(StatusLine::Result(Box::new(Try { test, may_be_retried: status.starts_with("TRY") })))
}
