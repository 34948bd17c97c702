//! Prints the failures and totals of test reports, and exits as `testrig report` does.
//!
//! `cargo run -p trx-reader --example summarise -- results.trx junit.xml`
#![allow(clippy::print_stdout)]

use std::process::ExitCode;

use trx_reader::Run;
use trx_reader::files::Reports;

fn main() -> ExitCode {
    // A file that cannot be read becomes a problem of the run.
    let mut run = Run::default();
    Reports::find(std::env::args_os().skip(1)).read_tests(&mut run);

    for test in run.failures() {
        println!("FAIL {}: {}", test.label(), test.message.as_deref().unwrap_or_default());
    }
    for problem in &run.problems {
        println!("ERROR {problem}");
    }
    for test in run.slowest(3) {
        println!("{:>10.1?} {}", test.duration.unwrap_or_default(), test.label());
    }
    println!("{}", run.summary());
    run.status().into()
}
