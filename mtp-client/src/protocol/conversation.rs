//! The order of one exchange: greet, list, run, part.

use super::frames::Frames;
use super::{Dialect, Said, Shortfall};
use crate::ending::Stop;
use crate::ledger::{Goal, Ledger};

/// How far an exchange has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Greeting,
    Listing,
    Running,
    Over,
}

pub(crate) struct Conversation {
    dialect: Box<dyn Dialect>,
    frames: Frames,
    goal: Goal,
    is_cancelled: bool,
    /// The bytes to send.
    pub(crate) outgoing: Vec<u8>,
    pub(crate) phase: Phase,
    /// The phase that fell short, and how.
    shortfall: Option<(Phase, Shortfall)>,
    /// The peer is a parent process, and the one to talk to connects next.
    pub(crate) has_wrong_peer: bool,
}

impl Conversation {
    pub(crate) fn new(dialect: Box<dyn Dialect>, goal: Goal) -> Self {
        Self {
            frames: Frames::new(dialect.framing()),
            dialect,
            goal,
            is_cancelled: false,
            outgoing: Vec::new(),
            phase: Phase::Greeting,
            shortfall: None,
            has_wrong_peer: false,
        }
    }

    /// Begins with a new peer.
    pub(crate) fn connect(&mut self) {
        (self.frames, self.has_wrong_peer) = (Frames::new(self.dialect.framing()), false);
        let greeting = self.dialect.greet();
        self.send(greeting);
    }

    /// Takes bytes from the peer. After an error, which says what was wrong, none may follow.
    pub(crate) fn receive(&mut self, bytes: &[u8], ledger: &mut Ledger<'_>) -> Result<(), String> {
        self.frames.push(bytes);
        while let Some(frame) = self.frames.next().map_err(|error| error.to_string())? {
            let (phase, mut turn) = (self.phase, None);
            let mut on_said = |said| match said {
                Said::Ready | Said::Watching | Said::Done(_) => turn = Some(said),
                // In a run, "discovered" means that a test ended with no outcome.
                Said::Listed(_) if phase != Phase::Listing => {}
                said => ledger.hear(said),
            };
            let answer = self.dialect.hear(&String::from_utf8_lossy(frame), &mut on_said);
            self.send(answer.map_err(|error| format!("a message is malformed: {error}"))?);
            if let Some(said) = turn {
                self.advance(said, ledger)?;
            }
        }
        Ok(())
    }

    /// Asks for the request under way to end, and makes no further one.
    pub(crate) fn cancel(&mut self) {
        self.is_cancelled = true;
        if matches!(self.phase, Phase::Listing | Phase::Running) {
            let message = self.dialect.cancel();
            self.send(Some(message));
        }
    }

    /// What fell short, now that the process has ended in these words.
    pub(crate) fn end(self, exit: String, has_ended_well: bool) -> Option<(Phase, Stop)> {
        match self.shortfall {
            Some((phase, shortfall)) => Some((phase, Stop::Short(shortfall))),
            None if self.phase == Phase::Over && has_ended_well => None,
            None => Some((self.phase, Stop::Exited(exit))),
        }
    }

    fn advance(&mut self, said: Said, ledger: &mut Ledger<'_>) -> Result<(), String> {
        let next = match (self.phase, said) {
            (Phase::Greeting, Said::Watching) => {
                self.has_wrong_peer = true;
                return Ok(());
            }
            (Phase::Greeting, Said::Ready) if self.goal.lists() => Phase::Listing,
            (Phase::Greeting, Said::Ready) => Phase::Running,
            (Phase::Listing, Said::Done(Ok(()))) => {
                ledger.end_listing();
                let has_work = self.goal == Goal::ListAndRun && ledger.has_selected();
                if has_work { Phase::Running } else { Phase::Over }
            }
            (Phase::Running, Said::Done(Ok(()))) => Phase::Over,
            (Phase::Over, _) => return Ok(()),
            (phase, Said::Done(Err(shortfall))) => {
                self.shortfall = Some((phase, shortfall));
                Phase::Over
            }
            _ => return Err("a message came out of turn".into()),
        };
        self.phase = if self.is_cancelled { Phase::Over } else { next };
        let message = match self.phase {
            Phase::Listing => self.dialect.list(),
            Phase::Running => self.dialect.run(ledger.tickets().as_deref()),
            Phase::Greeting | Phase::Over => self.dialect.part(),
        };
        self.send(Some(message));
        Ok(())
    }

    fn send(&mut self, message: Option<String>) {
        message.iter().for_each(|it| self.dialect.framing().write(it, &mut self.outgoing));
    }
}
