//! Understands a test command well enough to see what it runs. Nothing here executes anything.
//!
//! ```
//! use std::path::Path;
//! use testrig_commands::survey::Survey;
//!
//! let survey = Survey::of_line("cd api && sh -c 'pytest -x'", Path::new("/src"));
//! let last = &survey.steps[1].command;
//! assert_eq!(last.values(), ["pytest", "-x"]);
//! assert_eq!(last.folder, Path::new("/src/api"));
//! ```
//!
//! [`shell`] splits a line into commands. [`makefile`], [`package`] and [`workspace`] say what a
//! call of make or of a package manager runs, and [`survey`] follows all of these to their end.

pub mod makefile;
pub mod package;
pub mod shell;
pub mod survey;
pub mod workspace;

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
