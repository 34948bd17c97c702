//! Reads the coverage reports of a set, places their files in the checkout, and merges them.
//!
//! Workers read and place one report each. The calling thread adds their files up in the order of
//! the reports, so the result does not depend on timing.

use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{Coverage, CoverageSummary, EventSink, FileCoverage, Location, Problem, Ratio};

use super::checkout::{Checkout, PathMap};
use super::merger::{Merger, Source};
use super::placing::{self, PlacedEntry};
use super::plan::{Planned, ReadPlan};
use super::survey::Report;
use super::{Kind, Reports, parallel};
use crate::{Error, read};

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
    /// The totals if each group in `doubts` were one file, and the `unlisted` lines counted.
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

/// What a report holds beside its files.
#[derive(Default)]
struct Findings {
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
        let mut plan = ReadPlan::of(self, Kind::Coverage, root);
        let reports = std::mem::take(&mut plan.reports);
        let read = |index: &usize, send: &mut dyn FnMut((usize, Vec<PlacedEntry>))| {
            let Planned { report, format, .. } = &reports[*index];
            let mut listing = read::listing(*format, report.open()?)?;
            let mut problems = std::mem::take(&mut listing.problems);
            if let Some(outline) = report.outline() {
                problems.extend_from_slice(&outline.mark.problems);
            }
            let findings = Findings { problems, unlisted: listing.unlisted };
            send((*index, placing::place(listing, report, *format, &checkout, reports.len() > 1)));
            Ok::<_, Error>(findings)
        };
        let mut merger = Merger::default();
        let positions: Vec<usize> = (0..reports.len()).collect();
        let endings = parallel::in_order(&positions, read, |(index, entries)| {
            let Planned { report, format, project } = &reports[index];
            merger.add(entries, &Source { name: &report.name(), project, format: *format });
        });

        let mut unlisted = Ratio::default();
        for (Planned { report, .. }, ending) in reports.iter().zip(endings) {
            let findings = match ending {
                Ok(findings) => findings,
                Err(error) => {
                    plan.tick(report, Err(error));
                    continue;
                }
            };
            plan.tick(report, Ok(()));
            // What went wrong in an earlier run must not fail this one.
            if self.is_baseline {
                continue;
            }
            for mut problem in findings.problems {
                if report.size.is_some() {
                    problem.location.get_or_insert_with(|| Location::new(report.name(), None));
                }
                events.emit(problem.into());
            }
            if findings.unlisted.valid > 0 {
                unlisted.valid += findings.unlisted.valid;
                unlisted.covered += findings.unlisted.covered;
                plan.warnings.push(unlisted_warning(report, findings.unlisted));
            }
        }
        let merged = merger.finish(&checkout);
        if !self.is_baseline {
            plan.warnings.extend(merged.warnings);
        }
        plan.close(events);
        let reports = reports.len();
        MergedCoverage { coverage: merged.coverage, reports, doubts: merged.doubts, unlisted }
    }
}

fn unlisted_warning(report: &Report, unlisted: Ratio) -> String {
    format!(
        "{} counts {} that it does not list: coverage.py took files of the same name \
         under its source roots for one",
        report.name(),
        counted(unlisted.valid as usize, "line")
    )
}
