//! Runs one cycle of a project's test-fix loop, and says what to do next.
//!
//! `cargo run -p tdd-loop --example one_cycle -- examples/rust-calc`
#![allow(clippy::print_stdout)]

use std::path::PathBuf;
use std::process::ExitCode;

use tdd_loop::{CommandRunner, Loop, RunRequest};

fn main() -> ExitCode {
    let project = PathBuf::from(std::env::args_os().nth(1).unwrap_or(".".into()));
    let runner = CommandRunner::new(&project);
    let cycle = Loop::new(&project).cycle(&runner, &RunRequest::default(), &mut |_event| ());

    let decision = &cycle.decision;
    println!("cycle {}: {} ({})", decision.cycle, decision.verdict, cycle.run.summary());
    decision.fixed.iter().for_each(|test| println!("fixed {test}"));
    for test in cycle.run.failures() {
        println!("FAIL {}: {}", test.label(), test.message.as_deref().unwrap_or_default());
    }
    for problem in &cycle.run.problems {
        println!("ERROR {problem}");
    }
    println!("{}", cycle.next_step());
    decision.verdict.exit_code().into()
}
