//! What a module tells of its tests, in the same terms on every route.
//!
//! JSON-RPC, design mode and the command line each turn what they read into [`Update`]s, which is
//! all that the ledger knows of them.

use std::path::Path;
use std::time::Duration;

use serde_json::value::RawValue;
use testrig_files::shown;
use testrig_model::text::{clip, non_blank};
use testrig_model::{ListedTest, Outcome, Reason, TestResult};

use crate::names::TestNode;

/// How much is kept of each message, stack trace and output.
pub(crate) const MAX_TEXT_BYTES: usize = 32 << 10;

#[derive(Debug)]
pub(crate) enum Update {
    Listed(TestNode),
    Started(TestNode),
    Ended(TestNode, Box<RawResult>),
    Warning(String),
    /// Something failed outside a test.
    Error(String),
    /// The path of a file that the run as a whole attached.
    Artifact(String),
}

/// What a framework needs to hear to run one listed test.
#[derive(Debug)]
pub(crate) struct TestRef {
    pub(crate) uid: String,
    pub(crate) display: String,
    /// VSTest wants its whole description of the test back.
    pub(crate) test_case: Option<Box<RawValue>>,
}

impl TestRef {
    pub(crate) fn of(test: &TestNode) -> Self {
        Self { uid: test.uid.clone(), display: test.display.clone(), test_case: None }
    }
}

/// How a test ended, in the framework's words.
#[derive(Debug)]
pub(crate) struct RawResult {
    pub(crate) outcome: Outcome,
    pub(crate) reason: Option<Reason>,
    pub(crate) message: Option<String>,
    pub(crate) stack_trace: Option<String>,
    pub(crate) expected: Option<String>,
    pub(crate) actual: Option<String>,
    pub(crate) output: Option<String>,
    pub(crate) duration: Option<Duration>,
    pub(crate) attachments: Vec<String>,
    /// The framework will try the test again.
    pub(crate) is_superseded: bool,
}

impl RawResult {
    pub(crate) fn new(outcome: Outcome, reason: Option<Reason>) -> Self {
        Self {
            outcome,
            reason,
            message: None,
            stack_trace: None,
            expected: None,
            actual: None,
            output: None,
            duration: None,
            attachments: Vec::new(),
            is_superseded: false,
        }
    }

    /// Paths within `base` become relative.
    pub(crate) fn into_result(self, test: ListedTest, base: &Path) -> TestResult {
        let mut result = test.into_result(self.outcome);
        result.reason = self.reason;
        result.duration = self.duration;
        result.message = tidied(self.message);
        result.stack_trace = tidied(self.stack_trace);
        result.output = tidied(self.output);
        result.attachments = self.attachments;
        if let (Some(expected), Some(actual)) = (tidied(self.expected), tidied(self.actual)) {
            result.expected = Some(expected);
            result.actual = Some(actual);
        }
        testrig_failure::infer_details(&mut result);
        if let Some(place) = &mut result.location {
            place.file = shown(place.file.as_ref(), base);
        }
        result
    }
}

/// The text within its limit and with plain line ends, unless it is blank.
fn tidied(text: Option<String>) -> Option<String> {
    non_blank(&clip(&text?, MAX_TEXT_BYTES).replace("\r\n", "\n"))
}
