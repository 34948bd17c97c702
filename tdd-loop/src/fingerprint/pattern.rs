//! A regular expression that is compiled when it is first used.
//!
//! A whole cycle takes a few milliseconds, so it pays only for the patterns that its failures need.

use std::sync::OnceLock;

use regex_lite::Regex;

/// Matches at the start of a text.
pub(super) struct Pattern {
    source: &'static str,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub(super) const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// `None` if the source is no regular expression. A test rules that out for each pattern.
    pub(super) fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| Regex::new(&format!("^(?:{})", self.source)).ok()).as_ref()
    }

    /// The start of `text` that matches. There is no look-ahead, so a pattern that has to see what
    /// follows puts the part that it means in group 1.
    pub(super) fn prefix_of<'t>(&self, text: &'t str) -> Option<&'t str> {
        let regex = self.regex()?;
        let whole = regex.find(text)?;
        if regex.captures_len() == 1 {
            return Some(whole.as_str());
        }
        Some(regex.captures(text)?.get(1).unwrap_or(whole).as_str())
    }
}
