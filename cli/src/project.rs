//! The arguments that say which tests are meant, and the orchestrator for them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use testrig_model::{Cancel, ProjectKind, RunRequest};
use testrig_workflow::Orchestrator;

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
    /// Stop each project's tests after this long
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

/// The kinds of project that testrig runs itself, as peers of those that a command runs.
pub(crate) fn kinds() -> [Arc<dyn ProjectKind>; 2] {
    let dotnet = mtp_client::DotnetProjects::new(crate::dotnet::default_options());
    [Arc::new(dotnet), Arc::new(par_test::ParPackages::default())]
}

impl TestArguments {
    /// The root for a call from `start`. A command that was typed runs where it was typed.
    pub(crate) fn root_around(&self, start: &Path) -> PathBuf {
        match self.test_cmd.as_deref().map(str::trim) {
            None | Some("") => testrig_workflow::find_root(start, &kinds()),
            Some(_) => start.to_owned(),
        }
    }

    pub(crate) fn orchestrator(&self, root: &Path) -> Orchestrator {
        Orchestrator::new(root)
            .kinds(&kinds())
            .option_names(testrig_workflow::OptionNames::FLAGS)
            .command(self.test_cmd.as_deref().unwrap_or_default())
            .results(&self.results)
            .remember_failures()
    }

    pub(crate) fn request(&self, root: &Path, cancel: &Cancel) -> RunRequest {
        let mut request = RunRequest::default();
        request.selection.filter =
            self.pattern.as_deref().map(|text| testrig_workflow::pattern_from_root(text, root));
        request.timeout = self.timeout;
        request.cancel = cancel.clone();
        request
    }
}
