//! Chooses which reports of one kind are read, and makes sure that none goes missing.
//!
//! Every input and every report is entered in an [`Account`]. A report is ticked off when it has
//! been read to its end, or when it is shown to repeat another. Whatever is left when the plan is
//! closed becomes a problem.

use std::collections::HashSet;
use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{Account, Event, EventSink, Expected, Problem, ProblemKind};

use super::copies::{self, Overlap, PresentReports};
use super::find::Origin;
use super::projects::Projects;
use super::survey::{Content, Report};
use super::unread::Unread;
use super::{Kind, Reports, shards};
use crate::error::other_kind;
use crate::{Error, Format};

/// A report that is to be read.
#[derive(Clone)]
pub(super) struct Planned<'a> {
    pub(super) report: &'a Report,
    pub(super) format: Format,
    /// Empty if it belongs to no project in particular.
    pub(super) project: String,
}

pub(super) struct ReadPlan<'a> {
    /// In the order of their paths.
    pub(super) reports: Vec<Planned<'a>>,
    pub(super) warnings: Vec<String>,
    account: Account,
    /// Problems of no single report.
    problems: Vec<Problem>,
}

impl<'a> ReadPlan<'a> {
    pub(super) fn of(all: &'a Reports, kind: Kind, root: &Path) -> Self {
        let mut plan = Self {
            reports: Vec::new(),
            warnings: Vec::new(),
            account: Account::default(),
            problems: all.inputs.iter().flat_map(|input| input.problems.clone()).collect(),
        };
        let candidates: Vec<&Report> =
            all.reports.iter().filter(|report| all.is_for(report, kind)).collect();
        plan.expect_inputs(all, &candidates, kind);
        plan.expect_unreadable(all, &candidates, kind);
        let readable = plan.without_merges_of_others(candidates, kind);

        let inputs =
            all.inputs.iter().filter(|input| kind == Kind::Coverage || !input.is_for_coverage);
        let mut projects = Projects::new(inputs.map(|input| input.folder.as_path()), root);
        let distinct = copies::without_copies(
            readable,
            |report| match kind {
                Kind::Tests => projects.package_of(report),
                // Equal coverage of one file does no harm, and that of two files must not be lost.
                Kind::Coverage => Some(projects.of(report)),
            },
            &mut plan.warnings,
        );
        plan.problems.extend(shards::check(&distinct, &all.hints));
        for report in distinct {
            let Some(outline) = report.outline() else { continue };
            plan.account.expect(Expected::Report(report.name()));
            let project = projects.of(report);
            plan.reports.push(Planned { report, format: outline.format, project });
        }
        plan
    }

