//! What a branch has done to the tests: the guard, on the merge base and the work tree.

use std::path::Path;

use testrig_files::{DiskTree, GitTree, git_command, git_output};
use testrig_guard::{Change, Guard, Severity};
use testrig_model::{Problem, ProblemKind};

use crate::git::Branch;
use crate::project_folder;

/// Where a main branch is looked for, in this order.
const MAIN_BRANCHES: &[&str] = &["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/// The changes to the tests since a work tree branched from a reference, committed or not.
#[derive(Clone, Debug, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BranchChanges {
    /// The reference.
    pub reference: String,
    /// The commit at which the work tree branched from it.
    pub merge_base: String,
    /// The changes, the gravest first.
    pub changes: Vec<Change>,
}

impl BranchChanges {
    /// Compares the files under `root`. Without a reference it takes the base of the pull request
    /// that is being built, or else the main branch. It runs no test.
    ///
    /// # Errors
    ///
    /// If git cannot give the merge base, or the guard was cancelled.
    pub fn since(reference: Option<&str>, root: &Path, guard: &Guard) -> Result<Self, Problem> {
        let root = project_folder(root)?;
        let reference = match reference {
            Some(reference) => reference.to_owned(),
            None => default_reference(&root)?,
        };
        let branch = Branch::from(&reference, &root)?;
        let merge_base = branch.base.clone();
        let disk = DiskTree::of(&root);
        let base = GitTree::of(&merge_base, &disk).map_err(|error| {
            Problem::new(
                ProblemKind::Unreadable,
                format!("cannot read the commit {merge_base}: {error}"),
            )
        })?;
        let changes = guard.compare(&base, &disk);
        let changes =
            changes.map_err(|error| Problem::new(ProblemKind::Cancelled, error.to_string()))?;
        Ok(Self { reference, merge_base, changes })
    }

    /// How many of the changes have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.changes.iter().filter(|change| change.severity == severity).count()
    }
}

/// `HEAD` is no last resort: in a clone of one branch it would find nothing, and pass.
fn default_reference(root: &Path) -> Result<String, Problem> {
    let variables = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];
    let mut targets = variables.iter().filter_map(|name| std::env::var(name).ok());
    if let Some(target) = targets.find(|target| !target.is_empty()) {
        return Ok(format!("origin/{target}"));
    }
    let exists = |name: &&&str| {
        git_output(git_command(root).args(["rev-parse", "--verify", name]).spawn()).is_ok()
    };
    MAIN_BRANCHES.iter().find(exists).map(|&name| name.to_owned()).ok_or_else(|| {
        Problem::new(
            ProblemKind::Setup,
            format!("{} has no main branch in git to compare with", root.display()),
        )
        .with_hint("name a branch or a commit")
    })
}
