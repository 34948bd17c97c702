//! Recognises reports in formats that no reader knows, by an XML root, JSON keys or an extension.
//!
//! Such a report may hold the failures, so a folder that has one must not pass without it.

use std::path::Path;

use super::{Kind, find};

/// A report that cannot be read.
pub(super) struct Unread {
    pub(super) kind: Kind,
    /// What it seems to be, such as `jest's JSON`.
    pub(super) name: String,
    /// Its tool writes it unasked, beside the same run in a format that can be read.
    pub(super) is_by_product: bool,
}

/// Keys that the start of such a document has, all of them.
const JSON_FORMATS: &[(&[&str], &str, Kind)] = &[
    (&["numFailedTests"], "jest's or Vitest's JSON", Kind::Tests),
    (&["stats", "passes", "failures"], "Mocha's JSON", Kind::Tests),
    (&["config", "rootDir", "projects", "workers"], "Playwright's JSON", Kind::Tests),
    (&["exitcode", "summary", "collected"], "pytest's JSON", Kind::Tests),
    (&["examples", "full_description"], "RSpec's JSON", Kind::Tests),
    (&["elements", "keyword", "uri"], "Cucumber's JSON", Kind::Tests),
    (&["results", "tool", "summary", "tests"], "CTRF with other text around it", Kind::Tests),
    (&["id", "suite", "outcome"], "testrig's events, or JSON with text around it", Kind::Tests),
    (&["Action", "Package"], "the output of `go test -json`", Kind::Tests),
    (&["statementMap"], "Istanbul's JSON", Kind::Coverage),
    (&["executed_lines"], "coverage.py's JSON", Kind::Coverage),
    (&["Lines", "Branches"], "coverlet's JSON", Kind::Coverage),
    (&["data", "filename", "segments"], "llvm-cov's JSON", Kind::Coverage),
];

/// Roots of test reports that do not say so: Robot Framework's, CTest's and Catch's.
const OTHER_TEST_ROOTS: &[&str] = &["robot", "site", "catch"];

pub(super) fn of_xml(root: &str) -> Option<Unread> {
    let word = root.to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
    let kind = if has(&["setting", "config"]) {
        return None;
    } else if has(&["coverage", "coverlet"]) || word == "results" {
        Kind::Coverage
    } else if has(&["test", "result"]) || OTHER_TEST_ROOTS.contains(&word.as_str()) {
        Kind::Tests
    } else {
        return None;
    };
    let name = format!("XML with the root <{}>", testrig_model::text::clip(root, 80));
    Some(Unread { kind, name, is_by_product: kind == Kind::Coverage || word == "testng-results" })
}

pub(super) fn of_json(head: &[u8]) -> Option<Unread> {
    let head = testrig_files::decode(head);
    let has_key =
        |key: &&str| [":", " :"].iter().any(|colon| head.contains(&format!("\"{key}\"{colon}")));
    let (_, name, kind) = JSON_FORMATS.iter().find(|(keys, ..)| keys.iter().all(has_key))?;
    Some(Unread { kind: *kind, name: (*name).to_owned(), is_by_product: *kind == Kind::Coverage })
}

/// For a file that is neither XML nor a JSON object.
pub(super) fn of_text(path: &Path, head: &[u8]) -> Option<Unread> {
    if find::has_extension(path, &["tap"]) {
        return Some(Unread { kind: Kind::Tests, name: "TAP".to_owned(), is_by_product: false });
    }
    of_json(head).filter(|_| find::has_extension(path, &["json"]))
}
