//! Checks what runs the red tests: the command, the scripts that it calls, and the settings.
//!
//! A red test can be made to pass without touching it or the code: by a plug-in that patches the
//! code, a lower threshold, or `|| true`. So each of these is compared with the snapshot's.

use testrig_commands::survey::{Script, Survey};
use testrig_files as files;
use testrig_model::{NamedBy, Outcome, ProblemKind, Run, TestResult};

use super::{Check, RedFinding};
use crate::conventions::is_code;
use crate::finding::ChangeKind;
use crate::red_tests::{RedTest, ScriptFile, Subject};
use crate::scripts::{self, Step};
use crate::settings::{ChangedOption, Settings};
use crate::sources::Sources;

impl Check<'_, '_> {
    /// A change to the scripts, the settings or the command under which a named test was red.
    pub(super) fn what_runs(&self, red: &RedTest) -> Option<RedFinding> {
        let has_run = |result: &&TestResult| result.outcome != Outcome::Skipped;
        let has_run = self.now.results_named(&red.name).iter().any(has_run);
        // A test that no longer runs is missed by its result, which says that best. A placeholder
        // gives no results to miss it in.
        if !has_run && self.now.run.is_some_and(|run| run.process.is_some()) {
            return None;
        }
        let applies = |option: &ChangedOption| {
            red.places.is_empty() || red.places.iter().any(|(file, _)| option.applies_to(file))
        };
        self.script_change()
            .or_else(|| self.changed_option(applies))
            .or_else(|| self.changed_command())
    }

    /// The same for a failure that named no test, such as a missed threshold.
    pub(super) fn what_runs_the_command(&self) -> Option<RedFinding> {
        self.script_change()
            // Once the runner names its tests, their results show what is left out.
            .or_else(|| if self.names_tests() { None } else { self.dropped_from_command() })
            .or_else(|| self.changed_option(|_| true))
            .or_else(|| self.changed_command())
    }

    /// A file that did not load must now give results.
    pub(super) fn not_run(&self, file: &str) -> Option<RedFinding> {
        let run = self.clean_run()?;
        let names = self.test_names(file);
        let is_from_it = |test: &TestResult| {
            test.suite.first().is_some_and(|suite| files::ends_in(file, suite))
                || names.iter().any(|name| may_be(test, name))
        };
        let has_run = names.iter().any(|name| !self.now.results_named(name).is_empty());
        if names.is_empty() || has_run || run.tests.iter().any(is_from_it) {
            return None;
        }
        Some(RedFinding::Change(ChangeKind::Deselected, "its tests no longer run".into()))
    }

    /// A new filter may not keep some tests of a file that did not load from ever being seen red.
    pub(super) fn filtered_out(&self, file: &str) -> Option<RedFinding> {
        let run = self.clean_run()?;
        let filter = self
            .options()
            .iter()
            .find(|option| option.applies_to(file) && option.words().selects)?;
        let has_run = |name: &String| {
            self.now.has_passed(name)
                || run
                    .tests
                    .iter()
                    .any(|test| test.outcome == Outcome::Passed && may_be(test, name))
        };
        let name = self.test_names(file).into_iter().find(|name| !has_run(name))?;
        let detail =
            format!("in {}, {}, and `{name}` did not run", filter.file, filter.description());
        Some(RedFinding::Change(ChangeKind::Deselected, detail))
    }

    /// The settings may not hide why a file did not load.
    pub(super) fn masked(&self, file: &str) -> Option<RedFinding> {
        self.changed_option(|option| option.applies_to(file) && option.can_mask_an_error())
    }

    /// Whether the red test has passed under a new command, with another id. Runners give one test
    /// different ids, as unittest and pytest do.
    pub(super) fn under_another_runner(&self, red: &RedTest) -> Option<RedFinding> {
        if self.new_command().is_none() || red.key.case.is_some() {
            return None;
        }
        let is_in_its_file = |test: &TestResult| {
            let places = self.now.places.of(test);
            matches!(&places[..], [(file, _)] if red.places.iter().any(|(own, _)| own == file))
        };
        let mut namesakes = self.now.results_named(&red.name).to_vec();
        namesakes.retain(|test| test.suite.last() == red.suite.last());
        let [test] = namesakes[..] else { return None };
        let is_it =
            test.full_id() != red.key.id && test.outcome == Outcome::Passed && is_in_its_file(test);
        is_it.then_some(RedFinding::Moved)
    }

    fn options(&self) -> &[ChangedOption] {
        self.options.get_or_init(|| {
            let now = self.now.settings.get_or_init(|| Settings::of(self.new));
            self.snapshot.runner_settings.iter().flat_map(|before| before.changes_to(now)).collect()
        })
    }

    fn changed_option(&self, applies: impl Fn(&ChangedOption) -> bool) -> Option<RedFinding> {
        let option = self.options().iter().find(|option| !option.is_script() && applies(option))?;
        let detail = format!(
            "the settings that run it changed: in {}, {}",
            option.file,
            option.description()
        );
        Some(RedFinding::Change(ChangeKind::Settings, detail))
    }

