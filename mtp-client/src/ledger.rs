//! Accounts for one module's tests: each that was selected ends with a result or a named reason.
//!
//! A ledger takes the module's [`Update`]s, over as many launches as a run needs, and emits results.
//! Its entries come from the module's own listing in this run, never from a cached one. Three things
//! make matching results to entries hard:
//!
//! - One entry can have many results: rows that are not known before the test runs, a retry, or a
//!   failed clean-up after a pass.
//! - A result can fit no entry: rows of random data get new uids between listing and running.
//! - More may run than was selected, and then only what was selected is reported.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use testrig_failure::stack;
use testrig_files::shown;
use testrig_model::text::{clip, counted, non_blank};
use testrig_model::{
    Attempt, Event, ListedTest, NamedBy, Outcome, Problem, ProblemKind, Reason, TestResult,
};

use crate::ending::{Fault, Phase};
use crate::events::Events;
use crate::filter::Filter;
use crate::names::{Described, Namer};
use crate::selector::Selector;
use crate::traces::Trace;
use crate::update::{Ended, MAX_TEXT_BYTES, TestRef, Update};

const MAX_MESSAGES: usize = 100;

struct Entry {
    test: ListedTest,
    reference: TestRef,
    matches_expression: bool,
    is_selected: bool,
    has_result: bool,
}

impl Entry {
    /// NUnit marks these. It runs one only if nothing else is asked for.
    fn is_explicit(&self) -> bool {
        self.test.categories.iter().any(|category| category == "Explicit")
    }
}

/// What the module's framework and settings ask of the ledger.
#[derive(Default)]
pub(crate) struct Rules {
    /// The project's own filter, for an adapter that does not apply it to a listing.
    pub(crate) filter: Option<Filter>,
    /// The only tests that the module's arguments let it run. Its server mode ignores them.
    pub(crate) uids: Option<Vec<String>>,
    /// Tests are kept out in a way that only the framework can apply, and only to a run of
    /// everything. Asked for by name, they would run.
    pub(crate) has_hidden_filter: bool,
    /// The framework says that an explicit test starts, and then nothing more of it, as xUnit 3 does.
    pub(crate) has_false_starts: bool,
    pub(crate) test_timeout: Option<Duration>,
}

