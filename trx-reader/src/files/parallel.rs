//! Works on several inputs at once, and hands on what comes of them in the inputs' order.
//!
//! Each input has a bounded channel of its own. The calling thread drains those one after another,
//! while later workers fill theirs and then wait.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;

/// Items cross threads in batches. A worker that is this far ahead waits, which bounds memory.
const BATCH: usize = 256;
const BATCHES_AHEAD: usize = 32;

enum Message<T, R> {
    Items(Vec<T>),
    /// The last items, and what the work returned.
    End(Vec<T>, R),
}

/// The inputs that no worker has taken yet.
struct Queue<'a, I, T, R> {
    inputs: std::slice::Iter<'a, I>,
    /// A worker announces its input's channel as it takes the input, so they arrive in order.
    announce: Option<SyncSender<Receiver<Message<T, R>>>>,
}

impl<'a, I, T, R> Queue<'a, I, T, R> {
    fn take(&mut self) -> Option<(&'a I, SyncSender<Message<T, R>>)> {
        let Some(input) = self.inputs.next() else {
            // Closing this channel ends the caller's loop.
            self.announce = None;
            return None;
        };
        let (sender, receiver) = mpsc::sync_channel(BATCHES_AHEAD);
        self.announce.as_ref()?.send(receiver).ok()?;
        Some((input, sender))
    }
}

/// What `work` returns for each input.
pub(super) fn map<I: Sync, R: Send>(inputs: &[I], work: impl Fn(&I) -> R + Sync) -> Vec<R> {
    in_order(inputs, |input, _| work(input), |()| {})
}

/// Calls `work` for each input on other threads, and `take` here for each item that it sends.
/// Returns what each call of `work` returned.
pub(super) fn in_order<I: Sync, T: Send, R: Send>(
    inputs: &[I],
    work: impl Fn(&I, &mut dyn FnMut(T)) -> R + Sync,
    mut take: impl FnMut(T),
) -> Vec<R> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(inputs.len());
    if threads <= 1 {
        return inputs.iter().map(|input| work(input, &mut take)).collect();
    }
    let (announce, announced) = mpsc::sync_channel(threads);
    let queue = Mutex::new(Queue { inputs: inputs.iter(), announce: Some(announce) });
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).take();
    let worker = || {
        while let Some((input, sender)) = next() {
            let mut batch = Vec::new();
            // Sending fails only if the receiving thread has panicked.
            let result = work(input, &mut |item| {
                batch.push(item);
                if batch.len() == BATCH {
                    let _ = sender.send(Message::Items(std::mem::take(&mut batch)));
                }
            });
            let _ = sender.send(Message::End(batch, result));
        }
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(worker);
        }
        let mut results = Vec::new();
        for channel in announced {
            for message in channel {
                let items = match message {
                    Message::Items(items) => items,
                    Message::End(items, result) => {
                        results.push(result);
                        items
                    }
                };
                for item in items {
                    take(item);
                }
            }
        }
        results
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_holds_however_uneven_the_work() {
        let sizes: Vec<usize> = (0..40).map(|n| n * 7919 % 20_000).collect();
        let mut taken = Vec::new();
        let endings = in_order(
            &sizes,
            |&size, send| (0..size).map(|n| send((size, n))).count(),
            |item| taken.push(item),
        );
        assert_eq!(endings, sizes);
        let in_order = sizes.iter().flat_map(|&size| (0..size).map(move |n| (size, n)));
        assert!(taken.into_iter().eq(in_order));
    }
}
