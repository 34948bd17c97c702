//! Adds up the files of many coverage reports, and keeps apart what might be two files.
//!
//! Sightings of one file of the checkout merge. Those of no file here merge only if they have the
//! same path, lines that do not contradict each other, and either the same project or a path that
//! is meant to be unique. What stays apart gets its report's name in brackets before its path.

use std::collections::{BTreeMap, HashMap, HashSet};

use testrig_model::text::counted;
use testrig_model::{Coverage, FileCoverage};

use super::checkout::{Checkout, is_file};
use super::placing::{Place, Sighting};
use crate::Format;
use crate::listing::Namesake;
use crate::paths::{has_drive, is_absolute, join};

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

/// The sum of the measurements of one file.
struct Total {
    coverage: FileCoverage,
    format: Format,
    /// For each pattern of hits, how often each format has had it.
    runs: HashMap<u64, BTreeMap<Format, usize>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct StrayKey {
    /// In lower case, if it is from Windows.
    path: String,
    namesake: Namesake,
    project: String,
    /// A hash of its lines' numbers.
    shape: u64,
    /// For an ambiguous file, which merges with nothing but itself in another format: a hash of its
    /// hits, and how many such came before it.
    run: Option<(u64, usize)>,
}

struct Stray {
    key: StrayKey,
    total: Total,
    report: String,
    is_qualified: bool,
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

impl Total {
    fn of(coverage: FileCoverage, format: Format) -> Self {
        let runs = HashMap::from([(hash_of(&coverage, true), BTreeMap::from([(format, 1)]))]);
        Self { coverage, format, runs }
    }

