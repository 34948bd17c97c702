//! Real process trees, started by `sh`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::process::Command;
use std::time::Duration;

use testrig_model::{Cancel, CancelReason};
use testrig_process::{Ending, Finished, Job};

fn sh(script: &str) -> Job {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    Job::new(command)
}

fn run(job: Job) -> (Finished, String) {
    run_and_cancel(job, CancelReason::Terminated)
}

/// Cancels the job when it prints `ready`.
fn run_and_cancel(job: Job, reason: CancelReason) -> (Finished, String) {
    let (cancel, mut output) = (Cancel::default(), String::new());
    let finished = job.cancel(&cancel).run_blocking(|bytes| {
        output.push_str(&String::from_utf8_lossy(bytes));
        if output.contains("ready") {
            cancel.cancel(reason);
        }
    });
    (finished.unwrap(), output)
}

fn assert_gone(output: &str, count: usize) {
    let pids: Vec<u32> = output.lines().filter_map(|line| line.parse().ok()).collect();
    assert_eq!(pids.len(), count, "{output}");
    for pid in pids {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        assert!(stat.is_empty() || stat.contains(") Z "), "still running: {stat}");
    }
}

#[test]
fn output_keeps_its_order_and_input_is_closed() {
    let (finished, output) = run(sh("echo 1; echo 2 >&2; read x || echo 3; exit 7"));
    assert_eq!((finished.ending, finished.code, &*output), (Ending::Exited, 7, "1\n2\n3\n"));
    assert!(!finished.left_processes);
}

#[test]
fn input_is_delivered_or_may_be_ignored() {
    assert_eq!(run(sh("wc -c").input(vec![0; 1 << 20])).1.trim(), "1048576");
    assert_eq!(run(sh("true").input(vec![0; 1 << 20])).0.code, 0);
}

#[test]
fn a_signal_is_told_from_an_exit_code() {
    let (finished, _) = run(sh("kill -SEGV $$"));
    assert_eq!((finished.code, finished.signal), (139, Some(11)));
}

#[test]
fn leftovers_that_hold_the_pipe_are_stopped() {
    let (finished, output) = run(sh("sleep 600 & echo $!; setsid sleep 600 & echo $!"));
    assert_eq!((finished.code, finished.left_processes), (0, true));
    assert_gone(&output, 2);
}

#[test]
fn a_detached_build_server_outlives_the_run() {
    let server = "setsid sh -c 'echo $$; exec >&- 2>&-; sleep 5; : sccache' & sleep 0.2";
    let (finished, output) = run(sh(server));
    assert!(!finished.left_processes);
    assert!(Command::new("sh").args(["-c", &format!("kill {output}")]).status().unwrap().success());
}

#[test]
fn a_time_out_ends_even_an_endless_stream() {
    let job = sh("yes").timeout(Some(Duration::from_millis(200)));
    assert_eq!(job.run_blocking(|_| ()).unwrap().ending, Ending::TimedOut);
}

#[test]
fn cancelling_asks_first_with_the_signal_that_we_got() {
    // Without a handler here, an ignored SIGINT would be inherited and `sh` could not trap it.
    testrig_process::cancel_on_signals(&Cancel::default()).unwrap();
    let script = "trap 'echo int; exit' INT; trap 'echo term; exit' TERM; echo ready
        while :; do sleep 0.05; done 2>/dev/null";
    assert_eq!(run_and_cancel(sh(script), CancelReason::Interrupted).1, "ready\nint\n");
    assert_eq!(run_and_cancel(sh(script), CancelReason::Terminated).1, "ready\nterm\n");
    assert_eq!(run(sh(script).stop_by_interrupt()).1, "ready\nint\n");
}

#[test]
fn what_ignores_the_request_or_hides_is_killed() {
    let script = "trap '' TERM; echo $$; env -i setsid sleep 600 & echo $!
        (setsid sleep 600 & echo $!); echo ready; wait";
    let (finished, output) = run(sh(script));
    assert_eq!(finished.ending, Ending::Cancelled(CancelReason::Terminated));
    assert_eq!(finished.signal, Some(9));
    assert_gone(&output, 3);
}
