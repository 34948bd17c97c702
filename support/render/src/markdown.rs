//! Markdown for a GitHub job summary, which holds 1 MiB. The limits here keep it under that.

use std::io::{self, Write};

use testrig_model::text::{clip, one_line, plain};
use testrig_model::{Coverage, Reason, Status};

use crate::Report;
use crate::report::{common_folder, uncovered_ranges};

const MAX_BYTES: usize = 1_000_000;
const MAX_DETAILED: usize = 50;
const MAX_LISTED: usize = 100;
const MAX_NAME_BYTES: usize = 300;
const MAX_TEXT_BYTES: usize = 4000;

/// Pieces of a page. One that does not fit is left out whole, so that no block is left open.
#[derive(Default)]
struct Page {
    text: String,
    is_cut: bool,
}

impl Page {
    fn add(&mut self, piece: &str) {
        self.is_cut |= self.text.len() + piece.len() > MAX_BYTES;
        self.text.extend((!self.is_cut).then_some(piece));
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
            self.add(&if index == 0 { format!("\n### {title}\n\n{head}{entry}") } else { entry });
        }
        match entries.count() {
            0 => {}
            more => self.add(&format!("\n… and {more} more.\n")),
        }
    }
}

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (run, mut page) = (report.run, Page::default());
    let sign = match report.status() {
        Status::Passed => "✅",
        Status::NoTests => "⚠️",
        Status::Failed | Status::Broken => "❌",
    };
    page.add(&format!("## {sign} {}: {}\n", report.headline(), report.figures()));
    let problems = run
        .problems
        .iter()
        .map(|it| block(&[Some(&it.message), it.detail.as_ref(), it.hint.as_ref()]));
    page.section("Problems", "", MAX_DETAILED, problems);
    let failures = run.failures().map(|test| {
        let place = test
            .location
            .as_ref()
            .map(|place| format!(" at {}", code(&place.to_string())))
            .unwrap_or_default();
        let texts =
            block(&[test.message.as_ref(), test.stack_trace.as_ref(), test.output.as_ref()]);
        format!(
            "<details><summary>{}{place}</summary>\n\n{texts}\n</details>\n",
            code(&test.label())
        )
    });
    page.section("Failed tests", "", MAX_DETAILED, failures);
    let item = |name: &str| format!("- {}\n", code(name));
    let flaky = run.tests.iter().filter(|test| test.reason == Some(Reason::Flaky));
    page.section("Flaky tests", "", MAX_LISTED, flaky.map(|test| item(&test.label())));
    for (title, labels) in report.changes.iter().flat_map(|changes| changes.sections()) {
        page.section(title, "", MAX_LISTED, labels.iter().map(|label| item(label)));
    }
    let slowest = run.slowest(report.slowest).into_iter();
    let rows = slowest.map(|test| {
        format!(
            "| {:.3} s | {} |\n",
            test.duration.unwrap_or_default().as_secs_f64(),
            code(&test.label())
        )
    });
    page.section("Slowest tests", "| Time | Test |\n|--:|---|\n", MAX_LISTED, rows);
    if let Some(coverage) = report.listed_coverage() {
        let title = if report.changed_coverage.is_some() {
            "Changed lines, least covered first"
        } else {
            "Coverage, least covered first"
        };
        page.section(
            title,
            "| File | Lines | Branches | Not covered |\n|---|--:|--:|---|\n",
            MAX_LISTED,
            coverage_rows(coverage),
        );
    }
    page.section("Warnings", "", MAX_LISTED, run.warnings.iter().map(|warning| item(warning)));
    out.write_all(page.text.as_bytes())?;
    out.write_all(
        if page.is_cut { "\n… the rest does not fit in a job summary.\n" } else { "" }.as_bytes(),
    )
}

fn coverage_rows(coverage: &Coverage) -> impl Iterator<Item = String> {
    let mut files: Vec<_> = coverage.files().map(|file| (file, file.summary())).collect();
    files.sort_by_key(|(_, sum)| std::cmp::Reverse(sum.lines_valid - sum.lines_covered));
    let start = common_folder(coverage).len();
    files.into_iter().map(move |(file, sum)| {
        format!(
            "| {} | {} | {} | {} |\n",
            code(&file.path[start..]),
            sum.lines(),
            sum.branches(),
            uncovered_ranges(file, 10)
        )
    })
}

/// A name as inline code. As character references, no sign in it means anything to Markdown or HTML.
fn code(name: &str) -> String {
    let name = one_line(name);
    let mut code = String::from("<code>");
    let mut previous = ' ';
    for c in clip(&name, MAX_NAME_BYTES).chars() {
        // Within a word an underscore starts no emphasis.
        match "&<>\"`*[]\\|~$@!".contains(c) || (c == '_' && !previous.is_alphanumeric()) {
            true => code.push_str(&format!("&#{};", u32::from(c))),
            false => code.push(c),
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
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}text\n{text}\n{fence}\n")
}
