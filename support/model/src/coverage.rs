//! Which lines, branches and methods ran.
//!
//! A [`Coverage`] takes measurements of files from any number of reports, merges those of the same
//! path, and gives totals. As in Cobertura, "valid" counts what can be covered.

use std::cmp::Ordering;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// Coverage by file. The order in which parts are added makes no difference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    files: BTreeMap<String, FileCoverage>,
    without_lines: BTreeSet<String>,
}

/// The coverage of one source file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileCoverage {
    /// The path, with `/` between its parts.
    pub path: String,
    /// The lines that can be covered. In a [`Coverage`] they are in order, each once.
    pub lines: Vec<LineCoverage>,
    /// Its methods, likewise.
    #[serde(default)]
    pub methods: Vec<MethodCoverage>,
}

/// One line that can be covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LineCoverage {
    /// Its number, from 1.
    pub number: u32,
    /// How often it ran.
    pub hits: u64,
    /// How many branches start in it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub branches_valid: u32,
    /// How many of those were taken.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub branches_covered: u32,
    /// Which were taken, as one bit each from the lowest up. 0 if the source does not say.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub branches_taken: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// One method.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MethodCoverage {
    /// Its name, with its class and its signature where the report has them.
    pub name: String,
    /// Its first line.
    pub line: u32,
    /// How often its busiest line ran.
    pub hits: u64,
}

/// How much of something is covered. It displays as a percentage, rounded down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Ratio {
    /// How many ran.
    pub covered: u64,
    /// How many there are.
    pub valid: u64,
}

/// Coverage, counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CoverageSummary {
    /// Files that have a line to cover.
    pub files: u64,
    /// Lines that can be covered.
    pub lines_valid: u64,
    /// Lines that ran.
    pub lines_covered: u64,
    /// Branches.
    pub branches_valid: u64,
    /// Branches that were taken.
    pub branches_covered: u64,
    /// Methods.
    pub methods_valid: u64,
    /// Methods of which a line ran.
    pub methods_covered: u64,
}

impl Coverage {
    /// Adds a file, or [merges](FileCoverage::merge) it into the one with its path. A file without
    /// lines is only noted as [mentioned](Self::mentions).
    pub fn add(&mut self, mut file: FileCoverage) {
        if file.lines.is_empty() {
            if !self.files.contains_key(&file.path) {
                self.without_lines.insert(file.path);
            }
            return;
        }
        self.without_lines.remove(&file.path);
        match self.files.entry(file.path.clone()) {
            Entry::Occupied(known) => known.into_mut().merge(file),
            Entry::Vacant(place) => {
                file.put_in_order();
                place.insert(file);
            }
        }
    }

    /// Gives files the paths that `new_path` has for them, and merges those that then share one.
    #[must_use]
    pub fn renamed(self, new_path: impl Fn(&str) -> Option<String>) -> Self {
        let mut renamed = Self::default();
        for mut file in self.into_all_files() {
            file.path = new_path(&file.path).unwrap_or(file.path);
            renamed.add(file);
        }
        renamed
    }

    /// Adds all of `other`.
    pub fn merge(&mut self, other: Self) {
        self.extend(other.into_all_files());
    }

    /// Leaves out the files for whose path `keep` is false.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| keep(path));
        self.without_lines.retain(|path| keep(path));
    }

    /// The files that have lines to cover, in the order of their paths.
    pub fn files(&self) -> impl Iterator<Item = &FileCoverage> + Clone {
        self.files.values()
    }

    /// The file with this path, if it has lines to cover.
    pub fn file(&self, path: &str) -> Option<&FileCoverage> {
        self.files.get(path)
    }

    /// The paths of the files that were measured and have no line to cover.
    pub fn files_without_lines(&self) -> impl Iterator<Item = &str> + Clone {
        self.without_lines.iter().map(String::as_str)
    }

    /// Whether the file was measured, even if it has no line to cover.
    pub fn mentions(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.without_lines.contains(path)
    }

    /// Every file that was measured, those without lines too.
    pub fn into_all_files(self) -> impl Iterator<Item = FileCoverage> {
        let empty = self.without_lines.into_iter().map(|path| FileCoverage::new(path, Vec::new()));
        self.files.into_values().chain(empty)
    }

    /// The totals.
    pub fn summary(&self) -> CoverageSummary {
        CoverageSummary::of(self.files())
    }
}

impl IntoIterator for Coverage {
    type Item = FileCoverage;
    type IntoIter = std::collections::btree_map::IntoValues<String, FileCoverage>;

    fn into_iter(self) -> Self::IntoIter {
        self.files.into_values()
    }
}

impl Extend<FileCoverage> for Coverage {
    fn extend<I: IntoIterator<Item = FileCoverage>>(&mut self, files: I) {
        for file in files {
            self.add(file);
        }
    }
}

impl FromIterator<FileCoverage> for Coverage {
    fn from_iter<I: IntoIterator<Item = FileCoverage>>(files: I) -> Self {
        let mut coverage = Self::default();
        coverage.extend(files);
        coverage
    }
}

impl FileCoverage {
    /// A file with these lines and no methods.
    pub fn new(path: impl Into<String>, lines: Vec<LineCoverage>) -> Self {
        Self { path: path.into(), lines, methods: Vec::new() }
    }

    /// Adds another measurement of the same file.
    ///
    /// Hits add up, and so do a line's branches where both say which were taken. Cobertura and
    /// JaCoCo only say how many, and then the higher count stands: it may be too low, never too high.
    pub fn merge(&mut self, other: Self) {
        let mut pairs = self.lines.iter().zip(&other.lines);
        let has_same_lines = self.lines.len() == other.lines.len()
            && pairs.all(|(line, other)| line.number == other.number);
        // That is the usual case, and it needs no sorting.
        if has_same_lines {
            for (line, other) in self.lines.iter_mut().zip(&other.lines) {
                line.merge(other);
            }
        } else {
            self.lines.extend(other.lines);
        }
        self.methods.extend(other.methods);
        self.put_in_order();
    }

