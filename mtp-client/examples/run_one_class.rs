//! Lists a .NET solution's tests, and runs the class of the first, as an editor would on a click.
//!
//! `cargo run -p mtp-client --example run_one_class -- examples/dotnet-calc`
#![allow(clippy::print_stdout)]

use std::process::ExitCode;

use mtp_client::{Client, Event, Run, RunRequest, Runner};

fn main() -> ExitCode {
    let client = Client::new([std::env::args_os().nth(1).unwrap_or(".".into())]);
    let (mut request, mut run) = (RunRequest::default(), Run::default());
    client.list(&request, &mut run);
    run.sort();
    println!("found {} tests and rows", run.listed.len());

    if let Some(class) = run.listed.first().map(|test| &test.suite) {
        let in_class = run.listed.iter().filter(|test| test.suite == *class);
        request.selection.ids = in_class.map(|test| test.id.clone()).collect();
        client.run(&request, &mut |event: Event| {
            if let Event::TestFinished(test) = &event {
                println!("{:?} {}", test.outcome, test.label());
            }
            run.record(event);
        });
    }
    for problem in &run.problems {
        println!("ERROR {problem}");
    }
    println!("{}", run.summary());
    run.status().into()
}
