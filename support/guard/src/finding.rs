//! What the guard finds, and how it names a test.

use serde::{Deserialize, Serialize};
use testrig_model::{Outcome, TestResult};

/// What was done to a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// It is gone.
    Deleted,
    /// It was changed, or something that it uses was.
    Edited,
    /// It is still there, but the command or the settings leave it out.
    Deselected,
}

/// A change to what judges the code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What was done.
    pub kind: ChangeKind,
    /// The test's id, or the file where tests cannot be told apart.
    pub test: String,
    /// What changed, in words.
    pub detail: String,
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