pub(crate) struct Ledger<'a> {
    pub(crate) namer: Namer,
    selector: &'a Selector,
    events: Events,
    rules: Rules,
    /// What the module listed, in its own words, if the caller wants that.
    pub(crate) listing: Option<Vec<Described>>,

    entries: Vec<Entry>,
    /// The entries' indexes by uid, or by label for results that come without one.
    rows: HashMap<String, Vec<usize>>,
    /// Without a listing, each test becomes an entry when it is first heard of.
    has_listing: bool,
    /// The ids whose results are reported.
    wanted: HashSet<String>,
    /// The ids that have had a result which fits no entry. Their entries count as run.
    with_strays: HashSet<String>,
    /// The entries that have started and not ended, each with the launch's age at its start.
    under_way: BTreeMap<usize, Duration>,
    /// The failed tries of tests that the framework will try again, by label.
    attempts: HashMap<String, Vec<Attempt>>,
    /// What the next launch asks the framework for.
    scope: Scope,
    /// Why the module is being stopped, and the tests that were under way then.
    interruption: Option<(Reason, Vec<usize>)>,

    errors: Vec<String>,
    /// The framework's first warning, which may say why it found no test.
    pub(crate) note: Option<String>,
    /// The files that the run as a whole attached.
    pub(crate) artifacts: Vec<String>,
    /// The results that were reported, and how many of those were no skips.
    pub(crate) reported: usize,
    pub(crate) executed: usize,
    /// How long the launch has run, as its route last said.
    pub(crate) age: Duration,
    /// Its age at the last update.
    last_news: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Everything,
    Selected,
    /// The selected tests that have no result yet.
    Rest,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(namer: Namer, selector: &'a Selector, events: &Events) -> Self {
        Self {
            namer,
            selector,
            events: events.clone(),
            rules: Rules::default(),
            listing: None,
            entries: Vec::new(),
            rows: HashMap::new(),
            has_listing: false,
            wanted: HashSet::new(),
            with_strays: HashSet::new(),
            under_way: BTreeMap::new(),
            attempts: HashMap::new(),
            scope: if selector.is_everything() { Scope::Everything } else { Scope::Selected },
            interruption: None,
            errors: Vec::new(),
            note: None,
            artifacts: Vec::new(),
            reported: 0,
            executed: 0,
            age: Duration::ZERO,
            last_news: Duration::ZERO,
        }
    }

    /// Sets the rules, before the first launch.
    pub(crate) fn follow(&mut self, rules: Rules) {
        if rules.uids.is_some() {
            self.scope = Scope::Selected;
        } else if rules.has_hidden_filter && self.selector.is_whole_suite() {
            // A shard must not run what the whole would not. So all runs, and its part is reported.
            self.scope = Scope::Everything;
        }
        self.rules = rules;
    }

    pub(crate) fn test_timeout(&self) -> Option<Duration> {
        self.rules.test_timeout
    }

    pub(crate) fn update(&mut self, update: Update) {
        self.last_news = self.age;
        match update {
            Update::Listed(described) => self.list(described),
            Update::Started(described) => self.start(&described),
            Update::Ended(described, ended) => self.settle(&described, *ended),
            Update::Error(text) => self.add_error(&text),
            Update::Note(text) => self.note = self.note.take().or_else(|| clipped(&text)),
            Update::Artifact(path) => self.artifacts.push(path),
        }
    }

    fn add_error(&mut self, text: &str) {
        if let Some(text) = clipped(text)
            && self.errors.len() < MAX_MESSAGES
            && !self.errors.contains(&text)
        {
            self.errors.push(text);
        }
    }

    fn list(&mut self, mut described: Described) {
        // When a listing follows a run that broke off, it only adds the tests that were not reached.
        let is_known = |rows: &Vec<usize>| self.entries[rows[0]].is_selected;
        let is_kept_out = |filter: &Filter| !filter.matches(&described);
        if self.rows.get(&described.uid).is_some_and(is_known)
            || self.rules.filter.as_ref().is_some_and(is_kept_out)
            || self.rules.uids.as_ref().is_some_and(|uids| !uids.contains(&described.uid))
        {
            return;
        }
        // VSTest's description of a test is large, and is needed only to ask for that test by name.
        let is_needed = self.scope != Scope::Everything || self.rules.test_timeout.is_some();
        let test_case = described.test_case.take().filter(|_| is_needed);
        let row = self.add(&described);
        self.entries[row].reference.test_case = test_case;
        if let Some(listing) = &mut self.listing {
            listing.push(described);
        }
    }

    fn add(&mut self, described: &Described) -> usize {
        let row = self.entries.len();
        let test = self.namer.name(described);
        let key = if described.uid.is_empty() { test.label() } else { described.uid.clone() };
        self.rows.entry(key).or_default().push(row);
        self.entries.push(Entry {
            test,
            reference: TestRef::of(described),
            matches_expression: self.selector.matches_expression(described),
            is_selected: false,
            has_result: false,
        });
        row
    }

    /// Selects, which needs the whole listing: a place means the nearest test above it.
    pub(crate) fn end_listing(&mut self) {
        self.has_listing = true;
        let tests: Vec<_> = self.entries.iter().map(|entry| &entry.test).collect();
        let matched: Vec<_> = self.entries.iter().map(|entry| entry.matches_expression).collect();
        let picks = self.selector.pick(&tests, &matched, &self.namer.base);
        for (entry, is_selected) in self.entries.iter_mut().zip(picks) {
            entry.is_selected = is_selected;
        }
        let asked_for = self.entries.iter().filter(|entry| self.is_asked_for(entry));
        self.wanted = asked_for.map(|entry| entry.test.id.clone()).collect();
        if self.selected().any(|test| test.named_by == NamedBy::Uid) {
            self.events.warn(format!(
                "{} gives no class or method for its tests, so their ids are its own uids; \
                 update its test framework (MSTest: to 3.9 or later)",
                self.namer.label()
            ));
        }
    }

    /// A part of a whole run must leave out what the whole does. If it held only explicit tests,
    /// NUnit would take that for a request to run them.
    fn is_asked_for(&self, entry: &Entry) -> bool {
        let is_part = self.selector.whole.shard.is_some() || self.scope == Scope::Rest;
        entry.is_selected && !(is_part && entry.is_explicit())
    }

    /// Makes results that come without a uid find their entries by name.
    pub(crate) fn index_by_name(&mut self) {
        self.rows.clear();
        for (row, entry) in self.entries.iter().enumerate() {
            self.rows.entry(entry.test.label()).or_default().push(row);
        }
    }

    pub(crate) fn has_listing(&self) -> bool {
        self.has_listing
    }

    pub(crate) fn count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn selected(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().filter(|entry| entry.is_selected).map(|entry| &entry.test)
    }

    pub(crate) fn has_selected(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// What has failed outside a test.
    pub(crate) fn errors(&self) -> &[String] {
        &self.errors
    }

    pub(crate) fn asks_for_everything(&self) -> bool {
        self.scope == Scope::Everything
    }

    /// What to ask the framework for. `None` is everything.
    pub(crate) fn request(&self) -> Option<Vec<&TestRef>> {
        let is_due = |entry: &&Entry| {
            self.is_asked_for(entry) && (self.scope != Scope::Rest || self.is_missing(entry))
        };
        let due = self.entries.iter().filter(is_due).map(|entry| &entry.reference);
        (!self.asks_for_everything()).then(|| due.collect())
    }

    fn is_missing(&self, entry: &Entry) -> bool {
        entry.is_selected && !entry.has_result && !self.with_strays.contains(&entry.test.id)
    }

    /// The selected tests that have had no result.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().filter(|entry| self.is_missing(entry)).map(|entry| &entry.test)
    }

    /// Those of them that the framework may have failed to match with what it was asked for.
    pub(crate) fn unmatched(&self) -> impl Iterator<Item = &ListedTest> {
        let is_unmatched = |(row, entry): &(usize, &Entry)| {
            self.is_missing(entry)
                && !self.under_way.contains_key(row)
                && (self.is_named(entry) || !entry.is_explicit())
        };
        self.entries.iter().enumerate().filter(is_unmatched).map(|(_, entry)| &entry.test)
    }

    fn is_named(&self, entry: &Entry) -> bool {
        self.selector.ids_of(&entry.test).next().is_some()
    }

    /// Prepares for a run of more than was selected, of which only what is unmatched is reported.
    pub(crate) fn widen(&mut self) {
        self.wanted = self.unmatched().map(|test| test.id.clone()).collect();
        self.scope = Scope::Everything;
        // Rows that have their result will run a second time, and must not be reported twice.
        for entry in &mut self.entries {
            entry.is_selected &= !entry.has_result;
        }
        if self.reported == 0 {
            // They are the framework's complaints about the selection.
            self.errors.clear();
        }
    }

    /// Notes that the module is being stopped, so that what it cancels has the true reason.
    pub(crate) fn interrupt(&mut self, reason: Reason) {
        self.interruption = Some((reason, self.under_way.keys().copied().collect()));
    }

    /// The entries that have been under way for longer than `limit`.
    pub(crate) fn overdue(&self, limit: Duration) -> impl Iterator<Item = usize> {
        // A false start looks like a hang for as long as other tests keep the module going.
        let is_sure =
            !self.rules.has_false_starts || self.age.saturating_sub(self.last_news) > limit;
        let is_overdue = move |(_, start): &(&usize, &Duration)| {
            is_sure && self.age.saturating_sub(**start) > limit
        };
        self.under_way.iter().filter(is_overdue).map(|(row, _)| *row)
    }

    /// Fails the tests for which the module was stopped, and says whether others can still be run.
    pub(crate) fn time_out(&mut self, rows: &[usize], limit: Duration, traces: &[Trace]) -> bool {
        let trace_of = |row: &usize| Trace::of(&self.entries[*row].test, traces);
        let own_traces: Vec<_> = rows.iter().map(trace_of).collect();
        let is_one_seen = own_traces.iter().any(Option::is_some);
        for (&row, trace) in rows.iter().zip(own_traces) {
            // Its result may have come while the module was being stopped.
            if std::mem::replace(&mut self.entries[row].has_result, true) {
                continue;
            }
            let mut result = self.entries[row].test.clone().into_result(Outcome::Skipped);
            if self.rules.has_false_starts && is_one_seen && trace.is_none() {
                result.message = Some("it gave no result: it is explicit, or it hung too".into());
            } else {
                result = timed_out(result, limit);
                result.stack_trace = trace;
            }
            self.report(result);
        }
        // The others that were under way start again, in the next launch.
        self.under_way.clear();
        self.scope = Scope::Rest;
        self.request().is_some_and(|rest| !rest.is_empty())
    }

    /// Whether the rest of a run could only be asked for together with tests that must not run.
    pub(crate) fn cannot_resume(&self) -> bool {
        self.rules.has_hidden_filter && self.asks_for_everything()
    }

    /// The entry for an update. Where several share a uid, they take their results in turn.
    fn row_of(&mut self, described: &Described, test: &ListedTest) -> Option<usize> {
        let Some(rows) = self.rows.get(&described.uid).or_else(|| self.rows.get(&test.label()))
        else {
            return (!self.has_listing).then(|| self.learn(described));
        };
        rows.iter().find(|&&row| !self.entries[row].has_result).or(rows.first()).copied()
    }

    /// Adds an entry in a run of everything that no listing preceded.
    fn learn(&mut self, described: &Described) -> usize {
        let row = self.add(described);
        self.entries[row].is_selected = true;
        self.wanted.insert(self.entries[row].test.id.clone());
        row
    }

    fn start(&mut self, described: &Described) {
        let Some(row) = self.row_of(described, &self.namer.name(described)) else { return };
        let entry = &self.entries[row];
        // VSTest repeats a start for as long as the test runs, and may do so after its result.
        if entry.has_result || self.under_way.contains_key(&row) {
            return;
        }
        self.under_way.insert(row, self.age);
        if entry.is_selected {
            let ListedTest { id, case, framework, .. } = &entry.test;
            self.events.emit(Event::started(id, case.clone(), framework.clone()));
        }
    }

    fn settle(&mut self, described: &Described, ended: Ended) {
        let test = self.namer.name(described);
        let row = self.row_of(described, &test);
        let test = self.with_listed_details(test, row);
        let is_superseded = ended.is_superseded && ended.outcome == Outcome::Failed;
        let mut result = ended.into_result(test, &self.namer.base);

        // The framework calls it cancelled, but it was we who stopped it, for a reason.
        if let Some((reason, _)) = &self.interruption
            && result.reason == Some(Reason::Cancelled)
        {
            result.reason = Some(*reason);
        }
        // A test may pass between running out of time and being stopped.
        if let Some(limit) = self.rules.test_timeout
            && result.outcome == Outcome::Passed
            && result.duration > Some(limit)
        {
            result = timed_out(result, limit);
        }
        // A try that will be repeated is no result yet: its entry stays open.
        if is_superseded {
            let mut attempt = Attempt::default();
            attempt.message = result.message.take();
            attempt.stack_trace = result.stack_trace.take();
            self.attempts.entry(result.label()).or_default().push(attempt);
            return;
        }
        if !self.attempts.is_empty() {
            result.attempts = self.attempts.remove(&result.label()).unwrap_or_default();
        }
        if result.outcome == Outcome::Passed && !result.attempts.is_empty() {
            result.reason = Some(Reason::Flaky);
        }

        let is_wanted = match row {
            Some(row) => {
                self.under_way.remove(&row);
                let entry = &mut self.entries[row];
                entry.has_result = true;
                entry.is_selected && self.wanted.contains(&entry.test.id)
            }
            None => {
                self.with_strays.insert(result.id.clone());
                self.selector.is_everything() || self.wanted.contains(&result.id)
            }
        };
        let is_listed = || row.is_some() || self.entries.iter().any(|own| own.test.id == result.id);
        if is_wanted {
            self.report(result);
        } else if result.outcome == Outcome::Failed && !is_listed() {
            // Frameworks report a failure of a whole class or assembly as a test of their own. No
            // selection has it, and yet it must fail the run.
            let title = result.title();
            self.add_error(&format!("{title}: {}", result.message.unwrap_or_default()));
        }
    }

    /// A result often lacks the place and the categories that the listing had.
    fn with_listed_details(&self, mut test: ListedTest, row: Option<usize>) -> ListedTest {
        // A test whose rows are not known before it runs is listed once, without a case.
        let row_of_whole = || {
            let mut whole = test.clone();
            whole.case = None;
            self.rows.get(&whole.label())?.first().copied()
        };
        let Some(row) = row.or_else(row_of_whole) else { return test };
        let listed = &self.entries[row].test;
        if test.named_by == NamedBy::Uid {
            return listed.clone();
        }
        test.location = listed.location.clone().or(test.location);
        test.categories.clone_from(&listed.categories);
        test
    }

    fn report(&mut self, result: TestResult) {
        self.reported += 1;
        self.executed += usize::from(result.outcome != Outcome::Skipped);
        self.events.emit(result);
    }

    /// Blames the test that a dying process names in its stack trace. The news that it had started
    /// is often lost with the process, and tests that ran beside it are not at fault.
    pub(crate) fn blame(&mut self, traces: &[Trace]) {
        let is_named = |&row: &usize| {
            let entry = &self.entries[row];
            self.is_missing(entry) && Trace::of(&entry.test, traces).is_some()
        };
        // Rows share their method, so one that is known to have started comes first.
        let mut rows = self.under_way.keys().copied().chain(0..self.entries.len());
        if let Some(row) = rows.find(is_named) {
            self.under_way = BTreeMap::from([(row, self.age)]);
        }
    }

    /// Gives each selected test that has no result the reason for that.
    pub(crate) fn account_for_missing(&mut self, fault: Option<&Fault>) {
        // A fault after the last answer cannot have cost a result.
        let fault = fault.filter(|fault| fault.phase != Phase::Over);
        if fault.is_none() && self.rules.has_false_starts {
            self.under_way.clear();
        }
        let module = self.namer.label();
        let mut left_out = 0;
        for row in 0..self.entries.len() {
            let entry = &self.entries[row];
            if !self.is_missing(entry) {
                continue;
            }
            let was_under_way = self.under_way.contains_key(&row);
            let attempts = self.attempts.remove(&entry.test.label()).unwrap_or_default();
            // Only a test with a reason has failed. Any other was skipped.
            let (reason, message) = match fault {
                Some(fault) if was_under_way => {
                    let message = format!("{module} {} during this test", fault.words());
                    (Some(fault.stop.reason()), message)
                }
                Some(fault) => {
                    (None, format!("it has no result, because {module} {}", fault.words()))
                }
                None if was_under_way || !attempts.is_empty() => {
                    (Some(Reason::Error), "it started, but the framework gave no result".into())
                }
                None if self.is_named(entry) => {
                    (Some(Reason::Error), "the framework lists it, but did not run it".into())
                }
                None => {
                    left_out += 1;
                    (None, "the framework left it out, as it does an explicit test".into())
                }
            };
            let outcome = if reason.is_some() { Outcome::Failed } else { Outcome::Skipped };
            let mut result = entry.test.clone().into_result(outcome);
            result.reason = reason;
            result.message = Some(message);
            result.attempts = attempts;
            if let Some(fault) = fault.filter(|_| was_under_way) {
                result.stack_trace = Trace::of(&entry.test, &fault.traces);
            }
            self.report(result);
        }
        if left_out > 0 {
            let tests = counted(left_out, "test");
            self.events.warn(format!("{module} listed {tests} that it did not run"));
        }
    }

    /// Reports what went wrong outside the tests.
    pub(crate) fn report_problems(&self, fault: Option<&Fault>) {
        let module = self.namer.label();
        if let Some(fault) = fault {
            let mut rows = Vec::from_iter(self.under_way.keys().copied());
            // A module that stops politely ends the tests that were under way.
            if let Some((_, stopped)) = self.interruption.as_ref().filter(|_| rows.is_empty()) {
                rows.clone_from(stopped);
            }
            let names: Vec<_> = rows.iter().map(|&row| self.entries[row].test.label()).collect();
            return self.events.emit(fault.problem(&module, &names, &self.errors));
        }
        for error in &self.errors {
            let (message, trace) = stack::split(error);
            let mut place = stack::failure_location(trace);
            if let Some(place) = &mut place {
                place.file = shown(place.file.as_ref(), &self.namer.base);
            }
            let message = format!("{module}: {}", message.trim());
            let problem = Problem::new(ProblemKind::RunFailed, message);
            self.events.emit(problem.at(place).with_detail(trace));
        }
    }

    /// The ids of the selection that name a test of this module.
    pub(crate) fn matched_ids(&self) -> HashSet<String> {
        let tests = self.entries.iter().map(|entry| &entry.test);
        tests.flat_map(|test| self.selector.ids_of(test)).cloned().collect()
    }
}

fn timed_out(mut result: TestResult, limit: Duration) -> TestResult {
    result.outcome = Outcome::Failed;
    result.reason = Some(Reason::TimedOut);
    result.message = Some(format!("it did not end within {} s", limit.as_secs_f64()));
    result
}

fn clipped(text: &str) -> Option<String> {
    non_blank(&clip(text, MAX_TEXT_BYTES))
}
