//! *Places* each file in one coverage report: ties it to a file of the checkout, or says that it
//! cannot.
//!
//! Each step places what it can, and leaves the rest *open* for the next. In this order: the user's
//! maps, Go's module names, absolute paths that exist here, the [`anchor`] of the whole report, and
//! last a search for the file by its path's end.

mod anchor;
mod languages;
mod roots;

use std::collections::HashMap;

use testrig_model::FileCoverage;

use self::anchor::{Anchor, AnchorSearch, Vote};
use super::checkout::{Checkout, is_file, singled_out};
use super::survey::Report;
use crate::Format;
use crate::listing::{Listed, Listing, Namesake};
use crate::paths::{self, is_absolute, join};

/// How many of a report's files are looked for in the folders above it.
const SAMPLE_SIZE: usize = 8;

/// What a path in a report stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// This file, by its absolute path. It may have been deleted since.
    Found(String),
    /// Any of several files here. Two of them are given, from the root.
    Ambiguous([String; 2]),
    /// No file here.
    Unknown,
}

/// One file of one report. Its path is still as the report has it.
pub(super) struct PlacedEntry {
    pub(super) coverage: FileCoverage,
    pub(super) namesake: Namesake,
    pub(super) place: Place,
    /// Its path is meant to be unique, as an absolute path or an import path is.
    pub(super) is_qualified: bool,
}

/// The work on one report. `files`, `candidates` and `places` share their positions.
struct Placing<'a> {
    checkout: &'a Checkout,
    report_name: String,
    near_folders: Vec<String>,
    files: &'a [Listed],
    /// For each file, the paths that it may have: one for each source root.
    candidates: Vec<Vec<String>>,
    places: Vec<Option<Place>>,
    /// How many entries have each path.
    entries: HashMap<&'a str, usize>,
}

/// `is_one_of_many` says that other reports are merged with this one, which calls for more evidence.
pub(super) fn place(
    mut listing: Listing,
    report: &Report,
    format: Format,
    checkout: &Checkout,
    is_one_of_many: bool,
) -> Vec<PlacedEntry> {
    let recorded_root = report.outline().and_then(|outline| outline.mark.root.as_deref());
    let recorded_root = recorded_root.map(paths::normalise);
    let mut placing = Placing::new(&listing, recorded_root.as_deref(), report, checkout);
    placing.by_maps();
    placing.by_go_modules(format);
    if format == Format::Jacoco {
        placing.by_packages();
    } else {
        placing.start_at_own_folder(&checkout.folder_of(report));
        placing.by_absolute_paths(is_one_of_many);
        placing.by_relative_paths(is_one_of_many);
    }

    let places = placing.places;
    // An absolute root says nothing more once the files are not found, and differs between shards.
    let shown_root = recorded_root.as_deref().filter(|root| !is_absolute(root));
    let mut entries = Vec::with_capacity(places.len());
    for (listed, place) in std::mem::take(&mut listing.files).into_iter().zip(places) {
        let Listed { mut coverage, namesake } = listed;
        coverage.path = match shown_root {
            Some(root) => join(root, &coverage.path),
            None => Listing::written_path(&listing.roots, &coverage.path),
        };
        let is_qualified =
            is_absolute(&coverage.path) || format == Format::Go || shown_root.is_some();
        let place = place.unwrap_or(Place::Unknown);
        entries.push(PlacedEntry { coverage, namesake, place, is_qualified });
    }
    entries
}

impl<'a> Placing<'a> {
    fn new(
        listing: &'a Listing,
        recorded_root: Option<&str>,
        report: &Report,
        checkout: &'a Checkout,
    ) -> Self {
        let mut entries = HashMap::new();
        let mut candidates = Vec::new();
        for path in listing.files.iter().map(|listed| listed.coverage.path.as_str()) {
            *entries.entry(path).or_default() += 1;
            candidates.push(match (recorded_root, &listing.roots[..]) {
                (Some(root), _) if is_absolute(root) => vec![join(root, path)],
                (_, roots @ [_, _, ..]) if !is_absolute(path) => {
                    roots.iter().map(|root| join(root, path)).collect()
                }
                (_, roots) => vec![Listing::written_path(roots, path)],
            });
        }
        Self {
            checkout,
            report_name: report.name(),
            near_folders: checkout.near_folders(report),
            files: &listing.files,
            candidates,
            places: vec![None; listing.files.len()],
            entries,
        }
    }

