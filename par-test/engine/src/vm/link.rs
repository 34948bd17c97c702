//! Linking: making a value meet its consumer, a value of the dual type. It is Par's `a <> b`, and
//! the slow path of every call.
//!
//! A consumer is a value too. That of a function is a pair of the argument and a consumer of the
//! result; that of a choice is a label and a consumer of the branch. So linking is a small rewrite
//! system on pairs of values, as cut elimination is in the logic. It runs no code itself: a closure
//! that has all of its arguments is queued as a task.

use std::rc::Rc;

use super::port::{self, Port};
use super::value::{Captured, Pair, Value};
use super::{Machine, Result, mismatch};
use crate::code::BlockId;
use crate::code::label::Label;

impl Machine<'_> {
    /// Does what can be done at once, and queues the code that is to run.
    pub(super) fn link(&mut self, left: Value, right: Value) -> Result<()> {
        self.interact(left, right)?;
        while let Some((left, right)) = self.links.pop() {
            self.interact(left, right)?;
        }
        Ok(())
    }

    /// Like [`link`](Self::link), for a message that is no channel or box itself.
    #[inline]
    pub(super) fn send(&mut self, receiver: Value, message: Value) -> Result<()> {
        let Value::End(port) = receiver else { return self.link(receiver, message) };
        port.write(message, &mut self.links);
        drop(port);
        self.links.pop().map_or(Ok(()), |(left, right)| self.link(left, right))
    }

    /// One rewrite step. It leaves further pairs in [`Machine::links`].
    fn interact(&mut self, left: Value, right: Value) -> Result<()> {
        match (left.arrived_for_write(), right.arrived_for_write()) {
            // The order of the arms matters: a channel passes on a box or a release as it is.
            (Value::End(port), value) | (value, Value::End(port)) => {
                port.write(value, &mut self.links);
            }
            (Value::Release, unused) | (unused, Value::Release) => self.release(unused)?,
            (Value::Thunk(captured), other) | (other, Value::Thunk(captured)) => {
                self.spawn(captured.target, Some(captured), None, other);
            }
            (Value::Hosted(provider), other) | (other, Value::Hosted(provider)) => {
                self.spawn_host(provider.start(&self.host, other));
            }
            (Value::Function(mut captured), Value::Pair(call))
            | (Value::Pair(call), Value::Function(mut captured)) => {
                let (argument, rest) = Pair::split(call);
                let block = captured.target;
                if self.missing_arguments(block, &captured) == 1 {
                    self.spawn(block, Some(captured), Some(argument), rest);
                } else {
                    Rc::make_mut(&mut captured).values.push(argument);
                    self.links.push((Value::Function(captured), rest));
                }
            }
            (Value::Choice(mut captured), selection) | (selection, Value::Choice(mut captured)) => {
                let Some((label, rest)) = selection.untag() else { return mismatch() };
                let block = self.method(captured.target, label)?;
                if self.missing_arguments(block, &captured) == 0 {
                    self.spawn(block, Some(captured), None, rest);
                } else {
                    // The branch takes arguments, so the choice becomes that function.
                    Rc::make_mut(&mut captured).target = block;
                    self.links.push((Value::Function(captured), rest));
                }
            }
            (Value::Unit, Value::Unit) => {}
            _ => return mismatch(),
        }
        Ok(())
    }

    /// How many arguments a block needs beyond those that are captured.
    #[inline]
    pub(super) fn missing_arguments(&self, block: BlockId, captured: &Captured) -> usize {
        self.code.blocks[block as usize].parameters as usize - captured.values.len()
    }

    /// The block of a branch of a choice.
    #[inline]
    pub(super) fn method(&self, table: u32, label: Label) -> Result<BlockId> {
        self.find_method(table, label).map_or_else(mismatch, Ok)
    }

    #[inline]
    pub(super) fn find_method(&self, table: u32, wanted: Label) -> Option<BlockId> {
        let methods = &self.code.choices[table as usize];
        methods.iter().find(|(label, _)| *label == wanted).map(|(_, block)| *block)
    }

    /// The end at which the content of a value will arrive. A box is started for that.
    pub(super) fn port_of(&mut self, value: Value) -> Result<Rc<Port>> {
        let (near, far) = match value {
            Value::End(port) => return Ok(port),
            _ => port::channel(),
        };
        self.unbox(value, Value::End(far)).map(|()| near)
    }

    /// Starts a box, whose content is to be linked with `into`.
    pub(super) fn unbox(&mut self, boxed: Value, into: Value) -> Result<()> {
        match boxed {
            Value::Thunk(captured) => self.spawn(captured.target, Some(captured), None, into),
            Value::Hosted(provider) => self.spawn_host(provider.start(&self.host, into)),
            _ => return mismatch(),
        }
        Ok(())
    }
}
