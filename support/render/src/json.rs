//! Writes a report as testrig's JSON document.
//!
//! The types here borrow from the [`Report`], and are the contract that the JSON Schemas are
//! derived from. [`StreamedDocument`] writes the same fields without holding the tests.

use std::io::{self, Write};

use serde::Serialize;
use testrig_model::{
    Changes, Coverage, CoverageChanges, CoverageSummary, FileCoverage, LineCoverage, ListedTest,
    MergedFrom, MethodCoverage, Problem, ProcessExit, ProjectResult, RunInfo, SCHEMA, Shard,
    Status, Summary, TestResult,
};

use crate::Report;
use crate::inert::{Inert, Syntax};

/// A whole report, as `--format json` prints it.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Document<'a> {
    schema: u32,
    /// The folder that paths start at: from the top of the repository, or absolute outside one.
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard: Option<&'a Shard>,
    success: bool,
    status: Status,
    #[serde(flatten)]
    figures: Figures<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problems: Option<&'a [Problem]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tests: Option<Entries<'a>>,
    /// The reports that this one merges.
    #[serde(skip_serializing_if = "Option::is_none")]
    merged_from: Option<&'a MergedFrom>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Entries<'a> {
    Results(&'a [TestResult]),
    Listed(&'a [ListedTest]),
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
enum Figures<'a> {
    Tests(Tests<'a>),
    Coverage(Covered<'a>),
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Tests<'a> {
    summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    runner: Option<&'a RunInfo>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    projects: &'a [ProjectResult],
    #[serde(skip_serializing_if = "Option::is_none")]
    process: Option<&'a ProcessExit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a Changes>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    slowest: Vec<&'a TestResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<Box<Document<'a>>>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Covered<'a> {
    summary: CoverageSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<Box<Covered<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    baseline: Option<&'a CoverageChanges>,
    files: Vec<File<'a>>,
    /// The files that were measured and have no line to cover.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files_without_lines: Vec<&'a str>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct File<'a> {
    path: &'a str,
    lines_valid: u64,
    lines_covered: u64,
    branches_valid: u64,
    branches_covered: u64,
    uncovered: String,
    lines: &'a [LineCoverage],
    methods: &'a [MethodCoverage],
}

impl<'a> Document<'a> {
    /// The document for `report`.
    pub fn of(report: &Report<'a>) -> Self {
        let run = report.run;
        let entries = if report.is_listing {
            Entries::Listed(&run.listed)
        } else {
            Entries::Results(&run.tests)
        };
        Self {
            merged_from: report.merged_from,
            problems: Some(&run.problems),
            warnings: Some(&run.warnings),
            tests: report.has_tests.then_some(entries),
            ..Self::without_events(report)
        }
    }

    /// The document without the tests, problems and warnings: the last event after all of those.
    pub fn without_events(report: &Report<'a>) -> Self {
        let figures = match report.coverage.filter(|_| !report.has_tests) {
            Some(coverage) => Figures::Coverage(Covered {
                diff: report.changed_coverage.map(|changed| Box::new(Covered::of(changed))),
                baseline: report.coverage_changes,
                ..Covered::of(coverage)
            }),
            None => Figures::Tests(Tests::of(report)),
        };
        let status = report.status();
        Self {
            schema: SCHEMA,
            root: report.recorded_root(),
            shard: report.run.shard.as_ref(),
            success: status == Status::Passed,
            status,
            figures,
            problems: None,
            warnings: None,
            tests: None,
            merged_from: None,
        }
    }
}

impl<'a> Tests<'a> {
    fn of(report: &Report<'a>) -> Self {
        let run = report.run;
        let mut summary = run.summary();
        summary.total += run.listed.len();
        // Coverage beside results is a whole document of its own.
        let coverage_alone = Report { has_tests: false, merged_from: None, ..*report };
        Self {
            summary,
            runner: run.runner.as_ref(),
            projects: &run.projects,
            process: run.process.as_ref(),
            baseline: report.changes,
            slowest: run.slowest(report.slowest),
            coverage: report.coverage.map(|_| Box::new(Document::of(&coverage_alone))),
        }
    }
}

impl<'a> Covered<'a> {
    fn of(coverage: &'a Coverage) -> Self {
        Self {
            summary: coverage.summary(),
            diff: None,
            baseline: None,
            files: coverage.files().map(File::of).collect(),
            files_without_lines: coverage.files_without_lines().collect(),
        }
    }
}

impl<'a> File<'a> {
    fn of(file: &'a FileCoverage) -> Self {
        let CoverageSummary {
            lines_valid, lines_covered, branches_valid, branches_covered, ..
        } = file.summary();
        Self {
            path: &file.path,
            lines_valid,
            lines_covered,
            branches_valid,
            branches_covered,
            uncovered: crate::report::uncovered_ranges(file, usize::MAX),
            lines: &file.lines,
            methods: &file.methods,
        }
    }
}

/// Writes a document's tests as they come, so that none of them needs to be kept.
#[derive(Debug, Default)]
pub struct StreamedDocument {
    has_begun: bool,
    buffer: Vec<u8>,
}

impl StreamedDocument {
    /// Writes one test.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_test(&mut self, test: &TestResult, out: &mut impl Write) -> io::Result<()> {
        let before = if self.has_begun { "," } else { r#"{"tests":["# };
        self.has_begun = true;
        out.write_all(before.as_bytes())?;
        self.buffer.clear();
        serde_json::to_writer(&mut self.buffer, test)?;
        Inert::new(out, Syntax::Json).write_all(&self.buffer)
    }

    /// Writes the rest of the document.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn finish(self, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
        if !self.has_begun {
            return write_document(&Document::of(report), out);
        }
        let rest = serde_json::to_vec(&Document { tests: None, ..Document::of(report) })?;
        let mut out = Inert::new(out, Syntax::Json);
        // The object is open already, so the rest goes without its opening brace.
        out.write_all(b"],")?;
        out.write_all(&rest[1..])?;
        out.write_all(b"\n")
    }
}

/// Writes `value` as one line of JSON.
///
/// # Errors
///
/// If `out` fails.
pub fn write_document(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    // serde writes a few bytes at a time, which is slow through a trait object.
    let mut out = io::BufWriter::new(Inert::new(out, Syntax::Json));
    serde_json::to_writer(&mut out, value)?;
    out.write_all(b"\n")?;
    out.into_inner().map(drop).map_err(io::Error::from)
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
