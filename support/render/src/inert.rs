//! Keeps text from tests from acting as a command of a CI system.
//!
//! GitHub Actions obeys a line of a job's log that starts with `::`, and `##[` anywhere in a line.
//! Azure Pipelines obeys `##vso[` anywhere. Any output may end up in a log, so all goes through a
//! writer that spells the last sign of those differently, in a way that its format reads the same.

use std::io::{self, Write};

const ESCAPE: u8 = 0x1b;

/// How a format can spell a sign without writing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// It cannot, so a space goes before the sign.
    Text,
    /// GitHub's own commands, whose lines do start with `::`.
    Commands,
    /// No line of JSON starts with a colon, and `#` occurs only in its strings.
    Json,
    Xml,
}

/// A writer that passes on everything but commands.
#[derive(Debug)]
pub struct Inert<W> {
    out: W,
    syntax: Syntax,
    line: Line,
    /// How many bytes of `##vso` have just been written: 2 after `##`, and 5 after all of it.
    matched: usize,
    /// A style is being written. It may be dropped later, so it separates nothing.
    in_style: bool,
    /// The start of a character that may be white space.
    partial: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Line {
    /// It has only white space so far.
    Blank,
    /// It has white space and one colon.
    Colon,
    Other,
}

impl<W: Write> Inert<W> {
    /// For plain text, which may have ANSI styles.
    pub fn text(out: W) -> Self {
        Self::new(out, Syntax::Text)
    }

    pub(crate) fn new(out: W, syntax: Syntax) -> Self {
        Self { out, syntax, line: Line::Blank, matched: 0, in_style: false, partial: Vec::new() }
    }

    /// Takes note of a byte, and returns what to write in its place if it would complete a command.
    fn step(&mut self, byte: u8) -> Option<&'static str> {
        if self.in_style || byte == ESCAPE {
            self.in_style = !byte.is_ascii_alphabetic();
            return None;
        }
        let opens_command = byte == b'[' && matches!(self.matched, 2 | 5);
        self.matched = match (self.matched, byte.to_ascii_lowercase()) {
            (1 | 2, b'#') => 2,
            (_, b'#') => 1,
            (2, b'v') | (3, b's') | (4, b'o') => self.matched + 1,
            _ => 0,
        };
        let starts_command = byte == b':' && self.line == Line::Colon;
        self.line = match (self.line, byte) {
            (_, b'\n' | b'\r') => Line::Blank,
            (Line::Blank, b':') => Line::Colon,
            (Line::Blank, _) if self.may_be_space(byte) => Line::Blank,
            _ => Line::Other,
        };
        match self.syntax {
            Syntax::Text | Syntax::Commands if opens_command => Some(" ["),
            Syntax::Json if opens_command => Some("\\u005b"),
            Syntax::Xml if opens_command => Some("&#91;"),
            Syntax::Text if starts_command => Some(" :"),
            Syntax::Xml if starts_command => Some("&#58;"),
            _ => None,
        }
    }

    /// GitHub trims all of Unicode's white space from the start of a line.
    fn may_be_space(&mut self, byte: u8) -> bool {
        if byte.is_ascii() {
            return char::from(byte).is_whitespace();
        }
        self.partial.push(byte);
        let is_space = match str::from_utf8(&self.partial) {
            Err(error) if error.error_len().is_none() => return true,
            character => character.is_ok_and(|character| character.trim().is_empty()),
        };
        self.partial.clear();
        is_space
    }
}

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        let mut index = 0;
        while index < bytes.len() {
            // In the middle of a line, only these can start something.
            if self.line == Line::Other && self.matched == 0 && !self.in_style {
                let Some(offset) = memchr::memchr3(b'#', b'\n', b'\r', &bytes[index..]) else {
                    break;
                };
                index += offset;
            }
            if let Some(spelling) = self.step(bytes[index]) {
                self.out.write_all(&bytes[written..index])?;
                self.out.write_all(spelling.as_bytes())?;
                written = index + 1;
            }
            index += 1;
        }
        self.out.write_all(&bytes[written..])?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What comes out is the same wherever the writes end.
    fn written(syntax: Syntax, text: &str) -> String {
        let outputs = [1, text.len()].map(|size| {
            let mut inert = Inert::new(Vec::new(), syntax);
            text.as_bytes().chunks(size).for_each(|chunk| inert.write_all(chunk).unwrap());
            String::from_utf8(inert.out).unwrap()
        });
        assert_eq!(outputs[0], outputs[1]);
        outputs[0].clone()
    }

    #[test]
    fn commands_are_broken_and_nothing_else_changes() {
        for (text, wanted) in [
            ("::error::x\n \t::debug::y", ": :error::x\n \t: :debug::y"),
            ("\x1b[2m\u{a0}\u{3000}:\x1b[0m:x", "\x1b[2m\u{a0}\u{3000}:\x1b[0m :x"),
            ("a ###[error] ##VSO[task.complete]", "a ### [error] ##VSO [task.complete]"),
            ("日::本 a::b #[test] ## [x]", "日::本 a::b #[test] ## [x]"),
        ] {
            assert_eq!(written(Syntax::Text, text), wanted);
        }
        assert_eq!(written(Syntax::Json, r###"["##vso[x"]"###), r###"["##vso\u005bx"]"###);
        assert_eq!(written(Syntax::Xml, "<a>\n::x ##[y</a>"), "<a>\n:&#58;x ##&#91;y</a>");
        assert_eq!(written(Syntax::Commands, "::error ::##[x"), "::error ::## [x");
    }
}
