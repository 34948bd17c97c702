//! Masks noise: what differs between two runs of the same failure, such as a pid or a timing.
//!
//! It takes a line, and gives it back with `#` for each piece of noise. Temporary paths go first.
//! Then each word is held against the table in [`rules`].

use super::word::{LineKind, Word, is_word_character};
use super::{paths, rules};

const MASK: &str = "#";
/// How much of a line on each side of a word decides about it, so that long lines stay cheap.
const CONTEXT_BYTES: usize = 400;
/// How many signs may stand between a word and its label, as in `'pid': 7`.
const MAX_LABEL_GAP: usize = 3;

const COMPARISON_WORDS: &[&str] = &[
    "expect", "want", "got", "actual", "receiv", "assert ", "left:", "right:", "==", "!=",
    "should", "but was",
];
const FAILURE_WORDS: &[&str] = &["fail", "error", "wrong", "not ok", "mismatch"];

/// Masks noise in the text of one project's failures.
#[derive(Clone, Debug)]
pub(crate) struct Noise {
    /// The project's folder, with a final slash.
    pub(super) project: String,
    /// Seconds since 1970.
    pub(super) now: i64,
}

impl Noise {
    /// `line` without its noise. `kind` is what the caller knows of it; its words may show that it
    /// is a failure or a comparison after all.
    pub(super) fn scrub(&self, line: &str, kind: LineKind) -> String {
        let line =
            if self.project.len() > 1 { line.replace(&self.project, "") } else { line.to_owned() };
        let line = paths::mask_temporary(&line);
        // Only ASCII is folded, so that offsets are the same in both.
        let lower = line.to_ascii_lowercase();
        let kind = match kind {
            _ if COMPARISON_WORDS.iter().any(|word| lower.contains(word)) => LineKind::Comparison,
            LineKind::Log if FAILURE_WORDS.iter().any(|word| lower.contains(word)) => {
                LineKind::Failure
            }
            kind => kind,
        };
        let mut scrubbed = String::with_capacity(line.len());
        let mut previous = 0..0;
        while let Some(gap) = line[previous.end..].find(is_word_character) {
            let start = previous.end + gap;
            scrubbed.push_str(&line[previous.end..start]);
            let text = leading_word(&line[start..]);
            let rest = &line[start..line.floor_char_boundary(start + CONTEXT_BYTES)];
            let word = Word {
                text: &text[..text.len().min(rest.len())],
                before: &line[line.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start],
                rest,
                previous: if gap <= MAX_LABEL_GAP { &lower[previous] } else { "" },
                line: kind,
                now: self.now,
            };
            let noise = rules::noise_at(&word);
            scrubbed.push_str(if noise.is_some() { MASK } else { text });
            previous = start..start + noise.unwrap_or(text).len();
        }
        scrubbed.push_str(&line[previous.end..]);
        scrubbed
    }
}

