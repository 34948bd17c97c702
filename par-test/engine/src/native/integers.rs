//! Arithmetic, and `Nat` and `Int`. An integer is an `i64` until it overflows, and a `BigInt` from
//! then on. Dividing an integer by zero gives zero, since Par has no exceptions.

use num_bigint::{BigInt, Sign};
use num_traits::Zero;

use super::{Native, Runtime, native};
use crate::limits::MAX_INTEGER_BITS;
use crate::syntax::ast::Arithmetic;
use crate::vm::value::{Range, Value};
use crate::vm::{Result, Trap};

pub(super) static ALL: &[Native] = &[
    native("Nat.Mod", "dd", remainder),
    native("Int.Mod", "dd", remainder),
    native("Int.Abs", "d", |_, args| match args[0] {
        Value::Int(number @ 0..) => Ok(Value::Int(number)),
        _ => Ok(Value::integer(args[0].as_big()?.magnitude().clone().into())),
    }),
    native("Nat.Repeat", "d", |_, args| Ok(Value::Steps(args[0].as_count()? as u64))),
    native("Nat.Range", "dd", range),
    native("Int.Range", "dd", range),
    native("Nat.FromString", "d", |runtime, args| parse(runtime, &args[0], false)),
    native("Int.FromString", "d", |runtime, args| parse(runtime, &args[0], true)),
    native("Number.Nothing", "_", |_, _| Ok(Value::Int(0))),
];

pub(crate) static NEGATE: Native = native("neg", "d", |_, args| match args[0] {
    Value::Float(number) => Ok(Value::float(-number.get())),
    _ => Ok(Value::integer(-&*args[0].as_big()?)),
});

pub(crate) fn arithmetic(operator: Arithmetic) -> &'static Native {
    static OPERATORS: [Native; 4] = [
        native("+", "dd", |runtime, args| compute(runtime, Arithmetic::Add, args)),
        native("-", "dd", |runtime, args| compute(runtime, Arithmetic::Subtract, args)),
        native("*", "dd", |runtime, args| compute(runtime, Arithmetic::Multiply, args)),
        native("/", "dd", |runtime, args| compute(runtime, Arithmetic::Divide, args)),
    ];
    &OPERATORS[operator as usize]
}

/// Gives `None` where the result needs more bits.
#[inline]
pub(crate) fn small_arithmetic(operator: Arithmetic, left: i64, right: i64) -> Option<i64> {
    match operator {
        Arithmetic::Add => left.checked_add(right),
        Arithmetic::Subtract => left.checked_sub(right),
        Arithmetic::Multiply => left.checked_mul(right),
        Arithmetic::Divide if right == 0 => Some(0),
        Arithmetic::Divide => left.checked_div(right),
    }
}

fn compute(runtime: &mut Runtime<'_>, operator: Arithmetic, operands: &[Value]) -> Result<Value> {
    if operands.iter().any(|operand| matches!(operand, Value::Float(_))) {
        return compute_floats(operator, operands).map(Value::float);
    }
    let left = &*operands[0].as_big()?;
    let right = &*operands[1].as_big()?;
    spend(runtime, left)?;
    spend(runtime, right)?;
    bounded(match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide if right.is_zero() => BigInt::ZERO,
        Arithmetic::Divide => left / right,
    })
}

/// An integer beside a float is the generic zero. As in `par`, adding it keeps the sign of a zero,
/// and multiplying by it gives 0.0 even for NaN.
fn compute_floats(operator: Arithmetic, operands: &[Value]) -> Result<f64> {
    let left = operands[0].as_float()?;
    let right = operands[1].as_float()?;
    let is_left_generic = matches!(operands[0], Value::Int(_));
    let is_right_generic = matches!(operands[1], Value::Int(_));
    Ok(match operator {
        Arithmetic::Add if is_left_generic => right,
        Arithmetic::Subtract if is_left_generic => -right,
        Arithmetic::Add | Arithmetic::Subtract if is_right_generic => left,
        Arithmetic::Multiply if is_left_generic || is_right_generic => 0.0,
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
    })
}

fn spend(runtime: &mut Runtime<'_>, number: &BigInt) -> Result<()> {
    runtime.budget.spend(number.bits() as usize / 64)
}

/// One operation cannot be stopped half way, so only a bound on its size keeps a time-out honest.
fn bounded(number: BigInt) -> Result<Value> {
    if number.bits() > MAX_INTEGER_BITS { Err(too_large()) } else { Ok(Value::integer(number)) }
}

fn too_large() -> Box<Trap> {
    Trap::Unsupported(format!("an integer grew past the limit of {MAX_INTEGER_BITS} bits")).into()
}

fn remainder(runtime: &mut Runtime<'_>, operands: &mut [Value]) -> Result<Value> {
    if let [Value::Int(number), Value::Int(divisor)] = *operands {
        return Ok(Value::Int(number.checked_rem_euclid(divisor).unwrap_or(0)));
    }
    let number = &*operands[0].as_big()?;
    let divisor = &*operands[1].as_big()?;
    spend(runtime, number)?;
    let rest = if divisor.is_zero() { BigInt::ZERO } else { number % divisor };
    Ok(Value::integer(if rest.sign() == Sign::Minus { rest + divisor } else { rest }))
}

fn range(runtime: &mut Runtime<'_>, bounds: &mut [Value]) -> Result<Value> {
    if let [Value::Int(first), Value::Int(end)] = *bounds
        && let (Ok(first), Ok(end)) = (i32::try_from(first), i32::try_from(end))
    {
        return Ok(Value::Range(Range::new(first, end)));
    }
    let first = &*bounds[0].as_big()?;
    let count = Value::integer(&*bounds[1].as_big()? - first).as_count()?;
    runtime.handle_bytes(count.saturating_mul(160 + first.bits() as usize / 8))?;
    Ok(Value::list((0..count).map(|offset| Value::integer(first + offset))))
}

fn parse(runtime: &mut Runtime<'_>, text: &Value, may_be_negative: bool) -> Result<Value> {
    let text = text.as_text()?;
    if !may_be_negative && text.starts_with('-') {
        return Ok(Value::option(None));
    }
    if let Ok(number) = text.parse() {
        return Ok(Value::option(Some(Value::Int(number))));
    }
    runtime.budget.spend(text.len())?;
    if text.len() as u64 > MAX_INTEGER_BITS / 3
        && text.bytes().skip(1).all(|byte| byte.is_ascii_digit() || byte == b'_')
    {
        return Err(too_large());
    }
    match text.parse() {
        Ok(number) => Ok(Value::option(Some(bounded(number)?))),
        Err(_) => Ok(Value::option(None)),
    }
}
