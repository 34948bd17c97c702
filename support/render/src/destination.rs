//! Puts a report where the user asked for it.
//!
//! A file is replaced atomically. A stream, and GitHub's job summary, may already hold others'
//! text, so they are added to.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use atomic_write_file::AtomicWriteFile;
use testrig_model::{MergedFrom, Problem, ProblemKind};

use crate::{Format, Inert, Notes, Report};

const STANDARD_OUTPUT: &[&str] = &["-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"];
const STANDARD_ERROR: &[&str] = &["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"];
/// The most links in a row that Linux follows.
const MAX_LINKS: usize = 40;

/// Writes a report into a file that already holds so many bytes.
type Content<'a> = &'a dyn Fn(usize, &mut dyn Write) -> io::Result<()>;

/// A format and a path, parsed from `FORMAT=PATH`. The path `-` stands for standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Destination {
    /// The format.
    pub format: Format,
    /// The file, or `None` for standard output.
    pub path: Option<PathBuf>,
    /// What this file records of the reports that it merges, in place of [`Report::merged_from`].
    pub merged_from: Option<MergedFrom>,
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
        Ok(Self {
            format: Format::named(name).ok_or(DestinationError)?,
            path: (!STANDARD_OUTPUT.contains(&path)).then(|| path.into()),
            merged_from: None,
        })
    }
}

impl Destination {
    /// A file of this format.
    pub fn file(format: Format, path: PathBuf) -> Self {
        Self { format, path: Some(path), merged_from: None }
    }

    /// Writes the file and the folders above it. Readers see the old file or the whole new one.
    /// A stream, such as `/dev/stderr` or a pipe, and the file in `GITHUB_STEP_SUMMARY` are added
    /// to instead. A destination without a file writes nothing.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn save(&self, report: &Report<'_>) -> Result<(), Problem> {
        let merged_from = self.merged_from.as_ref().or(report.merged_from);
        let report = &Report { merged_from, ..*report };
        self.save_with(&|used, out| match self.format {
            Format::Markdown => crate::markdown::write_after(used, report, &mut Inert::text(out)),
            format => format.write(report, out),
        })
    }

    /// [`save`](Self::save), for notes.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or its format cannot hold notes.
    pub fn save_notes(&self, notes: &Notes<'_>) -> Result<(), Problem> {
        self.save_with(&|_, out| self.format.write_notes(notes, out))
    }

    fn save_with(&self, content: Content<'_>) -> Result<(), Problem> {
        let Some(path) = &self.path else { return Ok(()) };
        Self::save_to(path, content).map_err(|error| {
            let message = format!("cannot write {}: {error}", path.display());
            Problem::new(ProblemKind::Unwritable, message)
                .with_hint("give the report a path that can be written")
        })
    }

    fn save_to(path: &Path, content: Content<'_>) -> io::Result<()> {
        let write_after = |used: usize, file: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(64 << 10, file);
            content(used, &mut out)?;
            out.flush()
        };
        let write = |file: &mut dyn Write| write_after(0, file);
        let descriptor = descriptor_behind(path);
        // Opened anew, a log file would have a position of its own, and a socket would not open.
        match descriptor.as_deref().and_then(Path::to_str) {
            Some(name) if STANDARD_ERROR.contains(&name) => return write(&mut io::stderr()),
            Some(name) if STANDARD_OUTPUT.contains(&name) => return write(&mut io::stdout()),
            _ => {}
        }
        // A pipe or a device cannot be replaced by renaming.
        if descriptor.is_some() || path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return write(&mut File::options().append(true).open(path)?);
        }
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        if is_job_summary(path) {
            let mut file = File::options().create(true).append(true).open(path)?;
            let used = file.metadata()?.len();
            if used > 0 {
                // What came before may lack its line end, or be a table that this would extend.
                file.write_all(b"\n\n")?;
            }
            return write_after(used as usize, &mut file);
        }
        // A link stays, and the file behind it is replaced. A new file has no canonical path yet.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut file = AtomicWriteFile::open(target)?;
        write(&mut file)?;
        file.commit()
    }
}

/// The name of the open file that `path` is, or links to, such as `/dev/fd/3`.
fn descriptor_behind(path: &Path) -> Option<PathBuf> {
    let follow = |link: &PathBuf| {
        let target = link.parent()?.join(fs::read_link(link).ok()?);
        Some(testrig_files::tidy(&target))
    };
    let is_descriptor = |path: &PathBuf| {
        let in_fd_folder = path.parent().is_some_and(|folder| folder.ends_with("fd"));
        let is_standard = path == Path::new("/dev/stderr") || path == Path::new("/dev/stdout");
        is_standard || (in_fd_folder && (path.starts_with("/dev") || path.starts_with("/proc")))
    };
    std::iter::successors(Some(testrig_files::tidy(path)), follow)
        .take(MAX_LINKS)
        .find(is_descriptor)
}

/// Other commands of the same step may have written to it.
fn is_job_summary(path: &Path) -> bool {
    let Some(summary) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return false };
    match (fs::canonicalize(path), fs::canonicalize(&summary)) {
        (Ok(path), Ok(summary)) => path == summary,
        _ => path == summary,
    }
}
