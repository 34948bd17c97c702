//! A test that has not run yet.

use serde::{Deserialize, Serialize};

use crate::result::{id_of, with_case};
use crate::{Location, NamedBy, Outcome, TestResult};

/// One test or data row, as a runner lists it. Its fields mean what those of a [`TestResult`] do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListedTest {
    /// `suite` and `name`, joined by `::`.
    pub id: String,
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
        let (suite, name) = (suite.into_iter().map(Into::into).collect::<Vec<_>>(), name.into());
        let (case, framework, named_by, location, categories) = Default::default();
        Self {
            id: id_of(&suite, &name),
            suite,
            name,
            case,
            framework,
            named_by,
            location,
            categories,
        }
    }

    /// The `id` with the `case` and the `framework`.
    pub fn label(&self) -> String {
        let label = with_case(&self.id, self.case.as_deref());
        self.framework.as_ref().map(|framework| format!("{label} [{framework}]")).unwrap_or(label)
    }

    /// The test with an outcome.
    pub fn into_result(self, outcome: Outcome) -> TestResult {
        let Self { id, suite, name, case, framework, named_by, location, categories } = self;
        let blank = TestResult::new::<String>([], "", outcome);
        TestResult { id, suite, name, case, framework, named_by, location, categories, ..blank }
    }
}
