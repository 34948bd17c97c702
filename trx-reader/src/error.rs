//! Why a report could not be read.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use testrig_model::{Location, Problem, ProblemKind};

use crate::limits::{MAX_DEPTH, MAX_TAG_BYTES};

pub(crate) const OTHER_KIND_HINT: &str = "`read_tests` reads results, and `read_coverage` coverage";

/// A report that could not be read: the file, the line and the cause.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    kind: ErrorKind,
    file: Option<PathBuf>,
    line: Option<u32>,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file could not be opened or read.
    #[error("cannot be read: {0}")]
    Io(#[from] io::Error),
    /// It holds nothing at all.
    #[error("the report is empty")]
    Empty,
    /// It ends in the middle.
    #[error("the report is cut off")]
    Truncated,
    /// It breaks the rules of its syntax.
    #[error("the report is malformed: {0}")]
    Malformed(String),
    /// It is something else.
    #[error("this is not {expected}: {found}")]
    WrongFormat {
        /// What it was read as, such as `a JUnit report`.
        expected: &'static str,
        /// What shows that it is not.
        found: String,
    },
    /// It is a test report where coverage was wanted, or the reverse.
    #[error("this is not {expected}: {}", other_content(*found))]
    OtherKind {
        /// What it was read as, such as `a test report`.
        expected: &'static str,
        /// Its format.
        found: crate::Format,
    },
    /// A later release of testrig wrote it, with this schema.
    #[error("its schema {0} is newer than this reader")]
    TooNew(u64),
    /// It nests more deeply than [`MAX_DEPTH`].
    #[error("elements nest more than {MAX_DEPTH} deep")]
    TooDeep,
    /// One tag, line or value is longer than [`MAX_TAG_BYTES`].
    #[error("one tag, line or value is longer than {} MiB", MAX_TAG_BYTES >> 20)]
    TooLong,
}

pub(crate) fn other_kind(expected: &'static str, found: crate::Format) -> Error {
    Error::new(ErrorKind::OtherKind { expected, found }, None)
}

fn other_content(found: crate::Format) -> String {
    match found {
        crate::Format::Json => "it is a testrig JSON report of the other kind".into(),
        coverage if coverage.holds_coverage() => format!("it holds coverage, as {coverage}"),
        results => format!("it holds test results, as {results}"),
    }
}

impl Error {
    pub(crate) fn new(kind: impl Into<ErrorKind>, line: Option<u32>) -> Self {
        Self { kind: kind.into(), file: None, line }
    }

    /// Names the file that was being read.
    #[must_use]
    pub fn in_file(self, file: impl Into<PathBuf>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// The file, if it was named.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The line at which reading stopped, from 1.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// What to do about it.
    pub fn hint(&self) -> &'static str {
        match self.kind {
            ErrorKind::Io(_) => "check the path and its permissions",
            ErrorKind::Empty | ErrorKind::Truncated => {
                "its writer probably crashed or is still running; run the tests again"
            }
            ErrorKind::OtherKind { .. } => OTHER_KIND_HINT,
            ErrorKind::TooNew(_) => "upgrade testrig",
            ErrorKind::WrongFormat { .. } => {
                "name only reports, or have the tool write this format"
            }
            ErrorKind::Malformed(_) | ErrorKind::TooDeep | ErrorKind::TooLong => {
                "the file is damaged at or just before this line; write it again"
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(out, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(out, "{}: ", file.display())?,
            (None, Some(line)) => write!(out, "line {line}: ")?,
            (None, None) => {}
        }
        self.kind.fmt(out)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(error, None)
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let place = error.file().map(|file| Location::new(file.to_string_lossy(), error.line));
        Self::new(ProblemKind::Unreadable, error.to_string()).at(place).with_hint(error.hint())
    }
}
