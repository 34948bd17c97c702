//! `Time`. An instant is held as its nanoseconds since 1970, and a zone as a pair of its name and
//! the offset to use if that is no IANA name.

use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp, ZonedDateTime};
use num_bigint::Sign;

use super::{Native, native};
use crate::vm::value::Value;
use crate::vm::{Result, Trap, mismatch};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

pub(super) static ALL: &[Native] = &[
    native("Time.Clock", "_", |_, _| Ok(nanos_of(Timestamp::now()))),
    native("Time.WithinRange", "d", |_, args| instant(&args[0]).map(nanos_of)),
    native("Time.ReadStamp", "d", |_, args| {
        Ok(Value::option(args[0].as_text()?.parse().ok().map(nanos_of)))
    }),
    native("Time.WriteStamp", "d", |_, args| Ok(Value::string(instant(&args[0])?.to_string()))),
    native("Time.IsZone", "d", |_, args| {
        Ok(Value::boolean(TimeZone::get(&args[0].as_text()?).is_ok()))
    }),
    native("Time.SystemRules", "_", |_, _| {
        let zone = TimeZone::system();
        let offset = duration_of(zone.to_offset(Timestamp::now()));
        Ok(Value::pair(Value::string(zone.iana_name().unwrap_or("")), offset))
    }),
    native("Time.NameOf", "d", |_, args| {
        let zone = zone(&args[0])?;
        let offset = || zone.to_offset(Timestamp::UNIX_EPOCH).to_string();
        Ok(Value::string(zone.iana_name().map_or_else(offset, str::to_owned)))
    }),
    native("Time.OffsetOf", "dd", |_, args| Ok(duration_of(zoned(args)?.offset()))),
    native("Time.FromFields", "dd", |_, args| {
        let fields: Vec<i128> =
            args[1].clone().into_items().map(|field| wide(&field)).collect::<Result<_>>()?;
        in_zone(from_fields(&fields), &args[0])
    }),
    native("Time.FromLayout", "ddd", |_, args| {
        let parsed = strtime::parse(args[2].as_bytes()?, args[1].as_bytes()?);
        in_zone(parsed.and_then(|fields| fields.to_datetime()).ok(), &args[0])
    }),
    native("Time.Year", "dd", |_, args| Ok(Value::Int(zoned(args)?.year().into()))),
    native("Time.Field", "ddd", |_, args| field(&zoned(args)?, &args[2].as_text()?)),
    native("Time.Format", "ddd", |_, args| {
        let text = strtime::format(args[2].as_bytes()?, &zoned(args)?).map_err(|error| {
            Trap::Unsupported(format!("`.format` was given a layout that it cannot use: {error}"))
        })?;
        Ok(Value::string(text))
    }),
    native("Time.Step", "dddd", |_, args| {
        let start = zoned(args)?;
        let moved = step(&start, &args[2].as_text()?, wide(&args[3])?);
        Ok(nanos_of(moved.unwrap_or(start).timestamp()))
    }),
];

/// An integer that is too large counts as the largest.
fn wide(value: &Value) -> Result<i128> {
    let number = value.as_big()?;
    let nearest = if number.sign() == Sign::Minus { i128::MIN } else { i128::MAX };
    Ok(i128::try_from(&*number).unwrap_or(nearest))
}

fn nanos_of(instant: Timestamp) -> Value {
    Value::integer(instant.as_nanosecond().into())
}

fn duration_of(offset: Offset) -> Value {
    Value::integer((i128::from(offset.seconds()) * NANOS_PER_SECOND).into())
}

/// The nearest instant that there is.
fn instant(nanos: &Value) -> Result<Timestamp> {
    let nanos = wide(nanos)?.clamp(Timestamp::MIN.as_nanosecond(), Timestamp::MAX.as_nanosecond());
    Timestamp::from_nanosecond(nanos).or_else(|_| mismatch())
}

fn zone(rules: &Value) -> Result<TimeZone> {
    let (name, offset) = rules.as_pair()?;
    if let Ok(named) = TimeZone::get(&name.as_text()?) {
        return Ok(named);
    }
    let seconds = wide(offset)? / NANOS_PER_SECOND;
    let seconds = seconds.clamp(Offset::MIN.seconds().into(), Offset::MAX.seconds().into());
    Offset::from_seconds(seconds as i32).map(TimeZone::fixed).or_else(|_| mismatch())
}

/// The first two arguments are a zone and an instant.
fn zoned(arguments: &[Value]) -> Result<ZonedDateTime> {
    Ok(instant(&arguments[1])?.to_zoned_datetime(zone(&arguments[0])?))
}

/// The instant at which the clocks of a zone show a time, as an Option.
fn in_zone(time: Option<DateTime>, rules: &Value) -> Result<Value> {
    let zone = zone(rules)?;
    let instant = time.and_then(|time| zone.to_timestamp(time).ok());
    Ok(Value::option(instant.map(nanos_of)))
}

fn from_fields(fields: &[i128]) -> Option<DateTime> {
    let small = |index: usize| i8::try_from(*fields.get(index)?).ok();
    let year = i16::try_from(*fields.first()?).ok()?;
    DateTime::new(year, small(1)?, small(2)?, small(3)?, small(4)?, small(5)?, 0).ok()
}

fn field(time: &ZonedDateTime, name: &str) -> Result<Value> {
    Ok(Value::Int(match name {
        "month" => time.month().into(),
        "day" => time.day().into(),
        "hour" => time.hour().into(),
        "minute" => time.minute().into(),
        "second" => time.second().into(),
        "nanosecond" => time.subsec_nanosecond().into(),
        "weekday" => time.weekday().to_monday_one_offset().into(),
        _ => return mismatch(),
    }))
}

/// Gives `None` for a step that would leave the calendar.
fn step(start: &ZonedDateTime, unit: &str, count: i128) -> Option<ZonedDateTime> {
    let count = i64::try_from(count).ok()?;
    let span = match unit {
        "years" => Span::new().try_years(count),
        "months" => Span::new().try_months(count),
        _ => Span::new().try_days(count),
    };
    start.checked_add(span.ok()?).ok()
}
