//! `Float`.

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::{Native, native};
use crate::vm::Result;
use crate::vm::value::{Basis, Value};

pub(super) static ALL: &[Native] = &[
    native("Float.NotANumber", "_", |_, _| Ok(Value::float(f64::NAN))),
    native("Float.IsNaN", "d", |_, args| test(args, f64::is_nan)),
    native("Float.IsFinite", "d", |_, args| test(args, f64::is_finite)),
    native("Float.IsInfinite", "d", |_, args| test(args, f64::is_infinite)),
    native("Float.FromInt", "d", |_, args| {
        Ok(Value::float(args[0].as_big()?.to_f64().unwrap_or(f64::NAN)))
    }),
    native("Float.ToInt", "d", |_, args| {
        // Par gives 0 for NaN and the infinities.
        Ok(Value::integer(BigInt::from_f64(args[0].as_float()?).unwrap_or_default()))
    }),
    native("Float.FromString", "d", |_, args| {
        Ok(Value::option(parse(&args[0].as_text()?).map(Value::float)))
    }),
    native("Float.Neg", "d", |_, args| map(args, |number| -number)),
    native("Float.Abs", "d", |_, args| map(args, f64::abs)),
    native("Float.Floor", "d", |_, args| map(args, f64::floor)),
    native("Float.Ceil", "d", |_, args| map(args, f64::ceil)),
    native("Float.Round", "d", |_, args| map(args, f64::round)),
    native("Float.Sqrt", "d", |_, args| map(args, f64::sqrt)),
    native("Float.Exp", "d", |_, args| map(args, f64::exp)),
    native("Float.Ln", "d", |_, args| map(args, f64::ln)),
    native("Float.Sin", "d", |_, args| map(args, f64::sin)),
    native("Float.Cos", "d", |_, args| map(args, f64::cos)),
    native("Float.Tan", "d", |_, args| map(args, f64::tan)),
    native("Float.Pow", "dd", |_, args| combine(args, f64::powf)),
    native("Float.Atan2", "dd", |_, args| combine(args, f64::atan2)),
    native("Float.Min", "dd", |_, args| combine(args, |a, b| unless_nan(a, b, a.min(b)))),
    native("Float.Max", "dd", |_, args| combine(args, |a, b| unless_nan(a, b, a.max(b)))),
    native("Float.Equals", "ddd", |_, args| are_near(args)),
];

/// The answer remembers the numbers, for a failed assertion to show.
fn are_near(arguments: &[Value]) -> Result<Value> {
    let left = arguments[0].as_float()?;
    let right = arguments[1].as_float()?;
    let tolerance = arguments[2].as_float()?;
    // Two equal infinities differ by NaN.
    let distance = if left == right { 0.0 } else { (left - right).abs() };
    let holds = distance <= tolerance.abs();
    let others = Value::pair(Value::float(right), Value::float(tolerance));
    Ok(Value::explained(holds, None, Basis::Nearness, Value::float(left), others))
}

fn test(arguments: &[Value], holds: fn(f64) -> bool) -> Result<Value> {
    Ok(Value::boolean(holds(arguments[0].as_float()?)))
}

fn map(arguments: &[Value], function: fn(f64) -> f64) -> Result<Value> {
    Ok(Value::float(function(arguments[0].as_float()?)))
}

fn combine(arguments: &[Value], function: fn(f64, f64) -> f64) -> Result<Value> {
    Ok(Value::float(function(arguments[0].as_float()?, arguments[1].as_float()?)))
}

fn unless_nan(left: f64, right: f64, result: f64) -> f64 {
    if left.is_nan() || right.is_nan() { f64::NAN } else { result }
}

/// Reads what a literal can be, and the names of the values that none can.
fn parse(text: &str) -> Option<f64> {
    let is_digits = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_digit())
            && part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
    };
    let unsigned = |part: &'_ str| part.strip_prefix(['+', '-']).unwrap_or(part).to_owned();
    if !matches!(text, "NaN" | "Inf" | "-Inf" | "Infinity" | "-Infinity") {
        let (whole, rest) = text.split_once('.')?;
        let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
        if !is_digits(&unsigned(whole)) || !is_digits(fraction) || !is_digits(&unsigned(exponent)) {
            return None;
        }
    }
    text.replace('_', "").parse().ok()
}
