//! Tells a report's format from its content, and reads it as that.

use std::io::{BufRead, Cursor, Read};
use std::{fmt, iter};

use testrig_model::{Coverage, Event, Run};

use crate::entry::{self, Entry, Wanted};
use crate::xml::{self, Xml};
use crate::{Error, ErrorKind, cobertura, json, junit, trx};

const ANY: &str = "a TRX, JUnit, Cobertura or testrig JSON report";
/// How much is looked at first, and at most, to get past the comments before the root element.
const FIRST_LOOK: u64 = 8 << 10;
const LAST_LOOK: usize = 8 << 20;

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Visual Studio's test results.
    Trx,
    /// JUnit XML.
    Junit,
    /// Cobertura XML.
    Cobertura,
    /// JSON, which only reading it shows to be testrig's own.
    Json,
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Trx => "TRX",
            Self::Junit => "JUnit",
            Self::Cobertura => "Cobertura",
            Self::Json => "JSON",
        })
    }
}

/// The format of `source`, and a reader for all of `source` from its start.
///
/// # Errors
///
/// If it is empty, broken at its start, or in none of the formats.
pub fn detect(mut source: impl BufRead) -> Result<(Format, impl BufRead), Error> {
    let mut start = Vec::new();
    loop {
        let wanted = FIRST_LOOK.max(3 * start.len() as u64);
        let is_all = (source.by_ref().take(wanted).read_to_end(&mut start)? as u64) < wanted;
        let mut xml = Xml::new(&start[..]);
        match format_of(&mut xml) {
            Ok(format) => return Ok((format, Cursor::new(start).chain(source))),
            Err(ErrorKind::Empty | ErrorKind::Truncated) if !is_all && start.len() < LAST_LOOK => {}
            Err(cause) => return Err(xml.locate(cause)),
        }
    }
}

/// The root's name is not enough: CppUnit also writes `TestRun`, and Clover `coverage`.
fn format_of(xml: &mut Xml<&[u8]>) -> xml::Result<Format> {
    if xml.skip_space()? == Some(b'{') {
        return Ok(Format::Json);
    }
    let root = xml.root(ANY)?;
    let is_own = |verdict: xml::Result<()>, format| match verdict {
        Err(ErrorKind::WrongFormat { found, .. }) => {
            Err(ErrorKind::WrongFormat { expected: ANY, found })
        }
        verdict => verdict.map(|()| format),
    };
    match root.name() {
        "testsuite" | "testsuites" | "testrun" => Ok(Format::Junit),
        "TestRun" => {
            let has_namespace = trx::has_namespace(&root)?;
            is_own(trx::check_first_section(has_namespace, xml.child()?.as_ref()), Format::Trx)
        }
        "coverage" => {
            let has_header = cobertura::has_header(&root)?;
            is_own(
                cobertura::check_first_section(has_header, xml.child()?.as_ref()),
                Format::Cobertura,
            )
        }
        _ => Err(root.is_not(ANY)),
    }
}

/// The events of a TRX, JUnit or testrig JSON report. Nothing follows an error.
pub fn test_events<'a>(
    source: impl BufRead + 'a,
) -> impl Iterator<Item = Result<Event, Error>> + 'a {
    test_entries(source, Wanted::All).filter_map(entry::event)
}

pub(crate) fn test_entries<'a>(
    source: impl BufRead + 'a,
    wanted: Wanted,
) -> impl Iterator<Item = Result<Entry, Error>> + 'a {
    let events: Result<Box<dyn Iterator<Item = _>>, Error> =
        detect(source).and_then(|(format, source)| {
            Ok(match format {
                Format::Trx => {
                    Box::new(trx::entries(source, wanted)) as Box<dyn Iterator<Item = _>>
                }
                Format::Junit => {
                    let mut reader = junit::Reader::new(source);
                    Box::new(iter::from_fn(move || reader.next_entry(wanted)))
                }
                Format::Json => Box::new(json::test_events(source)?.map(|event| Ok(event.into()))),
                Format::Cobertura => return Err(other_kind("a test report", format)),
            })
        });
    events.unwrap_or_else(|error| Box::new(iter::once(Err(error))))
}

/// Reads a whole TRX, JUnit or testrig JSON report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read_tests(source: impl BufRead) -> Result<Run, Error> {
    test_events(source).collect()
}

/// Reads a whole Cobertura report, or the coverage in a testrig JSON report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read_coverage(source: impl BufRead) -> Result<Coverage, Error> {
    read_coverage_with(source, &|_| false)
}

/// `exists` helps to choose among a report's source roots.
pub(crate) fn read_coverage_with(
    source: impl BufRead,
    exists: &dyn Fn(&str) -> bool,
) -> Result<Coverage, Error> {
    match detect(source)? {
        (Format::Cobertura, source) => cobertura::read_with(source, exists),
        (Format::Json, source) => json::coverage(source),
        (format, _) => Err(other_kind("a coverage report", format)),
    }
}

pub(crate) fn other_kind(expected: &'static str, found: Format) -> Error {
    Error::new(ErrorKind::OtherKind { expected, found }, None)
}
