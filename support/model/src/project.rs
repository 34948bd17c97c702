//! One project among several, and kinds of project that bring a runner of their own.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Declaration, RunInfo, Runner, Status, Summary, seconds};

/// How the suite of one project ended, in a run of several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProjectResult {
    /// The project's folder from the root; none for the root itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// What ran it.
    pub runner: RunInfo,
    /// How it ended.
    pub status: Status,
    /// Its results, counted.
    pub summary: Summary,
    /// How long its command took.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "seconds")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<f64>"))]
    pub duration: Option<Duration>,
}

impl ProjectResult {
    /// The result of a project whose command was not timed.
    pub fn new(project: Option<String>, runner: RunInfo, status: Status, summary: Summary) -> Self {
        Self { project, runner, status, summary, duration: None }
    }
}

/// A kind of project whose tests a [`Runner`] of its own runs, and no command line.
pub trait ProjectKind: Send + Sync {
    /// Its name, as in [`RunInfo::name`].
    fn name(&self) -> &'static str;

    /// The subcommand of `testrig` that runs such a project alone, as in `par test`.
    fn command(&self) -> &'static str;

    /// Whether a file of this name makes its folder such a project.
    fn is_manifest(&self, file_name: &str) -> bool;

    /// The manifests of the projects that this one holds, as a solution does. Paths are absolute.
    fn members(&self, _manifest: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether the project may have tests of its own. When unsure, it has.
    fn may_have_tests(&self, manifest: &Path) -> bool;

    /// Whether two such projects may write to the same files as they build, and so must take turns.
    fn shares_builds(&self) -> bool {
        false
    }

    /// Whether a program's arguments, as in `["dotnet", "test"]`, run tests of this kind.
    fn is_run_by(&self, words: &[&str]) -> bool;

    /// The tests that `text` declares, if this kind has a parser for the file at the slashed `path`.
    fn declarations(&self, _path: &str, _text: &str) -> Option<Vec<Declaration>> {
        None
    }

    /// The runner for these manifests. Its events give paths from `folder`.
    fn runner(&self, folder: &Path, manifests: &[PathBuf]) -> Box<dyn Runner>;
}
