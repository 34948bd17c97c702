//! The guard's settings, and the entry to a comparison of two trees.

use std::fmt;
use std::sync::Arc;

use testrig_files::FileTree;
use testrig_model::Cancel;

use crate::difference::Difference;
use crate::finding::Change;
use crate::parser::Parser;
use crate::sources::{ParseCache, Sources};
use crate::suite;

/// What was done to the tests between two states of a project: [`Guard::compare`], with no further
/// parser and no way to cancel.
pub fn compare(old: &dyn FileTree, new: &dyn FileTree) -> Vec<Change> {
    // Nobody else holds this guard's flag, so it is never cancelled.
    Guard::default().compare(old, new).unwrap_or_default()
}

/// Compares tests. It starts no process and keeps no state.
#[derive(Clone, Default)]
pub struct Guard {
    pub(crate) parsers: Vec<Arc<dyn Parser>>,
    pub(crate) cancel: Cancel,
}

/// The guard was cancelled before it had looked at everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled while comparing the tests")]
#[non_exhaustive]
pub struct Cancelled;

impl Guard {
    /// Adds a parser for a language that the guard would otherwise compare by token.
    #[must_use]
    pub fn with_parser(mut self, parser: Arc<dyn Parser>) -> Self {
        self.parsers.push(parser);
        self
    }

    /// Makes it stop soon after this flag is raised.
    #[must_use]
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// What was done to the tests of `old`, the gravest first. Additions, moves and repairs are
    /// not listed.
    ///
    /// # Errors
    ///
    /// If it was cancelled.
    pub fn compare(
        &self,
        old: &dyn FileTree,
        new: &dyn FileTree,
    ) -> Result<Vec<Change>, Cancelled> {
        let parsers = ParseCache::of(self);
        let old = Sources::new(old, &parsers);
        let new = Sources::new(new, &parsers);
        let findings = suite::compare(&Difference::between(&old, &new), None);
        self.unless_cancelled(suite::summarised(findings))
    }

    /// What was found after a cancellation is only a part, and must not pass for all.
    pub(crate) fn unless_cancelled<T>(&self, found: T) -> Result<T, Cancelled> {
        match self.cancel.reason() {
            Some(_) => Err(Cancelled),
            None => Ok(found),
        }
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extensions: Vec<&str> = self.parsers.iter().map(|parser| parser.extension()).collect();
        out.debug_struct("Guard").field("parsers", &extensions).finish_non_exhaustive()
    }
}
