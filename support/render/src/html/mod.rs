//! Writes a report as one page, with its styles, script and data inside.
//!
//! The report becomes [`Data`], which is embedded as JSON; `parts.js` declares the same types. The
//! script builds the page from it, and makes only text nodes of what tests wrote.

mod sources;

use std::io::{self, Write};

use serde::Serialize;
use testrig_model::text::{clip, plain};
use testrig_model::{Coverage, FileCoverage, Outcome, Problem, Reason, Status, TestResult};

use crate::{Report, totals};

const PAGE: &str = include_str!("page.html");
const SCRIPT: &str = concat!(
    include_str!("parts.js"),
    include_str!("tests.js"),
    include_str!("coverage.js"),
    include_str!("page.js"),
);
/// How much of each text is kept, and of all texts together before that drops to a few lines.
const TEXT_BYTES: usize = 32 << 10;
const BUDGET_BYTES: usize = 32 << 20;
const SHORT_TEXT_BYTES: usize = 500;

#[derive(Serialize)]
struct Data<'a> {
    status: Status,
    headline: &'a str,
    figures: String,
    problems: &'a [Problem],
    warnings: &'a [String],
    changes: Vec<(&'a str, &'a [String])>,
    /// Each project with its passed, failed and skipped tests, if there are several.
    projects: Vec<(&'a str, usize, usize, usize)>,
    /// Each suite's path, after its project if it has one. Tests refer to them by position.
    suites: Vec<Vec<&'a str>>,
    tests: Vec<Test<'a>>,
    folder: &'a str,
    files: Vec<File<'a>>,
    has_diff: bool,
    /// How the lines of the whole, and then of each file, moved since the baseline.
    coverage_changes: Vec<(&'a str, String)>,
}

/// Suite, name, case, outcome, seconds, and labelled texts. As an array it needs no keys, which
/// would be repeated for every test.
type Test<'a> = (usize, &'a str, &'a str, Outcome, Option<f64>, Vec<(&'static str, String)>);

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    /// Number, hits, branches covered and branches.
    lines: Vec<(u32, u64, u32, u32)>,
    /// How many of its methods ran, and how many there are.
    methods: (u64, u64),
    /// The numbers of those `lines` that changed.
    changed: Vec<u32>,
    /// No report mentions it.
    is_unmeasured: bool,
    source: Option<String>,
}

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let json = serde_json::to_string(&data(report))?;
    // With every `<` escaped, no text in the data can close its script element.
    let parts = [
        ("/*STYLE*/", include_str!("page.css")),
        ("/*DATA*/", &json.replace('<', "\\u003c")),
        ("/*SCRIPT*/", SCRIPT),
    ];
    let mut rest = PAGE;
    for (mark, part) in parts {
        let (before, after) = rest.split_once(mark).unwrap_or((rest, ""));
        write!(out, "{before}{part}")?;
        rest = after;
    }
    out.write_all(rest.as_bytes())
}

fn data<'a>(report: &Report<'a>) -> Data<'a> {
    let mut sorted: Vec<&TestResult> = report.run.tests.iter().collect();
    sorted.sort_by_key(|test| (&test.project, &test.suite, &test.name));
    let mut suites = Vec::new();
    let mut tests = Vec::new();
    let mut spent = 0;
    for suite in sorted.chunk_by(|one, next| one.project == next.project && one.suite == next.suite)
    {
        for test in suite {
            let seconds = test.duration.map(|duration| duration.as_micros() as f64 / 1e6);
            let case = test.case.as_deref().unwrap_or_default();
            let texts = texts(test, &mut spent);
            tests.push((suites.len(), &*test.name, case, test.outcome, seconds, texts));
        }
        let path = suite[0].project.iter().chain(&suite[0].suite);
        suites.push(path.map(String::as_str).collect());
    }
    let projects = totals::by_project(report).into_iter();
    let files = files(report);
    let folder = report.coverage.map_or("", crate::report::common_folder);
    Data {
        status: report.status(),
        headline: report.headline(),
        figures: report.figures(),
        problems: &report.run.problems,
        warnings: &report.run.warnings,
        changes: report.changes.iter().flat_map(|changes| changes.sections()).collect(),
        projects: projects.map(|(name, sum)| (name, sum.passed, sum.failed, sum.skipped)).collect(),
        suites,
        tests,
        folder: if files.iter().all(|file| file.path.starts_with(folder)) { folder } else { "" },
        files,
        has_diff: report.changed_coverage.is_some(),
        coverage_changes: coverage_changes(report),
    }
}

