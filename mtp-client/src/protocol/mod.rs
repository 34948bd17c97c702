//! What test modules say, and what is said to them. Nothing here does any I/O.

mod conversation;
mod design_mode;
pub(crate) mod frames;
mod json_rpc;
#[cfg(any(test, fuzzing))]
pub(crate) mod replay;

use std::time::Duration;

use serde_json::value::RawValue;
use testrig_model::{Outcome, Reason};

pub(crate) use self::conversation::{Conversation, Phase};
pub(crate) use self::design_mode::DesignMode;
use self::frames::Framing;
pub(crate) use self::json_rpc::JsonRpc;
use crate::names::Described;

/// What a framework needs to hear to run one listed test.
#[derive(Debug)]
pub(crate) struct Ticket {
    pub(crate) uid: String,
    pub(crate) display: String,
    /// VSTest wants its whole description of the test back.
    pub(crate) test_case: Option<Box<RawValue>>,
}

/// How a test ended, in the framework's words.
#[derive(Debug)]
pub(crate) struct Ended {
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

impl Ended {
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
}

/// Something that a module said.
#[derive(Debug)]
pub(crate) enum Said {
    /// It takes requests.
    Ready,
    /// It only watches over the process that will connect next.
    Watching,
    Listed(Described),
    Started(Described),
    Ended(Described, Ended),
    Note(String),
    /// Something failed outside a test.
    Error(String),
    /// A process waits for a debugger.
    Waiting(u32),
    /// The request is over.
    Done(Result<(), Shortfall>),
}

/// Why a request did not succeed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Shortfall {
    Refused(String),
    HostDied,
    Cancelled,
}

/// One protocol's messages. Each method returns the message to send.
pub(crate) trait Dialect: Send {
    fn framing(&self) -> Framing;
    fn greet(&mut self) -> Option<String>;
    fn list(&mut self) -> String;
    /// Runs the tests of `tickets`, or all of them.
    fn run(&mut self, tickets: Option<&[&Ticket]>) -> String;
    fn cancel(&mut self) -> String;
    fn part(&mut self) -> String;
    /// Passes on what a message says, and returns the answer if it needs one.
    fn hear(
        &mut self,
        message: &str,
        on_said: &mut dyn FnMut(Said),
    ) -> serde_json::Result<Option<String>>;
}

/// Standard output and standard error as one text.
fn joined(parts: impl IntoIterator<Item = String>) -> Option<String> {
    let parts = parts.into_iter().filter_map(|part| testrig_model::text::non_blank(&part));
    parts.reduce(|all, part| format!("{all}\n{part}"))
}
