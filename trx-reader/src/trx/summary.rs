//! Decides whether the run itself failed, which no single place in a TRX file says.
//!
//! The evidence is the summary's outcome, the errors in its `RunInfos`, and results that failed
//! while none of their rows did. Some of it only repeats that a test failed, and counts only if
//! none did.

use std::io::BufRead;

use testrig_model::text::non_blank;
use testrig_model::{Problem, ProblemKind};

use super::Execution;
use crate::xml::{self, Element, Xml, filled};

const BAD: &[&str] = &["Failed", "Error", "Timeout", "Aborted", "Disconnected"];
const UNFINISHED: &[&str] = &["Aborted", "Disconnected", "PassedButRunAborted"];
const MAX_MESSAGES: usize = 1000;

#[derive(Default)]
pub(super) struct RunFacts {
    outcome: String,
    errors: Vec<String>,
    /// An error that only says that a test failed. It counts if none did.
    echo: Option<String>,
    has_failed_leaf: bool,
    /// A result that failed and counts only through its inner results.
    failed_parent: Option<String>,
}

fn is_one_of(words: &[&str], word: &str) -> bool {
    words.iter().any(|known| known.eq_ignore_ascii_case(word.trim()))
}

/// Whether an error only repeats that a test failed: xUnit's `[FAIL]` line, or the testing
/// platform's exit code 2. The words around that code are in the user's language.
fn is_echo(text: &str) -> bool {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    text.trim_end().ends_with("[FAIL]")
        || (text.contains("/testingplatform/exitcodes") && numbers.eq(["2"]))
}

impl RunFacts {
    pub(super) fn note_failure(&mut self, execution: &Execution, has_inner: bool) {
        if has_inner {
            self.failed_parent.get_or_insert_with(|| execution.name.clone());
        }
        self.has_failed_leaf |= !has_inner;
    }

    pub(super) fn start_summary(&mut self, tag: &Element<'_>) -> xml::Result<()> {
        let [outcome] = tag.attributes(["outcome"])?;
        self.outcome = filled(outcome).unwrap_or_default();
        Ok(())
    }

    pub(super) fn finish_summary(&mut self, xml: &mut Xml<impl BufRead>) -> xml::Result<()> {
        while let Some(section) = xml.child()? {
            if section.name() != "RunInfos" {
                xml.skip()?;
                continue;
            }
            while let Some(info) = xml.child()? {
                let [outcome] = info.attributes(["outcome"])?;
                let is_bad = outcome.is_none_or(|word| is_one_of(BAD, word.raw()));
                let text = match non_blank(&xml.text()?) {
                    Some(text) => text.trim().to_owned(),
                    None => "the run reports an error".to_owned(),
                };
                if is_bad && is_echo(&text) {
                    self.echo.get_or_insert(text);
                } else if is_bad && self.errors.len() < MAX_MESSAGES {
                    self.errors.push(text);
                }
            }
        }
        Ok(())
    }

    pub(super) fn problems(self) -> Vec<Problem> {
        let word = &self.outcome;
        let mut messages = self.errors;
        if messages.is_empty() && is_one_of(UNFINISHED, word) {
            messages.push(format!("the run did not finish: its outcome is {word}"));
        } else if messages.is_empty() && !self.has_failed_leaf {
            if let Some(echo) = self.echo {
                messages.push(echo);
            } else if is_one_of(BAD, word) {
                messages.push(format!("the run's outcome is {word}, though no test failed"));
            } else if let Some(name) = self.failed_parent {
                messages.push(format!("{name} failed, though none of its rows did"));
            }
        }
        messages.into_iter().map(|message| Problem::new(ProblemKind::RunFailed, message)).collect()
    }
}
