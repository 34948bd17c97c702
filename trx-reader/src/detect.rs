//! Tells a report's format from its first bytes, whatever its file is called.
//!
//! XML goes by its root and first child, JSON by its first keys, and text by its first line. Where
//! the bytes end too soon to tell, more are read and it starts again.

use std::io::{BufRead, Cursor, Read};

use crate::input::Input;
use crate::json::Json;
use crate::mark::Mark;
use crate::xml::Xml;
use crate::{Error, ErrorKind, Format, clover, cobertura, go, jacoco, lcov, nunit, trx, xunit};

const ANY: &str = "a test or coverage report";
/// How much is looked at first, and at most, to get past the comments at the start.
const FIRST_LOOK: u64 = 8 << 10;
const LAST_LOOK: usize = 64 << 20;

/// What the start of a file shows it to be.
pub(crate) enum Start {
    Report(Format, Mark),
    /// XML with this root element, and what shows that it is no report.
    OtherXml {
        root: String,
        found: String,
    },
    /// Neither XML nor a JSON object.
    OtherText,
}

/// The format of `source`, and a reader for all of `source` from its start.
///
/// # Errors
///
/// If it is empty, broken at its start, or in none of the formats.
pub fn detect(mut source: impl BufRead) -> Result<(Format, impl BufRead), Error> {
    let mut head = Vec::new();
    match look(&mut source, &mut head)? {
        Start::Report(format, _) => Ok((format, Cursor::new(head).chain(source))),
        other => Err(other.into_error()),
    }
}

/// Reads as much of `source` into `head` as it takes to tell what it is.
pub(crate) fn look(source: &mut impl BufRead, head: &mut Vec<u8>) -> Result<Start, Error> {
    loop {
        // Each look is four times as long as the last, so starting again costs little in all.
        let wanted = FIRST_LOOK.max(3 * head.len() as u64);
        let length = source.by_ref().take(wanted).read_to_end(head)?;
        let is_all = (length as u64) < wanted;
        let start = start_of(head, is_all);
        let ends_too_soon = start
            .as_ref()
            .is_err_and(|error| matches!(error.kind(), ErrorKind::Empty | ErrorKind::Truncated));
        if !ends_too_soon || is_all || head.len() >= LAST_LOOK {
            return start;
        }
    }
}

impl Start {
    /// Why it cannot be read as a report.
    pub(crate) fn into_error(self) -> Error {
        let found = match self {
            Self::OtherXml { found, .. } => found,
            _ => "it is not XML, a JSON object, LCOV or a Go profile".to_owned(),
        };
        Error::new(ErrorKind::WrongFormat { expected: ANY, found }, None)
    }
}

fn start_of(head: &[u8], is_all: bool) -> Result<Start, Error> {
    let mut input = Input::new(head);
    match input.skip_space()? {
        Some(b'<') => {
            let mut xml = Xml::new(head);
            xml_start(&mut xml).map_err(|cause| xml.locate(cause))
        }
        Some(b'{') => {
            let mut json = Json::new(head);
            match json_format(&mut json) {
                Ok(format) => Ok(Start::Report(format, Mark::default())),
                Err(ErrorKind::Truncated) => Err(json.locate(ErrorKind::Truncated)),
                // Reading it will tell whether it is damaged or just another program's.
                Err(_) => Ok(Start::Report(Format::Json, Mark::default())),
            }
        }
        _ => text_start(&mut input, is_all).map_err(|cause| Error::new(cause, Some(input.line()))),
    }
}

/// The root's name is not enough: CppUnit also writes `TestRun`, and Clover `coverage`.
fn xml_start(xml: &mut Xml<&[u8]>) -> Result<Start, ErrorKind> {
    let root = xml.root(ANY)?;
    let name = root.name().to_owned();
    let format = match name.as_str() {
        "testsuite" | "testsuites" | "testrun" => Ok(Format::Junit),
        "CoverageSession" => Ok(Format::OpenCover),
        "TestRun" => {
            let has_namespace = trx::has_namespace(&root)?;
            trx::check_first_section(has_namespace, xml.child()?.as_ref()).map(|()| Format::Trx)
        }
        "report" => jacoco::check_first_section(xml.child()?.as_ref()).map(|()| Format::Jacoco),
        "coverage" => {
            let has_header = cobertura::has_header(&root)?;
            let first = xml.child()?;
            if clover::is_first_section(first.as_ref()) {
                Ok(Format::Clover)
            } else {
                cobertura::check_first_section(has_header, first.as_ref())
                    .map(|()| Format::Cobertura)
            }
        }
        name if nunit::ROOTS.contains(&name) => Ok(Format::Nunit),
        _ if xunit::is_root(&root)? => Ok(Format::Xunit),
        _ => Err(root.is_not(ANY)),
    };
    match format {
        Ok(format) => Ok(Start::Report(format, xml.take_mark())),
        Err(ErrorKind::WrongFormat { found, .. }) => Ok(Start::OtherXml { root: name, found }),
        Err(cause) => Err(cause),
    }
}

/// The first key that only one of the two JSON formats has decides.
fn json_format(json: &mut Json<&[u8]>) -> Result<Format, ErrorKind> {
    json.enter(b'{')?;
    while let Some(key) = json.next_key()? {
        match key.as_str() {
            "reportFormat" | "results" => return Ok(Format::Ctrf),
            "schema" | "tests" | "files" | "coverage" | "run" => break,
            _ => json.skip()?,
        }
    }
    Ok(Format::Json)
}

fn text_start(input: &mut Input<&[u8]>, is_all: bool) -> Result<Start, ErrorKind> {
    let mut mark = Mark::default();
    let mut is_tracefile = false;
    let mut is_empty = true;
    while let Some(line) = input.next_line()? {
        is_empty = false;
        if go::is_mode(line) {
            return Ok(Start::Report(Format::Go, mark));
        }
        is_tracefile |= lcov::starts_a_tracefile(line);
        // testrig's comments come after the name of the test, and before the first record.
        let comment = match line.strip_prefix(b"#") {
            Some(comment) => String::from_utf8_lossy(comment).into_owned(),
            None if line.starts_with(b"TN:") => String::new(),
            None => break,
        };
        // The comment, or the line after it, may go on past what has been read.
        if !is_all && input.peek(8)?.len() < 8 {
            return Err(ErrorKind::Truncated);
        }
        mark.add_comment(&comment)?;
    }
    if is_empty {
        return Err(ErrorKind::Empty);
    }
    Ok(if is_tracefile { Start::Report(Format::Lcov, mark) } else { Start::OtherText })
}
