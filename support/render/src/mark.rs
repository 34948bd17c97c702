//! What testrig says of a report in comments at its start, where the format has no place for it.
//! `trx-reader` reads them back, and other readers pass over them.

use std::io;

use serde::Serialize;
use testrig_model::{MergedFrom, Problem};

use crate::Report;

#[derive(Default, PartialEq, Serialize)]
struct Mark<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    merged_from: Option<&'a MergedFrom>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    has_projects: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<&'a Problem>,
}

/// The comments of a report of results, whose problems are in its body.
pub(crate) fn of_tests(report: &Report<'_>) -> io::Result<Vec<String>> {
    let has_projects = report.run.tests.iter().any(|test| test.project.is_some());
    comments(report, &Mark { merged_from: report.merged_from, has_projects, problems: Vec::new() })
}

/// The comments of a report of coverage.
pub(crate) fn of_coverage(report: &Report<'_>) -> io::Result<Vec<String>> {
    let problems = report.run.problems.iter().filter(|problem| problem.kind.bears_on_coverage());
    let mark =
        Mark { merged_from: report.merged_from, has_projects: false, problems: problems.collect() };
    comments(report, &mark)
}

fn comments(report: &Report<'_>, mark: &Mark<'_>) -> io::Result<Vec<String>> {
    let mut comments = Vec::new();
    if let Some(shard) = &report.run.shard {
        comments.push(format!("testrig shard {}", ascii_json(shard)?));
    }
    if *mark != Mark::default() {
        // An XML comment cannot hold `--`, nor spell the `[` of a CI command in another way.
        let json = ascii_json(mark)?.replace("--", "-\\u002d").replace('#', "\\u0023");
        comments.push(format!("testrig {json}"));
    }
    Ok(comments)
}

/// JSON in ASCII, so that nothing in it is changed on its way into XML.
pub(crate) fn ascii_json(value: &impl Serialize) -> io::Result<String> {
    let mut ascii = String::new();
    for unit in serde_json::to_string(value)?.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ ..0x7f) => ascii.push(byte.into()),
            _ => ascii.push_str(&format!("\\u{unit:04x}")),
        }
    }
    Ok(ascii)
}
