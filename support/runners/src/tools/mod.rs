//! The test runners that testrig knows. To add one, implement [`Tool`] and list it in [`ALL`].

mod bun;
mod cargo;
mod ctest;
mod go;
pub(crate) mod javascript;
mod jest;
mod jvm;
mod mocha;
mod nextest;
mod node;
mod pytest;
pub(crate) mod python;
mod records;
mod unittest;
mod vitest;

use std::path::Path;

use testrig_commands::shell::{Simple, program_name};
use testrig_model::{Cancel, Problem};

use crate::call::Call;
use crate::pattern::Pattern;
use crate::plan::PlanError;
use crate::results::Results;
use crate::task::{Scope, Task};
use crate::workspace::Workspace;

/// The end of a step that prepares a launch.
type Prepared = Result<(), PlanError>;

pub(crate) static ALL: &[&dyn Tool] = &[
    &pytest::Pytest,
    &unittest::Unittest,
    &cargo::CargoTest,
    &nextest::Nextest,
    &go::GoTest,
    &jest::Jest,
    &vitest::Vitest,
    &mocha::Mocha,
    &node::NodeTest,
    &bun::BunTest,
    &jvm::Maven,
    &jvm::Gradle,
    &ctest::CTest,
];

/// The runner that `command` calls, and the index of the word at which its arguments start.
pub(crate) fn called_by(command: &Simple) -> Option<(&'static dyn Tool, usize)> {
    let words = command.values();
    command.program_positions().into_iter().find_map(|at| {
        let program = program_name(words[at]);
        let rest = &words[at + 1..];
        ALL.iter().find_map(|tool| Some((*tool, at + 1 + tool.recognise(program, rest)?)))
    })
}

/// What a runner can do beyond running tests by their ids, which all of them can.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    /// It can also list its tests, collect coverage and follow changes.
    pub(crate) is_complete: bool,
    /// It takes its task from our script within it, and so also where its call cannot be edited.
    pub(crate) through_environment: bool,
}

impl Abilities {
    const BY_ARGUMENTS: Self = Self { is_complete: true, through_environment: false };
    const BY_SCRIPT: Self = Self { is_complete: true, through_environment: true };
}

/// A test runner: how to spot it, how to make it report each test, and how to read that.
pub(crate) trait Tool: Sync {
    fn name(&self) -> &'static str;

    /// If this is a call of the tool, how many of `arguments` are still part of its name.
    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize>;

    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Makes a call that we can edit carry out the workspace's task, report each test, and run all
    /// that it can.
    fn ask_through_arguments(&self, call: &mut Call<'_>, workspace: &mut Workspace) -> Prepared;

    /// Does what it can of the same for calls that we cannot edit.
    fn ask_through_environment(&self, _: &mut Workspace) -> Prepared {
        Ok(())
    }

    /// Whether asking through the environment goes together with this call's own arguments.
    fn heeds_environment(&self, _: &Call<'_>, _: &Workspace) -> bool {
        true
    }

    /// Whether it may be asked and listened for in a command that is not known to call it.
    fn is_safe_to_ask_blindly(&self) -> bool {
        true
    }

    /// Narrows the call, or the workspace's task, to the tests that `pattern` means.
    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> Prepared;

    /// The tasks of the launches that one task takes.
    fn launches(&self, task: &Task, _: &Call<'_>, _: &Cancel) -> Vec<Task> {
        vec![task.clone()]
    }

    /// What some changed files can reach; `None` for everything. Paths are slashed, from `project`.
    fn affected(
        &self,
        _changed: &[String],
        _project: &Path,
        _: &Call<'_>,
        _: &Cancel,
    ) -> Option<Scope> {
        None
    }

    /// A file whose change would make the test with this id run.
    fn file_of(&self, id: &str, project: &Path) -> Option<String> {
        id.split("::").next().filter(|head| project.join(head).is_file()).map(str::to_owned)
    }

    /// Turns what its collector left into a report in the task's folder, if that is a step of its own.
    fn finish_coverage(&self, _: &Workspace) -> Result<(), Problem> {
        Ok(())
    }

    /// The problem that its output shows of a collector of coverage that is not installed.
    fn missing_collector(&self, _output: &str) -> Option<Problem> {
        None
    }

    /// Made just before the command starts.
    fn readers(&self, workspace: &Workspace) -> Vec<Box<dyn Reader>>;

    /// Texts in its output that mean it refused its arguments or settings.
    fn rejections(&self) -> &'static [&'static str];

    /// Texts in its output that mean it found nothing to run.
    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether every run of it leaves a report, so that success without one is an early exit.
    fn writes_reports(&self) -> bool {
        false
    }

    /// Whether it saves its results on SIGINT but not on SIGTERM.
    fn reports_on_interrupt(&self) -> bool {
        false
    }

    /// Whether its reader turns its output into something that people can read.
    fn prints_for_machines(&self) -> bool {
        false
    }
}

/// Gets a runner's results out of its output or its reports.
pub(crate) trait Reader {
    /// Takes a line of output. Returns text to show in its place, if it is not for people.
    fn line(&mut self, _line: &str, _: &mut Results<'_>) -> Option<String> {
        None
    }

    /// Called every few milliseconds while the command runs.
    fn poll(&mut self, _: &mut Results<'_>) {}

    /// Called when the command has ended.
    fn finish(&mut self, results: &mut Results<'_>);

    /// Equal for readers that would read the same things.
    fn kind(&self) -> &'static str {
        std::any::type_name::<Self>()
    }
}

/// A duration from the seconds that a runner printed.
fn seconds(text: &str) -> Option<std::time::Duration> {
    std::time::Duration::try_from_secs_f64(text.trim().trim_end_matches('s').parse().ok()?).ok()
}
