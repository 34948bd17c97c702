//! testrig's own JSON documents.

use std::io::BufRead;

use serde::Deserialize;
use testrig_model::{Coverage, Event, FileCoverage, Problem, SCHEMA, TestResult};

use crate::format::other_kind;
use crate::xml::decode;
use crate::{Error, ErrorKind, Format};

const FORMAT: &str = "a testrig JSON report";

#[derive(Deserialize)]
struct Document {
    tests: Option<Vec<TestResult>>,
    #[serde(default)]
    problems: Vec<Problem>,
    #[serde(default)]
    warnings: Vec<String>,
    files: Option<Vec<FileCoverage>>,
    /// A loop's document holds its run here.
    run: Option<Box<Document>>,
    coverage: Option<Box<Document>>,
}

#[derive(Deserialize)]
struct Versioned {
    schema: Option<serde_json::Value>,
}

pub(crate) fn test_events(source: impl BufRead) -> Result<impl Iterator<Item = Event>, Error> {
    let mut document = read(source)?;
    let Document { tests, problems, warnings, .. } =
        document.run.take().map_or(document, |run| *run);
    let tests = tests
        .ok_or_else(|| other_kind("a test report", Format::Json))?
        .into_iter()
        .map(Event::from);
    Ok(tests
        .chain(problems.into_iter().map(Event::from))
        .chain(warnings.into_iter().map(Event::warning)))
}

pub(crate) fn coverage(source: impl BufRead) -> Result<Coverage, Error> {
    let document = read(source)?;
    let files = document.coverage.map_or(document.files, |coverage| coverage.files);
    Ok(files.ok_or_else(|| other_kind("a coverage report", Format::Json))?.into_iter().collect())
}

fn read(source: impl BufRead) -> Result<Document, Error> {
    let text = decode(source)?;
    let foreign = |found| Error::new(ErrorKind::WrongFormat { expected: FORMAT, found }, None);
    let located = |error: serde_json::Error| {
        let cause = testrig_model::text::clip(&error.to_string(), 300).into_owned();
        let kind = if error.is_eof() { ErrorKind::Truncated } else { ErrorKind::Malformed(cause) };
        Error::new(kind, u32::try_from(error.line()).ok())
    };
    // Another program's JSON need not even be valid, so it is told by its lack of our first key.
    if memchr::memmem::find(&text, b"\"schema\"").is_none() {
        return Err(foreign("it has no `schema`".into()));
    }
    match serde_json::from_slice::<Versioned>(&text)
        .map_err(located)?
        .schema
        .and_then(|it| it.as_u64())
    {
        Some(schema) if schema > SCHEMA.into() => Err(Error::new(ErrorKind::TooNew(schema), None)),
        Some(_) => serde_json::from_slice(&text).map_err(located),
        None => Err(foreign("it has no `schema` number".into())),
    }
}
