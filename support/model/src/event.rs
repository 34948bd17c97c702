//! The events that runners and report readers emit, and the sink that takes them.
//!
//! They are all that passes from a producer to a consumer, and each is one line of the NDJSON output.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::result::{in_project, label_of};
use crate::{
    DebugTarget, FileCoverage, ListedTest, Problem, ProjectResult, Shard, Status, TestResult,
    seconds,
};

/// One thing that happened during a run. As JSON, the `event` field names the variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A runner was chosen and is about to start.
    RunStarted(RunInfo),
    /// In a run of several projects, one of them is about to start.
    ProjectStarted {
        /// Its folder from the root; none for the root itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        project: Option<String>,
        /// What runs it.
        runner: RunInfo,
    },
    /// In a run of several projects, one of them has ended.
    ProjectFinished(Box<ProjectResult>),
    /// The run is one part of a suite.
    Shard(Shard),
    /// A sign of life, such as the latest line of output. Each replaces the one before.
    Progress {
        /// One line of text.
        message: String,
    },
    /// A listing has a test, or one data row of it.
    TestListed(Box<ListedTest>),
    /// A test is under way. Not every runner says so, nor of every test.
    #[non_exhaustive]
    TestStarted {
        /// The test's id.
        id: String,
        /// The project's folder from the root; none for the root itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        project: Option<String>,
        /// What tells its data row from the others.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        case: Option<String>,
        /// The target framework that it runs on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        framework: Option<String>,
    },
    /// A build or a test process has printed something, and the request asks to stream that.
    Output {
        /// Whole lines of plain text, each with its line end.
        text: String,
    },
    /// A test has failed, and its runner does not say why until later. Only its `test_finished` counts.
    #[non_exhaustive]
    TestFailing {
        /// The test's id.
        id: String,
        /// The project's folder from the root; none for the root itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        project: Option<String>,
        /// What tells its data row from the others.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        case: Option<String>,
    },
    /// A test is still under way after the time that makes it slow.
    TestSlow {
        /// The test's id.
        id: String,
        /// How long it has run so far.
        seconds: u64,
    },
    /// A test process waits for a debugger.
    WaitingForDebugger(DebugTarget),
    /// The coverage of one file, which adds to any that came before.
    FileCovered(FileCoverage),
    /// A test, or one data row of it, has its result.
    TestFinished(Box<TestResult>),
    /// Something went wrong outside a test.
    Problem(Problem),
    /// Advice that fails nothing.
    Warning {
        /// The advice.
        message: String,
    },
    /// The test command ended.
    ProcessExited(ProcessExit),
    /// The last line of a run's NDJSON. No runner gives it: the `testrig` command does.
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[non_exhaustive]
    RunFinished {
        /// Whether the status is [`Status::Passed`].
        success: bool,
        /// How the run ended.
        status: Status,
    },
    /// The last line of a loop cycle's NDJSON, likewise.
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[non_exhaustive]
    Verdict {
        /// Whether the verdict is `GREEN`.
        success: bool,
        /// The verdict, such as `CONTINUE`.
        verdict: String,
    },
    /// An event that a later release wrote.
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[serde(other)]
    Unknown,
}

impl Event {
    /// An [`Event::TestStarted`] in the root's project.
    pub fn started(id: impl Into<String>, case: Option<String>, framework: Option<String>) -> Self {
        Self::TestStarted { id: id.into(), project: None, case, framework }
    }

    /// An [`Event::TestFailing`] in the root's project.
    pub fn failing(id: impl Into<String>, case: Option<String>) -> Self {
        Self::TestFailing { id: id.into(), project: None, case }
    }

    /// The [label](TestResult::label) of the test or data row that it is about, if it names one.
    pub fn label(&self) -> Option<String> {
        match self {
            Self::TestListed(test) => Some(test.label()),
            Self::TestFinished(test) => Some(test.label()),
            Self::TestStarted { id, project, case, framework } => {
                let id = in_project(project.as_deref(), id);
                Some(label_of(&id, case.as_deref(), framework.as_deref()))
            }
            Self::TestFailing { id, project, case } => {
                Some(label_of(&in_project(project.as_deref(), id), case.as_deref(), None))
            }
            _ => None,
        }
    }

    /// An [`Event::Warning`].
    pub fn warning(message: impl Into<String>) -> Self {
        Self::Warning { message: message.into() }
    }
}

impl From<TestResult> for Event {
    fn from(result: TestResult) -> Self {
        Self::TestFinished(Box::new(result))
    }
}

impl From<Problem> for Event {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

/// Takes events as they happen. Every `FnMut(Event)` is one.
pub trait EventSink {
    /// Takes one event.
    fn emit(&mut self, event: Event);
}

impl<F: FnMut(Event)> EventSink for F {
    fn emit(&mut self, event: Event) {
        self(event);
    }
}

/// What is being run, and why that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RunInfo {
    /// The test runner's name, such as `pytest`, or `command` for one that is not known.
    pub name: String,
    /// The command as its user would type it, without the pattern.
    pub command: String,
    /// The marker file or setting that chose the command.
    pub chosen_by: String,
    /// Other commands that the project's markers point to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_seen: Vec<String>,
}

impl RunInfo {
    /// A choice with no alternatives.
    pub fn new(
        name: impl Into<String>,
        command: impl Into<String>,
        chosen_by: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            command: command.into(),
            chosen_by: chosen_by.into(),
            also_seen: Vec::new(),
        }
    }
}

/// How the test command ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProcessExit {
    /// The exit code as a shell gives it: 128 plus the number of a signal that ended the process.
    pub code: i32,
    /// How long it ran.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "seconds")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<f64>"))]
    pub duration: Option<Duration>,
    /// The file that holds all of its output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

impl ProcessExit {
    /// An exit with its code alone.
    pub fn new(code: i32) -> Self {
        Self { code, duration: None, log: None }
    }
}
