//! Writes a report as GitHub's workflow commands, which put a message beside a line of a pull
//! request.
//!
//! Each is one line, `::LEVEL file=…,line=…,title=…::MESSAGE`. The last gives the summary.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use testrig_files as files;
use testrig_model::text::{clip, plain};
use testrig_model::{Location, Reason, Status};

use crate::{Notes, Report};

/// GitHub shows ten of each level per step, and keeps the rest only in the log.
const MAX_PER_KIND: usize = 50;
const MAX_TITLE_BYTES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 4000;

struct Annotations<'a> {
    out: &'a mut dyn Write,
    root: PathBuf,
    /// The top of the repository, which GitHub wants paths from.
    top: PathBuf,
}

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut annotations = Annotations::new(report.root, out);
    let run = report.run;
    for problem in run.problems.iter().take(MAX_PER_KIND) {
        annotations.add("error", problem.location.as_ref(), "testrig", &problem.message)?;
    }
    for test in run.failures().take(MAX_PER_KIND) {
        let message = test.message.as_deref().unwrap_or("failed");
        annotations.add("error", test.location.as_ref(), &test.label(), message)?;
    }
    let flaky = run.tests.iter().filter(|test| test.reason == Some(Reason::Flaky));
    for test in flaky.take(MAX_PER_KIND) {
        annotations.add(
            "warning",
            test.location.as_ref(),
            &test.label(),
            "passed only on a retry",
        )?;
    }
    let changed = report.changed_coverage.into_iter().flat_map(|coverage| coverage.files());
    let uncovered = changed.flat_map(|file| file.uncovered().map(move |lines| (file, lines)));
    for (file, lines) in uncovered.take(MAX_PER_KIND) {
        let (first, last) = lines.into_inner();
        let message = if first == last {
            format!("No test runs changed line {first}.")
        } else {
            format!("No test runs changed lines {first} to {last}.")
        };
        annotations.add(
            "warning",
            Some(&Location::new(&file.path, first)),
            "Not covered",
            &message,
        )?;
    }
    let level = if report.status() == Status::Passed { "notice" } else { "error" };
    annotations.add(level, None, "testrig", &format!("{}: {}", report.headline(), report.figures()))
}

pub(crate) fn write_notes(notes: &Notes<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut annotations = Annotations::new(notes.root, out);
    for (is_error, level) in [(true, "error"), (false, "warning")] {
        for note in notes.notes.iter().filter(|note| note.is_error == is_error).take(MAX_PER_KIND) {
            annotations.add(level, note.location, note.subject, note.message)?;
        }
    }
    let level = if notes.has_errors() { "error" } else { "notice" };
    annotations.add(level, None, "testrig", &notes.headline)
}

impl<'a> Annotations<'a> {
    fn new(root: &Path, out: &'a mut dyn Write) -> Self {
        let root = files::canonical(root).unwrap_or_else(|_| root.to_owned());
        let top = files::git_folder(&root).map_or(root.as_path(), |(top, _)| top).to_owned();
        Self { out, root, top }
    }

    fn add(
        &mut self,
        level: &str,
        place: Option<&Location>,
        title: &str,
        message: &str,
    ) -> io::Result<()> {
        write!(self.out, "::{level} ")?;
        if let Some(place) = place {
            write!(self.out, "file={},", escape_property(&self.path_from_top(&place.file)))?;
            if let Some(line) = place.line {
                write!(self.out, "line={line},")?;
            }
        }
        let title = escape_property(&clip(title, MAX_TITLE_BYTES));
        writeln!(self.out, "title={title}::{}", escape_message(&clip(message, MAX_MESSAGE_BYTES)))
    }

    /// A file that is not here stays as its report has it.
    fn path_from_top(&self, file: &str) -> String {
        let file = file.replace('\\', "/");
        let path = files::tidy(&self.root.join(Path::new(&file)));
        match path.strip_prefix(&self.top) {
            Ok(from_top) if path.exists() => files::slashed(from_top),
            _ => file,
        }
    }
}

/// A line end would end the command.
fn escape_message(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}

/// A comma would end the value, and colons the list of values.
fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
