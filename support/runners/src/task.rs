//! What one launch of a command is to do. Our scripts within the runners read it as JSON.

use std::collections::BTreeSet;

use serde::Serialize;

/// Paths are slashed, from the project.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Task {
    /// List the tests, and run none.
    pub(crate) list: bool,
    /// Run only these tests. An id may have a row after it, or be that of a group.
    pub(crate) ids: Option<BTreeSet<String>>,
    /// Run only the tests with this text in their id, for pytest. For go, the expression that a pattern gave.
    pub(crate) text: Option<String>,
    #[serde(flatten)]
    pub(crate) scope: Scope,
    /// The folder for reports of coverage, if it is to be collected.
    pub(crate) coverage: Option<String>,
    pub(crate) keep_output: bool,
    #[serde(skip)]
    pub(crate) targets: CargoTargets,
}

/// The files or packages that a launch keeps to. Each runner heeds the fields that it has set.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Scope {
    /// Load only these files of tests, and for JavaScript those in these folders.
    pub(crate) files: Option<BTreeSet<String>>,
    /// Leave these files out, since no change reaches them.
    pub(crate) unaffected: Vec<String>,
    /// Let the runner's own graph of imports say which files of tests these reach.
    pub(crate) changed: Option<Vec<String>>,
    /// Run these files of tests whatever that graph says.
    pub(crate) always: Vec<String>,
    /// Test only these Go or Cargo packages.
    #[serde(skip)]
    pub(crate) packages: Option<Vec<String>>,
    /// How many packages that leaves out.
    #[serde(skip)]
    pub(crate) packages_left_out: usize,
}

/// cargo cannot choose among doc tests and other tests in one launch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum CargoTargets {
    #[default]
    All,
    Binaries,
    Docs,
}

impl Task {
    /// Whether it only asks for all tests to be run, which a tool does without being told.
    pub(crate) fn is_plain_run(&self) -> bool {
        !self.list
            && self.ids.is_none()
            && self.coverage.is_none()
            && self.scope == Scope::default()
    }

    /// Its ids, if it has any.
    pub(crate) fn each_id(&self) -> impl Iterator<Item = &str> {
        self.ids.iter().flatten().map(String::as_str)
    }

    /// The task as several, with at most `size` ids each, for a runner that takes them in one argument.
    pub(crate) fn in_batches(&self, size: usize) -> Vec<Self> {
        let ids: Vec<&String> = self.ids.iter().flatten().collect();
        if ids.len() <= size {
            return vec![self.clone()];
        }
        let of_batch = |batch: &[&String]| Self {
            ids: Some(batch.iter().copied().cloned().collect()),
            ..self.clone()
        };
        ids.chunks(size).map(of_batch).collect()
    }
}
