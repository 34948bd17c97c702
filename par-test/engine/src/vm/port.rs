//! Channels. A [`Port`] is one of the two ends of one.
//!
//! A channel carries one value, in whichever direction is linked first. A longer conversation is a
//! chain of channels: each message holds the end on which the rest goes on.
//!
//! An end that stands for data or a box may have many holders. They all read the one value that the
//! other end writes, and each of them may write a request, which is linked to that value when it
//! comes.
//!
//! The two ends hold each other weakly. So an end whose peer is gone and whose inbox is empty knows
//! that nothing will come. That is how waiting for a leaked value is told from a deadlock.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::{Rc, Weak};
use std::task::Waker;

use smallvec::SmallVec;

use super::memory::{self, OVERHEAD};
use super::value::Value;
use crate::code::label::Label;

/// The tasks that can run.
pub(super) type RunQueue = Rc<RefCell<VecDeque<u32>>>;

pub(crate) enum Waiter {
    Task(RunQueue, u32),
    Host(Waker),
}

impl Waiter {
    #[inline]
    pub(super) fn wake(self) {
        match self {
            Self::Task(queue, task) => queue.borrow_mut().push_back(task),
            Self::Host(waker) => waker.wake(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Port {
    /// Is gone once the other end is used up or dropped.
    peer: OnceCell<Weak<Port>>,
    /// What the other end wrote.
    inbox: RefCell<SmallVec<[Value; 1]>>,
    waiters: RefCell<SmallVec<[Waiter; 1]>>,
    /// Whether a pool wants to know when the other end starts to wait.
    pub(super) is_polled: Cell<bool>,
    /// The selection that this end follows.
    pub(crate) selection: Cell<Option<Selection>>,
}

/// A branch that was selected, and where in the program.
#[derive(Clone, Copy)]
pub(crate) struct Selection {
    pub(crate) label: Label,
    pub(crate) op: u32,
    /// The op after the call that led to it in the definition that is run, or else 0.
    pub(crate) site: u32,
}

const PORT_SIZE: usize = size_of::<Port>() + OVERHEAD;

/// The two ends are alike. Callers name the one that they keep `near`, and the other `far`.
#[inline]
pub(crate) fn channel() -> (Rc<Port>, Rc<Port>) {
    memory::charge(2 * PORT_SIZE);
    let near = Rc::<Port>::default();
    let far = Rc::<Port>::default();
    // Weak, so that an end which nothing holds is dropped, and its peer can tell.
    near.peer.get_or_init(|| Rc::downgrade(&far));
    far.peer.get_or_init(|| Rc::downgrade(&near));
    (near, far)
}

impl Port {
    #[inline]
    fn peer(&self) -> Option<Rc<Self>> {
        self.peer.get()?.upgrade()
    }

    fn has_peer(&self) -> bool {
        self.peer.get().is_some_and(|peer| peer.strong_count() > 0)
    }

    pub(super) fn is_awaited_by_peer(&self) -> bool {
        self.peer().is_some_and(|peer| !peer.waiters.borrow().is_empty())
    }

    /// Has `waiter` woken when a value comes. Gives false if none ever can.
    pub(crate) fn wait(&self, waiter: Waiter) -> bool {
        let Some(peer) = self.peer() else { return false };
        self.waiters.borrow_mut().push(waiter);
        // A client that listens first is as ready as one that has spoken.
        if peer.is_polled.take() {
            peer.wake();
        }
        true
    }

    #[inline]
    fn wake(&self) {
        let mut waiters = self.waiters.borrow_mut();
        while let Some(waiter) = waiters.pop() {
            waiter.wake();
        }
    }

    /// Gives `value` to the other end, and pairs it in `links` with all that came from there.
    #[inline]
    pub(super) fn write(&self, value: Value, links: &mut Vec<(Value, Value)>) {
        for came in self.inbox.borrow().iter() {
            links.push((came.clone(), value.clone()));
        }
        if let Some(peer) = self.peer() {
            peer.inbox.borrow_mut().push(value);
            peer.wake();
        }
    }

    /// The last holder takes the value. Any other leaves it there for the rest.
    fn read(this: &Rc<Self>) -> Option<Value> {
        let mut inbox = this.inbox.borrow_mut();
        if Rc::strong_count(this) == 1 && inbox.len() == 1 {
            inbox.pop()
        } else {
            inbox.first().cloned()
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        memory::refund(PORT_SIZE);
        self.inbox.get_mut().iter_mut().for_each(memory::drop_child);
        // Whoever waits at the other end must learn that it waits in vain.
        if let Some(peer) = self.peer() {
            peer.wake();
        }
    }
}

impl Value {
    /// What it stands for, as far as that has come. For a pair, an either or a primitive.
    #[inline(always)]
    pub(crate) fn arrived(self) -> Self {
        if matches!(self, Self::End(_)) { self.follow() } else { self }
    }

    fn follow(mut self) -> Self {
        while let Self::End(port) = &self
            && let Some(value) = Port::read(port)
        {
            self = value;
        }
        self
    }

    /// Like [`arrived`](Self::arrived), for an end that is about to be written to. It stays an end
    /// if more than one party is, or may yet be, at the other.
    #[inline(always)]
    pub(super) fn arrived_for_write(self) -> Self {
        match &self {
            Self::End(port) if !port.has_peer() => self.follow_for_write(),
            _ => self,
        }
    }

    fn follow_for_write(mut self) -> Self {
        while let Self::End(port) = &self
            && !port.has_peer()
            && port.inbox.borrow().len() == 1
            && let Some(value) = Port::read(port)
        {
            self = value;
        }
        self
    }
}
