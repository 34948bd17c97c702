//! The formats that reports are written in, and where they go.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use atomic_write_file::AtomicWriteFile;
use testrig_model::{Problem, ProblemKind};

use crate::{Report, github, json, lcov, markdown, xml};

/// A format that a report can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// testrig's own document.
    Json,
    /// JUnit XML.
    Junit,
    /// Visual Studio's test results.
    Trx,
    /// GitHub's Markdown, within the size of a job summary.
    Markdown,
    /// GitHub's workflow commands, which become annotations.
    Github,
    /// Cobertura XML.
    Cobertura,
    /// LCOV's tracefile.
    Lcov,
    /// One page that needs nothing else. It comes with the default feature `html`.
    #[cfg(feature = "html")]
    Html,
}

const NAMES: &[(&str, Format)] = &[
    ("json", Format::Json),
    ("junit", Format::Junit),
    ("trx", Format::Trx),
    ("markdown", Format::Markdown),
    ("md", Format::Markdown),
    ("github", Format::Github),
    ("annotations", Format::Github),
    ("cobertura", Format::Cobertura),
    ("lcov", Format::Lcov),
    #[cfg(feature = "html")]
    ("html", Format::Html),
];

impl Format {
    /// Whether it holds results and nothing else.
    pub fn needs_tests(self) -> bool {
        matches!(self, Self::Junit | Self::Trx)
    }

    /// Whether it holds coverage and nothing else.
    pub fn needs_coverage(self) -> bool {
        matches!(self, Self::Cobertura | Self::Lcov)
    }

    /// Writes `report`.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format needs coverage and the report has none.
    pub fn write(self, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
        let coverage =
            || report.coverage.ok_or_else(|| io::Error::other("no coverage was collected"));
        match self {
            Self::Json => json::write_document(&json::Document::of(report), out),
            Self::Junit => xml::junit::write(report.run, out),
            Self::Trx => xml::trx::write(report.run, out),
            Self::Markdown => markdown::write(report, out),
            Self::Github => github::write(report, out),
            Self::Cobertura => xml::cobertura::write(coverage()?, report, out),
            Self::Lcov => lcov::write(coverage()?, out),
            #[cfg(feature = "html")]
            Self::Html => crate::html::write(report, out),
        }
    }
}

/// A format and a path, parsed from `FORMAT=PATH`. The path `-` stands for standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Destination {
    /// The format.
    pub format: Format,
    /// The file, or `None` for standard output.
    pub path: Option<PathBuf>,
}

/// Text that is not `FORMAT=PATH`.
#[derive(Debug, thiserror::Error)]
#[error(
    "expected FORMAT=PATH, where FORMAT is json, junit, trx, markdown, github, cobertura, lcov or html"
)]
#[non_exhaustive]
pub struct DestinationError;

impl FromStr for Destination {
    type Err = DestinationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, path) =
            text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or(DestinationError)?;
        let (_, format) = NAMES
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(name))
            .ok_or(DestinationError)?;
        Ok(Self {
            format: *format,
            path: (!matches!(path, "-" | "/dev/stdout")).then(|| path.into()),
        })
    }
}

impl Destination {
    /// A file of this format.
    pub fn file(format: Format, path: PathBuf) -> Self {
        Self { format, path: Some(path) }
    }

    /// Writes the file and the folders above it. Readers see the old file or the whole new one.
    /// A destination without a file writes nothing.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, report: &Report<'_>) -> Result<(), Problem> {
        let Some(path) = &self.path else { return Ok(()) };
        self.save_to(path, report).map_err(|error| {
            Problem::new(
                ProblemKind::Unwritable,
                format!("cannot write {}: {error}", path.display()),
            )
            .with_hint("give --report a path that can be written")
        })
    }

    fn save_to(&self, path: &Path, report: &Report<'_>) -> io::Result<()> {
        let write = |file: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(64 << 10, file);
            self.format.write(report, &mut out).and_then(|()| out.flush())
        };
        // A pipe or a device must be written to, not replaced.
        if path.metadata().is_ok_and(|it| !it.is_file()) {
            return write(&mut File::options().write(true).open(path)?);
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut file = AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?;
        write(&mut file)?;
        file.commit()
    }
}
