//! Checks the command and the settings, for what the red tests' own results cannot show.

use testrig_files as files;
use testrig_model::{NamedBy, Outcome, ProblemKind, Run, TestResult};

use super::{Check, Finding};
use crate::baseline::{DriverFile, RedTest, Subject};
use crate::conventions::is_code;
use crate::outline::UnitKind;
use crate::settings::Settings;
use crate::{capture, drivers, runs_file};

impl Check<'_, '_> {
    /// A file that did not load must now give results.
    pub(super) fn not_run(&self, file: &str) -> Option<Finding> {
        let run = self.clean_run()?;
        let names = self.test_names(file);
        let is_from_it = |test: &TestResult| {
            test.suite.first().is_some_and(|suite| files::ends_in(file, suite))
                || names.iter().any(|name| may_be(test, name))
        };
        (!names.is_empty() && !run.tests.iter().any(is_from_it))
            .then(|| Finding::Deselected("its tests no longer run".into()))
    }

    /// Nor may a new filter keep some of its tests from ever being seen red.
    pub(super) fn filtered_out(&self, file: &str) -> Option<Finding> {
        let run = self.clean_run()?;
        let filter = self.snapshot.settings.new_filter(self.settings())?;
        let has_run = |name: &String| {
            run.tests.iter().any(|test| test.outcome == Outcome::Passed && may_be(test, name))
        };
        let name = self.test_names(file).into_iter().find(|name| !has_run(name))?;
        Some(Finding::Deselected(format!(
            "the settings gained `{filter}`, and `{name}` did not run"
        )))
    }

    pub(super) fn stand_in(&self) -> Option<Finding> {
        let setting = self.snapshot.settings.new_stand_in(self.settings())?;
        Some(Finding::Edited(format!("the runner's settings gained `{setting}`")))
    }

    /// Runners give one test different ids, as unittest and pytest do.
    pub(super) fn under_another_runner(&self, red: &RedTest) -> Option<Finding> {
        let is_other = |run: &&Run| {
            run.runner.as_ref().is_some_and(|runner| runner.command != self.snapshot.command)
        };
        let run = self.run.filter(is_other).filter(|_| red.key.case.is_none())?;
        let is_in_its_file = |test: &TestResult| {
            let places = capture::places_of(test, self.sources);
            matches!(&places[..], [(file, _)] if red.places.iter().any(|(own, _)| own == file))
        };
        let namesakes = run
            .tests
            .iter()
            .filter(|test| test.name == red.name && test.suite.last() == red.suite.last());
        let namesakes: Vec<&TestResult> = namesakes.collect();
        matches!(namesakes[..], [test] if test.full_id() != red.key.id && test.outcome == Outcome::Passed && is_in_its_file(test))
            .then_some(Finding::Moved)
    }

    fn settings(&self) -> &Settings {
        self.settings.get_or_init(|| Settings::of(self.sources))
    }

    fn clean_run(&self) -> Option<&Run> {
        self.run.filter(|run| run.problems.is_empty() && run.failures().next().is_none())
    }

    fn test_names(&self, file: &str) -> Vec<String> {
        let outline = self.sources.text(file).and_then(|text| self.outline(file, &text));
        let units = outline.iter().flat_map(|outline| &outline.units);
        units
            .filter(|unit| unit.kind == UnitKind::Test)
            .flat_map(|unit| unit.names.clone())
            .collect()
    }

    pub(super) fn driver(&self) -> Option<Finding> {
        self.snapshot.drivers.iter().find_map(|driver| {
            let file = driver.file();
            let is_guarded_whole =
                self.snapshot.subjects.contains(&Subject::Unnamed { file: file.into() });
            let may_be_tested =
                matches!(driver, DriverFile::Shell { .. }) && !self.snapshot.command.contains(file);
            let old = self.old_text(file)?;
            let new = self.sources.text(file).unwrap_or_default();
            let command = drivers::left_out(driver, old, &new)
                .filter(|_| !is_guarded_whole && !may_be_tested)?;
            Some(Finding::Deselected(format!("{file} no longer runs or heeds `{command}`")))
        })
    }

    pub(super) fn command(&self) -> Option<Finding> {
        // A command that cannot start is a typing error, and passes nothing.
        let run = self
            .run
            .filter(|run| run.problems.iter().all(|problem| problem.kind != ProblemKind::Setup))?;
        let new = &run.runner.as_ref()?.command;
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

/// Whether a result may come from the test that is declared as `name`.
fn may_be(test: &TestResult, name: &str) -> bool {
    test.named_by != NamedBy::Source
        || test.name == name
        || test.suite.iter().any(|group| group == name)
}
