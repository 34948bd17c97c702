//! One call of MSBuild restores, builds and describes a whole solution.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, UNIX_EPOCH};

use testrig_files::read_text;
use testrig_model::{Problem, ProblemKind};
use testrig_process::{Capture, Job, Lines};

use super::errors::Errors;
use super::{Builder, Description};
use crate::names::shown;
use crate::route::cannot;
use crate::sdk::INSTALL_HINT;

const TARGETS: &str = include_str!("describe.targets");
/// The SDK imports the files in this list last. As a variable, it still takes a project's own.
const IMPORT_LIST: &str = "AfterMicrosoftNETSdkTargets";
/// The one file that the outer build of a project with several frameworks imports likewise.
const OUTER_IMPORT: &str = "CustomAfterMicrosoftCommonCrossTargetingTargets";

/// What came of asking for some projects.
#[derive(Default)]
pub(super) struct Attempt {
    /// One for each project and framework that built, those that were only referred to as well.
    pub(super) descriptions: Vec<Description>,
    pub(super) errors: Errors,
    /// A failure that no error accounts for.
    pub(super) problem: Option<Problem>,
    pub(super) has_failed: bool,
}

impl Builder<'_> {
    pub(super) async fn msbuild(&self, projects: &[PathBuf], restores: bool) -> Attempt {
        let mut attempt = Attempt::default();
        self.call(projects, restores, &mut attempt).await;
        // One project that cannot be restored or loaded keeps MSBuild from building any.
        let is_blocked = |attempt: &Attempt| {
            attempt.descriptions.is_empty()
                && attempt.errors.0.iter().any(|it| !it.is_from_compiler() && it.project.is_some())
                && self.cancel.reason().is_none()
        };
        if projects.len() > 1 && is_blocked(&attempt) {
            let is_sound = |project: &&PathBuf| {
                attempt.errors.0.iter().all(|it| it.project.as_ref() != Some(project))
            };
            let rest: Vec<PathBuf> = projects.iter().filter(is_sound).cloned().collect();
            if !rest.is_empty() && rest.len() < projects.len() {
                self.call(&rest, restores, &mut attempt).await;
            }
            // Some of the rest refer to it.
            if rest.len() > 1 && is_blocked(&attempt) {
                for project in rest.chunks(1).take_while(|_| self.cancel.reason().is_none()) {
                    self.call(project, restores, &mut attempt).await;
                }
            }
        }
        attempt
    }

    async fn call(&self, projects: &[PathBuf], restores: bool, attempt: &mut Attempt) {
        if let Err(problem) = self.try_call(projects, restores, attempt).await {
            (attempt.problem, attempt.has_failed) = (Some(problem), true);
        }
    }

    async fn try_call(
        &self,
        projects: &[PathBuf],
        restores: bool,
        attempt: &mut Attempt,
    ) -> Result<(), Problem> {
        let unwritable = |error| cannot("write to a temporary folder", &error);
        let scratch = tempfile::Builder::new().prefix("testrig-").tempdir().map_err(unwritable)?;
        let command = self.command(projects, restores, scratch.path()).map_err(unwritable)?;
        let name = shown(&self.root.file, self.base);
        self.events.progress(&format!(
            "{} {name}",
            if self.options.no_build { "Reading" } else { "Building" }
        ));
        let (code, output) =
            self.run_tool(command, self.root.folder(), &mut attempt.errors).await?;

        let files = scratch
            .path()
            .read_dir()
            .into_iter()
            .flatten()
            .filter_map(Result::ok)
            .map(|it| it.path());
        let texts = files
            .filter(|it| it.extension().is_some_and(|it| it == "txt"))
            .filter_map(|it| read_text(&it).ok());
        for description in texts.filter_map(|text| Description::parse(&text)) {
            // A project may be built twice, and then only the first time compiles.
            match attempt.descriptions.iter_mut().find(|it| it.is_same_build(&description)) {
                Some(known) if known.compiler_arguments.is_empty() => *known = description,
                Some(_) => {}
                None => attempt.descriptions.push(description),
            }
        }
        attempt.has_failed |= code != 0;
        if code == 0 || !attempt.errors.0.is_empty() || self.cancel.reason().is_some() {
            return Ok(());
        }
        let problem = match output.contains("SDK") {
            true => Problem::new(ProblemKind::Setup, format!("no .NET SDK here can build {name}"))
                .with_hint(format!("{INSTALL_HINT}; a global.json may ask for a certain version")),
            false => Problem::new(
                ProblemKind::Build,
                format!("MSBuild exited with code {code} for {name}"),
            ),
        };
        Err(problem.with_detail(&output))
    }

    fn command(&self, projects: &[PathBuf], restores: bool, scratch: &Path) -> io::Result<Command> {
        let targets = scratch.join("describe.targets");
        let mut file = File::create(&targets)?;
        file.write_all(TARGETS.as_bytes())?;
        // An import that is newer than the outputs would make every project compile again.
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000))?;
        let entry = match self.root.solution.as_ref().filter(|it| it.projects != projects) {
            Some(solution) => {
                let filter = scratch.join("projects.slnf");
                fs::write(&filter, solution.filter(projects))?;
                filter
            }
            None => self.root.file.clone(),
        };

        let (options, mut command) = (self.options, Command::new(self.dotnet));
        command.current_dir(self.root.folder()).arg("msbuild").arg(entry);
        command.args([
            "-nologo",
            "-verbosity:minimal",
            "-consoleLoggerParameters:NoSummary;ForceNoAlign",
        ]);
        command.arg(if options.no_build { "-target:TestrigDescribe" } else { "-target:Build" });
        command.args((restores && !options.no_build).then_some("-restore"));
        command
            .args(options.configuration.iter().map(|it| format!("-property:Configuration={it}")));
        command.args(options.properties.iter().map(|it| format!("-property:{it}")));
        let own = std::env::var(IMPORT_LIST).map(|it| it + ";").unwrap_or_default();
        command.env(IMPORT_LIST, format!("{own}{}", targets.display()));
        command.env(OUTER_IMPORT, std::env::var_os(OUTER_IMPORT).unwrap_or(targets.into()));
        command.env("TestrigDescriptions", scratch).env("MSBUILDTERMINALLOGGER", "off");
        command.env("TestrigFramework", options.framework.as_deref().unwrap_or_default());
        Ok(command)
    }

    /// Runs MSBuild or a compiler, and returns its exit code and the end of its output.
    pub(super) async fn run_tool(
        &self,
        command: Command,
        folder: &Path,
        errors: &mut Errors,
    ) -> Result<(i32, String), Problem> {
        let (mut lines, mut output) = (Lines::default(), Capture::default());
        let mut on_line = |line: &str| {
            errors.line(line, folder);
            output.push(line);
            if let Some((name, _)) = line.split_once(" -> ") {
                self.events.progress(&format!("Built {}", name.trim()));
            }
        };
        let running = Job::new(command).cancel(self.cancel).run(|bytes| {
            self.events.log(bytes);
            lines.push(bytes, &mut on_line);
        });
        let finished = running
            .await
            .map_err(|error| cannot(&format!("start {}", self.dotnet.display()), &error))?;
        lines.finish(on_line);
        Ok((finished.code, output.last_lines(40)))
    }
}
