//! A boolean, with what decided it.

use crate::code::{Code, label};
use crate::source::Place;
use crate::vm::value::Value;
use crate::vm::{Trap, display};

/// How many bytes of a value are shown.
const MAX_SHOWN: usize = 32 << 20;

/// A `Bool` that a program gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether it is `.true!`.
    pub holds: bool,
    /// For a false one, the comparison or `is` that decided it, however far away that was.
    pub evidence: Option<Evidence>,
}

/// The values that a comparison or an `is` saw, as `#{...}` shows them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// The comparison, or the condition that holds the `is`.
    pub place: Option<Place>,
    /// `==`, `!=`, `<`, `<=`, `>`, `>=` or `is`.
    pub operator: &'static str,
    /// The value before the operator.
    pub left: String,
    /// The value after it, unless it is `is`.
    pub right: Option<String>,
}

impl Verdict {
    pub(super) fn of(value: &Value, code: &Code) -> Option<Self> {
        let holds = match value.label()? {
            label::TRUE => true,
            label::FALSE => false,
            _ => return None,
        };
        let show = |value: &Value| {
            let mut text = String::new();
            let mut within =
                |length| if length > MAX_SHOWN { Err(Trap::OutOfMemory.into()) } else { Ok(()) };
            if display::write(value, &code.labels, &mut text, &mut within).is_err() {
                text.push('…');
            }
            text
        };
        let (Value::Judged(seen), false) = (value, holds) else {
            return Some(Self { holds, evidence: None });
        };
        let evidence = Evidence {
            place: code.place_of_op(seen.op),
            operator: seen.relation.map_or("is", |it| it.sign()),
            left: show(&seen.values.0),
            right: seen.relation.map(|_| show(&seen.values.1)),
        };
        Some(Self { holds, evidence: Some(evidence) })
    }
}
