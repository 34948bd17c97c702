//! Source text, and places in it.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn to(self, last: Self) -> Self {
        Self { end: last.end.max(self.end), ..self }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(crate) fn contains(self, inner: Self) -> bool {
        self.file == inner.file && self.start <= inner.start && inner.end <= self.end
    }

    /// Its last byte, which for a block is the closing brace.
    pub(crate) fn last(self) -> Self {
        Self { start: self.end.saturating_sub(1).max(self.start), ..self }
    }
}

#[derive(Debug)]
pub(crate) struct SourceFile {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) is_built_in: bool,
    line_starts: Vec<u32>,
}

impl SourceFile {
    pub(crate) fn new(path: PathBuf, text: &str, is_built_in: bool) -> Arc<Self> {
        // Line ends stay as they are: in a string of several lines they are a part of the value.
        let text = text.to_owned();
        let after_breaks = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).collect();
        Arc::new(Self { path, text, is_built_in, line_starts })
    }

    /// The line of a byte, from 1.
    pub(crate) fn line_of(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }
}

/// A stretch of source code. It displays as `FILE:LINE:COLUMN`.
#[derive(Clone)]
pub struct Place {
    file: Arc<SourceFile>,
    start: usize,
    end: usize,
}

/// How many characters of a line are shown before a place's start, and marked after it.
const EXCERPT_REACH: usize = 100;

impl Place {
    pub(crate) fn new(file: &Arc<SourceFile>, span: Span) -> Self {
        let bound = |offset: u32| file.text.floor_char_boundary(offset as usize);
        Self { file: file.clone(), start: bound(span.start), end: bound(span.end.max(span.start)) }
    }

    /// The file. One of `core` or `basic` has a path such as `@core/List.par`.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Whether the file is part of `core` or `basic`.
    pub fn is_built_in(&self) -> bool {
        self.file.is_built_in
    }

    /// The line on which it starts, from 1.
    pub fn line(&self) -> u32 {
        self.file.line_of(self.start as u32)
    }

    /// The character at which it starts, from 1.
    pub fn column(&self) -> u32 {
        self.before().chars().count() as u32 + 1
    }

    /// The code itself.
    pub fn text(&self) -> &str {
        &self.file.text[self.start..self.end]
    }

    /// The line on which it starts, without control characters. A long one is cut.
    pub fn line_text(&self) -> String {
        let (before, rest) = self.line_halves();
        before + &rest
    }

    fn line_halves(&self) -> (String, String) {
        let skipped = self.before().chars().count().saturating_sub(EXCERPT_REACH);
        let rest = first_line(&self.file.text[self.start..]).chars();
        (printable(self.before().chars().skip(skipped)), printable(rest.take(2 * EXCERPT_REACH)))
    }

    /// Its first line with the line's number, and under that a mark and `label`.
    pub fn excerpt(&self, label: &str) -> String {
        let (before, rest) = self.line_halves();
        let marked = first_line(self.text()).chars().take(EXCERPT_REACH);
        let mark = "^".repeat(width(&printable(marked)).max(1));
        let number = self.line().to_string();
        let margin = " ".repeat(number.len());
        let indent = " ".repeat(width(&before));
        let text = format!("{number} | {before}{rest}\n{margin} | {indent}{mark} {label}");
        text.trim_end().to_owned()
    }

    fn before(&self) -> &str {
        let line_start = self.file.line_starts[self.line() as usize - 1];
        &self.file.text[line_start as usize..self.start]
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or("")
}

/// Source may hold anything, and must not steer the terminal that shows it.
pub(crate) fn printable(characters: impl Iterator<Item = char>) -> String {
    let shown = |character: char| match character {
        '\t' => ' ',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    characters.map(shown).collect()
}

fn width(text: &str) -> usize {
    unicode_width::UnicodeWidthStr::width(text)
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}:{}", self.path().display(), self.line(), self.column())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
