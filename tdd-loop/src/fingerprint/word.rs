//! A word of a line with what stands around it: all that a rule for noise gets to see.

/// What a line is about. The further down this list, the less of it is masked.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LineKind {
    /// A line of a log.
    Log,
    /// A line that is, or may be, about a failure.
    Failure,
    /// A line that shows values under test.
    Comparison,
}

pub(super) struct Word<'a> {
    /// A run of letters, digits and underscores.
    pub(super) text: &'a str,
    /// The line up to the word.
    pub(super) before: &'a str,
    /// The line from the word's start on.
    pub(super) rest: &'a str,
    /// The word before, in lower case, if only a few signs stand between.
    pub(super) previous: &'a str,
    pub(super) line: LineKind,
    /// The present, in seconds since 1970.
    pub(super) now: i64,
}

impl<'a> Word<'a> {
    pub(super) fn has_digit(&self) -> bool {
        self.text.bytes().any(|byte| byte.is_ascii_digit())
    }

    pub(super) fn is_in_comparison(&self) -> bool {
        self.line == LineKind::Comparison
    }

    pub(super) fn follows(&self, text: &str) -> bool {
        self.before.ends_with(text)
    }

    /// What comes after `found`, which starts where the word does.
    pub(super) fn after(&self, found: &str) -> &'a str {
        &self.rest[found.len()..]
    }

    /// Whether the word before is one of `names`, or ends in one as `child_pid` does.
    pub(super) fn is_named(&self, names: &[&str]) -> bool {
        self.previous.rsplit('_').next().is_some_and(|name| names.contains(&name))
    }

    /// A part of the label before it, counted backwards: in `run_id=8`, 0 is `id` and 1 is `run`.
    pub(super) fn label(&self, index: usize) -> &'a str {
        let parts = self.before.rsplit([' ', '_', '-', '=', ':', '#']);
        parts.filter(|part| !part.is_empty()).nth(index).unwrap_or_default()
    }
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
