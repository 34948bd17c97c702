//! Asks git what a work tree has changed.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use testrig_files as files;
use testrig_model::{Problem, ProblemKind};

/// A question that git could not answer.
#[derive(Debug, thiserror::Error)]
#[error("cannot compare with `{reference}`: {cause}")]
pub struct GitError {
    reference: String,
    cause: String,
}

impl From<GitError> for Problem {
    fn from(error: GitError) -> Self {
        let hint = "name a commit that this clone has; a shallow clone needs its history fetched";
        Self::new(ProblemKind::Unreadable, error.to_string()).with_hint(hint)
    }
}

/// A work tree, and the commit at which it branched from a reference.
pub(crate) struct Branch<'a> {
    reference: &'a str,
    pub(crate) base: String,
    pub(crate) top: PathBuf,
}

impl<'a> Branch<'a> {
    pub(crate) fn from(reference: &'a str, folder: &Path) -> Result<Self, GitError> {
        let here = Self { reference, base: String::new(), top: folder.into() };
        let base = here.git(&["merge-base", "--end-of-options", reference, "HEAD"])?;
        let top = here.git(&["rev-parse", "--show-toplevel"])?;
        Ok(Self { reference, base: base.trim().into(), top: top.trim_end_matches('\n').into() })
    }

    /// What `git diff` prints for the work tree against the base. `flags` are parted by spaces.
    pub(crate) fn diff(&self, flags: &str) -> Result<String, GitError> {
        let mut arguments = vec!["diff"];
        arguments.extend(flags.split(' '));
        arguments.extend([&*self.base, "--"]);
        self.git(&arguments)
    }

    /// The paths of the untracked files, each followed by a zero byte.
    pub(crate) fn untracked(&self) -> Result<String, GitError> {
        self.git(&["ls-files", "--others", "--exclude-standard", "-z"])
    }

    fn git(&self, arguments: &[&str]) -> Result<String, GitError> {
        let failed = |cause: String| GitError { reference: self.reference.to_owned(), cause };
        let mut git = Command::new("git");
        git.args(["-c", "core.quotePath=false"])
            .args(arguments)
            .current_dir(&self.top)
            .stdin(Stdio::null());
        let output =
            git.output().map_err(|error| failed(format!("git could not start: {error}")))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        // Only `merge-base` fails without a word.
        let complaint = String::from_utf8_lossy(&output.stderr);
        Err(failed(complaint.lines().next().unwrap_or("no commit in common").to_owned()))
    }
}

/// The absolute paths of the files that were added, changed or removed since the work tree around
/// `path` branched from `reference`, whether that is committed or not.
///
/// # Errors
///
/// If git is missing, `path` is in no repository, or the two have no commit in common.
pub(crate) fn changed_files(reference: &str, path: &Path) -> Result<Vec<PathBuf>, GitError> {
    let path = files::canonical(path).unwrap_or_else(|_| path.into());
    let branch =
        Branch::from(reference, path.ancestors().find(|above| above.is_dir()).unwrap_or(&path))?;
    // A submodule with any change in it comes as its folder, whatever git is set to show of it.
    let flags = "--name-only --no-renames --no-relative --ignore-submodules=none -z";
    let names = branch.diff(flags)? + &branch.untracked()?;
    let top = files::canonical(&branch.top).unwrap_or(branch.top);
    Ok(names.split_terminator('\0').map(|name| files::tidy(&top.join(name))).collect())
}
