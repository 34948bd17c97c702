//! Ctrl-Z. Jobs are in sessions of their own, so the terminal stops none of them: we do.

use nix::sys::signal::{SIGCONT, SIGSTOP, Signal, killpg, raise};
use nix::unistd::Pid;
use testrig_model::Cancel;

use crate::watchdog;

/// Stops every job, the clocks of `cancel` and this process, and returns when that is continued.
pub(crate) fn suspend(cancel: &Cancel) {
    cancel.pause_clocks(|| {
        watchdog::with_jobs(|jobs| {
            signal_all(jobs, SIGSTOP);
            // SIGTSTP has our handler now, and only SIGSTOP still stops us. It cannot be refused.
            let _ = raise(SIGSTOP);
            signal_all(jobs, SIGCONT);
        });
    });
}

/// A process may have ended since it was listed, so no failure to signal one matters.
fn signal_all(jobs: &[(u32, &str)], signal: Signal) {
    for &(leader, _mark) in jobs {
        let _ = killpg(Pid::from_raw(leader.cast_signed()), signal);
        #[cfg(target_os = "linux")]
        {
            let mut descendants = crate::descendants::Descendants::of(leader, _mark.to_owned());
            for pid in descendants.running(crate::scope::Scope::All).into_iter().flatten() {
                let _ = nix::sys::signal::kill(Pid::from_raw(pid), signal);
            }
        }
    }
}
