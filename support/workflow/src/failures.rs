//! The tests that failed last time.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testrig_files as files;
use testrig_model::{Outcome, Run};

const VERSION: u32 = 1;

/// The ids that failed in the last run of some projects, kept in the user's state folder.
#[derive(Debug)]
pub(crate) struct LastFailures {
    file: PathBuf,
    ids: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    failed: BTreeSet<String>,
}

impl LastFailures {
    /// Those of the projects at these paths. A file that cannot be read holds none.
    pub(crate) fn of(roots: &[impl AsRef<Path>]) -> Self {
        let real = roots
            .iter()
            .map(|it| files::canonical(it.as_ref()).unwrap_or_else(|_| it.as_ref().into()));
        let key = format!("{:?}", real.collect::<BTreeSet<_>>());
        Self::in_file(
            files::user_folder()
                .join("failures")
                .join(format!("{}.json", &blake3::hash(key.as_bytes()).to_hex()[..32])),
        )
    }

    fn in_file(file: PathBuf) -> Self {
        let stored = files::read_text(&file)
            .ok()
            .and_then(|text| serde_json::from_str::<Stored>(&text).ok());
        Self { file, ids: stored.map(|it| it.failed).unwrap_or_default() }
    }

    /// The ids.
    pub(crate) fn ids(&self) -> &BTreeSet<String> {
        &self.ids
    }

    /// Takes the failures of `run`. Unless the run `is_whole` and went well, earlier ones that it
    /// did not reach stay.
    ///
    /// # Errors
    ///
    /// If they cannot be saved.
    pub(crate) fn record(&mut self, run: &Run, is_whole: bool) -> io::Result<()> {
        let mut failed =
            if is_whole && run.problems.is_empty() { BTreeSet::new() } else { self.ids.clone() };
        for test in run.tests.iter().filter(|test| test.outcome == Outcome::Passed) {
            failed.remove(&test.id);
        }
        failed.extend(run.failures().map(|test| test.id.clone()));
        if failed == self.ids {
            return Ok(());
        }
        self.ids.clone_from(&failed);
        self.file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let aside = self.file.with_extension(format!("{}.new", std::process::id()));
        std::fs::write(&aside, serde_json::to_vec(&Stored { version: VERSION, failed })?)?;
        std::fs::rename(aside, &self.file)
    }
}

#[cfg(test)]
mod tests {
    use testrig_model::TestResult;

    use super::*;

    #[test]
    fn version_1_opens_and_a_partial_run_forgets_only_what_passed() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("failures.json");
        std::fs::write(&file, include_str!("samples/failures-1.json")).unwrap();
        let results = [("a", Outcome::Passed), ("c", Outcome::Failed)];
        let run = Run::from_iter(
            results.map(|(name, outcome)| TestResult::new(["s"], name, outcome).into()),
        );
        for (is_whole, wanted) in [(false, &["s::b", "s::c"][..]), (true, &["s::c"])] {
            LastFailures::in_file(file.clone()).record(&run, is_whole).unwrap();
            assert!(LastFailures::in_file(file.clone()).ids().iter().eq(wanted));
        }
    }
}
