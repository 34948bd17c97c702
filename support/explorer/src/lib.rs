//! A Test Explorer in the terminal: a tree of tests that fills live, with keys to run them.
//!
//! ```no_run
//! use testrig_explorer::{Source, explore};
//! use testrig_model::{Cancel, Outcome, Run, TestResult};
//!
//! let saved = Run::from_iter([TestResult::new(["calc"], "adds", Outcome::Passed).into()]);
//! explore(vec![Source::saved("results", saved)], &Cancel::default())?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A [`Source`] is a project with its [`Runner`](testrig_model::Runner), or a saved run.

mod app;
mod details;
#[cfg(test)]
mod screens;
mod source;
mod terminal;
mod tree;
mod view;
mod work;

pub use source::Source;
pub use terminal::explore;
