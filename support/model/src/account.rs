//! Decides how a run ended. An [`Account`] goes in, and [`Status::of`] gives the status.
//!
//! "No failure was seen" is not success, so an account holds what was expected beside what was seen.
//! It is used on both sides of the stream of events:
//!
//! - A producer, such as a runner, [expects](Account::expect) things and [ticks](Account::tick)
//!   them off as it sees them. It then [closes](Account::close) the account, and emits a problem
//!   for whatever is left over. Its account goes no further: only those problems do.
//! - A consumer [notes](Account::note) each event in an account of its own, or has a
//!   [`Run`](crate::Run) make one, and asks for the status.

use std::collections::BTreeMap;
use std::process::ExitCode;

use serde::{Deserialize, Serialize};

use crate::text::counted;
use crate::{Event, Problem, ProblemKind, Summary};

/// How many tests without a result a problem's message names. Its detail has them all.
const NAMED_IN_MESSAGE: usize = 10;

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
    #[serde(other)]
    Broken,
}

impl Status {
    /// Judges an account. It has passed only if it reached its goal, nothing failed, and nothing
    /// that was expected is left over.
    ///
    /// The status is the worst of those that apply:
    ///
    /// | The account has | Status |
    /// |---|---|
    /// | A problem, or something left over | That of its [kind](ProblemKind::status) |
    /// | A failed test | `Failed` |
    /// | Not reached its [`Goal`] | `NoTests` |
    /// | Reached its goal, but the command exited with an error | `Failed` |
    /// | None of these | `Passed` |
    pub fn of(account: &Account) -> Self {
        let has_reached_goal = match account.goal {
            Goal::Results => account.results.passed > 0,
            Goal::Listing => account.listed > 0,
            Goal::NoProblem => true,
        };
        let mut status = if account.results.failed > 0 {
            Self::Failed
        } else if !has_reached_goal {
            Self::NoTests
        } else if account.has_failed_exit {
            // Runners exit with an error when they find no test, so this comes after that case.
            Self::Failed
        } else {
            Self::Passed
        };
        if let Some(of_problems) = account.worst_problem {
            status = status.max(of_problems);
        }
        for left_over in account.open.keys() {
            status = status.max(left_over.kind().status());
        }
        status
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

/// What a command must see to succeed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Goal {
    /// A test that passed.
    #[default]
    Results,
    /// A test that was listed.
    Listing,
    /// Nothing but the absence of problems, as in a type check or a coverage report.
    NoProblem,
}

/// Something that a command must tick off.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Expected {
    /// A project's suite, by its name. Its run ticks it off.
    Project(String),
    /// A test that was collected, queued or listed, by its [label](crate::TestResult::label).
    /// A result with that label ticks it off.
    Test(String),
    /// A report that was named or found, by its path or glob. Reading it to its end ticks it off.
    Report(String),
    /// A changed file, by its path. The project or report that claims it ticks it off.
    ChangedFile(String),
    /// A part of a request that no runner has taken on, in words such as `collect coverage`.
    Request(String),
}

impl Expected {
    fn kind(&self) -> ProblemKind {
        match self {
            Self::Project(_) => ProblemKind::RunFailed,
            Self::Test(_) => ProblemKind::NotRun,
            Self::Report(_) => ProblemKind::Unreadable,
            Self::ChangedFile(_) => ProblemKind::GateMissed,
            Self::Request(_) => ProblemKind::Setup,
        }
    }

    fn problem(&self) -> Problem {
        let message = match self {
            Self::Project(name) => format!("the tests of {name} did not run"),
            Self::Test(label) => format!("{label} has no result"),
            Self::Report(name) => format!("the report {name} was not read"),
            Self::ChangedFile(path) => format!("nothing accounts for the change to {path}"),
            Self::Request(part) => format!("this runner cannot {part}"),
        };
        Problem::new(self.kind(), message)
    }
}

/// What a command expected and what it saw. It keeps counts, and no results.
///
/// ```
/// use testrig_model::{Account, Expected, Outcome, Status, TestResult};
///
/// let mut account = Account::default();
/// account.expect(Expected::Test("calc::adds".into()));
/// account.expect(Expected::Test("calc::divides".into()));
/// account.note(&TestResult::new(["calc"], "adds", Outcome::Passed).into());
///
/// assert_eq!(Status::of(&account), Status::Failed);
/// assert_eq!(account.close()[0].message, "calc::divides has no result");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Account {
    goal: Goal,
    pub(crate) results: Summary,
    pub(crate) listed: usize,
    pub(crate) has_failed_exit: bool,
    worst_problem: Option<Status>,
    /// What is expected and has not been seen yet.
    open: BTreeMap<Expected, Entry>,
}

#[derive(Clone, Debug, Default)]
struct Entry {
    /// How many are still to be seen. Several tests may have the same name.
    count: usize,
    /// What to say if it is left over, in place of the usual words.
    problem: Option<Box<Problem>>,
}

impl Account {
    /// The same account with another goal. The default is [`Goal::Results`].
    #[must_use]
    pub fn with_goal(self, goal: Goal) -> Self {
        Self { goal, ..self }
    }

