//! Data as text.

use std::fmt::Write;

use super::Result;
use super::value::{Pair, Value};
use crate::code::label::Labels;

enum Piece {
    Value(Value),
    Text(&'static str),
}

/// Appends `value` to `text`. `tick` sees the length so far before each part, and may stop it.
pub(crate) fn write(
    value: &Value,
    labels: &Labels,
    text: &mut String,
    tick: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    let mut rest: smallvec::SmallVec<[Piece; 4]> = smallvec::smallvec![Piece::Value(value.clone())];
    while let Some(piece) = rest.pop() {
        tick(text.len())?;
        let value = match piece {
            Piece::Value(value) => value.arrived(),
            Piece::Text(plain) => {
                text.push_str(plain);
                continue;
            }
        };
        if let Some(label) = value.label() {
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
