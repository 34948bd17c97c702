//! The readers, through their public API, on small reports.
#![allow(clippy::unwrap_used)]

mod cobertura;
mod coverage_formats;
mod damage;
mod encodings;
#[cfg(feature = "files")]
mod files;
mod junit;
mod result_formats;
mod trx;
mod variants;

use trx_reader::{Run, TestResult};

/// Passed, failed and skipped.
fn counts(run: &Run) -> [usize; 3] {
    let summary = run.summary();
    [summary.passed, summary.failed, summary.skipped]
}

fn labels(run: &Run) -> Vec<String> {
    run.tests.iter().map(TestResult::label).collect()
}
