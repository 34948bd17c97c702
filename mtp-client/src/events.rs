//! Carries events from modules that run side by side to the caller's one sink.
//!
//! Each holds a clone of [`Events`], the sending end of a channel. [`deliver`] drives a call's work
//! and empties that channel in one task, so the sink is never shared.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use testrig_model::{Account, Event, EventSink, Problem, ProcessExit, RunRequest, Status, text};
use testrig_process::Log;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::documents::cannot;

#[derive(Clone)]
pub(crate) struct Events {
    sender: UnboundedSender<Event>,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    log: Option<Log>,
    streams_output: bool,
    problems: Vec<Problem>,
}

impl Events {
    pub(crate) fn new() -> (Self, UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { sender, shared: Arc::default() }, receiver)
    }

    fn shared(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn emit(&self, event: impl Into<Event>) {
        let event = event.into();
        if let Event::Problem(problem) = &event {
            self.shared().problems.push(problem.clone());
        }
        // Without a receiver the whole run is being dropped.
        let _ = self.sender.send(event);
    }

    pub(crate) fn warn(&self, message: impl Into<String>) {
        self.emit(Event::warning(message));
    }

    pub(crate) fn progress(&self, message: &str) {
        self.emit(Event::Progress { message: text::clip(message.trim(), 200).into_owned() });
    }

    /// The problems that were emitted so far.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        self.shared().problems.clone()
    }

    pub(crate) fn log(&self, bytes: &[u8]) {
        if let Some(log) = &mut self.shared().log {
            log.write(bytes);
        }
    }

    /// Passes on a line of a build or a module, if the request asks for that.
    pub(crate) fn output(&self, line: &str) {
        if self.shared().streams_output {
            self.emit(Event::Output { text: format!("{line}\n") });
        }
    }

    fn open_log(&self, request: &RunRequest) {
        let Some(path) = &request.log else { return };
        match Log::create(path) {
            Ok(log) => self.shared().log = Some(log),
            Err(error) => self.emit(cannot(&format!("write the log {}", path.display()), &error)),
        }
    }

    fn close_log(&self) {
        let log = self.shared().log.take();
        if let Some(Err(error)) = log.map(Log::finish) {
            self.warn(format!("the log is incomplete: {error}"));
        }
    }
}

/// Does one call's `work`, and hands what it emits to `sink` as it happens. If the work fails, its
/// problem is emitted too, and the value is `None`. A call that `gives_results` ends with the exit
/// code that a test command would have.
pub(crate) async fn deliver<T, F: Future<Output = Result<T, Problem>>>(
    request: &RunRequest,
    gives_results: bool,
    sink: &mut (impl EventSink + ?Sized),
    work: impl FnOnce(Events) -> F,
) -> Option<T> {
    let started = Instant::now();
    let (events, mut receiver) = Events::new();
    events.open_log(request);
    events.shared().streams_output = request.stream_output;
    let mut account = Account::default();
    let mut pass_on = |event: Event| {
        account.note(&event);
        sink.emit(event);
    };
    let mut work = std::pin::pin!(work(events.clone()));
    let result = loop {
        tokio::select! {
            biased;
            Some(event) = receiver.recv() => pass_on(event),
            result = &mut work => break result,
        }
    };
    let value = match result {
        Ok(value) => Some(value),
        Err(problem) => {
            events.emit(problem);
            None
        }
    };
    events.close_log();
    while let Ok(event) = receiver.try_recv() {
        pass_on(event);
    }
    if gives_results {
        let mut exit = ProcessExit::new(Status::of(&account).exit_code().into());
        exit.duration = Some(started.elapsed());
        exit.log = request.log.as_deref().map(testrig_files::slashed);
        sink.emit(Event::ProcessExited(exit));
    }
    value
}
