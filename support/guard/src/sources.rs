//! A project's files at one moment, as text and as outlines. Each is read and parsed once, when it
//! is first needed.
//!
//! A file that is too large, binary or unreadable is known only by a hash. It can then be seen to
//! have changed, but not how, and the checks report it as unexamined or changed.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use testrig_files::{self as files, Content, FileTree};

use crate::Guard;
use crate::conventions::{is_test_code, is_test_data};
use crate::helpers::is_helper;
use crate::outline::Outline;
use crate::parser::{Package, Parser};
use crate::related::TestFiles;

/// What stands for the text of a file that is known only by its hash.
const HASH_MARK: &str = "\0sha256:";

type PathAndText = (String, Rc<str>);

/// The parsers, with what they have made. Most files are the same on both sides of a comparison.
pub(crate) struct ParseCache {
    guard: Guard,
    outlines: RefCell<HashMap<PathAndText, Option<Rc<Outline>>>>,
}

impl ParseCache {
    pub(crate) fn of(guard: &Guard) -> Self {
        Self { guard: guard.clone(), outlines: RefCell::default() }
    }

    fn plugged_in_for(&self, file: &str) -> Option<&dyn Parser> {
        let mut parsers = self.guard.parsers.iter().map(|parser| &**parser);
        parsers.find(|parser| parser.extension() == files::extension(file))
    }
}

pub(crate) struct Sources<'a> {
    pub(crate) tree: &'a dyn FileTree,
    parsers: &'a ParseCache,
    paths: OnceCell<Vec<String>>,
    texts: RefCell<HashMap<String, Option<Rc<str>>>>,
    outlines: RefCell<HashMap<String, Option<Rc<Outline>>>>,
    /// What the plugged-in parsers read, by each file of the package.
    packages: RefCell<HashMap<String, Rc<Package>>>,
    test_files: OnceCell<TestFiles>,
    /// The answers of [`Self::is_helper`].
    helpers: RefCell<HashMap<String, bool>>,
}

impl<'a> Sources<'a> {
    pub(crate) fn new(tree: &'a dyn FileTree, parsers: &'a ParseCache) -> Self {
        Self {
            tree,
            parsers,
            paths: OnceCell::new(),
            texts: RefCell::default(),
            outlines: RefCell::default(),
            packages: RefCell::default(),
            test_files: OnceCell::new(),
            helpers: RefCell::default(),
        }
    }

    pub(crate) fn parsers(&self) -> &'a ParseCache {
        self.parsers
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.parsers.guard.cancel.reason().is_some()
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> + Clone {
        self.sorted_paths().iter().map(String::as_str)
    }

    fn sorted_paths(&self) -> &[String] {
        self.paths.get_or_init(|| self.tree.paths().into_iter().map(str::to_owned).collect())
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.sorted_paths().binary_search_by(|path| path.as_str().cmp(file)).is_ok()
    }

    /// The form in which a file is compared and kept: code and settings as text with `\n` for each
    /// line end, data byte for byte, and anything else as its hash.
    pub(crate) fn canonical(&self, file: &str) -> Option<Rc<str>> {
        let read = || Some(canonical_form(file, self.tree.content(file)?).into());
        self.texts.borrow_mut().entry(file.to_owned()).or_insert_with(read).clone()
    }

    /// `None` if the file is not there, or is known only by its hash.
    pub(crate) fn text(&self, file: &str) -> Option<Rc<str>> {
        self.canonical(file).filter(|form| !is_hash(form))
    }

    /// `None` if the file has no text, or no grammar reads it.
    pub(crate) fn outline(&self, file: &str) -> Option<Rc<Outline>> {
        if let Some(known) = self.outlines.borrow().get(file) {
            return known.clone();
        }
        let outline = self.text(file).and_then(|text| self.parse(file, text));
        self.outlines.borrow_mut().insert(file.to_owned(), outline.clone());
        outline
    }

    fn parse(&self, file: &str, text: Rc<str>) -> Option<Rc<Outline>> {
        if self.is_cancelled() {
            return None;
        }
        if let Some(package) = self.package(file) {
            let is_parsed = package.parsed.iter().any(|parsed| parsed == file);
            return is_parsed.then(|| Rc::new(package.outline(file)));
        }
        let mut outlines = self.parsers.outlines.borrow_mut();
        let parse = || crate::parse(file, &text).map(Rc::new);
        outlines.entry((file.to_owned(), text.clone())).or_insert_with(parse).clone()
    }

    /// The package of a file whose language has a plugged-in parser.
    pub(crate) fn package(&self, file: &str) -> Option<Rc<Package>> {
        let parser = self.parsers.plugged_in_for(file)?;
        let mut packages = self.packages.borrow_mut();
        if !packages.contains_key(file) {
            let package = Rc::new(parser.package(self.tree, file));
            for member in package.parsed.iter().cloned().chain([file.to_owned()]) {
                packages.insert(member, package.clone());
            }
        }
        packages.get(file).cloned()
    }

    /// Whether a file is test code, or is code that has tests within it.
    pub(crate) fn holds_tests(&self, file: &str) -> bool {
        is_test_code(file) || self.has_inline_tests(file)
    }

    /// Whether a file of code seems to have tests in it too. It goes by text, to save a parse.
    pub(crate) fn has_inline_tests(&self, file: &str) -> bool {
        let marks: &[&str] = match files::extension(file) {
            "rs" => &["test]", "test(", "#[cfg(test)]"],
            "par" => &["def Test", "def Run"],
            _ => return false,
        };
        self.text(file).is_some_and(|text| marks.iter().any(|mark| text.contains(mark)))
    }

    pub(crate) fn test_files(&self) -> &TestFiles {
        self.test_files.get_or_init(|| TestFiles::among(self.paths()))
    }

    /// Whether a file outside the test folders is there for the tests alone.
    pub(crate) fn is_helper(&self, file: &str) -> bool {
        *self.helpers.borrow_mut().entry(file.to_owned()).or_insert_with(|| is_helper(file, self))
    }
}

fn canonical_form(file: &str, content: Content) -> String {
    match content {
        Content::Bytes(bytes) if bytes.starts_with(HASH_MARK.as_bytes()) => {
            // A snapshot gives back the form that it kept.
            String::from_utf8_lossy(&bytes).into_owned()
        }
        Content::Bytes(bytes) if !is_test_data(file) => files::decode(&bytes).replace("\r\n", "\n"),
        Content::Bytes(bytes) => String::from_utf8(bytes).unwrap_or_else(|error| {
            format!("{HASH_MARK}{}", Content::Bytes(error.into_bytes()).hash())
        }),
        Content::Hash(hash) => format!("{HASH_MARK}{hash}"),
    }
}

fn is_hash(form: &str) -> bool {
    form.starts_with(HASH_MARK)
}
