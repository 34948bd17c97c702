//! The order of one exchange: greet, list, run, exit. It takes the bytes that a module sent, passes
//! what they say to the ledger, and collects the bytes to send back.

use super::dialect::{Dialect, Incoming};
use super::frames::Frames;
use crate::ending::{Fault, Phase, Stop};
use crate::ledger::Ledger;
use crate::update::Update;

/// What one launch is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Purpose {
    List,
    ListAndRun,
    /// Runs what the ledger asks for: tests that were listed before, or everything.
    Run,
}

impl Purpose {
    pub(crate) fn lists(self) -> bool {
        self != Self::Run
    }
}

pub(crate) struct Conversation {
    dialect: Box<dyn Dialect>,
    frames: Frames,
    purpose: Purpose,
    is_cancelled: bool,
    /// The request that did not succeed.
    fault: Option<Fault>,
    /// The bytes to send.
    pub(crate) outgoing: Vec<u8>,
    pub(crate) phase: Phase,
    /// The peer only watches over the process that has the tests, which connects next.
    pub(crate) peer_is_controller: bool,
    /// The first process that was said to wait for a debugger.
    pub(crate) waiting: Option<u32>,
}

impl Conversation {
    pub(crate) fn new(dialect: Box<dyn Dialect>, purpose: Purpose) -> Self {
        Self {
            frames: Frames::new(dialect.framing()),
            dialect,
            purpose,
            is_cancelled: false,
            fault: None,
            outgoing: Vec::new(),
            phase: Phase::Greeting,
            peer_is_controller: false,
            waiting: None,
        }
    }

    /// Drops what the last peer left unfinished.
    pub(crate) fn forget_peer(&mut self) {
        self.frames = Frames::new(self.dialect.framing());
        self.peer_is_controller = false;
    }

    /// Begins with a new peer.
    pub(crate) fn connect(&mut self) {
        self.forget_peer();
        if let Some(greeting) = self.dialect.greet() {
            self.send(&greeting);
        }
    }

    /// Takes bytes from the peer. After an error, which says what was wrong, none may follow.
    pub(crate) fn receive(&mut self, bytes: &[u8], ledger: &mut Ledger<'_>) -> Result<(), String> {
        self.frames.push(bytes);
        while let Some(frame) = self.frames.next().map_err(|error| error.to_string())? {
            // What moves the exchange on waits until the rest of its message is in the ledger.
            let mut turn = None;
            let mut take = |incoming| match incoming {
                // In a run, "discovered" means that a test ended with no outcome.
                Incoming::Update(Update::Listed(_)) if self.phase != Phase::Listing => {}
                Incoming::Update(update) => ledger.update(update),
                Incoming::Waiting(process) => self.waiting = self.waiting.or(Some(process)),
                other => turn = Some(other),
            };
            let read = self.dialect.read(&String::from_utf8_lossy(frame), &mut take);
            let answer = read.map_err(|error| format!("a message is malformed: {error}"))?;
            if let Some(answer) = answer {
                self.send(&answer);
            }
            if let Some(turn) = turn {
                self.advance(turn, ledger)?;
            }
        }
        Ok(())
    }

    /// Asks for the request under way to end, and makes no further one.
    pub(crate) fn cancel(&mut self) {
        self.is_cancelled = true;
        if matches!(self.phase, Phase::Listing | Phase::Running) {
            let message = self.dialect.cancel();
            self.send(&message);
        }
    }

    /// What fell short, now that the process has ended with `exit`.
    pub(crate) fn end(self, exit: Stop, has_ended_well: bool) -> Option<Fault> {
        if self.fault.is_some() {
            return self.fault;
        }
        // Exit code 0 is not enough: a test may have called `Environment.Exit(0)`.
        if self.phase == Phase::Over && has_ended_well {
            return None;
        }
        Some(Fault::new(self.phase, exit))
    }

    /// Moves to the next phase, and sends that phase's request.
    fn advance(&mut self, turn: Incoming, ledger: &mut Ledger<'_>) -> Result<(), String> {
        let next = match (self.phase, turn) {
            (Phase::Greeting, Incoming::Controller) => {
                self.peer_is_controller = true;
                return Ok(());
            }
            (Phase::Greeting, Incoming::Ready) if self.purpose.lists() => Phase::Listing,
            (Phase::Greeting, Incoming::Ready) => Phase::Running,
            (Phase::Listing, Incoming::Done(Ok(()))) => {
                ledger.end_listing();
                let has_work = self.purpose == Purpose::ListAndRun && ledger.has_selected();
                if has_work { Phase::Running } else { Phase::Over }
            }
            (Phase::Running, Incoming::Done(Ok(()))) => Phase::Over,
            (Phase::Over, _) => return Ok(()),
            (phase, Incoming::Done(Err(stop))) => {
                self.fault = Some(Fault::new(phase, stop));
                Phase::Over
            }
            _ => return Err("a message came out of turn".into()),
        };
        self.phase = if self.is_cancelled { Phase::Over } else { next };
        let message = match self.phase {
            Phase::Listing => self.dialect.list(),
            Phase::Running => self.dialect.run(ledger.request().as_deref()),
            Phase::Greeting | Phase::Over => self.dialect.exit(),
        };
        self.send(&message);
        Ok(())
    }

    fn send(&mut self, message: &str) {
        self.dialect.framing().write(message, &mut self.outgoing);
    }
}
