//! The least coverage that is enough. Totals go in, and a problem comes out for each gate missed.

use crate::{CoverageSummary, Problem, ProblemKind, Ratio};

/// What coverage must reach.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Gates {
    /// The least percentage of lines.
    pub lines: Option<f64>,
    /// The least percentage of branches.
    pub branches: Option<f64>,
    /// The most percentage points by which lines or branches may fall below a baseline's.
    pub decrease: Option<f64>,
}

impl Gates {
    /// A problem for each percentage that `gated` misses.
    ///
    /// `gated` is a part of `whole`, such as its changed lines, or all of it. A part with nothing
    /// to cover passes, but a whole with nothing to cover does not: nothing was measured.
    pub fn check(&self, gated: &CoverageSummary, whole: &CoverageSummary) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Some(least) = self.lines {
            problems.extend(missed("line", least, gated.lines(), whole.lines()));
        }
        if let Some(least) = self.branches {
            problems.extend(missed("branch", least, gated.branches(), whole.branches()));
        }
        problems
    }

    /// A problem if lines, and another if branches, fell too far from `baseline` to `whole`.
    pub fn check_decrease(
        &self,
        baseline: &CoverageSummary,
        whole: &CoverageSummary,
    ) -> Vec<Problem> {
        let Some(most) = self.decrease else { return Vec::new() };
        let mut problems = Vec::new();
        problems.extend(fell("line", most, baseline.lines(), whole.lines()));
        problems.extend(fell("branch", most, baseline.branches(), whole.branches()));
        problems
    }
}

fn gate_missed(message: String) -> Problem {
    Problem::new(ProblemKind::GateMissed, message)
}

fn missed(what: &str, least: f64, gated: Ratio, whole: Ratio) -> Option<Problem> {
    if whole.valid == 0 && least > 0.0 {
        return Some(gate_missed(format!(
            "{what} coverage must be {least}%, but none was measured"
        )));
    }
    // In millionths, so that 57 of 100 is not found to be below 57%.
    let needed = (least * 1e6).round() as u128 * u128::from(gated.valid);
    if u128::from(gated.covered) * 100_000_000 >= needed {
        return None;
    }
    let Ratio { covered, valid } = gated;
    Some(gate_missed(format!("{what} coverage is {gated} ({covered} of {valid}), below {least}%")))
}

fn fell(what: &str, most: f64, before: Ratio, after: Ratio) -> Option<Problem> {
    let rate_before = before.rate()?;
    let Some(rate_after) = after.rate() else {
        return Some(gate_missed(format!(
            "{what} coverage was {before}, and now none was measured"
        )));
    };
    // The margin is far below one line in a billion, and above the error of the subtraction.
    let points = (rate_before - rate_after) * 100.0;
    if points <= most + 1e-11 {
        return None;
    }
    Some(gate_missed(format!(
        "{what} coverage fell from {before} ({} of {}) to {after} ({} of {})",
        before.covered, before.valid, after.covered, after.valid
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ratio(covered: u64, valid: u64) -> Ratio {
        Ratio { covered, valid }
    }

    #[test]
    fn the_exact_figure_decides() {
        let passes = |gated, least| missed("line", least, gated, ratio(0, 1)).is_none();
        assert!(passes(ratio(57, 100), 57.0));
        assert!(passes(ratio(29, 1000), 2.9));
        assert!(passes(ratio(0, 0), 100.0));
        assert!(!passes(ratio(79_999, 100_000), 80.0));
        assert!(missed("line", 1.0, Ratio::default(), Ratio::default()).is_some());
        assert_eq!(ratio(9_999, 10_000).to_string(), "99.9%");
    }

    #[test]
    fn any_decrease_past_the_allowance_is_one() {
        let passes = |most, before, after| fell("line", most, before, after).is_none();
        assert!(passes(0.0, ratio(1, 3), ratio(2, 6)));
        assert!(passes(1.0, ratio(58, 100), ratio(57, 100)));
        assert!(passes(0.0, ratio(0, 0), ratio(0, 5)));
        assert!(!passes(0.0, ratio(999_999, 1_000_000), ratio(999_998, 1_000_000)));
        assert!(!passes(50.0, ratio(1, 2), ratio(0, 0)));
    }
}
