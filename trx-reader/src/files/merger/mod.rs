//! Adds up the files of many coverage reports, and keeps apart what might be two files.
//!
//! Entries that were placed at one file of the checkout merge. *Unplaced* ones merge only if they
//! have the same path, lines that do not contradict each other, and either the same project or a
//! path that is meant to be unique. What stays apart gets its report's name in brackets before its
//! path.

mod total;
mod unplaced;

use std::collections::{BTreeMap, HashMap};

use testrig_model::text::counted;
use testrig_model::{Coverage, FileCoverage};

use self::total::{Total, hash_of_hits, hash_of_lines};
use self::unplaced::{
    Unplaced, UnplacedKey, add_apart, alike_across_systems, merged_where_shown,
    without_other_spellings,
};
use super::checkout::{Checkout, is_file};
use super::placing::{Place, PlacedEntry};
use crate::Format;
use crate::listing::Namesake;
use crate::paths::{has_drive, join};

/// The report that entries come from.
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) project: &'a str,
    pub(super) format: Format,
}

#[derive(Default)]
pub(super) struct Merger {
    /// By absolute path.
    found: HashMap<String, Total>,
    /// The files without a place, in the order in which they were first seen.
    unplaced: Vec<Unplaced>,
    unplaced_positions: HashMap<UnplacedKey, usize>,
    /// How often each format has had an ambiguous file with this key.
    repeats: HashMap<(UnplacedKey, Format), usize>,
    /// A path that may be either of two files, and those.
    first_ambiguity: Option<(String, [String; 2])>,
}

pub(super) struct Merged {
    pub(super) coverage: Coverage,
    /// Groups of paths that were kept apart, and might each be one file.
    pub(super) doubts: Vec<Vec<String>>,
    pub(super) warnings: Vec<String>,
}

impl Merger {
    /// Adds all the files of one report.
    pub(super) fn add(&mut self, entries: Vec<PlacedEntry>, source: &Source<'_>) {
        for entry in joined(entries) {
            match entry.place {
                Place::Found(path) => self.add_found(path, entry.coverage, source.format),
                Place::Ambiguous(_) | Place::Unknown => self.add_unplaced(entry, source),
            }
        }
    }

    fn add_found(&mut self, path: String, coverage: FileCoverage, format: Format) {
        match self.found.get_mut(&path) {
            Some(total) => total.add(coverage, format),
            None => {
                self.found.insert(path, Total::of(coverage, format));
            }
        }
    }

    fn add_unplaced(&mut self, entry: PlacedEntry, source: &Source<'_>) {
        let PlacedEntry { coverage, namesake, place, is_qualified } = entry;
        let path = &coverage.path;
        let mut key = UnplacedKey {
            path: if has_drive(path) { path.to_lowercase() } else { path.clone() },
            namesake,
            project: source.project.to_owned(),
            shape: hash_of_lines(&coverage),
            run: None,
        };
        if let Place::Ambiguous(files) = place {
            self.first_ambiguity.get_or_insert((coverage.path.clone(), files));
            // Numbered within its format, the nth such entry meets only the nth of other formats.
            let hits = hash_of_hits(&coverage);
            key.run = Some((hits, 0));
            let repeats = self.repeats.entry((key.clone(), source.format)).or_default();
            key.run = Some((hits, *repeats));
            *repeats += 1;
        }
        if let Some(&position) = self.unplaced_positions.get(&key) {
            self.unplaced[position].total.add(coverage, source.format);
            return;
        }
        self.unplaced_positions.insert(key.clone(), self.unplaced.len());
        let total = Total::of(coverage, source.format);
        self.unplaced.push(Unplaced { key, total, report: source.name.to_owned(), is_qualified });
    }

    pub(super) fn finish(self, checkout: &Checkout) -> Merged {
        let mut coverage = Coverage::default();
        for (path, mut total) in self.found {
            total.coverage.path = checkout.shown(&path);
            coverage.add(total.coverage);
        }
        let mut by_path: BTreeMap<String, Vec<Unplaced>> = BTreeMap::new();
        for file in without_other_spellings(self.unplaced) {
            by_path.entry(file.key.path.clone()).or_default().push(file);
        }

        let mut doubts = Vec::new();
        // The unplaced files that keep their paths, since nothing else has those.
        let mut lone_paths = Vec::new();
        let mut ambiguous = 0;
        for unplaced in by_path.into_values() {
            ambiguous += usize::from(unplaced.iter().any(|file| file.key.run.is_some()));
            let unplaced = merged_where_shown(unplaced);
            let path = unplaced[0].total.coverage.path.clone();
            // Under its own path, it would be taken for the file that has that path here.
            let is_taken = coverage.mentions(&path) || is_file(&join(&checkout.root, &path));
            if unplaced.len() == 1 && !is_taken {
                coverage.extend(unplaced.into_iter().map(|file| file.total.coverage));
                lone_paths.push(path);
            } else {
                doubts.extend(add_apart(unplaced, &mut coverage));
            }
        }
        doubts.extend(alike_across_systems(lone_paths, &coverage));

        let mut warnings = Vec::new();
        if let Some((path, [one, other])) = self.first_ambiguity {
            warnings.push(format!(
                "{} could be several files here: {path} may be {one} or {other}",
                counted(ambiguous, "path")
            ));
        } else if let Some([one, other, ..]) = doubts.first().map(Vec::as_slice) {
            warnings.push(format!(
                "nothing shows that {one} and {other} are one file, so they count as two ({})",
                counted(doubts.len(), "such case")
            ));
        }
        Merged { coverage, doubts, warnings }
    }
}

/// Joins the entries that one report has for one file, as LCOV has one for each test.
fn joined(entries: Vec<PlacedEntry>) -> Vec<PlacedEntry> {
    let mut positions: HashMap<(Place, Option<(String, Namesake)>), usize> = HashMap::new();
    let mut joined: Vec<PlacedEntry> = Vec::with_capacity(entries.len());
    for entry in entries {
        let name = match entry.place {
            Place::Found(_) => None,
            Place::Unknown => Some((entry.coverage.path.clone(), entry.namesake.clone())),
            Place::Ambiguous(_) => {
                joined.push(entry);
                continue;
            }
        };
        let position = *positions.entry((entry.place.clone(), name)).or_insert(joined.len());
        match joined.get_mut(position) {
            Some(earlier) => earlier.coverage.merge(entry.coverage),
            None => joined.push(entry),
        }
    }
    joined
}
