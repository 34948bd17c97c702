//! A key for each test and data row, which ties together the events about it.

use std::collections::HashMap;

use crate::Event;

/// Gives each test or data row of one run or listing a key that no other has.
///
/// The key is its [label](crate::TestResult::label). Rows that share a label are numbered in the
/// order of their results, from the second on.
///
/// ```
/// use testrig_model::{Event, Keys, Outcome, TestResult};
///
/// let result = Event::from(TestResult::new(["calc"], "adds", Outcome::Passed));
/// let mut keys = Keys::default();
/// assert_eq!(keys.of(&result).as_deref(), Some("calc::adds"));
/// assert_eq!(keys.of(&Event::started("calc::adds", None, None)).as_deref(), Some("calc::adds #2"));
/// assert_eq!(keys.of(&result).as_deref(), Some("calc::adds #2"));
/// ```
#[derive(Debug, Default)]
pub struct Keys {
    /// How many rows with each label have been listed or have ended.
    counts: HashMap<String, usize>,
}

impl Keys {
    /// The key of the test that an event is about. Call it once for each event.
    pub fn of(&mut self, event: &Event) -> Option<String> {
        let label = event.label()?;
        let count = self.counts.entry(label.clone()).or_default();
        let number = *count + 1;
        // A test that is tried again starts several times for its one result.
        if matches!(event, Event::TestListed(_) | Event::TestFinished(_)) {
            *count = number;
        }
        Some(if number == 1 { label } else { format!("{label} #{number}") })
    }
}
