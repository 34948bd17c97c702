//! The Common Test Report Format, a JSON document with `results.tests`.
//!
//! `passed` passed, `skipped` and `pending` were skipped, and any other status failed. Retries are a
//! result's [`attempts`](crate::TestResult::attempts). A failure that only the summary counts, as
//! xUnit records a failed clean-up, is a [`Problem`].

use std::collections::HashMap;
use std::io::BufRead;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use testrig_model::text::{non_blank, plain};
use testrig_model::{
    Attempt, Event, Location, Outcome, Problem, ProblemKind, Reason, Run, TestResult,
};

use crate::dotnet::Assembly;
use crate::json::{self, Json};
use crate::names::split_case;
use crate::trx::Names;
use crate::{Error, ErrorKind};

const FORMAT: &str = "a CTRF report";
/// How deep the cursor is in the document, in its `results`, and in their `tests`.
const IN_DOCUMENT: usize = 1;
const IN_RESULTS: usize = 2;
const IN_TESTS: usize = 3;

/// Reads a whole report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Run, Error> {
    Reader::new(source).collect()
}

/// Reads a report one result at a time, in constant memory. Nothing follows an error.
pub struct Reader<R> {
    json: Json<R>,
    has_begun: bool,
    is_done: bool,
    has_tests: bool,
    /// The failures that the tests show, and those that the summary counts.
    failures_seen: u64,
    failures_counted: u64,
    /// The messages of errors outside tests.
    errors: Vec<String>,
    /// xUnit's test assemblies, by the ids that its tests have as their outermost suites.
    assemblies: HashMap<String, Assembly>,
}

/// Producers differ in the types of most fields, so those are read as any value.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Test {
    name: String,
    status: String,
    duration: Value,
    suite: Value,
    message: Value,
    trace: Value,
    file_path: Value,
    line: Value,
    flaky: Value,
    retries: Value,
    retry_attempts: Value,
    tags: Value,
    stdout: Value,
    stderr: Value,
    attachments: Value,
    extra: Value,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self {
            json: Json::new(source),
            has_begun: false,
            is_done: false,
            has_tests: false,
            failures_seen: 0,
            failures_counted: 0,
            errors: Vec::new(),
            assemblies: HashMap::new(),
        }
    }

    fn advance(&mut self) -> json::Result<Option<Event>> {
        if !self.has_begun {
            self.has_begun = true;
            if !self.json.enter(b'{')? {
                return Err(not_ctrf("it is no JSON object"));
            }
        }
        loop {
            match self.json.depth() {
                IN_DOCUMENT => self.read_document_member()?,
                IN_RESULTS => self.read_results_member()?,
                IN_TESTS if self.json.has_item()? => {
                    let test = result_of(&self.json.value()?, &self.assemblies);
                    self.failures_seen += u64::from(test.outcome == Outcome::Failed);
                    return Ok(Some(test.into()));
                }
                IN_TESTS => {}
                _ => return self.finish(),
            }
        }
    }

    fn read_document_member(&mut self) -> json::Result<()> {
        match self.json.next_key()?.as_deref() {
            Some("results") if self.json.enter(b'{')? => Ok(()),
            Some(_) => self.json.skip(),
            None => Ok(()),
        }
    }

    fn read_results_member(&mut self) -> json::Result<()> {
        match self.json.next_key()?.as_deref() {
            Some("tests") if self.json.enter(b'[')? => self.has_tests = true,
            Some("summary") => {
                let summary: Value = self.json.value()?;
                let count = |key: &str| count_of(&summary[key]).unwrap_or(0);
                self.failures_counted = count("failed").saturating_add(count("other"));
            }
            Some("extra") => {
                let extra: Value = self.json.value()?;
                for suite in items(&extra["suites"]) {
                    self.add_xunit_suite(suite);
                }
            }
            Some(_) => self.json.skip()?,
            None => {}
        }
        Ok(())
    }

    fn add_xunit_suite(&mut self, suite: &Value) {
        if let (Some(id), Some(path)) = (suite["id"].as_str(), suite["filePath"].as_str()) {
            self.assemblies.insert(id.to_owned(), Assembly::at(path));
        }
        for error in items(&suite["errors"]) {
            self.errors.push(text_of(&error["message"]).unwrap_or_else(|| error.to_string()));
        }
    }

    fn finish(&mut self) -> json::Result<Option<Event>> {
        self.is_done = true;
        self.json.finish()?;
        if !self.has_tests {
            return Err(not_ctrf("it has no `results.tests`"));
        }
        let message = if !self.errors.is_empty() {
            format!("the run failed outside its tests: {}", self.errors.join("\n"))
        } else if self.failures_counted > 0 && self.failures_seen == 0 {
            "the summary counts a failure, though no test failed".to_owned()
        } else {
            return Ok(None);
        };
        Ok(Some(Problem::new(ProblemKind::RunFailed, message).into()))
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let event = self.advance();
        self.is_done |= event.is_err();
        event.map_err(|cause| self.json.locate(cause)).transpose()
    }
}

