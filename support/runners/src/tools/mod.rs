//! The test runners that testrig knows. To add one, implement [`Tool`] and list it in [`ALL`].

mod bun;
mod cargo;
mod ctest;
mod go;
mod go_output;
mod javascript;
mod jest;
mod jvm;
mod libtest;
mod mocha;
mod nextest;
mod node;
mod pytest;
mod pytest_report;
mod records;
mod unittest;
mod unittest_output;

use std::io;

use testrig_commands::shell::{Simple, program_name};

use super::call::Call;
use super::pattern::Pattern;
use super::results::Results;
use super::workspace::Workspace;

pub(crate) static ALL: &[&dyn Tool] = &[
    &pytest::Pytest,
    &unittest::Unittest,
    &cargo::CargoTest,
    &nextest::Nextest,
    &go::GoTest,
    &jest::Jest,
    &jest::Vitest,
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
        let (program, rest) = (program_name(words[at]), &words[at + 1..]);
        ALL.iter().find_map(|tool| Some((*tool, at + 1 + tool.recognise(program, rest)?)))
    })
}

/// A test runner: how to spot it, how to make it report each test, and how to read that.
pub(crate) trait Tool: Sync {
    fn name(&self) -> &'static str;

    /// If this is a call of the tool, how many of `arguments` are still part of its name.
    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize>;

    /// Makes a call that we can edit report each test, and run all that it can.
    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()>;

    /// Does what it can of the same for calls that we cannot edit.
    fn ask_through_environment(&self, _: &mut Workspace) -> io::Result<()> {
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

    /// Narrows the call to the tests that `pattern` means.
    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()>;

    /// Made just before the command starts.
    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader>;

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

/// Recognises `python [flags] -m module` and `coverage run -m module`.
fn python_module(program: &str, arguments: &[&str], module: &str) -> Option<usize> {
    let at = arguments.windows(2).position(|pair| pair == ["-m", module])?;
    matches!(program, "python" | "coverage").then_some(at + 2)
}

/// Bytecode is checked by a file's size and its time in whole seconds, so that after a quick edit
/// Python would run the old code.
fn forbid_bytecode(workspace: &mut Workspace) {
    workspace.set("PYTHONDONTWRITEBYTECODE", "1");
}

/// A duration from the seconds that a runner printed.
fn seconds(text: &str) -> Option<std::time::Duration> {
    std::time::Duration::try_from_secs_f64(text.trim().trim_end_matches('s').parse().ok()?).ok()
}
