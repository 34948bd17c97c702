//! The formats, and reading a report as the one that [`detect`] finds it to be.

use std::io::BufRead;
use std::{fmt, iter};

use testrig_model::{Coverage, Event, Run};

use crate::detect::detect;
use crate::entry::{self, Entry, Wanted};
use crate::json::own;
use crate::listing::{Listed, Listing, Namesake};
use crate::{
    Error, ErrorKind, clover, cobertura, ctrf, go, jacoco, junit, lcov, nunit, opencover, trx,
    xunit,
};

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Visual Studio's test results.
    Trx,
    /// JUnit XML.
    Junit,
    /// Cobertura XML.
    Cobertura,
    /// JSON, which only reading it shows to be testrig's own. It holds results, coverage or both.
    Json,
    /// NUnit's XML.
    Nunit,
    /// xUnit.net's XML.
    Xunit,
    /// The Common Test Report Format.
    Ctrf,
    /// LCOV's tracefile.
    Lcov,
    /// OpenCover XML.
    OpenCover,
    /// Go's coverage profile.
    Go,
    /// JaCoCo XML.
    Jacoco,
    /// Clover XML.
    Clover,
}

impl Format {
    /// Whether it can hold test results.
    pub fn holds_tests(self) -> bool {
        matches!(
            self,
            Self::Json | Self::Trx | Self::Nunit | Self::Xunit | Self::Junit | Self::Ctrf
        )
    }

    /// Of two formats of one kind, the one that says more of a run has the lower rank.
    pub(crate) fn rank(self) -> u8 {
        match self {
            Self::Json => 0,
            Self::Trx | Self::Lcov => 1,
            Self::Nunit | Self::OpenCover => 2,
            Self::Xunit | Self::Go => 3,
            Self::Junit | Self::Jacoco => 4,
            Self::Ctrf | Self::Cobertura => 5,
            Self::Clover => 6,
        }
    }

    /// Whether it can hold coverage.
    pub fn holds_coverage(self) -> bool {
        self == Self::Json || !self.holds_tests()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Json => "JSON",
            Self::Trx => "TRX",
            Self::Nunit => "NUnit",
            Self::Xunit => "xUnit",
            Self::Junit => "JUnit",
            Self::Ctrf => "CTRF",
            Self::Lcov => "LCOV",
            Self::OpenCover => "OpenCover",
            Self::Go => "a Go profile",
            Self::Jacoco => "JaCoCo",
            Self::Cobertura => "Cobertura",
            Self::Clover => "Clover",
        })
    }
}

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

pub(crate) fn other_kind(expected: &'static str, found: Format) -> Error {
    Error::new(ErrorKind::OtherKind { expected, found }, None)
}
