//! A list of remarks on a project's files, such as what a branch did to its tests.

use std::io::{self, Write};
use std::path::Path;

use testrig_model::Location;
use testrig_model::text::one_line;

use crate::inert::{Inert, Syntax};
use crate::{Format, github, markdown};

/// Remarks under a headline. It displays as text for a terminal.
#[derive(Clone, Debug)]
pub struct Notes<'a> {
    /// What they come to.
    pub headline: String,
    /// The remarks, the gravest first.
    pub notes: Vec<Note<'a>>,
    /// Where their paths start.
    pub root: &'a Path,
}

/// One of [`Notes`].
#[derive(Clone, Debug)]
pub struct Note<'a> {
    /// Whether it fails the check. Otherwise it is for review.
    pub is_error: bool,
    /// What it is about.
    pub subject: &'a str,
    /// What there is to say.
    pub message: &'a str,
    /// Where to look.
    pub location: Option<&'a Location>,
}

impl Notes<'_> {
    pub(crate) fn has_errors(&self) -> bool {
        self.notes.iter().any(|note| note.is_error)
    }
}

impl std::fmt::Display for Notes<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for note in &self.notes {
            let level = if note.is_error { "STOP  " } else { "REVIEW" };
            writeln!(out, "{level} {}\n       {}", one_line(note.subject), one_line(note.message))?;
        }
        if !self.notes.is_empty() {
            writeln!(out)?;
        }
        writeln!(out, "{}", one_line(&self.headline))
    }
}

impl Format {
    /// Whether it can hold [`Notes`].
    pub fn holds_notes(self) -> bool {
        matches!(self, Self::Markdown | Self::Github)
    }

    /// Writes `notes`.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format [cannot hold them](Self::holds_notes).
    pub fn write_notes(self, notes: &Notes<'_>, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Markdown => markdown::write_notes(notes, &mut Inert::text(out)),
            Self::Github => github::write_notes(notes, &mut Inert::new(out, Syntax::Commands)),
            _ => Err(io::Error::other("only markdown and github can hold this")),
        }
    }
}
