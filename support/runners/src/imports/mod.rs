//! Which files a change can reach, going by what each file imports.
//!
//! The scanners read text and not syntax, and err towards more: any string that could name a module
//! counts as an import, and a file that loads code in ways that cannot be seen depends on everything.

pub(crate) mod javascript;
pub(crate) mod python;

use std::collections::{BTreeSet, HashMap};

use testrig_files as files;

/// Paths are slashed, from the project.
#[derive(Default)]
struct Graph<'a> {
    importers: HashMap<&'a str, Vec<&'a str>>,
    /// The files that may load any other.
    opaque: Vec<&'a str>,
}

impl<'a> Graph<'a> {
    fn add(&mut self, importer: &'a str, imported: &'a str) {
        self.importers.entry(imported).or_default().push(importer);
    }

    /// The files themselves, and all that import one of them, directly or not.
    fn reach(&self, files: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        let mut pending = Vec::from_iter(files);
        while let Some(file) = pending.pop() {
            if reached.insert(file) {
                pending.extend(self.importers.get(file).into_iter().flatten());
            }
        }
        reached
    }

    /// All that the changes can reach. `None` if no test imports one of them, since that file may
    /// then be read in some other way, by any test.
    fn affected(&self, changed: &'a [String]) -> Option<BTreeSet<&'a str>> {
        let changed = changed.iter().map(String::as_str);
        let is_claimed = |file| self.reach([file]).iter().any(|reached| is_for_tests(reached));
        if !changed.clone().all(is_claimed) {
            return None;
        }
        Some(self.reach(changed.chain(self.opaque.iter().copied())))
    }
}

/// Whether a file's path shows it to be a test, or a helper of tests.
fn is_for_tests(path: &str) -> bool {
    let is_test_word =
        |word: &str| matches!(word, "test" | "tests" | "spec" | "specs" | "conftest" | "e2e");
    path.split(['/', '.', '_', '-']).any(is_test_word) || files::file_name(path).starts_with("test")
}

/// The texts between pairs of quotes on one line. A stray quote shifts the pairs, so every stretch
/// between two quotes is given.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split(['"', '\'', '`'])
        .skip(1)
        .filter(|part| !part.is_empty() && !part.contains(char::is_whitespace))
}
