//! Runs async code for a caller that is not async, or that is and blocks all the same.

use std::{io, thread};

use tokio::runtime::Builder;
use tokio::sync::oneshot;

/// Runs `future` to its end on this thread, with tokio's I/O and timers at hand.
///
/// Unlike tokio's own `block_on`, it may be called from within a runtime. A second thread drives
/// the I/O and the timers, so the future need not be `Send`, and the caller's runtime is not used.
///
/// # Errors
///
/// If the runtime or its thread cannot be started.
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    let (handle_sender, handle_receiver) = std::sync::mpsc::channel();
    thread::scope(|scope| {
        // Dropping the sender, also in a panic, ends the driver.
        let (_is_needed, is_over) = oneshot::channel::<()>();
        thread::Builder::new().spawn_scoped(scope, move || {
            // The receiver waits just below, so neither send can fail.
            match Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => {
                    let _ = handle_sender.send(Ok(runtime.handle().clone()));
                    let _ = runtime.block_on(is_over);
                }
                Err(error) => drop(handle_sender.send(Err(error))),
            }
        })?;
        let handle = handle_receiver.recv().map_err(io::Error::other)??;
        let _entered = handle.enter();
        // Within a task, tokio would make the future yield to a scheduler that this call blocks.
        Ok(pollster::block_on(tokio::task::coop::unconstrained(future)))
    })
}
