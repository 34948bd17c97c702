//! What can go wrong with a loop's own files.

use std::io;
use std::path::{Path, PathBuf};

use testrig_model::{Problem, ProblemKind};

use crate::caller::{Caller, Setting};

/// Why a loop's state could not be read or changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoopError {
    /// The project's folder or its settings cannot be used.
    #[error("{}", .0.message)]
    Project(Box<Problem>),
    /// A file could not be read, written, locked or removed.
    #[error("cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    File {
        /// What was tried, such as `save the loop's state to`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A later release of testrig wrote the file.
    #[error("{} has format version {version}, which is newer than this testrig", path.display())]
    #[non_exhaustive]
    TooNew {
        /// The file.
        path: PathBuf,
        /// Its version.
        version: u64,
    },
    /// The test command itself started this loop, and each would wait for the other.
    #[error("the test command calls `testrig loop` on its own project")]
    Nested,
    /// It was cancelled while it waited for another call, or compared the tests.
    #[error("the cycle was cancelled")]
    Cancelled,
}

impl LoopError {
    /// The error as a problem, with a hint in the caller's terms.
    pub(super) fn into_problem(self, caller: Caller) -> Problem {
        let state_file = caller.name_of(Setting::StateFile);
        let hint = match self {
            Self::Project(problem) => return *problem,
            Self::Cancelled => return Problem::new(ProblemKind::Cancelled, self.to_string()),
            Self::File { .. } => {
                format!(
                    "make its folder exist and be writable, or name another file with {state_file}"
                )
            }
            Self::TooNew { .. } => {
                format!("upgrade testrig, or name another file with {state_file}")
            }
            Self::Nested => {
                format!("name the test runner itself with {}", caller.name_of(Setting::Command))
            }
        };
        Problem::new(ProblemKind::Setup, self.to_string()).with_hint(hint)
    }
    pub(super) fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.to_owned(), source }
    }
}

impl From<testrig_guard::Cancelled> for LoopError {
    fn from(_: testrig_guard::Cancelled) -> Self {
        Self::Cancelled
    }
}

impl From<Problem> for LoopError {
    fn from(problem: Problem) -> Self {
        Self::Project(Box::new(problem))
    }
}

impl From<LoopError> for Problem {
    fn from(error: LoopError) -> Self {
        error.into_problem(Caller::Library)
    }
}
