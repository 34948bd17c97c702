//! Stopping and pausing a run, from any thread.
//!
//! A [`Cancel`] is a flag that can be polled or awaited. Flags form a tree, so that Ctrl-C stops
//! everything while a watch stops only the run under way. A flag also counts the time spent paused,
//! which each [`Stopwatch`] leaves out.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

/// Why a run was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CancelReason {
    /// The user pressed Ctrl-C.
    Interrupted,
    /// The system asked the program to end.
    Terminated,
    /// The result is no longer wanted, for example because a file was saved again.
    Superseded,
}

/// A flag that asks a run to stop. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    reason: OnceLock<CancelReason>,
    urgent: OnceLock<()>,
    parent: Option<Cancel>,
    /// The tasks that await this flag or one of its children.
    waiting: Mutex<HashMap<u64, Waker>>,
    /// How long the run has been paused. It is locked during a pause.
    paused: Mutex<Duration>,
}

impl Cancel {
    /// A flag that is raised with this one, and can also be raised alone.
    pub fn child(&self) -> Self {
        Self(Arc::new(Shared { parent: Some(self.clone()), ..Shared::default() }))
    }

    /// Asks for a polite stop. The first reason given stays.
    pub fn cancel(&self, reason: CancelReason) {
        self.0.reason.get_or_init(|| reason);
        let waiting = std::mem::take(&mut *lock(&self.0.waiting));
        for waker in waiting.into_values() {
            waker.wake();
        }
    }

    /// Asks for a stop without a grace period.
    pub fn cancel_now(&self, reason: CancelReason) {
        self.0.urgent.get_or_init(|| ());
        self.cancel(reason);
    }

    /// Why a stop was asked for, if one was.
    pub fn reason(&self) -> Option<CancelReason> {
        self.0.parent.as_ref().and_then(Self::reason).or(self.0.reason.get().copied())
    }

    /// Whether the grace period should be skipped.
    pub fn is_urgent(&self) -> bool {
        self.with_ancestors().any(|flag| flag.0.urgent.get().is_some())
    }

    /// Waits until a stop is asked for. It works with any executor.
    pub async fn cancelled(&self) -> CancelReason {
        static WAITERS: AtomicU64 = AtomicU64::new(0);
        let waiter = Waiter { flag: self, key: WAITERS.fetch_add(1, Ordering::Relaxed) };
        std::future::poll_fn(|context| {
            // The waker goes in first, so that a stop just after the look below is not missed.
            for flag in self.with_ancestors() {
                lock(&flag.0.waiting).insert(waiter.key, context.waker().clone());
            }
            self.reason().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Stops every [`Stopwatch`] of this flag and its children while `pause` runs.
    pub fn pause_clocks(&self, pause: impl FnOnce()) {
        let mut paused = lock(&self.0.paused);
        let start = Instant::now();
        pause();
        *paused += start.elapsed();
    }

    /// Starts timing a part of the run.
    pub fn stopwatch(&self) -> Stopwatch {
        Stopwatch { paused_before: self.time_paused(), start: Instant::now(), flag: self.clone() }
    }

    fn time_paused(&self) -> Duration {
        self.with_ancestors().map(|flag| *lock(&flag.0.paused)).sum()
    }

    fn with_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |flag| flag.0.parent.as_ref())
    }
}

/// Measures time, less what the run spent paused, as after Ctrl-Z.
#[derive(Clone, Debug)]
pub struct Stopwatch {
    flag: Cancel,
    start: Instant,
    paused_before: Duration,
}

impl Stopwatch {
    /// The time since it was started.
    pub fn elapsed(&self) -> Duration {
        // Read in this order, a pause between the two makes the result too short, never too long.
        let whole = self.start.elapsed();
        whole.saturating_sub(self.flag.time_paused() - self.paused_before)
    }
}

/// Takes its wakers back when the future is dropped, since a parent may live for many runs.
struct Waiter<'a> {
    flag: &'a Cancel,
    key: u64,
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        for flag in self.flag.with_ancestors() {
            lock(&flag.0.waiting).remove(&self.key);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::task::{Context, Wake};

    use super::*;

    #[test]
    fn a_parent_reaches_its_child_but_not_the_reverse() {
        let parent = Cancel::default();
        let child = parent.child();
        child.cancel(CancelReason::Superseded);
        assert_eq!(parent.reason(), None);
        assert!(!child.is_urgent());

        parent.cancel_now(CancelReason::Interrupted);
        assert_eq!(child.reason(), Some(CancelReason::Interrupted));
        assert!(child.is_urgent());
    }

    #[test]
    fn a_parent_wakes_a_task_that_awaits_its_child() {
        struct Task(AtomicBool);
        impl Wake for Task {
            fn wake(self: Arc<Self>) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let task = Arc::new(Task(AtomicBool::new(false)));
        let waker = Waker::from(task.clone());
        let mut context = Context::from_waker(&waker);
        let parent = Cancel::default();
        let child = parent.child();
        let mut cancelled = Box::pin(child.cancelled());
        assert_eq!(cancelled.as_mut().poll(&mut context), Poll::Pending);

        parent.cancel(CancelReason::Terminated);
        assert!(task.0.load(Ordering::Relaxed));
        assert_eq!(cancelled.as_mut().poll(&mut context), Poll::Ready(CancelReason::Terminated));
    }
}
