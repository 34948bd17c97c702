//! Reads testrig's own JSON documents, one test or file at a time, with their keys in any order.
//!
//! A document may hold results, coverage or both. One walk serves three uses: its outline, its
//! results and its coverage. Each reads the list that it needs, and skips the other.

use std::collections::VecDeque;
use std::io::BufRead;

use serde_json::Value;
use testrig_model::{Event, FileCoverage, SCHEMA, TestResult};

use super::{Json, Result};
use crate::error::other_kind;
use crate::listing::{Listed, Listing};
use crate::mark::Mark;
use crate::{Error, ErrorKind, Format};

const FORMAT: &str = "a testrig JSON report";

/// What a document holds, without its tests and files.
#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) has_tests: bool,
    pub(crate) has_coverage: bool,
    pub(crate) mark: Mark,
}

/// Which of a document's long lists is read. The other is skipped.
#[derive(Clone, Copy, PartialEq)]
enum List {
    Tests,
    Files,
    Neither,
}

/// An object or an array that the cursor is in.
#[derive(Clone, Copy, PartialEq)]
enum Container {
    /// The whole, or the `run` of a loop's document.
    Document,
    /// The `coverage` of a document with results.
    Coverage,
    Tests,
    Files,
}

enum Item {
    Test(Box<TestResult>),
    File(FileCoverage),
}

struct Walker<R> {
    json: Json<R>,
    wanted: List,
    has_begun: bool,
    containers: Vec<Container>,
    /// It has a schema, or a test as only testrig writes one.
    is_ours: bool,
    has_schema: bool,
    outline: Outline,
    warnings: Vec<String>,
    without_lines: Vec<String>,
}

pub(crate) fn outline(source: impl BufRead) -> std::result::Result<Outline, Error> {
    let mut walker = Walker::new(source, List::Neither);
    while walker.next_item()?.is_some() {}
    // They are given as the document is read.
    walker.outline.mark.problems.clear();
    Ok(walker.outline)
}

/// The results, and then the problems and warnings.
pub(crate) fn test_events(
    source: impl BufRead,
) -> impl Iterator<Item = std::result::Result<Event, Error>> {
    TestEvents { walker: Some(Walker::new(source, List::Tests)), last: VecDeque::new() }
}

struct TestEvents<R> {
    /// `None` once the document has ended.
    walker: Option<Walker<R>>,
    /// The problems and warnings, which are known only then.
    last: VecDeque<Event>,
}

impl<R: BufRead> Iterator for TestEvents<R> {
    type Item = std::result::Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(walker) = &mut self.walker {
            let item = walker.next_item();
            if let Ok(Some(Item::Test(test))) = item {
                return Some(Ok(Event::TestFinished(test)));
            }
            let ended = self.walker.take()?;
            if let Err(error) = item {
                return Some(Err(error));
            } else if !ended.outline.has_tests {
                return Some(Err(other_kind("a test report", Format::Json)));
            }
            self.last.extend(ended.outline.mark.problems.into_iter().map(Event::from));
            self.last.extend(ended.warnings.into_iter().map(Event::warning));
        }
        self.last.pop_front().map(Ok)
    }
}

pub(crate) fn listing(source: impl BufRead) -> std::result::Result<Listing, Error> {
    let mut walker = Walker::new(source, List::Files);
    let mut listing = Listing::default();
    while let Some(Item::File(file)) = walker.next_item()? {
        listing.files.push(Listed::new(file));
    }
    let Outline { has_tests, has_coverage, mark } = walker.outline;
    if !has_coverage {
        return Err(other_kind("a coverage report", Format::Json));
    }
    for path in walker.without_lines {
        listing.files.push(Listed::new(FileCoverage::new(path, Vec::new())));
    }
    listing.problems = mark.problems;
    if has_tests {
        listing.problems.retain(|problem| problem.kind.bears_on_coverage());
    }
    Ok(listing)
}

