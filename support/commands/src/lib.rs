//! Understands a test command well enough to see what it runs: shell lines, Makefiles and
//! package scripts. Nothing here executes anything.

pub mod makefile;
pub mod package;
pub mod shell;
pub mod survey;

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
