//! The least coverage that is enough.

use crate::{CoverageSummary, Problem, ProblemKind, Ratio};

/// Percentages that coverage must reach.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gates {
    /// For lines.
    pub lines: Option<f64>,
    /// For branches.
    pub branches: Option<f64>,
}

impl Gates {
    /// A problem for each gate that `gated` misses.
    ///
    /// `gated` is a part of `whole`, such as its changed lines, or all of it. A part with nothing
    /// to cover passes, but a whole with nothing to cover does not: nothing was measured.
    pub fn check(&self, gated: &CoverageSummary, whole: &CoverageSummary) -> Vec<Problem> {
        let lines =
            self.lines.and_then(|least| missed("line", least, gated.lines(), whole.lines()));
        let branches = self
            .branches
            .and_then(|least| missed("branch", least, gated.branches(), whole.branches()));
        lines
            .into_iter()
            .chain(branches)
            .map(|message| Problem::new(ProblemKind::GateMissed, message))
            .collect()
    }
}

fn missed(what: &str, least: f64, gated: Ratio, whole: Ratio) -> Option<String> {
    // In millionths, so that 57 of 100 is not found to be below 57%.
    let is_enough = u128::from(gated.covered) * 100_000_000
        >= (least * 1e6).round() as u128 * u128::from(gated.valid);
    if whole.valid == 0 && least > 0.0 {
        return Some(format!("{what} coverage must be {least}%, but none was measured"));
    }
    let Ratio { covered, valid } = gated;
    (!is_enough)
        .then(|| format!("{what} coverage is {gated} ({covered} of {valid}), below {least}%"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exact_figure_decides() {
        let passes = |covered, valid, least| {
            missed("line", least, Ratio { covered, valid }, Ratio { covered: 0, valid: 1 })
                .is_none()
        };
        assert!(passes(57, 100, 57.0) && passes(29, 1000, 2.9) && passes(0, 0, 100.0));
        assert!(!passes(79_999, 100_000, 80.0));
        assert!(missed("line", 1.0, Ratio::default(), Ratio::default()).is_some());
        assert_eq!(Ratio { covered: 9_999, valid: 10_000 }.to_string(), "99.9%");
    }
}
