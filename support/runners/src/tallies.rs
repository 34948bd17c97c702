//! The closing counts of runners that gave no report, for example from inside a container.
//!
//! Lines such as `1 failed, 2 passed in 0.05s` go in. If no reader got anything from the launch,
//! their sums become results without names.

use testrig_model::Outcome;

/// A closing line is shorter, and so most other lines cost nothing.
const LINE_BYTES: std::ops::Range<usize> = 6..200;

/// The sums of all closing lines in a command's output, wherever they stand in it.
#[derive(Default)]
pub(crate) struct Tallies(Vec<(Outcome, usize)>);

impl Tallies {
    pub(crate) fn line(&mut self, line: &str) {
        // Parts of "passed", "failed" and "skipped", with or without a capital.
        let may_count = || ["ass", "ail", "kip", "pending"].iter().any(|part| line.contains(part));
        if !LINE_BYTES.contains(&line.len()) || !may_count() {
            return;
        }
        for (outcome, count) in in_line(line) {
            match self.0.iter_mut().find(|(known, _)| *known == outcome) {
                Some((_, sum)) => *sum = sum.saturating_add(count),
                None => self.0.push((outcome, count)),
            }
        }
        // Only so many are believed, and the failures must be among them.
        self.0.sort_by_key(|(outcome, _)| std::cmp::Reverse(*outcome));
    }

    pub(crate) fn counts(&self) -> &[(Outcome, usize)] {
        &self.0
    }
}

/// The counts in one closing line of pytest, jest, vitest, mocha, node:test, bun or `dotnet test`.
fn in_line(line: &str) -> Vec<(Outcome, usize)> {
    let line = line.trim_matches([' ', '=']);
    let words: Vec<&str> = line.split([' ', ',', '|']).filter(|word| !word.is_empty()).collect();
    let pairs = match words[..] {
        ["#" | "ℹ", word @ ("pass" | "fail" | "skipped"), count] => {
            return counts(&[count, word]);
        }
        [
            "Passed!" | "Failed!",
            "-",
            "Failed:",
            failed,
            "Passed:",
            passed,
            "Skipped:",
            skipped,
            ..,
        ] => {
            return counts(&[failed, "failed", passed, "passed", skipped, "skipped"]);
        }
        ["Tests:", .., "total"] | ["Tests", _, _, .., _] if line.ends_with([')', 'l']) => {
            &words[1..]
        }
        [_, "passing", _] | [_, "failing" | "pending" | "pass" | "fail" | "skip"] => &words[..2],
        [.., "in", time] if time.ends_with('s') && time.contains('.') && is_pytest(&words) => {
            &words[..]
        }
        _ => &[],
    };
    counts(pairs)
}

fn counts(words: &[&str]) -> Vec<(Outcome, usize)> {
    words
        .chunks_exact(2)
        .filter_map(|pair| Some((outcome(pair[1])?, pair[0].parse().ok()?)))
        .collect()
}

fn is_pytest(words: &[&str]) -> bool {
    words.len().is_multiple_of(2)
        && words[..words.len() - 2].iter().step_by(2).all(|count| count.parse::<u32>().is_ok())
}

fn outcome(word: &str) -> Option<Outcome> {
    match word {
        "passed" | "passing" | "pass" | "xpassed" => Some(Outcome::Passed),
        "failed" | "failing" | "fail" => Some(Outcome::Failed),
        "skipped" | "pending" | "skip" | "xfailed" | "todo" => Some(Outcome::Skipped),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Outcome::*;

    #[test]
    fn reads_closing_lines_and_no_others() {
        for line in [
            "===== 1 failed, 2 passed, 3 warnings in 0.05s =====",
            "Tests:       1 failed, 2 passed, 3 total",
            "      Tests  1 failed | 2 passed (3)",
        ] {
            assert_eq!(in_line(line), [(Failed, 1), (Passed, 2)], "{line}");
        }
        assert_eq!(in_line("  2 passing (4ms)"), [(Passed, 2)]);
        assert_eq!(in_line("# fail 0"), [(Failed, 0)]);
        assert_eq!(in_line("retried 1 failed upload in 0.5s"), []);
        assert_eq!(in_line("Test Suites: 1 failed, 1 total"), []);
    }
}
