//! Builds one file's coverage from lines, spans and branches that come in any order.

use testrig_model::{FileCoverage, LineCoverage, MethodCoverage};

use crate::ErrorKind;
use crate::limits::{FREE_SPAN_LINES, MAX_MEAN_SPAN_LINES};

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) lines: Vec<LineCoverage>,
    pub(crate) branches: Vec<Branch>,
    pub(crate) methods: Vec<MethodCoverage>,
}

pub(crate) struct Branch {
    pub(crate) line: u32,
    /// What puts a line's branches in the same order in every report of the same code.
    pub(crate) order: (u64, u64),
    pub(crate) is_taken: bool,
}

impl Record {
    /// The file with each line once. Of two entries for a line, the one with more hits stands.
    pub(crate) fn finish(mut self, path: String) -> FileCoverage {
        if !self.lines.is_sorted_by(|line, next| line.number < next.number) {
            self.lines.sort_by_key(|line| (line.number, std::cmp::Reverse(line.hits)));
            self.lines.dedup_by_key(|line| line.number);
        }
        self.attach_branches();
        let mut file = FileCoverage::new(path, self.lines);
        file.methods = self.methods;
        file
    }

    /// A branch may start in the middle of a statement, on a line that is not listed. It then
    /// counts at the listed line before it, so that the totals stay the tool's own.
    fn attach_branches(&mut self) {
        self.branches.sort_by_key(|branch| (branch.line, branch.order));
        let mut rest = &self.branches[..];
        for index in 0..self.lines.len() {
            let count = match self.lines.get(index + 1) {
                Some(next) => rest.iter().take_while(|branch| branch.line < next.number).count(),
                None => rest.len(),
            };
            if count > 0 {
                let taken = rest[..count].iter().map(|branch| branch.is_taken);
                self.lines[index] = self.lines[index].with_each_branch(taken);
                rest = &rest[count..];
            }
        }
    }
}

/// Keeps a few bytes of a report from standing for millions of lines.
pub(crate) struct SpanLimit {
    lines_left: u64,
}

impl SpanLimit {
    pub(crate) fn new() -> Self {
        Self { lines_left: FREE_SPAN_LINES }
    }

    pub(crate) fn check(&mut self, first: u32, last: u32) -> Result<(), ErrorKind> {
        let length = u64::from(last.saturating_sub(first));
        match (self.lines_left + MAX_MEAN_SPAN_LINES).checked_sub(length) {
            Some(lines_left) => {
                self.lines_left = lines_left;
                Ok(())
            }
            None => Err(ErrorKind::Malformed(format!(
                "a span from line {first} to line {last} is longer than any real code"
            ))),
        }
    }
}
