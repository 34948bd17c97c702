//! `cargo test`, and what it shares with nextest.
//!
//! `libtest` reads its output. `pattern` and `binaries` select tests, `metadata` knows the packages,
//! and `source` finds where a test is declared.

mod binaries;
pub(super) mod binary_run;
pub(super) mod libtest;
pub(super) mod metadata;
pub(super) mod pattern;
pub(super) mod source;
mod target;

use std::path::Path;

use testrig_model::Cancel;

use self::libtest::LibtestReader;
use self::metadata::Metadata;
use self::pattern::Narrowing;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Task, Tool};
use crate::coverage::missing_collector;
use crate::task::CargoTargets;

pub(super) const REJECTIONS: &[&str] = &[
    "error: unexpected argument",
    "error: Unrecognized option",
    "error: invalid value",
    "error: a value is required",
    "error: no test target named",
    "error: no library targets",
    "error: no bin target",
    "error: package ID specification",
    "error: manifest path",
    "does not contain this feature",
    "cannot be used with",
    "cannot be used multiple times",
];

/// The flags that choose targets. With any of them, cargo runs no doc test unless that is `--doc`.
const TARGET_FLAGS: &[&str] = &[
    "--all-targets",
    "--bench",
    "--benches",
    "--bin",
    "--bins",
    "--doc",
    "--example",
    "--examples",
    "--lib",
    "--test",
    "--tests",
];

pub(super) struct CargoTest;

impl Tool for CargoTest {
    fn name(&self) -> &'static str {
        "cargo test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        subcommand(program, arguments)
            .filter(|&at| matches!(arguments[at], "test" | "t"))
            .map(|at| at + 1)
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_ARGUMENTS
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        // Quiet output leaves out the names of passing tests.
        call.remove(|word| matches!(word, "-q" | "--quiet"));
        let task = &context.task;
        if let Some(folder) = &task.coverage {
            cover(call, 1, &["llvm-cov", "test"], folder)?;
        } else if !task.list && !call.has(&["--no-fail-fast"]) {
            // Otherwise the first red binary hides all that follow.
            call.append(["--no-fail-fast"]);
        }
        keep_to_packages(call, task);
        if !call.has(TARGET_FLAGS) {
            match task.targets {
                CargoTargets::All => {}
                CargoTargets::Binaries => call.append(["--tests"]),
                CargoTargets::Docs => call.append(["--doc"]),
            }
        }
        if task.list {
            call.pass_on(["--list"]);
        } else if task.keep_output {
            call.pass_on(["--show-output"]);
        }
        if task.targets == CargoTargets::Docs {
            // rustdoc splits a filter at spaces, so an item's name is all that one can hold.
            call.pass_on(task.each_id().filter_map(doc_filter));
        } else if task.list || task.ids.is_some() {
            binaries::run_through_script(call, context)?;
        }
        Ok(())
    }

    /// Doc tests get a launch of their own where tests are selected or covered.
    fn launches(&self, task: &Task, call: &Call<'_>, cancel: &Cancel) -> Vec<Task> {
        if task.list || (task.ids.is_none() && task.coverage.is_none()) {
            return vec![task.clone()];
        }
        let task_for = |targets: CargoTargets| {
            let is_its = |id: &&String| doc_filter(id).is_some() == (targets == CargoTargets::Docs);
            let ids = task.ids.as_ref().map(|ids| ids.iter().filter(is_its).cloned().collect());
            // Only a nightly compiler can measure doc tests.
            Task {
                ids,
                targets,
                coverage: task.coverage.clone().filter(|_| targets != CargoTargets::Docs),
                ..task.clone()
            }
        };
        let has_docs = || {
            Metadata::read(call, cancel).is_some_and(|metadata| {
                metadata.has_doc_tests(call.folder, task.scope.packages.as_deref())
            })
        };
        let mut tasks = Vec::new();
        if !call.has(&["--doc"]) {
            tasks.push(task_for(CargoTargets::Binaries));
        }
        if call.has(&["--doc"]) || (!call.has(TARGET_FLAGS) && (task.ids.is_some() || has_docs())) {
            tasks.push(task_for(CargoTargets::Docs));
        }
        tasks.retain(|task| task.ids.as_ref().is_none_or(|ids| !ids.is_empty()));
        tasks
    }

    fn affected(
        &self,
        changed: &[String],
        project: &Path,
        call: &Call<'_>,
        cancel: &Cancel,
    ) -> Option<Scope> {
        Metadata::read(call, cancel)?.affected(changed, project, call)
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut LaunchContext,
    ) -> Prepared {
        let narrowing = Narrowing::of(pattern, call.folder);
        narrowing.choose_target(call);
        if let Some(filter) = narrowing.filter {
            if narrowing.is_exact {
                call.pass_on(["--exact"]);
            }
            if filter.starts_with('-') {
                call.pass_on(["--"]);
            }
            call.pass_on([filter]);
        }
        Ok(())
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(LibtestReader::new(context))]
    }

    fn rejections(&self) -> &'static [&'static str] {
        REJECTIONS
    }
}

/// The position of cargo's subcommand, after `+toolchain` and global flags.
pub(super) fn subcommand(program: &str, arguments: &[&str]) -> Option<usize> {
    let is_value =
        |at: usize| at > 0 && matches!(arguments[at - 1], "--config" | "--color" | "-C" | "-Z");
    let at =
        (0..arguments.len()).find(|&at| !arguments[at].starts_with(['+', '-']) && !is_value(at))?;
    matches!(program, "cargo" | "cross").then_some(at)
}

/// Has cargo-llvm-cov run the tests, in place of the last `count` words of the call's name.
pub(super) fn cover(call: &mut Call<'_>, count: usize, words: &[&str], folder: &str) -> Prepared {
    let in_cargo_home =
        || std::env::home_dir().is_some_and(|home| home.join(".cargo/bin/cargo-llvm-cov").exists());
    if which::which("cargo-llvm-cov").is_err() && !in_cargo_home() {
        return Err(missing_collector("cargo-llvm-cov", "cargo install cargo-llvm-cov").into());
    }
    call.rename(count, words);
    call.remove(|word| word == "--no-fail-fast");
    // It then runs every test and reports whatever they do. Their own lines still show a failure.
    call.append(["--ignore-run-fail", "--lcov", "--output-path", &format!("{folder}/cargo.info")]);
    Ok(())
}

/// Replaces the call's own choice of packages with the task's.
pub(super) fn keep_to_packages(call: &mut Call<'_>, task: &Task) {
    if let Some(packages) = &task.scope.packages {
        call.remove(|word| matches!(word, "--workspace" | "--all"));
        call.remove_option(&["-p", "--package", "--exclude"]);
        call.append(packages.iter().flat_map(|package| ["-p", package]));
    }
}

/// What rustdoc must be given to run the doc test with this id; `None` for any other test.
fn doc_filter(id: &str) -> Option<&str> {
    let (file, item) = id.split_once("(doc)")?.0.split_once("::")?;
    Some(item.split_whitespace().next().unwrap_or(testrig_files::file_name(file)))
}
