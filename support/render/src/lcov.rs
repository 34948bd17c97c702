//! LCOV's tracefile.

use std::io::{self, Write};

use testrig_model::Coverage;
use testrig_model::text::one_line;

/// Each branch takes a line of the file, so a report cannot be allowed to claim billions.
const MAX_BRANCHES_PER_LINE: u32 = 4096;

pub(crate) fn write(coverage: &Coverage, out: &mut dyn Write) -> io::Result<()> {
    for file in coverage.files() {
        let sum = file.summary();
        writeln!(out, "TN:\nSF:{}", one_line(&file.path))?;
        for method in &file.methods {
            // Older readers end the name at a comma.
            let name = one_line(&method.name).replace(',', ";");
            writeln!(out, "FN:{},{name}\nFNDA:{},{name}", method.line, method.hits)?;
        }
        writeln!(out, "FNF:{}\nFNH:{}", sum.methods_valid, sum.methods_covered)?;
        for line in &file.lines {
            for branch in 0..line.branches_valid.min(MAX_BRANCHES_PER_LINE) {
                let not_taken = if line.hits == 0 { "-" } else { "0" };
                writeln!(
                    out,
                    "BRDA:{},0,{branch},{}",
                    line.number,
                    if branch < line.branches_covered { "1" } else { not_taken }
                )?;
            }
        }
        writeln!(out, "BRF:{}\nBRH:{}", sum.branches_valid, sum.branches_covered)?;
        file.lines.iter().try_for_each(|line| writeln!(out, "DA:{},{}", line.number, line.hits))?;
        writeln!(out, "LF:{}\nLH:{}\nend_of_record", sum.lines_valid, sum.lines_covered)?;
    }
    Ok(())
}
