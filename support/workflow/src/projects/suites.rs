//! Gives each manifest that counts and has tests its runner, and each other one its reason.
//!
//! A manifest first becomes a [`Draft`], whose command can still change. Once the wrappers are known,
//! each draft becomes a [`Suite`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files as files;
use testrig_model::{Account, Expected, Problem, ProblemKind, ProjectKind, RunInfo};
use testrig_runners::TestCommand;
use testrig_runners::detect::{self, Candidate, Ecosystem, Evidence};

use super::manifests::{Kind, Manifests};
use super::scope::{State, runner_of};
use super::settings::Settings;
use super::wrappers::{self, Draft};
use super::{Found, Project};
use crate::root::SETTINGS_FILE;
use crate::suite::{Suite, shown_folder};
use crate::{Config, OptionNames};

struct Drafter<'a> {
    manifests: &'a Manifests<'a>,
    settings: &'a Settings,
    states: Vec<State>,
    drafts: Vec<Draft<'a>>,
    others: Vec<Project>,
}

pub(super) fn make<'a>(
    manifests: &'a Manifests<'a>,
    settings: &'a Settings,
    states: Vec<State>,
    names: OptionNames,
) -> Found {
    let mut drafter =
        Drafter { manifests, settings, states, drafts: Vec::new(), others: Vec::new() };
    drafter.draft_all();
    let Drafter { drafts, mut others, .. } = drafter;
    let mut drafts = wrappers::arrange(manifests, drafts, &mut others);
    let mut problems = give_results(&mut drafts, settings, names);
    let is_alone = drafts.len() == 1;
    let mut suites: Vec<Suite> = drafts
        .into_iter()
        .map(|draft| into_suite(manifests.root, draft, settings, is_alone, names))
        .collect();

    for (folder, config) in &settings.configs {
        let Some(command) = &config.test_cmd else { continue };
        if settings.exclusion_of(&files::join(folder, SETTINGS_FILE)).is_none() {
            let info = RunInfo::new("command", command, SETTINGS_FILE);
            let mut suite = of_command(manifests.root, folder, info, config, names);
            suite.timeout = suite.timeout.or_else(|| settings.timeout(folder));
            suites.push(suite);
        }
    }
    problems.extend(left_over(manifests, settings, &suites, &others));
    Found { suites, others, problems }
}

/// The suite of a command that was named, and not detected.
pub(super) fn of_command(
    root: &Path,
    folder: &str,
    info: RunInfo,
    config: &Config,
    names: OptionNames,
) -> Suite {
    let runner = TestCommand::new(files::tidy(&root.join(folder)), info.clone())
        .results(&config.results)
        .option_names(names);
    Suite {
        folder: folder.to_owned(),
        timeout: config.timeout,
        ..Suite::of_runner("command", info, Arc::new(runner))
    }
}

impl<'a> Drafter<'a> {
    fn draft_all(&mut self) {
        let manifests = self.manifests;
        let rank = |index: usize| {
            let manifest = &manifests.all[index];
            let of_kind = detect::ALL.iter().position(|known| known.name() == manifest.kind.name());
            (&manifest.folder, of_kind.unwrap_or(usize::MAX), &manifest.path)
        };
        let mut order: Vec<usize> = (0..manifests.all.len()).collect();
        order.sort_by_key(|&index| rank(index));

        let mut without_tests = Vec::new();
        for index in order {
            match &self.states[index] {
                State::Own if manifests.evidence(index) == Evidence::NoTests => {
                    without_tests.push(index)
                }
                State::Own => self.draft(index),
                _ => self.note_other(index, None),
            }
        }
        // With no tests in sight, the root's own runner has the last word on whether there are any.
        let is_fallback = |index: &usize| {
            let manifest = &manifests.all[*index];
            manifest.folder.is_empty()
                && (matches!(manifest.kind, Kind::Engine(_))
                    || manifests.candidate(*index).is_some())
        };
        if self.drafts.is_empty()
            && self.settings.configs.iter().all(|(_, config)| config.test_cmd.is_none())
            && let Some(at) = without_tests.iter().position(is_fallback)
        {
            self.draft(without_tests.remove(at));
        }
        for index in without_tests {
            self.note_other(index, Some("it has no tests"));
        }
    }