    /// Sorts the lines and the methods, and merges those that are listed twice.
    pub fn put_in_order(&mut self) {
        if !self.lines.is_sorted_by(|line, next| line.number < next.number) {
            self.lines.sort_by_key(|line| line.number);
            self.lines.dedup_by(|next, line| {
                let is_same = next.number == line.number;
                if is_same {
                    line.merge(next);
                }
                is_same
            });
        }
        self.lines.shrink_to_fit();
        self.methods.sort_by(|one, other| (one.line, &one.name).cmp(&(other.line, &other.name)));
        self.methods.dedup_by(|next, method| {
            let is_same = next.line == method.line && next.name == method.name;
            if is_same {
                method.hits = method.hits.saturating_add(next.hits);
            }
            is_same
        });
    }

    /// Its totals.
    pub fn summary(&self) -> CoverageSummary {
        CoverageSummary::of([self])
    }

    /// The stretches of lines that never ran. A line that cannot be covered does not end one.
    pub fn uncovered(&self) -> impl Iterator<Item = RangeInclusive<u32>> {
        let stretches = self.lines.chunk_by(|line, next| line.hits == 0 && next.hits == 0);
        stretches.filter_map(|lines| {
            let first = lines.first().filter(|line| line.hits == 0)?;
            Some(first.number..=lines.last()?.number)
        })
    }

    /// The file with only the lines and methods for whose number `keep` is true.
    #[must_use]
    pub fn only_lines(mut self, keep: impl Fn(u32) -> bool) -> Self {
        self.lines.retain(|line| keep(line.number));
        self.methods.retain(|method| keep(method.line));
        self
    }
}

impl LineCoverage {
    /// A line without branches.
    pub fn new(number: u32, hits: u64) -> Self {
        Self { number, hits, ..Self::default() }
    }

    /// Adds its branches. No more can be taken than there are.
    #[must_use]
    pub fn with_branches(self, covered: u32, valid: u32) -> Self {
        Self { branches_covered: covered.min(valid), branches_valid: valid, ..self }
    }

    /// Adds its branches, each as whether it was taken. Past the 32nd they are only counted.
    #[must_use]
    pub fn with_each_branch(mut self, taken: impl IntoIterator<Item = bool>) -> Self {
        self = Self::new(self.number, self.hits);
        for is_taken in taken.into_iter().map(u32::from) {
            self.branches_taken |= is_taken.checked_shl(self.branches_valid).unwrap_or(0);
            self.branches_covered = self.branches_covered.saturating_add(is_taken);
            self.branches_valid = self.branches_valid.saturating_add(1);
        }
        self
    }

    fn merge(&mut self, other: &Self) {
        self.hits = self.hits.saturating_add(other.hits);
        // Builds that give a line different numbers of branches do not mean the same ones.
        self.branches_taken = match self.branches_valid.cmp(&other.branches_valid) {
            Ordering::Less => other.branches_taken,
            Ordering::Equal => self.branches_taken | other.branches_taken,
            Ordering::Greater => self.branches_taken,
        };
        self.branches_valid = self.branches_valid.max(other.branches_valid);
        let known = self.branches_taken.count_ones().min(self.branches_valid);
        self.branches_covered = self.branches_covered.max(other.branches_covered).max(known);
    }
}

impl MethodCoverage {
    /// A method.
    pub fn new(name: impl Into<String>, line: u32, hits: u64) -> Self {
        Self { name: name.into(), line, hits }
    }
}

impl CoverageSummary {
    /// The totals of these files.
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileCoverage>) -> Self {
        let mut sum = Self::default();
        for file in files {
            sum.files += 1;
            sum.lines_valid += file.lines.len() as u64;
            for line in &file.lines {
                sum.lines_covered += u64::from(line.hits > 0);
                sum.branches_valid += u64::from(line.branches_valid);
                sum.branches_covered += u64::from(line.branches_covered);
            }
            sum.methods_valid += file.methods.len() as u64;
            sum.methods_covered +=
                file.methods.iter().filter(|method| method.hits > 0).count() as u64;
        }
        sum
    }

    /// Adds the totals of other files.
    pub fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.lines_valid += other.lines_valid;
        self.lines_covered += other.lines_covered;
        self.branches_valid += other.branches_valid;
        self.branches_covered += other.branches_covered;
        self.methods_valid += other.methods_valid;
        self.methods_covered += other.methods_covered;
    }

    /// The methods.
    pub fn methods(&self) -> Ratio {
        Ratio { covered: self.methods_covered, valid: self.methods_valid }
    }

    /// The lines.
    pub fn lines(&self) -> Ratio {
        Ratio { covered: self.lines_covered, valid: self.lines_valid }
    }

    /// The branches.
    pub fn branches(&self) -> Ratio {
        Ratio { covered: self.branches_covered, valid: self.branches_valid }
    }
}

impl Ratio {
    /// The share that is covered, from 0 to 1; `None` if there is nothing to cover.
    pub fn rate(self) -> Option<f64> {
        (self.valid > 0).then(|| self.covered as f64 / self.valid as f64)
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (u128::from(self.covered) * 1000).checked_div(self.valid.into()) {
            Some(tenths) => write!(out, "{}.{}%", tenths / 10, tenths % 10),
            None => out.write_str("-"),
        }
    }
}
