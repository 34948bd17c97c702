//! Data as text, in Par's own syntax: for `#{...}` in a template, and for failed assertions.

use std::fmt::Write;

use super::Result;
use super::value::{Pair, Value};
use crate::code::label::{self, Labels};

/// How a list is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lists {
    /// `.item(1) .end!`, as a program's `#{...}` gives it.
    Spelled,
    /// `*(1)`, for people.
    Short,
}

enum Piece {
    Value(Value),
    /// What follows an item of something that starts like a list and ends otherwise. It is not
    /// looked at as a list again, which would take quadratic time.
    NoList(Value),
    /// What follows an item of a list in the short form.
    MoreItems(Value),
    Text(&'static str),
}

/// Appends `value` to `text`. `tick` sees the length so far before each part, and may stop it.
pub(crate) fn write(
    value: &Value,
    labels: &Labels,
    lists: Lists,
    text: &mut String,
    tick: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    // What is yet to be written, last first. Data may be of any depth.
    let mut rest: smallvec::SmallVec<[Piece; 4]> = smallvec::smallvec![Piece::Value(value.clone())];
    while let Some(piece) = rest.pop() {
        tick(text.len())?;
        let value = match piece {
            Piece::Value(value) if lists == Lists::Short && is_list(&value) => {
                text.push_str("*(");
                match cell(&value) {
                    Some((first, others)) => {
                        rest.extend([Piece::MoreItems(others), Piece::Value(first)])
                    }
                    None => text.push(')'),
                }
                continue;
            }
            Piece::Value(value) | Piece::NoList(value) => value.arrived(),
            Piece::MoreItems(items) => {
                match cell(&items) {
                    Some((next, others)) => {
                        rest.extend([
                            Piece::MoreItems(others),
                            Piece::Value(next),
                            Piece::Text(", "),
                        ]);
                    }
                    None => text.push(')'),
                }
                continue;
            }
            Piece::Text(plain) => {
                text.push_str(plain);
                continue;
            }
        };
        if let Some((first, others)) = cell(&value) {
            text.push_str(".item(");
            rest.extend([Piece::NoList(others), Piece::Text(") "), Piece::Value(first)]);
        } else if let Some(label) = value.label() {
            let payload = value.payload().arrived();
            let gap = if matches!(payload, Value::Unit | Value::Pair(_)) { "" } else { " " };
            text.extend([".", labels.text(label), gap]);
            rest.push(Piece::Value(payload));
        } else if let Value::Pair(pair) = value {
            let (first, second) = Pair::split(pair);
            text.push('(');
            rest.extend([Piece::Value(second), Piece::Text(") "), Piece::Value(first)]);
        } else {
            // Writing to a string cannot fail.
            _ = write_leaf(&value, text);
        }
    }
    Ok(())
}

/// The parts of an `.item(first) others`.
fn cell(value: &Value) -> Option<(Value, Value)> {
    if value.is_on_heap() && value.is_leaf() {
        return None;
    }
    let (label::ITEM, payload) = value.clone().arrived().untag()? else { return None };
    let Value::Pair(pair) = payload.arrived() else { return None };
    Some(Pair::split(pair))
}

fn is_list(value: &Value) -> bool {
    let mut rest = value.clone().arrived();
    while !matches!(rest, Value::Range(_))
        && let Some((_, others)) = cell(&rest)
    {
        rest = others.arrived();
    }
    match rest {
        Value::Range(_) => true,
        // The end of a `Nat.Repeat` is spelled as that of a list.
        Value::Steps(_) => false,
        _ => rest.label() == Some(label::END) && matches!(rest.payload().arrived(), Value::Unit),
    }
}

fn write_leaf(value: &Value, text: &mut String) -> std::fmt::Result {
    match value {
        Value::Unit => text.write_str("!"),
        Value::Int(number) => write!(text, "{number}"),
        Value::Big(number) => write!(text, "{}", number.0),
        Value::Float(number) => text.write_str(&float(number.get())),
        Value::String(string) => write!(text, "{:?}", String::from_utf8_lossy(string.bytes())),
        Value::Bytes(bytes) => {
            text.push_str("<<");
            for (index, byte) in bytes.bytes().iter().enumerate() {
                write!(text, "{}{byte}", if index > 0 { " " } else { "" })?;
            }
            text.write_str(">>")
        }
        // Only a host that explains a boolean meets the rest.
        Value::End(_) => text.write_str("<pending>"),
        Value::Function(..) => text.write_str("<function>"),
        Value::Choice(..) => text.write_str("<choice>"),
        _ => text.write_str("<box>"),
    }
}

/// The shortest form that reads back the same, always with a fraction.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e') {
        _ if number.is_infinite() => text.replace("inf", "Inf"),
        Some((whole, exponent)) if !whole.contains('.') => format!("{whole}.0e{exponent}"),
        _ => text,
    }
}
