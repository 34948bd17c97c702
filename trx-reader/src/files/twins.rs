//! Finds test reports that are one run written in several formats.
//!
//! Formats spell a test's name differently, but all end it with the same words. Two reports of one
//! project are twins if the same tests ran in both, by those words, with the same outcomes. So leaving
//! one out can never hide a failure. Skipped tests do not decide: xUnit's JUnit omits some.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use testrig_files::Language;
use testrig_model::{Event, Outcome, TestResult};

use super::parallel;
use super::survey::Report;
use crate::entry::{Entry, Wanted};
use crate::trx::framework_in;
use crate::{Format, format};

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

/// For each report that repeats another, its position and the other's.
pub(super) fn find(reports: &[(&Report, Format, String)]) -> BTreeMap<usize, usize> {
    let mut formats: HashMap<&str, HashSet<Format>> = HashMap::new();
    for (_, format, project) in reports {
        formats.entry(project).or_default().insert(*format);
    }
    // These are read twice, which a stream cannot be.
    let suspects: Vec<usize> = (0..reports.len())
        .filter(|&index| formats[reports[index].2.as_str()].len() > 1)
        .filter(|&index| reports[index].0.size.is_some())
        .collect();
    let work = |&index: &usize, _: &mut dyn FnMut(())| {
        let (report, format, _) = &reports[index];
        fingerprint(report, *format)
    };
    let fingerprints = parallel::in_order(&suspects, work, |()| {});

    let mut alike: HashMap<_, Vec<(usize, Fingerprint)>> = HashMap::new();
    for (index, fingerprint) in suspects.into_iter().zip(fingerprints) {
        if let Some(fingerprint) = fingerprint.filter(|fingerprint| fingerprint.ran > 0) {
            let key = (&reports[index].2, fingerprint.ran, fingerprint.tests);
            alike.entry(key).or_default().push((index, fingerprint));
        }
    }
    let mut twins = BTreeMap::new();
    for mut group in alike.into_values() {
        // The one that stays is the one that says most.
        group.sort_by_key(|(index, fingerprint)| {
            (!fingerprint.has_problem, Reverse(fingerprint.skipped), reports[*index].1.rank())
        });
        // For each format, the reports that stay and have no twin in that format yet.
        let mut unmatched: BTreeMap<Format, Vec<&(usize, Fingerprint)>> =
            group.iter().map(|(index, _)| (reports[*index].1, Vec::new())).collect();
        for member in &group {
            let (index, fingerprint) = member;
            let own_format = reports[*index].1;
            let originals = unmatched.entry(own_format).or_default();
            if let Some(found) = originals.iter().position(|(_, other)| other.fits(fingerprint)) {
                twins.insert(*index, originals.swap_remove(found).0);
                continue;
            }
            for (_, originals) in unmatched.iter_mut().filter(|(format, _)| **format != own_format)
            {
                originals.push(member);
            }
        }
    }
    twins
}

/// `None` if the report is damaged, which reading it will report.
fn fingerprint(report: &Report, format: Format) -> Option<Fingerprint> {
    let mut fingerprint = Fingerprint { classes: Some(0), ..Fingerprint::default() };
    for entry in format::test_entries(format, report.open().ok()?, Wanted::All) {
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

    fn fits(&self, other: &Self) -> bool {
        fn agree<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
            one.is_none() || other.is_none() || one == other
        }
        agree(&self.classes, &other.classes) && agree(&self.framework, &other.framework)
    }
}
