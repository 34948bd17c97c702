//! Runs a project's tests, and says whether a test-fix loop should go on.
//!
//! A *cycle* is one run of the tests after an edit, and a test that fails is *red*. A loop ends
//! when all tests pass, when the failures stop changing, or after too many cycles.
//!
//! ```no_run
//! use tdd_loop::{CommandRunner, Loop, RunRequest, Verdict};
//!
//! let runner = CommandRunner::new(".");
//! let request = RunRequest::default();
//! let cycle = Loop::new(".").cycle(&runner, &request, &mut |_event| ());
//! match cycle.decision.verdict {
//!     Verdict::Green => println!("done"),
//!     Verdict::Continue => println!("still red: {:?}", cycle.decision.still_failing),
//!     _ => println!("stop: {}", cycle.next_step()),
//! }
//! ```
//!
//! - [`CommandRunner`] finds the test command, runs it, and reports each test as an [`Event`].
//! - [`Loop`] runs one [`Cycle`] per call, keeps its state on disk, and notices tests that were
//!   deleted, skipped or weakened since the work began. It takes any [`Runner`], and serves the
//!   hooks of coding agents.
//! - [`judge`] is the verdict alone: a pure function of a [`History`] and an [`Observation`].
//!
//! ```
//! use tdd_loop::{History, Limits, Observation, Outcome, Run, StopReason, TestResult, judge};
//!
//! let run_of = |name, outcome| Run::from_iter([TestResult::new(["calc"], name, outcome).into()]);
//! let mut history = History::default();
//! let red = Observation::of(&run_of("adds", Outcome::Failed));
//! history.record(&red, &judge(&history, &red, Limits::default()));
//!
//! // The suite passes, but the test that was red is not in it.
//! let green = Observation::of(&run_of("doubles", Outcome::Passed));
//! assert_eq!(judge(&history, &green, Limits::default()).reason, Some(StopReason::TestDeselected));
//! ```
//!
//! The default feature `syntax-trees` compares tests with tree-sitter, and needs a C compiler.
//! Without it they are compared by token.

mod caller;
mod driver;
mod fingerprint;
mod history;
mod observation;
mod runner;
mod verdict;

pub use driver::{
    Agent, ClosingReport, Cycle, HookInput, HookReply, InstalledFile, Loop, LoopError, Progress,
    Round,
};
pub use history::History;
pub use observation::Observation;
pub use runner::CommandRunner;
pub use testrig_guard as guard;
pub use testrig_model as model;
pub use testrig_model::{
    Cancel, CancelReason, Event, EventSink, Location, Outcome, Problem, ProblemKind, Reason, Run,
    RunRequest, Runner, Selection, Status, Summary, TestResult,
};
pub use testrig_workflow::{Config, ConfigError};
pub use verdict::{Decision, Limits, Review, StopReason, Tampering, Verdict, judge};

/// Settings under which a property test tries the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        rng_seed,
        cases: 2000,
        failure_persistence: None,
        ..Default::default()
    }
}