    /// The reports of this kind, less testrig's own merges of reports that are here too.
    fn without_merges_of_others(
        &mut self,
        candidates: Vec<&'a Report>,
        kind: Kind,
    ) -> Vec<&'a Report> {
        let mut present = PresentReports::new(candidates.clone());
        let mut kept = Vec::new();
        for report in candidates.into_iter().filter(|report| report.holds(kind)) {
            let name = report.name();
            match present.overlap(report, kind) {
                Overlap::None => kept.push(report),
                Overlap::All => {
                    let warning =
                        format!("{name} is left out: the reports that it merges are here");
                    self.warnings.push(warning);
                }
                // Read, it would count some runs twice. Left out, it might hide the others.
                Overlap::Part => {
                    let message = format!(
                        "{name} merges some of these reports with others that are not here"
                    );
                    let problem = Problem::new(ProblemKind::Unreadable, message)
                        .with_hint("delete it if it is old, or name it without what it merges");
                    self.account.expect_or(Expected::Report(name), problem);
                }
            }
        }
        kept
    }

    /// Each input must give a report.
    fn expect_inputs(&mut self, all: &Reports, candidates: &[&Report], kind: Kind) {
        let has_kind = candidates.iter().any(|report| report.holds(kind));
        // For each input, whether it gave a report of this kind. One that cannot be read will do,
        // since that has a problem of its own.
        let mut has_report = vec![false; all.inputs.len()];
        // For each input that is one readable file, that file and its format.
        let mut named_file = vec![None; all.inputs.len()];
        for report in candidates {
            let counts = match &report.content {
                Content::Readable(_) => report.holds(kind),
                Content::Unread(unread) => unread.kind == kind,
                Content::Other { .. } => false,
                Content::Broken(_) => true,
            };
            for &input in &report.inputs {
                has_report[input] |= counts;
                if report.origin == Origin::Named && !all.inputs[input].is_search {
                    named_file[input] = report.outline().map(|outline| (*report, outline.format));
                }
            }
        }
        for (index, input) in all.inputs.iter().enumerate() {
            let is_asked = match kind {
                Kind::Tests => !input.is_for_coverage,
                Kind::Coverage => input.is_for_coverage || !all.has_both_kinds,
            };
            // A file of coverage may be named among the results.
            let is_extra_coverage = all.has_both_kinds
                && kind == Kind::Tests
                && has_kind
                && named_file[index].is_some();
            if !is_asked || has_report[index] || is_extra_coverage || !input.problems.is_empty() {
                continue;
            }
            let name = input.text.display().to_string();
            if all.is_baseline {
                let warning = format!("the baseline {name} has no {} report yet", kind.noun());
                self.warnings.push(warning);
                continue;
            }
            let problem = match named_file[index] {
                Some((report, format)) => {
                    let error = other_kind(kind.with_article(), format);
                    report.problem(error).with_hint(all.hints.other_kind)
                }
                None => {
                    let message = format!("{name}: no {} report is there", kind.noun());
                    Problem::new(ProblemKind::Unreadable, message)
                        .with_hint("check the path, and that the tests were asked to write one")
                }
            };
            self.account.expect_or(Expected::Report(name), problem);
        }
    }

    /// What is damaged, or in a format that no reader knows, can never be ticked off.
    fn expect_unreadable(&mut self, all: &Reports, candidates: &[&Report], kind: Kind) {
        let readable = candidates.iter().filter(|report| report.holds(kind));
        let folders: HashSet<_> = readable.map(|report| report.path.parent()).collect();
        let mut other_xml = Vec::new();
        for report in candidates {
            let problem = match &report.content {
                Content::Broken(problem) => (**problem).clone(),
                Content::Unread(unread) if unread.kind == kind => {
                    if unread.is_by_product && folders.contains(&report.path.parent()) {
                        continue;
                    }
                    unread_problem(report, unread)
                }
                Content::Other { is_xml: true } if !all.is_baseline => {
                    other_xml.push(report);
                    continue;
                }
                _ => continue,
            };
            self.account.expect_or(Expected::Report(report.name()), problem);
        }
        if let Some(first) = other_xml.first() {
            let files = counted(other_xml.len(), "XML file");
            let warning =
                format!("passed over {files} of an unknown format, such as {}", first.name());
            self.warnings.push(warning);
        }
    }

    /// Notes how the reading of a report ended.
    pub(super) fn tick(&mut self, report: &Report, ending: Result<(), Error>) {
        let expected = Expected::Report(report.name());
        self.account.tick(&expected);
        if let Err(error) = ending {
            self.account.expect_or(expected, report.problem(error));
        }
    }

    /// Gives what is left over, and the warnings.
    pub(super) fn close(mut self, events: &mut dyn EventSink) {
        for problem in self.account.close().into_iter().chain(self.problems) {
            events.emit(problem.into());
        }
        for warning in self.warnings {
            events.emit(Event::warning(warning));
        }
    }
}

fn unread_problem(report: &Report, unread: &Unread) -> Problem {
    let message = format!(
        "{}: this seems to be {} as {}, which cannot be read",
        report.name(),
        unread.kind.with_article(),
        unread.name
    );
    let format = match unread.kind {
        Kind::Tests => "JUnit",
        Kind::Coverage => "LCOV or Cobertura",
    };
    Problem::new(ProblemKind::Unreadable, message)
        .with_hint(format!("have its tool write {format}, or leave it out by naming the others"))
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Self::Tests => "test",
            Self::Coverage => "coverage",
        }
    }

    fn with_article(self) -> &'static str {
        match self {
            Self::Tests => "a test report",
            Self::Coverage => "a coverage report",
        }
    }
}
