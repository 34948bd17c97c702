//! Writes coverage as an LCOV tracefile, with one record for each source file.

use std::io::{self, Write};

use testrig_model::text::one_line;
use testrig_model::{Coverage, FileCoverage, LineCoverage};

use crate::{Report, mark};

/// Each branch takes a line of the file, so a report cannot be allowed to claim billions.
const MAX_BRANCHES_PER_LINE: u32 = 4096;

pub(crate) fn write(
    coverage: &Coverage,
    report: &Report<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Some readers know a tracefile by its first bytes, and an empty one would look like a crash.
    writeln!(out, "TN:")?;
    for comment in mark::of_coverage(report)? {
        writeln!(out, "#{comment}")?;
    }
    for file in coverage.files() {
        write_record(file, out)?;
    }
    Ok(())
}

fn write_record(file: &FileCoverage, out: &mut dyn Write) -> io::Result<()> {
    let summary = file.summary();
    writeln!(out, "SF:{}", one_line(&file.path))?;
    for method in &file.methods {
        // Older readers end the name at a comma.
        let name = one_line(&method.name).replace(',', ";");
        writeln!(out, "FN:{},{name}\nFNDA:{},{name}", method.line, method.hits)?;
    }
    writeln!(out, "FNF:{}\nFNH:{}", summary.methods_valid, summary.methods_covered)?;
    for line in &file.lines {
        write_branches(line, out)?;
    }
    writeln!(out, "BRF:{}\nBRH:{}", summary.branches_valid, summary.branches_covered)?;
    for line in &file.lines {
        writeln!(out, "DA:{},{}", line.number, line.hits)?;
    }
    writeln!(out, "LF:{}\nLH:{}\nend_of_record", summary.lines_valid, summary.lines_covered)
}

/// Where it is not known which branches were taken, the first ones stand for them.
fn write_branches(line: &LineCoverage, out: &mut dyn Write) -> io::Result<()> {
    let mut unplaced = line.branches_covered.saturating_sub(line.branches_taken.count_ones());
    for branch in 0..line.branches_valid.min(MAX_BRANCHES_PER_LINE) {
        let is_known_taken =
            line.branches_taken.checked_shr(branch).is_some_and(|bits| bits & 1 == 1);
        let taken = if is_known_taken {
            "1"
        } else if unplaced > 0 {
            unplaced -= 1;
            "1"
        } else if line.hits == 0 {
            "-"
        } else {
            "0"
        };
        writeln!(out, "BRDA:{},0,{branch},{taken}", line.number)?;
    }
    Ok(())
}
