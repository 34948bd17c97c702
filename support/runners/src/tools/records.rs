//! Reads the records that our scripts within pytest, unittest, jest, vitest, mocha and node:test
//! append to one file while the tests run: one JSON object a line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use testrig_failure::stack;
use testrig_files as files;
use testrig_model::text::{self, counted};
use testrig_model::{
    Attempt, ListedTest, Location, Outcome, Problem, ProblemKind, Reason, TestResult,
};
use testrig_process::Capture;

use super::javascript::{error_line, load_problem};
use super::{LaunchContext, Reader, Results, python};
use crate::coverage::missing_collector;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// A runner has begun. Without its `End`, it ended early.
    #[default]
    Begin,
    End,
    /// It refused its arguments, and so never began after all.
    Refused,
    /// It gave up after a failure.
    CutShort,
    /// A test is to run, and must have a result.
    Queued,
    Listed,
    Started,
    Passed,
    Failed,
    Skipped,
    /// What a test printed, ahead of its result.
    Output,
    /// The results of a test's subtests stand for it.
    Group,
    /// Something around the tests failed.
    Hook,
    /// A JavaScript file of tests threw as it was loaded.
    Unloadable,
    /// A Python one did.
    ImportError,
    /// `count` files of tests were left out, since no change affects them.
    LeftOut,
    /// The collector `name` is missing, and `message` installs it.
    Missing,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    kind: Kind,
    /// The file that the test's id starts with. Paths are absolute.
    file: Option<String>,
    /// The file that declares it, if that may be another.
    declared_in: Option<String>,
    line: Option<u32>,
    suite: Vec<String>,
    name: String,
    case: Option<String>,
    categories: Vec<String>,
    ms: Option<f64>,
    reason: Option<Reason>,
    #[serde(flatten)]
    failure: Failure,
    output: Option<String>,
    attempts: Vec<Failure>,
    /// Where the relative paths in its stack trace start.
    cwd: Option<String>,
    /// The result is repeated at the end of its file, in case it was not reported as it happened.
    recap: bool,
    count: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Failure {
    message: Option<String>,
    /// Without a message, this starts with it.
    stack: Option<String>,
    expected: Option<String>,
    actual: Option<String>,
}

#[derive(Default)]
pub(super) struct RecordReader {
    path: String,
    file: Option<BufReader<File>>,
    partial: Vec<u8>,
    /// Runs that have begun and not ended.
    open_runs: usize,
    /// The labels of the tests that have started and not ended.
    running: Vec<String>,
    /// How many results each label has had that a recap may repeat.
    reported: HashMap<String, usize>,
    printed: HashMap<String, String>,
    left_out: usize,
    /// mocha loads the test files before it tells us anything, and prints what they throw.
    load_error: Option<Capture>,
}

impl Reader for RecordReader {
    fn line(&mut self, line: &str, _: &mut Results<'_>) -> Option<String> {
        if line.starts_with(" Exception during run: ") {
            self.load_error = Some(Capture::default());
        }
        self.load_error.as_mut()?.push(line.trim_start_matches(" Exception during run: "));
        None
    }

    fn poll(&mut self, results: &mut Results<'_>) {
        // The file is there only once a runner has begun. Records that cannot be read are missed
        // later: as a run without its end, or as a runner that wrote no report.
        if self.file.is_none() {
            self.file = File::open(&self.path).ok().map(BufReader::new);
        }
        // The last line may be only half written, and then it waits for the next look.
        while let Some(file) = &mut self.file
            && file.read_until(b'\n', &mut self.partial).is_ok()
            && self.partial.ends_with(b"\n")
        {
            let line = std::mem::take(&mut self.partial);
            self.record(&line, results);
        }
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.poll(results);
        if self.left_out > 0 {
            results.warn(format!(
                "left out {} that no change affects",
                counted(self.left_out, "test file")
            ));
        }
        if let Some(error) = self.load_error.take() {
            results.problem(load_problem(None, &error.to_string()));
        } else if results.was_stopped {
            results.under_way.append(&mut self.running);
        } else if self.open_runs > 0 {
            let during =
                self.running.last().map(|label| format!(", during {label}")).unwrap_or_default();
            let message = format!("the runner's process ended before its tests did{during}");
            results.problem(
                Problem::new(ProblemKind::Crash, message)
                    .with_hint("look for a call that ends the process"),
            );
        }
    }
}

