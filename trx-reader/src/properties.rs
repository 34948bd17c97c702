//! What testrig adds to the JUnit and TRX that it writes, so that reading them loses no name.

use serde::Deserialize;
use testrig_model::{Location, NamedBy, ProblemKind, Reason, TestResult};

/// The name of the property whose value is JSON for [`Extras`].
pub(crate) const NAME: &str = "testrig";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Extras {
    project: Option<String>,
    class_name: Option<String>,
    suite: Option<Vec<String>>,
    name: Option<String>,
    case: Option<String>,
    framework: Option<String>,
    named_by: Option<NamedBy>,
    pub(crate) reason: Option<Reason>,
    location: Option<Location>,
    categories: Vec<String>,
    attempts: Vec<testrig_model::Attempt>,
    /// The entry is no test: it stands for a problem, where other readers will notice it.
    pub(crate) problem: Option<ProblemKind>,
}

impl Extras {
    /// `None` for a value that is not testrig's. No outcome is kept here, so that loses only names.
    pub(crate) fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    pub(crate) fn apply(&self, test: &mut TestResult) {
        if let Some(name) = &self.name {
            test.name.clone_from(name);
            test.case.clone_from(&self.case);
            test.named_by = self.named_by.unwrap_or_default();
        }
        match &self.suite {
            Some(suite) => {
                test.set_suite(suite.clone());
                test.class_name.clone_from(&self.class_name);
                test.project.clone_from(&self.project);
            }
            None => {
                // The name may be new, and the id is made from it.
                let class_name = test.class_name.take();
                let suite = std::mem::take(&mut test.suite);
                test.set_suite(suite);
                test.class_name = class_name;
            }
        }
        test.framework = self.framework.clone().or(test.framework.take());
        test.reason = self.reason.or(test.reason);
        test.location = self.location.clone().or(test.location.take());
        test.attempts.extend_from_slice(&self.attempts);
        test.categories.extend_from_slice(&self.categories);
    }
}
