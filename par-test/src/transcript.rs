//! What a test command would leave behind: a log, and an exit code. Par's tests run in this
//! process, so both are made from the events.

use std::path::Path;
use std::time::Instant;

use testrig_files as files;
use testrig_model::{Account, Event, EventSink, ProcessExit, Status};

/// How many bytes the log may hold.
const MAX_LOG: usize = 16 << 20;

/// Passes events on, and notes how the run goes.
pub(crate) struct Transcript<'a> {
    events: &'a mut dyn EventSink,
    log: Option<(&'a Path, String)>,
    account: Account,
    start: Instant,
}

impl<'a> Transcript<'a> {
    pub(crate) fn new(log: Option<&'a Path>, events: &'a mut dyn EventSink) -> Self {
        let log = log.map(|path| (path, String::new()));
        Self { events, log, account: Account::default(), start: Instant::now() }
    }

    fn note(&mut self, title: &str, details: [&Option<String>; 2]) {
        let Some((_, log)) = &mut self.log else { return };
        if log.len() >= MAX_LOG {
            return;
        }
        log.push_str(title);
        log.push('\n');
        for line in details.into_iter().flatten() {
            log.push_str(line);
            log.push('\n');
        }
    }

    pub(crate) fn finish(self) {
        let mut exit = ProcessExit::new(Status::of(&self.account).exit_code().into());
        exit.duration = Some(self.start.elapsed());
        if let Some((path, text)) = self.log {
            let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
            match folder.and_then(|()| std::fs::write(path, text)) {
                Ok(()) => exit.log = Some(files::slashed(path)),
                Err(error) => {
                    self.events.emit(Event::warning(format!(
                        "cannot write the log {}: {error}",
                        path.display()
                    )));
                }
            }
        }
        self.events.emit(Event::ProcessExited(exit));
    }
}

impl EventSink for Transcript<'_> {
    fn emit(&mut self, event: Event) {
        self.account.note(&event);
        match &event {
            Event::TestFinished(test) => {
                self.note(
                    &format!("{:?} {}", test.outcome, test.id),
                    [&test.message, &test.output],
                );
            }
            Event::Problem(problem) => {
                self.note(&problem.message, [&problem.detail, &problem.hint]);
            }
            _ => {}
        }
        self.events.emit(event);
    }
}
