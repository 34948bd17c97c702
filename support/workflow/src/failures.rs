//! The tests that have failed and not passed since, kept in the user's state folder.
//!
//! [`Outcomes`] notes the results of a run, and [`LastFailures::record`] updates the stored list from
//! them. A run of only some tests must not make it forget the others.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::{Deserialize, Serialize};
use testrig_files as files;
use testrig_model::{Event, NamedBy, Outcome, RunRequest};

const VERSION: u32 = 1;

/// The failures of the projects that some paths name.
#[derive(Debug)]
pub(crate) struct LastFailures {
    file: PathBuf,
    stored: Stored,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Ids, each with its project.
    failed: BTreeSet<String>,
    /// The labels of the rows that failed, for the tests that have rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    rows: BTreeMap<String, BTreeSet<String>>,
}

/// What a run showed of each test, by its id with its project.
#[derive(Debug, Default)]
pub(crate) struct Outcomes {
    tests: HashMap<String, Vec<(String, Outcome)>>,
    has_problem: bool,
}

impl Outcomes {
    pub(crate) fn note(&mut self, event: &Event) {
        match event {
            // A position names another test in the next run.
            Event::TestFinished(test) if test.named_by != NamedBy::Position => {
                self.tests.entry(test.full_id()).or_default().push((test.label(), test.outcome));
            }
            Event::Problem(_) => self.has_problem = true,
            _ => {}
        }
    }
}

impl LastFailures {
    pub(crate) fn of(paths: &[PathBuf]) -> Self {
        let real = |path: &PathBuf| files::canonical(path).unwrap_or_else(|_| path.clone());
        let key = format!("{:?}", paths.iter().map(real).collect::<BTreeSet<_>>());
        let name = format!("{}.json", &blake3::hash(key.as_bytes()).to_hex()[..32]);
        Self::in_file(files::user_folder().join("failures").join(name))
    }

    /// A file that cannot be read holds none, and the next failure replaces it.
    fn in_file(file: PathBuf) -> Self {
        let text = std::fs::read(&file).map(|bytes| files::decode(&bytes));
        let stored = text.ok().and_then(|text| serde_json::from_str(&text).ok());
        Self { file, stored: stored.unwrap_or(Stored { version: VERSION, ..Stored::default() }) }
    }

    pub(crate) fn ids(&self) -> &BTreeSet<String> {
        &self.stored.failed
    }

    /// Takes the outcomes of a run. A failure stays until it has passed, or until a run that would
    /// have shown it has shown that the test is gone.
    ///
    /// `is_partial` says that tests were left out in a way that `request` does not show, and
    /// `is_one_of_several` that other projects were.
    pub(crate) fn record(
        &self,
        outcomes: &Outcomes,
        request: &RunRequest,
        is_partial: bool,
        is_one_of_several: bool,
    ) -> io::Result<()> {
        let selection = &request.selection;
        let ran_whole_tests = !is_partial
            && !outcomes.has_problem
            && selection.filter().is_none()
            && selection.matching.is_empty()
            && selection.categories.is_empty();
        let ran_everything = ran_whole_tests
            && !is_one_of_several
            && selection.is_everything()
            && request.changed.is_none();

        let mut now = self.stored.clone();
        // First the earlier failures that have passed or are gone go out, then the new ones come in.
        now.failed.retain(|id| {
            let Some(results) = outcomes.tests.get(id) else { return !ran_everything };
            let has_passed = |label: &String| results.contains(&(label.clone(), Outcome::Passed));
            let has_result = |label: &String| results.iter().any(|(own, _)| own == label);
            match now.rows.get_mut(id) {
                // A row's label may hold a value that differs from run to run.
                Some(rows) => {
                    // An id that is not the test's own names one row of it.
                    let is_named = selection.ids.is_empty() || selection.ids.contains(id);
                    let ran_all_rows = ran_whole_tests && is_named;
                    rows.retain(|label| !has_passed(label) && (has_result(label) || !ran_all_rows));
                    !rows.is_empty()
                }
                None => results.iter().all(|(_, outcome)| *outcome != Outcome::Passed),
            }
        });
        for (id, results) in &outcomes.tests {
            for (label, _) in results.iter().filter(|(_, outcome)| *outcome == Outcome::Failed) {
                now.failed.insert(id.clone());
                if label != id {
                    now.rows.entry(id.clone()).or_default().insert(label.clone());
                }
            }
        }
        now.rows.retain(|id, rows| now.failed.contains(id) && !rows.is_empty());
        if now == self.stored { Ok(()) } else { save(&self.file, &now) }
    }
}

fn save(path: &Path, stored: &Stored) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(&serde_json::to_vec(stored)?)?;
    file.commit()
}

#[cfg(test)]
mod tests {
    use testrig_model::Outcome::{Failed, Passed, Skipped};
    use testrig_model::TestResult;

    use super::*;

    /// The ids that are remembered after a run with these results.
    fn after(file: &Path, filter: &str, results: &[(&str, &str, Outcome)]) -> String {
        let mut outcomes = Outcomes::default();
        for &(name, case, outcome) in results {
            let mut test = TestResult::new(["s"], name, outcome);
            test.case = Some(case.to_owned()).filter(|case| !case.is_empty());
            outcomes.note(&test.into());
        }
        let mut request = RunRequest::default();
        if !filter.is_empty() {
            request.selection.matching.push(filter.into());
        }
        LastFailures::in_file(file.into()).record(&outcomes, &request, false, false).unwrap();
        Vec::from_iter(LastFailures::in_file(file.into()).stored.failed).join(" ")
    }

    #[test]
    fn version_1_opens_and_a_failure_stays_until_it_passes_or_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let file = &folder.path().join("failures.json");
        std::fs::write(file, include_str!("samples/failures-1.json")).unwrap();
        assert_eq!(after(file, "x", &[("a", "", Passed), ("c", "[1]", Failed)]), "s::b s::c");
        assert_eq!(after(file, "x", &[("c", "[2]", Passed)]), "s::b s::c");
        assert_eq!(after(file, "", &[("b", "", Skipped), ("c", "[1]", Passed)]), "s::b");
        assert_eq!(after(file, "", &[("c", "[1]", Passed)]), "");
    }
}
