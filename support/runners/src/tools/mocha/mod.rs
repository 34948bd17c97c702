//! mocha. `scripts/mocha.cjs` selects and reports its tests, and c8 covers them.

use std::path::{Path, PathBuf};

use testrig_model::{Cancel, Problem, ProblemKind};

use super::javascript::{preload, select_by_script, titles_with};
use super::records::RecordReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool};
use crate::{coverage, imports, probe};

const PATH_FLAGS: &[&str] = &[
    "-r",
    "--config",
    "--exclude",
    "--file",
    "--ignore",
    "--import",
    "--loader",
    "--package",
    "--require",
];

pub(super) struct Mocha;

impl Tool for Mocha {
    fn name(&self) -> &'static str {
        "mocha"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        matches!(program, "mocha" | "_mocha" | "ts-mocha").then_some(0)
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.remove(|word| matches!(word, "--watch" | "-w"));
        self.configure_environment(context)
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared {
        if let Some(name) = select_by_script(pattern, call, context) {
            call.remove_option(&["-g", "--grep", "-f", "--fgrep"]);
            // Between slashes, text that has slashes of its own is not taken for flags.
            call.append([format!("--grep=/{}/", titles_with(name))]);
        } else if let Pattern::File(path) | Pattern::Folder(path) | Pattern::InFile(path, _) =
            pattern
        {
            // The path may lie outside those that the call or the settings name.
            call.remove_option(&["--spec"]);
            call.remove_paths(PATH_FLAGS);
            call.append([crate::pattern::as_argument(path)]);
        }
        Ok(())
    }

    fn finish_coverage(&self, context: &LaunchContext) -> Result<(), Problem> {
        let folder = context.task.coverage.as_deref().unwrap_or_default();
        let c8 = find_c8(context)?;
        let raw = format!("--temp-directory={}", context.path("v8"));
        let reports = format!("--reports-dir={folder}");
        let words = [
            &*c8.to_string_lossy(),
            "report",
            "--reporter=lcovonly",
            "--check-coverage=false",
            &raw,
            &reports,
        ];
        let failed = |output: String| {
            Problem::new(ProblemKind::Unreadable, "c8 could not report the coverage")
                .with_detail(&output)
        };
        probe::output(&words, &context.project, &[], &context.cancel).map(drop).map_err(failed)
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_SCRIPT
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        if context.task.coverage.is_some() {
            find_c8(context)?;
            context.set("NODE_V8_COVERAGE", context.path("v8"));
        }
        preload(context)
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(RecordReader::new(context))]
    }

    fn affected(
        &self,
        changed: &[String],
        project: &Path,
        call: &Call<'_>,
        _: &Cancel,
    ) -> Option<Scope> {
        imports::javascript::unaffected(changed, project, call)
    }

    fn rejections(&self) -> &'static [&'static str] {
        &["Not enough arguments following", "Unable to read/parse", "are mutually exclusive"]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No test files found"]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}

fn find_c8(context: &LaunchContext) -> Result<PathBuf, Problem> {
    let project = &context.project;
    let in_package =
        |folder: &Path| which::which_in("c8", Some(folder.join("node_modules/.bin")), project).ok();
    let found = project.ancestors().find_map(in_package).or_else(|| which::which("c8").ok());
    found.ok_or_else(|| coverage::missing_collector("c8", "npm install --save-dev c8"))
}
