//! The JSON document of a run, and its NDJSON events.

use std::io::{self, Write};

use serde::Serialize;
use testrig_model::{Problem, ProcessExit, Run, RunInfo, SCHEMA, Status, Summary, TestResult};

/// A whole run, as `--format json` prints it.
#[derive(Debug, Serialize)]
pub struct Document<'a> {
    #[serde(flatten)]
    totals: Totals,
    #[serde(skip_serializing_if = "Option::is_none")]
    runner: Option<&'a RunInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<&'a ProcessExit>,
    problems: &'a [Problem],
    warnings: &'a [String],
    tests: &'a [TestResult],
}

impl<'a> Document<'a> {
    /// The document for `run`.
    pub fn of(run: &'a Run) -> Self {
        let (runner, process) = (run.runner.as_ref(), run.process.as_ref());
        Self {
            totals: Totals::of(run),
            runner,
            process,
            problems: &run.problems,
            warnings: &run.warnings,
            tests: &run.tests,
        }
    }
}

/// How a run ended: the start of its document, and its last event.
#[derive(Debug, Serialize)]
pub struct Totals {
    schema: u32,
    success: bool,
    status: Status,
    summary: Summary,
}

impl Totals {
    /// The totals of `run`.
    pub fn of(run: &Run) -> Self {
        let status = run.status();
        Self { schema: SCHEMA, success: status == Status::Passed, status, summary: run.summary() }
    }
}

/// Writes `value` as one line of JSON.
///
/// # Errors
///
/// If `out` fails.
pub fn write_document(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

/// Writes the fields of `value` as an event called `name`.
///
/// # Errors
///
/// If `out` fails.
pub fn write_event(name: &str, value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Named<'a, T> {
        event: &'a str,
        #[serde(flatten)]
        value: T,
    }
    write_document(&Named { event: name, value }, out)
}
