//! Reads the records that our reporters for mocha and node:test append while the tests run.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use serde::Deserialize;
use testrig_failure::stack;
use testrig_model::{Location, Outcome, Problem, ProblemKind, TestResult};
use testrig_process::Capture;

use super::javascript::{error_line, load_problem};
use super::{Reader, Results, Workspace};

/// Writes a reporter and what it needs to the scratch folder, and returns its path.
pub(super) fn provide_reporter(
    name: &str,
    text: &str,
    workspace: &Workspace,
) -> io::Result<String> {
    workspace.provide("records.cjs", include_str!("../scripts/records.cjs"))?;
    workspace.provide(name, text)
}

pub(super) struct RecordReader {
    path: String,
    file: Option<BufReader<File>>,
    partial: Vec<u8>,
    /// Runs that have begun and not ended.
    open_runs: usize,
    /// mocha loads the test files before its reporter, and prints what they throw.
    load_error: Option<Capture>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    kind: String,
    file: Option<String>,
    line: Option<u32>,
    suite: Vec<String>,
    name: String,
    ms: Option<f64>,
    message: Option<String>,
    stack: Option<String>,
    expected: Option<String>,
    actual: Option<String>,
}

impl RecordReader {
    pub(super) fn new(workspace: &Workspace) -> Self {
        let path = workspace.path("records.ndjson");
        Self { path, file: None, partial: Vec::new(), open_runs: 0, load_error: None }
    }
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
        self.file = self.file.take().or_else(|| File::open(&self.path).ok().map(BufReader::new));
        while let Some(file) = &mut self.file
            && file.read_until(b'\n', &mut self.partial).is_ok()
            && self.partial.ends_with(b"\n")
        {
            match serde_json::from_slice::<Record>(&std::mem::take(&mut self.partial)) {
                Ok(record) if record.kind == "begin" => self.open_runs += 1,
                Ok(record) if record.kind == "end" => {
                    self.open_runs = self.open_runs.saturating_sub(1)
                }
                Ok(record) => record.report(results),
                Err(error) => {
                    let message = format!("a record of the runner cannot be read: {error}");
                    results.problem(Problem::new(ProblemKind::Unreadable, message));
                }
            }
            results.heard_runner = true;
        }
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.poll(results);
        if let Some(error) = self.load_error.take() {
            results.problem(load_problem(None, &error.to_string()));
        } else if self.open_runs > 0 && !results.was_stopped {
            let problem =
                Problem::new(ProblemKind::Crash, "the runner's process ended before its tests did");
            results.problem(problem.with_hint("look for a call of process.exit"));
        }
    }
}

impl Record {
    fn report(self, results: &mut Results<'_>) {
        let file = self.file.map(|file| results.find_file(&file).unwrap_or(file));
        let printed = self.stack.unwrap_or_default();
        let outcome = match self.kind.as_str() {
            "unloadable" => return results.problem(load_problem(file.as_deref(), &printed)),
            "passed" => Outcome::Passed,
            "skipped" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        let mut test = TestResult::new(file.iter().cloned().chain(self.suite), self.name, outcome);
        test.location = file.map(|file| Location::new(file, self.line));
        test.duration = self.ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        let (head, frames) = stack::split(&printed);
        let from_output =
            || error_line(head).and_then(|line| head.find(line)).map(|at| head[at..].to_owned());
        test.message = self.message.or_else(from_output);
        test.stack_trace = Some(frames.to_owned());
        (test.expected, test.actual) = (self.expected, self.actual);
        if self.kind != "hook" {
            return results.test(test);
        }
        let message = format!("{} failed: {}", test.id, test.message.unwrap_or_default());
        let place = stack::failure_location(frames).or(test.location);
        results
            .problem(Problem::new(ProblemKind::RunFailed, message).at(place).with_detail(frames));
    }
}
