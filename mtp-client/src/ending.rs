//! How a launch of a module ended, and what is to be said of that.

use std::time::Duration;

use testrig_model::{Problem, ProblemKind, Reason};

use crate::protocol::{Phase, Shortfall};

/// Why a launch did not do all that it was asked to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stop {
    /// The process ended, in these words.
    Exited(String),
    TimedOut(Duration),
    Cancelled,
    /// It did not connect within this time.
    Silent(Duration),
    /// What it sent cannot be understood.
    Garbled(String),
    Short(Shortfall),
    /// It could not be tried at all.
    Unable(Box<Problem>),
}

impl Stop {
    /// Why the tests that were under way failed.
    pub(crate) fn reason(&self) -> Reason {
        match self {
            Self::TimedOut(_) => Reason::TimedOut,
            Self::Cancelled => Reason::Cancelled,
            _ => Reason::Crashed,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub(crate) phase: Phase,
    pub(crate) stop: Stop,
    /// The end of what the module printed.
    pub(crate) output: String,
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self {
            phase: Phase::Greeting,
            stop: Stop::Unable(Box::new(problem)),
            output: String::new(),
        }
    }
}

impl Fault {
    pub(crate) fn is_refusal_to_run(&self) -> bool {
        self.phase == Phase::Running && matches!(self.stop, Stop::Short(Shortfall::Refused(_)))
    }

    /// What happened, to follow the module's name.
    pub(crate) fn words(&self) -> String {
        match &self.stop {
            Stop::Exited(how) => how.clone(),
            Stop::TimedOut(limit) => format!("timed out after {} s", limit.as_secs_f64()),
            Stop::Cancelled => "was cancelled".into(),
            Stop::Silent(limit) => format!("stayed silent for {} s", limit.as_secs()),
            Stop::Garbled(cause) => format!("broke the protocol ({cause})"),
            Stop::Short(Shortfall::Refused(_)) => "reported an error".into(),
            Stop::Short(Shortfall::HostDied) => "lost its test host".into(),
            Stop::Short(Shortfall::Cancelled) => "stopped early".into(),
            Stop::Unable(_) => "could not be run".into(),
        }
    }

    /// `errors` are those that the module reported on its way.
    pub(crate) fn problem(&self, module: &str, under_way: &[String], errors: &[String]) -> Problem {
        let when = match (self.phase, under_way) {
            (Phase::Greeting, _) => " before it connected".into(),
            (Phase::Listing, _) => " while it listed its tests".into(),
            (Phase::Running, []) => " before its tests had finished".into(),
            (Phase::Running, names) => {
                format!(" during {}", names[..names.len().min(10)].join(", "))
            }
            (Phase::Over, _) => " after its tests".into(),
        };
        let (kind, hint) = match (&self.stop, self.phase) {
            (Stop::Unable(problem), _) => return (**problem).clone(),
            (Stop::Cancelled, _) => (ProblemKind::Cancelled, None),
            (Stop::TimedOut(_), _) => (
                ProblemKind::TimedOut,
                Some("look for an endless loop or wait, or raise --timeout"),
            ),
            (_, Phase::Greeting) => (
                ProblemKind::Setup,
                Some(
                    "`testrig dotnet explain` shows why it is taken for a test module, and its command",
                ),
            ),
            (_, Phase::Listing) => (ProblemKind::Build, None),
            (Stop::Short(Shortfall::Refused(_)), _) => (ProblemKind::RunFailed, None),
            _ => (ProblemKind::Crash, None),
        };
        let refusal = match &self.stop {
            Stop::Short(Shortfall::Refused(cause)) => Some(cause),
            _ => None,
        };
        let evidence: Vec<&str> = refusal
            .into_iter()
            .chain(errors)
            .chain([&self.output])
            .map(|it| it.trim_end())
            .collect();
        let mut problem = Problem::new(kind, format!("{module} {}{when}", self.words()));
        problem.hint = hint.map(str::to_owned);
        problem.with_detail(&evidence.join("\n"))
    }
}
