//! A boolean, with what decided it.
//!
//! Comparisons and matches keep their operands inside the boolean that they give. This turns those
//! into text, so that a failed assertion can show both sides wherever they were compared.

use crate::code::{Code, label};
use crate::source::Place;
use crate::vm::Trap;
use crate::vm::display::{self, Lists};
use crate::vm::value::{Basis, Value};

/// How many bytes of a value are shown.
const MAX_SHOWN: usize = 32 << 20;
/// How far the causes of causes are followed.
const MAX_CAUSES: usize = 4;

/// A `Bool` that a program gave.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether it is `.true!`.
    pub holds: bool,
    /// For a false one, what decided it, however far away that was.
    pub evidence: Option<Evidence>,
}

/// The values that decided a boolean, as they would be written in Par.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// The comparison, or the condition that holds the `is`.
    pub place: Option<Place>,
    /// `==`, `!=`, `<`, `<=`, `>`, `>=`, `is` or `Float.Equals`. For `List.All` and `List.Any` it
    /// is `item` if one item settled the question, and `list` if it took all of them.
    pub operator: &'static str,
    /// The value before the operator, or the item, or the list.
    pub left: String,
    /// The other value, if there are two.
    pub right: Option<String>,
    /// For `Float.Equals`, how far apart the two may be.
    pub tolerance: Option<String>,
    /// For an item, its index, from 0.
    pub index: Option<usize>,
    /// For an item, what decided the question about it.
    pub cause: Option<Box<Evidence>>,
}

impl Verdict {
    pub(super) fn of(value: &Value, code: &Code) -> Option<Self> {
        match value.label()? {
            label::TRUE => Some(Self { holds: true, evidence: None }),
            label::FALSE => Some(Self { holds: false, evidence: Evidence::of(value, code, 0) }),
            _ => None,
        }
    }
}

impl Evidence {
    fn of(boolean: &Value, code: &Code, depth: usize) -> Option<Self> {
        let Value::Explained(seen) = boolean else { return None };
        let first = &seen.values.0;
        let second = &seen.values.1;
        let mut evidence = Self {
            place: seen.op.and_then(|op| code.place_of_op(op)),
            operator: "is",
            left: show(first, code),
            right: None,
            tolerance: None,
            index: None,
            cause: None,
        };
        match (seen.basis, second) {
            (Basis::Comparison(relation), _) => {
                evidence.operator = relation.sign();
                evidence.right = Some(show(second, code));
            }
            (Basis::Nearness, Value::Pair(others)) => {
                evidence.operator = "Float.Equals";
                evidence.right = Some(show(&others.0, code));
                evidence.tolerance = Some(show(&others.1, code));
            }
            (Basis::Item, Value::Pair(others)) => {
                evidence.operator = "item";
                if let Value::Int(index) = others.0 {
                    evidence.index = Some(index as usize);
                }
                if depth < MAX_CAUSES {
                    evidence.cause = Self::of(&others.1, code, depth + 1).map(Box::new);
                }
            }
            (Basis::AllItems, _) => evidence.operator = "list",
            _ => {}
        }
        Some(evidence)
    }
}

fn show(value: &Value, code: &Code) -> String {
    let mut text = String::new();
    let mut within =
        |length| if length > MAX_SHOWN { Err(Trap::OutOfMemory.into()) } else { Ok(()) };
    if display::write(value, &code.labels, Lists::Short, &mut text, &mut within).is_err() {
        text.push('…');
    }
    text
}
