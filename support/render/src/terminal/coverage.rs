//! The coverage tables: by file, by folder, and against a baseline.

use std::io::{self, Write};

use anstyle::Style;
use testrig_model::text::one_line;
use testrig_model::{Coverage, CoverageChanges, CoverageSummary, Ratio};

use super::style::{ACTUAL, DIM, EXPECTED, PLAIN, STRONG};
use crate::Report;
use crate::report::{common_folder, uncovered_ranges};
use crate::totals;

const MAX_RANGES: usize = 12;
const MAX_CHANGES: usize = 50;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    if let Some(coverage) = report.listed_coverage() {
        write_files(coverage, out)?;
        write_folders(coverage, out)?;
    }
    match report.coverage.zip(report.coverage_changes) {
        Some((coverage, changes)) => write_changes(&coverage.summary(), changes, out),
        None => Ok(()),
    }
}

fn write_files(coverage: &Coverage, out: &mut dyn Write) -> io::Result<()> {
    let folder = common_folder(coverage);
    let rows: Vec<_> = coverage.files().map(|file| (file, file.summary())).collect();
    let Some(width) = rows.iter().map(|(_, summary)| counts_width(summary)).max() else {
        return Ok(());
    };
    let place = if folder.is_empty() { String::new() } else { format!(" in {}", one_line(folder)) };
    write_head(&format!("File{place}: lines not covered"), width, out)?;
    for (file, summary) in rows {
        write_figures(&summary, width, out)?;
        write!(out, "{}", one_line(&file.path[folder.len()..]))?;
        match uncovered_ranges(file, MAX_RANGES).as_str() {
            "" => writeln!(out)?,
            ranges => writeln!(out, ": {ACTUAL}{ranges}{ACTUAL:#}")?,
        }
    }
    writeln!(out)
}

fn write_folders(coverage: &Coverage, out: &mut dyn Write) -> io::Result<()> {
    let rows = totals::by_folder(coverage);
    let Some(width) = rows.iter().map(|row| counts_width(&row.summary)).max() else {
        return Ok(());
    };
    write_head("Folder", width, out)?;
    for row in rows {
        write_figures(&row.summary, width, out)?;
        writeln!(out, "{}{}/", "  ".repeat(row.level), one_line(row.path))?;
    }
    writeln!(out)
}

fn write_changes(
    now: &CoverageSummary,
    changes: &CoverageChanges,
    out: &mut dyn Write,
) -> io::Result<()> {
    let before = &changes.summary;
    let lines = totals::change(before.lines(), now.lines());
    write!(out, "{STRONG}Since the baseline:{STRONG:#} lines {lines}")?;
    if before.branches_valid + now.branches_valid > 0 {
        write!(out, ", branches {}", totals::change(before.branches(), now.branches()))?;
    }
    writeln!(out)?;
    for file in changes.files.iter().take(MAX_CHANGES) {
        let has_fallen = file.after.rate().is_some() && file.after.rate() < file.before.rate();
        let style = if has_fallen { ACTUAL } else { PLAIN };
        let change = totals::change(file.before, file.after);
        writeln!(out, "  {style}{change:<24}{style:#}  {}", one_line(&file.path))?;
    }
    super::write_rest(changes.files.len(), MAX_CHANGES, out)?;
    writeln!(out)
}

fn counts_width(summary: &CoverageSummary) -> usize {
    summary.lines_valid.to_string().len() * 2 + 1
}

fn write_head(title: &str, width: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{STRONG} Lines {:width$}  Branches  {title}{STRONG:#}", "")
}

/// The figures come before the path, so that they line up whatever its length and script.
fn write_figures(summary: &CoverageSummary, width: usize, out: &mut dyn Write) -> io::Result<()> {
    let style = style_of(summary.lines());
    write!(out, "{style}{:>6}{style:#}", summary.lines().to_string())?;
    let counts = format!("{}/{}", summary.lines_covered, summary.lines_valid);
    write!(out, " {DIM}{counts:>width$}{DIM:#}")?;
    let style = style_of(summary.branches());
    write!(out, "  {style}{:>8}{style:#}  ", summary.branches().to_string())
}

fn style_of(ratio: Ratio) -> Style {
    match ratio.rate() {
        Some(..0.5) => ACTUAL,
        Some(1.0..) => EXPECTED,
        _ => PLAIN,
    }
}
