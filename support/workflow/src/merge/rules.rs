//! Filters coverage, takes its changed lines, compares it with a baseline, and gates it.
//!
//! Where the merge could not tell whether some paths are one file, the gates are checked both ways.
//! If the answers differ, that is a problem: a gate never passes on a guess.

use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{
    Coverage, CoverageChanges, CoverageSummary, Event, EventSink, Gates, Problem, ProblemKind,
};
use trx_reader::files::{MergedCoverage, PathFilter};

use crate::diff::{AMBIGUITY_HINT, DiffCoverage};

const MAX_NAMED: usize = 10;

/// What is asked of coverage, whether it comes from reports or from a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CoverageRules {
    /// The source files that count.
    pub filter: PathFilter,
    /// What they must reach.
    pub gates: Gates,
    /// Gates only the lines changed since the work tree branched from this git commit.
    pub diff: Option<String>,
}

/// Coverage that has been through its [`CoverageRules`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JudgedCoverage {
    /// The files that count.
    pub coverage: Coverage,
    /// Their changed lines, if those were asked for.
    pub changed: Option<Coverage>,
    /// How they differ from the baseline, if there is one.
    pub changes: Option<CoverageChanges>,
}

impl CoverageRules {
    /// Whether they can fail.
    pub fn has_gate(&self) -> bool {
        self.gates != Gates::default()
    }

    /// Applies the rules to a [`Coverage`] or a [`MergedCoverage`] whose paths are from `root`.
    /// Each gate that is missed, or that depends on an ambiguous path, is a problem in `events`.
    pub fn judge(
        &self,
        measured: impl Into<MergedCoverage>,
        baseline: Option<Coverage>,
        root: &Path,
        events: &mut dyn EventSink,
    ) -> JudgedCoverage {
        let mut measured = measured.into();
        measured.coverage.retain(|path| self.filter.keeps(path));
        let changes = baseline.map(|mut baseline| {
            baseline.retain(|path| self.filter.keeps(path));
            CoverageChanges::between(&baseline, &measured.coverage)
        });
        let changed = self.changed_lines(&measured.coverage, root, events);

        let check = |whole: CoverageSummary| {
            let gated = changed.as_ref().map_or(whole, Coverage::summary);
            let mut problems = self.gates.check(&gated, &whole);
            if let Some(changes) = &changes {
                problems.extend(self.gates.check_decrease(&changes.summary, &whole));
            }
            problems
        };
        // Without the changed lines there is nothing to gate, and their error has been given.
        if self.has_gate() && (self.diff.is_none() || changed.is_some()) {
            let mut problems = check(measured.coverage.summary());
            let other_summary = measured.other_summary();
            if check(other_summary).len() != problems.len() {
                problems.push(undecided_gate(&measured, &other_summary));
            }
            for problem in problems {
                events.emit(problem.into());
            }
        }
        JudgedCoverage { coverage: measured.coverage, changed, changes }
    }

    /// The coverage of the changed lines. `None` if they were not asked for, or git cannot tell
    /// them.
    fn changed_lines(
        &self,
        coverage: &Coverage,
        root: &Path,
        events: &mut dyn EventSink,
    ) -> Option<Coverage> {
        let reference = self.diff.as_deref()?;
        let diff = DiffCoverage::since(reference, root, coverage, &|path| self.filter.keeps(path));
        let diff = match diff {
            Ok(diff) => diff,
            Err(problem) => {
                events.emit(problem.into());
                return None;
            }
        };
        let gates_changes = self.gates.lines.is_some() || self.gates.branches.is_some();
        for problem in diff.unknown {
            let event =
                if gates_changes { problem.into() } else { Event::warning(problem.message) };
            events.emit(event);
        }
        if !diff.unmeasured.is_empty() {
            events.emit(self.unmeasured_event(&diff.unmeasured));
        }
        Some(diff.coverage)
    }

    /// What to say of changed files that no report mentions.
    fn unmeasured_event(&self, paths: &[String]) -> Event {
        let named = paths[..paths.len().min(MAX_NAMED)].join(", ");
        let more = if paths.len() > MAX_NAMED { ", …" } else { "" };
        let files = counted(paths.len(), "changed file");
        let message = format!("no report mentions {files}, counted as uncovered: {named}{more}");
        // Their branches are not known, so a gate on those alone would pass without them.
        if self.gates.lines.is_none() && self.gates.branches.is_some_and(|least| least > 0.0) {
            let problem = Problem::new(ProblemKind::GateMissed, message);
            problem.with_hint("measure them, or exclude them").into()
        } else {
            Event::warning(message)
        }
    }
}

fn undecided_gate(measured: &MergedCoverage, other_summary: &CoverageSummary) -> Problem {
    let figure = other_summary.lines();
    let (message, hint) = match measured.doubts.first().map(Vec::as_slice) {
        Some([one, other, ..]) => (
            format!(
                "a gate depends on whether files such as {one} and {other} are one, \
                 which would make it {figure} of lines"
            ),
            AMBIGUITY_HINT,
        ),
        _ => (
            format!(
                "a gate depends on lines that a report counts and does not list, \
                 which would make it {figure} of lines"
            ),
            "upgrade coverage.py, measure one folder that holds all the packages, or write LCOV",
        ),
    };
    Problem::new(ProblemKind::GateMissed, message).with_hint(hint)
}
