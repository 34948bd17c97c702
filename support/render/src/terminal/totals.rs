//! The results of each project, in a merge of several projects' reports.

use std::io::{self, Write};

use testrig_model::text::one_line;

use super::style::{ACTUAL, PLAIN, STRONG};
use crate::Report;

pub(super) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let rows = crate::totals::by_project(report);
    if rows.is_empty() || report.project_totals.is_none() {
        return Ok(());
    }
    writeln!(out, "{STRONG} Passed  Failed  Skipped  Project{STRONG:#}")?;
    for (project, summary) in rows {
        let style = if summary.failed > 0 { ACTUAL } else { PLAIN };
        write!(out, "{:>7} {style}{:>7}{style:#} ", summary.passed, summary.failed)?;
        writeln!(out, "{:>8}  {}", summary.skipped, one_line(project))?;
    }
    writeln!(out)
}
