//! Gives a project of any kind its runner.

use std::path::Path;
use std::time::Duration;

use clap::Args;
use tdd_loop::CommandRunner;
use testrig_model::{Cancel, RunRequest};

use crate::arguments::seconds;

#[derive(Args, Default)]
pub(crate) struct TestArguments {
    /// A test file, a test's id or part of its name, as literal text
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// The bash command line that runs the tests [default: detected]
    #[arg(long, global = true, value_name = "CMD")]
    test_cmd: Option<String>,
    /// Take the results from the reports that the command writes here; may be repeated
    #[arg(long, global = true, value_name = "GLOB")]
    results: Vec<String>,
    /// Stop the tests after this long
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl TestArguments {
    pub(crate) fn runner(&self, project: &Path) -> CommandRunner {
        let command = self.test_cmd.as_deref().unwrap_or_default();
        let mut runner = CommandRunner::new(project).command(command).results(&self.results);
        if par_test::ParRunner::marker(project).is_some() {
            let mut options = par_test::Options::default();
            options.base_folder = Some(project.into());
            runner = runner.or_else("Par.toml", par_test::ParRunner::new(project).options(options));
        }
        if let Some(marker) =
            command.is_empty().then(|| mtp_client::Client::marker(project)).flatten()
        {
            let mut options = mtp_client::Options::default();
            options.base_folder = Some(project.into());
            let marker = marker.strip_prefix(project).unwrap_or(&marker).display().to_string();
            runner = runner.or_else(marker, mtp_client::Client::new([project]).options(options));
        }
        runner
    }

    pub(crate) fn request(&self, cancel: &Cancel) -> RunRequest {
        let mut request = RunRequest::default();
        request.pattern.clone_from(&self.pattern);
        request.timeout = self.timeout;
        request.cancel = cancel.clone();
        request
    }
}
