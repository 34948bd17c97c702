//! Finds the expected and the actual value in an assertion library's message.
//!
//! Labelled lines, such as `Expected: 5`, are tried first, and then sentences, such as `expected 5,
//! got 4`. Where a message could be split in two ways, nothing is found.

/// Labels that start a line, as (expected, actual). Of `left` and `right`, the right is by
/// convention the one expected.
const LABELS: &[(&str, &str)] = &[
    ("Expected:", "Received:"),
    ("Expected:", "Actual:"),
    ("Expected:", "But was:"),
    ("expected:", "actual:"),
    ("expected:", "actual  :"),
    ("right:", "left:"),
];

/// Which value a sentence gives first.
#[derive(Clone, Copy)]
enum First {
    Expected,
    Actual,
}

/// Sentences, as the text before, between and after the two values.
const SENTENCES: &[(&str, &str, &str, First)] = &[
    ("expected:<", "> but was:<", ">", First::Expected),
    ("expected: <", "> but was: <", ">", First::Expected),
    ("Expected:<", ">. Actual:<", ">.", First::Expected),
    ("expected ", ", got ", "", First::Expected),
    ("wanted ", ", got ", "", First::Expected),
    ("want ", ", got ", "", First::Expected),
    ("expected ", " to be ", " // Object.is equality", First::Actual),
    ("expected ", " to deeply equal ", "", First::Actual),
    ("expected ", " to strictly equal ", "", First::Actual),
    ("expected ", " to equal ", "", First::Actual),
    ("got ", ", want ", "", First::Actual),
    (") = ", ", want ", "", First::Actual),
    (") = ", "; want ", "", First::Actual),
    ("assert ", " == ", "", First::Actual),
    ("AssertionError: ", " != ", "", First::Actual),
];

/// Further down, such words are more likely to be quoted output than the assertion.
const MAX_SENTENCE_LINES: usize = 20;

/// The expected and the actual value, if `message` shows them in a known form.
pub(crate) fn find(message: &str) -> Option<(&str, &str)> {
    let labelled = |label: &str| {
        message.lines().find_map(|line| line.trim_start().strip_prefix(label)).map(str::trim)
    };
    let pair =
        LABELS.iter().find_map(|(expected, actual)| labelled(expected).zip(labelled(actual)));
    match pair {
        Some((expected, actual)) if !expected.is_empty() && !actual.is_empty() => pair,
        _ => message.lines().take(MAX_SENTENCE_LINES).find_map(in_sentence),
    }
}

/// Whether a message loses its meaning if the compared values are moved out of it: it has a marker
/// that points at a place in one, or it tells of several failures.
pub fn needs_its_layout(message: &str) -> bool {
    let is_marker = |line: &str| {
        let line = line.trim().trim_start_matches("difference:").trim_start();
        line.starts_with(['↓', '↑']) || line.trim_start_matches('-') == "^"
    };
    // xUnit's and NUnit's words for `Assert.Multiple`.
    let is_several = message.lines().next().is_some_and(|line| line.contains("Multiple failures"));
    let is_expected = |line: &&str| line.trim_start().to_lowercase().starts_with("expected:");
    is_several || message.lines().any(is_marker) || message.lines().filter(is_expected).count() > 1
}

fn in_sentence(line: &str) -> Option<(&str, &str)> {
    SENTENCES.iter().find_map(|&(before, between, after, first)| {
        let (left, rest) = line.split_once(before)?.1.split_once(between)?;
        // With the separator inside a value there is no telling where one side ends.
        if rest.contains(between) || (before == "assert " && !is_one_operand(left)) {
            return None;
        }
        let right = if after.is_empty() { rest } else { rest.rsplit_once(after)?.0 };
        Some(match first {
            First::Expected => (left, right),
            First::Actual => (right, left),
        })
    })
}

/// In `assert not a == b` and `assert (a == b or c)`, the `==` is not what was asserted.
fn is_one_operand(text: &str) -> bool {
    !text.starts_with("not ") && text.matches('(').count() == text.matches(')').count()
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn reads_the_usual_libraries() {
        for message in [
            "assertion `left == right` failed\n  left: -1\n right: 5",
            "expect(received).toBe(expected)\n\nExpected: 5\nReceived: -1",
            "assert -1 == 5\n +  where -1 = add(2, 3)",
            "AssertionError: -1 != 5",
            "AssertionError: expected -1 to strictly equal 5",
            "Add(2, 3) = -1, want 5",
            "expected:<5> but was:<-1>",
            "Assert.AreEqual failed. Expected:<5>. Actual:<-1>. ",
            "AssertionError: expected -1 to be 5 // Object.is equality",
        ] {
            assert_eq!(find(message), Some(("5", "-1")), "{message}");
        }
    }

    #[test]
    fn does_not_guess() {
        for message in ["assert 'a == b' == 'c'", "assert not 1 == 1", "assert (1 == 2 or 0)", ""] {
            assert_eq!(find(message), None, "{message}");
        }
    }
}
