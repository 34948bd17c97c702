//! An adapter for each test program, or *tool*, that testrig knows.
//!
//! A [`Tool`] recognises its program in a command line, and changes the call so that it reports each
//! test. Its [`Reader`]s turn what the program prints or writes into results, and give them to
//! [`Results`].
//!
//! # Adding a tool
//!
//! 1. Implement [`Tool`] in a new folder here, and list it in [`ALL`]. `bun` is a small one that
//!    reads a JUnit report, `ctest` reads output, and `mocha` has a script of ours report for it.
//! 2. If it is started through another program, as by `bundle exec`, add that to `LAUNCHERS` in
//!    `testrig-commands`. Otherwise the tool is not seen, and its exit code alone decides.
//! 3. In [`detect`](crate::detect), `Ecosystem::candidate` chooses a folder's command, and
//!    `Ecosystem::runners` says whose tests a script runs by calling the tool. A new language needs
//!    a new `Ecosystem`, in that module's `ALL` and `MARKERS`.
//! 4. Record a real run of the three tests that `replay.rs` describes, and list it there.
//! 5. Test the real program in the repository's `tests/runners`, install it in `.ci/toolchains`, and
//!    add it to `docs/run.md`.
//!
//! An engine that runs tests without a command line is no tool. It implements
//! [`Runner`](testrig_model::Runner) and [`ProjectKind`](testrig_model::ProjectKind) in its own crate.

mod bun;
mod cargo;
mod ctest;
mod go;
pub(crate) mod javascript;
mod jest;
mod jvm;
mod mocha;
mod nextest;
pub(crate) mod node;
mod pytest;
pub(crate) mod python;
mod records;
mod unittest;
mod vitest;

use std::path::Path;

use testrig_commands::shell::{Simple, program_name};
use testrig_model::{Cancel, Problem};

use crate::call::Call;
use crate::context::LaunchContext;
use crate::pattern::Pattern;
use crate::plan::PlanError;
use crate::results::Results;
use crate::task::{Scope, Task};

/// The end of a step that prepares a launch.
type Prepared = Result<(), PlanError>;

/// Every tool. Where two recognise a call, the earlier one takes it.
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
    for at in command.program_positions() {
        let program = program_name(words[at]);
        for &tool in ALL {
            if let Some(words_of_name) = tool.recognise(program, &words[at + 1..]) {
                return Some((tool, at + 1 + words_of_name));
            }
        }
    }
    None
}

/// What a runner can do beyond running tests by their ids, which all of them can.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities {
    /// It can also list its tests, collect coverage and follow changes.
    pub(crate) can_list_and_cover: bool,
    /// It takes its task from our script within it, and so also where its call cannot be edited.
    pub(crate) through_environment: bool,
}

impl Abilities {
    const BY_ARGUMENTS: Self = Self { can_list_and_cover: true, through_environment: false };
    const BY_SCRIPT: Self = Self { can_list_and_cover: true, through_environment: true };
}

/// A test program: how to recognise it, how to make it report each test, and how to read that.
pub(crate) trait Tool: Sync {
    /// Its name in messages, and in `Ecosystem::runners`.
    fn name(&self) -> &'static str;

    /// If this is a call of the tool, how many of `arguments` are still part of its name.
    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize>;

    fn abilities(&self) -> Abilities {
        Abilities::default()
    }

    /// Makes a call that we can edit carry out the context's task, report each test, and run all
    /// that it can.
    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared;

    /// Does what it can of the same for calls that we cannot edit.
    fn configure_environment(&self, _: &mut LaunchContext) -> Prepared {
        Ok(())
    }

    /// Whether what it sets in the environment would work with this call's own arguments.
    fn heeds_environment(&self, _: &Call<'_>, _: &LaunchContext) -> bool {
        true
    }

    /// Whether its environment and its readers may be set up for a command that is not known to
    /// call it, in case that does.
    fn is_safe_for_unknown_commands(&self) -> bool {
        true
    }

    /// Narrows the call, or the context's task, to the tests that `pattern` means.
    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared;

    /// Splits a task that one launch cannot do into one for each launch.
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
    fn finish_coverage(&self, _: &LaunchContext) -> Result<(), Problem> {
        Ok(())
    }

    /// The problem that its output shows of a collector of coverage that is not installed.
    fn missing_collector(&self, _output: &str) -> Option<Problem> {
        None
    }

    /// What gets its results. They are made just before the command starts.
    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>>;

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
