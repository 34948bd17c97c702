//! Writes a report as Markdown for a GitHub job summary.
//!
//! A summary holds 1 MiB, so each section has a limit, and [`Page`] stops when the room is used up.
//! Text from tests appears only as escaped inline code or in a fence.

use std::io::{self, Write};

use testrig_model::text::{clip, one_line, plain};
use testrig_model::{Coverage, CoverageSummary, Reason, Status};

use crate::report::{common_folder, uncovered_ranges};
use crate::{Notes, Report, totals};

const MAX_BYTES: usize = 1_000_000;
const MAX_DETAILED: usize = 50;
const MAX_LISTED: usize = 100;
const MAX_NAME_BYTES: usize = 300;
const MAX_TEXT_BYTES: usize = 4000;

/// Pieces of a page. One that does not fit is left out whole, so that no block is left open.
struct Page {
    text: String,
    /// How long the text may get.
    room: usize,
    is_cut: bool,
}

impl Page {
    fn add(&mut self, piece: &str) {
        self.is_cut |= self.text.len() + piece.len() > self.room;
        if !self.is_cut {
            self.text.push_str(piece);
        }
    }

    /// A heading and up to `limit` of its entries; nothing, if there are none.
    fn section(
        &mut self,
        title: &str,
        head: &str,
        limit: usize,
        mut entries: impl Iterator<Item = String>,
    ) {
        for (index, entry) in entries.by_ref().take(limit).enumerate() {
            if index == 0 {
                // As one piece, the heading cannot be left without an entry.
                self.add(&format!("\n### {title}\n\n{head}{entry}"));
            } else {
                self.add(&entry);
            }
        }
        self.add_rest(entries.count());
    }

    fn add_rest(&mut self, count: usize) {
        if count > 0 {
            self.add(&format!("\n… and {count} more.\n"));
        }
    }
}

/// Writes the report into a summary that already holds `used` bytes.
pub(crate) fn write_after(used: usize, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let sign = match report.status() {
        Status::Passed => "✅",
        Status::NoTests => "⚠️",
        Status::Failed | Status::Broken => "❌",
    };
    let mut page = Page {
        text: format!("## {sign} {}: {}\n", report.headline(), report.figures()),
        room: MAX_BYTES.saturating_sub(used),
        is_cut: false,
    };
    let run = report.run;
    let problems = run.problems.iter().map(|problem| {
        block(&[Some(&problem.message), problem.detail.as_ref(), problem.hint.as_ref()])
    });
    page.section("Problems", "", MAX_DETAILED, problems);
    add_tests(&mut page, report);
    add_coverage(&mut page, report);
    page.section("Warnings", "", MAX_LISTED, run.warnings.iter().map(|warning| item(warning)));
    if page.is_cut {
        page.text.push_str("\n… the rest does not fit in a job summary.\n");
    }
    out.write_all(page.text.as_bytes())
}

pub(crate) fn write_notes(notes: &Notes<'_>, out: &mut dyn Write) -> io::Result<()> {
    let sign = if notes.has_errors() { "❌" } else { "✅" };
    let text = format!("## {sign} Changes to the tests\n\n{}\n", code(&notes.headline));
    let mut page = Page { text, room: MAX_BYTES, is_cut: false };
    for (is_error, title) in [(true, "Lost"), (false, "To review")] {
        let rows = notes.notes.iter().filter(|note| note.is_error == is_error);
        let rows =
            rows.map(|note| format!("| {} | {} |\n", code(note.subject), code(note.message)));
        page.section(title, "| Test | Change |\n|---|---|\n", MAX_LISTED, rows);
    }
    out.write_all(page.text.as_bytes())
}

