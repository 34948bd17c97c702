//! Works on several inputs at once, and hands on what comes of them in order.

use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;

/// Items cross threads in batches. A worker that is this far ahead waits, which bounds memory.
const BATCH: usize = 256;
const BATCHES_AHEAD: usize = 32;

/// Calls `work` for each input on other threads, and `take` here for each item that it sends.
pub(super) fn in_order<I: Sync, T: Send, R: Send>(
    inputs: &[I],
    work: impl Fn(&I, &mut dyn FnMut(T)) -> R + Sync,
    mut take: impl FnMut(T),
) -> Vec<R> {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(inputs.len());
    if threads <= 1 {
        return inputs.iter().map(|input| work(input, &mut take)).collect();
    }
    // A worker announces its input's channel as it takes the input, so they arrive in order.
    let (announce, announced) = mpsc::sync_channel(threads);
    let queue = Mutex::new((inputs.iter(), Some(announce)));
    let next = || {
        let (inputs, announce) = &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(input) = inputs.next() else { return announce.take().and(None) };
        let (items, ending) = (mpsc::sync_channel::<Vec<T>>(BATCHES_AHEAD), mpsc::sync_channel(1));
        announce.as_ref()?.send((items.1, ending.1)).ok()?;
        Some((input, items.0, ending.0))
    };
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((input, items, ending)) = next() {
                    let mut batch = Vec::new();
                    // Sending fails only if the receiving thread has panicked.
                    let result = work(input, &mut |item| {
                        batch.push(item);
                        if batch.len() == BATCH {
                            let _ = items.send(std::mem::take(&mut batch));
                        }
                    });
                    let _ = (items.send(batch), ending.send(result));
                }
            });
        }
        let endings = announced.into_iter().filter_map(|(items, ending)| {
            items.into_iter().flatten().for_each(&mut take);
            ending.recv().ok()
        });
        endings.collect()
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
            |it| taken.push(it),
        );
        assert_eq!(endings, sizes);
        assert!(
            taken.into_iter().eq(sizes.iter().flat_map(|&size| (0..size).map(move |n| (size, n))))
        );
    }
}
