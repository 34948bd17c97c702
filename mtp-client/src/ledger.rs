//! Accounts for one module's tests: each that was selected ends with a result or a named reason.

use std::collections::{BTreeSet, HashMap, HashSet};

use testrig_failure::stack;
use testrig_model::text::{clip, counted, non_blank};
use testrig_model::{
    Attempt, Event, ListedTest, NamedBy, Outcome, Problem, ProblemKind, Reason, Selection,
    TestResult,
};

use crate::ending::Fault;
use crate::events::Events;
use crate::names::{Described, Namer, shown};
use crate::protocol::{Ended, Phase, Said, Ticket};

const MAX_TEXT_BYTES: usize = 32 << 10;
const MAX_MESSAGES: usize = 100;

/// What one launch is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    List,
    ListAndRun,
    /// Runs what the ledger has had listed before.
    Run,
}

impl Goal {
    pub(crate) fn lists(self) -> bool {
        self != Self::Run
    }
}

struct Entry {
    test: ListedTest,
    ticket: Ticket,
    is_selected: bool,
    is_settled: bool,
}

impl Entry {
    /// NUnit marks these. It runs one only if nothing else is asked for.
    fn is_explicit(&self) -> bool {
        self.test.categories.iter().any(|it| it == "Explicit")
    }

    /// A shard must leave out what a run of everything does.
    fn is_asked_for(&self, selection: &Selection) -> bool {
        self.is_selected && !(selection.shard.is_some() && self.is_explicit())
    }
}

