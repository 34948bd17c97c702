//! The runner that a loop has unless it is given another.

use std::path::PathBuf;

use testrig_model::{EventSink, RunRequest, Runner};
use testrig_workflow::Orchestrator;

/// Runs a project's tests through its own commands: pytest, `cargo test`, `npm test` and so on.
///
/// The command is the one given here, or else the one in `testrig.toml`. Without either, every
/// suite in the folder and below it runs, each by the command that its files point to. They are
/// found anew for each run.
///
/// ```no_run
/// use tdd_loop::{CommandRunner, Run, RunRequest, Runner};
///
/// let mut run = Run::default();
/// CommandRunner::new("path/to/project").run(&RunRequest::default(), &mut run);
/// for test in run.failures() {
///     println!("{} failed: {:?}", test.label(), test.message);
/// }
/// ```
#[derive(Clone, Debug)]
pub struct CommandRunner(Orchestrator);

impl CommandRunner {
    /// A runner for the project in this folder. Folders above it are not searched.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self(Orchestrator::new(project))
    }

    /// Runs this bash command line. A blank one changes nothing.
    #[must_use]
    pub fn command(self, line: impl Into<String>) -> Self {
        Self(self.0.command(line))
    }

    /// Takes the results from the reports that the command writes to these globs, which are
    /// relative to the project. Each glob must match a report that the run wrote.
    #[must_use]
    pub fn results<G: Into<String>>(self, globs: impl IntoIterator<Item = G>) -> Self {
        Self(self.0.results(globs))
    }

    /// Adds a runner for a kind of project that has no command here. `marker` is the file that
    /// shows this project to be one. It is used if no command is named or detected.
    #[must_use]
    pub fn or_else(self, marker: impl Into<String>, runner: impl Runner + 'static) -> Self {
        Self(self.0.or_else(marker, runner))
    }
}

impl Runner for CommandRunner {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.0.run(request, events);
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.0.list(request, events);
    }

    fn can_select(&self) -> bool {
        self.0.can_select()
    }

    fn can_list(&self) -> bool {
        self.0.can_list()
    }

    fn can_cover(&self) -> bool {
        self.0.can_cover()
    }

    fn can_follow_changes(&self) -> bool {
        self.0.can_follow_changes()
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.0.inputs()
    }
}
