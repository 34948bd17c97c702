//! cargo-nextest. It selects tests by its filter expressions, and `output` reads its status lines.

mod output;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use testrig_model::Cancel;

pub(super) use self::output::NextestReader;
use super::cargo::metadata::Metadata;
use super::cargo::pattern::Narrowing;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool, cargo};

/// Options of `run` that `list` refuses, with a value and without one.
const RUN_OPTIONS: &[&str] = &[
    "-j",
    "--failure-output",
    "--final-status-level",
    "--jobs",
    "--max-fail",
    "--message-format",
    "--no-tests",
    "--retries",
    "--show-progress",
    "--status-level",
    "--stress-count",
    "--stress-duration",
    "--success-output",
    "--test-threads",
];
const RUN_FLAGS: &[&str] = &[
    "--fail-fast",
    "--ff",
    "--hide-progress-bar",
    "--nff",
    "--no-capture",
    "--no-fail-fast",
    "--nocapture",
];
/// One expression is one argument, and nextest reads it recursively.
const TESTS_PER_EXPRESSION: usize = 100;

pub(super) struct Nextest;

impl Tool for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        let at = cargo::subcommand(program.trim_end_matches("-nextest"), arguments)?;
        matches!(arguments[at..], ["nextest", "run" | "r", ..]).then_some(at + 2)
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_ARGUMENTS
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        let task = &context.task;
        cargo::keep_to_packages(call, task);
        if task.list {
            context
                .provide(output::ROOTS, &serde_json::json!(binaries(call, context)).to_string())?;
            call.rename(1, &["list"]);
            call.remove_option(RUN_OPTIONS);
            call.remove(|word| RUN_FLAGS.contains(&word));
            call.append(["--message-format=human"]);
            // A run reports the ignored tests as skipped, so they are listed too.
            if !call.has(&["--run-ignored"]) {
                call.append(["--run-ignored=all"]);
            }
            return Ok(());
        }
        call.remove_option(&["--status-level", "--failure-output"]);
        if let Some(folder) = &task.coverage {
            cargo::cover(call, 2, &["llvm-cov", "nextest"], folder)?;
        } else if !call.has(&["--no-fail-fast", "--nff", "--fail-fast", "--ff", "--max-fail"]) {
            call.append(["--no-fail-fast"]);
        }
        if task.ids.is_some() {
            select_ids(call, context);
        }
        self.configure_environment(context)
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        context.set("NEXTEST_STATUS_LEVEL", "skip");
        context.set("NEXTEST_FAILURE_OUTPUT", "immediate");
        if context.task.keep_output {
            context.set("NEXTEST_SUCCESS_OUTPUT", "immediate");
        }
        Ok(())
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
        let Some(filter) = &narrowing.filter else { return Ok(()) };
        let mut choices = vec![format!(
            "test({}{})",
            if narrowing.is_exact { '=' } else { '~' },
            literal(filter)
        )];
        // An id starts with the binary's, which may itself hold one `::`. The binary is left out
        // of the expression, since naming one that does not exist is an error.
        for (at, _) in filter.match_indices("::").take(2).filter(|(at, _)| at + 2 < filter.len()) {
            choices.push(format!("test(={})", literal(&filter[at + 2..])));
        }
        call.append(["-E".to_owned(), choices.join(" | ")]);
        Ok(())
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(NextestReader::new(context))]
    }

    fn rejections(&self) -> &'static [&'static str] {
        cargo::REJECTIONS
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["error: no tests to run"]
    }
}

/// The root source file of each test binary, by nextest's name for it.
fn binaries(call: &Call<'_>, context: &LaunchContext) -> HashMap<String, PathBuf> {
    let mut roots = HashMap::new();
    // Without it, nextest fails before it lists or runs anything, and says why.
    for package in
        Metadata::read(call, &context.cancel).iter().flat_map(|metadata| &metadata.packages)
    {
        for target in &package.targets {
            roots.insert(package.binary_id(target), target.src_path.clone());
        }
    }
    roots
}

fn select_ids(call: &mut Call<'_>, context: &LaunchContext) {
    let binaries = binaries(call, context);
    let mut tests: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for id in context.task.each_id() {
        // A binary's name may hold one `::` itself, so `a::b::c` is `c` of `a::b` or `b::c` of `a`.
        for (at, _) in
            id.match_indices("::").take(2).filter(|(at, _)| binaries.contains_key(&id[..*at]))
        {
            tests.entry(&id[..at]).or_default().push(format!("test(={})", literal(&id[at + 2..])));
        }
    }
    // Several expressions add to each other, and so would the call's own.
    call.remove_option(&["-E", "--filterset", "--filter-expr"]);
    call.append(["-E", "none()"]);
    for (binary, tests) in tests {
        for batch in tests.chunks(TESTS_PER_EXPRESSION) {
            call.append([
                "-E".to_owned(),
                format!("binary_id(={}) & ({})", literal(binary), batch.join(" | ")),
            ]);
        }
    }
}

fn literal(text: &str) -> String {
    text.replace('\\', r"\\").replace(')', r"\)").replace(',', r"\,")
}