pub(crate) struct Ledger<'a> {
    pub(crate) namer: Namer,
    selection: &'a Selection,
    events: Events,
    entries: Vec<Entry>,
    /// By uid, or by label for results that come without one.
    places: HashMap<String, Vec<usize>>,
    /// The ids whose results are reported.
    wanted: HashSet<String>,
    /// The ids that have had a result which fits no listed row.
    with_strays: HashSet<String>,
    under_way: BTreeSet<usize>,
    attempts: HashMap<String, Vec<Attempt>>,
    errors: Vec<String>,
    notes: Vec<String>,
    has_results: bool,
    is_widened: bool,
    /// Why the module is being stopped, and the tests that were under way then.
    interruption: Option<(Reason, BTreeSet<usize>)>,
    /// The process that waits for a debugger.
    pub(crate) waiting: Option<u32>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(namer: Namer, selection: &'a Selection, events: &Events) -> Self {
        let (entries, places, wanted, with_strays, under_way, attempts, errors, notes) =
            Default::default();
        Self {
            namer,
            selection,
            events: events.clone(),
            entries,
            places,
            wanted,
            with_strays,
            under_way,
            attempts,
            errors,
            notes,
            has_results: false,
            is_widened: false,
            interruption: None,
            waiting: None,
        }
    }

    pub(crate) fn hear(&mut self, said: Said) {
        let keep = |all: &mut Vec<String>, text: String| {
            let text = non_blank(&clip(&text, MAX_TEXT_BYTES));
            all.extend(text.filter(|it| all.len() < MAX_MESSAGES && !all.contains(it)));
        };
        match said {
            Said::Listed(described) => {
                let test = self.namer.name(&described);
                let Described { uid, display, test_case, .. } = described;
                let is_needed = !self.selection.is_everything() && self.selection.may_hold(&test);
                self.add(test, Ticket { uid, display, test_case: test_case.filter(|_| is_needed) });
            }
            Said::Started(described) => self.start(&described),
            Said::Ended(described, ended) => self.settle(&described, ended),
            Said::Error(text) => keep(&mut self.errors, text),
            Said::Note(text) => keep(&mut self.notes, text),
            Said::Waiting(pid) => self.waiting = self.waiting.or(Some(pid)),
            Said::Ready | Said::Watching | Said::Done(_) => {}
        }
    }

    fn add(&mut self, test: ListedTest, ticket: Ticket) {
        let key = if ticket.uid.is_empty() { test.label() } else { ticket.uid.clone() };
        self.places.entry(key).or_default().push(self.entries.len());
        self.entries.push(Entry { test, ticket, is_selected: false, is_settled: false });
    }

    /// Takes an earlier listing for what to expect. It has no uids, so it selects nothing.
    pub(crate) fn expect(&mut self, listing: Vec<ListedTest>) {
        for test in listing {
            self.add(test, Ticket { uid: String::new(), display: String::new(), test_case: None });
        }
        self.end_listing();
    }

    pub(crate) fn end_listing(&mut self) {
        let tests: Vec<&ListedTest> = self.listed().collect();
        let picks = testrig_files::places::pick(self.selection, &tests, &self.namer.base);
        for (entry, is_selected) in self.entries.iter_mut().zip(picks) {
            entry.is_selected = is_selected;
            self.wanted.extend(entry.is_asked_for(self.selection).then(|| entry.test.id.clone()));
        }
        let module = self.namer.label();
        if self.entries.is_empty() {
            let note = self.notes.first().map(|it| format!(": {it}")).unwrap_or_default();
            self.events.warn(format!("{module} has no tests{note}"));
        } else if self.selected().any(|test| test.named_by == NamedBy::Uid) {
            self.events.warn(format!(
                "{module} gives no class or method for its tests, so their ids are its own uids; \
                 update its test framework (MSTest: to 3.9 or later)"
            ));
        }
    }

    /// Makes results that come without a uid find their rows by name.
    pub(crate) fn index_by_name(&mut self) {
        self.places.clear();
        for (index, entry) in self.entries.iter().enumerate() {
            self.places.entry(entry.test.label()).or_default().push(index);
        }
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().map(|entry| &entry.test)
    }

    pub(crate) fn selected(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().filter(|entry| entry.is_selected).map(|entry| &entry.test)
    }

    pub(crate) fn has_selected(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// Whether nothing has failed outside a test.
    pub(crate) fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    /// Notes that the module is being stopped, so that what it cancels has the true reason.
    pub(crate) fn interrupt(&mut self, reason: Reason) {
        self.interruption = Some((reason, self.under_way.clone()));
    }

    pub(crate) fn has_results(&self) -> bool {
        self.has_results
    }

    /// What to ask the framework for. `None` is everything.
    pub(crate) fn tickets(&self) -> Option<Vec<&Ticket>> {
        let selected =
            self.entries.iter().filter(|it| it.is_asked_for(self.selection)).map(|it| &it.ticket);
        (!self.selection.is_everything() && !self.is_widened).then(|| selected.collect())
    }

    /// The selected tests that have had no result.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().filter(|entry| self.is_missing(entry)).map(|entry| &entry.test)
    }

    /// Those of them that the framework may have failed to match.
    pub(crate) fn unmatched(&self) -> impl Iterator<Item = &ListedTest> {
        let is_unmatched = |(row, entry): &(usize, &Entry)| {
            let is_named = self.selection.ids.contains(&entry.test.id);
            self.is_missing(entry)
                && !self.under_way.contains(row)
                && (is_named || !entry.is_explicit())
        };
        self.entries.iter().enumerate().filter(is_unmatched).map(|(_, entry)| &entry.test)
    }

    /// Takes the tests that started and never ended for ones that were left out.
    pub(crate) fn forget_starts(&mut self) {
        self.under_way.clear();
    }

    fn is_missing(&self, entry: &Entry) -> bool {
        entry.is_selected && !entry.is_settled && !self.with_strays.contains(&entry.test.id)
    }

    /// Prepares for a run of more than was selected, of which only what is missing is reported.
    pub(crate) fn widen(&mut self) {
        self.wanted = self.unmatched().map(|test| test.id.clone()).collect();
        self.entries.iter_mut().for_each(|entry| entry.is_selected &= !entry.is_settled);
        self.is_widened = true;
        if !self.has_results {
            // They are the framework's complaints about the selection.
            self.errors.clear();
        }
    }

    fn row_of(&self, described: &Described, test: &ListedTest) -> Option<usize> {
        let rows = self.places.get(&described.uid).or_else(|| self.places.get(&test.label()))?;
        rows.iter().find(|&&row| !self.entries[row].is_settled).or(rows.first()).copied()
    }

    fn start(&mut self, described: &Described) {
        let Some(row) = self.row_of(described, &self.namer.name(described)) else { return };
        let entry = &self.entries[row];
        if !entry.is_settled && self.under_way.insert(row) && entry.is_selected {
            self.events.emit(Event::TestStarted { id: entry.test.id.clone() });
        }
    }

    fn settle(&mut self, described: &Described, ended: Ended) {
        let mut test = self.namer.name(described);
        let row = self.row_of(described, &test);
        // A test whose rows are not known before it runs is listed once, without a case.
        let whole = || self.row_of(described, &without_case(&test));
        if let Some(listed) = row.or_else(whole).map(|row| &self.entries[row].test) {
            if test.named_by == NamedBy::Uid {
                test = listed.clone();
            }
            test.location = listed.location.clone().or(test.location);
            test.categories.clone_from(&listed.categories);
        }
        let is_superseded = ended.is_superseded && ended.outcome == Outcome::Failed;
        let mut result = self.result_of(test, ended);
        if let Some((reason, _)) =
            self.interruption.as_ref().filter(|_| result.reason == Some(Reason::Cancelled))
        {
            result.reason = Some(*reason);
        }
        if is_superseded {
            let mut attempt = Attempt::default();
            (attempt.message, attempt.stack_trace) =
                (result.message.take(), result.stack_trace.take());
            return self.attempts.entry(result.label()).or_default().push(attempt);
        }
        let is_wanted = match row {
            Some(row) => {
                self.under_way.remove(&row);
                self.entries[row].is_settled = true;
                self.entries[row].is_selected && self.wanted.contains(&result.id)
            }
            None => {
                self.with_strays.insert(result.id.clone());
                self.selection.is_everything() || self.wanted.contains(&result.id)
            }
        };
        if !self.attempts.is_empty() {
            result.attempts = self.attempts.remove(&result.label()).unwrap_or_default();
        }
        if result.outcome == Outcome::Passed && !result.attempts.is_empty() {
            result.reason = Some(Reason::Flaky);
        }
        if is_wanted {
            self.has_results = true;
            self.events.emit(result);
        } else if result.outcome == Outcome::Failed
            && row.is_none()
            && self.listed().all(|it| it.id != result.id)
        {
            // Frameworks report a failure of a whole class or assembly as a test of their own.
            self.hear(Said::Error(format!(
                "{}: {}",
                result.title(),
                result.message.unwrap_or_default()
            )));
        }
    }

    fn result_of(&self, test: ListedTest, ended: Ended) -> TestResult {
        let kept =
            |text: Option<String>| non_blank(&clip(&text?, MAX_TEXT_BYTES).replace("\r\n", "\n"));
        let mut result = test.into_result(ended.outcome);
        (result.reason, result.duration) = (ended.reason, ended.duration);
        (result.message, result.stack_trace) = (kept(ended.message), kept(ended.stack_trace));
        (result.output, result.attachments) = (kept(ended.output), ended.attachments);
        if let (Some(expected), Some(actual)) = (kept(ended.expected), kept(ended.actual)) {
            (result.expected, result.actual) = (Some(expected), Some(actual));
        }
        testrig_failure::infer_details(&mut result);
        if let Some(place) = &mut result.location {
            place.file = shown(place.file.as_ref(), &self.namer.base);
        }
        result
    }

    /// Reports what went wrong outside the tests, and returns the ids that were selected.
    pub(crate) fn close(mut self, fault: Option<&Fault>) -> Vec<String> {
        let module = self.namer.label();
        match fault {
            Some(fault) => {
                let stopped = self
                    .interruption
                    .as_ref()
                    .map(|(_, rows)| rows)
                    .filter(|_| self.under_way.is_empty());
                let names: Vec<_> = stopped
                    .unwrap_or(&self.under_way)
                    .iter()
                    .map(|&it| self.entries[it].test.label())
                    .collect();
                self.events.emit(fault.problem(&module, &names, &self.errors));
            }
            None => {
                for error in std::mem::take(&mut self.errors) {
                    let (message, trace) = stack::split(&error);
                    let mut place = stack::failure_location(trace);
                    place
                        .iter_mut()
                        .for_each(|it| it.file = shown(it.file.as_ref(), &self.namer.base));
                    let problem = Problem::new(
                        ProblemKind::RunFailed,
                        format!("{module}: {}", message.trim()),
                    );
                    self.events.emit(problem.at(place).with_detail(trace));
                }
            }
        }
        let selected = self.entries.into_iter().filter(|it| it.is_selected || it.is_settled);
        selected.map(|entry| entry.test.id).collect()
    }

    /// Gives each selected test that has no result the reason for that.
    pub(crate) fn account_for_missing(&self, fault: Option<&Fault>) {
        let fault = fault.filter(|fault| fault.phase != Phase::Over);
        let (module, mut left_out) = (self.namer.label(), 0);
        for (row, entry) in self.entries.iter().enumerate().filter(|(_, it)| self.is_missing(it)) {
            let was_under_way = self.under_way.contains(&row);
            let attempts = self.attempts.get(&entry.test.label());
            let (reason, message) = match fault {
                Some(fault) if was_under_way => (
                    Some(fault.stop.reason()),
                    format!("{module} {} during this test", fault.words()),
                ),
                Some(fault) => {
                    (None, format!("it has no result, because {module} {}", fault.words()))
                }
                None if was_under_way || attempts.is_some() => {
                    (Some(Reason::Error), "it started, but the framework gave no result".into())
                }
                None if self.selection.ids.contains(&entry.test.id) => {
                    (Some(Reason::Error), "the framework lists it, but did not run it".into())
                }
                None => {
                    left_out += 1;
                    (None, "the framework left it out, as it does an explicit test".into())
                }
            };
            let outcome = if reason.is_some() { Outcome::Failed } else { Outcome::Skipped };
            let mut result = entry.test.clone().into_result(outcome);
            (result.reason, result.message) = (reason, Some(message));
            result.attempts = attempts.cloned().unwrap_or_default();
            self.events.emit(result);
        }
        if left_out > 0 {
            self.events
                .warn(format!("{module} listed {} that it did not run", counted(left_out, "test")));
        }
    }
}

fn without_case(test: &ListedTest) -> ListedTest {
    let mut test = test.clone();
    test.case = None;
    test
}
