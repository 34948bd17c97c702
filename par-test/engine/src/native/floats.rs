//! `Float`.

use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::{Native, native};
use crate::vm::Result;
use crate::vm::value::Value;

pub(crate) static AS_FLOAT: Native = native("Float", "d", |_, it| map(it, |number| number));

pub(super) static ALL: &[Native] = &[
    native("Float.NotANumber", "_", |_, _| Ok(Value::float(f64::NAN))),
    native("Float.IsNaN", "d", |_, it| test(it, f64::is_nan)),
    native("Float.IsFinite", "d", |_, it| test(it, f64::is_finite)),
    native("Float.IsInfinite", "d", |_, it| test(it, f64::is_infinite)),
    native("Float.FromInt", "d", |_, it| {
        Ok(Value::float(it[0].as_big()?.to_f64().unwrap_or(f64::NAN)))
    }),
    native("Float.ToInt", "d", |_, it| {
        Ok(Value::integer(BigInt::from_f64(it[0].as_float()?).unwrap_or_default()))
    }),
    native("Float.FromString", "d", |_, it| {
        Ok(Value::option(parse(&it[0].as_text()?).map(Value::float)))
    }),
    native("Float.Abs", "d", |_, it| map(it, f64::abs)),
    native("Float.Floor", "d", |_, it| map(it, f64::floor)),
    native("Float.Ceil", "d", |_, it| map(it, f64::ceil)),
    native("Float.Round", "d", |_, it| map(it, f64::round)),
    native("Float.Sqrt", "d", |_, it| map(it, f64::sqrt)),
    native("Float.Exp", "d", |_, it| map(it, f64::exp)),
    native("Float.Ln", "d", |_, it| map(it, f64::ln)),
    native("Float.Sin", "d", |_, it| map(it, f64::sin)),
    native("Float.Cos", "d", |_, it| map(it, f64::cos)),
    native("Float.Tan", "d", |_, it| map(it, f64::tan)),
    native("Float.Pow", "dd", |_, it| combine(it, f64::powf)),
    native("Float.Atan2", "dd", |_, it| combine(it, f64::atan2)),
    native("Float.Min", "dd", |_, it| combine(it, |a, b| unless_nan(a, b, a.min(b)))),
    native("Float.Max", "dd", |_, it| combine(it, |a, b| unless_nan(a, b, a.max(b)))),
    native("Float.Equals", "ddd", |_, it| {
        let (left, right, tolerance) = (it[0].as_float()?, it[1].as_float()?, it[2].as_float()?);
        Ok(Value::boolean((left == right && tolerance >= 0.0) || (left - right).abs() <= tolerance))
    }),
];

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
        part.starts_with(|it: char| it.is_ascii_digit())
            && part.bytes().all(|it| it.is_ascii_digit() || it == b'_')
    };
    let unsigned = |part: &'_ str| part.strip_prefix(['+', '-']).unwrap_or(part).to_owned();
    if !matches!(text, "NaN" | "Inf" | "-Inf" | "Infinity" | "-Infinity") {
        let (whole, rest) = text.split_once('.')?;
        let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
        (is_digits(&unsigned(whole)) && is_digits(fraction) && is_digits(&unsigned(exponent)))
            .then_some(())?;
    }
    text.replace('_', "").parse().ok()
}
