//! Durations in JSON: a number of seconds.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) fn serialize<S: Serializer>(time: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
    // Dividing whole nanoseconds gives the nearest float, so 1.118 does not print as 1.1179999.
    time.map(|time| time.as_nanos() as f64 / 1e9).serialize(to)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Duration>, D::Error> {
    Ok(Option::<f64>::deserialize(from)?.and_then(|secs| Duration::try_from_secs_f64(secs).ok()))
}
