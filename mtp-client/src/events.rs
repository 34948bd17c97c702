//! Carries events from modules that run side by side to the caller's one sink.

use std::sync::{Arc, Mutex, PoisonError};

use testrig_model::{Event, EventSink, text};
use testrig_process::Log;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

#[derive(Clone)]
pub(crate) struct Events {
    sender: UnboundedSender<Event>,
    log: Arc<Mutex<Option<Log>>>,
}

impl Events {
    pub(crate) fn new(log: Option<Log>) -> (Self, UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { sender, log: Arc::new(Mutex::new(log)) }, receiver)
    }

    pub(crate) fn emit(&self, event: impl Into<Event>) {
        // Without a receiver the whole run is being dropped.
        let _ = self.sender.send(event.into());
    }

    pub(crate) fn warn(&self, message: impl Into<String>) {
        self.emit(Event::warning(message));
    }

    pub(crate) fn progress(&self, message: &str) {
        self.emit(Event::Progress { message: text::clip(message.trim(), 200).into_owned() });
    }

    pub(crate) fn log(&self, bytes: &[u8]) {
        let mut log = self.log.lock().unwrap_or_else(PoisonError::into_inner);
        log.iter_mut().for_each(|log| log.write(bytes));
    }

    pub(crate) fn close_log(&self) {
        let log = self.log.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(Err(error)) = log.map(Log::finish) {
            self.warn(format!("the log is incomplete: {error}"));
        }
    }
}

/// Does `work`, and hands what it emits to `sink` as it happens.
pub(crate) async fn deliver<T>(
    work: impl Future<Output = T>,
    receiver: &mut UnboundedReceiver<Event>,
    sink: &mut (impl EventSink + ?Sized),
) -> T {
    let mut work = std::pin::pin!(work);
    let result = loop {
        tokio::select! {
            biased;
            Some(event) = receiver.recv() => sink.emit(event),
            result = &mut work => break result,
        }
    };
    std::iter::from_fn(|| receiver.try_recv().ok()).for_each(|event| sink.emit(event));
    result
}
