//! Cobertura XML, as coverlet, Microsoft's collector, coverage.py, gcovr and others write it.
//!
//! A file's lines are those of its classes, each counted once however often it is listed. A class
//! that lists lines only under its methods counts those. The rates in the headers are ignored.

mod class;
pub(crate) mod paths;

use std::collections::BTreeMap;
use std::io::BufRead;

use testrig_model::{Coverage, FileCoverage, LineCoverage};

pub use self::class::Class;
use crate::xml::{self, Element, Xml};
use crate::{Error, ErrorKind};

const FORMAT: &str = "a Cobertura report";

/// Reads a whole report. A file's path starts with the report's source root, if it has just one.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    read_with(source, &|_| false)
}

pub(crate) fn read_with(
    source: impl BufRead,
    exists: &dyn Fn(&str) -> bool,
) -> Result<Coverage, Error> {
    let mut roots = Vec::new();
    // By file, then by class. A class that is listed twice is the same code both times.
    let mut files: BTreeMap<String, Coverage> = BTreeMap::new();
    for item in Reader::new(source) {
        match item? {
            Item::Source(root) => roots.push(root),
            Item::Class(Class { name, mut coverage }) => {
                let file = std::mem::replace(&mut coverage.path, name);
                files.entry(paths::normalise(&file)).or_default().add(coverage);
            }
        }
    }
    let roots = paths::Roots::new(&roots);
    Ok(files
        .into_iter()
        .map(|(file, classes)| combine(roots.resolve(&file, exists), classes))
        .collect())
}

/// Where different classes share a line, as a lambda and its method do, each has its own branches.
fn combine(path: String, classes: Coverage) -> FileCoverage {
    let mut classes = classes.into_iter();
    let mut file = classes.next().unwrap_or_default();
    file.path = path;
    if classes.len() == 0 {
        return file;
    }
    for class in classes {
        file.lines.extend(class.lines);
        file.methods.extend(class.methods);
    }
    file.lines.sort_by_key(|line| line.number);
    file.lines.dedup_by(|next, line| {
        let sum = || {
            LineCoverage::new(line.number, line.hits.saturating_add(next.hits)).with_branches(
                line.branches_covered.saturating_add(next.branches_covered),
                line.branches_valid.saturating_add(next.branches_valid),
            )
        };
        (next.number == line.number).then(sum).map(|sum| *line = sum).is_some()
    });
    file
}

/// One thing in a report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Item {
    /// A folder that file names may be relative to, as written.
    Source(String),
    /// A class. One file may have many.
    Class(Class),
}

/// Reads a report one class at a time, in memory for one class. Nothing follows an error.
pub struct Reader<R> {
    xml: Xml<R>,
    /// How many elements the cursor is in; `None` before the root.
    depth: Option<usize>,
    /// Whether the root has Cobertura's attributes, until its first child has been seen.
    has_header: Option<bool>,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self { xml: Xml::new(source), depth: None, has_header: None }
    }

    fn advance(&mut self) -> xml::Result<Option<Item>> {
        if self.depth.is_none() {
            let root = self.xml.root(FORMAT)?;
            if root.name() != "coverage" {
                return Err(root.is_not(FORMAT));
            }
            (self.depth, self.has_header) = (Some(1), Some(has_header(&root)?));
        }
        while let Some(depth @ 1..) = self.depth {
            let child = self.xml.child()?;
            if let Some(has_header) = self.has_header.take() {
                check_first_section(has_header, child.as_ref())?;
            }
            match child {
                Some(tag) if tag.name() == "class" => {
                    return Ok(Some(Item::Class(Class::start(&tag)?.finish(&mut self.xml)?)));
                }
                Some(tag) if tag.name() == "source" => {
                    return Ok(Some(Item::Source(self.xml.text()?.trim().to_owned())));
                }
                Some(_) => self.depth = Some(depth + 1),
                None if depth == 1 => self.depth = self.xml.finish().map(|()| Some(0))?,
                None => self.depth = Some(depth - 1),
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.advance().map_err(|cause| {
            self.depth = Some(0);
            self.xml.locate(cause)
        });
        item.transpose()
    }
}

pub(crate) fn has_header(root: &Element<'_>) -> xml::Result<bool> {
    Ok(root.attributes(["line-rate", "lines-valid"])?.iter().any(Option::is_some))
}

pub(crate) fn check_first_section(
    has_header: bool,
    first: Option<&Element<'_>>,
) -> xml::Result<()> {
    let found = match first.map(Element::name) {
        Some("project") => "it is a Clover report",
        Some("sources" | "packages") => return Ok(()),
        _ if has_header => return Ok(()),
        _ => "its <coverage> has neither Cobertura's rates nor its packages",
    };
    Err(ErrorKind::WrongFormat { expected: FORMAT, found: found.into() })
}
