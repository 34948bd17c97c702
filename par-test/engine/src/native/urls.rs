//! `Url`. A URL is held as its text, and parsed again for each question.

use percent_encoding::percent_decode_str;
use url::Url;

use super::{Native, native};
use crate::vm::value::Value;
use crate::vm::{Result, mismatch};

pub(super) static ALL: &[Native] = &[
    native("Url.Normalize", "d", |_, args| {
        Ok(Value::result(Url::parse(&args[0].as_text()?).map(Value::string)))
    }),
    native("Url.Protocol", "d", |_, args| Ok(Value::string(url(&args[0])?.scheme()))),
    native("Url.Host", "d", |_, args| {
        let url = url(&args[0])?;
        let host = url.host_str().unwrap_or("");
        Ok(Value::string(url.port().map_or(host.to_owned(), |port| format!("{host}:{port}"))))
    }),
    native("Url.Path", "d", |_, args| {
        Ok(Value::string(percent_decode_str(url(&args[0])?.path()).decode_utf8_lossy()))
    }),
    native("Url.Query", "d", |_, args| {
        let mut pairs = Vec::new();
        for (key, value) in url(&args[0])?.query_pairs() {
            pairs.push(Value::pair(Value::string(key), Value::string(value)));
        }
        Ok(Value::list(pairs.into_iter()))
    }),
    native("Url.AppendPath", "dd", |_, args| {
        let mut url = url(&args[0])?;
        let more = args[1].as_text()?;
        // A URL such as `mailto:a` has no path to add to.
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend(more.split('/').filter(|segment| !segment.is_empty()));
        }
        Ok(Value::string(url))
    }),
    native("Url.AddQuery", "ddd", |_, args| {
        let mut url = url(&args[0])?;
        url.query_pairs_mut().append_pair(&args[1].as_text()?, &args[2].as_text()?);
        Ok(Value::string(url))
    }),
];

fn url(text: &Value) -> Result<Url> {
    Url::parse(&text.as_text()?).or_else(|_| mismatch())
}