    /// The positions of the files that have no place yet, with absolute or with relative paths.
    fn open(&self, absolute: bool) -> Vec<usize> {
        let is_open = |&index: &usize| {
            self.places[index].is_none()
                && self.candidates[index].iter().any(|path| is_absolute(path) == absolute)
        };
        (0..self.files.len()).filter(is_open).collect()
    }

    fn by_maps(&mut self) {
        for (index, candidates) in self.candidates.iter_mut().enumerate() {
            let of_written = || self.checkout.mapped(&self.files[index].coverage.path);
            if let [only] = &candidates[..] {
                // The user has said where it is, so that holds even if no file is there.
                if let Some(path) = self.checkout.mapped(only).or_else(of_written) {
                    let file = self.checkout.file(&path).unwrap_or(path);
                    self.places[index] = Some(Place::Found(file));
                }
                continue;
            }
            // With several source roots, a later step chooses among the mapped paths.
            for candidate in candidates {
                if let Some(mapped) = self.checkout.mapped(candidate) {
                    *candidate = mapped;
                }
            }
        }
    }

    /// A report outside the checkout may lie in another, which its relative paths then start in.
    fn start_at_own_folder(&mut self, own_folder: &str) {
        let open = self.open(false);
        if self.checkout.holds(own_folder) || open.is_empty() {
            return;
        }
        let sample: Vec<usize> =
            open.iter().copied().step_by(open.len().div_ceil(SAMPLE_SIZE)).collect();
        let holds_most = |folder: &&str| {
            let held = sample.iter().filter(|&&index| {
                self.candidates[index].iter().any(|path| is_file(&join(folder, path)))
            });
            !folder.is_empty() && 2 * held.count() > sample.len()
        };
        let Some(folder) = testrig_files::ancestors(own_folder).find(holds_most) else { return };
        for index in open {
            for path in &mut self.candidates[index] {
                *path = join(folder, path);
            }
        }
    }

    fn by_absolute_paths(&mut self, is_one_of_many: bool) {
        let mut is_from_here = false;
        for index in self.open(true) {
            let files = self.candidates[index].iter().filter_map(|path| self.checkout.file(path));
            let files: Vec<String> = files.filter(|file| self.checkout.holds(file)).collect();
            is_from_here |= !files.is_empty();
            self.places[index] = self.among_roots(index, files);
        }
        // In a report from this checkout, what is missing was deleted or belongs to a library.
        let open = self.open(true);
        let vote = if is_from_here { Vote::None } else { self.vote(&open, is_one_of_many) };
        for index in open {
            let candidates = &self.candidates[index];
            let place = match &vote {
                Vote::Own(anchor) | Vote::Elsewhere(anchor) => {
                    self.under(anchor, index).or_else(|| self.missing_under(anchor, index))
                }
                Vote::Tied(anchors) => self.under_tied(anchors, index),
                Vote::None => None,
            };
            // Else it stays at its own path, if a file is there or the path is in the checkout.
            self.places[index] = place.or_else(|| {
                let files = candidates.iter().filter(|path| {
                    is_file(path) || (candidates.len() == 1 && self.checkout.holds(path))
                });
                self.among_roots(index, files.cloned().collect())
            });
        }
    }

