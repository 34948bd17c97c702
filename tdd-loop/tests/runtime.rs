//! The blocking calls, from within a tokio runtime and from several threads.
#![cfg(unix)]

use std::sync::Arc;

use tdd_loop::{CommandRunner, Loop, Run, RunRequest, Runner, Status, Verdict};

#[tokio::test]
async fn a_shared_runner_works_within_a_runtime() {
    let project = tempfile::tempdir().unwrap();
    let runner: Arc<dyn Runner> =
        Arc::new(CommandRunner::new(project.path()).command("seq 500000"));
    let state = Some(project.path().join("state"));
    std::fs::create_dir(project.path().join(".git")).unwrap();
    std::fs::write(project.path().join(".git/HEAD"), "").unwrap();
    let cycle = Loop::new(project.path()).state_file(state).cycle(
        &*runner,
        &RunRequest::default(),
        &mut |_| (),
    );
    assert_eq!(cycle.decision.verdict, Verdict::Green);

    let on_another_thread = std::thread::spawn(move || {
        let mut run = Run::default();
        runner.run(&RunRequest::default(), &mut run);
        run.status()
    });
    assert_eq!(on_another_thread.join().unwrap(), Status::Passed);
}
