//! JSON and URLs. A URL is held as its text.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;
use url::Url;

use super::{Native, native};
use crate::code::label;
use crate::vm::value::Value;
use crate::vm::{Result, mismatch};

pub(super) static ALL: &[Native] = &[
    native("Json.Read", "d", |world, it| {
        world.handle_bytes(it[0].as_bytes()?.len().saturating_mul(8))?;
        Ok(Value::result(serde_json::from_slice(it[0].as_bytes()?).map(of_json)))
    }),
    native("Json.WriteString", "d", |_, it| {
        Ok(Value::string(Json::from(it[0].as_text()?).to_string()))
    }),
    native("Json.WriteNumber", "d", |_, it| {
        Ok(Value::string(Json::from(it[0].as_float()?).to_string().replace('+', "")))
    }),
    native("Url.Normalize", "d", |_, it| {
        Ok(Value::result(Url::parse(&it[0].as_text()?).map(Value::string)))
    }),
    native("Url.Protocol", "d", |_, it| Ok(Value::string(url(&it[0])?.scheme()))),
    native("Url.Host", "d", |_, it| {
        let url = url(&it[0])?;
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Ok(Value::string(format!("{}{port}", url.host_str().unwrap_or_default())))
    }),
    native("Url.Path", "d", |_, it| {
        Ok(Value::string(percent_decode_str(url(&it[0])?.path()).decode_utf8_lossy()))
    }),
    native("Url.Query", "d", |_, it| {
        let url = url(&it[0])?;
        let pairs = url
            .query_pairs()
            .map(|(key, value)| Value::pair(Value::string(key), Value::string(value)));
        Ok(Value::list(pairs.collect::<Vec<_>>().into_iter()))
    }),
    native("Url.AppendPath", "dd", |_, it| {
        let (mut url, more) = (url(&it[0])?, it[1].as_text()?);
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(more.split('/').filter(|it| !it.is_empty()));
        }
        Ok(Value::string(url))
    }),
    native("Url.AddQuery", "ddd", |_, it| {
        let mut url = url(&it[0])?;
        url.query_pairs_mut().append_pair(&it[1].as_text()?, &it[2].as_text()?);
        Ok(Value::string(url))
    }),
];

fn url(text: &Value) -> Result<Url> {
    Url::parse(&text.as_text()?).or_else(|_| mismatch())
}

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
