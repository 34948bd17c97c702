//! The result of one test, and the names that it goes by.
//!
//! | Name | Is | Example |
//! |---|---|---|
//! | id | The suite and the name, which a test's data rows share | `test_cart.py::test_total` |
//! | full id | The id with the project | `orders: test_cart.py::test_total` |
//! | label | The full id with the data row and the framework | `orders: test_cart.py::test_total[2]` |

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::seconds;

/// How a test ended. The order is from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It ran and succeeded.
    Passed,
    /// It did not run, or its result does not count.
    Skipped,
    /// It ran, or should have, and did not succeed.
    Failed,
}

/// The finer reason behind an [`Outcome`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// Failed on something other than an assertion, such as an exception in a fixture.
    Error,
    /// Failed because it took too long.
    TimedOut,
    /// Failed because its process died while it ran.
    Crashed,
    /// Was under way when the run was cancelled.
    Cancelled,
    /// Passed, but only after failing.
    Flaky,
    /// Skipped because it is marked as known to fail, and it did fail.
    ExpectedFailure,
    /// A reason that a later release gave.
    #[serde(other)]
    Other,
}

/// Where a result's name comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NamedBy {
    /// The runner or report named the test.
    #[default]
    Source,
    /// The source counted the test without naming it, so its position stands in.
    Position,
    /// The framework gave no class or method, so `id` holds its own id for the test.
    Uid,
    /// The result stands for a whole command whose tests could not be told apart.
    Command,
    /// A source of names that a later release gave.
    #[serde(other)]
    Other,
}

impl NamedBy {
    pub(crate) fn is_source(&self) -> bool {
        *self == Self::Source
    }
}

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Location {
    /// The path, relative to the project where that is known.
    pub file: String,
    /// The line, from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The column, from 1, where a compiler gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
}

impl Location {
    /// A line of a file, or the whole file.
    pub fn new(file: impl Into<String>, line: impl Into<Option<u32>>) -> Self {
        Self { file: file.into(), line: line.into(), column: None }
    }

    /// Reads `FILE:LINE`, or `FILE` alone.
    pub fn parse(text: &str) -> Self {
        if let Some((file, line)) = text.rsplit_once(':')
            && let Ok(line) = line.parse::<u32>()
        {
            return Self::new(file, line);
        }
        Self::new(text, None)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (Some(line), Some(column)) => write!(out, "{}:{line}:{column}", self.file),
            (Some(line), None) => write!(out, "{}:{line}", self.file),
            (None, _) => out.write_str(&self.file),
        }
    }
}

/// A failed try of a test that was run more than once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Attempt {
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The stack trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_trace: Option<String>,
}

/// The result of one test, or of one data row of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TestResult {
    /// `suite` and `name`, joined by `::`. The rows of one test share it.
    pub id: String,
    /// The project's folder from the root; none for the root itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// The path to the test in the tree, outermost first.
    pub suite: Vec<String>,
    /// The test's own name.
    pub name: String,
    /// Its class as its report names it, where that is not `suite` joined by dots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class_name: Option<String>,
    /// What tells this data row or subtest from the others of its test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The target framework that it ran on, such as `net8.0`. Each gives its own result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,
    /// Where the name comes from.
    #[serde(default, skip_serializing_if = "NamedBy::is_source")]
    pub named_by: NamedBy,
    /// How it ended.
    pub outcome: Outcome,
    /// The finer reason, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Why it failed or was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The value that a failed comparison wanted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// The value that a failed comparison got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The stack trace, as the framework wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_trace: Option<String>,
    /// What the test printed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// Where it failed; otherwise where it is declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Where it is declared, when `location` holds the place of the failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared_at: Option<Location>,
    /// How long it took.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "seconds")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<f64>"))]
    pub duration: Option<Duration>,
    /// Its categories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
    /// The paths of the files that it attached.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<String>,
    /// Its other tries, all of which failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

impl TestResult {
    /// A result with its `id` made from `suite` and `name`, and nothing else known.
    pub fn new<S: Into<String>>(
        suite: impl IntoIterator<Item = S>,
        name: impl Into<String>,
        outcome: Outcome,
    ) -> Self {
        let suite: Vec<String> = suite.into_iter().map(Into::into).collect();
        let name = name.into();
        Self {
            id: id_of(&suite, &name),
            project: None,
            suite,
            name,
            class_name: None,
            case: None,
            framework: None,
            named_by: NamedBy::Source,
            outcome,
            reason: None,
            message: None,
            expected: None,
            actual: None,
            stack_trace: None,
            output: None,
            location: None,
            declared_at: None,
            duration: None,
            categories: Vec::new(),
            attachments: Vec::new(),
            attempts: Vec::new(),
        }
    }

    /// Moves the test to another place in the tree, and renews its `id`.
    pub fn set_suite(&mut self, suite: Vec<String>) {
        self.id = id_of(&suite, &self.name);
        self.suite = suite;
        self.class_name = None;
    }

    /// The `id` with the `project`, the `case` and the `framework`: what tells this result from
    /// every other.
    pub fn label(&self) -> String {
        label_of(&self.full_id(), self.case.as_deref(), self.framework.as_deref())
    }

    /// The `id` with the `project`, as in `services/orders: test_cart.py::test_total`.
    pub fn full_id(&self) -> String {
        in_project(self.project.as_deref(), &self.id)
    }

    /// The `name` with the `case`.
    pub fn title(&self) -> String {
        with_case(&self.name, self.case.as_deref())
    }

    /// Records where the test failed, and keeps where it is declared.
    pub fn set_failure_location(&mut self, place: Location) {
        let declared = self.location.replace(place);
        self.declared_at = self.declared_at.take().or(declared);
    }
}

pub(crate) fn in_project(project: Option<&str>, id: &str) -> String {
    match project {
        Some(project) => format!("{project}: {id}"),
        None => id.to_owned(),
    }
}

pub(crate) fn label_of(id: &str, case: Option<&str>, framework: Option<&str>) -> String {
    let label = with_case(id, case);
    match framework {
        Some(framework) => format!("{label} [{framework}]"),
        None => label,
    }
}

pub(crate) fn with_case(name: &str, case: Option<&str>) -> String {
    match case {
        None => name.to_owned(),
        Some(case) if case.starts_with(['[', '(', '/', ' ']) => format!("{name}{case}"),
        Some(case) => format!("{name} {case}"),
    }
}

pub(crate) fn id_of(suite: &[String], name: &str) -> String {
    let length = suite.iter().map(|part| part.len() + 2).sum::<usize>() + name.len();
    let mut id = String::with_capacity(length);
    for part in suite {
        id.push_str(part);
        id.push_str("::");
    }
    id.push_str(name);
    id
}