impl RecordReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        Self { path: context.path("records.ndjson"), ..Self::default() }
    }

    pub(super) fn record(&mut self, line: &[u8], results: &mut Results<'_>) {
        let mut record: Record = match serde_json::from_slice(line) {
            Ok(record) => record,
            Err(error) => {
                let message = format!("a record of the runner cannot be read: {error}");
                return results.problem(Problem::new(ProblemKind::Unreadable, message));
            }
        };
        results.has_runner_report = true;
        for path in [&mut record.file, &mut record.declared_in].into_iter().flatten() {
            *path = results.find_file(path).unwrap_or_else(|| path.clone());
        }
        match record.kind {
            Kind::Begin => {
                self.open_runs += 1;
                results.runs_begun += 1;
            }
            Kind::End | Kind::Refused => self.open_runs = self.open_runs.saturating_sub(1),
            Kind::CutShort => results.was_cut_short = true,
            Kind::LeftOut => self.left_out = self.left_out.saturating_add(record.count),
            Kind::Queued => results.expect(&record.named(Outcome::Skipped)),
            Kind::Listed => results.listed(record.into_listed()),
            Kind::Started => {
                let test = record.named(Outcome::Skipped);
                self.running.push(test.label());
                results.started(test.id, test.case);
            }
            Kind::Output => {
                self.printed.insert(
                    record.named(Outcome::Skipped).label(),
                    record.output.unwrap_or_default(),
                );
            }
            Kind::Group => {
                let test = record.named(Outcome::Skipped);
                self.stop(&test.label());
                results.excuse(&test);
            }
            Kind::Passed => self.result(record, Outcome::Passed, results),
            Kind::Failed => self.result(record, Outcome::Failed, results),
            Kind::Skipped => self.result(record, Outcome::Skipped, results),
            Kind::Hook => results.problem(record.into_hook_problem()),
            Kind::Unloadable => {
                let printed =
                    [record.failure.message, record.failure.stack].map(Option::unwrap_or_default);
                results.problem(load_problem(
                    record.file.as_deref(),
                    text::plain(&printed.join("\n")).trim(),
                ));
            }
            Kind::ImportError => results.problem(record.into_import_problem()),
            Kind::Missing => results.problem(missing_collector(
                &record.name,
                &record.failure.message.unwrap_or_default(),
            )),
        }
    }

    /// Notes that a test is no longer under way.
    fn stop(&mut self, label: &str) {
        if let Some(at) = self.running.iter().rposition(|own| own == label) {
            self.running.remove(at);
        }
    }

    fn result(&mut self, record: Record, outcome: Outcome, results: &mut Results<'_>) {
        let mut test = record.named(outcome);
        let label = test.label();
        // A recap is passed over once for each result that came as it happened.
        let earlier = self.reported.entry(label.clone()).or_default();
        if !record.recap {
            *earlier += 1;
        } else if *earlier > 0 {
            *earlier -= 1;
            return;
        }
        // A test that is tried again starts once for each try.
        for _ in 0..=record.attempts.len() {
            self.stop(&label);
        }
        test.location = record.location();
        test.duration = record.ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        test.output = record.output.or_else(|| self.printed.remove(&label));
        test.reason = record.reason;
        if outcome == Outcome::Passed && !record.attempts.is_empty() {
            test.reason = Some(Reason::Flaky);
        }
        test.attempts = record.attempts.into_iter().map(Failure::into_attempt).collect();
        test.expected.clone_from(&record.failure.expected);
        test.actual.clone_from(&record.failure.actual);
        let failure = record.failure.into_attempt();
        test.message = failure.message;
        test.stack_trace = failure.stack_trace;
        if let (Some(cwd), Some(mut place)) =
            (&record.cwd, test.stack_trace.as_deref().and_then(stack::failure_location))
        {
            place.file = files::slashed(&Path::new(cwd).join(&place.file));
            test.set_failure_location(place);
        }
        results.test(test);
    }
}

impl Failure {
    /// A JavaScript error's stack starts with its message, which may be all that there is.
    fn into_attempt(self) -> Attempt {
        let printed = text::plain(self.stack.as_deref().unwrap_or_default()).into_owned();
        let (head, frames) = stack::split(&printed);
        let mut attempt = Attempt::default();
        attempt.stack_trace = Some(
            if frames.is_empty() && self.message.is_some() { head } else { frames }.to_owned(),
        );
        attempt.message = self.message.or_else(|| {
            // Node prints the line of source that threw before the error itself.
            let has_source = head.lines().take(4).any(|line| line.trim().starts_with('^'))
                || head.trim_start().starts_with("node:");
            let start = error_line(head).filter(|_| has_source).and_then(|line| head.find(line));
            Some(head[start.unwrap_or(0)..].to_owned())
        });
        attempt
    }
}

impl Record {
    /// The test that it is about, with nothing but its name.
    fn named(&self, outcome: Outcome) -> TestResult {
        let mut test =
            TestResult::new(self.file.iter().chain(&self.suite).cloned(), &self.name, outcome);
        test.case.clone_from(&self.case);
        test
    }

    fn location(&self) -> Option<Location> {
        self.declared_in.as_ref().or(self.file.as_ref()).map(|file| Location::new(file, self.line))
    }

    fn into_listed(self) -> ListedTest {
        let mut test = ListedTest::new(self.file.iter().chain(&self.suite).cloned(), &self.name);
        test.location = self.location();
        test.case = self.case;
        test.categories = self.categories;
        test
    }

    fn into_hook_problem(self) -> Problem {
        let declared = self.location();
        let what = match (self.name.as_str(), &self.file) {
            ("", Some(file)) => format!("a hook of {file}"),
            _ => self.named(Outcome::Failed).id,
        };
        let failure = self.failure.into_attempt();
        let frames = failure.stack_trace.unwrap_or_default();
        let message = failure.message.unwrap_or_default();
        // jest puts a title and the source around the error.
        let cause = if message.contains('●') {
            error_line(&message).unwrap_or_default()
        } else {
            &message
        };
        let place = stack::failure_location(&frames).or(declared);
        Problem::new(ProblemKind::RunFailed, format!("{what} failed: {cause}"))
            .at(place)
            .with_detail(&frames)
    }

    fn into_import_problem(self) -> Problem {
        let Some(message) = self.failure.message else {
            return python::import_problem(&self.failure.stack.unwrap_or_default(), self.file);
        };
        // unittest puts the whole traceback in the message of an error of its own.
        let trace = self.failure.stack.unwrap_or_default() + &message;
        let cause = message.lines().last().unwrap_or_default();
        let problem =
            Problem::new(ProblemKind::Build, format!("cannot load {}: {cause}", self.name));
        problem.at(stack::failure_location(&trace)).in_test_file(self.file).with_detail(&trace)
    }
}
