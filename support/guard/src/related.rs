//! Which other test code and data a test file may use.
//!
//! Imports are not resolved. A file counts if a word of the test file is its name, which errs
//! towards more. That decides which files are kept and parsed; [`closure`](crate::closure) then
//! narrows it down to the units that one test uses.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use testrig_files as files;

use crate::conventions::{self, is_implicitly_visible, is_test_code, is_test_data, module_name};
use crate::helpers::may_be_helper;
use crate::outline::Outline;
use crate::sources::Sources;

/// Paths, grouped by a name.
#[derive(Default)]
pub(crate) struct PathsByName(HashMap<String, Vec<String>>);

impl PathsByName {
    pub(crate) fn add(&mut self, name: &str, path: &str) {
        self.0.entry(name.to_owned()).or_default().push(path.to_owned());
    }

    pub(crate) fn get(&self, name: &str) -> impl Iterator<Item = &str> + Clone + use<'_> {
        self.0.get(name).into_iter().flatten().map(String::as_str)
    }
}

/// The test code and data of a project, found by their paths alone.
#[derive(Default)]
pub(crate) struct TestFiles {
    code: Vec<String>,
    /// Code, by the name that an import gives it.
    by_name: PathsByName,
    /// Data, by each name that a test may know it by.
    data: PathsByName,
    /// Code that may be in scope without being named, by its folder.
    implicit: PathsByName,
}

impl TestFiles {
    pub(crate) fn among<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut known = Self::default();
        for path in paths {
            let is_set_up_file = conventions::is_set_up_file(path);
            if is_set_up_file || is_test_code(path) {
                known.code.push(path.to_owned());
                // No Go package can import another's tests.
                if !path.ends_with("_test.go") {
                    known.by_name.add(module_name(path), path);
                }
                if is_implicitly_visible(path, path) {
                    known.implicit.add(if is_set_up_file { "" } else { files::folder(path) }, path);
                }
            } else if may_be_helper(path) {
                known.by_name.add(module_name(path), path);
            } else if is_test_data(path) {
                for name in data_names(path) {
                    known.data.add(name, path);
                }
            }
        }
        known
    }

    pub(crate) fn code(&self) -> impl Iterator<Item = &str> + Clone {
        self.code.iter().map(String::as_str)
    }
}

/// A test names a data file, or a folder that it reads them all from. A snapshot library names
/// the file after the test.
pub(crate) fn data_names(path: &str) -> impl Iterator<Item = &str> {
    let folders = files::folder(path).rsplit('/');
    let folders = folders.take_while(|folder| !matches!(*folder, "" | "test" | "tests"));
    // Above a folder such as `testdata`, the names are those of the project's own parts.
    let mut is_past_the_data = false;
    let folders = folders.take_while(move |folder| {
        !std::mem::replace(&mut is_past_the_data, conventions::is_data_folder(folder))
    });
    let depth = if conventions::is_in_data_folder(path) { usize::MAX } else { 1 };
    let of_test = files::stem(path).rsplit_once("__").map(|(_, test)| test);
    std::iter::once(files::stem(path)).chain(folders.take(depth)).chain(of_test)
}

/// The parsed test code that one test file can reach, by path.
pub(crate) type Reachable = BTreeMap<String, Rc<Outline>>;

/// Follows test files to what they use, in one state of a project.
pub(crate) struct Relations<'a> {
    pub(crate) sources: &'a Sources<'a>,
    /// Decides for a file whose path leaves it open whether it is test code.
    is_helper: Box<dyn Fn(&str) -> bool + 'a>,
    /// The test code that each file names itself.
    named: RefCell<HashMap<String, Rc<[String]>>>,
    reachable: RefCell<HashMap<String, Rc<Reachable>>>,
}

impl<'a> Relations<'a> {
    pub(crate) fn new(sources: &'a Sources<'a>, is_helper: impl Fn(&str) -> bool + 'a) -> Self {
        let is_helper = Box::new(is_helper);
        Self { sources, is_helper, named: RefCell::default(), reachable: RefCell::default() }
    }

    /// `file`, and the test code that it uses, directly or not.
    pub(crate) fn code(&self, file: &str) -> BTreeSet<String> {
        if let Some(package) = self.sources.package(file) {
            return package.inputs.iter().cloned().chain([file.to_owned()]).collect();
        }
        let implicit = &self.sources.test_files().implicit;
        let around = files::ancestors(files::folder(file)).flat_map(|folder| implicit.get(folder));
        let around = around.filter(|other| is_implicitly_visible(other, file));
        let mut pending: Vec<String> = around.chain([file]).map(str::to_owned).collect();
        let mut found = BTreeSet::new();
        while let Some(next) = pending.pop() {
            if found.insert(next.clone()) {
                pending.extend(self.named_by(&next).iter().cloned());
            }
        }
        found
    }

    /// The data that these files of code name.
    pub(crate) fn data(&self, code: &BTreeSet<String>) -> BTreeSet<&'a str> {
        let known = self.sources.test_files();
        let mut names = HashSet::new();
        for file in code {
            let text = self.sources.text(file).unwrap_or_default();
            let words = conventions::words(&text).chain([files::stem(file)]);
            names.extend(words.filter_map(|word| Some(known.data.0.get_key_value(word)?.0)));
        }
        names.into_iter().flat_map(|name| known.data.get(name)).collect()
    }

    /// The outlines of [`code`](Self::code).
    pub(crate) fn reachable(&self, file: &str) -> Rc<Reachable> {
        if let Some(known) = self.reachable.borrow().get(file) {
            return known.clone();
        }
        // A plugged-in parser has already brought all that a file uses into its outline.
        let code = match self.sources.package(file) {
            Some(_) => BTreeSet::from([file.to_owned()]),
            None => self.code(file),
        };
        let outlined = |file: String| Some((file.clone(), self.sources.outline(&file)?));
        let reachable = Rc::new(code.into_iter().filter_map(outlined).collect::<Reachable>());
        self.reachable.borrow_mut().insert(file.to_owned(), reachable.clone());
        reachable
    }

    /// The test code whose module name is a word of `file`.
    fn named_by(&self, file: &str) -> Rc<[String]> {
        if let Some(known) = self.named.borrow().get(file) {
            return known.clone();
        }
        let by_name = &self.sources.test_files().by_name;
        let text = self.sources.text(file).unwrap_or_default();
        let words: HashSet<&str> = conventions::words(&text).collect();
        let is_usable = |other: &&str| {
            conventions::is_same_language(other, file)
                && (!may_be_helper(other) || (self.is_helper)(other))
        };
        let named = words.into_iter().filter_map(|word| by_name.0.get(word));
        let named = named.flat_map(|namesakes| nearest(namesakes, file)).filter(is_usable);
        let named: Rc<[String]> = named.map(str::to_owned).collect();
        self.named.borrow_mut().insert(file.to_owned(), named.clone());
        named
    }
}

/// Every package of a monorepo has its own `helpers`, and a test means the one nearest to it.
fn nearest<'a>(namesakes: &'a [String], to: &str) -> Vec<&'a str> {
    // Within one tree of tests, any of them can be imported.
    let parts: Vec<&str> = to.split('/').collect();
    let top = parts.iter().position(|part| conventions::is_test_folder(part));
    let parts = &parts[..top.map_or(parts.len(), |at| at + 1)];
    let shared = |path: &str| path.split('/').zip(parts).take_while(|(a, b)| a == *b).count();
    let most = namesakes.iter().map(|path| shared(path)).max();
    namesakes.iter().map(String::as_str).filter(|path| Some(shared(path)) == most).collect()
}
