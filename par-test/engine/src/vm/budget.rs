//! The limits of a run: time, memory and cancellation.
//!
//! Reading the clock is slow, so they are checked only after a stretch of work. Bytecode counts
//! that in frames (the scheduler's fuel), and native code reports its own through
//! [`Budget::spend`].

use std::time::Instant;

use super::{Result, Trap, memory};
use crate::run::RunOptions;

/// How much work is done between two looks at the clock.
const STRIDE: usize = 8192;

pub(crate) struct Budget<'a> {
    options: &'a RunOptions,
    deadline: Option<Instant>,
    /// What the thread held before the run.
    baseline: usize,
    /// What the machine itself holds.
    pub(super) overhead: usize,
    work: usize,
}

impl<'a> Budget<'a> {
    pub(super) fn new(options: &'a RunOptions) -> Self {
        let deadline = options.timeout.and_then(|limit| Instant::now().checked_add(limit));
        Self { options, deadline, baseline: memory::in_use(), overhead: 0, work: 0 }
    }

    /// Counts work that is done outside the bytecode.
    #[inline]
    pub(crate) fn spend(&mut self, work: usize) -> Result<()> {
        self.work += work;
        if self.work >= STRIDE { self.check() } else { Ok(()) }
    }

    pub(crate) fn check(&mut self) -> Result<()> {
        self.work = 0;
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Trap::TimedOut.into());
        }
        if self.options.is_cancelled() {
            return Err(Trap::Cancelled.into());
        }
        self.make_room(0)
    }

    /// Requires that so many more bytes are within the limit.
    pub(crate) fn make_room(&self, bytes: usize) -> Result<()> {
        let used = memory::in_use().saturating_sub(self.baseline) + self.overhead;
        if used.saturating_add(bytes) > self.options.memory_limit {
            return Err(Trap::OutOfMemory.into());
        }
        Ok(())
    }
}
