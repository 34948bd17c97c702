//! Reads the coverage reports of a set, places their files in the checkout, and merges them.

use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{Coverage, CoverageSummary, EventSink, FileCoverage, Location, Problem, Ratio};

use super::checkout::{Checkout, PathMap};
use super::merger::{Merger, Source};
use super::placing::{self, Sighting};
use super::selection::Selection;
use super::{Kind, Reports, parallel};
use crate::{Error, format};

/// The coverage of many reports, and what is in doubt about it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MergedCoverage {
    /// The coverage, in which nothing is merged that might be two files.
    pub coverage: Coverage,
    /// How many reports were read.
    pub reports: usize,
    /// Groups of paths that were kept apart, and might each be one file.
    pub doubts: Vec<Vec<String>>,
    /// Lines that a report counts and does not list, since its tool took two files for one.
    pub unlisted: Ratio,
}

impl From<Coverage> for MergedCoverage {
    /// Coverage about which there is no doubt.
    fn from(coverage: Coverage) -> Self {
        Self { coverage, reports: 1, ..Self::default() }
    }
}

impl MergedCoverage {
    /// The totals if each doubt were settled the other way.
    pub fn other_summary(&self) -> CoverageSummary {
        let in_doubt: std::collections::HashSet<&String> = self.doubts.iter().flatten().collect();
        let certain = self.coverage.files().filter(|file| !in_doubt.contains(&file.path));
        let mut summary = CoverageSummary::of(certain);
        for group in &self.doubts {
            let mut one = FileCoverage::default();
            for file in group.iter().filter_map(|path| self.coverage.file(path)) {
                one.merge(file.clone());
            }
            summary.add(&one.summary());
        }
        summary.lines_valid += self.unlisted.valid;
        summary.lines_covered += self.unlisted.covered;
        summary
    }
}

/// What a worker made of one report, beside its files.
#[derive(Default)]
struct Remarks {
    problems: Vec<Problem>,
    unlisted: Ratio,
}

impl Reports {
    /// Like [`read_coverage`](Self::read_coverage), with `maps` for paths that nothing else places,
    /// and with what is in doubt.
    pub fn merge_coverage(
        &self,
        root: &Path,
        maps: &[PathMap],
        events: &mut dyn EventSink,
    ) -> MergedCoverage {
        let checkout = Checkout::new(root, maps);
        let mut selection = Selection::of(self, Kind::Coverage, root);
        let reports = std::mem::take(&mut selection.reports);
        let read = |index: &usize, send: &mut dyn FnMut((usize, Vec<Sighting>))| {
            let (report, format, _) = &reports[*index];
            let mut listing = format::listing(*format, report.open()?)?;
            let mut problems = std::mem::take(&mut listing.problems);
            problems.extend(report.outline().into_iter().flat_map(|own| own.mark.problems.clone()));
            let remarks = Remarks { problems, unlisted: listing.unlisted };
            send((*index, placing::place(listing, report, *format, &checkout, reports.len() > 1)));
            Ok::<_, Error>(remarks)
        };
        let mut merger = Merger::default();
        let positions: Vec<usize> = (0..reports.len()).collect();
        let endings = parallel::in_order(&positions, read, |(index, sightings)| {
            let (report, format, project) = &reports[index];
            merger.add(sightings, &Source { name: &report.name(), project, format: *format });
        });

        let mut unlisted = Ratio::default();
        for ((report, ..), ending) in reports.iter().zip(endings) {
            let remarks = match ending {
                Ok(remarks) => remarks,
                Err(error) => {
                    selection.tick(report, Err(error));
                    continue;
                }
            };
            selection.tick(report, Ok(()));
            if self.is_baseline {
                continue;
            }
            for mut problem in remarks.problems {
                if report.size.is_some() {
                    problem.location.get_or_insert_with(|| Location::new(report.name(), None));
                }
                events.emit(problem.into());
            }
            if remarks.unlisted.valid > 0 {
                unlisted.valid += remarks.unlisted.valid;
                unlisted.covered += remarks.unlisted.covered;
                selection.warnings.push(format!(
                    "{} counts {} that it does not list: coverage.py took files of the same name \
                     under its source roots for one",
                    report.name(),
                    counted(remarks.unlisted.valid as usize, "line")
                ));
            }
        }
        let merged = merger.finish(&checkout);
        if !self.is_baseline {
            selection.warnings.extend(merged.warnings);
        }
        selection.close(events);
        let reports = reports.len();
        MergedCoverage { coverage: merged.coverage, reports, doubts: merged.doubts, unlisted }
    }
}
