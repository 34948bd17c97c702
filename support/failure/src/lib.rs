//! Reads what a failure's own text tells: where it happened, and which values were compared.
//!
//! ```
//! use testrig_model::{Outcome, TestResult};
//!
//! let mut test = TestResult::new(["calc"], "adds", Outcome::Failed);
//! test.message = Some("assert -1 == 5".into());
//! test.stack_trace = Some("test_calc.py:3: AssertionError".into());
//! testrig_failure::infer_details(&mut test);
//! assert_eq!(test.expected.as_deref(), Some("5"));
//! assert_eq!(test.location.and_then(|place| place.line), Some(3));
//! ```

mod comparison;
pub mod stack;

use testrig_model::{Outcome, TestResult};

pub use self::comparison::needs_its_layout;

/// Fills in `expected` and `actual` from a failed test's message, and `location` from the innermost
/// frame of its stack trace that is not library code.
pub fn infer_details(test: &mut TestResult) {
    if test.outcome != Outcome::Failed {
        return;
    }
    if test.expected.is_none()
        && let Some((expected, actual)) = test.message.as_deref().and_then(comparison::find)
    {
        test.expected = Some(expected.to_owned());
        test.actual = Some(actual.to_owned());
    }
    if test.declared_at.is_none()
        && let Some(place) = test.stack_trace.as_deref().and_then(stack::failure_location)
    {
        test.set_failure_location(place);
    }
}
