//! Adds up the files of many coverage reports, and keeps apart what might be two files.
//!
//! Sightings of one file of the checkout merge. Those of no file here merge only if they have the
//! same path, lines that do not contradict each other, and either the same project or a path that
//! is meant to be unique. What stays apart gets its report's name in brackets before its path.

mod strays;
mod total;

use std::collections::{BTreeMap, HashMap};

use testrig_model::Coverage;
use testrig_model::text::counted;

use self::strays::{
    Stray, StrayKey, add_apart, alike_across_systems, merged_where_shown, without_respellings,
};
use self::total::{Total, hash_of};
use super::checkout::{Checkout, is_file};
use super::placing::{Place, Sighting};
use crate::Format;
use crate::listing::Namesake;
use crate::paths::{has_drive, join};

/// The report that a sighting comes from.
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) project: &'a str,
    pub(super) format: Format,
}

#[derive(Default)]
pub(super) struct Merger {
    /// By absolute path.
    found: HashMap<String, Total>,
    /// The files without a place, in the order of their first sightings.
    strays: Vec<Stray>,
    stray_positions: HashMap<StrayKey, usize>,
    /// How often each format has had an ambiguous file with this key.
    repeats: HashMap<(StrayKey, Format), usize>,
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
    pub(super) fn add(&mut self, sightings: Vec<Sighting>, source: &Source<'_>) {
        for sighting in joined(sightings) {
            let Sighting { coverage, namesake, place, is_qualified } = sighting;
            let is_ambiguous = matches!(place, Place::Ambiguous(_));
            match place {
                Place::Found(path) => {
                    match self.found.get_mut(&path) {
                        Some(total) => total.add(coverage, source.format),
                        None => drop(self.found.insert(path, Total::of(coverage, source.format))),
                    }
                    continue;
                }
                Place::Ambiguous(files) => {
                    self.first_ambiguity.get_or_insert((coverage.path.clone(), files));
                }
                Place::Unknown => {}
            }
            let path = &coverage.path;
            let mut key = StrayKey {
                path: if has_drive(path) { path.to_lowercase() } else { path.clone() },
                namesake,
                project: source.project.to_owned(),
                shape: hash_of(&coverage, false),
                run: None,
            };
            if is_ambiguous {
                let hits = hash_of(&coverage, true);
                key.run = Some((hits, 0));
                let repeats = self.repeats.entry((key.clone(), source.format)).or_default();
                key.run = Some((hits, *repeats));
                *repeats += 1;
            }
            if let Some(&position) = self.stray_positions.get(&key) {
                self.strays[position].total.add(coverage, source.format);
                continue;
            }
            self.stray_positions.insert(key.clone(), self.strays.len());
            let total = Total::of(coverage, source.format);
            self.strays.push(Stray { key, total, report: source.name.to_owned(), is_qualified });
        }
    }

    pub(super) fn finish(self, checkout: &Checkout) -> Merged {
        let mut coverage = Coverage::default();
        for (path, mut total) in self.found {
            total.coverage.path = checkout.shown(&path);
            coverage.add(total.coverage);
        }
        let mut by_path: BTreeMap<String, Vec<Stray>> = BTreeMap::new();
        for stray in without_respellings(self.strays) {
            by_path.entry(stray.key.path.clone()).or_default().push(stray);
        }

        let mut doubts = Vec::new();
        let mut lone_paths = Vec::new();
        let mut ambiguous = 0;
        for strays in by_path.into_values() {
            ambiguous += usize::from(strays.iter().any(|stray| stray.key.run.is_some()));
            let strays = merged_where_shown(strays);
            let path = strays[0].total.coverage.path.clone();
            // Under its own path, it would be taken for the file that has that path here.
            let is_taken = coverage.mentions(&path) || is_file(&join(&checkout.root, &path));
            if strays.len() == 1 && !is_taken {
                coverage.extend(strays.into_iter().map(|stray| stray.total.coverage));
                lone_paths.push(path);
            } else {
                doubts.extend(add_apart(strays, &mut coverage));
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
fn joined(sightings: Vec<Sighting>) -> Vec<Sighting> {
    let mut positions: HashMap<(Place, Option<(String, Namesake)>), usize> = HashMap::new();
    let mut joined: Vec<Sighting> = Vec::with_capacity(sightings.len());
    for sighting in sightings {
        let name = match sighting.place {
            Place::Found(_) => None,
            Place::Unknown => Some((sighting.coverage.path.clone(), sighting.namesake.clone())),
            Place::Ambiguous(_) => {
                joined.push(sighting);
                continue;
            }
        };
        let position = *positions.entry((sighting.place.clone(), name)).or_insert(joined.len());
        match joined.get_mut(position) {
            Some(earlier) => earlier.coverage.merge(sighting.coverage),
            None => joined.push(sighting),
        }
    }
    joined
}
