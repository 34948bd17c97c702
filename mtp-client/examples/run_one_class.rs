//! Lists a .NET solution's tests, and runs the class of the first, as an editor would on a click.
//!
//! `cargo run -p mtp-client --example run_one_class -- examples/dotnet-calc`
#![allow(clippy::print_stdout)]

use std::process::ExitCode;

use mtp_client::{Client, Event, Run, RunRequest};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let client = Client::new([std::env::args_os().nth(1).unwrap_or(".".into())]);
    let mut request = RunRequest::default();
    let mut build = Run::default();
    let Some(workspace) = client.build(&request, &mut build).await else { return report(&build) };

    let mut listing = Run::default();
    workspace.list_tests(&request, &mut listing).await;
    listing.sort();
    println!("found {} tests and rows", listing.listed.len());
    let Some(first) = listing.listed.first() else { return report(&listing) };

    let in_class = listing.listed.iter().filter(|test| test.suite == first.suite);
    request.selection.ids = in_class.map(|test| test.id.clone()).collect();
    let mut run = Run::default();
    let mut show = |event: Event| {
        if let Event::TestFinished(test) = &event {
            println!("{:?} {}", test.outcome, test.label());
        }
        run.record(event);
    };
    workspace.run_tests(&request, &mut show).await;
    report(&run)
}

fn report(run: &Run) -> ExitCode {
    for problem in &run.problems {
        println!("ERROR {problem}");
    }
    println!("{}", run.summary());
    run.status().into()
}
