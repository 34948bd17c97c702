//! A line for each project of a run that has several.

use std::io::{self, Write};

use testrig_model::text::one_line;
use testrig_model::{ProjectResult, Status};
use unicode_width::UnicodeWidthStr;

use super::style::{BAD, DIM, GOOD, NOTE};

pub(super) fn write(projects: &[ProjectResult], out: &mut dyn Write) -> io::Result<()> {
    let name_of = |line: &ProjectResult| one_line(line.project.as_deref().unwrap_or("."));
    let width = projects.iter().map(|line| name_of(line).width()).max().unwrap_or(0);
    for line in projects {
        let (style, word) = match line.status {
            Status::Passed => (GOOD, "passed"),
            Status::NoTests => (NOTE, "no tests"),
            Status::Failed => (BAD, "failed"),
            Status::Broken => (BAD, "error"),
        };
        let name = name_of(line);
        let padding = " ".repeat(width - name.width());
        write!(
            out,
            "  {style}{word:<8}{style:#}  {name}{padding}  {} passed, {} failed",
            line.summary.passed, line.summary.failed
        )?;
        if line.summary.skipped > 0 {
            write!(out, ", {} skipped", line.summary.skipped)?;
        }
        write!(out, "  {DIM}{}", one_line(&line.runner.command))?;
        if let Some(duration) = line.duration {
            write!(out, ", {:.2} s", duration.as_secs_f64())?;
        }
        writeln!(out, "{DIM:#}")?;
    }
    Ok(())
}
