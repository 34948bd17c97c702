//! The `testrig` command: arguments, wiring and exit codes.
//!
//! [`commands`] lists the commands. Each has a module that turns its arguments into a request for
//! a library, hands the events to an [`output::Output`], and returns the exit code. No module here
//! decides whether a run has passed: that is `testrig_model::Status::of`.

mod arguments;
mod commands;
mod coverage;
mod dotnet;
mod explore;
mod generate;
mod guard;
mod help;
mod hook;
mod loop_arguments;
mod lsp;
mod merge;
mod output;
mod par;
mod par_parser;
mod par_run;
mod par_values;
mod project;
mod report;
mod run;
mod suite;
mod test_loop;

use std::process::ExitCode;

use clap::Parser;
use testrig_model::{Cancel, CancelReason};

use crate::commands::{Arguments, Command};

/// Running Par and walking a large project spend a fifth of their time in the system's allocator.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let words = dotnet::familiar::translate(std::env::args_os());
    let words = words.unwrap_or_else(|answer| arguments::usage_error(answer));
    let Arguments { command, verbose } = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        // clap exits with 2, which an agent would take for an order to go on working.
        Err(error) if error.use_stderr() && hook::is_meant(&words) => {
            // If standard error is closed there is nobody to tell.
            let _ = error.print();
            return ExitCode::from(hook::FAILED);
        }
        Err(error) => error.exit(),
    };
    start_log(verbose);
    command.check_reports();
    let cancel = Cancel::default();
    let code = match command {
        Command::Run(arguments) => run::run(&arguments, &cancel),
        Command::List(arguments) => run::list(&arguments, &cancel),
        Command::Dotnet(command) => dotnet::run(&command, &cancel),
        Command::Par(command) => par::run(&command, &cancel),
        Command::Explore(arguments) => explore::run(&arguments, &cancel),
        Command::Lsp(_) => lsp::run(&cancel),
        Command::Generate(command) => generate::run(&command),
        Command::Report(arguments) => report::run(&arguments),
        Command::Coverage(arguments) => coverage::run(&arguments),
        Command::Guard(arguments) => guard::run(&arguments, &cancel),
        Command::Loop(arguments) => test_loop::run(&arguments, &cancel),
    };
    // As a shell reports a signal: 128 and its number.
    ExitCode::from(match cancel.reason() {
        Some(CancelReason::Interrupted) => 130,
        Some(CancelReason::Terminated) => 143,
        _ => code,
    })
}

fn start_log(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => tracing::Level::DEBUG,
        _ => tracing::Level::TRACE,
    };
    let timer = tracing_subscriber::fmt::time::uptime();
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_timer(timer)
        .with_writer(std::io::stderr)
        .init();
}
