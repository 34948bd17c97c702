//! Finds and runs the tests of a package in [Par](https://github.com/par-team/par-lang), each on
//! its own, and says where and why one failed. It needs no Par installation.
//!
//! ```
//! use par_test::{Outcome, ParRunner, Run, RunRequest, Runner};
//!
//! # let folder = tempfile::tempdir()?;
//! # let file = folder.path().join("Sums.par");
//! std::fs::write(&file, r#"def TestSum: [Test] ! = [test] test.assert("sum", 1 + 1 == 3).done"#)?;
//!
//! let mut run = Run::default();
//! ParRunner::new(&file).run(&RunRequest::default(), &mut run);
//!
//! let test = &run.tests[0];
//! assert_eq!((test.name.as_str(), test.outcome), ("TestSum", Outcome::Failed));
//! assert_eq!((test.actual.as_deref(), test.expected.as_deref()), (Some("2"), Some("3")));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`ParRunner`] takes a package or a lone file, and [`Options`]. As a [`Runner`] it takes a
//! [`RunRequest`] and gives [`Event`]s, which a [`Run`] collects.
//!
//! Under it, [`provide_test`] serves the `Test` handle, of the type [`test_type`], and sends each
//! [`AssertionResult`] over a channel. It works on any [`Handle`] of the [`engine`].
//!
//! [`Outline`] reads the tests without running them, for a tool that watches how they change.
//!
//! The feature `url` lets tests call `@core/Url`, and brings in the `url` crate. Without it, a test
//! that calls that module fails.

mod difference;
mod discovery;
mod execution;
mod failure;
mod handle;
mod kind;
mod options;
mod outline;
mod outline_in_tree;
mod reporting;
mod runner;
mod standalone;
mod transcript;

pub use handle::{AssertionResult, provide_test, test_type};
pub use kind::ParPackages;
pub use options::Options;
pub use outline::{Assertion, Item, Outline, Role};
pub use outline_in_tree::PackageOutline;
pub use par_engine as engine;
pub use par_engine::{Evidence, Handle, Place, Streams, Type};
pub use runner::ParRunner;
pub use testrig_model as model;
pub use testrig_model::{
    Cancel, Event, EventSink, Location, Outcome, Problem, Run, RunRequest, Runner, Selection,
    Status, TestResult,
};