impl<R: BufRead> Walker<R> {
    fn new(source: R, wanted: List) -> Self {
        Self {
            json: Json::new(source),
            wanted,
            has_begun: false,
            containers: Vec::new(),
            is_ours: false,
            has_schema: false,
            outline: Outline::default(),
            warnings: Vec::new(),
            without_lines: Vec::new(),
        }
    }

    fn next_item(&mut self) -> std::result::Result<Option<Item>, Error> {
        self.advance().map_err(|cause| match cause {
            // Another program's JSON need not even be valid, as `tsconfig.json` shows.
            ErrorKind::Malformed(_) if !self.is_ours => Error::new(foreign(), None),
            ErrorKind::WrongFormat { .. } | ErrorKind::TooNew(_) => Error::new(cause, None),
            cause => self.json.locate(cause),
        })
    }

    fn advance(&mut self) -> Result<Option<Item>> {
        if !self.has_begun {
            self.has_begun = true;
            if !self.enter(b'{', Container::Document)? {
                return Err(foreign());
            }
        }
        while let Some(&container) = self.containers.last() {
            match container {
                Container::Document | Container::Coverage => match self.json.next_key()? {
                    Some(key) => self.read_member(&key, container)?,
                    None => self.leave(),
                },
                _ if !self.json.has_item()? => self.leave(),
                Container::Tests if self.wanted == List::Tests => {
                    let test = self.json.value()?;
                    self.is_ours = true;
                    return Ok(Some(Item::Test(test)));
                }
                Container::Files if self.wanted == List::Files => {
                    return Ok(Some(Item::File(self.json.value()?)));
                }
                // Tests may come before the schema, so the first shows whose document this is.
                Container::Tests if !self.is_ours => {
                    let test: Value = self.json.value()?;
                    self.is_ours =
                        ["id", "suite", "outcome"].iter().all(|key| !test[key].is_null());
                }
                Container::Tests | Container::Files => self.json.skip()?,
            }
        }
        self.json.finish()?;
        if self.has_schema { Ok(None) } else { Err(foreign()) }
    }

    fn read_member(&mut self, key: &str, container: Container) -> Result<()> {
        let mark = &mut self.outline.mark;
        match (key, container) {
            ("schema", _) => self.read_schema()?,
            ("files_without_lines", _) => self.without_lines = self.json.value()?,
            ("root", Container::Document) => mark.root = self.json.value()?,
            ("merged_from", Container::Document) => mark.merged_from = self.json.value()?,
            ("problems", Container::Document) => mark.problems = self.json.value()?,
            ("warnings", Container::Document) => self.warnings = self.json.value()?,
            ("shard", Container::Document) => {
                if let Some(shard) = self.json.value()? {
                    mark.set_shard(shard)?;
                }
            }
            _ => {
                let is_entered = match (key, container) {
                    ("files", _) => self.enter(b'[', Container::Files)?,
                    ("tests", Container::Document) => self.enter(b'[', Container::Tests)?,
                    ("run", Container::Document) => self.enter(b'{', Container::Document)?,
                    ("coverage", Container::Document) => self.enter(b'{', Container::Coverage)?,
                    _ => false,
                };
                if !is_entered {
                    self.json.skip()?;
                }
            }
        }
        Ok(())
    }

    fn read_schema(&mut self) -> Result<()> {
        let schema = self.json.value::<Value>()?.as_u64().ok_or_else(foreign)?;
        if schema > SCHEMA.into() {
            return Err(ErrorKind::TooNew(schema));
        }
        self.has_schema = true;
        self.is_ours = true;
        Ok(())
    }

    fn leave(&mut self) {
        self.containers.pop();
    }

    fn enter(&mut self, bracket: u8, container: Container) -> Result<bool> {
        let is_entered = self.json.enter(bracket)?;
        if is_entered {
            self.containers.push(container);
            self.outline.has_tests |= container == Container::Tests;
            self.outline.has_coverage |= container == Container::Files;
        }
        Ok(is_entered)
    }
}

fn foreign() -> ErrorKind {
    ErrorKind::WrongFormat { expected: FORMAT, found: "it has no `schema` number".into() }
}
