//! Comparing data: primitives, and pairs and eithers of data.
//!
//! The order is structural. Pairs compare from the left, and eithers by the name of the branch and
//! then by the payload.

use std::cmp::Ordering;

use num_bigint::Sign;

use super::budget::Budget;
use super::value::{Pair, Value};
use super::{Result, mismatch};
use crate::syntax::ast::Relation;

impl Relation {
    pub(crate) const ALL: [Self; 6] = [
        Self::Equal,
        Self::NotEqual,
        Self::Less,
        Self::LessOrEqual,
        Self::Greater,
        Self::GreaterOrEqual,
    ];

    #[inline]
    pub(crate) fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }

    pub(crate) fn sign(self) -> &'static str {
        ["==", "!=", "<", "<=", ">", ">="][self as usize]
    }
}

impl Value {
    /// Whether no part of it can still be on its way.
    #[inline]
    pub(crate) fn is_leaf(&self) -> bool {
        use Value::{Big, Bytes, Explained, Object, String};
        !self.is_on_heap()
            || matches!(self, Big(_) | String(_) | Bytes(_) | Explained(..) | Object(_))
    }
}

/// Whether a value is data through and through, with no channel or box in it.
pub(super) fn is_settled(value: &Value, budget: &mut Budget<'_>) -> Result<bool> {
    let mut left: smallvec::SmallVec<[&Value; 8]> = smallvec::smallvec![value];
    while let Some(value) = left.pop() {
        budget.spend(1)?;
        match value {
            Value::Pair(pair) | Value::Item(pair) | Value::Tagged(pair) => {
                left.extend([&pair.1, &pair.0])
            }
            _ if value.is_leaf() => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// Gives `None` if the answer depends on a part that has yet to come.
pub(crate) fn compare(
    left: &Value,
    right: &Value,
    tick: &mut dyn FnMut() -> Result<()>,
) -> Result<Option<Ordering>> {
    if let Some(order) = compare_primitives(left, right) {
        return Ok(Some(order));
    }
    // Data may be of any depth, so the parts that are yet to be compared are kept in a list.
    let mut rest = vec![(left.clone(), right.clone())];
    while let Some((left, right)) = rest.pop() {
        tick()?;
        let left = left.arrived();
        let right = right.arrived();
        let order = match (compare_primitives(&left, &right), left.label().zip(right.label())) {
            (Some(order), _) => order,
            (_, Some((a, b))) => {
                rest.push((left.payload(), right.payload()));
                a.cmp(&b)
            }
            _ => match (left, right) {
                (Value::Pair(left), Value::Pair(right)) => {
                    let (left_first, left_rest) = Pair::split(left);
                    let (right_first, right_rest) = Pair::split(right);
                    rest.extend([(left_rest, right_rest), (left_first, right_first)]);
                    continue;
                }
                (Value::End(_) | Value::Thunk(..) | Value::Hosted(_), _)
                | (_, Value::End(_) | Value::Thunk(..) | Value::Hosted(_)) => return Ok(None),
                _ => return mismatch(),
            },
        };
        if order.is_ne() {
            return Ok(Some(order));
        }
    }
    Ok(Some(Ordering::Equal))
}

/// For settled data of any two types.
pub(crate) fn are_same(left: &Value, right: &Value) -> bool {
    matches!(compare(left, right, &mut || Ok(())), Ok(Some(Ordering::Equal)))
}

/// For data that is known to be settled.
#[inline]
pub(crate) fn order(left: &Value, right: &Value) -> Ordering {
    if let (Value::Int(a), Value::Int(b)) = (left, right) {
        return a.cmp(b);
    }
    // Settled data of one type always has an order, and `Ord` has no way to fail.
    compare(left, right, &mut || Ok(())).ok().flatten().unwrap_or(Ordering::Equal)
}

fn compare_primitives(left: &Value, right: &Value) -> Option<Ordering> {
    let side = |sign| if sign == Sign::Minus { Ordering::Less } else { Ordering::Greater };
    Some(match (left, right) {
        (Value::Unit, Value::Unit) => Ordering::Equal,
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Big(a), Value::Big(b)) => a.0.cmp(&b.0),
        (Value::Big(a), Value::Int(_)) => side(a.0.sign()),
        (Value::Int(_), Value::Big(b)) => side(b.0.sign()).reverse(),
        (Value::Float(a), Value::Float(b)) => a.get().total_cmp(&b.get()),
        // The generic zero is an integer, whatever its type.
        (Value::Int(a), Value::Float(b)) => (*a as f64).total_cmp(&b.get()),
        (Value::Float(a), Value::Int(b)) => a.get().total_cmp(&(*b as f64)),
        (Value::String(a), Value::String(b)) | (Value::Bytes(a), Value::Bytes(b)) => {
            a.bytes().cmp(b.bytes())
        }
        // As in `par`, a String that is used as Bytes stays a String, and equals no Bytes.
        (Value::String(_), Value::Bytes(_)) => Ordering::Less,
        (Value::Bytes(_), Value::String(_)) => Ordering::Greater,
        _ => return None,
    })
}
