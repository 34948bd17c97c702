//! Cleaning up a value that is left unused, by its shape.
//!
//! [`Value::Release`] stands for the consumer. It is linked to the value as any consumer would be,
//! so a part that is still being made is cleaned up when it comes.

use super::value::{Pair, Value};
use super::{Machine, Result};
use crate::code::label;

impl Machine<'_> {
    /// Takes one step, and leaves the parts of the value in [`Machine::links`].
    pub(super) fn release(&mut self, value: Value) -> Result<()> {
        self.runtime.budget.spend(1)?;
        match value {
            Value::Pair(pair) | Value::Item(pair) | Value::Tagged(pair) => {
                let (first, rest) = Pair::split(pair);
                // The last link is made first, and the parts are to go from the left.
                self.release_later(rest);
                self.release_later(first);
            }
            Value::Signal(port) => self.release_later(Value::End(port)),
            // A choice without such a branch is one that needed no box to be shared.
            Value::Choice(captured) => {
                if let Some(block) = self.find_method(captured.target, label::RELEASE) {
                    self.spawn(block, Some(captured), None, Value::Release);
                }
            }
            // The box never runs, so what it would have used is left unused too.
            Value::Thunk(captured)
                if self.code.blocks[captured.target as usize].has_linear_captures =>
            {
                for value in captured.values.iter().rev() {
                    self.release_later(value.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn release_later(&mut self, part: Value) {
        if !part.is_leaf() {
            self.links.push((Value::Release, part));
        }
    }
}
