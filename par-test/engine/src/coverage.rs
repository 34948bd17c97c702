//! Coverage: from the counts of a run's probes to lines, branches and definitions.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::code::Code;
use crate::lower::probes::{ProbeKind, Probes};
use crate::source::Span;

/// How often each stretch of a program ran. [`Program::coverage`](crate::Program::coverage) reads
/// it.
#[derive(Clone, Debug, Default)]
pub struct Counts(pub(crate) Vec<u64>);

impl Counts {
    /// Adds those of another run of the same program.
    pub fn add(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        for (own, more) in self.0.iter_mut().zip(&other.0) {
            *own += more;
        }
    }
}

/// The coverage of one source file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileCounts {
    /// The file.
    pub path: PathBuf,
    /// Each line on which code starts, by its number.
    pub lines: BTreeMap<u32, LineCounts>,
    /// The name and line of each definition, and how often it was mentioned by code that ran.
    pub definitions: Vec<(String, u32, u64)>,
}

/// The coverage of one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineCounts {
    /// How often its busiest part ran.
    pub hits: u64,
    /// For each way on from a `.case`, `case`, `if`, `poll`, `try` or `default` on it, whether it
    /// was taken.
    pub branches: Vec<bool>,
}

pub(crate) fn by_file(probes: &Probes, counts: &Counts, code: &Code) -> Vec<FileCounts> {
    let mut files: BTreeMap<u32, FileCounts> = BTreeMap::new();
    let hits = |probe: usize| counts.0.get(probe).copied().unwrap_or(0);
    let line_of = |span: Span| code.sources[span.file as usize].line_of(span.start);
    let mut count = |span: Span, hits: u64, branch: Option<bool>| {
        let line = files.entry(span.file).or_default().lines.entry(line_of(span)).or_default();
        line.hits = line.hits.max(hits);
        if let Some(is_taken) = branch {
            line.branches.push(is_taken);
        }
    };
    for (span, probe) in &probes.lines {
        count(*span, hits(*probe as usize), None);
    }
    let mut definitions = Vec::new();
    for (probe, kind) in probes.kinds.iter().enumerate() {
        match kind {
            ProbeKind::Branch(decision) => count(*decision, 0, Some(hits(probe) > 0)),
            ProbeKind::Definition(name) => {
                count(name.span, hits(probe), None);
                definitions.push((name.span, hits(probe)));
            }
            ProbeKind::Other => {}
        }
    }
    for (span, hits) in definitions {
        let entry = (code.place(span).text().to_owned(), line_of(span), hits);
        files.entry(span.file).or_default().definitions.push(entry);
    }
    let named = |(file, counts): (u32, _)| FileCounts {
        path: code.sources[file as usize].path.clone(),
        ..counts
    };
    files.into_iter().map(named).collect()
}
