//! Keeps the reports that are about to be written apart from those that are read.
//!
//! An output may lie in a folder that is an input. It must not replace a report there, and on the
//! next run it must not be counted beside the reports that it was made from.

use std::path::{Component, Path, PathBuf};

use testrig_model::{MergedFrom, MergedReport, Problem, ProblemKind};

use super::copies::{self, Overlap, PresentReports};
use super::find::Origin;
use super::survey::{Content, Report};
use super::{Kind, Reports, real_path};
use crate::Format;

impl Reports {
    /// Prepares for writing a file at `output` once the reports have been read.
    ///
    /// What an earlier merge of the same inputs left there is no longer read.
    ///
    /// # Errors
    ///
    /// If any other report is there. It is still read, and must not be overwritten.
    pub fn make_way_for(&mut self, output: &Path) -> Result<(), Problem> {
        let real = real_path(output);
        let Some(index) = self.reports.iter().position(|report| report.real_path == real) else {
            return Ok(());
        };
        let report = &self.reports[index];
        if self.is_baseline {
            // A baseline is read first, so testrig's own may be replaced by its successor.
            let is_json = report.outline().is_some_and(|outline| outline.format == Format::Json);
            if is_json || copies::is_merge(report) {
                return Ok(());
            }
        } else if report.origin != Origin::Named && self.is_replaceable(report) {
            self.reports.remove(index);
            return Ok(());
        }
        let message = format!("{} is an input, so it was not overwritten", report.name());
        Err(Problem::new(ProblemKind::Unwritable, message)
            .with_hint("write to another path, or delete the file if it is an old output"))
    }

    /// Whether nothing is lost with this file: it is no report, or a merge of what is read anyway.
    fn is_replaceable(&self, report: &Report) -> bool {
        match &report.content {
            Content::Other { .. } => true,
            Content::Unread(_) | Content::Broken(_) => false,
            Content::Readable(_) if !copies::is_merge(report) => false,
            Content::Readable(_) => {
                let mut present = PresentReports::new(self.reports.iter().collect());
                let kinds = [Kind::Tests, Kind::Coverage].into_iter();
                let mut sources = kinds
                    .filter(|kind| report.holds(*kind))
                    .flat_map(|kind| copies::sources_of(report, kind));
                // A source that has left the folder is one of an earlier run.
                sources.all(|source| {
                    copies::path_of(source, report).is_some_and(|path| !path.exists())
                        || present.has(source, report)
                })
            }
        }
    }

    /// What a merge of these reports should record of them, when written to `output` or to a stream.
    pub fn merged_from(&self, output: Option<&Path>) -> MergedFrom {
        let output = output.map(real_path);
        // Paths matter only to an output that the next search will find among its own sources.
        let mut searched = self.inputs.iter().filter(|input| input.is_search);
        let folder = output
            .as_deref()
            .filter(|output| searched.any(|input| output.starts_with(real_path(&input.folder))))
            .and_then(Path::parent);
        let mut merged_from = MergedFrom::default();
        merged_from.tests = self.sources(Kind::Tests, folder);
        merged_from.coverage = self.sources(Kind::Coverage, folder);
        merged_from
    }

    /// The digest of each report of this kind, and its path from `folder` if there is one.
    fn sources(&self, kind: Kind, folder: Option<&Path>) -> Vec<MergedReport> {
        let mut present = PresentReports::new(self.reports.iter().collect());
        let mut sources = Vec::new();
        for report in self.reports.iter().filter(|report| self.is_for(report, kind)) {
            let may_hold_kind = report.holds(kind) || matches!(report.content, Content::Broken(_));
            if !may_hold_kind || present.overlap(report, kind) == Overlap::All {
                continue;
            }
            let mut source = MergedReport::default();
            source.digest = report.digest().map(str::to_owned);
            if report.size.is_some() {
                source.path = folder.and_then(|folder| relative(&report.real_path, folder));
            }
            sources.push(source);
        }
        sources
    }
}

/// `path` from `folder`, both absolute. `None` if they are on different drives.
fn relative(path: &Path, folder: &Path) -> Option<String> {
    let common = folder.ancestors().find(|ancestor| path.starts_with(ancestor))?;
    let ups = folder.strip_prefix(common).ok()?.components().map(|_| Component::ParentDir);
    let relative = PathBuf::from_iter(ups).join(path.strip_prefix(common).ok()?);
    Some(testrig_files::slashed(&relative))
}
