//! Tells which of a report's several source roots a file is under.

use std::path::Path;

use testrig_model::FileCoverage;

use super::{Place, Placing};
use crate::listing::{Listed, Namesake};

impl Placing<'_> {
    /// Chooses among the files that one name has under several source roots.
    pub(super) fn among_roots(&self, index: usize, mut files: Vec<String>) -> Option<Place> {
        files.sort();
        files.dedup();
        let Listed { coverage, namesake } = &self.files[index];
        let entries = self.entries[coverage.path.as_str()];
        if let Namesake::Number(number) = namesake
            && self.candidates[index].len() > 1
            && entries > 1
        {
            // coverage.py lists them in the order of their paths, where numbers count as numbers.
            let is_in_order = coverage.path.ends_with(".py") && files.len() == entries;
            if is_in_order {
                files.sort_by_cached_key(|file| natural_order(file));
                if let Some(file) = files.get(*number).filter(|file| fits(coverage, file)) {
                    return Some(Place::Found(file.clone()));
                }
            }
            // They are different files, so one that is here cannot stand for them all.
            if files.len() == 1 && coverage.path.ends_with(".py") {
                return Some(Place::Unknown);
            }
        }
        self.one_of(files.iter().map(String::as_str), "")
    }
}

/// Whether the file is long enough to have all of these lines.
fn fits(coverage: &FileCoverage, file: &str) -> bool {
    let last = coverage.lines.last().map_or(0, |line| line.number as usize);
    testrig_files::read_text(Path::new(file)).is_ok_and(|text| last <= text.lines().count())
}

/// A key by which `pkg2` comes before `pkg10`.
fn natural_order(path: &str) -> Vec<(String, u64)> {
    let mut key = Vec::new();
    let mut rest = path;
    while !rest.is_empty() {
        let (text, after) =
            rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let length = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        key.push((text.to_owned(), after[..length].parse().unwrap_or(0)));
        rest = &after[length..];
    }
    key
}
