//! The `testrig` binary on real projects. Tests that need more than Rust and a shell are ignored
//! unless asked for: `.ci/run` installs their tools and runs them.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod coverage;
mod dotnet;
mod loop_driving;
mod loop_guard;
mod loop_output;
mod loop_state;
mod project;
mod report;
mod report_formats;
mod report_page;
mod run;
mod runners;
mod supervision;
