//! JaCoCo XML, which Kover writes too.
//!
//! A line is covered if one of its instructions ran. JaCoCo does not count hits, so a covered line
//! has one. A path is the package's folders and the file's name, without the source folder.

use std::collections::HashMap;
use std::io::BufRead;

use testrig_model::{Coverage, FileCoverage, LineCoverage, MethodCoverage};

use crate::xml::{self, Element, Xml, filled};
use crate::{Error, ErrorKind, paths};

const FORMAT: &str = "a JaCoCo report";

/// Reads a whole report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    Reader::new(source).map(|file| Ok(paths::normalised(file?.coverage))).collect()
}

/// One source file of a report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SourceFile {
    /// The innermost group that holds it: its module, in a report of several.
    pub group: Option<String>,
    /// Its path, its lines, and the methods of its classes.
    pub coverage: FileCoverage,
}

/// Reads a report one source file at a time, in memory for one package. Nothing follows an error.
pub struct Reader<R> {
    xml: Xml<R>,
    has_begun: bool,
    is_done: bool,
    /// The elements that the cursor is in, outermost first.
    open: Vec<Container>,
    /// The methods of the current package's classes, by the name of their source file.
    methods: HashMap<String, Vec<MethodCoverage>>,
}

enum Container {
    Report,
    Group(String),
    Package(String),
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self {
            xml: Xml::new(source),
            has_begun: false,
            is_done: false,
            open: Vec::new(),
            methods: HashMap::new(),
        }
    }

    fn advance(&mut self) -> xml::Result<Option<SourceFile>> {
        let mut is_first = !self.has_begun;
        if is_first {
            self.has_begun = true;
            self.xml.root_named(&["report"], FORMAT)?;
            self.open.push(Container::Report);
        }
        while !self.open.is_empty() {
            let child = self.xml.child()?;
            if std::mem::take(&mut is_first) {
                check_first_section(child.as_ref())?;
            }
            let Some(tag) = child else {
                self.open.pop();
                self.methods.clear();
                continue;
            };
            let [name, source_name] = tag.attributes(["name", "sourcefilename"])?;
            let name = filled(name).unwrap_or_default();
            match tag.name() {
                "group" => self.open.push(Container::Group(name)),
                "package" => self.open.push(Container::Package(name)),
                "class" => {
                    let source_name = filled(source_name);
                    self.read_class(&name, source_name)?;
                }
                "sourcefile" => return self.read_source_file(&name).map(Some),
                _ => self.xml.skip()?,
            }
        }
        self.xml.finish()?;
        Ok(None)
    }

    fn read_class(&mut self, class: &str, source_name: Option<String>) -> xml::Result<()> {
        let class = class.rsplit('/').next().unwrap_or(class);
        // Old reports do not name a class's file, which Java names after the outermost class.
        let source_name = source_name
            .unwrap_or_else(|| format!("{}.java", class.split('$').next().unwrap_or(class)));
        let methods = self.methods.entry(source_name).or_default();
        while let Some(tag) = self.xml.child()? {
            let [name, signature, line] = tag.attributes(["name", "desc", "line"])?;
            let (Some(name), Some(line)) = (name, line) else {
                self.xml.skip()?;
                continue;
            };
            let signature = signature.as_ref().map(xml::Value::text).unwrap_or_default();
            let name = [class, ".", &name.text(), &signature].concat();
            let mut method = MethodCoverage::new(name, xml::line_number("line", Some(line))?, 0);
            self.xml.visit(|counter| {
                if method.hits == 0 {
                    let [covered] = counter.attributes(["covered"])?;
                    method.hits = xml::count_or_zero("covered", covered)?.min(1);
                }
                Ok(())
            })?;
            methods.push(method);
        }
        Ok(())
    }

    fn read_source_file(&mut self, name: &str) -> xml::Result<SourceFile> {
        let path = match self.open.last() {
            Some(Container::Package(package)) if !package.is_empty() => format!("{package}/{name}"),
            _ => name.to_owned(),
        };
        let mut coverage = FileCoverage::new(path, Vec::new());
        coverage.methods = self.methods.remove(name).unwrap_or_default();
        self.xml.visit(|tag| {
            if tag.name() == "line" {
                coverage.lines.push(line_of(tag)?);
            }
            Ok(())
        })?;
        let group = self.open.iter().rev().find_map(|container| match container {
            Container::Group(name) => Some(name.clone()),
            _ => None,
        });
        Ok(SourceFile { group, coverage })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<SourceFile, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let file = self.advance();
        self.is_done = !matches!(file, Ok(Some(_)));
        file.map_err(|cause| self.xml.locate(cause)).transpose()
    }
}

#[inline]
fn line_of(tag: &Element<'_>) -> xml::Result<LineCoverage> {
    let [number, instructions, taken, missed] = tag.attributes(["nr", "ci", "cb", "mb"])?;
    let hits = xml::count_or_zero("ci", instructions)?.min(1);
    let taken = xml::branch_count("cb", taken)?;
    let missed = xml::branch_count("mb", missed)?;
    let line = LineCoverage::new(xml::line_number("nr", number)?, hits);
    Ok(line.with_branches(taken, taken.saturating_add(missed)))
}

/// Many tools call their root `report`.
pub(crate) fn check_first_section(first: Option<&Element<'_>>) -> xml::Result<()> {
    match first.map(Element::name) {
        None | Some("sessioninfo" | "group" | "package" | "counter") => Ok(()),
        Some(_) => {
            let found = "its <report> has neither JaCoCo's sessions nor its packages".into();
            Err(ErrorKind::WrongFormat { expected: FORMAT, found })
        }
    }
}
