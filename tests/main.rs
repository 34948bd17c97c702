//! The `testrig` binary on real projects. Tests that need more than Rust and a shell are ignored
//! unless asked for: `.ci/run` installs their tools and runs them. Those that need signals
//! or a Unix shell's ways are left out on Windows.
#![allow(clippy::unwrap_used)]
#![cfg_attr(not(unix), allow(dead_code, unused_imports))]

mod coverage;
#[cfg(unix)]
mod coverage_diff;
#[cfg(unix)]
mod coverage_identity;
mod dotnet;
mod fixtures;
mod generate;
#[cfg(unix)]
mod loop_baseline;
#[cfg(unix)]
mod loop_driving;
#[cfg(unix)]
mod loop_guard;
#[cfg(unix)]
mod loop_hooks;
#[cfg(unix)]
mod loop_output;
#[cfg(unix)]
mod loop_par;
#[cfg(unix)]
mod loop_state;
mod lsp;
mod par;
mod project;
#[cfg(unix)]
mod projects;
mod report;
mod report_formats;
mod report_inputs;
#[cfg(unix)]
mod report_page;
#[cfg(unix)]
mod report_tools;
#[cfg(unix)]
mod run;
#[cfg(unix)]
mod runners;
#[cfg(unix)]
mod supervision;
