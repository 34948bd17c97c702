//! The pools of `poll`, which serves whichever of many channels, its clients, is ready first.
//!
//! A client that is not ready has a small task that waits on its channel. When that wakes, it moves
//! the client to the pool's queue and wakes the server, the frame that polls.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use super::port::Waiter;
use super::scheduler::Task;
use super::value::Value;
use super::{Machine, Result, memory, mismatch};
use crate::code::{Operand, Slot};

#[derive(Default)]
pub(crate) struct Pool {
    ready: RefCell<VecDeque<Value>>,
    /// How many clients have yet to speak.
    silent: Cell<usize>,
    /// Whether a client was leaked, so that the pool can never be empty.
    has_lost_one: Cell<bool>,
    /// The frame that polls, while it waits.
    server: Cell<Option<Waiter>>,
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.ready.get_mut().iter_mut().for_each(memory::drop_child);
    }
}

impl Machine<'_> {
    fn pool(&mut self, slot: Slot) -> Result<Rc<Pool>> {
        if let Value::Pool(pool) = self.slot(slot) { Ok(pool.clone()) } else { mismatch() }
    }

    pub(super) fn submit(&mut self, pool: Slot, client: Operand) -> Result<()> {
        let pool = self.pool(pool)?;
        let client = self.get(client);
        pool.silent.update(|count| count + 1);
        self.watch(pool, client);
        Ok(())
    }

    /// Makes a client ready once it has sent something, or waits for something itself.
    pub(super) fn watch(&mut self, pool: Rc<Pool>, client: Value) {
        match client.arrived() {
            Value::End(port) if !port.is_awaited_by_peer() => {
                port.is_polled.set(true);
                let task = self.add_task(Task::Client(pool.clone(), Value::End(port.clone())));
                if port.wait(Waiter::Task(self.queue.clone(), task)) {
                    return;
                }
                self.remove_task(task);
                pool.has_lost_one.set(true);
            }
            client => pool.ready.borrow_mut().push_back(client),
        }
        pool.silent.update(|count| count - 1);
        if let Some(server) = pool.server.take() {
            server.wake();
        }
    }

    pub(super) fn poll(&mut self, to: Slot, pool: Slot, if_empty: u32) -> Result<()> {
        let pool = self.pool(pool)?;
        let client = self.pick(&mut pool.ready.borrow_mut());
        match client {
            Some(client) => self.set(to, client),
            None if pool.silent.get() == 0 && !pool.has_lost_one.get() => {
                self.frame.next += if_empty
            }
            // With only leaked clients left, the server can never go on, and is dropped.
            None => {
                self.park(|waiter| {
                    pool.server.set(Some(waiter));
                    pool.silent.get() > 0
                });
            }
        }
        Ok(())
    }
}
