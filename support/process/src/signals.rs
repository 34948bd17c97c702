//! Signals sent to this process, and the names of those that end others.
//!
//! A thread of its own waits for them, and raises a [`Cancel`], which every job watches.

use std::{io, thread};

use testrig_model::{Cancel, CancelReason};

/// What a signal asks of this process.
enum Request {
    Stop(CancelReason),
    #[cfg(unix)]
    Suspend,
}

/// Raises `cancel` on Ctrl-C, SIGTERM or SIGHUP instead of letting them end this process. A
/// second signal makes it urgent. A SIGHUP that is ignored, as under `nohup`, stays ignored.
///
/// Ctrl-Z stops every job along with this process, and pauses the clocks of `cancel`.
/// The handlers stay for the life of the process.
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

fn cancel_on(cancel: &Cancel, is_heeded: fn(CancelReason) -> bool) -> io::Result<()> {
    let cancel = cancel.clone();
    let (sender, is_listening) = std::sync::mpsc::channel();
    // The runtime lives and dies on its own thread, since the caller's may be within another.
    thread::Builder::new().spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        let served = runtime.and_then(|runtime| {
            runtime.block_on(async {
                let next_request = listen()?;
                // The caller waits for this, so no send can fail.
                let _ = sender.send(Ok(()));
                serve(next_request, &cancel, is_heeded).await
            })
        });
        // Serving never ends, so this is the error that kept it from starting.
        let _ = sender.send(served);
    })?;
    is_listening.recv().map_err(io::Error::other)?
}

async fn serve(
    mut next_request: impl AsyncFnMut() -> Request,
    cancel: &Cancel,
    is_heeded: fn(CancelReason) -> bool,
) -> io::Result<()> {
    let mut is_stopping = false;
    loop {
        match next_request().await {
            Request::Stop(reason) if is_stopping => cancel.cancel_now(reason),
            Request::Stop(reason) if is_heeded(reason) => {
                is_stopping = true;
                cancel.cancel(reason);
            }
            Request::Stop(_) => {}
            #[cfg(unix)]
            Request::Suspend => crate::suspend::suspend(cancel),
        }
    }
}

#[cfg(unix)]
fn listen() -> io::Result<impl AsyncFnMut() -> Request> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut suspend = signal(SignalKind::from_raw(nix::sys::signal::SIGTSTP as i32))?;
    // A handler would also undo the ignoring for the tests, which inherit it.
    let mut hangup = if ignores_hangup() { None } else { Some(signal(SignalKind::hangup())?) };
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => Request::Stop(CancelReason::Interrupted),
            _ = terminate.recv() => Request::Stop(CancelReason::Terminated),
            Some(()) = async { hangup.as_mut()?.recv().await } => Request::Stop(CancelReason::Terminated),
            _ = suspend.recv() => Request::Suspend,
        }
    })
}

/// `sigaction` would say, but only to unsafe code.
#[cfg(target_os = "linux")]
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    // SIGHUP is signal 1, and so the lowest bit.
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

/// A child inherits what is ignored, so a shell that outlives its own hang-up shows it.
#[cfg(all(unix, not(target_os = "linux")))]
fn ignores_hangup() -> bool {
    let shell = std::process::Command::new("/bin/sh").args(["-c", "kill -HUP $$"]).status();
    shell.is_ok_and(|status| status.success())
}

#[cfg(windows)]
fn listen() -> io::Result<impl AsyncFnMut() -> Request> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    let mut close = tokio::signal::windows::ctrl_close()?;
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => Request::Stop(CancelReason::Interrupted),
            _ = close.recv() => Request::Stop(CancelReason::Terminated),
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
