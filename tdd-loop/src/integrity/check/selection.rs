//! Checks that what was red is still run, where no test's name can show it.

use testrig_model::{NamedBy, TestResult};

use super::{Check, Finding};
use crate::files;
use crate::integrity::baseline::{DriverFile, Subject};
use crate::integrity::conventions::is_code;
use crate::integrity::outline::UnitKind;
use crate::integrity::{drivers, runs_file};

impl Check<'_, '_> {
    /// A file that did not load must now give results.
    pub(super) fn not_run(&self, file: &str) -> Option<Finding> {
        let run =
            self.run.filter(|run| run.problems.is_empty() && run.failures().next().is_none())?;
        let is_from_it = |test: &TestResult| {
            test.named_by != NamedBy::Source
                || test.suite.first().is_some_and(|suite| files::ends_in(file, suite))
        };
        let had_tests = self.old_text(file).and_then(|text| self.outline(file, text));
        let had_tests =
            had_tests.is_some_and(|it| it.units.iter().any(|unit| unit.kind == UnitKind::Test));
        (had_tests && !run.tests.iter().any(is_from_it))
            .then(|| Finding::Deselected("its tests no longer run".into()))
    }

    pub(super) fn driver(&self) -> Option<Finding> {
        self.snapshot.drivers.iter().find_map(|driver| {
            let file = driver.file();
            let is_guarded_whole =
                self.snapshot.subjects.contains(&Subject::Unnamed { file: file.into() });
            let may_be_tested =
                matches!(driver, DriverFile::Shell { .. }) && !self.snapshot.command.contains(file);
            let (old, new) = (self.old_text(file)?, self.sources.text(file).unwrap_or_default());
            let command = drivers::left_out(driver, old, &new)
                .filter(|_| !is_guarded_whole && !may_be_tested)?;
            Some(Finding::Deselected(format!("{file} no longer runs or heeds `{command}`")))
        })
    }

    pub(super) fn command(&self) -> Option<Finding> {
        let new = &self.run?.runner.as_ref()?.command;
        let is_still_run = |file: &str| runs_file(new, file, self.sources.project);
        let is_dropped = |word: &str| {
            let file = word.trim_start_matches("./");
            self.snapshot.files.contains_key(file) && is_code(file) && !is_still_run(file)
        };
        let command = drivers::left_out_of_command(&self.snapshot.command, new, is_dropped)
            .or_else(|| {
                let scripts = self.snapshot.drivers.iter().map(|driver| driver.file());
                scripts
                    .filter(|_| *new != self.snapshot.command)
                    .find(|file| is_dropped(file))
                    .map(str::to_owned)
            })?;
        Some(Finding::Deselected(format!("the command no longer runs or heeds `{command}`")))
    }
}