    /// The same hits in another format are the same run, which counts once.
    fn add(&mut self, coverage: FileCoverage, format: Format) {
        let formats = self.runs.entry(hash_of(&coverage, true)).or_default();
        let runs_so_far = formats.values().copied().max().unwrap_or(0);
        let in_this_format = formats.entry(format).or_default();
        *in_this_format += 1;
        if *in_this_format > runs_so_far {
            return self.coverage.merge(coverage);
        }
        // Formats differ in what they say of branches and methods, so the better one stands.
        if self.runs.len() == 1 && runs_so_far == 1 && format < self.format {
            let methods = std::mem::take(&mut self.coverage.methods);
            self.coverage = coverage;
            self.format = format;
            if self.coverage.methods.is_empty() {
                self.coverage.methods = methods;
            }
        } else if format < self.format {
            let mut branches = coverage;
            branches.methods.clear();
            for line in &mut branches.lines {
                line.hits = 0;
            }
            self.coverage.merge(branches);
        } else if self.coverage.methods.is_empty() {
            self.coverage.methods = coverage.methods;
        }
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

/// jest writes one run with relative paths in LCOV and absolute ones in Clover. Of two such, the
/// one in the lesser format is dropped.
fn without_respellings(mut strays: Vec<Stray>) -> Vec<Stray> {
    if strays.iter().all(|stray| stray.total.format == strays[0].total.format) {
        return strays;
    }
    strays.sort_by_key(|stray| stray.total.format);
    // For each project and pattern of hits, the paths that are kept and every end of those.
    let mut paths: HashMap<(&str, u64, &str), Format> = HashMap::new();
    let mut ends: HashMap<(&str, u64, &str), Format> = HashMap::new();
    let mut is_kept = Vec::new();
    for stray in &strays {
        let Total { coverage, format, .. } = &stray.total;
        let hits = hash_of(coverage, true);
        let key = |path| (stray.key.project.as_str(), hits, path);
        let own_ends = || super::checkout::ends_of(&coverage.path);
        let longer = ends.get(&key(coverage.path.as_str()));
        let shorter = own_ends().filter_map(|end| paths.get(&key(end)));
        let is_respelling = shorter.chain(longer).any(|other| other != format);
        is_kept.push(!is_respelling);
        if !is_respelling {
            paths.insert(key(coverage.path.as_str()), *format);
            ends.extend(own_ends().map(|end| (key(end), *format)));
        }
    }
    let kept = strays.into_iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
    kept.map(|(stray, _)| stray).collect()
}

/// Merges those of the strays with one path that are shown to be one file.
fn merged_where_shown(mut strays: Vec<Stray>) -> Vec<Stray> {
    if strays.len() == 1 {
        return strays;
    }
    // Within a project, builds may measure more or less of a file, so the fullest takes in others.
    strays.sort_by_key(|stray| std::cmp::Reverse(stray.total.coverage.lines.len()));
    let mut fullest: HashMap<(Namesake, String), usize> = HashMap::new();
    let mut with_shape: HashMap<(Namesake, u64), usize> = HashMap::new();
    let mut merged: Vec<Stray> = Vec::new();
    for stray in strays {
        if stray.key.run.is_some() {
            merged.push(stray);
            continue;
        }
        let in_project = (stray.key.namesake.clone(), stray.key.project.clone());
        let shape = (stray.key.namesake.clone(), stray.key.shape);
        let container = fullest.get(&in_project).copied().filter(|&position| {
            has_all_lines(&merged[position].total.coverage, &stray.total.coverage)
        });
        let twin = with_shape.get(&shape).copied().filter(|_| stray.is_qualified);
        let position = container.or(twin).unwrap_or(merged.len());
        fullest.entry(in_project).or_insert(position);
        if stray.is_qualified {
            with_shape.entry(shape).or_insert(position);
        }
        match merged.get_mut(position) {
            Some(other) => other.total.coverage.merge(stray.total.coverage),
            None => merged.push(stray),
        }
    }
    merged
}

fn has_all_lines(whole: &FileCoverage, part: &FileCoverage) -> bool {
    let has = |number| whole.lines.binary_search_by_key(&number, |line| line.number).is_ok();
    part.lines.iter().all(|line| has(line.number))
}

/// Adds strays with one path, each under a name of its own. Returns those that might be one file.
fn add_apart(strays: Vec<Stray>, coverage: &mut Coverage) -> Vec<Vec<String>> {
    let mut from_report: HashMap<String, usize> = HashMap::new();
    let mut groups: Vec<Vec<String>> = Vec::new();
    let mut group_positions: HashMap<Namesake, usize> = HashMap::new();
    for Stray { key, total, report, .. } in strays {
        let mut file = total.coverage;
        let number = from_report.entry(report.clone()).or_default();
        *number += 1;
        let label = match (&key.namesake, *number) {
            (Namesake::Module(module), _) => format!("{report}, {module} {number}"),
            (_, 1) => report,
            (_, number) => format!("{report}, {number}"),
        };
        let written = std::mem::take(&mut file.path);
        file.path = format!("[{label}]/{}", written.trim_start_matches('/'));
        // Namesakes within one report are known to be different files.
        let position = *group_positions.entry(key.namesake).or_insert(groups.len());
        if position == groups.len() {
            groups.push(coverage.file(&written).map(|_| written).into_iter().collect());
        }
        if !file.lines.is_empty() {
            groups[position].push(file.path.clone());
        }
        coverage.add(file);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Paths in different styles that end alike, as `/ci/src/A.cs` and `D:/a/src/A.cs` do.
fn alike_across_systems(paths: Vec<String>, coverage: &Coverage) -> Vec<Vec<String>> {
    let style = |path: &String| (is_absolute(path), has_drive(path));
    if paths.iter().all(|path| style(path) == style(&paths[0])) {
        return Vec::new();
    }
    let mut by_end: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for path in paths.into_iter().filter(|path| coverage.file(path).is_some()) {
        let end: Vec<&str> = path.rsplit('/').take(2).collect();
        by_end.entry(end.join("/").to_lowercase()).or_default().push(path);
    }
    let has_one_per_style = |group: &Vec<String>| {
        group.len() > 1 && group.iter().map(style).collect::<HashSet<_>>().len() == group.len()
    };
    by_end.into_values().filter(has_one_per_style).collect()
}

/// A hash of the lines' numbers, and perhaps of their hits.
fn hash_of(coverage: &FileCoverage, with_hits: bool) -> u64 {
    // Every line of every report comes through here, and the standard hasher is several times slower.
    let mut hash = coverage.lines.len() as u64;
    for line in &coverage.lines {
        let hits = if with_hits { line.hits } else { 0 };
        for word in [u64::from(line.number), hits] {
            hash = (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }
    hash
}
