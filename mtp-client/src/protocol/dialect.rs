//! What the two platforms' protocols have in common.

use super::frames::Framing;
use crate::ending::Stop;
use crate::update::{TestRef, Update};

/// Something that a module said.
#[derive(Debug)]
pub(crate) enum Incoming {
    Update(Update),
    /// It takes requests.
    Ready,
    /// It is MTP's test host controller, which only watches over the process that connects next.
    Controller,
    /// A process waits for a debugger.
    Waiting(u32),
    /// The request is over.
    Done(Result<(), Stop>),
}

impl From<Update> for Incoming {
    fn from(update: Update) -> Self {
        Self::Update(update)
    }
}

/// One protocol's messages. Each method returns the message to send.
pub(crate) trait Dialect: Send {
    fn framing(&self) -> Framing;
    fn greet(&mut self) -> Option<String>;
    fn list(&mut self) -> String;
    /// Runs these tests, or all of them.
    fn run(&mut self, tests: Option<&[&TestRef]>) -> String;
    fn cancel(&mut self) -> String;
    fn exit(&mut self) -> String;
    /// Passes on what a message says, and returns the answer if it needs one.
    fn read(
        &mut self,
        message: &str,
        take: &mut dyn FnMut(Incoming),
    ) -> serde_json::Result<Option<String>>;
}

/// Standard output and standard error as one text.
pub(super) fn joined(parts: impl IntoIterator<Item = String>) -> Option<String> {
    let parts = parts.into_iter().filter_map(|part| testrig_model::text::non_blank(&part));
    parts.reduce(|all, part| format!("{all}\n{part}"))
}
