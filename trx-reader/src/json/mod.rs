//! A cursor over the values of a JSON document, so that a report need not be held whole.
//!
//! It walks the outer objects and arrays. serde_json reads each value inside them.

pub(crate) mod own;

use std::io::BufRead;

use serde::de::DeserializeOwned;
use testrig_model::text::clip;

use crate::input::Input;
use crate::limits::{MAX_DEPTH, MAX_TAG_BYTES};
use crate::{Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, ErrorKind>;

/// After [`next_key`](Self::next_key) or [`has_item`](Self::has_item), the cursor is before a
/// value. It moves on by [`value`](Self::value), [`skip`](Self::skip) or [`enter`](Self::enter).
pub(crate) struct Json<R> {
    input: Input<R>,
    depth: usize,
    /// No comma comes before the first member of an object or an array.
    is_at_first: bool,
}

impl<R: BufRead> Json<R> {
    pub(crate) fn new(source: R) -> Self {
        Self { input: Input::new(source), depth: 0, is_at_first: false }
    }

    /// Adds the current line to a cause.
    pub(crate) fn locate(&self, kind: ErrorKind) -> Error {
        Error::new(kind, Some(self.input.line()))
    }

    /// How many objects and arrays the cursor is in.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    /// Enters the next value if it starts with `bracket`, and says whether it did.
    pub(crate) fn enter(&mut self, bracket: u8) -> Result<bool> {
        match self.input.skip_space()? {
            None if self.depth == 0 => return Err(ErrorKind::Empty),
            None => return Err(ErrorKind::Truncated),
            Some(next) if next != bracket => return Ok(false),
            Some(_) if self.depth == MAX_DEPTH => return Err(ErrorKind::TooDeep),
            Some(_) => {}
        }
        self.input.advance(1);
        self.depth += 1;
        self.is_at_first = true;
        Ok(true)
    }

    /// The next key of the current object, or `None` as the cursor leaves it.
    pub(crate) fn next_key(&mut self) -> Result<Option<String>> {
        if !self.has_member(b'}')? {
            return Ok(None);
        }
        let key = self.value()?;
        self.expect(b':')?;
        Ok(Some(key))
    }

    /// Whether the current array has another item. If not, the cursor leaves it.
    pub(crate) fn has_item(&mut self) -> Result<bool> {
        self.has_member(b']')
    }

    /// Reads the next value.
    pub(crate) fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.input.skip_space()?;
        let mut scanner = Scanner::default();
        let mut scanned = 0;
        let length = loop {
            let ahead = self.input.peek(scanned + 1)?;
            match scanner.end_in(&ahead[scanned..]) {
                Some(end) => break scanned + end,
                None if ahead.len() == scanned => return Err(ErrorKind::Truncated),
                None if ahead.len() > MAX_TAG_BYTES => return Err(ErrorKind::TooLong),
                None => scanned = ahead.len(),
            }
        };
        if length == 0 {
            return Err(ErrorKind::Malformed("a value is missing".into()));
        }
        serde_json::from_slice(self.input.advance(length)).map_err(|error| {
            // serde_json counts lines from the value's start, which would mislead.
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            ErrorKind::Malformed(clip(cause, 300).into_owned())
        })
    }

    /// Passes the next value, however long it is.
    pub(crate) fn skip(&mut self) -> Result<()> {
        self.input.skip_space()?;
        let mut scanner = Scanner::default();
        loop {
            let ahead = self.input.peek(1)?;
            if ahead.is_empty() {
                return Err(ErrorKind::Truncated);
            }
            let end = scanner.end_in(ahead);
            let length = end.unwrap_or(ahead.len());
            self.input.advance(length);
            if end.is_some() {
                return Ok(());
            }
        }
    }

    /// Checks that no second document follows: its results would be lost.
    pub(crate) fn finish(&mut self) -> Result<()> {
        match self.input.skip_space()? {
            None => Ok(()),
            Some(_) => Err(ErrorKind::Malformed("more follows the end of the document".into())),
        }
    }

    fn has_member(&mut self, closing: u8) -> Result<bool> {
        let is_first = std::mem::take(&mut self.is_at_first);
        if self.input.skip_space()? == Some(closing) {
            self.input.advance(1);
            self.depth -= 1;
            return Ok(false);
        }
        if !is_first {
            self.expect(b',')?;
        }
        Ok(true)
    }

    fn expect(&mut self, wanted: u8) -> Result<()> {
        match self.input.skip_space()? {
            Some(next) if next == wanted => {
                self.input.advance(1);
                Ok(())
            }
            Some(_) => Err(ErrorKind::Malformed(format!("expected `{}`", char::from(wanted)))),
            None => Err(ErrorKind::Truncated),
        }
    }
}

/// Finds where one value ends, in text that comes in pieces.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    after_backslash: bool,
}

impl Scanner {
    fn end_in(&mut self, piece: &[u8]) -> Option<usize> {
        for (index, &byte) in piece.iter().enumerate() {
            if self.in_string {
                if self.after_backslash {
                    self.after_backslash = false;
                } else if byte == b'\\' {
                    self.after_backslash = true;
                } else if byte == b'"' {
                    self.in_string = false;
                    if self.depth == 0 {
                        return Some(index + 1);
                    }
                }
                continue;
            }
            match byte {
                b'"' => self.in_string = true,
                b'{' | b'[' => self.depth += 1,
                // A number or a word ends at what follows it.
                b'}' | b']' | b',' if self.depth == 0 => return Some(index),
                b'}' | b']' if self.depth == 1 => return Some(index + 1),
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}