/// The measured files, and the changed ones that no report mentions.
fn files<'a>(report: &Report<'a>) -> Vec<File<'a>> {
    let Some(coverage) = report.coverage else { return Vec::new() };
    let changed = report.changed_coverage;
    let unmeasured =
        changed.into_iter().flat_map(Coverage::files).filter(|file| !coverage.mentions(&file.path));
    let mut all: Vec<&FileCoverage> = coverage.files().chain(unmeasured).collect();
    // The room for sources goes to the changed files first.
    all.sort_by_key(|file| changed.and_then(|changed| changed.file(&file.path)).is_none());
    let mut sources = sources::Sources::new(report.root);
    let mut files = Vec::new();
    for file in all {
        let summary = file.summary();
        let mut lines = Vec::with_capacity(file.lines.len());
        for line in &file.lines {
            lines.push((line.number, line.hits, line.branches_covered, line.branches_valid));
        }
        let changed_lines = match changed.and_then(|changed| changed.file(&file.path)) {
            Some(part) => part.lines.iter().map(|line| line.number).collect(),
            None => Vec::new(),
        };
        files.push(File {
            path: &file.path,
            lines,
            methods: (summary.methods_covered, summary.methods_valid),
            changed: changed_lines,
            is_unmeasured: !coverage.mentions(&file.path),
            source: sources.read(&file.path),
        });
    }
    files
}

fn coverage_changes<'a>(report: &Report<'a>) -> Vec<(&'a str, String)> {
    let Some((coverage, changes)) = report.coverage.zip(report.coverage_changes) else {
        return Vec::new();
    };
    let mut rows = vec![("", totals::change(changes.summary.lines(), coverage.summary().lines()))];
    for file in &changes.files {
        rows.push((&file.path, totals::change(file.before, file.after)));
    }
    rows
}

/// A test's labelled texts. `spent` counts the bytes of all tests' texts so far.
fn texts(test: &TestResult, spent: &mut usize) -> Vec<(&'static str, String)> {
    let joined = |items: &[String]| Some(items.join("\n")).filter(|text| !text.is_empty());
    let attempts: Vec<String> = test
        .attempts
        .iter()
        .map(|attempt| attempt.message.clone().unwrap_or_else(|| "failed".into()))
        .collect();
    let reason = test.reason.and_then(in_words);
    let texts = [
        ("Framework", test.framework.clone()),
        ("Reason", reason),
        ("Message", test.message.clone()),
        ("Expected", test.expected.clone()),
        ("Actual", test.actual.clone()),
        ("Location", test.location.as_ref().map(ToString::to_string)),
        ("Stack trace", test.stack_trace.clone()),
        ("Output", test.output.clone()),
        ("Other attempts", joined(&attempts)),
        ("Categories", joined(&test.categories)),
        ("Attachments", joined(&test.attachments)),
    ];
    // Failures are what the page is opened for, so they have room when the others have used theirs.
    let budget = if test.outcome == Outcome::Failed { 2 * BUDGET_BYTES } else { BUDGET_BYTES };
    let mut kept = Vec::new();
    for (label, text) in texts {
        let Some(text) = text else { continue };
        let limit = if *spent < budget { TEXT_BYTES } else { SHORT_TEXT_BYTES };
        let text = plain(&clip(&text, limit)).into_owned();
        *spent += text.len();
        kept.push((label, text));
    }
    kept
}

/// Its name in JSON, with spaces: `timed out`.
fn in_words(reason: Reason) -> Option<String> {
    let name = serde_json::to_value(reason).ok()?;
    Some(name.as_str()?.replace('_', " "))
}
