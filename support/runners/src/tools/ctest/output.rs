//! Reads CTest's status lines, which come as tests end and through `make test` too. Its JUnit
//! report then fills in any test whose line was garbled.

use std::collections::HashSet;
use std::path::PathBuf;

use testrig_model::{Attempt, Event, Outcome, Reason, TestResult};
use testrig_process::Capture;

use crate::reports::junit_events;
use crate::tools::{LaunchContext, Reader, Results, seconds};

pub(super) const REPORT: &str = "ctest.xml";

#[derive(Default)]
pub(in crate::tools) struct CTestReader {
    report: PathBuf,
    /// A test may run several times, so that no result is its last before the end.
    repeats: bool,
    stops_at_failure: bool,
    has_begun: bool,
    started: Vec<String>,
    /// The start of a status line that a pattern with a line end in it has broken in two.
    broken_line: Option<String>,
    /// A failed test, with the output that follows it.
    failed: Option<(TestResult, Capture)>,
    /// Results that a later try may replace.
    held: Vec<TestResult>,
    reported: HashSet<String>,
}

impl Reader for CTestReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        let joined = self.broken_line.take().map(|start| format!("{start} {line}"));
        let line = joined.as_deref().unwrap_or(line);
        if !self.has_begun {
            self.has_begun = line.starts_with("Test project ");
            results.has_runner_report |= self.has_begun;
        } else if let Some(name) = start_line(line) {
            self.settle(results);
            self.started.push(name.to_owned());
            results.started(name.to_owned(), None);
        } else if let Some(test) = status_line(line) {
            self.settle(results);
            self.started.retain(|name| *name != test.name);
            match test.outcome {
                Outcome::Failed => self.failed = Some((test, Capture::default())),
                _ => self.report(test, results),
            }
        } else if is_status_start(line) && line.contains("***") && line.len() < 8000 {
            self.broken_line = Some(line.to_owned());
        } else if line.contains("% tests passed, ") {
            self.settle(results);
            for test in self.held.drain(..) {
                results.test(test);
            }
        } else if let Some((_, output)) = &mut self.failed {
            output.push(line);
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.settle(results);
        for test in self.held.drain(..) {
            results.test(test);
        }
        if self.report.is_file() {
            for event in junit_events(&self.report) {
                match event {
                    Event::TestFinished(mut test) => {
                        test.name.extend(test.case.take());
                        test.set_suite(Vec::new());
                        self.started.retain(|name| *name != test.name);
                        if !self.reported.contains(&test.name) {
                            results.test(*test);
                        }
                    }
                    Event::Problem(problem) => results.problem(problem),
                    _ => {}
                }
            }
        }
        for name in self.started.drain(..) {
            results.expect(&TestResult::new::<String>([], &name, Outcome::Skipped));
            results.under_way.push(name);
        }
    }
}

impl CTestReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        let repeats =
            context.has_argument("--repeat") || context.has_argument("--repeat-until-fail");
        Self {
            report: context.path(REPORT).into(),
            repeats,
            stops_at_failure: context.has_argument("--stop-on-failure"),
            ..Self::default()
        }
    }

    /// Reports the failed test whose output was being read.
    fn settle(&mut self, results: &mut Results<'_>) {
        let Some((mut test, output)) = self.failed.take() else { return };
        // What a test program prints is the only account of its failure.
        let output = output.to_string();
        test.location =
            output.lines().flat_map(|line| line.split(' ')).find_map(testrig_failure::stack::frame);
        test.message = Some(format!("{}\n{output}", test.message.unwrap_or_default()));
        results.was_cut_short |= self.stops_at_failure;
        self.report(test, results);
    }

    /// A test's last try is its result, and the failed ones before it are its attempts.
    fn report(&mut self, mut test: TestResult, results: &mut Results<'_>) {
        let is_first = self.reported.insert(test.name.clone());
        if !self.repeats {
            return results.test(test);
        }
        if !is_first
            && let Some(at) = self.held.iter().rposition(|earlier| earlier.name == test.name)
        {
            let earlier = self.held.remove(at);
            test.attempts = earlier.attempts;
            if earlier.outcome == Outcome::Failed {
                let mut attempt = Attempt::default();
                attempt.message = earlier.message;
                test.attempts.push(attempt);
            }
            if test.outcome == Outcome::Passed && !test.attempts.is_empty() {
                test.reason = Some(Reason::Flaky);
            }
        }
        self.held.push(test);
    }
}

fn is_status_start(line: &str) -> bool {
    line.split_once(": ").is_some_and(|(head, _)| head.contains(" Test ") && head.contains('#'))
}

/// `    Start 1: adds`
fn start_line(line: &str) -> Option<&str> {
    let (number, name) =
        line.strip_prefix("  ")?.trim_start().strip_prefix("Start ")?.split_once(": ")?;
    number.trim().parse::<u32>().ok().map(|_| name)
}

/// `1/2 Test #1: adds .......***Failed    0.01 sec`
fn status_line(line: &str) -> Option<TestResult> {
    let (_, rest) =
        line.strip_suffix(" sec")?.split_once(": ").filter(|_| is_status_start(line))?;
    let (rest, time) = rest.rsplit_once(' ')?;
    // The reason for a failure may hold anything, and comes after the stars.
    let dots = rest[..rest.find("***").unwrap_or(rest.len())].rfind(" .")?;
    let (name, status) = rest.split_at(dots);
    let status = status.trim_matches(['.', '*', ' ']);
    let (outcome, reason) = match status {
        "Passed" => (Outcome::Passed, None),
        "Skipped" | "Not Run (Disabled)" => (Outcome::Skipped, None),
        "Timeout" => (Outcome::Failed, Some(Reason::TimedOut)),
        _ => (Outcome::Failed, status.contains("Exception").then_some(Reason::Crashed)),
    };
    let mut test = TestResult::new::<String>([], name, outcome);
    test.reason = reason;
    test.duration = seconds(time);
    test.message = (outcome != Outcome::Passed).then(|| status.to_owned());
    Some(test)
}
