//! A whole run, collected from its events.
//!
//! [`Run::record`] keeps what each event says. [`Run::status`] puts the results, the problems and
//! the exit code into an [`Account`], and has [`Status::of`] judge that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Account, Coverage, Event, EventSink, ListedTest, Outcome, Problem, ProcessExit, ProjectResult,
    RunInfo, Shard, Status, TestResult,
};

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

    /// Counts those of `other` too.
    pub fn add(&mut self, other: Self) {
        self.total += other.total;
        self.passed += other.passed;
        self.failed += other.failed;
        self.skipped += other.skipped;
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
        for outcome in outcomes {
            summary.count(outcome);
        }
        summary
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
    /// How each project ended, in a run of several.
    pub projects: Vec<ProjectResult>,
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
            Event::ProjectFinished(project) => self.projects.push(*project),
            Event::Warning { .. }
            | Event::ProjectStarted { .. }
            | Event::RunFinished { .. }
            | Event::Verdict { .. }
            | Event::Unknown
            | Event::Progress { .. }
            | Event::Output { .. }
            | Event::TestStarted { .. }
            | Event::TestFailing { .. }
            | Event::TestSlow { .. }
            | Event::WaitingForDebugger(_) => {}
        }
    }

    /// Puts the tests in the order of the tree, whichever order they arrived in.
    pub fn sort(&mut self) {
        fn of_result(
            test: &TestResult,
        ) -> (&Option<String>, &[String], &str, [&Option<String>; 2]) {
            (&test.project, &test.suite, &test.name, [&test.framework, &test.case])
        }
        fn of_listed(test: &ListedTest) -> (&Option<String>, &[String], &str, &Option<String>) {
            (&test.project, &test.suite, &test.name, &test.framework)
        }
        self.tests.sort_by(|one, other| of_result(one).cmp(&of_result(other)));
        self.projects.sort_by(|one, other| {
            (&one.project, &one.runner.command).cmp(&(&other.project, &other.runner.command))
        });
        self.listed.sort_by(|one, other| of_listed(one).cmp(&of_listed(other)));
    }

    /// The results, counted.
    pub fn summary(&self) -> Summary {
        let mut summary = self.unlisted;
        for test in &self.tests {
            summary.count(test.outcome);
        }
        summary
    }

    /// The account of what it holds.
    pub fn account(&self) -> Account {
        let mut account = Account::default();
        account.results = self.summary();
        account.listed = self.listed.len();
        account.has_failed_exit = self.process.as_ref().is_some_and(|process| process.code != 0);
        for problem in &self.problems {
            account.note_problem(problem);
        }
        account
    }

    /// How the run ended.
    pub fn status(&self) -> Status {
        Status::of(&self.account())
    }

    /// The `count` results that took longest, the slowest first.
    pub fn slowest(&self, count: usize) -> Vec<&TestResult> {
        if count == 0 {
            return Vec::new();
        }
        let mut timed: Vec<_> = self.tests.iter().filter(|test| test.duration.is_some()).collect();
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
        for event in events {
            run.record(event);
        }
        run
    }
}
