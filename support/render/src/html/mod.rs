//! One page with its styles, script and data inside.
//!
//! All that comes from tests is JSON, which the script puts on the page as text.

mod sources;

use std::io::{self, Write};

use serde::Serialize;
use testrig_model::text::{clip, plain};
use testrig_model::{FileCoverage, Outcome, Problem, Status, TestResult};

use crate::Report;

const PAGE: &str = include_str!("page.html");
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
    /// Each suite's path. Tests refer to them by position.
    suites: Vec<Vec<&'a str>>,
    tests: Vec<Test<'a>>,
    folder: &'a str,
    files: Vec<File<'a>>,
}

/// Suite, name, case, outcome, seconds, and labelled texts.
type Test<'a> = (usize, &'a str, &'a str, Outcome, Option<f64>, Vec<(&'static str, String)>);

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    /// Number, hits, branches covered and branches.
    lines: Vec<(u32, u64, u32, u32)>,
    source: Option<String>,
}

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let json = serde_json::to_string(&data(report))?;
    let parts = [
        ("/*STYLE*/", include_str!("page.css")),
        ("/*DATA*/", &json.replace('<', "\\u003c")),
        ("/*SCRIPT*/", include_str!("page.js")),
    ];
    let mut rest = PAGE;
    for (mark, part) in parts {
        let before;
        (before, rest) = rest.split_once(mark).unwrap_or((rest, ""));
        write!(out, "{before}{part}")?;
    }
    out.write_all(rest.as_bytes())
}

fn data<'a>(report: &Report<'a>) -> Data<'a> {
    let mut sorted: Vec<&TestResult> = report.run.tests.iter().collect();
    sorted.sort_by_key(|test| (&test.suite, &test.name));
    let (mut suites, mut tests, mut spent) = (Vec::new(), Vec::new(), 0);
    for suite in sorted.chunk_by(|one, next| one.suite == next.suite) {
        for test in suite {
            let seconds = test.duration.map(|it| it.as_micros() as f64 / 1e6);
            let case = test.case.as_deref().unwrap_or_default();
            tests.push((
                suites.len(),
                &*test.name,
                case,
                test.outcome,
                seconds,
                texts(test, &mut spent),
            ));
        }
        suites.push(suite[0].suite.iter().map(String::as_str).collect());
    }
    let mut sources = sources::Sources::new(report.root);
    let file = |file: &'a FileCoverage| File {
        path: &file.path,
        lines: file
            .lines
            .iter()
            .map(|it| (it.number, it.hits, it.branches_covered, it.branches_valid))
            .collect(),
        source: sources.read(&file.path),
    };
    let coverage = report.listed_coverage();
    Data {
        status: report.status(),
        headline: report.headline(),
        figures: report.figures(),
        problems: &report.run.problems,
        warnings: &report.run.warnings,
        changes: report.changes.iter().flat_map(|changes| changes.sections()).collect(),
        suites,
        tests,
        folder: coverage.map_or("", crate::report::common_folder),
        files: coverage.iter().flat_map(|coverage| coverage.files()).map(file).collect(),
    }
}

fn texts(test: &TestResult, spent: &mut usize) -> Vec<(&'static str, String)> {
    let joined = |items: &[String]| Some(items.join("\n")).filter(|text| !text.is_empty());
    let attempts: Vec<String> = test
        .attempts
        .iter()
        .map(|it| it.message.clone().unwrap_or_else(|| "failed".into()))
        .collect();
    let reason = test
        .reason
        .and_then(|it| serde_json::to_value(it).ok()?.as_str().map(|it| it.replace('_', " ")));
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
    let kept = texts.into_iter().filter_map(|(label, text)| {
        let is_affordable =
            *spent < BUDGET_BYTES || (test.outcome == Outcome::Failed && *spent < 2 * BUDGET_BYTES);
        let text = plain(&clip(&text?, if is_affordable { TEXT_BYTES } else { SHORT_TEXT_BYTES }))
            .into_owned();
        *spent += text.len();
        Some((label, text))
    });
    kept.collect()
}