    fn draft(&mut self, index: usize) {
        match self.manifests.all[index].kind {
            Kind::Command(ecosystem) => match self.manifests.candidate(index) {
                Some(candidate) => self.draft_command(index, ecosystem, candidate),
                None => self.note_other(index, Some("it has no command for tests")),
            },
            Kind::Engine(kind) => self.draft_engine(index, kind),
        }
    }

    fn draft_command(
        &mut self,
        index: usize,
        ecosystem: &'static dyn Ecosystem,
        candidate: Candidate,
    ) {
        let manifests = self.manifests;
        let mut draft = Draft::new(
            manifests,
            index,
            RunInfo::new("command", candidate.command, candidate.marker),
        );
        draft.outranks_make = candidate.outranks_make;
        if self.settings.has_exclusions() {
            // What is excluded must also stay out of a command that would run it along with its own.
            let is_excluded_part = |other: &usize| match self.states[*other] {
                State::Excluded(_, Some(workspace)) => runner_of(&self.states, workspace) == index,
                State::Excluded(_, None) => {
                    ecosystem.language_of_ids().is_some()
                        && manifests.whole_above(*other) == Some(index)
                }
                _ => false,
            };
            let excluded = (0..self.states.len()).filter(is_excluded_part);
            draft.kept_out = excluded.map(|other| manifests.folder_path(other)).collect();
        }
        self.drafts.push(draft);
    }

    /// The manifests of one kind in one folder share a draft, and so one runner.
    fn draft_engine(&mut self, index: usize, kind: &'a dyn ProjectKind) {
        let manifests = self.manifests;
        let manifest = &manifests.all[index];
        let file = manifests.root.join(&manifest.path);
        let members = kind.members(&file);
        let is_its_own = |member: &&PathBuf| {
            let known =
                files::relative(manifests.root, member).and_then(|path| manifests.at_path(&path));
            known.is_none_or(|known| self.states[known] == State::PartOf(index))
        };
        let own: Vec<PathBuf> = members.iter().filter(is_its_own).cloned().collect();
        // A solution stands for its projects only if all of them are its to run.
        let paths = if own.len() == members.len() { vec![file] } else { own };
        if paths.is_empty() {
            return self.note_other(
                index,
                Some("each of its projects is excluded, or is part of another"),
            );
        }
        let is_beside = |draft: &&mut Draft<'_>| {
            draft.folder == manifest.folder && draft.kind.name() == kind.name()
        };
        match self.drafts.last_mut().filter(is_beside) {
            Some(draft) => draft.paths.extend(paths),
            None => {
                let command = format!("testrig {}", kind.command());
                let info = RunInfo::new(kind.name(), command, files::file_name(&manifest.path));
                self.drafts.push(Draft { paths, ..Draft::new(manifests, index, info) });
            }
        }
    }

    /// Lists a manifest that gives no suite. `reason` is for one whose state does not say why.
    fn note_other(&mut self, index: usize, reason: Option<&str>) {
        let manifests = self.manifests;
        let manifest = &manifests.all[index];
        let command = manifests.candidate(index).map(|candidate| candidate.command);
        // Most Makefiles and lists of requirements have nothing to do with tests.
        if command.is_none() && manifest.kind.name() == detect::MAKE.name() {
            return;
        }
        let whole = runner_of(&self.states, index);
        let (included, reason) = match &self.states[whole] {
            State::Own if whole != index => {
                let has_tests = manifests.evidence(whole) != Evidence::NoTests;
                (has_tests, format!("it is part of {}", manifests.all[whole].path))
            }
            State::Own | State::PartOf(_) => (false, reason.unwrap_or_default().to_owned()),
            State::UnderCommand(folder) => (
                false,
                format!("test-cmd is set for {}, and runs in its place", shown_folder(folder)),
            ),
            State::Excluded(glob, _) => (false, format!("testrig.toml excludes `{glob}`")),
            State::Out(reason) => (false, reason.clone()),
        };
        self.others.push(Project {
            path: shown_folder(&manifest.folder).to_owned(),
            kind: manifest.kind.name().to_owned(),
            command: command.filter(|_| whole == index),
            included,
            reason,
        });
    }
}

