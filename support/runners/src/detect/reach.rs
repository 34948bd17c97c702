//! Which other projects' tests a command runs, as a Makefile's or a workspace's `test` does.
//!
//! A [`Reach`] follows the command to the runners and scripts that it calls. The orchestrator asks
//! it which projects those are, so that it does not run them a second time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_commands::makefile::MakeCall;
use testrig_commands::shell::Simple;
use testrig_commands::survey::{Script, Source, Survey};
use testrig_files as files;

use super::Ecosystem;
use crate::tools;

/// Programs that may run any tests, where we cannot see them.
const CONTAINERS: &[&str] = &["docker", "docker-compose", "podman"];

/// How sure it is that a command runs a project's tests. The order is from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Only its results can show.
    Possible,
    /// It calls the project's runner or script.
    Certain,
}

/// What a command can be seen to run.
#[derive(Debug)]
pub struct Reach {
    folder: PathBuf,
    survey: Survey,
    /// Each call of a known runner: its name, and the folders that it runs in or is pointed at.
    calls: Vec<(&'static str, Vec<PathBuf>)>,
}

/// The projects of one ecosystem that a command runs.
#[derive(Debug, Default)]
pub struct Reached {
    /// The folders of the projects that it is run in or pointed at.
    named: HashMap<PathBuf, Certainty>,
    /// The folders below which a runner may find the tests of other projects.
    searched: HashSet<PathBuf>,
    is_all: bool,
}

impl Reached {
    /// Whether the project in `folder` is among them.
    pub fn has(&self, folder: &Path) -> Option<Certainty> {
        if self.is_all {
            return Some(Certainty::Certain);
        }
        let is_searched = || folder.ancestors().any(|above| self.searched.contains(above));
        self.named.get(folder).copied().or_else(|| is_searched().then_some(Certainty::Possible))
    }
}

impl Reach {
    /// Follows `command`, which runs in `folder`.
    pub fn of(command: &str, folder: &Path) -> Self {
        let survey = Survey::of_line(command, folder);
        let mut calls = Vec::new();
        for step in &survey.steps {
            if let Some((tool, _)) = tools::called_by(&step.command) {
                calls.push((tool.name(), targets_of(&step.command)));
            }
        }
        Self { folder: folder.to_owned(), survey, calls }
    }

    /// The projects of `ecosystem` that it runs. `owner` gives the folder of the nearest such
    /// project at or above a path.
    pub fn projects(
        &self,
        ecosystem: &dyn Ecosystem,
        owner: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Reached {
        let mut reached = Reached::default();
        for (_, targets) in self.calls.iter().filter(|(name, _)| ecosystem.runners().contains(name))
        {
            for target in targets {
                if let Some(folder) = owner(target) {
                    reached.named.insert(folder, Certainty::Certain);
                }
                // pytest and jest search the folders below, unless their settings say otherwise.
                if ecosystem.language_of_ids().is_some() {
                    reached.searched.insert(target.clone());
                }
            }
        }
        let steps = &self.survey.steps;
        let conditional: HashSet<&Path> = steps
            .iter()
            .filter(|step| step.source == Source::Conditional)
            .map(|step| &*step.command.folder)
            .collect();
        for script in &self.survey.scripts {
            let file = match (ecosystem.name(), script) {
                ("node", Script::Package { file, script }) if script == "test" => file,
                ("make", Script::Makefile { file, .. }) => file,
                _ => continue,
            };
            let folder = file.parent().unwrap_or(file);
            let certainty =
                if conditional.contains(folder) { Certainty::Possible } else { Certainty::Certain };
            reached.named.insert(folder.to_owned(), certainty);
        }
        // A loop over folders calls make in places that a variable names.
        reached.is_all = ecosystem.name() == "make"
            && steps.iter().any(|step| MakeCall::of(&step.command).is_some());
        reached
    }

    /// The folders in which, or on which, it calls a program that `is_wanted` takes by its words.
    pub fn targets_where(&self, is_wanted: impl Fn(&[&str]) -> bool) -> Vec<PathBuf> {
        let commands = self.survey.steps.iter().map(|step| &step.command);
        commands.filter(|command| is_wanted(&command.values())).flat_map(targets_of).collect()
    }

    /// Whether it calls a known runner anywhere.
    pub fn has_runner(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Whether it calls a known runner in its own folder, and does not only hand on to others.
    pub fn has_own_runner(&self) -> bool {
        let mut own_steps =
            self.survey.steps.iter().filter(|step| step.command.folder == self.folder);
        own_steps.any(|step| tools::called_by(&step.command).is_some())
    }

    /// Whether it may run the tests of `ecosystem` by a way that cannot be followed, such as tox.
    pub fn may_run_unseen(&self, ecosystem: &dyn Ecosystem) -> bool {
        self.survey.steps.iter().any(|step| {
            let program = step.command.program();
            // A program that a variable names is left as written.
            ecosystem.programs().contains(&program)
                || CONTAINERS.contains(&program)
                || program.contains('$')
                || files::Language::of(program)
                    .is_some_and(|own| Some(own) == ecosystem.language_of_ids())
        })
    }

    /// Whether it runs tests that are shell scripts, which no project's own command would.
    pub fn has_shell_tests(&self) -> bool {
        let is_test = |script: &Script| {
            let Script::Shell { file } = script else { return false };
            let in_test_folder = files::shown(file, &self.folder).starts_with("test");
            let runs_a_runner = || {
                Self::of(&shell_words::join(["sh", &files::slashed(file)]), &self.folder)
                    .has_runner()
            };
            in_test_folder && !runs_a_runner()
        };
        self.survey.steps.iter().any(|step| step.command.program() == "bats")
            || self.survey.scripts.iter().any(is_test)
    }
}

/// The paths among a command's arguments, or else its own folder.
fn targets_of(command: &Simple) -> Vec<PathBuf> {
    let mut targets = Vec::new();
    for word in &command.values()[1..] {
        let value = word.rsplit('=').next().unwrap_or(word).trim_end_matches("...");
        let path = files::tidy(&command.folder.join(value));
        // `test` in `cargo test` is no path, even where a folder has that name.
        if !value.is_empty()
            && value != "test"
            && !word.starts_with("--cov")
            && !word.starts_with("--ignore")
            && path.exists()
        {
            targets.push(path);
        }
    }
    if targets.is_empty() {
        targets.push(command.folder.clone());
    }
    targets
}
