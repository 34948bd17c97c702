//! The NDJSON of runs as they happen: each event with the run and the data row that it belongs to.

use std::io::{self, Write};

use serde::Serialize;
use testrig_model::{Event, Keys};

use crate::Report;
use crate::json::{Document, write_document, write_event};

/// One line of NDJSON.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Line<T> {
    #[serde(flatten)]
    event: T,
    /// Which of the command's runs it belongs to, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<u64>,
    /// Tells the test or data row that it is about from every other of the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

/// Writes the events of one command's runs.
#[derive(Debug, Default)]
pub struct Stream {
    /// None until a run begins: a command that only reads reports has none.
    run_id: Option<u64>,
    keys: Keys,
}

impl Stream {
    /// Makes the events that follow belong to the next run.
    pub fn begin_run(&mut self) {
        self.run_id = Some(self.run_id.unwrap_or(0) + 1);
        self.keys = Keys::default();
    }

    /// Writes one event.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write(&mut self, event: &Event, out: &mut dyn Write) -> io::Result<()> {
        let key = self.run_id.and_then(|_| self.keys.of(event));
        write_document(&Line { event, run_id: self.run_id, key }, out)
    }

    /// Writes the last line of a run.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn finish_run(&self, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
        let line = Line { event: Document::without_events(report), run_id: self.run_id, key: None };
        write_event("run_finished", &line, out)
    }
}
