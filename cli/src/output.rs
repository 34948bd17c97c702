//! Standard output, in the format that was asked for.

use std::io::{self, BufWriter, Write};

use anstream::AutoStream;
use testrig_model::{Cancel, CancelReason, Event, EventSink, Run};
use testrig_render::json::{self, Document, Totals};
use testrig_render::terminal::{self, Progress};

use crate::arguments::Format;

/// The exit code when the result could not be delivered.
const UNWRITABLE: u8 = 3;

pub(crate) struct Output {
    pub(crate) format: Format,
    pub(crate) progress: Progress,
    cancel: Cancel,
    has_failed: bool,
}

impl Output {
    /// From here on, Ctrl-C and SIGTERM raise `cancel`, and so does a reader that has gone.
    pub(crate) fn new(format: Format, cancel: &Cancel) -> Self {
        let progress = Progress::default();
        if let Err(error) = testrig_process::cancel_on_signals(cancel) {
            progress.say(&format!("warning: Ctrl-C may leave test processes behind: {error}"));
        }
        Self { format, progress, cancel: cancel.clone(), has_failed: false }
    }

    /// Writes to standard output and flushes it.
    pub(crate) fn print(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let stdout = io::stdout().lock();
        let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match self.format {
            Format::Human => Box::new(AutoStream::auto(stdout)),
            Format::Json | Format::Ndjson => Box::new(stdout),
        });
        if let Err(error) = write(&mut out).and_then(|()| out.flush()) {
            self.cancel.cancel(CancelReason::Superseded);
            if error.kind() != io::ErrorKind::BrokenPipe
                && !std::mem::replace(&mut self.has_failed, true)
            {
                self.progress.say(&format!("error: cannot write to standard output: {error}"));
            }
        }
    }

    /// Prints how a run ended.
    pub(crate) fn finish(&mut self, run: &Run) {
        self.progress = Progress::default();
        match self.format {
            Format::Human => self.print(|out| terminal::write(run, out)),
            Format::Json => self.print(|out| json::write_document(&Document::of(run), out)),
            Format::Ndjson => {
                self.print(|out| json::write_event("run_finished", &Totals::of(run), out))
            }
        }
    }

    pub(crate) fn exit_code(&self, of_result: u8) -> u8 {
        if self.has_failed { UNWRITABLE } else { of_result }
    }

    pub(crate) fn show(&mut self, event: &Event) {
        match self.format {
            Format::Ndjson => self.print(|out| json::write_document(event, out)),
            Format::Human | Format::Json => self.progress.show(event),
        }
    }
}

impl EventSink for Output {
    fn emit(&mut self, event: Event) {
        self.show(&event);
    }
}