/// Hands the globs of `results` to the one command in their folder. Without such a command nothing
/// would read those reports, and that is a problem.
fn give_results(drafts: &mut [Draft<'_>], settings: &Settings, names: OptionNames) -> Vec<Problem> {
    let mut account = Account::default();
    for (folder, config) in &settings.configs {
        if config.results.is_empty() || config.test_cmd.is_some() {
            continue;
        }
        let mut launched = drafts.iter_mut().filter(|draft| {
            draft.folder == *folder && draft.run_by.is_none_or(|run_by| !run_by.is_certain)
        });
        let cause = match (launched.next(), launched.next()) {
            (Some(only), None) if matches!(only.kind, Kind::Command(_)) => {
                only.results.clone_from(&config.results);
                continue;
            }
            (Some(only), None) => {
                format!("its {} tests are run by testrig itself, and write none", only.kind.name())
            }
            (Some(_), Some(_)) => "it has several test commands".to_owned(),
            (None, _) => "it has no test command of its own".to_owned(),
        };
        let globs = config.results.join(", ");
        let message = format!(
            "the results of {} cannot be taken from {globs}: {cause}",
            shown_folder(folder)
        );
        let hint = format!(
            "name the command that writes them with {} or in a [[project]] table, or drop `results`",
            names.command
        );
        account.expect_or(
            Expected::Report(files::join(folder, &globs)),
            Problem::new(ProblemKind::Setup, message).with_hint(hint),
        );
    }
    account.close()
}

fn into_suite(
    root: &Path,
    draft: Draft<'_>,
    settings: &Settings,
    is_alone: bool,
    names: OptionNames,
) -> Suite {
    let mut folder = draft.folder;
    let mut info = draft.info;
    let timeout = settings.timeout(&folder);
    let mut suite = match draft.kind {
        Kind::Command(ecosystem) => {
            let path = files::tidy(&root.join(&folder));
            if !draft.kept_out.is_empty()
                && let Some(command) = ecosystem.without(&info.command, &path, &draft.kept_out)
            {
                info.command = command;
            }
            let id_prefix = ecosystem.id_prefix(&path);
            let runner =
                TestCommand::new(path, info.clone()).results(&draft.results).option_names(names);
            Suite {
                language: ecosystem.language_of_ids(),
                id_prefix,
                ..Suite::of_runner(ecosystem.name(), info, Arc::new(runner))
            }
        }
        Kind::Engine(kind) => {
            // A solution need not lie at the top of the one project that it describes.
            if is_alone && kind.shares_builds() {
                info.chosen_by = files::join(&std::mem::take(&mut folder), &info.chosen_by);
            }
            let runner = kind.runner(&files::tidy(&root.join(&folder)), &draft.paths);
            Suite {
                manifests: draft.paths,
                takes_turns: kind.shares_builds(),
                ..Suite::of_runner(kind.name(), info, runner.into())
            }
        }
    };
    suite.folder = folder;
    suite.timeout = timeout;
    suite.has_test_files = draft.evidence == Evidence::TestFiles;
    suite.run_by = draft.run_by;
    suite.only_wraps = draft.only_wraps;
    suite
}

/// The folders that might have held a suite and gave none: those that `[[project]]` tables name,
/// and those that could not be read.
fn left_over(
    manifests: &Manifests<'_>,
    settings: &Settings,
    suites: &[Suite],
    others: &[Project],
) -> Vec<Problem> {
    let mut account = Account::default();
    let mut expect = |folder: &str, message: String, hint: String| {
        account.expect_or(
            Expected::Project(folder.to_owned()),
            Problem::new(ProblemKind::Setup, message).with_hint(hint),
        );
    };
    for named in settings.named.iter().filter(|named| settings.exclusion_of(named).is_none()) {
        let folders = suites
            .iter()
            .map(|suite| &suite.folder)
            .chain(others.iter().filter(|other| other.included).map(|other| &other.path));
        let is_alone_at_root =
            matches!(suites, [only] if files::within(named, &only.info.chosen_by).is_some());
        if !is_alone_at_root
            && !folders.into_iter().any(|folder| files::within(named, folder).is_some())
        {
            let message =
                format!("no tests were found in the [[project]] `{}`", shown_folder(named));
            expect(named, message, "give it a test-cmd, or remove it from testrig.toml".into());
        }
    }
    for (folder, cause) in &manifests.tree.unreadable {
        if settings.exclusion_of(folder).is_none() && settings.command_around(folder).is_none() {
            let line = serde_json::Value::from(globset::escape(folder));
            let hint = format!(
                "make it readable, or leave it out with `exclude = [{line}]` in testrig.toml"
            );
            expect(folder, format!("cannot look for projects in {folder}: {cause}"), hint);
        }
    }
    account.close()
}