fn leading_word(text: &str) -> &str {
    text.split(|c| !is_word_character(c)).next().unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(kind: LineKind, template: &str, one: &str, other: &str) -> bool {
        // 2030-03-17 17:46:40 UTC
        let noise = Noise { project: "/tmp/project/".into(), now: 1_900_000_000 };
        let scrub = |value| noise.scrub(&template.replace("{}", value), kind);
        scrub(one) == scrub(other)
    }

    #[test]
    fn noise_is_masked() {
        for (template, one, other) in [
            ("thread 'adds' ({}) panicked", "22273", "9"),
            ("panicked at src/lib.rs:{}:", "6:36", "17:9"),
            ("  File \"t.py\", line {}, in x", "3", "41"),
            ("check.sh: {}: oops", "3", "4"),
            ("expected 3 rows, got 2 (pid={})", "77", "1234"),
            ("expected 3 rows, got 2 ({})", "15ms", "1.2 s"),
            ("want 3, got 2; took {}", "950µs", "1m2.5s"),
            ("gave up after {}", "5.01 seconds", "5.2 seconds"),
            ("assert <Calc object at {}> == 3", "0x7fdb56ceef10", "0x10a3b4c50"),
            ("got (*T)({}), want nil", "0x176afa4d46c8", "0x6aca016e6c8"),
            ("expected:<Calc@{}>", "1b6d3586", "a54e1f"),
            ("assert <Mock id='{}'> == 3", "139693547441296", "4391826512"),
            ("assert datetime(2030, 3, 17, 17, 46, {}) == 0", "40, 120000", "45, 99"),
            ("ended at Sun Mar 17 {} 2030", "17:46:40", "17:46:45"),
            ("request {} failed", "5f3a9c01", "77120c"),
            ("failed (run_id={})", "8123", "a7x9"),
            ("goroutine {} [running]:", "6", "20"),
            ("Exception in Thread-{}", "1", "2"),
            ("expected no job, got one at {}", "2030-03-17T17:46:40.12", "2030-03-17T17:46:45.9"),
            ("assert {} == 0", "1900000000.25", "1900000003.5"),
            (
                "no order {}",
                "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed",
                "f47ac10b-58cc-4372-a567-0e02b2c3d479",
            ),
            ("connect to 127.0.0.1:{} refused", "41233", "55001"),
            ("no file '/tmp/{}/report.txt'", "export-aBcDeF", "export-qwerty"),
            ("no file 'scratch/{}/report.txt'", "tmpab_9xk2q", "tmpzzzzzzzz"),
            ("no file out/{}/a", "tmp.Xk29aBcD0e", "tmp.aaaaaaaaaa"),
            ("/tmp/pytest-of-me/pytest-{}/test_a0/x", "3", "12"),
            ("C:\\Users\\me\\AppData\\Local\\Temp\\{}\\x", ".tmpAb12Cd", ".tmpzzzzzz"),
        ] {
            assert!(same(LineKind::Failure, template, one, other), "{template}");
        }
        assert!(same(LineKind::Log, "{} loaded rows, 12ms", "10:00:01", "10:00:07"));
        assert!(same(LineKind::Log, "real {}", "0m0.003s", "0m0.012s"));
    }

    #[test]
    fn values_under_test_are_kept() {
        for (template, one, other) in [
            ("got {}, want 0x1f", "0x10", "0x18"),
            ("got {}, want 0xdeadbeefcafe", "0xdeadbeef0000", "0xdeadbeefca00"),
            ("got {}, want 4.5s", "1.5s", "2.5s"),
            ("AssertionError: backoff is {}", "1.5s", "2.5s"),
            ("retry in {}, want 4.5s", "1.5s", "2.5s"),
            ("assert 'took {}' == 'took 5ms'", "1ms", "2ms"),
            ("Delays() = [{}], want [2s]", "1s", "3s"),
            ("Timeout({}) is wrong", "1s", "3s"),
            ("search took {} steps", "7", "9"),
            ("got {}", "2024-01-01T00:00:00", "2024-01-01T01:00:00"),
            ("  left: \"{}\"", "01:00:00", "01:30:00"),
            ("expected an error at line 3, got line {}", "1", "2"),
            ("got port {}", "8080", "8081"),
            ("got /tmp/cache/{}", "v1", "v2"),
            ("got /tmp/{}", "out.txt", "report.txt"),
            ("no file /tmp/project/{}", "settings-one.txt", "settings-two.txt"),
            ("attempt-{}", "1", "2"),
            ("assert {'pid': {}} == {'pid': 4242}", "4001", "4002"),
            ("assert datetime(2024, 1, 1, 0, 0, {}) == 0", "0, 1", "0, 2"),
            ("job {} failed", "1001", "1002"),
            ("cannot run {}", "step_1a", "step_2a"),
        ] {
            assert!(!same(LineKind::Failure, template, one, other), "{template}");
        }
        assert!(!same(LineKind::Log, "FAIL delay is {}", "1.5s", "2.5s"));
    }

    #[test]
    fn noise_is_found_at_the_end_of_a_very_long_line() {
        let template = "1, é ".repeat(10_000) + "took {}";
        assert!(same(LineKind::Failure, &template, "5ms", "17ms"));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_line_can_be_scrubbed(line in "([0-9]{1,19}|[ :./@(m-]|0x|µs|é|İ|tmp|took|line|😀){0,14}") {
            let scrubbed = Noise { project: String::new(), now: 0 }.scrub(&line, LineKind::Log);
            assert!(scrubbed.len() <= line.len());
        }
    }
}
