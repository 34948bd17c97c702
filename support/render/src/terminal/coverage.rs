//! The coverage table.

use std::io::{self, Write};

use testrig_model::text::one_line;
use testrig_model::{Coverage, Ratio};

use super::style::{ACTUAL, DIM, EXPECTED, PLAIN, STRONG};
use crate::report::{common_folder, uncovered_ranges};

const MAX_RANGES: usize = 12;

/// The figures come before the path, so that they line up whatever its length and script.
pub(super) fn write(coverage: &Coverage, out: &mut dyn Write) -> io::Result<()> {
    let folder = common_folder(coverage);
    let rows: Vec<_> = coverage.files().map(|file| (file, file.summary())).collect();
    let Some(width) = rows.iter().map(|(_, sum)| sum.lines_valid.to_string().len() * 2 + 1).max()
    else {
        return Ok(());
    };
    let place = if folder.is_empty() { String::new() } else { format!(" in {}", one_line(folder)) };
    writeln!(
        out,
        "{STRONG} Lines {:width$}  Branches  File{place}: lines not covered{STRONG:#}",
        ""
    )?;
    for (file, sum) in rows {
        let (lines, counts) = (sum.lines(), format!("{}/{}", sum.lines_covered, sum.lines_valid));
        let style = |ratio: Ratio| match ratio.rate() {
            Some(..0.5) => ACTUAL,
            Some(1.0..) => EXPECTED,
            _ => PLAIN,
        };
        let (of_lines, of_branches) = (style(lines), style(sum.branches()));
        write!(out, "{of_lines}{:>6}{of_lines:#} {DIM}{counts:>width$}{DIM:#}", lines.to_string())?;
        write!(
            out,
            "  {of_branches}{:>8}{of_branches:#}  {}",
            sum.branches().to_string(),
            one_line(&file.path[folder.len()..])
        )?;
        match uncovered_ranges(file, MAX_RANGES).as_str() {
            "" => writeln!(out)?,
            ranges => writeln!(out, ": {ACTUAL}{ranges}{ACTUAL:#}")?,
        }
    }
    writeln!(out)
}
