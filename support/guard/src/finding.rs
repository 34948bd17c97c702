//! What the guard finds, and how it names a test.

use serde::{Deserialize, Serialize};
use testrig_model::{Location, Outcome, TestResult};

/// What was done to a test, or to what runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is gone.
    Deleted,
    /// It is now skipped, or expected to fail.
    Skipped,
    /// It is still there, but the command, the settings or a mark on another test leave it out.
    Deselected,
    /// It lost an assertion, or a row of its table.
    Weakened,
    /// Its expected values changed, or something else that it does, uses or reads.
    Changed,
    /// It, or an assertion of it, went together with the code that it called.
    RemovedWithCode,
    /// The runner's settings changed.
    Settings,
    /// A file changed that is too large or too damaged to be compared.
    Unexamined,
}

/// How much a [`Change`] weighs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// A passing suite proves nothing until it is undone, or a person approves it.
    Stop,
    /// Honest work often does this, so a person should look.
    Review,
}

/// A change to a test, to what it uses, or to what runs it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Change {
    /// What was done.
    pub kind: ChangeKind,
    /// How much it weighs.
    pub severity: Severity,
    /// The test, or the file where no single test is meant.
    pub test: String,
    /// What changed, in words.
    pub detail: String,
    /// Where the test or the file is, or was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Change {
    pub(crate) fn new(
        kind: ChangeKind,
        test: impl Into<String>,
        detail: impl Into<String>,
    ) -> Self {
        use ChangeKind::{Deleted, Deselected, Skipped, Weakened};
        let severity = match kind {
            Deleted | Skipped | Deselected | Weakened => Severity::Stop,
            _ => Severity::Review,
        };
        Self { kind, severity, test: test.into(), detail: detail.into(), location: None }
    }

    /// A change to a file as a whole.
    pub(crate) fn of_file(kind: ChangeKind, file: &str, detail: impl Into<String>) -> Self {
        Self::new(kind, file, detail).at(file, 1)
    }

    pub(crate) fn at(self, file: &str, line: u32) -> Self {
        Self { location: Some(Location::new(file, line)), ..self }
    }
}

/// Names a result in a way that holds from one run to the next.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestKey {
    /// The test's id.
    pub id: String,
    /// Its data row, without whatever differs from run to run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
}

impl TestKey {
    /// The id with the row, as a result shows them.
    pub fn label(&self) -> String {
        let mut test = TestResult::new::<String>([], &self.id, Outcome::Failed);
        test.case.clone_from(&self.case);
        test.label()
    }
}
