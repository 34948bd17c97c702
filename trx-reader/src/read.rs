//! Reads a report as the format that [`detect`] finds it to be.

use std::io::BufRead;
use std::iter;

use testrig_model::{Coverage, Event, Run};

use crate::detect::detect;
use crate::entry::{self, Entry, Wanted};
use crate::error::other_kind;
use crate::json::own;
use crate::listing::{Listed, Listing, Namesake};
use crate::{
    Error, Format, clover, cobertura, ctrf, go, jacoco, junit, lcov, nunit, opencover, trx, xunit,
};

/// The events of a test report in any format. Nothing follows an error.
pub fn test_events<'a>(
    source: impl BufRead + 'a,
) -> impl Iterator<Item = Result<Event, Error>> + 'a {
    let entries = match detect(source) {
        Ok((format, source)) => test_entries(format, source, Wanted::All),
        Err(error) => Box::new(iter::once(Err(error))),
    };
    entries.filter_map(entry::event)
}

pub(crate) fn test_entries<'a>(
    format: Format,
    source: impl BufRead + 'a,
    wanted: Wanted,
) -> Box<dyn Iterator<Item = Result<Entry, Error>> + 'a> {
    let as_entry = |event: Result<Event, Error>| event.map(Entry::Event);
    match format {
        Format::Json => Box::new(own::test_events(source).map(as_entry)),
        Format::Ctrf => Box::new(ctrf::Reader::new(source).map(as_entry)),
        Format::Trx => Box::new(trx::entries(source, wanted)),
        Format::Junit => {
            let mut reader = junit::Reader::new(source);
            Box::new(iter::from_fn(move || reader.next_entry(wanted)))
        }
        Format::Nunit => {
            let mut reader = nunit::Reader::new(source);
            Box::new(iter::from_fn(move || reader.next_entry(wanted)))
        }
        Format::Xunit => {
            let mut reader = xunit::Reader::new(source);
            Box::new(iter::from_fn(move || reader.next_entry(wanted)))
        }
        _ => Box::new(iter::once(Err(other_kind("a test report", format)))),
    }
}

/// Reads a whole test report in any format.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read_tests(source: impl BufRead) -> Result<Run, Error> {
    test_events(source).collect()
}

/// Reads a whole coverage report in any format. Paths are as far as the report alone tells them.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read_coverage(source: impl BufRead) -> Result<Coverage, Error> {
    let (format, source) = detect(source)?;
    Ok(listing(format, source)?.into_coverage())
}

pub(crate) fn listing(format: Format, source: impl BufRead) -> Result<Listing, Error> {
    let files: Result<Vec<_>, Error> = match format {
        Format::Json => return own::listing(source),
        Format::Cobertura => return cobertura::listing(source),
        Format::Jacoco => return jacoco_listing(source),
        Format::Go => go::read_files(source),
        Format::Lcov => lcov::Reader::new(source).collect(),
        Format::OpenCover => opencover::Reader::new(source).collect(),
        Format::Clover => clover::Reader::new(source).collect(),
        _ => Err(other_kind("a coverage report", format)),
    };
    Ok(Listing::of(files?))
}

fn jacoco_listing(source: impl BufRead) -> Result<Listing, Error> {
    let mut listing = Listing::default();
    for file in jacoco::Reader::new(source) {
        let file = file?;
        let mut listed = Listed::new(file.coverage);
        if let Some(group) = file.group {
            listed.namesake = Namesake::Module(group);
        }
        listing.files.push(listed);
    }
    Ok(listing)
}
