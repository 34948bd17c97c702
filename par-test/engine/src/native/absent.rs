//! The functions that programs may mention, and that this engine does not carry out.

use super::{Native, Runtime, native};
use crate::vm::value::Value;
use crate::vm::{Result, Trap};

pub(super) static ALL: &[Native] = &[
    native("Http.Fetch", "_", |_, _| refuse("Http.Fetch", "does no HTTP")),
    native("Http.Listen", "_", |_, _| refuse("Http.Listen", "does no HTTP")),
    native("Sql.Open", "_", |_, _| refuse("Sql.Open", "has no database")),
    // The one that cleans up has code of its own, where a program needs that.
    native("List.Release", "_", |_, _| Ok(Value::Unit)),
];

/// Stands in for each function of `Url` in a build without the `url` feature.
pub(super) static URL: Native = native("Url", "_", no_urls);

fn no_urls(_: &mut Runtime<'_>, _: &mut [Value]) -> Result<Value> {
    let message = "`Url.FromString` was called, but par-engine was built without its `url` feature";
    Err(Trap::Unsupported(message.to_owned()).into())
}

fn refuse(name: &str, why: &str) -> Result<Value> {
    let message =
        format!("`{name}` was called, but this engine {why}; pass the code a stand-in for it");
    Err(Trap::Unsupported(message).into())
}
