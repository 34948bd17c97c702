//! Adds up the measurements of one file, and counts a run that came in several formats once.
//!
//! A run is known by its hits. If the same hits come twice in LCOV and twice in Cobertura, that is
//! two runs, and not four.

use std::collections::{BTreeMap, HashMap};

use testrig_model::FileCoverage;

use crate::Format;

/// The sum of the measurements of one file.
pub(super) struct Total {
    pub(super) coverage: FileCoverage,
    pub(super) format: Format,
    /// For each pattern of hits, how often each format has had it.
    runs: HashMap<u64, BTreeMap<Format, usize>>,
}

impl Total {
    pub(super) fn of(coverage: FileCoverage, format: Format) -> Self {
        let runs = HashMap::from([(hash_of_hits(&coverage), BTreeMap::from([(format, 1)]))]);
        Self { coverage, format, runs }
    }

    /// The same hits in another format are the same run, which counts once.
    pub(super) fn add(&mut self, coverage: FileCoverage, format: Format) {
        let formats = self.runs.entry(hash_of_hits(&coverage)).or_default();
        let runs_so_far = formats.values().copied().max().unwrap_or(0);
        let in_this_format = formats.entry(format).or_default();
        *in_this_format += 1;
        if *in_this_format > runs_so_far {
            self.coverage.merge(coverage);
            return;
        }
        // Formats differ in what they say of branches and methods, so the better one stands.
        let is_better = format.rank() < self.format.rank();
        if self.runs.len() == 1 && runs_so_far == 1 && is_better {
            // Nothing else has been added yet, so the whole can be replaced.
            let methods = std::mem::take(&mut self.coverage.methods);
            self.coverage = coverage;
            self.format = format;
            if self.coverage.methods.is_empty() {
                self.coverage.methods = methods;
            }
        } else if is_better {
            // Its hits have been counted, so only its branches are taken.
            let mut branches = coverage;
            branches.methods.clear();
            for line in &mut branches.lines {
                line.hits = 0;
            }
            self.coverage.merge(branches);
        } else if self.coverage.methods.is_empty() {
            self.coverage.methods = coverage.methods;
        }
    }
}

/// A hash of the lines' numbers.
pub(super) fn hash_of_lines(coverage: &FileCoverage) -> u64 {
    hash_of(coverage, false)
}

/// A hash of the lines' numbers and hits.
pub(super) fn hash_of_hits(coverage: &FileCoverage) -> u64 {
    hash_of(coverage, true)
}

fn hash_of(coverage: &FileCoverage, with_hits: bool) -> u64 {
    // Every line of every report comes through here, and the standard hasher is several times slower.
    let mut hash = coverage.lines.len() as u64;
    for line in &coverage.lines {
        let hits = if with_hits { line.hits } else { 0 };
        for word in [u64::from(line.number), hits] {
            hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }
    hash
}
