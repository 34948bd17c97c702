//! Runs the tests of a Par package, and prints a line for each.
//!
//! ```sh
//! cargo run -p par-test --example run_tests -- examples/par-calc
//! ```
#![allow(clippy::print_stdout)]

use std::process::ExitCode;
use std::time::Duration;

use par_test::{ParRunner, Run, RunRequest, Runner};

fn main() -> ExitCode {
    let path = std::env::args_os().nth(1).unwrap_or_else(|| ".".into());
    let mut request = RunRequest::default();
    request.timeout = Some(Duration::from_secs(10));

    let mut run = Run::default();
    ParRunner::new(path).run(&request, &mut run);
    run.sort();

    for problem in &run.problems {
        let place = problem.location.as_ref().map(ToString::to_string).unwrap_or_default();
        println!("{place}: cannot compile: {}", problem.message);
        for text in problem.detail.iter().chain(&problem.hint) {
            println!("{text}");
        }
    }
    for test in &run.tests {
        println!("{:?} {} in {:.1?}", test.outcome, test.id, test.duration.unwrap_or_default());
        for text in test.message.iter().chain(&test.output) {
            println!("{text}");
        }
    }
    for warning in &run.warnings {
        println!("warning: {warning}");
    }
    run.status().into()
}