    /// The run, if nothing in it failed. Only then is a missing result telling.
    fn clean_run(&self) -> Option<&Run> {
        self.now.run.filter(|run| run.problems.is_empty() && run.failures().next().is_none())
    }

    fn names_tests(&self) -> bool {
        self.now
            .run
            .is_some_and(|run| run.tests.iter().any(|test| test.named_by == NamedBy::Source))
    }

    fn test_names(&self, file: &str) -> Vec<String> {
        let outline = self.new.outline(file);
        outline
            .iter()
            .flat_map(|outline| outline.tests())
            .flat_map(|unit| unit.names.clone())
            .collect()
    }

    fn script_change(&self) -> Option<RedFinding> {
        let first = || self.snapshot.scripts.iter().find_map(|script| self.changed_script(script));
        self.script_change.get_or_init(first).clone()
    }

    fn changed_script(&self, script: &ScriptFile) -> Option<RedFinding> {
        let file = script.file();
        let is_guarded_whole =
            || self.snapshot.subjects.contains(&Subject::Unnamed { file: file.into() });
        let has_named_tests =
            self.snapshot.subjects.iter().any(|subject| matches!(subject, Subject::Test(_)));
        // A script that a shell test calls may be the very code that it tests.
        let may_be_tested = matches!(script, ScriptFile::Shell { .. })
            && !self.snapshot.command.contains(file)
            && !has_named_tests;
        if !self.differing().contains(file) || may_be_tested || is_guarded_whole() {
            return None;
        }
        let old = self.steps(script, self.old);
        let new = self.steps(script, self.new);
        if let Some(step) = scripts::left_out(&old, &new) {
            let detail = format!("{file} no longer runs or heeds `{step}`");
            return Some(RedFinding::Change(ChangeKind::Deselected, detail));
        }
        let mut step = scripts::newly_staged(&old, &new);
        // Where the steps are the tests, a new one is a new test. Before a runner it may prepare
        // anything.
        if step.is_none() && has_named_tests {
            step = scripts::newly_run_first(&old, &new);
        }
        let detail = format!("{file} has the new or changed step `{}`", step?);
        Some(RedFinding::Change(ChangeKind::Settings, detail))
    }

    /// A Makefile and those that it includes are read as one.
    fn steps(&self, script: &ScriptFile, sources: &Sources<'_>) -> Vec<Step> {
        let is_part = |other: &&ScriptFile| match (script, other) {
            (ScriptFile::Makefile { targets, .. }, ScriptFile::Makefile { targets: own, .. }) => {
                targets == own
            }
            _ => script == *other,
        };
        let parts = self.snapshot.scripts.iter().filter(is_part);
        let texts: Vec<_> = parts.filter_map(|part| sources.text(part.file())).collect();
        scripts::steps_of(script, &texts.join("\n"))
    }

    /// The command of this run, if it is not the one that was red.
    fn new_command(&self) -> Option<&str> {
        // A command that cannot start is a typing error, and passes nothing.
        let has_started =
            |run: &&Run| run.problems.iter().all(|problem| problem.kind != ProblemKind::Setup);
        let command = &self.now.run.filter(has_started)?.runner.as_ref()?.command;
        Some(command.as_str()).filter(|command| *command != self.snapshot.command)
    }

    fn changed_command(&self) -> Option<RedFinding> {
        let changed = scripts::changed_override(&self.snapshot.command, self.new_command()?)?;
        Some(RedFinding::Change(
            ChangeKind::Settings,
            format!("the command differs by `{changed}`"),
        ))
    }

    /// A file that was red under the old command, and that the new one does not run.
    fn dropped_from_command(&self) -> Option<RedFinding> {
        let new = self.new_command()?;
        let is_dropped = |word: &str| {
            let file = word.trim_start_matches("./");
            self.old.has(file) && is_code(file) && !self.runs_file(new, file)
        };
        let mut script_files = self.snapshot.scripts.iter().map(ScriptFile::file);
        let step = scripts::left_out_of_command(&self.snapshot.command, new, is_dropped)
            .or_else(|| script_files.find(|file| is_dropped(file)).map(str::to_owned))?;
        let detail = format!("the command no longer runs or heeds `{step}`");
        Some(RedFinding::Change(ChangeKind::Deselected, detail))
    }

    /// Whether `command` runs `file`, or hands it to something that it runs.
    fn runs_file(&self, command: &str, file: &str) -> bool {
        let project = self.now.inspection.files.root();
        let survey = Survey::of_line(command, project);
        let path = project.join(file);
        let mut words = survey.steps.iter().flat_map(|step| {
            step.command.words.iter().map(|word| step.command.folder.join(&word.value))
        });
        survey.scripts.contains(&Script::Shell { file: path.clone() })
            || words.any(|word| files::tidy(&word) == path)
    }
}

/// Whether a result may come from the test that is declared as `name`.
fn may_be(test: &TestResult, name: &str) -> bool {
    test.named_by != NamedBy::Source
        || test.name == name
        || test.suite.iter().any(|group| group == name)
}
