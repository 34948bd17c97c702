//! Finds reports that would count a run twice: copies, and merges of reports that are present.
//!
//! A copy has the same bytes as another report. A merge is a report that testrig wrote from others,
//! and it records their digests and paths.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_model::MergedReport;

use super::Kind;
use super::survey::{Content, Report};
use crate::dotnet::framework_in;

/// The reports less their copies. Of equal ones, that named most directly stays.
pub(super) fn without_copies<'a>(
    reports: Vec<&'a Report>,
    mut package_of: impl FnMut(&Report) -> Option<String>,
    warnings: &mut Vec<String>,
) -> Vec<&'a Report> {
    let mut with_size: HashMap<Option<u64>, usize> = HashMap::new();
    for report in &reports {
        *with_size.entry(report.size).or_default() += 1;
    }
    let mut by_rank = reports;
    by_rank.sort_by_key(|report| (report.origin, report.path.components().count()));
    let mut originals: HashMap<_, &Report> = HashMap::new();
    let mut kept = Vec::new();
    for report in by_rank {
        // Only files of one size need to be read twice.
        let digest = if with_size[&report.size] > 1 { report.digest() } else { None };
        let Some(digest) = digest else {
            kept.push(report);
            continue;
        };
        // Without timings, the reports of two target frameworks, or two packages, can be equal.
        let framework = framework_in(&report.name()).map(str::to_owned);
        match originals.entry((digest, framework, package_of(report))) {
            Entry::Vacant(place) => {
                place.insert(report);
                kept.push(report);
            }
            // VSTest always keeps a copy under `In/`, so that one is no news.
            Entry::Occupied(_) if report.path.iter().any(|part| part == "In") => {}
            Entry::Occupied(original) => warnings.push(format!(
                "{} is a copy of {}, so they count once",
                report.name(),
                original.get().name()
            )),
        }
    }
    kept.sort_by(|one, other| one.path.cmp(&other.path));
    kept
}

/// Tells whether what a merged report was made from is among the reports that were found.
pub(super) struct PresentReports<'a> {
    reports: Vec<&'a Report>,
    /// Of the reports that are no merges, so that two merges cannot stand in for each other.
    paths: HashSet<&'a Path>,
    /// Computed when first needed, since it reads every report.
    digests: Option<HashSet<&'a str>>,
}

impl<'a> PresentReports<'a> {
    pub(super) fn new(mut reports: Vec<&'a Report>) -> Self {
        reports.retain(|report| !matches!(report.content, Content::Other { .. }));
        let raw = reports.iter().filter(|report| !is_merge(report));
        let paths = raw.map(|report| report.real_path.as_path()).collect();
        Self { reports, paths, digests: None }
    }

    pub(super) fn has(&mut self, source: &MergedReport, merge: &Report) -> bool {
        if path_of(source, merge).is_some_and(|path| self.paths.contains(path.as_path())) {
            return true;
        }
        let digests = self.digests.get_or_insert_with(|| {
            self.reports.iter().filter_map(|other| other.digest()).collect()
        });
        source.digest.as_deref().is_some_and(|digest| digests.contains(digest))
    }

    /// How much of what `report` merges is present.
    pub(super) fn overlap(&mut self, report: &Report, kind: Kind) -> Overlap {
        let sources = sources_of(report, kind);
        match sources.iter().filter(|source| self.has(source, report)).count() {
            0 => Overlap::None,
            count if count == sources.len() => Overlap::All,
            _ => Overlap::Part,
        }
    }
}

#[derive(PartialEq)]
pub(super) enum Overlap {
    None,
    Part,
    All,
}

pub(super) fn is_merge(report: &Report) -> bool {
    report.outline().is_some_and(|outline| outline.mark.merged_from.is_some())
}

/// What testrig recorded as the inputs of a merge.
pub(super) fn sources_of(report: &Report, kind: Kind) -> &[MergedReport] {
    let merged_from = report.outline().and_then(|outline| outline.mark.merged_from.as_ref());
    match (merged_from, kind) {
        (Some(merged_from), Kind::Tests) => &merged_from.tests,
        (Some(merged_from), Kind::Coverage) => &merged_from.coverage,
        (None, _) => &[],
    }
}

/// Where a merge says that one of its sources lay.
pub(super) fn path_of(source: &MergedReport, merge: &Report) -> Option<PathBuf> {
    Some(testrig_files::tidy(&merge.real_path.parent()?.join(source.path.as_ref()?)))
}
