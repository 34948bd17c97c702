//! The hints whose wording depends on who reads them.

/// The [hints](crate::Problem::hint) that name something to call or to set.
///
/// By default they speak of this API. A program can word them for its own users, and give them to
/// [`Reports::with_hints`](super::Reports::with_hints).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Hints {
    /// For a coverage report that was named as results, or the reverse.
    pub other_kind: &'static str,
    /// For the reports of shards that divide the suite in different ways.
    pub mismatched_shards: &'static str,
}

impl Default for Hints {
    fn default() -> Self {
        Self {
            other_kind: crate::error::OTHER_KIND_HINT,
            mismatched_shards: "give every shard the same count, and balance all by the same reports",
        }
    }
}
