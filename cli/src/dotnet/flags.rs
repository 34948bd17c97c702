//! The flags that say how .NET tests are built and started, most of them as in `dotnet test`.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use clap::{Args, ValueEnum};
use mtp_client::Options;
use testrig_render::{Destination, Format};

use crate::arguments::seconds;

#[derive(Args)]
#[command(next_help_heading = "Building and starting")]
pub(super) struct BuildArguments {
    /// The build configuration, such as Release
    #[arg(short, long, value_name = "NAME")]
    configuration: Option<String>,
    /// Use only this target framework
    #[arg(short, long, value_name = "TFM")]
    framework: Option<String>,
    /// An MSBuild property, also as -p:NAME=VALUE; may be repeated
    #[arg(short, long = "property", value_name = "NAME=VALUE", value_parser = assignment)]
    properties: Vec<(String, String)>,
    /// Run what was built before, however old
    #[arg(long)]
    no_build: bool,
    /// Build with the packages that were restored before
    #[arg(long)]
    no_restore: bool,
    /// Leave no build server running [default in CI]
    #[arg(long)]
    no_build_server: bool,
    /// Ask MSBuild and the modules, whatever is remembered of their answers
    #[arg(long)]
    no_cache: bool,
    /// How to talk to modules on Microsoft.Testing.Platform
    #[arg(long, value_enum, default_value_t)]
    route: Route,
    /// A .runsettings file, in place of each project's own
    #[arg(short, long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// A profile of launchSettings.json [default: the first; none on VSTest]
    #[arg(long, value_name = "NAME")]
    launch_profile: Option<String>,
    /// Use no launch profile
    #[arg(long, conflicts_with = "launch_profile")]
    no_launch_profile: bool,
    /// A variable for the tests; may be repeated
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = assignment)]
    environment: Vec<(String, String)>,
    /// Where attachments, dumps and the report of --logger go
    #[arg(long, value_name = "FOLDER")]
    results_directory: Option<PathBuf>,
    /// Has no effect: testrig prints no logo
    #[arg(long, alias = "no-logo", hide = true)]
    nologo: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct RunArguments {
    /// Fail each test that takes longer, and go on with the rest
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) test_timeout: Option<Duration>,
    /// Write one TRX report to the results directory: trx, or "trx;LogFileName=NAME"
    #[arg(short, long = "logger", value_name = "LOGGER", value_parser = logger)]
    loggers: Vec<Logger>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Route {
    /// JSON-RPC, with live results
    #[default]
    Server,
    /// A JSON listing and a TRX report
    Cli,
}

#[derive(Clone)]
enum Logger {
    /// What testrig prints anyway.
    Console,
    Trx {
        file_name: String,
    },
}

/// `-p:A=1` arrives with its colon.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.trim_start_matches(':').split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("expected NAME=VALUE"),
    }
}

fn logger(text: &str) -> Result<Logger, String> {
    let mut parts = text.trim_start_matches(':').split(';');
    match &*parts.next().unwrap_or_default().to_lowercase() {
        "trx" => {}
        "console" => return Ok(Logger::Console),
        "githubactions" => return Err("use --report github=-".into()),
        "html" => return Err("use --report html=FILE".into()),
        _ => {
            return Err(
                "only trx is taken; for other formats use --report, as in junit=FILE".into()
            );
        }
    }
    // Several runs may share a results directory, so the name is new each time unless it is given.
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let mut file_name = format!("testrig_{now}.trx");
    for parameter in parts.filter(|part| !part.is_empty()) {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        match &*name.to_lowercase() {
            "logfilename" if !value.is_empty() => file_name = value.into(),
            "logfileprefix" => file_name = format!("{value}_{now}.trx"),
            "verbosity" => {}
            _ => return Err("trx takes LogFileName=NAME or LogFilePrefix=TEXT".into()),
        }
    }
    Ok(Logger::Trx { file_name })
}

impl BuildArguments {
    pub(super) fn options(&self) -> Options {
        let mut options = super::default_options();
        options.configuration.clone_from(&self.configuration);
        options.framework.clone_from(&self.framework);
        let properties = self.properties.iter().map(|(name, value)| format!("{name}={value}"));
        options.properties = properties.collect();
        options.no_build = self.no_build;
        options.no_restore = self.no_restore;
        options.no_build_server = self.no_build_server;
        options.no_cache = self.no_cache;
        options.route = match self.route {
            Route::Server => mtp_client::Route::Server,
            Route::Cli => mtp_client::Route::CommandLine,
        };
        options.settings.clone_from(&self.settings);
        options.launch_profile.clone_from(&self.launch_profile);
        if self.no_launch_profile {
            options.launch_profile = Some(String::new());
        }
        options.environment.clone_from(&self.environment);
        options.results_folder.clone_from(&self.results_directory);
        options
    }
}

impl RunArguments {
    /// The reports that `--logger` asks for.
    pub(super) fn reports(&self, build: &BuildArguments) -> Vec<Destination> {
        let folder = build.results_directory.clone().unwrap_or_else(|| "TestResults".into());
        let mut reports = Vec::new();
        for logger in &self.loggers {
            if let Logger::Trx { file_name } = logger {
                reports.push(Destination::file(Format::Trx, folder.join(file_name)));
            }
        }
        reports
    }
}
