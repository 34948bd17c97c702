//! The arguments that several commands share.

use std::time::Duration;

use clap::{Args, ValueEnum};
use testrig_render::Destination;

#[derive(Args, Default)]
pub(crate) struct OutputArguments {
    /// What standard output holds
    #[arg(long, global = true, value_enum, default_value_t)]
    pub(crate) format: Format,
    /// Also write json, junit, trx, markdown, github, cobertura, lcov or html to a file, or to - for standard output; may be repeated
    #[arg(long = "report", global = true, value_name = "FORMAT=PATH")]
    pub(crate) reports: Vec<Destination>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Format {
    /// Text
    #[default]
    Human,
    /// One document at the end
    Json,
    /// One event per line, as they happen
    Ndjson,
}

pub(crate) fn usage_error(message: impl std::fmt::Display) -> ! {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{message}\n")).exit()
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number of seconds above 0")
}
