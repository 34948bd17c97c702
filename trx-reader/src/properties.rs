//! What testrig adds to the JUnit and TRX that it writes, so that reading them loses no name.

use serde::Deserialize;
use testrig_model::{Location, NamedBy, ProblemKind, Reason, TestResult};

/// The name of the property whose value is JSON for [`Extras`].
pub(crate) const NAME: &str = "testrig";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Extras {
    suite: Option<Vec<String>>,
    name: Option<String>,
    case: Option<String>,
    framework: Option<String>,
    named_by: Option<NamedBy>,
    reason: Option<Reason>,
    location: Option<Location>,
    categories: Vec<String>,
    attempts: Vec<testrig_model::Attempt>,
    /// The entry is no test: it stands for a problem, where other readers will notice it.
    pub(crate) problem: Option<ProblemKind>,
}

impl Extras {
    pub(crate) fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    pub(crate) fn apply(&self, test: &mut TestResult) {
        if let Some(name) = &self.name {
            (test.name, test.case) = (name.clone(), self.case.clone());
            test.named_by = self.named_by.unwrap_or_default();
        }
        let suite = self.suite.clone().unwrap_or_else(|| std::mem::take(&mut test.suite));
        test.set_suite(suite);
        test.framework = self.framework.clone().or(test.framework.take());
        test.reason = self.reason.or(test.reason);
        test.location = self.location.clone().or(test.location.take());
        test.attempts.extend_from_slice(&self.attempts);
        test.categories.extend_from_slice(&self.categories);
    }
}
