//! Divides a suite into parts that take equally long.

use std::path::PathBuf;

use testrig_model::{Problem, Run, Shard, Status};
use trx_reader::files::Reports;

/// The shard, with its tests dealt out by the times in some earlier reports. With no reports, it
/// stays as it is.
///
/// # Errors
///
/// If a report cannot be read: shards that were balanced in different ways would lose tests.
pub fn balance(shard: Shard, reports: &[PathBuf]) -> Result<Shard, Problem> {
    if reports.is_empty() {
        return Ok(shard);
    }
    let mut earlier = Run::default();
    Reports::find(reports).with_hints(crate::command_hints()).read_tests(&mut earlier);
    match earlier.problems.into_iter().find(|problem| problem.kind.status() == Status::Broken) {
        Some(unreadable) => Err(unreadable),
        None => Ok(shard.balanced_by(&earlier.tests)),
    }
}