    fn by_relative_paths(&mut self, is_one_of_many: bool) {
        let open = self.open(false);
        let mut vote = self.vote(&open, is_one_of_many);
        // A relative source root may be wrong where the file's own path is right.
        if matches!(vote, Vote::None) && self.try_written_paths(&open) {
            vote = self.vote(&open, is_one_of_many);
        }
        for index in open {
            self.places[index] = match &vote {
                Vote::Own(anchor) => {
                    self.under(anchor, index).or_else(|| self.missing_under(anchor, index))
                }
                // Tracefiles that were joined may list `src/index.js` once for each package.
                Vote::Elsewhere(_) | Vote::Tied(_) | Vote::None
                    if let Some(place) = self.repeated(index) =>
                {
                    Some(place)
                }
                Vote::Elsewhere(anchor) => self
                    .under(anchor, index)
                    .or_else(|| self.by_end(index))
                    .or_else(|| self.missing_under(anchor, index)),
                Vote::Tied(anchors) => {
                    self.under_tied(anchors, index).or_else(|| self.by_end(index))
                }
                Vote::None => self.by_end(index),
            };
        }
    }

    /// Drops the source roots from the candidates, and says whether that changed any.
    fn try_written_paths(&mut self, open: &[usize]) -> bool {
        let mut has_changed = false;
        for &index in open {
            let written = std::slice::from_ref(&self.files[index].coverage.path);
            if self.candidates[index] != written && self.by_end(index).is_none() {
                self.candidates[index] = written.to_vec();
                has_changed = true;
            }
        }
        has_changed
    }

    fn vote(&self, open: &[usize], is_one_of_many: bool) -> Vote {
        // Files without lines, such as `__init__.py`, are alike everywhere.
        let with_lines = open.iter().filter(|&&index| !self.files[index].coverage.lines.is_empty());
        let files: Vec<&[String]> = with_lines.map(|&index| &self.candidates[index][..]).collect();
        let search = AnchorSearch {
            checkout: self.checkout,
            near_folders: &self.near_folders,
            report_name: &self.report_name,
            is_one_of_many,
        };
        if files.is_empty() { Vote::None } else { search.vote(&files) }
    }

    /// The place of a file that is found under the anchor.
    fn under(&self, anchor: &Anchor, index: usize) -> Option<Place> {
        let found = self.candidates[index].iter().filter(|path| anchor.finds(path));
        let files = found.filter_map(|path| self.checkout.file(&anchor.apply(path)?));
        self.among_roots(index, files.collect())
    }

    /// The place of a file that was generated, or has been deleted.
    fn missing_under(&self, anchor: &Anchor, index: usize) -> Option<Place> {
        match &self.candidates[index][..] {
            [only] if !is_file(only) => anchor.apply(only).map(Place::Found),
            _ => None,
        }
    }

    /// Ambiguous, unless only one of the anchors has the file.
    fn under_tied(&self, anchors: &[Anchor], index: usize) -> Option<Place> {
        let files = anchors.iter().filter_map(|anchor| {
            anchor.apply(self.candidates[index].iter().find(|path| anchor.finds(path))?)
        });
        let files: Vec<String> = files.take(2).collect();
        self.one_of(files.iter().map(String::as_str), "")
    }

    /// Searches the whole checkout. Two matches are enough to show that it is ambiguous.
    fn by_end(&self, index: usize) -> Option<Place> {
        let matches = self.candidates[index].iter().map(|path| self.checkout.ending_with(path));
        let files = matches.flat_map(|matches| matches.iter().take(2));
        self.one_of(files, "")
    }

    /// Ambiguous, if the report lists the path more than once and several files here end with it.
    fn repeated(&self, index: usize) -> Option<Place> {
        let is_repeated = self.entries[self.files[index].coverage.path.as_str()] > 1
            && self.candidates[index].len() == 1;
        if !is_repeated {
            return None;
        }
        self.by_end(index).filter(|place| matches!(place, Place::Ambiguous(_)))
    }

    /// The only file, or the one that `name` singles out. Otherwise it is ambiguous.
    fn one_of<'b>(&self, files: impl Iterator<Item = &'b str>, name: &str) -> Option<Place> {
        let files: Vec<&str> = files.collect();
        Some(match files[..] {
            [] => return None,
            [only] => Place::Found(only.to_owned()),
            [first, second, ..] => match singled_out(files, name) {
                Some(file) => Place::Found(file.to_owned()),
                None => Place::Ambiguous([first, second].map(|file| self.checkout.shown(file))),
            },
        })
    }
}
