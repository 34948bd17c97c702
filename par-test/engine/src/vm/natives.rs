//! Calls of native functions whose arguments may not be complete.
//!
//! A native function needs its data *settled*: with no channel end or box anywhere in it. If a part
//! has yet to come, the call becomes a task and the caller goes on with a channel for the result.
//! The task rebuilds the arguments with a stack of its own, so it can stop at each missing part and
//! go on from there.

use std::mem::take;
use std::rc::Rc;

use super::memory::Charge;
use super::port::{self, Port, Waiter};
use super::scheduler::Task;
use super::value::{Pair, Value};
use super::{Machine, Result, data};
use crate::code::label::Label;
use crate::native::Native;

pub(super) struct PendingCall {
    native: &'static Native,
    pub(super) op: u32,
    /// What is left to do to the arguments, last first.
    steps: Vec<Step>,
    /// The arguments, and then the parts of one, that hold no channel or box any more.
    settled: Vec<Value>,
    result: Value,
    _charge: Charge,
}

/// A step of a post-order walk. The last two put together what the steps before them settled.
enum Step {
    Settle(Value),
    Keep(Value),
    MakePair,
    MakeTag(Label),
}

/// About what one holds, for the memory limit.
const PENDING_CALL_SIZE: usize = 512;

impl Machine<'_> {
    pub(super) fn run_native(
        &mut self,
        native: &'static Native,
        arguments: &mut [Value],
    ) -> Result<Value> {
        let mut is_ready = true;
        for (index, argument) in arguments.iter_mut().enumerate() {
            if is_ready && !argument.is_leaf() && native.needs_data(index) {
                *argument = take(argument).arrived();
                is_ready = data::is_settled(argument, &mut self.runtime.budget)?;
            }
        }
        if is_ready {
            return native.call(&mut self.runtime, arguments);
        }
        let step = |(index, argument): (usize, &mut Value)| {
            let argument = take(argument);
            if native.needs_data(index) { Step::Settle(argument) } else { Step::Keep(argument) }
        };
        let steps = arguments.iter_mut().enumerate().rev().map(step).collect();
        let (near, far) = port::channel();
        // A box among the arguments may need no waiting at all, so the call gets its first try now.
        self.work_on(Box::new(PendingCall {
            native,
            op: self.frame.next - 1,
            steps,
            settled: Vec::new(),
            result: Value::End(far),
            _charge: Charge::new(PENDING_CALL_SIZE),
        }))?;
        Ok(Value::End(near).arrived())
    }

    /// Makes the call if its arguments are now complete, and otherwise waits for the next part.
    pub(super) fn work_on(&mut self, mut call: Box<PendingCall>) -> Result<()> {
        let Some(port) = self.settle(&mut call)? else {
            let result = call.native.call(&mut self.runtime, &mut call.settled)?;
            return self.link(call.result, result);
        };
        // If the part can never come, the call is dropped, and so is what waits for its result.
        let task = self.add_task(Task::PendingCall(call));
        if !port.wait(Waiter::Task(self.queue.clone(), task)) {
            self.remove_task(task);
        }
        Ok(())
    }

    /// Copies the arguments as far as they have come, and gives the end at which that stops.
    fn settle(&mut self, call: &mut PendingCall) -> Result<Option<Rc<Port>>> {
        while let Some(step) = call.steps.pop() {
            self.runtime.budget.spend(1)?;
            let mut last = || call.settled.pop().unwrap_or_default();
            let value = match step {
                Step::Keep(value) => value,
                Step::MakeTag(label) => Value::tag(label, last()),
                Step::MakePair => {
                    let rest = last();
                    Value::pair(last(), rest)
                }
                Step::Settle(value) => match value.arrived() {
                    leaf if leaf.is_leaf() => leaf,
                    Value::Pair(pair) => {
                        let (first, rest) = Pair::split(pair);
                        call.steps.extend([
                            Step::MakePair,
                            Step::Settle(rest),
                            Step::Settle(first),
                        ]);
                        continue;
                    }
                    value => {
                        if let Some(label) = value.label() {
                            call.steps
                                .extend([Step::MakeTag(label), Step::Settle(value.payload())]);
                            continue;
                        }
                        let port = self.port_of(value)?;
                        call.steps.push(Step::Settle(Value::End(port.clone())));
                        return Ok(Some(port));
                    }
                },
            };
            call.settled.push(value);
        }
        Ok(None)
    }
}
