//! OpenCover XML, as OpenCover, coverlet and AltCover write it.
//!
//! A sequence point, which is about one statement, covers every line that it spans. What the tool
//! skipped is left out, and so is a point in no known file. Branches keep their identities, so
//! those of two reports merge exactly.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use testrig_model::{Coverage, FileCoverage, LineCoverage, MethodCoverage};

use crate::record::{Branch, Record, SpanLimit};
use crate::xml::{self, Element, Value, Xml, filled};
use crate::{Error, numbers, paths};

const FORMAT: &str = "an OpenCover report";
/// The line that .NET's compilers give to code that has no place in the source.
const HIDDEN_LINE: u32 = 0xFE_EFEE;

/// Reads a whole report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    Reader::new(source).map(|file| file.map(paths::normalised)).collect()
}

/// Reads a report one file at a time, in memory for one module. Paths are as written, and two
/// modules may have the same file. Nothing follows an error.
pub struct Reader<R> {
    xml: Xml<R>,
    has_begun: bool,
    is_done: bool,
    limit: SpanLimit,
    /// The files of the last module that have not been given yet.
    ready: std::vec::IntoIter<FileCoverage>,
}

/// What has been read of a module. Files go by their ids.
#[derive(Default)]
struct Module {
    paths: HashMap<u64, String>,
    records: BTreeMap<u64, Record>,
}

/// What has been read of a method.
#[derive(Default)]
struct Method {
    name: String,
    file: Option<u64>,
    /// The file and the line of its first point.
    start: Option<(u64, u32)>,
    hits: u64,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self {
            xml: Xml::new(source),
            has_begun: false,
            is_done: false,
            limit: SpanLimit::new(),
            ready: Vec::new().into_iter(),
        }
    }

    fn advance(&mut self) -> xml::Result<Option<FileCoverage>> {
        if !self.has_begun {
            self.has_begun = true;
            self.xml.root_named(&["CoverageSession"], FORMAT)?;
        }
        while self.ready.len() == 0 {
            if self.xml.depth() == 0 {
                self.xml.finish()?;
                return Ok(None);
            }
            let Some(tag) = self.xml.child()? else { continue };
            match tag.name() {
                "Module" if is_skipped(&tag)? => self.xml.skip()?,
                "Module" => self.ready = self.read_module()?.into_iter(),
                _ => {}
            }
        }
        Ok(self.ready.next())
    }

    fn read_module(&mut self) -> xml::Result<Vec<FileCoverage>> {
        let mut module = Module::default();
        let depth = self.xml.depth();
        while self.xml.depth() >= depth {
            let Some(tag) = self.xml.child()? else { continue };
            match tag.name() {
                "File" | "Class" | "Method" if is_skipped(&tag)? => self.xml.skip()?,
                "File" => {
                    let [id, path] = tag.attributes(["uid", "fullPath"])?;
                    if let (Some(id), Some(path)) = (id_of(id), filled(path)) {
                        module.paths.insert(id, path);
                    }
                }
                "Method" => self.read_method(&mut module)?,
                _ => {}
            }
        }
        let mut files = Vec::new();
        for (id, record) in module.records {
            if let Some(path) = module.paths.remove(&id) {
                files.push(record.finish(path));
            }
        }
        Ok(files)
    }

    fn read_method(&mut self, module: &mut Module) -> xml::Result<()> {
        let mut method = Method::default();
        while let Some(tag) = self.xml.child()? {
            match tag.name() {
                "Name" => method.name = self.xml.text()?,
                "FileRef" => {
                    let [id] = tag.attributes(["uid"])?;
                    method.file = id_of(id);
                    self.xml.skip()?;
                }
                "SequencePoints" | "BranchPoints" => {
                    self.xml.visit(|point| match point.name() {
                        "SequencePoint" => module.add_point(point, &mut method, &mut self.limit),
                        "BranchPoint" => module.add_branch(point, &method),
                        _ => Ok(()),
                    })?
                }
                _ => self.xml.skip()?,
            }
        }
        if let Some((file, line)) = method.start {
            let covered = MethodCoverage::new(readable(method.name.trim()), line, method.hits);
            module.records.entry(file).or_default().methods.push(covered);
        }
        Ok(())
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

impl Module {
    fn add_point(
        &mut self,
        point: &Element<'_>,
        method: &mut Method,
        limit: &mut SpanLimit,
    ) -> xml::Result<()> {
        let [hits, first, last, file] = point.attributes(["vc", "sl", "el", "fileid"])?;
        let Some(file) = id_of(file).or(method.file) else { return Ok(()) };
        let hits = xml::count("vc", hits)?;
        let first = xml::line_number("sl", first)?;
        let last = match last {
            Some(_) => xml::line_number("el", last)?.max(first),
            None => first,
        };
        if first == HIDDEN_LINE {
            return Ok(());
        }
        limit.check(first, last)?;
        let lines = (first..=last).map(|number| LineCoverage::new(number, hits));
        self.records.entry(file).or_default().lines.extend(lines);
        method.start.get_or_insert((file, first));
        method.hits = method.hits.max(hits);
        Ok(())
    }

    fn add_branch(&mut self, point: &Element<'_>, method: &Method) -> xml::Result<()> {
        let [hits, line, offset, path, file] =
            point.attributes(["vc", "sl", "offset", "path", "fileid"])?;
        // Old versions do not say where a branch is.
        let (Some(file), Some(line)) = (id_of(file).or(method.file), line) else { return Ok(()) };
        let branch = Branch {
            line: xml::line_number("sl", Some(line))?,
            order: (xml::count_or_zero("offset", offset)?, xml::count_or_zero("path", path)?),
            is_taken: xml::count("vc", hits)? > 0,
        };
        self.records.entry(file).or_default().branches.push(branch);
        Ok(())
    }
}

fn is_skipped(tag: &Element<'_>) -> xml::Result<bool> {
    let [reason] = tag.attributes(["skippedDueTo"])?;
    Ok(reason.is_some())
}

fn id_of(value: Option<Value<'_>>) -> Option<u64> {
    numbers::digits(value?.raw().as_bytes())
}

/// `Calc.Sums.Add(System.Int32)` for `System.Int32 Calc.Sums::Add(System.Int32)`, as in Cobertura.
fn readable(name: &str) -> String {
    let Some((typed_class, method)) = name.split_once("::") else { return name.to_owned() };
    let class = typed_class.rsplit(' ').next().unwrap_or(typed_class);
    [class, ".", method].concat()
}
