//! Clover XML, as OpenClover, Istanbul and PHPUnit write it.
//!
//! Statements and conditions are lines, and methods are not. The `testproject`, which holds the
//! coverage of the tests themselves, is left out, and all `metrics` are ignored.

use std::io::BufRead;

use testrig_model::{Coverage, FileCoverage, LineCoverage, MethodCoverage};

use crate::xml::{self, Element, Xml, filled};
use crate::{Error, ErrorKind, paths};

const FORMAT: &str = "a Clover report";

/// Reads a whole report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    Reader::new(source).map(|file| file.map(paths::normalised)).collect()
}

/// Reads a report one file at a time, each with its path as written. Nothing follows an error.
pub struct Reader<R> {
    xml: Xml<R>,
    has_begun: bool,
    is_done: bool,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self { xml: Xml::new(source), has_begun: false, is_done: false }
    }

    fn advance(&mut self) -> xml::Result<Option<FileCoverage>> {
        if !self.has_begun {
            self.has_begun = true;
            self.xml.root_named(&["coverage"], FORMAT)?;
            if !is_first_section(self.xml.child()?.as_ref()) {
                let found = "its <coverage> does not start with a <project>".into();
                return Err(ErrorKind::WrongFormat { expected: FORMAT, found });
            }
        }
        // Files lie at any depth: old Istanbul nests them inside `metrics`.
        while self.xml.depth() > 0 {
            let Some(tag) = self.xml.child()? else { continue };
            match tag.name() {
                "testproject" => self.xml.skip()?,
                "file" => {
                    let [path, name] = tag.attributes(["path", "name"])?;
                    let path = filled(path).or_else(|| filled(name)).unwrap_or_default();
                    return self.read_file(path).map(Some);
                }
                _ => {}
            }
        }
        self.xml.finish()?;
        Ok(None)
    }

    fn read_file(&mut self, path: String) -> xml::Result<FileCoverage> {
        let mut file = FileCoverage::new(path, Vec::new());
        self.xml
            .visit(|tag| if tag.name() == "line" { add_line(tag, &mut file) } else { Ok(()) })?;

        // A line may hold several statements and conditions, and each has its own branches.
        file.lines.sort_by_key(|line| line.number);
        file.lines.dedup_by(|next, line| {
            if next.number != line.number {
                return false;
            }
            *line = LineCoverage::new(line.number, line.hits.max(next.hits)).with_branches(
                line.branches_covered.saturating_add(next.branches_covered),
                line.branches_valid.saturating_add(next.branches_valid),
            );
            true
        });
        Ok(file)
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<FileCoverage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let file = self.advance();
        self.is_done = !matches!(file, Ok(Some(_)));
        file.map_err(|cause| self.xml.locate(cause)).transpose()
    }
}

pub(crate) fn is_first_section(first: Option<&Element<'_>>) -> bool {
    first.is_some_and(|tag| tag.name() == "project")
}

#[inline]
fn add_line(tag: &Element<'_>, file: &mut FileCoverage) -> xml::Result<()> {
    let [number, kind, count, when_true, when_false] =
        tag.attributes(["num", "type", "count", "truecount", "falsecount"])?;
    let number = xml::line_number("num", number)?;
    match kind.as_ref().map(xml::Value::raw) {
        Some("method") => {
            let [name, signature] = tag.attributes(["name", "signature"])?;
            let name = filled(signature).or_else(|| filled(name)).unwrap_or_default();
            file.methods.push(MethodCoverage::new(name, number, xml::count("count", count)?));
        }
        // Istanbul gives the line's hits, and how many of its branches were and were not taken.
        Some("cond") if count.is_some() => {
            let taken = xml::branch_count("truecount", when_true)?;
            let missed = xml::branch_count("falsecount", when_false)?;
            let line = LineCoverage::new(number, xml::count("count", count)?);
            file.lines.push(line.with_branches(taken, taken.saturating_add(missed)));
        }
        // OpenClover gives how often the condition was true, and how often false.
        Some("cond") => {
            let when_true = xml::count("truecount", when_true)?;
            let when_false = xml::count("falsecount", when_false)?;
            let line = LineCoverage::new(number, when_true.saturating_add(when_false));
            file.lines.push(line.with_each_branch([when_true > 0, when_false > 0]));
        }
        _ => file.lines.push(LineCoverage::new(number, xml::count("count", count)?)),
    }
    Ok(())
}
