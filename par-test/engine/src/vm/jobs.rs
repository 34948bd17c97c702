//! Calls of native functions. One whose data is still being made becomes a task.

use std::mem::take;
use std::rc::Rc;

use super::memory::Charge;
use super::port::{self, Port, Waiter};
use super::scheduler::Task;
use super::value::{Pair, Value};
use super::{Machine, Result, data};
use crate::code::label::Label;
use crate::native::Native;

pub(super) struct Job {
    native: &'static Native,
    pub(super) op: u32,
    /// What is left to do to the arguments, last first.
    steps: Vec<Step>,
    /// The arguments, and then the parts of one, that hold no channel or box any more.
    settled: Vec<Value>,
    result: Value,
    _charge: Charge,
}

enum Step {
    Settle(Value),
    Keep(Value),
    MakePair,
    MakeTag(Label),
}

const JOB_SIZE: usize = 512;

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
                is_ready = data::is_settled(argument, &mut self.world.guard)?;
            }
        }
        if is_ready {
            return native.call(&mut self.world, arguments);
        }
        let step = |(index, argument): (usize, &mut Value)| {
            let argument = take(argument);
            if native.needs_data(index) { Step::Settle(argument) } else { Step::Keep(argument) }
        };
        let steps = arguments.iter_mut().enumerate().rev().map(step).collect();
        let (near, far) = port::channel();
        // A box among the arguments may need no waiting at all, so the job gets its first try now.
        self.work_on(Box::new(Job {
            native,
            op: self.frame.next - 1,
            steps,
            settled: Vec::new(),
            result: Value::End(far),
            _charge: Charge::new(JOB_SIZE),
        }))?;
        Ok(Value::End(near).arrived())
    }

    pub(super) fn work_on(&mut self, mut job: Box<Job>) -> Result<()> {
        let Some(port) = self.settle(&mut job)? else {
            let result = job.native.call(&mut self.world, &mut job.settled)?;
            return self.link(job.result, result);
        };
        // If the part can never come, the job is dropped, and so is what waits for its result.
        let task = self.add_task(Task::Job(job));
        if !port.wait(Waiter::Task(self.queue.clone(), task)) {
            self.remove_task(task);
        }
        Ok(())
    }

    /// Copies the arguments as far as they have come, and gives the end at which that stops.
    fn settle(&mut self, job: &mut Job) -> Result<Option<Rc<Port>>> {
        while let Some(step) = job.steps.pop() {
            self.world.guard.spend(1)?;
            let mut last = || job.settled.pop().unwrap_or_default();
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
                        job.steps.extend([Step::MakePair, Step::Settle(rest), Step::Settle(first)]);
                        continue;
                    }
                    value => {
                        if let Some(label) = value.label() {
                            job.steps.extend([Step::MakeTag(label), Step::Settle(value.payload())]);
                            continue;
                        }
                        let port = self.port_of(value)?;
                        job.steps.push(Step::Settle(Value::End(port.clone())));
                        return Ok(Some(port));
                    }
                },
            };
            job.settled.push(value);
        }
        Ok(None)
    }
}
