//! Tasks, and the order in which they run.
//!
//! Ready tasks are in one queue. With seed 0 the oldest runs next; with another seed a random one
//! does, and frames are preempted at random, which brings out races. Preemption counts frames and
//! never time, so a seed always gives the same schedule.
//!
//! The run is over when no task is left. If some are left, none is ready and none waits for the
//! world outside, that is a deadlock.

use std::collections::VecDeque;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::frames::Suspended;
use super::natives::PendingCall;
use super::pool::Pool;
use super::value::Value;
use super::{Frame, Machine, Result, Trap, port};
use crate::code::{Entry, label};
use crate::host::{HandleError, HostFuture, Request};

/// How many frames start between two looks at the limits.
const FUEL: u32 = 2048;
/// After so many looks, the frame at hand gives way to the others.
const REFUELS_PER_TURN: u32 = 128;
/// With a seed, frames give way much sooner.
const SEEDED_FUEL: usize = 64;
const HOST_TASK_SIZE: usize = 512;

pub(super) enum Task {
    Frame(Suspended),
    /// A native function that waits for its arguments.
    PendingCall(Box<PendingCall>),
    /// Waits for a client of a `poll` to be ready.
    Client(Rc<Pool>, Value),
    /// A future of the Rust code that the program talks to.
    Host(HostTask),
}

pub(super) struct HostTask {
    future: HostFuture,
    /// Whether it waits for something other than the program.
    is_outside: bool,
    _charge: super::memory::Charge,
}

/// SplitMix64, so that a seed means the same schedule everywhere.
pub(super) struct Random(pub(super) u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }
}

impl Machine<'_> {
    /// Computes a definition, with the host at the other end, until every process has ended.
    pub(crate) fn run(
        &mut self,
        entry: &Entry,
        host: impl FnOnce(Value) -> HostFuture,
    ) -> Result<()> {
        self.own_ops = entry.own_ops.clone();
        let (near, far) = port::channel();
        self.spawn_host(host(Value::End(near)));
        self.spawn(entry.block, None, None, Value::End(far));
        let queue = self.queue.clone();
        loop {
            self.host.take_woken(&mut queue.borrow_mut());
            let next = self.pick(&mut queue.borrow_mut());
            if let Some(task) = next {
                self.run_task(task)?;
            } else if let Some(reader) = self.runtime.idle_readers.pop_front() {
                // All output that can come before the input is out, so a read may now block.
                self.link(reader, Value::Atom(label::DONE))?;
            } else if self.free_tasks.len() == self.tasks.len() {
                return Ok(());
            } else if self.waits_for_outside() {
                // The waker unparks this thread. The time-out is for looking at the limits.
                self.runtime.budget.check()?;
                std::thread::park_timeout(Duration::from_millis(10));
            } else {
                return Err(Trap::Deadlock.into());
            }
        }
    }

    fn waits_for_outside(&self) -> bool {
        self.tasks.iter().any(|task| matches!(task, Some(Task::Host(task)) if task.is_outside))
    }

    fn run_task(&mut self, id: u32) -> Result<()> {
        self.runtime.budget.spend(4)?;
        // A waker may be woken late, for a task that has ended. Any task can bear to run early.
        match self.remove_task(id) {
            Some(Task::Frame(frame)) => self.resume(frame),
            Some(Task::PendingCall(call)) => {
                // If the call fails, the trace is to show the op that started it.
                self.frame.next = call.op + 1;
                self.work_on(call).map(|()| self.frame.next = 0)
            }
            Some(Task::Client(pool, client)) => {
                self.watch(pool, client);
                Ok(())
            }
            Some(Task::Host(task)) => self.run_host(task),
            None => Ok(()),
        }
    }

    /// Polls a future once, and then does what its handles have asked for meanwhile.
    fn run_host(&mut self, mut task: HostTask) -> Result<()> {
        // The number that the task gets back below, if it has to wait again.
        let id = self.free_tasks.last().copied().unwrap_or(self.tasks.len() as u32);
        let waker: Waker = self.host.waker(id);
        let outcome = task.future.as_mut().poll(&mut Context::from_waker(&waker));
        task.is_outside = !self.host.awaits_program.take();
        // A future that has lost its partner may drop whatever else it holds.
        let may_drop = matches!(outcome, Poll::Ready(Err(HandleError::Abandoned)));
        match outcome {
            Poll::Pending => drop(self.add_task(Task::Host(task))),
            Poll::Ready(Ok(()) | Err(HandleError::Abandoned)) => drop(task),
            Poll::Ready(Err(error)) => return Err(Trap::Host(error).into()),
        }
        for request in self.host.requests.take() {
            match request {
                Request::Link(left, right) => self.link(left, right)?,
                Request::Unbox(boxed, into) => self.unbox(boxed, into)?,
                Request::Fail(HandleError::Dropped(_)) if may_drop => {}
                Request::Fail(error) => return Err(Trap::Host(error).into()),
            }
        }
        Ok(())
    }

    pub(super) fn spawn_host(&mut self, future: HostFuture) {
        let charge = super::memory::Charge::new(HOST_TASK_SIZE);
        let task =
            self.add_task(Task::Host(HostTask { future, is_outside: false, _charge: charge }));
        self.queue.borrow_mut().push_back(task);
    }

    #[inline(always)]
    pub(super) fn add_task(&mut self, task: Task) -> u32 {
        let id = self.free_tasks.pop().unwrap_or_else(|| {
            self.tasks.push(None);
            self.tasks.len() as u32 - 1
        });
        self.tasks[id as usize] = Some(task);
        id
    }

    #[inline(always)]
    pub(super) fn remove_task(&mut self, id: u32) -> Option<Task> {
        let task = self.tasks.get_mut(id as usize)?.take()?;
        self.free_tasks.push(id);
        Some(task)
    }

    /// The oldest entry, or with a seed any.
    pub(super) fn pick<T>(&mut self, from: &mut VecDeque<T>) -> Option<T> {
        match &mut self.random {
            Some(random) if from.len() > 1 => from.swap_remove_front(random.below(from.len())),
            _ => from.pop_front(),
        }
    }

    /// Looks at the limits, and gives whether the frame at hand should give way.
    #[cold]
    pub(super) fn refuel(&mut self) -> Result<bool> {
        self.runtime.budget.overhead = self.stack.len() * size_of::<Value>()
            + self.callers.len() * size_of::<Frame>()
            + self.tasks.len() * size_of::<Option<Task>>();
        self.runtime.budget.check()?;
        self.refuels += 1;
        self.fuel =
            self.random.as_mut().map_or(FUEL, |random| 1 + random.below(SEEDED_FUEL) as u32);
        Ok(self.random.is_some() || self.refuels.is_multiple_of(REFUELS_PER_TURN))
    }
}
