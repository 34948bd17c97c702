//! The project's files at one moment: what changed since the last call, and the way to the guard.

use std::time::{Duration, SystemTime};

use testrig_files::{DiskTree, FileTree, Listing};
use testrig_guard::{Guard, Inspection};

use super::baseline::Baseline;
use super::home::Home;
use super::{LoopError, stored};

pub(super) struct ProjectFiles {
    pub(super) listing: Listing,
    pub(super) disk: DiskTree,
}

impl ProjectFiles {
    /// The files just after a run. Those written since it `started` count as its output.
    pub(super) fn after_run(home: &Home, started: SystemTime) -> Self {
        let listing = Listing::take(&home.project, started, &home.state);
        Self { disk: listing.tree(&home.project), listing }
    }

    /// The files when no tests have just run, so that none is taken for their output.
    pub(super) fn at_rest(home: &Home) -> Self {
        const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
        Self::after_run(home, SystemTime::now() + CENTURY)
    }

    pub(super) fn save_listing(&self, home: &Home) -> Result<(), LoopError> {
        let path = home.listing();
        stored::replace(&path, self.listing.to_text().as_bytes())
            .map_err(LoopError::file("write", &path))
    }

    /// The files that changed since the last call. `None` if that left no listing that can be read,
    /// which is not the same as no change: a hook then runs the tests.
    pub(super) fn changes(&self, home: &Home) -> Option<Vec<String>> {
        stored::read(&home.listing()).ok().map(|text| self.listing.changes_since(&text))
    }

    /// Asks the guard something that needs no baseline.
    pub(super) fn inspect<T>(&self, guard: &Guard, ask: impl FnOnce(&Inspection<'_>) -> T) -> T {
        let (answer, _) = self.inspect_against(guard, None, ask);
        answer
    }

    /// Asks the guard, against `baseline`. Also gives why git could not read that, if it could not.
    pub(super) fn inspect_against<T>(
        &self,
        guard: &Guard,
        baseline: Option<&Baseline>,
        ask: impl FnOnce(&Inspection<'_>) -> T,
    ) -> (T, Option<String>) {
        let tree = baseline.map(|baseline| baseline.tree(&self.disk));
        let answer = ask(&Inspection {
            guard,
            files: &self.disk,
            listing: &self.listing,
            // Without a baseline the files are their own, and nothing differs.
            baseline: tree.as_ref().map_or(&self.disk as &dyn FileTree, |tree| tree),
            knows_earlier_code: baseline.is_some_and(|baseline| !baseline.is_late),
        });
        (answer, tree.as_ref().and_then(|tree| tree.error()).map(ToString::to_string))
    }
}