fn add_tests(page: &mut Page, report: &Report<'_>) {
    let run = report.run;
    let projects = totals::by_project(report).into_iter().map(|(project, summary)| {
        let sign = if summary.failed > 0 { "❌ " } else { "" };
        let counts = format!("{} | {} | {}", summary.passed, summary.failed, summary.skipped);
        format!("| {sign}{} | {counts} |\n", code(project))
    });
    let head = "| Project | Passed | Failed | Skipped |\n|---|--:|--:|--:|\n";
    page.section("Projects", head, MAX_LISTED, projects);

    let failures = run.failures().take(MAX_DETAILED).map(|test| {
        let place = match &test.location {
            Some(place) => format!(" at {}", code(&place.to_string())),
            None => String::new(),
        };
        let texts =
            block(&[test.message.as_ref(), test.stack_trace.as_ref(), test.output.as_ref()]);
        let name = code(&test.label());
        format!("<details><summary>{name}{place}</summary>\n\n{texts}\n</details>\n")
    });
    page.section("Failed tests", "", MAX_DETAILED, failures);
    // The run may hold only the first of very many.
    page.add_rest(run.summary().failed.saturating_sub(MAX_DETAILED));

    let flaky = run.tests.iter().filter(|test| test.reason == Some(Reason::Flaky));
    page.section("Flaky tests", "", MAX_LISTED, flaky.map(|test| item(&test.label())));
    for (title, labels) in report.changes.iter().flat_map(|changes| changes.sections()) {
        page.section(title, "", MAX_LISTED, labels.iter().map(|label| item(label)));
    }
    let slowest = run.slowest(report.slowest).into_iter().map(|test| {
        let seconds = test.duration.unwrap_or_default().as_secs_f64();
        format!("| {seconds:.3} s | {} |\n", code(&test.label()))
    });
    page.section("Slowest tests", "| Time | Test |\n|--:|---|\n", MAX_LISTED, slowest);
}

fn add_coverage(page: &mut Page, report: &Report<'_>) {
    if let Some((coverage, changes)) = report.coverage.zip(report.coverage_changes) {
        let whole = totals::change(changes.summary.lines(), coverage.summary().lines());
        let head = format!("| File | Lines |\n|---|--:|\n| **All** | **{whole}** |\n");
        page.add(&format!("\n### Coverage since the baseline\n\n{head}"));
        for file in changes.files.iter().take(MAX_LISTED) {
            let change = totals::change(file.before, file.after);
            page.add(&format!("| {} | {change} |\n", code(&file.path)));
        }
        page.add_rest(changes.files.len().saturating_sub(MAX_LISTED));
    }
    let Some(coverage) = report.listed_coverage() else { return };
    let subject = if report.changed_coverage.is_some() { "Changed lines" } else { "Coverage" };
    let folders = totals::by_folder(coverage).into_iter().map(|row| {
        let indent = "&emsp;".repeat(row.level);
        format!("| {indent}{} | {} |\n", code(row.path), figures(&row.summary))
    });
    let head = "| Folder | Lines | Branches |\n|---|--:|--:|\n";
    page.section(&format!("{subject} by folder"), head, MAX_LISTED, folders);
    let head = "| File | Lines | Branches | Not covered |\n|---|--:|--:|---|\n";
    let title = format!("{subject}, least covered first");
    page.section(&title, head, MAX_LISTED, coverage_rows(coverage));
}

fn figures(summary: &CoverageSummary) -> String {
    let lines = summary.lines();
    format!("{lines} ({}/{}) | {}", lines.covered, lines.valid, summary.branches())
}

fn item(name: &str) -> String {
    format!("- {}\n", code(name))
}

fn coverage_rows(coverage: &Coverage) -> impl Iterator<Item = String> {
    let mut files: Vec<_> = coverage.files().map(|file| (file, file.summary())).collect();
    files.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.lines_valid - sum.lines_covered));
    let start = common_folder(coverage).len();
    files.into_iter().map(move |(file, sum)| {
        let uncovered = uncovered_ranges(file, 10);
        format!("| {} | {} | {uncovered} |\n", code(&file.path[start..]), figures(&sum))
    })
}

/// A name as inline code. As character references, no sign in it means anything to Markdown or HTML.
fn code(name: &str) -> String {
    let name = one_line(name);
    let mut code = String::from("<code>");
    let mut previous = ' ';
    for c in clip(&name, MAX_NAME_BYTES).chars() {
        // Within a word an underscore starts no emphasis.
        let may_be_emphasis = c == '_' && !previous.is_alphanumeric();
        if may_be_emphasis || "&<>\"`*[]\\|~$@!".contains(c) {
            code.push_str(&format!("&#{};", u32::from(c)));
        } else {
            code.push(c);
        }
        previous = c;
    }
    code + "</code>"
}

/// Texts in a fence that is longer than any run of backticks in them.
fn block(texts: &[Option<&String>]) -> String {
    let texts: Vec<String> = texts
        .iter()
        .flatten()
        .map(|text| clip(&plain(text), MAX_TEXT_BYTES).into_owned())
        .collect();
    let text = texts.join("\n\n");
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}
