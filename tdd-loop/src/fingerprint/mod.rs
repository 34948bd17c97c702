//! Reduces a failure to a fingerprint: a hash of what stays the same while the failure does.
//!
//! A loop is stuck when its fingerprints stop changing. So a failure's text has its noise masked
//! ([`noise`]) and its unordered parts sorted, and [`place`] adds where it happened.

mod noise;
mod paths;
mod pattern;
pub(crate) mod place;
mod rules;
mod word;

use std::path::Path;

use testrig_files::{sha256, slashed};
use testrig_guard::TestKey;
use testrig_model::{Problem, TestResult};

pub(crate) use self::noise::Noise;
use self::word::LineKind;

impl Noise {
    /// A name for a result that holds from one run to the next.
    pub(crate) fn key(&self, test: &TestResult) -> TestKey {
        TestKey { id: test.full_id(), case: self.case(test.case.as_deref()) }
    }

    pub(crate) fn new(project: &Path, now: i64) -> Self {
        Self { project: format!("{}/", slashed(project)), now }
    }

    /// A data row's name without what changes between runs. A doc test's is only its line.
    pub(crate) fn case(&self, case: Option<&str>) -> Option<String> {
        let case = case.filter(|case| !case.starts_with(" (line "))?;
        Some(self.scrub(case, LineKind::Comparison))
    }

    /// `place` tells apart failures that read alike, such as `assert False` on two lines.
    pub(crate) fn of_test(&self, test: &TestResult, place: &str) -> String {
        let message = test.message.as_deref().unwrap_or_default();
        // pytest shortens long values, and what is left of their noise cannot be recognised.
        let is_noisy = |line: &str| self.scrub(line, LineKind::Comparison) != line;
        let may_hide_noise = message.split_once('\n').is_some_and(|(summary, details)| {
            summary.contains("assert ") && message.contains("...") && details.lines().any(is_noisy)
        });
        let whole =
            |text: &str| if may_hide_noise { without_shortened_values(text) } else { text.into() };
        let mut parts = self.entries(&whole(message));
        for value in [&test.expected, &test.actual].into_iter().flatten() {
            for line in value.lines() {
                parts.push(with_sets_sorted(&self.scrub(&whole(line), LineKind::Comparison)));
            }
        }
        parts.push(place.to_owned());
        sha256(parts)
    }

    pub(crate) fn of_problem(&self, problem: &Problem, place: &str) -> String {
        let file = problem.location.as_ref().map_or("", |location| &location.file);
        let mut parts = self.entries(&problem.message);
        parts.extend([file.to_owned(), place.to_owned()]);
        sha256(parts)
    }

    /// The fingerprint of output in no known format: its lines, in any order.
    pub(crate) fn of_output<'a>(&self, lines: impl Iterator<Item = &'a str>) -> String {
        // Interpreters and compilers quote the source, and underline it with these.
        let is_underline = |line: &str| line.chars().all(|c| " ^~|".contains(c));
        let lines = lines.filter(|line| !is_underline(line));
        let mut lines: Vec<String> =
            lines.map(|line| with_sets_sorted(&self.scrub(line.trim(), LineKind::Log))).collect();
        lines.sort_unstable();
        sha256(lines)
    }

    /// A message as entries in a fixed order, since parallel code and maps log in any. An indented
    /// line or a line of a diff belongs to the entry above it, where order does matter.
    fn entries(&self, message: &str) -> Vec<String> {
        // pytest lists the members of a set one to a line.
        let is_unordered = message.contains("Extra items in the ");
        let mut entries: Vec<String> = Vec::new();
        for line in message.lines().filter(|line| !line.trim().is_empty()) {
            let is_value = line.starts_with([' ', '\t', '+', '-']);
            let kind = if is_value { LineKind::Comparison } else { LineKind::Failure };
            let scrubbed = with_sets_sorted(&self.scrub(line, kind));
            match entries.last_mut() {
                Some(entry) if is_value && !is_unordered => entry.extend(["\n", &scrubbed]),
                _ => entries.push(scrubbed),
            }
        }
        entries.sort_unstable();
        entries
    }
}

/// Ends each line before the first value in it that was shortened with `...`.
fn without_shortened_values(text: &str) -> String {
    let cut = |line: &str| {
        let mut cuts = line.match_indices("...").map(|(at, _)| at);
        let at = cuts.find(|&at| !line[..at].ends_with(' ') && line.len() > at + 3);
        at.map_or(line, |at| line[..at].trim_end_matches(|c| c != ' ')).to_owned()
    };
    text.lines().map(cut).collect::<Vec<_>>().join("\n")
}

/// Sorts the members of each innermost `{…}`: sets and maps print in any order.
fn with_sets_sorted(line: &str) -> String {
    let mut sorted = String::with_capacity(line.len());
    for part in line.split_inclusive('}') {
        match part.strip_suffix('}').and_then(|part| part.rsplit_once('{')) {
            // Go writes a slice as `[]int{1, 2}`.
            Some((before, members)) if !before.ends_with(char::is_alphanumeric) => {
                let mut members: Vec<&str> = members.split(',').map(str::trim).collect();
                members.sort_unstable();
                sorted.extend([before, "{", &members.join(","), "}"]);
            }
            _ => sorted.push_str(part),
        }
    }
    sorted
}

#[cfg(test)]
mod tests {
    use testrig_model::Outcome;

    use super::*;

    fn fingerprint(message: &str) -> String {
        let mut test = TestResult::new(["suite"], "name", Outcome::Failed);
        test.message = Some(message.to_owned());
        Noise::new(Path::new("/p"), 0).of_test(&test, "")
    }

    #[test]
    fn a_shortened_value_counts_unless_its_full_form_has_noise() {
        let noisy = |end| {
            fingerprint(&format!(
                "assert [<calc.C ob...{end}>] == []\n  Left has <calc.C object at 0x7fdb56ce{end}>"
            ))
        };
        assert_eq!(noisy("ef10"), noisy("a2b0"));
        assert_ne!(fingerprint("assert 'aa...b1' == 'b'"), fingerprint("assert 'aa...b2' == 'b'"));
    }

    #[test]
    fn order_counts_only_where_it_is_a_value() {
        assert_eq!(fingerprint("a is wrong\nb is wrong"), fingerprint("b is wrong\na is wrong"));
        assert_eq!(fingerprint("left: {1: 2, 3: 4}"), fingerprint("left: {3: 4, 1: 2}"));
        assert_ne!(fingerprint("left: [1, 2]"), fingerprint("left: [2, 1]"));
        assert_ne!(fingerprint("got []int{1, 2}"), fingerprint("got []int{2, 1}"));
        assert_ne!(fingerprint("diff\n+ 1\n+ 2"), fingerprint("diff\n+ 2\n+ 1"));
    }
}
