//! Reduces a failure to what stays the same while the failure does.

mod noise;
mod paths;
pub(crate) mod place;

use std::path::Path;

use testrig_guard::TestKey;
use testrig_model::{Problem, TestResult};

pub(crate) use self::noise::Noise;
use self::noise::Voice;
use testrig_files::sha256;
use testrig_files::slashed;

impl Noise {
    /// A name for a result that holds from one run to the next.
    pub(crate) fn key(&self, test: &TestResult) -> TestKey {
        TestKey { id: test.full_id(), case: self.case(test) }
    }

    pub(crate) fn new(project: &Path, now: i64) -> Self {
        Self { project: format!("{}/", slashed(project)), now }
    }

    /// A data row's name without what changes between runs. A doc test's is only its line.
    pub(crate) fn case(&self, test: &TestResult) -> Option<String> {
        let case = test.case.as_deref().filter(|case| !case.starts_with(" (line "))?;
        Some(self.scrub(case, Voice::Comparison))
    }

    /// `place` tells apart failures that read alike, such as `assert False` on two lines.
    pub(crate) fn of_test(&self, test: &TestResult, place: &str) -> String {
        let message = test.message.as_deref().unwrap_or_default();
        // pytest shortens long values, and what is left of their noise cannot be recognised.
        let is_noisy = |line: &str| self.scrub(line, Voice::Comparison) != line;
        let may_hide_noise = message.split_once('\n').is_some_and(|(summary, details)| {
            summary.contains("assert ") && message.contains("...") && details.lines().any(is_noisy)
        });
        let whole = |text: &str| if may_hide_noise { without_stumps(text) } else { text.into() };
        let values = [&test.expected, &test.actual].into_iter().flatten();
        let values = values
            .flat_map(|value| value.lines())
            .map(|line| in_order(&self.scrub(&whole(line), Voice::Comparison)));
        let entries = self.entries(&whole(message));
        sha256(entries.into_iter().chain(values).chain([place.to_owned()]))
    }

    pub(crate) fn of_problem(&self, problem: &Problem, place: &str) -> String {
        let file = problem.location.as_ref().map_or("", |place| &place.file);
        sha256(
            self.entries(&problem.message).into_iter().chain([file.to_owned(), place.to_owned()]),
        )
    }

    /// The fingerprint of output in no known format: its lines, in any order.
    pub(crate) fn of_output<'a>(&self, lines: impl Iterator<Item = &'a str>) -> String {
        // Interpreters and compilers quote the source, and underline it with these.
        let is_underline = |line: &str| line.chars().all(|c| " ^~|".contains(c));
        let lines = lines.filter(|line| !is_underline(line));
        let mut lines: Vec<String> =
            lines.map(|line| in_order(&self.scrub(line.trim(), Voice::Log))).collect();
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
            let scrubbed = in_order(
                &self.scrub(line, if is_value { Voice::Comparison } else { Voice::Failure }),
            );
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
fn without_stumps(text: &str) -> String {
    let cut = |line: &str| {
        let mut cuts = line.match_indices("...").map(|(at, _)| at);
        let at = cuts.find(|&at| !line[..at].ends_with(' ') && line.len() > at + 3);
        at.map_or(line, |at| line[..at].trim_end_matches(|c| c != ' ')).to_owned()
    };
    text.lines().map(cut).collect::<Vec<_>>().join("\n")
}

/// Sorts the members of each innermost `{…}`: sets and maps print in any order.
fn in_order(line: &str) -> String {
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
