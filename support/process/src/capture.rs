//! Keeps both ends of a text of any length.

use std::fmt;

use testrig_model::text;

/// What is kept of each end.
const END_BYTES: usize = 16 * 1024;

/// Collects lines, and keeps about the first and the last 16 KiB of them.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    head: String,
    tail: String,
    dropped: bool,
}

impl Capture {
    /// Adds a line, given without its line end.
    pub fn push(&mut self, line: &str) {
        let end = if self.head.len() < END_BYTES { &mut self.head } else { &mut self.tail };
        end.push_str(&text::clip(line, END_BYTES / 2));
        end.push('\n');
        // Letting the tail grow to twice its size makes the cost of cutting it rare.
        if self.tail.len() > 2 * END_BYTES {
            let from = self.tail.len() - END_BYTES;
            let line_end = memchr::memchr(b'\n', &self.tail.as_bytes()[from..]);
            self.tail.drain(..line_end.map_or(0, |at| from + at + 1));
            self.dropped = true;
        }
    }

    /// The last `count` lines that are kept.
    pub fn last_lines(&self, count: usize) -> String {
        let all = self.to_string();
        let start = all.trim_end().rmatch_indices('\n').nth(count.saturating_sub(1));
        all[start.map_or(0, |(at, _)| at + 1)..].to_owned()
    }
}

impl fmt::Display for Capture {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.dropped { "[… lines left out …]\n" } else { "" };
        write!(out, "{}{gap}{}", self.head, self.tail)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_whole_lines_from_both_ends() {
        let mut capture = Capture::default();
        (0..100_000).for_each(|n| capture.push(&format!("line {n}")));
        let text = capture.to_string();
        assert!(text.len() < 4 * END_BYTES && text.starts_with("line 0\n"));
        assert!(text.contains("\n[… lines left out …]\nline "));
        assert_eq!(capture.last_lines(2), "line 99998\nline 99999\n");
    }
}
