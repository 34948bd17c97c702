//! Two states of a project, and the files in which they differ.
//!
//! It also answers the questions that span files: what the code under test gained and lost, and
//! whether a statement that left one test turned up in another. Each answer is worked out when it
//! is first needed, so a comparison in which no test changed parses nothing.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use crate::code::{CodeChanges, all_definitions};
use crate::conventions::{is_about_tests, is_code, module_name, words};
use crate::related::PathsByName;
use crate::sources::Sources;

pub(crate) struct Difference<'a> {
    pub(crate) old: &'a Sources<'a>,
    pub(crate) new: &'a Sources<'a>,
    files: OnceCell<Vec<String>>,
    code: OnceCell<CodeChanges>,
    /// Every name that the code under test now defines.
    definitions: OnceCell<HashSet<String>>,
    modules: OnceCell<PathsByName>,
    /// How much more often each part of a test occurs in the files that changed.
    parts: OnceCell<HashMap<u64, isize>>,
}

impl<'a> Difference<'a> {
    /// Nothing is read until it is asked for.
    pub(crate) fn between(old: &'a Sources<'a>, new: &'a Sources<'a>) -> Self {
        Self {
            old,
            new,
            files: OnceCell::new(),
            code: OnceCell::new(),
            definitions: OnceCell::new(),
            modules: OnceCell::new(),
            parts: OnceCell::new(),
        }
    }

    /// The source files, test data and settings that were added, changed or removed, sorted.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> + Clone {
        self.sorted_files().iter().map(String::as_str)
    }

    fn sorted_files(&self) -> &[String] {
        self.files.get_or_init(|| {
            let added = self.new.paths().filter(|path| !self.old.has(path));
            let kept = self.old.paths().filter(|path| !self.old.tree.is_as_on_disk(path));
            let mut files: Vec<&str> = kept.chain(added).collect();
            files.retain(|path| (is_code(path) || is_about_tests(path)) && self.differs(path));
            files.sort_unstable();
            files.into_iter().map(str::to_owned).collect()
        })
    }

    fn differs(&self, path: &str) -> bool {
        if self.new.is_cancelled() {
            return false;
        }
        // The bytes are compared first, so that no text is kept of a file that is the same.
        self.old.tree.content(path) != self.new.tree.content(path)
            && self.old.canonical(path) != self.new.canonical(path)
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.sorted_files().binary_search_by(|path| path.as_str().cmp(file)).is_ok()
    }

    /// What happened to the code under test.
    pub(crate) fn code(&self) -> &CodeChanges {
        self.code.get_or_init(|| CodeChanges::of(self))
    }

    /// Whether the code under test now defines this name anywhere.
    pub(crate) fn code_defines(&self, name: &str) -> bool {
        self.definitions.get_or_init(|| all_definitions(self.new)).contains(name)
    }

    /// Whether the project now has a module of this name, with `item` in it if that is given.
    pub(crate) fn has_module(&self, name: &str, item: Option<&str>) -> bool {
        let modules = self.modules.get_or_init(|| {
            let mut modules = PathsByName::default();
            for path in self.new.paths().filter(|path| is_code(path)) {
                modules.add(module_name(path), path);
            }
            modules
        });
        let has_item = |path: &str, item: &str| {
            self.new.text(path).is_some_and(|text| words(&text).any(|word| word == item))
        };
        let mut paths = modules.get(name);
        paths.any(|path| item.is_none_or(|item| has_item(path, item)))
    }

    /// Whether the tests that changed hold a unit, a statement or a row with this digest as often
    /// as they did. One that left its place has then only moved.
    pub(crate) fn still_has(&self, digest: u64) -> bool {
        let parts = self.parts.get_or_init(|| {
            let mut parts = HashMap::new();
            for (sources, step) in [(self.old, -1), (self.new, 1)] {
                let files = self.files().filter(|file| sources.holds_tests(file));
                for outline in files.filter_map(|file| sources.outline(file)) {
                    for digest in outline.units.iter().flat_map(|unit| unit.parts()) {
                        *parts.entry(digest).or_default() += step;
                    }
                }
            }
            parts
        });
        parts.get(&digest).is_some_and(|gain| *gain >= 0)
    }
}