    /// Notes one more thing that must be seen.
    pub fn expect(&mut self, expected: Expected) {
        self.open.entry(expected).or_default().count += 1;
    }

    /// [`expect`](Self::expect), with the problem to give if it is left over.
    pub fn expect_or(&mut self, expected: Expected, problem: Problem) {
        let entry = self.open.entry(expected).or_default();
        entry.count += 1;
        entry.problem = Some(Box::new(problem));
    }

    /// Notes that something was seen. What was not expected changes nothing.
    pub fn tick(&mut self, seen: &Expected) {
        if let Some(entry) = self.open.get_mut(seen) {
            entry.count -= 1;
            if entry.count == 0 {
                self.open.remove(seen);
            }
        }
    }

    /// Takes note of one event. A result ticks off its test.
    pub fn note(&mut self, event: &Event) {
        match event {
            Event::TestFinished(test) => {
                self.results.count(test.outcome);
                // Making a label allocates, and most accounts expect nothing.
                if !self.open.is_empty() {
                    self.tick(&Expected::Test(test.label()));
                }
            }
            Event::TestListed(_) => self.listed += 1,
            Event::Problem(problem) => self.note_problem(problem),
            Event::ProcessExited(exit) => self.has_failed_exit |= exit.code != 0,
            _ => {}
        }
    }

    pub(crate) fn note_problem(&mut self, problem: &Problem) {
        self.worst_problem = self.worst_problem.max(Some(problem.kind.status()));
    }

    /// The results so far, counted.
    pub fn results(&self) -> Summary {
        self.results
    }

    /// Turns whatever is left over into problems, for the caller to pass on. Tests share one.
    pub fn close(&mut self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut lost_tests = Vec::new();
        for (expected, entry) in std::mem::take(&mut self.open) {
            match (expected, entry.problem) {
                (_, Some(problem)) => problems.push(*problem),
                (Expected::Test(label), None) => lost_tests.push(label),
                (other, None) => problems.push(other.problem()),
            }
        }
        if !lost_tests.is_empty() {
            problems.push(problem_of_lost(&lost_tests));
        }
        for problem in &problems {
            self.note_problem(problem);
        }
        problems
    }
}

fn problem_of_lost(labels: &[String]) -> Problem {
    if let [only] = labels {
        return Expected::Test(only.clone()).problem();
    }
    let named = labels[..labels.len().min(NAMED_IN_MESSAGE)].join(", ");
    let message = format!("{} have no result: {named}", counted(labels.len(), "test"));
    if labels.len() > NAMED_IN_MESSAGE {
        Problem::new(ProblemKind::NotRun, message + ", …").with_detail(&labels.join("\n"))
    } else {
        Problem::new(ProblemKind::NotRun, message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Outcome::{self, *};
    use crate::{ProcessExit, TestResult};

    fn account(outcomes: &[Outcome], kinds: &[ProblemKind]) -> Account {
        let mut account = Account::default();
        for &outcome in outcomes {
            account.note(&TestResult::new(["s"], "t", outcome).into());
        }
        for &kind in kinds {
            account.note(&Problem::new(kind, "").into());
        }
        account
    }

    #[test]
    fn the_worst_thing_decides_the_exit_code() {
        let exit_code = |outcomes, kinds| Status::of(&account(outcomes, kinds)).exit_code();
        assert_eq!(exit_code(&[Passed, Skipped], &[]), 0);
        assert_eq!(exit_code(&[], &[]), 4);
        assert_eq!(exit_code(&[Skipped], &[]), 4);
        assert_eq!(exit_code(&[Passed, Failed], &[]), 1);
        assert_eq!(exit_code(&[Passed], &[ProblemKind::Crash]), 1);
        assert_eq!(exit_code(&[], &[ProblemKind::TimedOut]), 1);
        assert_eq!(exit_code(&[Failed], &[ProblemKind::Build, ProblemKind::Crash]), 3);
    }

    #[test]
    fn a_failed_exit_is_no_pass_but_may_mean_no_tests() {
        for (outcomes, status) in [(&[Passed][..], Status::Failed), (&[], Status::NoTests)] {
            let mut account = account(outcomes, &[]);
            account.note(&Event::ProcessExited(ProcessExit::new(5)));
            assert_eq!(Status::of(&account), status);
        }
    }

    #[test]
    fn what_is_left_over_fails_the_account_before_and_after_it_is_closed() {
        let kinds = [
            Expected::Project,
            Expected::Test,
            Expected::Report,
            Expected::ChangedFile,
            Expected::Request,
        ];
        for expected in kinds.map(|kind| kind("x".into())) {
            let mut account = account(&[Passed], &[]);
            account.expect(expected.clone());
            account.expect(expected.clone());
            account.tick(&expected);
            let status = Status::of(&account);
            assert!(status >= Status::Failed, "{expected:?}");

            let mut balanced = account.clone();
            balanced.tick(&expected);
            assert_eq!((balanced.close(), Status::of(&balanced)), (Vec::new(), Status::Passed));

            assert_eq!(account.close().len(), 1);
            assert_eq!(Status::of(&account), status);
        }
    }
}
