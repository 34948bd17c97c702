//! Strings, bytes, and data in general.

use std::cmp::Ordering;
use std::mem::take;
use std::rc::Rc;

use super::pattern::Class;
use super::{Native, Runtime, native};
use crate::code::label;
use crate::syntax::ast::Relation;
use crate::vm::display::Lists;
use crate::vm::value::{Basis, Text, Value};
use crate::vm::{Result, data, display, mismatch, port};

pub(super) static ALL: &[Native] = &[
    native("Data.ToString", "d", show),
    native("Data.Compare", "d", |runtime, args| {
        let (left, right) = args[0].as_pair()?;
        Ok(Value::Atom(match order(runtime, left, right)? {
            Ordering::Less => label::LESS,
            Ordering::Equal => label::EQUAL,
            Ordering::Greater => label::GREATER,
        }))
    }),
    // `par` gives the debug form of its own string type, and a test may hold it to that.
    native("String.Quote", "d", |runtime, args| {
        Ok(Value::string(format!("ParString({})", show(runtime, args)?.as_text()?)))
    }),
    native("String.ToLower", "d", |runtime, args| change(runtime, &args[0], str::to_lowercase)),
    native("String.ToUpper", "d", |runtime, args| change(runtime, &args[0], str::to_uppercase)),
    native("String.Trim", "d", |runtime, args| {
        change(runtime, &args[0], |text| text.trim().to_owned())
    }),
    native("String.Chars", "d", |runtime, args| {
        let text = args[0].as_text()?;
        runtime.handle_bytes(text.len().saturating_mul(CELL_SIZE))?;
        Ok(Value::list(text.chars().map(|next| runtime.character(next))))
    }),
    native("String.FromBytes", "d", |runtime, args| {
        runtime.handle_bytes(args[0].as_bytes()?.len())?;
        Ok(Value::string(args[0].as_text()?))
    }),
    native("Bytes.Append", "dd", |runtime, args| join(runtime, args).map(Value::Bytes)),
    native("Os.AsBytes", "d", |runtime, args| join(runtime, args).map(Value::Bytes)),
    native("Bytes.Length", "d", |_, args| Ok(Value::count(args[0].as_bytes()?.len()))),
    native("Char.Code", "d", |_, args| Ok(Value::Int(character(&args[0])?.into()))),
    native("Byte.Code", "d", |_, args| Ok(Value::Int(byte(&args[0])?.into()))),
    native("Char.FromCode", "d", |runtime, args| {
        let code = u32::try_from(args[0].as_count()?).ok().and_then(char::from_u32);
        Ok(runtime.character(code.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }),
    native("Byte.FromCode", "d", |_, args| {
        let (_, low_first) = args[0].as_big()?.to_bytes_le();
        Ok(Value::bytes(&low_first[..1]))
    }),
    native("Char.ToLower", "d", |_, args| first_of(&args[0].as_text()?.to_lowercase())),
    native("Char.ToUpper", "d", |_, args| first_of(&args[0].as_text()?.to_uppercase())),
    native("Char.Is", "dd", |_, args| {
        Ok(Value::boolean(Class::of(&args[1])?.holds(character(&args[0])?)))
    }),
    native("Byte.Is", "dd", |_, args| {
        Ok(Value::boolean(Class::of(&args[1])?.holds(byte(&args[0])?)))
    }),
    native("Bytes.Channel", "_", |_, _| {
        let (near, far) = port::channel();
        Ok(Value::pair(Value::End(near), Value::End(far)))
    }),
    native("Bytes.Forget", "_", |_, _| Ok(Value::Unit)),
    native("List.DecidedByItem", "dd_", |_, args| {
        let holds = args[0].is_true();
        let circumstances = Value::pair(take(&mut args[1]), take(&mut args[0]));
        Ok(Value::explained(holds, None, Basis::Item, take(&mut args[2]), circumstances))
    }),
    native("List.DecidedByAll", "d_", |_, args| {
        Ok(Value::explained(
            args[0].is_true(),
            None,
            Basis::AllItems,
            take(&mut args[1]),
            Value::Unit,
        ))
    }),
];

/// About how many bytes one item of a list takes.
const CELL_SIZE: usize = 80;

impl Runtime<'_> {
    /// Parsers give a string for each character, so the commonest are made only once.
    pub(super) fn character(&mut self, character: char) -> Value {
        let make = || Value::string(character);
        match self.characters.get_mut(character as usize) {
            Some(known) => known.get_or_insert_with(make).clone(),
            None => make(),
        }
    }
}

fn change(runtime: &mut Runtime<'_>, text: &Value, change: fn(&str) -> String) -> Result<Value> {
    let text = text.as_text()?;
    runtime.handle_bytes(text.len())?;
    Ok(Value::string(change(&text)))
}

fn first_of(text: &str) -> Result<Value> {
    text.chars().next().map_or_else(mismatch, |first| Ok(Value::string(first)))
}

pub(crate) static SHOW: Native = native("#{}", "d", show);

/// Takes any number of strings.
pub(crate) static CONCAT: Native =
    native("``", "", |runtime, args| join(runtime, args).map(Value::String));

/// A comparison that had to wait. The last two arguments are its relation and its op.
pub(crate) static RELATE: Native = native("==", "dddd", |runtime, args| {
    let relation = Relation::ALL[args[2].as_count()?];
    let op = Some(args[3].as_count()? as u32);
    let holds = relation.holds(order(runtime, &args[0], &args[1])?);
    Ok(Value::explained(
        holds,
        op,
        Basis::Comparison(relation),
        take(&mut args[0]),
        take(&mut args[1]),
    ))
});

fn order(runtime: &mut Runtime<'_>, left: &Value, right: &Value) -> Result<Ordering> {
    data::compare(left, right, &mut || runtime.budget.spend(1))?.map_or_else(mismatch, Ok)
}

fn show(runtime: &mut Runtime<'_>, arguments: &mut [Value]) -> Result<Value> {
    let mut text = String::new();
    let mut before = 0;
    let budget = &mut runtime.budget;
    display::write(&arguments[0], runtime.labels, Lists::Spelled, &mut text, &mut |length| {
        budget.make_room(length)?;
        budget.spend(1 + (length - std::mem::replace(&mut before, length)) / 4)
    })?;
    runtime.budget.spend((text.len() - before) / 4)?;
    Ok(Value::string(text))
}

/// Grows the first part in place if nothing else holds it, so that building a text takes linear
/// time.
fn join(runtime: &mut Runtime<'_>, parts: &mut [Value]) -> Result<Rc<Text>> {
    let Some((first, rest)) = parts.split_first_mut() else { return Ok(Text::new(Vec::new())) };
    let (Value::String(mut text) | Value::Bytes(mut text)) = take(first) else { return mismatch() };
    for part in rest {
        let copied = if Rc::strong_count(&text) > 1 { text.bytes().len() } else { 0 };
        runtime.handle_bytes(copied + part.as_bytes()?.len())?;
        Rc::make_mut(&mut text).append(part.as_bytes()?);
    }
    Ok(text)
}

pub(super) fn character(value: &Value) -> Result<u32> {
    value.as_text()?.chars().next().map_or_else(mismatch, |first| Ok(first.into()))
}

pub(super) fn byte(value: &Value) -> Result<u32> {
    value.as_bytes()?.first().map_or_else(mismatch, |first| Ok((*first).into()))
}
