//! A whole run, collected from its events.

use std::fmt;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::{
    Coverage, Event, EventSink, ListedTest, Outcome, Problem, ProcessExit, RunInfo, Shard,
    TestResult,
};

/// How a run ended. The order is from best to worst, so the worst of several is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Tests ran and none failed.
    Passed,
    /// No test ran, or all were skipped.
    NoTests,
    /// A test failed, or the run itself did.
    Failed,
    /// Something could not be built, started or read.
    Broken,
}

impl Status {
    /// How a run with these results and problems ended.
    pub fn of(summary: Summary, problems: &[Problem]) -> Self {
        let of_tests = match summary {
            Summary { failed: 1.., .. } => Self::Failed,
            Summary { passed: 1.., .. } => Self::Passed,
            _ => Self::NoTests,
        };
        problems.iter().map(|problem| problem.kind.status()).fold(of_tests, Self::max)
    }

    /// The exit code that the `testrig` command gives for it.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Broken => 3,
            Self::NoTests => 4,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        status.exit_code().into()
    }
}

/// Results counted by outcome, with each data row as one. It displays as `2 passed, 1 failed, 0 skipped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Summary {
    /// All results.
    pub total: usize,
    /// Those that passed.
    pub passed: usize,
    /// Those that failed.
    pub failed: usize,
    /// Those that were skipped.
    pub skipped: usize,
}

impl Summary {
    /// Counts one more result.
    pub fn count(&mut self, outcome: Outcome) {
        self.total += 1;
        match outcome {
            Outcome::Passed => self.passed += 1,
            Outcome::Failed => self.failed += 1,
            Outcome::Skipped => self.skipped += 1,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}

impl FromIterator<Outcome> for Summary {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let mut summary = Self::default();
        outcomes.into_iter().for_each(|outcome| summary.count(outcome));
        summary
    }
}

/// Follows the [`Status`] of a run without keeping its events.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatusTracker {
    summary: Summary,
    of_problems: Option<Status>,
}

impl StatusTracker {
    /// Takes note of one event.
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::TestFinished(test) => self.summary.count(test.outcome),
            Event::Problem(problem) => {
                self.of_problems = self.of_problems.max(Some(problem.kind.status()))
            }
            _ => {}
        }
    }

    /// What [`Run::status`] would say of the same events.
    pub fn status(&self) -> Status {
        Status::of(self.summary, &[]).max(self.of_problems.unwrap_or(Status::Passed))
    }
}

/// Everything that a run or a report said.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run {
    /// What was run.
    pub runner: Option<RunInfo>,
    /// One entry per leaf result, in the order in which they arrived.
    pub tests: Vec<TestResult>,
    /// Which part of a suite it is, if it is not the whole.
    pub shard: Option<Shard>,
    /// The tests of a listing.
    pub listed: Vec<ListedTest>,
    /// The coverage, if any was collected.
    pub coverage: Option<Coverage>,
    /// Results that count but were not kept, where only a summary is wanted.
    pub unlisted: Summary,
    /// What went wrong outside a test.
    pub problems: Vec<Problem>,
    /// Advice that fails nothing, each piece once.
    pub warnings: Vec<String>,
    /// How the test command ended.
    pub process: Option<ProcessExit>,
}

impl Run {
    /// Adds what one event says.
    pub fn record(&mut self, event: Event) {
        match event {
            Event::RunStarted(info) => self.runner = Some(info),
            Event::TestFinished(result) => self.tests.push(*result),
            Event::Problem(problem) => self.problems.push(problem),
            Event::Warning { message } if !self.warnings.contains(&message) => {
                self.warnings.push(message);
            }
            Event::ProcessExited(exit) => self.process = Some(exit),
            Event::Shard(shard) => self.shard = Some(shard),
            Event::TestListed(test) => self.listed.push(*test),
            Event::FileCovered(file) => self.coverage.get_or_insert_default().add(file),
            Event::Warning { .. }
            | Event::Progress { .. }
            | Event::TestStarted { .. }
            | Event::WaitingForDebugger(_) => {}
        }
    }

    /// Puts the tests in the order of the tree, whichever order they arrived in.
    pub fn sort(&mut self) {
        self.tests.sort_by(|a, b| {
            (&a.suite, &a.name, &a.framework, &a.case).cmp(&(
                &b.suite,
                &b.name,
                &b.framework,
                &b.case,
            ))
        });
        self.listed.sort_by(|a, b| {
            (&a.suite, &a.name, &a.framework).cmp(&(&b.suite, &b.name, &b.framework))
        });
    }

    /// The results, counted.
    pub fn summary(&self) -> Summary {
        let mut summary = self.unlisted;
        self.tests.iter().for_each(|test| summary.count(test.outcome));
        summary
    }

    /// How the run ended.
    pub fn status(&self) -> Status {
        Status::of(self.summary(), &self.problems)
    }

    /// The `count` results that took longest, the slowest first.
    pub fn slowest(&self, count: usize) -> Vec<&TestResult> {
        let mut timed: Vec<_> =
            self.tests.iter().filter(|test| count > 0 && test.duration.is_some()).collect();
        timed.sort_by_key(|test| std::cmp::Reverse(test.duration));
        timed.truncate(count);
        timed
    }

    /// The results that failed.
    pub fn failures(&self) -> impl Iterator<Item = &TestResult> + Clone {
        self.tests.iter().filter(|test| test.outcome == Outcome::Failed)
    }
}

impl EventSink for Run {
    fn emit(&mut self, event: Event) {
        self.record(event);
    }
}

impl FromIterator<Event> for Run {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        let mut run = Self::default();
        events.into_iter().for_each(|event| run.record(event));
        run
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProblemKind;

    fn exit_code(outcomes: &[Outcome], kinds: &[ProblemKind]) -> u8 {
        let problems: Vec<_> = kinds.iter().map(|&kind| Problem::new(kind, "")).collect();
        Status::of(outcomes.iter().copied().collect(), &problems).exit_code()
    }

    #[test]
    fn the_worst_thing_decides_the_exit_code() {
        use Outcome::*;
        assert_eq!(exit_code(&[Passed, Skipped], &[]), 0);
        assert_eq!(exit_code(&[], &[]), 4);
        assert_eq!(exit_code(&[Skipped], &[]), 4);
        assert_eq!(exit_code(&[Passed, Failed], &[]), 1);
        assert_eq!(exit_code(&[Passed], &[ProblemKind::Crash]), 1);
        assert_eq!(exit_code(&[], &[ProblemKind::TimedOut]), 1);
        assert_eq!(exit_code(&[Failed], &[ProblemKind::Build, ProblemKind::Crash]), 3);
    }
}
