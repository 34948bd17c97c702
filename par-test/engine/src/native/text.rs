//! Strings, bytes, and data in general.

use std::cmp::Ordering;
use std::mem::take;
use std::rc::Rc;

use super::pattern::Class;
use super::{Native, World, native};
use crate::code::label;
use crate::syntax::ast::Relation;
use crate::vm::value::{Text, Value};
use crate::vm::{Result, data, display, mismatch, port};

pub(super) static ALL: &[Native] = &[
    native("Data.ToString", "d", show),
    native("Data.Compare", "d", |world, it| {
        let (left, right) = it[0].as_pair()?;
        Ok(Value::Atom(match order(world, left, right)? {
            Ordering::Less => label::LESS,
            Ordering::Equal => label::EQUAL,
            Ordering::Greater => label::GREATER,
        }))
    }),
    native("String.Quote", "d", show),
    native("String.FromBytes", "d", |world, it| {
        world.handle_bytes(it[0].as_bytes()?.len())?;
        Ok(Value::string(it[0].as_text()?))
    }),
    native("Bytes.Append", "dd", |world, it| join(world, it).map(Value::Bytes)),
    native("Os.AsBytes", "d", |world, it| join(world, it).map(Value::Bytes)),
    native("Bytes.Length", "d", |_, it| Ok(Value::count(it[0].as_bytes()?.len()))),
    native("Char.Code", "d", |_, it| Ok(Value::Int(character(&it[0])?.into()))),
    native("Byte.Code", "d", |_, it| Ok(Value::Int(byte(&it[0])?.into()))),
    native("Char.Is", "dd", |_, it| {
        Ok(Value::boolean(Class::of(&it[1])?.holds(character(&it[0])?)))
    }),
    native("Byte.Is", "dd", |_, it| Ok(Value::boolean(Class::of(&it[1])?.holds(byte(&it[0])?)))),
    native("Bytes.Channel", "_", |_, _| {
        let (near, far) = port::channel();
        Ok(Value::pair(Value::End(near), Value::End(far)))
    }),
    native("Bytes.Forget", "_", |_, _| Ok(Value::Unit)),
];

pub(crate) static SHOW: Native = native("#{}", "d", show);

/// Takes any number of strings.
pub(crate) static CONCAT: Native = native("``", "", |world, it| join(world, it).map(Value::String));

/// A comparison that had to wait. The last two arguments are its relation and its op.
pub(crate) static RELATE: Native = native("==", "dddd", |world, it| {
    let (relation, op) = (Relation::ALL[it[2].as_count()?], it[3].as_count()? as u32);
    let holds = relation.holds(order(world, &it[0], &it[1])?);
    Ok(Value::judged(holds, op, Some(relation), take(&mut it[0]), take(&mut it[1])))
});

fn order(world: &mut World<'_>, left: &Value, right: &Value) -> Result<Ordering> {
    data::compare(left, right, &mut || world.guard.spend(1))?.map_or_else(mismatch, Ok)
}

fn show(world: &mut World<'_>, arguments: &mut [Value]) -> Result<Value> {
    let (mut text, guard, mut before) = (String::new(), &mut world.guard, 0);
    display::write(&arguments[0], world.labels, &mut text, &mut |length| {
        guard.make_room(length)?;
        guard.spend(1 + (length - std::mem::replace(&mut before, length)) / 4)
    })?;
    world.guard.spend((text.len() - before) / 4)?;
    Ok(Value::string(text))
}

/// Grows the first part in place if nothing else holds it, so that building a text takes linear time.
fn join(world: &mut World<'_>, parts: &mut [Value]) -> Result<Rc<Text>> {
    let Some((first, rest)) = parts.split_first_mut() else { return Ok(Text::new(Vec::new())) };
    let (Value::String(mut text) | Value::Bytes(mut text)) = take(first) else { return mismatch() };
    for part in rest {
        let copied = if Rc::strong_count(&text) > 1 { text.bytes().len() } else { 0 };
        world.handle_bytes(copied + part.as_bytes()?.len())?;
        Rc::make_mut(&mut text).append(part.as_bytes()?);
    }
    Ok(text)
}

pub(super) fn character(value: &Value) -> Result<u32> {
    value.as_text()?.chars().next().map_or_else(mismatch, |it| Ok(it.into()))
}

pub(super) fn byte(value: &Value) -> Result<u32> {
    value.as_bytes()?.first().map_or_else(mismatch, |it| Ok((*it).into()))
}
