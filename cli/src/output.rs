//! Standard output in the format that was asked for, and the files of `--report`.
//!
//! A command shows its events as they come, and then calls [`Output::finish`] for its exit code.
//! A write that fails is remembered and makes that code 3, unless the reader just closed its pipe.

use std::io::{self, BufWriter, StdoutLock, Write};
use std::path::PathBuf;

use anstream::AutoStream;
use testrig_model::{Cancel, CancelReason, Event, Problem, Run, Status};
use testrig_render::json::StreamedDocument;
use testrig_render::terminal::{self, Progress};
use testrig_render::{Destination, Inert, Notes, Report, ndjson};

use crate::arguments::{Format, OutputArguments};

pub(crate) struct Output {
    pub(crate) format: Format,
    pub(crate) progress: Progress,
    /// Where relative paths start, if that is not the current folder.
    pub(crate) root: Option<PathBuf>,
    reports: Vec<Destination>,
    stdout: BufWriter<StdoutLock<'static>>,
    document: StreamedDocument,
    events: ndjson::Stream,
    cancel: Cancel,
    /// Something could not be written.
    has_failed: bool,
}

impl Output {
    /// A reader that has gone raises `cancel`.
    pub(crate) fn new(arguments: &OutputArguments, cancel: &Cancel) -> Self {
        Self {
            format: arguments.format,
            progress: Progress::default(),
            root: None,
            reports: arguments.reports.clone(),
            stdout: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            document: StreamedDocument::default(),
            events: ndjson::Stream::default(),
            cancel: cancel.clone(),
            has_failed: false,
        }
    }

    /// Makes Ctrl-C and SIGTERM raise it too, for commands that start processes.
    pub(crate) fn catch_signals(self) -> Self {
        if let Err(error) = testrig_process::cancel_on_signals(&self.cancel) {
            self.progress.say(&format!("warning: Ctrl-C may leave test processes behind: {error}"));
        }
        self
    }

    /// Writes to standard output and flushes it.
    pub(crate) fn print(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let written = write(&mut self.stdout).and_then(|()| self.stdout.flush());
        self.check(written);
    }

    /// [`print`](Self::print), for text that holds what tests said.
    pub(crate) fn print_text(&mut self, text: impl std::fmt::Display) {
        self.print(|out| write!(Inert::text(out), "{text}"));
    }

    /// [`print`](Self::print), with styles where they belong.
    pub(crate) fn print_styled(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let mut out = BufWriter::new(AutoStream::auto(io::stdout().lock()));
        self.check(write(&mut out).and_then(|()| out.flush()));
    }

    fn check(&mut self, written: io::Result<()>) {
        if let Err(error) = written {
            self.cancel.cancel(CancelReason::Superseded);
            // A reader such as `head` that has had enough is no error.
            if error.kind() != io::ErrorKind::BrokenPipe && !self.has_failed {
                self.has_failed = true;
                self.progress.say(&format!("error: cannot write to standard output: {error}"));
            }
        }
    }

    /// Makes the events that follow belong to the next run.
    pub(crate) fn begin_run(&mut self) {
        self.events.begin_run();
    }

    /// Shows an event of a run at once.
    pub(crate) fn show(&mut self, event: &Event) {
        match self.format {
            Format::Ndjson => {
                let written = self.events.write(event, &mut self.stdout);
                self.print(|_| written);
            }
            Format::Human | Format::Json => self.progress.show(event),
        }
    }

    /// Writes an event of a report that is being read, so that it need not be kept.
    pub(crate) fn stream(&mut self, event: &Event) {
        let written = match (self.format, event) {
            _ if self.cancel.reason().is_some() => Ok(()),
            (Format::Ndjson, _) => self.events.write(event, &mut self.stdout),
            (Format::Json, Event::TestFinished(test)) => {
                self.document.write_test(test, &mut self.stdout)
            }
            _ => Ok(()),
        };
        self.check(written);
    }

    /// Writes the files of `--report`, and returns what went wrong.
    pub(crate) fn save(&mut self, report: &Report<'_>) -> Vec<Problem> {
        let problems: Vec<Problem> =
            self.reports.iter().filter_map(|destination| destination.save(report).err()).collect();
        self.has_failed |= !problems.is_empty();
        problems
    }

    /// Writes the files of `--report`, and says what went wrong.
    pub(crate) fn save_notes(&mut self, notes: &Notes<'_>) {
        for problem in self.reports.iter().filter_map(|report| report.save_notes(notes).err()) {
            self.progress.say(&format!("error: {}", problem.message));
            self.has_failed = true;
        }
    }

    /// Writes the reports and prints how it all ended. Returns the exit code.
    pub(crate) fn finish(&mut self, report: &Report<'_>) -> u8 {
        self.progress = Progress::default();
        let root = self.root.clone();
        let mut report = *report;
        report.root = root.as_deref().unwrap_or(report.root);

        // The files go first, so that what is printed can say that one could not be written.
        let problems = self.save(&report);
        for problem in &problems {
            self.stream(&problem.clone().into());
        }
        let amended = (!problems.is_empty()).then(|| {
            let mut run = report.run.clone();
            run.problems.extend(problems);
            run
        });
        report.run = amended.as_ref().unwrap_or(report.run);

        let document = std::mem::take(&mut self.document);
        let on_stdout = self.reports.iter().find(|destination| destination.path.is_none());
        match (on_stdout.map(|destination| destination.format), self.format) {
            (Some(format), _) => {
                self.print(|out| format.write(&report, out));
                // The text for people is progress now, and may be lost like it.
                let _ = terminal::write(
                    &report,
                    &mut BufWriter::new(AutoStream::auto(io::stderr().lock())),
                );
            }
            (None, Format::Human) => self.print_styled(|out| terminal::write(&report, out)),
            (None, Format::Json) => self.print(|out| document.finish(&report, out)),
            (None, Format::Ndjson) => {
                let written = self.events.finish_run(&report, &mut self.stdout);
                self.print(|_| written);
            }
        }
        self.exit_code(report.status().exit_code())
    }

    /// Ends with a problem that kept the work from starting. Returns the exit code.
    pub(crate) fn fail(&mut self, problem: Problem) -> u8 {
        let event = Event::Problem(problem);
        self.show(&event);
        self.finish(&Report::of_tests(&Run::from_iter([event])))
    }

    /// A result that could not be delivered is an error, whatever it was.
    pub(crate) fn exit_code(&self, of_result: u8) -> u8 {
        if self.has_failed { Status::Broken.exit_code() } else { of_result }
    }
}
