//! vitest. `scripts/vitest.cjs` selects and reports its tests.

use std::path::Path;

use testrig_model::{Cancel, Problem};

use super::javascript::{preload, select_as_jest_does};
use super::records::RecordReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool};
use crate::{coverage, imports};

const PATH_FLAGS: &[&str] =
    &["-c", "-r", "--config", "--dir", "--exclude", "--outputFile", "--project", "--root"];

pub(super) struct Vitest;

impl Tool for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        let has_subcommand = matches!(arguments.first(), Some(&("run" | "watch" | "dev")));
        (program == "vitest").then_some(usize::from(has_subcommand))
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.remove(|word| matches!(word, "--watch" | "-w"));
        preload(context)
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared {
        select_as_jest_does(pattern, call, context, PATH_FLAGS);
        Ok(())
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_SCRIPT
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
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
        imports::javascript::for_own_graph(changed, project, call)
    }

    fn missing_collector(&self, output: &str) -> Option<Problem> {
        let (_, rest) = output.split_once("Cannot find dependency '")?;
        let name = rest.split('\'').next().filter(|name| name.starts_with("@vitest/coverage-"))?;
        Some(coverage::missing_collector(name, &format!("npm install --save-dev {name}")))
    }

    fn rejections(&self) -> &'static [&'static str] {
        &["CACError", "failed to load config from"]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No test files found"]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}
