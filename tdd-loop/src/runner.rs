//! Chooses a project's test command, and runs it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files as files;
use testrig_model::{EventSink, Problem, ProblemKind, RunInfo, RunRequest, Runner};
use testrig_runners::{TestCommand, detect};

use crate::Config;

/// Runs a project's tests through its own command: pytest, `cargo test`, `npm test` and so on.
///
/// The command is the one given here, or else the one in `testrig.toml`, or else the one that the
/// project's files point to. It is chosen anew for each run.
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
#[derive(Clone)]
pub struct CommandRunner {
    project: PathBuf,
    command: Option<String>,
    results: Vec<String>,
    /// Runners for further kinds of project, each with the file that points to it.
    others: Vec<(String, Arc<dyn Runner>)>,
}

impl fmt::Debug for CommandRunner {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("CommandRunner");
        fields
            .field("project", &self.project)
            .field("command", &self.command)
            .finish_non_exhaustive()
    }
}

impl CommandRunner {
    /// A runner for the project in this folder. Folders above it are not searched.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self { project: project.into(), command: None, results: Vec::new(), others: Vec::new() }
    }

    /// Runs this bash command line. A blank one changes nothing.
    #[must_use]
    pub fn command(self, line: impl Into<String>) -> Self {
        Self { command: Some(line.into()).filter(|line| !line.trim().is_empty()), ..self }
    }

    /// Takes the results from the reports that the command writes to these globs, which are
    /// relative to the project. A report that the run did not write does not count.
    #[must_use]
    pub fn results<G: Into<String>>(self, globs: impl IntoIterator<Item = G>) -> Self {
        Self { results: globs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds a runner for a kind of project that has no command here. `marker` is the file that shows
    /// this project to be one. It is used if no command is named or detected.
    #[must_use]
    pub fn or_else(mut self, marker: impl Into<String>, runner: impl Runner + 'static) -> Self {
        self.others.push((marker.into(), Arc::new(runner)));
        self
    }

    /// The runner that takes the place of a command, if one does.
    fn other(&self) -> Option<&dyn Runner> {
        let (_, runner) = self.others.first().filter(|_| self.command.is_none())?;
        let has_no_command = Config::load(&self.project).is_ok_and(|it| it.test_cmd.is_none());
        (has_no_command && detect::candidates(&self.project).is_empty()).then_some(&**runner as _)
    }

    fn try_run(&self, request: &RunRequest, events: &mut dyn EventSink) -> Result<(), Problem> {
        let project = project_folder(&self.project)?;
        let config = Config::load(&project)?;
        let mut request = request.clone();
        request.timeout = request.timeout.or(config.timeout);
        if let Some(other) = self.other() {
            other.run(&request, events);
            return Ok(());
        }
        let info = self.choose(&project, &config)?;
        let globs = if self.results.is_empty() { &config.results } else { &self.results };
        TestCommand::new(project, info).results(globs).run(&request, events);
        Ok(())
    }

    fn choose(&self, project: &Path, config: &Config) -> Result<RunInfo, Problem> {
        let named = self.command.as_ref().map(|command| (command, "--test-cmd"));
        if let Some((command, source)) =
            named.or(config.test_cmd.as_ref().zip(Some("testrig.toml")))
        {
            return Ok(RunInfo::new("command", command, source));
        }
        let mut found = detect::candidates(project).into_iter();
        let first = found.next().ok_or_else(|| {
            Problem::new(
                ProblemKind::Setup,
                format!("no test command detected (looked for {})", detect::MARKERS),
            )
            .with_hint("name one with --test-cmd, or as test-cmd in testrig.toml")
        })?;
        let mut info = RunInfo::new("command", first.command, first.marker);
        info.also_seen =
            found.map(|other| format!("{} ({})", other.command, other.marker)).collect();
        info.also_seen.extend(self.others.iter().map(|(marker, _)| marker.clone()));
        Ok(info)
    }
}

impl Runner for CommandRunner {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        if let Err(problem) = self.try_run(request, events) {
            events.emit(problem.into());
        }
    }

    fn can_select(&self) -> bool {
        self.other().is_some_and(Runner::can_select)
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.other().map(Runner::inputs).unwrap_or_default()
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.other().inspect(|other| other.list(request, events));
    }
}

/// The real path of a project's folder.
pub(crate) fn project_folder(path: &Path) -> Result<PathBuf, Problem> {
    let (cause, hint) = match files::canonical(path) {
        Ok(folder) if folder.is_dir() => return Ok(folder),
        Ok(_) => {
            ("it is a file".to_owned(), "name the project's folder, and the file with --pattern")
        }
        Err(error) => (error.to_string(), "check the path"),
    };
    let message = format!("cannot use {} as the project folder: {cause}", path.display());
    Err(Problem::new(ProblemKind::Setup, message).with_hint(hint))
}