fn not_ctrf(found: &str) -> ErrorKind {
    ErrorKind::WrongFormat { expected: FORMAT, found: found.into() }
}

fn outcome_of(status: &str) -> Outcome {
    match status.trim().to_ascii_lowercase().as_str() {
        "passed" => Outcome::Passed,
        "skipped" | "pending" => Outcome::Skipped,
        _ => Outcome::Failed,
    }
}

fn result_of(test: &Test, assemblies: &HashMap<String, Assembly>) -> TestResult {
    let mut result = named(test, assemblies);
    let milliseconds = number_of(&test.duration);
    result.duration = milliseconds.and_then(|time| Duration::try_from_secs_f64(time / 1e3).ok());
    result.message = text_of(&test.message);
    result.stack_trace = text_of(&test.trace);
    result.output = text_of(&test.stdout);
    crate::xml::append(&mut result.output, text_of(&test.stderr));
    let line = count_of(&test.line).and_then(|line| u32::try_from(line).ok());
    result.location = text_of(&test.file_path).map(|file| Location::new(file, line));
    result.categories = items(&test.tags).filter_map(text_of).collect();
    result.attachments =
        items(&test.attachments).filter_map(|file| text_of(&file["path"])).collect();
    for retry in items(&test.retry_attempts) {
        if retry["status"].as_str().map(outcome_of) == Some(Outcome::Failed) {
            let mut attempt = Attempt::default();
            attempt.message = text_of(&retry["message"]);
            attempt.stack_trace = text_of(&retry["trace"]);
            result.attempts.push(attempt);
        }
    }
    let was_retried = count_of(&test.retries).is_some_and(|retries| retries > 0);
    let is_flaky = test.flaky.as_bool().unwrap_or(was_retried) || !result.attempts.is_empty();
    if result.outcome == Outcome::Passed && is_flaky {
        result.reason = Some(Reason::Flaky);
    }
    testrig_failure::infer_details(&mut result);
    result
}

fn named(test: &Test, assemblies: &HashMap<String, Assembly>) -> TestResult {
    let outcome = outcome_of(&test.status);
    // xUnit's suites are hashes, but it also names the class and the method.
    if let (Some(class), Some(method)) =
        (test.extra["type"].as_str(), test.extra["method"].as_str())
    {
        let id = test.suite[0].as_str().or(test.suite.as_str());
        let assembly = id.and_then(|id| assemblies.get(id));
        let names = Names::of(class, method, &test.name);
        return assembly.unwrap_or(&Assembly::default()).result(names, outcome);
    }
    let mut suite: Vec<&str> = match &test.suite {
        Value::String(path) => path.split(" > ").collect(),
        parts => items(parts).filter_map(Value::as_str).collect(),
    };
    suite.retain(|part| !part.trim().is_empty());
    if suite.is_empty() {
        suite.extend(test.file_path.as_str());
    }
    let (name, case) = split_case(&test.name);
    let mut result = TestResult::new(suite, name, outcome);
    result.case = case.map(str::to_owned);
    result
}

/// A number, also where it was written as a string.
fn number_of(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn count_of(value: &Value) -> Option<u64> {
    number_of(value).map(|number| number as u64)
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or a list of lines, without the colours that JavaScript's runners leave in it.
fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => non_blank(&plain(text)),
        lines => {
            let lines: Vec<&str> = items(lines).filter_map(Value::as_str).collect();
            non_blank(&plain(&lines.join("\n")))
        }
    }
}
