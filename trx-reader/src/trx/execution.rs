//! Reads one element under `Results`: a test's outcome, duration, messages and files.

use std::io::BufRead;
use std::time::Duration;

use testrig_model::text::non_blank;
use testrig_model::{Outcome, Reason};

use super::TestId;
use crate::numbers;
use crate::xml::{self, Element, Xml, append, filled};

/// A result as the file has it, before it is joined with its definition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Execution {
    /// The id of its [`Definition`](super::Definition). The rows of one test may share it.
    pub test_id: Option<TestId>,
    /// The display name, which often holds the row's arguments.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
    /// The finer reason, where the outcome's word gives one.
    pub reason: Option<Reason>,
    /// The index of its data row, in reports whose rows all have one name.
    pub data_row: Option<u32>,
    /// How long it took.
    pub duration: Option<Duration>,
    /// Its texts and files, if it has any.
    pub details: Option<Box<Details>>,
    /// Its outcome is `NotRunnable`, whose meaning depends on the framework.
    pub(super) is_not_runnable: bool,
}

/// What a result holds beside its outcome.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Details {
    /// Why it failed or was skipped.
    pub message: Option<String>,
    /// The stack trace.
    pub stack_trace: Option<String>,
    /// Standard output, standard error, the debug trace and text messages.
    pub output: Option<String>,
    /// The paths of its files, as written.
    pub attachments: Vec<String>,
}

impl Execution {
    pub(super) fn start(tag: &Element<'_>) -> xml::Result<Self> {
        let [id, name, word, duration, row] =
            tag.attributes(["testId", "testName", "outcome", "duration", "dataRowInfo"])?;
        let is = |words: &[&str]| xml::is_any(&word, words);
        let (outcome, reason) = if is(&["Passed", "PassedButRunAborted", "Warning", "Completed"]) {
            (Outcome::Passed, None)
        } else if is(&["NotExecuted", "Inconclusive", "Pending"]) {
            (Outcome::Skipped, None)
        } else if is(&["Failed"]) {
            (Outcome::Failed, None)
        } else if is(&["Timeout"]) {
            (Outcome::Failed, Some(Reason::TimedOut))
        } else if is(&["Aborted"]) {
            (Outcome::Failed, Some(Reason::Cancelled))
        } else if is(&["Disconnected", "InProgress"]) {
            (Outcome::Failed, Some(Reason::Crashed))
        } else {
            (Outcome::Failed, Some(Reason::Error))
        };
        Ok(Self {
            test_id: id.map(|id| TestId::of(id.raw())),
            name: filled(name).unwrap_or_default(),
            outcome,
            reason,
            data_row: row.and_then(|row| row.raw().parse().ok()),
            duration: duration.and_then(|duration| numbers::time_span(duration.raw())),
            details: None,
            is_not_runnable: is(&["NotRunnable"]),
        })
    }

    /// A pass of which nothing else was kept.
    pub(super) fn passed(id: TestId) -> Self {
        Self {
            test_id: Some(id),
            name: String::new(),
            outcome: Outcome::Passed,
            reason: None,
            data_row: None,
            duration: None,
            details: None,
            is_not_runnable: false,
        }
    }

    /// Reads children until the element ends, or, returning true, its inner results begin.
    pub(super) fn read_until_inner_results(
        &mut self,
        xml: &mut Xml<impl BufRead>,
    ) -> xml::Result<bool> {
        while let Some(child) = xml.child()? {
            match child.name() {
                "InnerResults" => return Ok(true),
                "Output" => self.details.get_or_insert_default().read_output(xml)?,
                "ResultFiles" | "CollectorDataEntries" => {
                    let attachments = &mut self.details.get_or_insert_default().attachments;
                    xml.visit(|tag| {
                        let [path, link] = tag.attributes(["path", "href"])?;
                        attachments.extend(filled(path.or(link)));
                        Ok(())
                    })?;
                }
                _ => xml.skip()?,
            }
        }
        Ok(false)
    }
}

impl Details {
    fn read_output(&mut self, xml: &mut Xml<impl BufRead>) -> xml::Result<()> {
        while let Some(child) = xml.child()? {
            match child.name() {
                "ErrorInfo" => {
                    while let Some(part) = xml.child()? {
                        let text = if part.name() == "StackTrace" {
                            &mut self.stack_trace
                        } else {
                            &mut self.message
                        };
                        append(text, non_blank(&xml.text()?));
                    }
                }
                "TextMessages" => {
                    while xml.child()?.is_some() {
                        append(&mut self.output, non_blank(&xml.text()?));
                    }
                }
                _ => append(&mut self.output, non_blank(&xml.text()?)),
            }
        }
        Ok(())
    }
}
