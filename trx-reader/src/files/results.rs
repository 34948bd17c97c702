//! Reads the test reports of a set, and gives each result its project and its source file.
//!
//! Workers read one report each, and their events reach the caller in the order of the reports.
//! Results that are not wanted in full are only counted.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_model::{Event, EventSink, Location, Outcome, Reason, Summary, TestResult};

use super::checkout::{Checkout, PathMap};
use super::plan::{Planned, ReadPlan};
use super::survey::Report;
use super::{Kind, Reports, namesakes, parallel, twins};
use crate::entry::{Entry, Wanted};
use crate::{Error, Format, dotnet, paths, read};

/// How to read test reports.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TestOptions {
    /// Gives only the results that failed or were flaky, and counts the others. That is faster.
    pub only_failures: bool,
    /// Names the project of each result even if all reports are from one.
    pub always_name_projects: bool,
    /// The folder to give source files from, where they are found. Without it they stay as written.
    pub root: Option<PathBuf>,
    /// Where source files are, if not where the reports say.
    pub maps: Vec<PathMap>,
}

/// What reading test reports came to, beside their events.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MergedTests {
    /// How many reports were read.
    pub reports: usize,
    /// The results that were counted and not given.
    pub unlisted: Summary,
    /// All results, counted by project.
    pub projects: BTreeMap<Option<String>, Summary>,
}

/// One report on its way to being events.
struct Reading<'a> {
    report: &'a Report,
    format: Format,
    /// The project of results that name none.
    project: Option<String>,
    /// The folder that testrig's JSON was written for, from our root, unless it is that root.
    recorded_root: Option<String>,
    checkout: Option<&'a Checkout>,
    wanted: Wanted,
    is_baseline: bool,
}

impl Reports {
    /// Whether the test reports are from more than one project, going by where they lie.
    pub fn spans_projects(&self) -> bool {
        spans_projects(&ReadPlan::of(self, Kind::Tests, Path::new(".")))
    }

    /// Gives the events of every test report. Whatever could not be read ends them as a problem.
    pub fn merge_tests(&self, options: &TestOptions, events: &mut dyn EventSink) -> MergedTests {
        let root = options.root.as_deref();
        let checkout = root.map(|root| Checkout::new(root, &options.maps));
        let mut plan = ReadPlan::of(self, Kind::Tests, root.unwrap_or(Path::new(".")));
        leave_out_twins(&mut plan);
        namesakes::tell_apart(&mut plan.reports);
        let names_projects = options.always_name_projects || spans_projects(&plan);

        let mut readings = Vec::new();
        for Planned { report, format, project } in std::mem::take(&mut plan.reports) {
            let recorded_root = report.outline().and_then(|outline| outline.mark.root.as_deref());
            let recorded_root = match (&checkout, recorded_root) {
                (Some(checkout), Some(recorded_root)) => checkout.folder_from_root(recorded_root),
                _ => None,
            };
            readings.push(Reading {
                report,
                format,
                project: Some(project).filter(|project| names_projects && !project.is_empty()),
                recorded_root,
                checkout: checkout.as_ref(),
                wanted: if options.only_failures { Wanted::Failures } else { Wanted::All },
                is_baseline: self.is_baseline,
            });
        }

        let read = |reading: &Reading<'_>, send: &mut dyn FnMut(Event)| {
            let mut counts = MergedTests::default();
            let ending = reading.read(&mut counts, send);
            (counts, ending)
        };
        let endings = parallel::in_order(&readings, read, |event| events.emit(event));
        let mut merged = MergedTests { reports: readings.len(), ..MergedTests::default() };
        for (reading, (counts, ending)) in readings.iter().zip(endings) {
            plan.tick(reading.report, ending);
            merged.unlisted.add(counts.unlisted);
            for (project, summary) in counts.projects {
                merged.projects.entry(project).or_default().add(summary);
            }
        }
        plan.close(events);
        merged
    }
}

