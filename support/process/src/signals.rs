//! Signals sent to this process, and the names of those that end others.

use std::{io, thread};

use testrig_model::{Cancel, CancelReason};

/// Raises `cancel` on Ctrl-C, SIGTERM or SIGHUP instead of letting them end this process. A
/// second signal makes it urgent. The handlers stay for the life of the process.
///
/// # Errors
///
/// If the handlers cannot be installed.
pub fn cancel_on_signals(cancel: &Cancel) -> io::Result<()> {
    cancel_on(cancel, |_| true)
}

/// [`cancel_on_signals`], except that Ctrl-C does nothing: it is meant for a child that has been
/// lent the terminal.
///
/// # Errors
///
/// If the handlers cannot be installed.
pub fn cancel_on_termination(cancel: &Cancel) -> io::Result<()> {
    cancel_on(cancel, |reason| reason == CancelReason::Terminated)
}

fn cancel_on(cancel: &Cancel, counts: fn(CancelReason) -> bool) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut next_signal = {
        let _entered = runtime.enter();
        listen()?
    };
    let cancel = cancel.clone();
    thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            let mut reason = next_signal().await;
            while !counts(reason) {
                reason = next_signal().await;
            }
            cancel.cancel(reason);
            cancel.cancel_now(next_signal().await);
        });
    })?;
    Ok(())
}

#[cfg(unix)]
fn listen() -> io::Result<impl AsyncFnMut() -> CancelReason> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => CancelReason::Interrupted,
            _ = terminate.recv() => CancelReason::Terminated,
            _ = hangup.recv() => CancelReason::Terminated,
        }
    })
}

#[cfg(windows)]
fn listen() -> io::Result<impl AsyncFnMut() -> CancelReason> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    let mut close = tokio::signal::windows::ctrl_close()?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => CancelReason::Interrupted,
            _ = close.recv() => CancelReason::Terminated,
        }
    })
}

/// A signal's name, such as `SIGSEGV`, or `signal 64` for one that has none.
pub fn signal_name(signal: i32) -> String {
    #[cfg(unix)]
    if let Ok(signal) = nix::sys::signal::Signal::try_from(signal) {
        return signal.as_str().to_owned();
    }
    format!("signal {signal}")
}
