//! The project's files as they are now, and which of them a test file may use.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use testrig_files::Listing;
use testrig_files::{self as files, read_text};

use super::conventions::{self, is_test_code, is_test_data, module_name};
use super::helpers::{is_helper, may_be_helper};

/// Larger files are not guarded.
const MAX_FILE_BYTES: u64 = 2 << 20;
/// How many files one test file may bring along.
const MAX_RELATED: usize = 300;

/// A project's files as they are now. Each is read once, when it is first needed.
pub struct Sources<'a> {
    pub(crate) project: &'a Path,
    pub(crate) listing: &'a Listing,
    texts: RefCell<HashMap<String, Option<Rc<str>>>>,
    test_files: OnceCell<TestFiles<'a>>,
    helpers: RefCell<HashMap<String, bool>>,
}

#[derive(Default)]
struct TestFiles<'a> {
    code: Vec<&'a str>,
    /// Code and data, by each name that a test may know them by.
    by_name: HashMap<&'a str, Vec<&'a str>>,
    /// Code that may be in scope without being named.
    implicit: Vec<&'a str>,
}

impl<'a> Sources<'a> {
    /// The files that `listing` has found in `project`.
    pub fn new(project: &'a Path, listing: &'a Listing) -> Self {
        Self {
            project,
            listing,
            texts: RefCell::default(),
            test_files: OnceCell::new(),
            helpers: RefCell::default(),
        }
    }

    pub(crate) fn text(&self, file: &str) -> Option<Rc<str>> {
        let read = || {
            let path = self.project.join(file);
            path.metadata().ok().filter(|metadata| metadata.len() <= MAX_FILE_BYTES)?;
            let text = read_text(&path).ok()?;
            // Bytes that are no text all decode alike, so data that has any is known by its hash.
            if text.contains(char::REPLACEMENT_CHARACTER) && !conventions::is_code(file) {
                return Some(files::sha256([std::fs::read(&path).ok()?]).into());
            }
            Some(text.into())
        };
        self.texts.borrow_mut().entry(file.to_owned()).or_insert_with(read).clone()
    }

    pub(crate) fn test_code(&self) -> &[&'a str] {
        &self.test_files().code
    }

    /// `file` and the test code and data that it mentions, directly or not. It errs towards more.
    pub(crate) fn related(&self, file: &str) -> BTreeSet<String> {
        let known = self.test_files();
        let implicit =
            known.implicit.iter().filter(|other| conventions::is_implicitly_visible(other, file));
        let mut found: Vec<&str> = std::iter::once(file).chain(implicit.copied()).collect();
        found.extend(
            known
                .by_name
                .get(files::stem(file))
                .into_iter()
                .flatten()
                .filter(|file| is_test_data(file)),
        );
        let mut seen_words = HashSet::new();
        let mut next = 0;
        while let Some(&from) = found.get(next).filter(|_| found.len() < MAX_RELATED) {
            next += 1;
            let Some(text) = self.text(from).filter(|_| !is_test_data(from)) else { continue };
            for word in conventions::words(&text) {
                if let Some((word, named)) = known.by_name.get_key_value(word)
                    && seen_words.insert(*word)
                {
                    let is_usable = |file: &&&str| {
                        is_test_data(file)
                            || (conventions::is_same_language(file, from)
                                && (!may_be_helper(file) || self.is_helper(file)))
                    };
                    found.extend(named.iter().filter(is_usable).take(MAX_RELATED));
                }
            }
        }
        // What the run itself wrote is its result, not its judge.
        let is_input = |path: &&str| !is_test_data(path) || !self.listing.is_by_product(path);
        found.into_iter().take(MAX_RELATED).filter(is_input).map(str::to_owned).collect()
    }

    fn is_helper(&self, file: &str) -> bool {
        *self.helpers.borrow_mut().entry(file.to_owned()).or_insert_with(|| is_helper(file, self))
    }

    fn test_files(&self) -> &TestFiles<'a> {
        self.test_files.get_or_init(|| {
            let mut known = TestFiles::default();
            for path in self.listing.paths() {
                if is_test_code(path) || conventions::is_implicitly_visible(path, "a.js") {
                    known.code.push(path);
                    known.by_name.entry(module_name(path)).or_default().push(path);
                    known
                        .implicit
                        .extend(conventions::is_implicitly_visible(path, path).then_some(path));
                } else if may_be_helper(path) {
                    known.by_name.entry(module_name(path)).or_default().push(path);
                } else if is_test_data(path) {
                    for name in data_names(path) {
                        known.by_name.entry(name).or_default().push(path);
                    }
                }
            }
            known
        })
    }
}

/// A test names a data file, or the folder that it reads them all from. A snapshot library names
/// the file after the test.
pub(crate) fn data_names(path: &str) -> impl Iterator<Item = &str> {
    let folder = Some(files::file_name(files::folder(path)))
        .filter(|folder| !matches!(*folder, "" | "test" | "tests"));
    let of_test = files::stem(path).rsplit_once("__").map(|(_, test)| test);
    std::iter::once(files::stem(path)).chain(folder).chain(of_test)
}
