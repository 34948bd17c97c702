//! One of several parts of a suite, for separate machines.
//!
//! The machines never talk to each other, so each must reach the same division alone: from a hash
//! of each test's id, or from the times in an earlier run that all of them are given.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::TestResult;

/// The least that a test counts for, so that tests without a time are spread out too.
const MIN_DURATION: Duration = Duration::from_micros(100);

/// Part `index` of `count`. Each id belongs to exactly one part, on every machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Shard {
    index: u32,
    count: u32,
    /// Tells shards that were balanced by different reports, and so do not fit together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    plan: Option<String>,
    #[serde(skip)]
    assigned: Arc<HashMap<String, u32>>,
}

/// FNV-1a with a final mix. It must never change: shards of different releases may be merged.
fn hash<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut sum: u64 = 0xcbf2_9ce4_8422_2325;
    for &byte in parts.into_iter().flatten() {
        sum = (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    (sum ^ (sum >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

impl Shard {
    /// The most parts that a suite can have.
    pub const MAX_COUNT: u32 = 10_000;

    /// `None` unless `index` is from 1 to `count`.
    pub fn new(index: u32, count: u32) -> Option<Self> {
        let is_valid = (1..=count).contains(&index) && count <= Self::MAX_COUNT;
        is_valid.then(|| Self { index, count, plan: None, assigned: Arc::default() })
    }

    /// Deals out the tests of an earlier run so that the parts take equally long. Every shard must
    /// be given the same results. Tests that are not among them are dealt by their ids.
    #[must_use]
    pub fn balanced_by(self, earlier: &[TestResult]) -> Self {
        let mut times: BTreeMap<&str, Duration> = BTreeMap::new();
        for test in earlier {
            let time = times.entry(&test.id).or_default();
            *time = time.saturating_add(test.duration.unwrap_or_default().max(MIN_DURATION));
        }
        let mut longest_first = Vec::from_iter(times);
        longest_first.sort_by_key(|(_, time)| std::cmp::Reverse(*time));
        // Each test goes to the part that has the least to do so far.
        let mut loads: BTreeSet<_> = (1..=self.count).map(|part| (Duration::ZERO, part)).collect();
        let mut assigned = HashMap::new();
        let mut plan = 0;
        for (id, time) in longest_first {
            let (load, part) = loads.pop_first().unwrap_or_default();
            loads.insert((load.saturating_add(time), part));
            plan = hash([&u64::to_le_bytes(plan)[..], id.as_bytes(), &part.to_le_bytes()]);
            assigned.insert(id.to_owned(), part);
        }
        Self { plan: Some(format!("{plan:08x}")), assigned: assigned.into(), ..self }
    }

    /// Whether the test with this id is in this part.
    pub fn holds(&self, id: &str) -> bool {
        let by_id = || (hash([id.as_bytes()]) % u64::from(self.count.max(1))) as u32 + 1;
        self.assigned.get(id).copied().unwrap_or_else(by_id) == self.index
    }

    /// Its number, from 1.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// How many parts there are.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Whether both are parts of the same division of a suite.
    pub fn fits(&self, other: &Self) -> bool {
        (self.count, &self.plan) == (other.count, &other.plan)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}
