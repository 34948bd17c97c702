//! Gives a source file one path across reports from different machines and systems.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use testrig_model::Coverage;

use crate::cobertura::paths::{has_drive, is_absolute, normalise};

/// How many of a report's files are looked for under the root.
const SAMPLE: usize = 50;

/// Makes paths relative to `root`. For a report from another checkout, that checkout's folder is
/// the prefix without which the most of its files are found here.
pub(super) fn localise(coverage: Coverage, root: &Path) -> Coverage {
    let own =
        root.canonicalize().map(|it| normalise(&it.to_string_lossy()) + "/").unwrap_or_default();
    let elsewhere: Vec<&str> = coverage
        .files()
        .map(|it| it.path.as_str())
        .filter(|it| is_absolute(it) && !it.starts_with(&own))
        .collect();
    let sample: Vec<&str> =
        elsewhere.iter().copied().step_by(elsewhere.len() / SAMPLE + 1).collect();
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    for path in sample.iter().filter(|path| !Path::new(path).exists()) {
        let mut splits = path.match_indices('/').map(|(at, _)| path.split_at(at + 1));
        let found = splits.find(|(_, rest)| !is_absolute(rest) && root.join(rest).is_file());
        found.into_iter().for_each(|(prefix, _)| *votes.entry(prefix).or_default() += 1);
    }
    // One file in common, such as `src/lib.rs`, does not make it the same project.
    let is_majority = |(prefix, count): &(&str, usize)| {
        2 * count > sample.iter().filter(|it| it.starts_with(prefix)).count()
    };
    let foreign = votes
        .into_iter()
        .filter(is_majority)
        .max_by_key(|(_, count)| *count)
        .map(|(prefix, _)| prefix.to_owned());
    coverage.renamed(|path| {
        let mut prefixes = foreign.iter().chain(Some(&own).filter(|it| it.len() > 1));
        prefixes.find_map(|prefix| path.strip_prefix(prefix)).map(str::to_owned)
    })
}

#[derive(Default)]
pub(super) struct Merger {
    coverage: Coverage,
    /// The reports that have each path.
    origins: BTreeMap<String, BTreeSet<usize>>,
    reports: usize,
}

impl Merger {
    pub(super) fn add(&mut self, coverage: Coverage) {
        self.reports += 1;
        for file in coverage.files() {
            self.origins.entry(file.path.clone()).or_default().insert(self.reports);
        }
        self.coverage.merge(coverage);
    }

    /// Joins the paths that different reports have for one file.
    pub(super) fn finish(self, root: &Path) -> Coverage {
        let mut by_name: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for path in self.origins.keys().filter(|_| self.reports > 1) {
            by_name
                .entry(path.rsplit('/').next().unwrap_or(path).to_lowercase())
                .or_default()
                .push(path);
        }
        let mut new_paths: HashMap<&str, &str> = HashMap::new();
        for paths in by_name.values_mut().filter(|paths| paths.len() > 1) {
            // The path that stays is one that exists here, or else the one most likely to.
            paths.sort_by_cached_key(|path| (!root.join(path).exists(), style(path)));
            for (at, path) in paths.iter().enumerate() {
                let is_twin =
                    |other: &&&str| self.twin(path, other, paths) && self.twin(other, path, paths);
                if let Some(twin) = paths[..at].iter().find(is_twin) {
                    new_paths.insert(path, new_paths.get(twin).unwrap_or(twin));
                }
            }
        }
        self.coverage.renamed(|path| new_paths.get(path).map(|&it| it.to_owned()))
    }

    /// Whether `other` is what `path` is called in the reports of its own style of path.
    fn twin(&self, path: &str, other: &str, namesakes: &[&str]) -> bool {
        if !self.origins[path].is_disjoint(&self.origins[other]) {
            return false;
        } else if style(path) == style(other) {
            return has_drive(path) && path.eq_ignore_ascii_case(other);
        }
        let shared = |other: &str| {
            path.rsplit('/')
                .zip(other.rsplit('/'))
                .take_while(|(a, b)| a.eq_ignore_ascii_case(b))
                .count()
        };
        // A relative path must be the whole end of the other.
        let fits = [path, other]
            .iter()
            .all(|it| is_absolute(it) || shared(other) == it.split('/').count());
        // Many projects have a `Program.cs`, so two full paths must share a folder too.
        let is_namesake = is_absolute(path) && is_absolute(other) && shared(other) < 2;
        let mut rivals = namesakes
            .iter()
            .filter(|it| style(it) == style(other) && !it.eq_ignore_ascii_case(other));
        fits && !is_namesake && rivals.all(|rival| shared(rival) < shared(other))
    }
}

/// Relative, Unix or Windows. Different paths of one style are different files.
fn style(path: &str) -> u8 {
    u8::from(is_absolute(path)) + u8::from(has_drive(path))
}
