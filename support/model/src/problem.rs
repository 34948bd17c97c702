//! What goes wrong outside a test: a failed build, a crash, a missing report.
//!
//! A problem is an event and not an `Err`, so a run keeps the results that it has. Its kind says
//! which status it gives the run.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Location, Status};

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// The tests could not be started, and no change to the code under test would help.
    Setup,
    /// The code did not compile or could not be imported.
    Build,
    /// A report is missing, stale, cut off or of another format.
    Unreadable,
    /// A test process died, or ended before its tests did.
    Crash,
    /// A test process ran out of time.
    TimedOut,
    /// The run was stopped on request.
    Cancelled,
    /// Tests that were to run have no result.
    NotRun,
    /// The run failed in a way that no test accounts for.
    RunFailed,
    /// Coverage is below what was asked for.
    GateMissed,
    /// A report could not be written.
    Unwritable,
    /// A kind that a later release gave.
    #[serde(other)]
    Other,
}

impl ProblemKind {
    /// Whether it makes a run's coverage incomplete or insufficient too. That tests failed or
    /// crashed is for their own report to say.
    pub fn bears_on_coverage(self) -> bool {
        self.status() == Status::Broken || self == Self::GateMissed
    }

    /// What a problem of this kind makes of the run.
    pub fn status(self) -> Status {
        match self {
            Self::Setup | Self::Build | Self::Unreadable | Self::Unwritable | Self::Other => {
                Status::Broken
            }
            Self::Crash
            | Self::TimedOut
            | Self::Cancelled
            | Self::NotRun
            | Self::RunFailed
            | Self::GateMissed => Status::Failed,
        }
    }
}

/// Something that went wrong outside a test. A run that has one is never a success.
///
/// It displays as its place, message and hint.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Problem {
    /// What kind of thing it is.
    pub kind: ProblemKind,
    /// What happened.
    pub message: String,
    /// The folder of the project that it belongs to, from the root; none for the root itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Where it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// The file of tests that could not be loaded, if that is what happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_file: Option<String>,
    /// The evidence, such as a compiler's whole diagnostic or a process's last output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The way out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Problem {
    /// A problem with a message alone.
    pub fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            project: None,
            location: None,
            test_file: None,
            detail: None,
            hint: None,
        }
    }

    /// Adds the place.
    #[must_use]
    pub fn at(self, location: impl Into<Option<Location>>) -> Self {
        Self { location: location.into(), ..self }
    }

    /// Adds the file of tests that could not be loaded.
    #[must_use]
    pub fn in_test_file(self, file: impl Into<Option<String>>) -> Self {
        Self { test_file: file.into(), ..self }
    }

    /// Adds the evidence, unless it is blank.
    #[must_use]
    pub fn with_detail(self, detail: &str) -> Self {
        Self { detail: crate::text::non_blank(detail), ..self }
    }

    /// Adds the way out.
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.location {
            write!(out, "{place}: ")?;
        }
        out.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(out, " ({hint})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Problem {}
