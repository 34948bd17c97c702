//! How a launch of a module fell short, and what is to be said of that.
//!
//! A [`Fault`] is a [`Stop`], the [`Phase`] in which it came, and the evidence. Routes make faults,
//! and the ledger turns each into one problem and the results of the tests that it cost.

use std::time::Duration;

use testrig_model::{Problem, ProblemKind, Reason};
use testrig_process::{Finished, signal_name};

use crate::Terms;
use crate::traces::Trace;

/// Exit codes of Microsoft.Testing.Platform.
pub(crate) const A_TEST_FAILED: i32 = 2;
pub(crate) const ZERO_TESTS: i32 = 8;
pub(crate) const TOO_FEW_TESTS: i32 = 9;
pub(crate) const COVERAGE_TOO_LOW: i32 = 14;

/// How far an exchange with a module has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// The module has not said yet that it takes requests.
    Greeting,
    Listing,
    Running,
    /// It has answered its last request, and only has to exit.
    Over,
}

/// Why a launch did not do all that it was asked to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stop {
    /// The process ended, in these words.
    Exited(String),
    /// It ran its tests, and its collector then found too little covered.
    CoverageTooLow,
    TimedOut(Duration),
    /// These of the ledger's entries outlasted the limit for one test.
    TestsTimedOut(Vec<usize>, Duration),
    Cancelled,
    /// It did not connect within this time.
    Silent(Duration),
    /// What it sent cannot be understood.
    Garbled(String),
    /// It answered a request with this error.
    Refused(String),
    /// VSTest lost its test host, the process in which the tests run.
    HostDied,
    /// It gave up a request of its own accord.
    StoppedEarly,
    /// It could not be tried at all.
    Unable(Box<Problem>),
}

impl Stop {
    pub(crate) fn exited(finished: &Finished) -> Self {
        Self::Exited(exit_words(finished))
    }

    /// Why the tests that were under way failed.
    pub(crate) fn reason(&self) -> Reason {
        match self {
            Self::TimedOut(_) | Self::TestsTimedOut(..) => Reason::TimedOut,
            Self::Cancelled => Reason::Cancelled,
            _ => Reason::Crashed,
        }
    }

    /// Whether the test process ended by itself, before it should have.
    pub(crate) fn is_death(&self) -> bool {
        matches!(self, Self::Exited(_) | Self::HostDied)
    }
}

pub(crate) fn exit_words(finished: &Finished) -> String {
    match finished.signal {
        Some(signal) => format!("was killed by {}", signal_name(signal)),
        None => format!("exited with code {}", finished.code),
    }
}

/// A launch that did not do all that it was asked to. A failed test is no fault.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub(crate) phase: Phase,
    pub(crate) stop: Stop,
    /// The end of what the module printed.
    pub(crate) output: String,
    /// Where it crashed, or where its threads hung.
    pub(crate) traces: Vec<Trace>,
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::new(Phase::Greeting, Stop::Unable(Box::new(problem)))
    }
}

impl Fault {
    pub(crate) fn new(phase: Phase, stop: Stop) -> Self {
        Self { phase, stop, output: String::new(), traces: Vec::new() }
    }

    pub(crate) fn is_refusal_to_run(&self) -> bool {
        self.phase == Phase::Running && matches!(self.stop, Stop::Refused(_))
    }

    fn overflow(&self) -> Option<&Trace> {
        self.traces.iter().find(|trace| trace.is_overflow)
    }

    /// What happened, to follow the module's name.
    pub(crate) fn what_happened(&self) -> String {
        if let Some(trace) = self.overflow() {
            // The stack may run out in a library method that the endless one calls.
            let is_own = |frame: &&String| !frame.starts_with("System.");
            return match trace.frames.iter().find(is_own) {
                Some(method) => format!("died of a stack overflow in {method}"),
                None => "died of a stack overflow".into(),
            };
        }
        match &self.stop {
            Stop::Exited(how) => how.clone(),
            Stop::CoverageTooLow => {
                format!("missed its coverage threshold (exit code {COVERAGE_TOO_LOW})")
            }
            Stop::TimedOut(limit) | Stop::TestsTimedOut(_, limit) => {
                format!("timed out after {} s", limit.as_secs_f64())
            }
            Stop::Cancelled => "was cancelled".into(),
            Stop::Silent(limit) => format!("stayed silent for {} s", limit.as_secs()),
            Stop::Garbled(cause) => format!("broke the protocol ({cause})"),
            Stop::Refused(_) => "reported an error".into(),
            Stop::HostDied => "lost its test host".into(),
            Stop::StoppedEarly => "stopped early".into(),
            Stop::Unable(_) => "could not be run".into(),
        }
    }

    /// `under_way` names the tests that it cut short, and `errors` are those that the module reported.
    pub(crate) fn problem(
        &self,
        module: &str,
        under_way: &[String],
        errors: &[String],
        terms: &Terms,
    ) -> Problem {
        let mut hint = None;
        let kind = match (&self.stop, self.phase) {
            (Stop::Unable(problem), _) => return (**problem).clone(),
            (Stop::Cancelled, _) => ProblemKind::Cancelled,
            (Stop::CoverageTooLow, _) => ProblemKind::GateMissed,
            (Stop::TimedOut(_), _) => {
                hint = Some("look for an endless loop or wait, or raise the time limit".into());
                ProblemKind::TimedOut
            }
            // A program that never connects is most likely no test module at all.
            (_, Phase::Greeting) => {
                let explain = terms.explain;
                hint = Some(format!(
                    "{explain} shows why it is taken for a test module, and its command"
                ));
                ProblemKind::Setup
            }
            (_, Phase::Listing) => ProblemKind::Build,
            (Stop::Refused(_), _) => ProblemKind::RunFailed,
            _ => ProblemKind::Crash,
        };
        let message = format!("{module} {}{}", self.what_happened(), self.when(under_way));
        let mut problem = Problem::new(kind, message);
        problem.hint = hint;
        problem.with_detail(&self.evidence(errors))
    }

    /// When it happened, to end a sentence.
    fn when(&self, under_way: &[String]) -> String {
        const MAX_NAMES: usize = 10;
        if self.stop == Stop::CoverageTooLow {
            return String::new();
        }
        match self.phase {
            Phase::Greeting => " before it connected".into(),
            Phase::Listing => " while it listed its tests".into(),
            Phase::Running if under_way.is_empty() => " before its tests had finished".into(),
            Phase::Running => {
                let names = &under_way[..under_way.len().min(MAX_NAMES)];
                format!(" during {}", names.join(", "))
            }
            Phase::Over => " after its tests".into(),
        }
    }

    fn evidence(&self, errors: &[String]) -> String {
        // The end of an overflow's output is only the test framework's own frames.
        if let Some(trace) = self.overflow() {
            return trace.frames.iter().take(5).map(|frame| format!("at {frame}\n")).collect();
        }
        let mut parts = Vec::new();
        if let Stop::Refused(cause) = &self.stop {
            parts.push(cause.trim_end());
        }
        parts.extend(errors.iter().map(|error| error.trim_end()));
        parts.push(self.output.trim_end());
        parts.join("\n")
    }
}
