//! A test that has not run yet.

use serde::{Deserialize, Serialize};

use crate::result::{id_of, in_project, label_of};
use crate::{LineRange, Location, NamedBy, Outcome, TestResult};

/// One test or data row, as a runner lists it. Its fields mean what those of a [`TestResult`] do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListedTest {
    /// `suite` and `name`, joined by `::`.
    pub id: String,
    /// The project's folder from the root; none for the root itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The path to the test in the tree, outermost first.
    pub suite: Vec<String>,
    /// The test's own name.
    pub name: String,
    /// What tells this data row from the others of its test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The target framework that it is built for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,
    /// Where the name comes from.
    #[serde(default, skip_serializing_if = "NamedBy::is_source")]
    pub named_by: NamedBy,
    /// Where it is declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// All of its lines in that file, if the request asks for them and the syntax shows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<LineRange>,
    /// Its categories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
}

impl ListedTest {
    /// A test with its `id` made from `suite` and `name`, and nothing else known.
    pub fn new<S: Into<String>>(
        suite: impl IntoIterator<Item = S>,
        name: impl Into<String>,
    ) -> Self {
        let suite: Vec<String> = suite.into_iter().map(Into::into).collect();
        let name = name.into();
        Self {
            id: id_of(&suite, &name),
            project: None,
            suite,
            name,
            case: None,
            framework: None,
            named_by: NamedBy::Source,
            location: None,
            range: None,
            categories: Vec::new(),
        }
    }

    /// Moves the test to another place in the tree, and renews its `id`.
    pub fn set_suite(&mut self, suite: Vec<String>) {
        self.id = id_of(&suite, &self.name);
        self.suite = suite;
    }

    /// The `id` with the `project`, the `case` and the `framework`.
    pub fn label(&self) -> String {
        label_of(&self.full_id(), self.case.as_deref(), self.framework.as_deref())
    }

    /// The `id` with the `project` and the `case`: what selects this one data row.
    pub fn row_id(&self) -> String {
        label_of(&self.full_id(), self.case.as_deref(), None)
    }

    /// The `id` with the `project`.
    pub fn full_id(&self) -> String {
        in_project(self.project.as_deref(), &self.id)
    }

    /// The test with an outcome.
    pub fn into_result(self, outcome: Outcome) -> TestResult {
        TestResult {
            id: self.id,
            project: self.project,
            suite: self.suite,
            name: self.name,
            case: self.case,
            framework: self.framework,
            named_by: self.named_by,
            location: self.location,
            categories: self.categories,
            ..TestResult::new::<String>([], "", outcome)
        }
    }
}
