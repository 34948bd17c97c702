//! Finds *twins*: test reports that are one run, written in several formats.
//!
//! Formats spell a test's name differently, but all end it with the same words. Two reports of one
//! project are twins if the same tests ran in both, by those words, with the same outcomes. So
//! leaving one out can never hide a failure. Skipped tests do not decide: xUnit's JUnit omits some.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use testrig_files::Language;
use testrig_model::{Event, Outcome, TestResult};

use super::parallel;
use super::plan::Planned;
use super::survey::Report;
use crate::dotnet::framework_in;
use crate::entry::{Entry, Wanted};
use crate::{Format, read};

/// What a report comes down to, in any order of its tests.
#[derive(Default)]
struct Fingerprint {
    ran: usize,
    skipped: usize,
    /// The sum of a hash of each test's last word and outcome.
    tests: u64,
    /// The same for the word before, which is mostly the class, if every test has one.
    classes: Option<u64>,
    framework: Option<String>,
    has_problem: bool,
}

/// A report that may have a twin.
struct Candidate {
    position: usize,
    format: Format,
    fingerprint: Fingerprint,
}

/// For each report that repeats another, its position and the other's.
pub(super) fn find(reports: &[Planned<'_>]) -> BTreeMap<usize, usize> {
    let mut formats: HashMap<&str, HashSet<Format>> = HashMap::new();
    for planned in reports {
        formats.entry(&planned.project).or_default().insert(planned.format);
    }
    let mut positions = Vec::new();
    for (position, planned) in reports.iter().enumerate() {
        // These are read twice, which a stream cannot be.
        if formats[planned.project.as_str()].len() > 1 && planned.report.size.is_some() {
            positions.push(position);
        }
    }
    let fingerprints = parallel::map(&positions, |&position| {
        fingerprint(reports[position].report, reports[position].format)
    });

    let mut alike: HashMap<_, Vec<Candidate>> = HashMap::new();
    for (position, fingerprint) in positions.into_iter().zip(fingerprints) {
        if let Some(fingerprint) = fingerprint.filter(|fingerprint| fingerprint.ran > 0) {
            let Planned { project, format, .. } = &reports[position];
            let key = (project, fingerprint.ran, fingerprint.tests);
            alike.entry(key).or_default().push(Candidate {
                position,
                format: *format,
                fingerprint,
            });
        }
    }
    let mut twins = BTreeMap::new();
    for group in alike.into_values() {
        pair_up(group, &mut twins);
    }
    twins
}

/// Pairs reports that have the same tests and outcomes. A report has at most one twin in each other
/// format: two in one format are two runs.
fn pair_up(mut group: Vec<Candidate>, twins: &mut BTreeMap<usize, usize>) {
    // The one that stays is the one that says most.
    group.sort_by_key(|Candidate { format, fingerprint, .. }| {
        (!fingerprint.has_problem, Reverse(fingerprint.skipped), format.rank())
    });
    // For each format, the reports that stay and have no twin in that format yet.
    let mut unmatched: BTreeMap<Format, Vec<&Candidate>> =
        group.iter().map(|candidate| (candidate.format, Vec::new())).collect();
    for candidate in &group {
        let originals = unmatched.entry(candidate.format).or_default();
        let found =
            originals.iter().position(|other| other.fingerprint.fits(&candidate.fingerprint));
        if let Some(found) = found {
            twins.insert(candidate.position, originals.swap_remove(found).position);
            continue;
        }
        for (format, originals) in &mut unmatched {
            if *format != candidate.format {
                originals.push(candidate);
            }
        }
    }
}

/// `None` if the report is damaged, which reading it will report.
fn fingerprint(report: &Report, format: Format) -> Option<Fingerprint> {
    let mut fingerprint = Fingerprint { classes: Some(0), ..Fingerprint::default() };
    for entry in read::test_entries(format, report.open().ok()?, Wanted::All) {
        match entry.ok()? {
            Entry::Event(Event::TestFinished(test)) => fingerprint.add(&test),
            Entry::Event(Event::Problem(_)) => fingerprint.has_problem = true,
            _ => {}
        }
    }
    if fingerprint.framework.is_none() {
        fingerprint.framework = framework_in(&report.name()).map(str::to_owned);
    }
    Some(fingerprint)
}

impl Fingerprint {
    fn add(&mut self, test: &TestResult) {
        if test.outcome == Outcome::Skipped {
            self.skipped += 1;
            return;
        }
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let case = test.case.as_deref().unwrap_or_default();
        let words = |text| str::rsplit(text, |c: char| !c.is_alphanumeric() && c != '_');
        let mut words = words(case).chain(words(&test.id)).filter(|word| !word.is_empty());
        let last = words.next();
        // One format has `test_calc.py::test_adds` where another has `test_calc.test_adds`.
        let class = words.find(|word| Language::of(&format!(".{word}")).is_none());
        self.ran += 1;
        self.tests = self.tests.wrapping_add(hasher.hash_one((last, test.outcome)));
        self.classes =
            self.classes.zip(class).map(|(sum, class)| sum.wrapping_add(hasher.hash_one(class)));
        if self.framework.is_none() {
            self.framework.clone_from(&test.framework);
        }
    }

    /// Whether the classes and the frameworks agree, as far as both reports give them.
    fn fits(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
            one.is_none() || other.is_none() || one == other
        }
        agree(&self.classes, &other.classes) && agree(&self.framework, &other.framework)
    }
}
