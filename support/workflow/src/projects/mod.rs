//! Finds the projects under a root, and says of each whether it runs, and why.
//!
//! 1. [`manifests`] walks the tree once, and notes each folder that has a manifest.
//! 2. [`scope`] decides which of those count: not samples, submodules and what `testrig.toml`
//!    excludes, unless a workspace names them.
//! 3. [`suites`] gives each that has tests its runner.
//! 4. [`wrappers`] finds the commands that run other suites, so that none runs twice.

mod manifests;
mod scope;
mod settings;
mod suites;
mod wrappers;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use testrig_model::{Problem, ProblemKind, ProjectKind, RunInfo};
use testrig_runners::detect;

use self::manifests::Manifests;
use self::settings::Settings;
use crate::root::SETTINGS_FILE;
use crate::suite::{Suite, shown_folder};
use crate::{Config, OptionNames};

/// A folder that has a manifest, or that `testrig.toml` names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Project {
    /// Its folder from the root, with `/` between the parts. The root itself is `.`.
    pub path: String,
    /// Its kind, such as `python`, `node` or `dotnet`; `command` for one that settings describe.
    pub kind: String,
    /// The command that runs its tests, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Whether its tests are run, by that command or as part of another project's.
    pub included: bool,
    /// Why, or why not.
    pub reason: String,
}

/// All that a search for projects found.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Projects {
    /// The projects, in the order of their paths.
    pub projects: Vec<Project>,
    /// What kept the search from being complete.
    pub problems: Vec<Problem>,
}

/// It displays as a line for each project: whether it is in, its path, its command, and why.
impl fmt::Display for Projects {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width =
            self.projects.iter().map(|project| project.path.chars().count()).max().unwrap_or(0);
        for project in &self.projects {
            let state = if project.included { "in " } else { "out" };
            let command = project.command.as_ref().unwrap_or(&project.kind);
            let line = format!("{state}  {:width$}  {command}  ({})", project.path, project.reason);
            writeln!(out, "{}", testrig_model::text::one_line(&line))?;
        }
        Ok(())
    }
}

/// What to search, and what the caller says in place of the settings.
#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    /// A real, absolute path.
    pub(crate) root: &'a Path,
    pub(crate) kinds: &'a [Arc<dyn ProjectKind>],
    pub(crate) command: Option<&'a str>,
    pub(crate) results: &'a [String],
    /// Whether `test-cmd` takes the place of the projects in its folder.
    pub(crate) heeds_commands: bool,
    pub(crate) names: OptionNames,
}

#[derive(Default)]
pub(crate) struct Found {
    pub(crate) suites: Vec<Suite>,
    /// The projects that are no suite of their own.
    pub(crate) others: Vec<Project>,
    pub(crate) problems: Vec<Problem>,
}

impl Search<'_> {
    /// # Errors
    ///
    /// If a `testrig.toml` cannot be used.
    pub(crate) fn find(self) -> Result<Found, Problem> {
        let mut config = Config::load(self.root)?;
        if !self.results.is_empty() {
            config.results = self.results.to_vec();
        }
        if !self.heeds_commands {
            config.test_cmd = None;
        }
        let named = match (self.command, &config.test_cmd) {
            (Some(command), _) => Some(RunInfo::new("command", command, self.names.command)),
            (None, Some(command)) if config.projects.is_empty() => {
                Some(RunInfo::new("command", command, SETTINGS_FILE))
            }
            _ => None,
        };
        // One command is all that there is to run, so the tree need not be walked.
        if let Some(info) = named {
            let suite = suites::of_command(self.root, "", info, &config, self.names);
            return Ok(Found { suites: vec![suite], ..Found::default() });
        }
        let mut manifests = Manifests::find(self.root, self.kinds);
        let settings = Settings::read(&mut manifests, config)?;
        let states = scope::decide(&mut manifests, &settings);
        let found = suites::make(&manifests, &settings, states, self.names);
        for suite in &found.suites {
            let run_by = suite.run_by.map(|run_by| found.suites[run_by.wrapper].name());
            tracing::debug!(
                project = suite.name(),
                command = suite.info.command,
                run_by,
                "a suite"
            );
        }
        for other in &found.others {
            tracing::debug!(
                project = other.path,
                kind = other.kind,
                reason = other.reason,
                "no suite"
            );
        }
        Ok(found)
    }

    /// The problem of a search that found no suite.
    pub(crate) fn nothing_found(self, found: &Found) -> Problem {
        let kinds: String =
            self.kinds.iter().map(|kind| format!(", {} projects", kind.name())).collect();
        let message = format!("no test command detected (looked for {}{kinds})", detect::MARKERS);
        let hint = format!("name one with {}, or as test-cmd in testrig.toml", self.names.command);
        let lines =
            found.others.iter().take(20).map(|other| format!("{}: {}\n", other.path, other.reason));
        Problem::new(ProblemKind::Setup, message)
            .with_detail(&lines.collect::<String>())
            .with_hint(hint)
    }
}

impl Found {
    pub(crate) fn into_projects(self) -> Projects {
        let mut projects = Vec::new();
        for suite in &self.suites {
            let marker = &suite.info.chosen_by;
            let reason = match suite.run_by {
                None => format!("from {marker}"),
                Some(run_by) => {
                    let wrapper = &self.suites[run_by.wrapper];
                    let command =
                        format!("`{}` in {}", wrapper.info.command, shown_folder(&wrapper.folder));
                    if run_by.is_certain {
                        format!("from {marker}; {command} runs it")
                    } else {
                        format!("from {marker}; it runs by itself if {command} does not run it")
                    }
                }
            };
            projects.push(Project {
                path: shown_folder(&suite.folder).to_owned(),
                kind: suite.kind.to_owned(),
                command: Some(suite.info.command.clone()),
                included: true,
                reason,
            });
        }
        projects.extend(self.others);
        projects.sort_by(|one, other| one.path.cmp(&other.path));
        Projects { projects, problems: self.problems }
    }
}
