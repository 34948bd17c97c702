//! Cobertura XML, as coverlet, Microsoft's collector, coverage.py, gcovr and others write it.
//!
//! A file's lines are those of its classes, each counted once however often it is listed. A class
//! that lists lines only under its methods counts those. The rates in the headers are ignored.

mod class;

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use testrig_model::{Coverage, FileCoverage, LineCoverage, Ratio};

pub use self::class::Class;
use crate::listing::{Listed, Listing, Namesake};
use crate::xml::{self, Element, Xml};
use crate::{Error, ErrorKind, numbers, paths};

const FORMAT: &str = "a Cobertura report";

/// Reads a whole report. A file's path starts with the report's source root, if it has just one.
/// Where it has several, and lists one name twice, the second file is `[2]/` and that name.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    Ok(listing(source)?.into_coverage())
}

pub(crate) fn listing(source: impl BufRead) -> Result<Listing, Error> {
    let mut reader = Reader::new(source);
    let mut roots: Vec<String> = Vec::new();
    // By file and namesake, then by class. A class that is listed twice is the same code.
    let mut files: BTreeMap<(String, usize), Coverage> = BTreeMap::new();
    // By package, file and class.
    let mut times_listed: HashMap<(usize, String, String), usize> = HashMap::new();
    while let Some(item) = reader.next() {
        match item? {
            // Some producers write their own flags or an unexpanded variable here.
            Item::Source(root) if root.is_empty() || root.starts_with(['-', '$']) => {}
            Item::Source(root) => {
                let root = paths::normalise(&root);
                if roots.last() != Some(&root) {
                    roots.push(root);
                }
            }
            Item::Class(Class { name, mut coverage }) => {
                let file = paths::normalise(&coverage.path);
                // Except that coverage.py lists `a/util.py` and `b/util.py` alike, as `util.py`.
                let mut namesake = 0;
                if roots.len() > 1 && !paths::is_absolute(&file) {
                    let key = (reader.packages, file.clone(), name.clone());
                    let times = times_listed.entry(key).or_default();
                    namesake = *times;
                    *times += 1;
                }
                coverage.path = name;
                files.entry((file, namesake)).or_default().add(coverage);
            }
        }
    }
    let mut listing = Listing { roots, ..Listing::default() };
    for ((path, namesake), classes) in files {
        let coverage = combine(path, classes);
        listing.files.push(Listed { coverage, namesake: Namesake::Number(namesake) });
    }
    listing.unlisted = unlisted(&listing, reader.header);
    Ok(listing)
}

/// Older versions of coverage.py count both of two namesakes in the header, and list only one.
fn unlisted(listing: &Listing, header: Ratio) -> Ratio {
    let files = listing.files.iter().map(|listed| &listed.coverage);
    if listing.roots.len() < 2 || !files.clone().all(|file| file.path.ends_with(".py")) {
        return Ratio::default();
    }
    let listed = testrig_model::CoverageSummary::of(files).lines();
    let valid = header.valid.saturating_sub(listed.valid).min(u32::MAX.into());
    Ratio { covered: header.covered.saturating_sub(listed.covered).min(valid), valid }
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
        if next.number != line.number {
            return false;
        }
        *line = LineCoverage::new(line.number, line.hits.saturating_add(next.hits)).with_branches(
            line.branches_covered.saturating_add(next.branches_covered),
            line.branches_valid.saturating_add(next.branches_valid),
        );
        true
    });
    file.put_in_order();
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
    has_begun: bool,
    is_done: bool,
    /// The lines that the root element counts.
    header: Ratio,
    /// How many packages have begun.
    packages: usize,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        let xml = Xml::new(source);
        Self { xml, has_begun: false, is_done: false, header: Ratio::default(), packages: 0 }
    }

    fn advance(&mut self) -> xml::Result<Option<Item>> {
        // Whether the root has Cobertura's attributes, until its first child has been seen.
        let mut unchecked = None;
        if !self.has_begun {
            self.has_begun = true;
            let root = self.xml.root_named(&["coverage"], FORMAT)?;
            let [covered, valid] = root
                .attributes(["lines-covered", "lines-valid"])?
                .map(|value| value.and_then(|value| numbers::count(value.raw())).unwrap_or(0));
            self.header = Ratio { covered, valid };
            unchecked = Some(has_header(&root)?);
        }
        while self.xml.depth() > 0 {
            let child = self.xml.child()?;
            if let Some(has_header) = unchecked.take() {
                check_first_section(has_header, child.as_ref())?;
            }
            let Some(tag) = child else { continue };
            match tag.name() {
                "class" => {
                    let class = Class::start(&tag)?.finish(&mut self.xml)?;
                    return Ok(Some(Item::Class(class)));
                }
                "source" => return Ok(Some(Item::Source(self.xml.text()?.trim().to_owned()))),
                "package" => self.packages += 1,
                _ => {}
            }
        }
        self.xml.finish()?;
        Ok(None)
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let item = self.advance();
        self.is_done = !matches!(item, Ok(Some(_)));
        item.map_err(|cause| self.xml.locate(cause)).transpose()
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
