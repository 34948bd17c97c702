//! Reading and writing JSON.

use serde_json::Value as Json;

use super::{Native, native};
use crate::code::label;
use crate::vm::value::Value;

pub(super) static ALL: &[Native] = &[
    native("Json.Read", "d", |runtime, args| {
        runtime.handle_bytes(args[0].as_bytes()?.len().saturating_mul(8))?;
        Ok(Value::result(serde_json::from_slice(args[0].as_bytes()?).map(of_json)))
    }),
    native("Json.WriteString", "d", |_, args| {
        Ok(Value::string(Json::from(args[0].as_text()?).to_string()))
    }),
    native("Json.WriteNumber", "d", |_, args| {
        Ok(Value::string(Json::from(args[0].as_float()?).to_string().replace('+', "")))
    }),
];

/// The decoder refuses more than 128 levels, which bounds this recursion.
fn of_json(json: Json) -> Value {
    match json {
        Json::Null => Value::Atom(label::NULL),
        Json::Bool(holds) => Value::tag(label::BOOL, Value::boolean(holds)),
        Json::Number(number) => {
            Value::tag(label::NUMBER, Value::float(number.as_f64().unwrap_or(f64::NAN)))
        }
        Json::String(text) => Value::tag(label::STRING, Value::string(text)),
        Json::Array(items) => Value::tag(label::LIST, Value::list(items.into_iter().map(of_json))),
        Json::Object(fields) => {
            let fields = fields
                .into_iter()
                .map(|(key, value)| Value::pair(Value::string(key), of_json(value)));
            Value::tag(label::OBJECT, Value::list(fields))
        }
    }
}
