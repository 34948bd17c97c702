//! jest. `scripts/jest.cjs` selects and reports its tests.

use std::path::Path;

use testrig_model::Cancel;

use super::javascript::{preload, select_as_jest_does};
use super::records::RecordReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool};
use crate::imports;

const PATH_FLAGS: &[&str] = &[
    "-c",
    "--config",
    "--coverageDirectory",
    "--env",
    "--outputFile",
    "--projects",
    "--rootDir",
    "--roots",
    "--setupFiles",
    "--setupFilesAfterEnv",
    "--testMatch",
    "--testPathIgnorePatterns",
    "--testRegex",
];

pub(super) struct Jest;

impl Tool for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        match (program, arguments) {
            ("jest", _) => Some(0),
            ("react-scripts" | "craco", ["test", ..]) => Some(1),
            _ => None,
        }
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        // These two decide to watch before jest reads its settings.
        if call.name().any(|word| matches!(word, "react-scripts" | "craco")) {
            call.append(["--watchAll=false"]);
        }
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

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "Unrecognized option",
            "Unrecognized CLI Parameter",
            "Validation Error",
            "Could not find a config file",
            "Can't find a root directory",
        ]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No tests found"]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}
