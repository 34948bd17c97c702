//! Calls, tail calls and returns, and moving a frame between the stack and the tasks.
//!
//! A caller pushes the arguments on top of its own slots, and they become the first slots of the
//! callee. Only the top frame is ever suspended: its callers go on, and each is suspended in its
//! turn only if it needs the missing result.

use std::mem::{replace, take};
use std::rc::Rc;

use super::memory::Charge;
use super::port::{self, Waiter};
use super::scheduler::Task;
use super::value::{Captured, Value};
use super::{Destination, Frame, Machine, Result};
use crate::code::{BlockId, Operand, Slot};

/// A frame that is off the stack.
pub(super) struct Suspended {
    pub(super) next: u32,
    site: u32,
    destination: Destination,
    slots: Vec<Value>,
    _charge: Charge,
}

const MAX_SPARE_SLOTS: usize = 64;

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn slot(&mut self, slot: Slot) -> &mut Value {
        &mut self.stack[self.frame.base + slot as usize]
    }

    /// Moves the value out if this is its last read, and copies it otherwise.
    #[inline(always)]
    pub(super) fn get(&mut self, operand: Operand) -> Value {
        match self.slot(operand.slot) {
            value if operand.is_last => take(value),
            value => value.copy(),
        }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, slot: Slot, value: Value) {
        replace(self.slot(slot), value).discard();
    }

    /// Puts arguments on top of the stack, and gives where they start.
    #[inline(always)]
    pub(super) fn push_operands(&mut self, operands: &[Operand]) -> usize {
        let start = self.stack.len();
        for operand in operands {
            let value = self.get(*operand);
            self.stack.push(value);
        }
        start
    }

    #[inline(always)]
    pub(super) fn push_captured(&mut self, captured: Rc<Captured>) -> usize {
        let start = self.stack.len();
        unpack(captured, &mut self.stack);
        start
    }

    #[inline(always)]
    pub(super) fn shrink_to(&mut self, length: usize) {
        while self.stack.len() > length {
            if let Some(value) = self.stack.pop() {
                value.discard();
            }
        }
    }

    /// The [`Frame::site`] of what the frame at hand starts. It is passed on from frame to frame,
    /// because the caller's own frame may be gone by the time that it is asked for: replaced by a
    /// last call, or left behind by a frame that had to wait.
    #[inline(always)]
    pub(super) fn site(&self) -> u32 {
        let Frame { next, site, .. } = self.frame;
        if self.own_ops.start < next && next <= self.own_ops.end { next } else { site }
    }

    /// Runs a block on the arguments from `start` on, before the frame at hand goes on. Like all of
    /// these, it only sets the frame up: the interpreter's loop then runs it.
    #[inline(always)]
    pub(super) fn call(
        &mut self,
        block: BlockId,
        start: usize,
        destination: Destination,
    ) -> Result<()> {
        let callee = Frame { next: 0, site: self.site(), base: start, destination };
        let caller = replace(&mut self.frame, callee);
        self.callers.push(caller);
        self.enter(block)
    }

    /// Runs a block on the arguments from `start` on, in place of the frame at hand.
    #[inline]
    pub(super) fn jump(&mut self, block: BlockId, start: usize) -> Result<()> {
        self.frame.site = self.site();
        let base = self.frame.base;
        let count = self.stack.len() - start;
        // The arguments are above the old slots, so moving them down overwrites none of them.
        let frame = &mut self.stack[base..];
        for index in 0..count {
            let argument = take(&mut frame[start - base + index]);
            replace(&mut frame[index], argument).discard();
        }
        self.shrink_to(base + count);
        self.enter(block)
    }

    #[inline]
    pub(super) fn invoke(
        &mut self,
        block: BlockId,
        start: usize,
        to: Slot,
        is_tail: bool,
    ) -> Result<()> {
        if is_tail {
            self.jump(block, start)
        } else {
            self.call(block, start, Destination::Caller(self.frame.base + to as usize))
        }
    }

    #[inline(always)]
    fn enter(&mut self, block: BlockId) -> Result<()> {
        let block = self.code.blocks[block as usize];
        self.frame.next = block.start;
        while self.stack.len() < self.frame.base + block.slots as usize {
            self.stack.push(Value::Unit);
        }
        // Jumps within a block go only forward, so every endless run comes through here.
        self.fuel -= 1;
        if self.fuel == 0 && self.refuel()? {
            self.preempt();
        }
        Ok(())
    }

    /// Puts the frame at the back of the queue, so that a long loop starves no other process.
    #[cold]
    fn preempt(&mut self) {
        let task = self.suspend();
        self.queue.borrow_mut().push_back(task);
        self.leave();
    }

    /// Returns from the frame at hand.
    #[inline(always)]
    pub(super) fn finish(&mut self, result: Value) -> Result<()> {
        match take(&mut self.frame.destination) {
            Destination::Caller(place) => replace(&mut self.stack[place], result).discard(),
            Destination::Link(other) => self.link(result, other)?,
            Destination::Nowhere => {}
        }
        self.leave();
        Ok(())
    }

    /// Pops the frame at hand. Under the last is the default frame, which halts.
    #[inline(always)]
    pub(super) fn leave(&mut self) {
        self.shrink_to(self.frame.base);
        self.frame = self.callers.pop().unwrap_or_default();
    }

    /// Makes a task of the frame at hand, which is then to be left.
    fn suspend(&mut self) -> u32 {
        let destination = match take(&mut self.frame.destination) {
            // The caller does not wait. It goes on with a channel on which the result will come.
            Destination::Caller(place) => {
                let (near, far) = port::channel();
                self.stack[place] = Value::End(near);
                Destination::Link(Value::End(far))
            }
            other => other,
        };
        let mut slots = self.spare_slots.pop().unwrap_or_default();
        for value in &mut self.stack[self.frame.base..] {
            slots.push(take(value));
        }
        self.add_frame(self.frame.next, self.frame.site, destination, slots)
    }

    fn add_frame(
        &mut self,
        next: u32,
        site: u32,
        destination: Destination,
        slots: Vec<Value>,
    ) -> u32 {
        let charge = Charge::new(slots.capacity() * size_of::<Value>());
        self.add_task(Task::Frame(Suspended { next, site, destination, slots, _charge: charge }))
    }

    /// Suspends the frame so that it runs its last op again when `wait` wakes it. If `wait` finds
    /// that nothing ever will, the frame is dropped, and so is all that depends on it.
    pub(super) fn park(&mut self, wait: impl FnOnce(Waiter) -> bool) {
        self.frame.next -= 1;
        let task = self.suspend();
        if !wait(Waiter::Task(self.queue.clone(), task)) {
            self.remove_task(task);
        }
        self.leave();
    }

    /// Queues a block, whose result is to be linked with `other`.
    pub(super) fn spawn(
        &mut self,
        block: BlockId,
        captured: Option<Rc<Captured>>,
        argument: Option<Value>,
        other: Value,
    ) {
        let block = self.code.blocks[block as usize];
        let mut slots = self.spare_slots.pop().unwrap_or_default();
        if let Some(captured) = captured {
            unpack(captured, &mut slots);
        }
        slots.extend(argument);
        slots.resize_with(block.slots as usize, Value::default);
        let task = self.add_frame(block.start, 0, Destination::Link(other), slots);
        self.queue.borrow_mut().push_back(task);
    }

    pub(super) fn resume(&mut self, suspended: Suspended) -> Result<()> {
        let Suspended { next, site, destination, mut slots, .. } = suspended;
        // A task starts only once the stack is empty.
        self.frame = Frame { next, site, base: 0, destination };
        self.stack.append(&mut slots);
        if self.spare_slots.len() < MAX_SPARE_SLOTS && slots.capacity() <= MAX_SPARE_SLOTS {
            self.spare_slots.push(slots);
        }
        self.execute()
    }
}

/// Moves the values out of a closure that has no other holder, and copies them otherwise.
#[inline(always)]
fn unpack(mut captured: Rc<Captured>, onto: &mut Vec<Value>) {
    match Rc::get_mut(&mut captured) {
        Some(own) => own.values.iter_mut().for_each(|value| onto.push(take(value))),
        None => captured.values.iter().for_each(|value| onto.push(value.copy())),
    }
}
