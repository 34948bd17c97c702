//! Chooses the reports of one kind that are to be read, and keeps the account of them.

use std::collections::HashSet;
use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{Account, Event, EventSink, Expected, Problem, ProblemKind};

use super::copies::{self, AtHand, Overlap};
use super::find::Origin;
use super::projects::Projects;
use super::survey::{Content, Report};
use super::unread::Unread;
use super::{Kind, Reports, shards};
use crate::format::other_kind;
use crate::{Error, Format};

pub(super) struct Selection<'a> {
    /// Each with its format and its project, in the order of their paths.
    pub(super) reports: Vec<(&'a Report, Format, String)>,
    pub(super) warnings: Vec<String>,
    account: Account,
    /// Problems of no single report.
    problems: Vec<Problem>,
}

impl<'a> Selection<'a> {
    pub(super) fn of(all: &'a Reports, kind: Kind, root: &Path) -> Self {
        let mut selection = Self {
            reports: Vec::new(),
            warnings: Vec::new(),
            account: Account::default(),
            problems: all.inputs.iter().flat_map(|input| input.problems.clone()).collect(),
        };
        let candidates: Vec<&Report> =
            all.reports.iter().filter(|report| all.is_for(report, kind)).collect();
        selection.expect_inputs(all, &candidates, kind);
        selection.expect_unreadable(all, &candidates, kind);

        let mut at_hand = AtHand::new(candidates.clone());
        let mut readable = Vec::new();
        for report in candidates.into_iter().filter(|report| report.holds(kind)) {
            let name = report.name();
            match at_hand.overlap(report, kind) {
                Overlap::None => readable.push(report),
                Overlap::All => {
                    let warning =
                        format!("{name} is left out: the reports that it merges are here");
                    selection.warnings.push(warning);
                }
                // Read, it would count some runs twice. Left out, it might hide the others.
                Overlap::Part => {
                    let message = format!(
                        "{name} merges some of these reports with others that are not here"
                    );
                    let problem = Problem::new(ProblemKind::Unreadable, message)
                        .with_hint("delete it if it is old, or name it without what it merges");
                    selection.account.expect_or(Expected::Report(name), problem);
                }
            }
        }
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
            &mut selection.warnings,
        );
        selection.problems.extend(shards::check(&distinct));
        for report in distinct {
            let Some(outline) = report.outline() else { continue };
            selection.account.expect(Expected::Report(report.name()));
            selection.reports.push((report, outline.format, projects.of(report)));
        }
        selection
    }

    /// Each input must give a report.
    fn expect_inputs(&mut self, all: &Reports, candidates: &[&Report], kind: Kind) {
        let has_kind = candidates.iter().any(|report| report.holds(kind));
        let mut is_answered = vec![false; all.inputs.len()];
        let mut other_format = vec![None; all.inputs.len()];
        for report in candidates {
            let is_answer = match &report.content {
                Content::Readable(_) => report.holds(kind),
                Content::Unread(unread) => unread.kind == kind,
                Content::Other { .. } => false,
                Content::Broken(_) => true,
            };
            for &input in &report.inputs {
                is_answered[input] |= is_answer;
                if report.origin == Origin::Named && !all.inputs[input].is_search {
                    other_format[input] = report.outline().map(|outline| (*report, outline.format));
                }
            }
        }
        for (index, input) in all.inputs.iter().enumerate() {
            let is_asked = match kind {
                Kind::Tests => !input.is_for_coverage,
                Kind::Coverage => input.is_for_coverage || !all.has_both_kinds,
            };
            // A file of coverage may be named among the results.
            let is_welcome = all.has_both_kinds
                && kind == Kind::Tests
                && has_kind
                && other_format[index].is_some();
            if !is_asked || is_answered[index] || is_welcome || !input.problems.is_empty() {
                continue;
            }
            let name = input.text.display().to_string();
            if all.is_baseline {
                let warning = format!("the baseline {name} has no {} report yet", kind.noun());
                self.warnings.push(warning);
                continue;
            }
            let problem = match other_format[index] {
                Some((report, format)) => report.problem(other_kind(kind.with_article(), format)),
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