fn leave_out_twins(plan: &mut ReadPlan<'_>) {
    let originals = twins::find(&plan.reports);
    let all = std::mem::take(&mut plan.reports);
    let mut repeats: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for (index, planned) in all.iter().enumerate() {
        match originals.get(&index) {
            Some(&original) => {
                repeats.entry(original).or_default().push(planned.report.name());
                plan.tick(planned.report, Ok(()));
            }
            None => plan.reports.push(planned.clone()),
        }
    }
    for (original, names) in repeats {
        let original = all[original].report.name();
        let names = names.join(", ");
        plan.warnings.push(format!("the run in {original} counts once; it is also in {names}"));
    }
}

fn spans_projects(plan: &ReadPlan<'_>) -> bool {
    let projects: HashSet<&str> =
        plan.reports.iter().map(|planned| planned.project.as_str()).collect();
    projects.len() > 1
}

/// Where each path in a report was found, by that path and whether a search was allowed.
type KnownFiles = HashMap<(String, bool), String>;

impl Reading<'_> {
    fn read(&self, counts: &mut MergedTests, send: &mut dyn FnMut(Event)) -> Result<(), Error> {
        let name = self.report.name();
        let framework = dotnet::framework_in(&name);
        // A reader that only counts a result does not say which project testrig recorded for it.
        let has_projects = self.report.outline().is_some_and(|outline| outline.mark.has_projects);
        let wanted = if has_projects { Wanted::All } else { self.wanted };
        // Counts have no order. Sent on, they would make this file wait for those before it.
        let mut counted = Summary::default();
        let mut files = KnownFiles::new();
        let mut entries = read::test_entries(self.format, self.report.open()?, wanted);
        let ending = entries.try_for_each(|entry| {
            match entry? {
                Entry::Counted(outcome) => counted.count(outcome),
                Entry::Event(Event::TestFinished(mut test)) => {
                    test.project = self.project_of(&test);
                    // `entry` would copy the project's name for every result.
                    match counts.projects.get_mut(&test.project) {
                        Some(summary) => summary.count(test.outcome),
                        None => {
                            let summary = Summary::from_iter([test.outcome]);
                            counts.projects.insert(test.project.clone(), summary);
                        }
                    }
                    if self.wanted == Wanted::Failures && !is_shown(&test) {
                        counts.unlisted.count(test.outcome);
                        return Ok(());
                    }
                    if test.framework.is_none() {
                        test.framework = framework.map(str::to_owned);
                    }
                    self.find_files(&mut test, &mut files);
                    send(Event::TestFinished(test));
                }
                // What went wrong in an earlier run must not fail this one.
                Entry::Event(_) if self.is_baseline => {}
                Entry::Event(Event::Problem(problem))
                    if problem.location.is_none() && self.report.size.is_some() =>
                {
                    send(problem.at(Location::new(&name, None)).into());
                }
                Entry::Event(event) => send(event),
            }
            Ok(())
        });
        if counted.total > 0 {
            counts.unlisted.add(counted);
            counts.projects.entry(self.project.clone()).or_default().add(counted);
        }
        ending
    }

    fn project_of(&self, test: &TestResult) -> Option<String> {
        match (&self.recorded_root, &test.project) {
            (Some(root), Some(own)) => Some(paths::join(root, own)),
            (Some(project), None) | (None, Some(project)) => Some(project.clone()),
            (None, None) => self.project.clone(),
        }
    }

    /// Gives the result's files from the root, where they are found.
    fn find_files(&self, test: &mut TestResult, known: &mut KnownFiles) {
        let Some(checkout) = self.checkout else { return };
        // Searching the whole checkout is worth it only for what is shown.
        let may_search = is_shown(test);
        for place in [&mut test.location, &mut test.declared_at].into_iter().flatten() {
            let key = (std::mem::take(&mut place.file), may_search);
            let found = known.entry(key).or_insert_with_key(|(written, _)| {
                checkout.find(written, self.report, may_search).unwrap_or_else(|| written.clone())
            });
            place.file.clone_from(found);
        }
    }
}

/// Whether a summary shows the result, and does not just count it.
fn is_shown(test: &TestResult) -> bool {
    test.outcome == Outcome::Failed || test.reason == Some(Reason::Flaky)
}
