//! Accounts for one module's tests: each that was selected ends with a result or a named reason.
//!
//! A test framework only says what happened. It says nothing of the tests that a crash, a time-out
//! or a misunderstood selection kept from running, and a client that just passed results on would
//! take that silence for success. So the ledger writes down what is due, ticks off what arrives,
//! and reports what is left.
//!
//! It takes [`Update`]s from whichever route talks to the module, and emits results and problems.
//! It starts no process and keeps no clock. One ledger lasts for all launches of its module in one
//! call, and [`Session`](crate::session::Session) leads it through these steps:
//!
//! | Step | In | What happens |
//! |---|---|---|
//! | List | `listing` | Each test that the module lists becomes an [`Entry`], and some are selected |
//! | Ask | `requests` | It says which tests the next launch must ask the framework for |
//! | Tick off | `results` | Each result is matched with its entry, and reported if it was selected |
//! | Close | `closing` | Each selected entry that is still open gets a result that says why |
//!
//! The second and third steps repeat after a test has hung, and when the framework could not match
//! a selection. The entries of a run come from the module itself, never from a cached listing.
//!
//! # Two names for a test
//!
//! A *uid* is the framework's name for one test or one data row. It may change at each build, or
//! at each launch. An *id* is ours: `Assembly::Namespace::Class::Method`, which all rows of a method
//! share. A *label* is an id with its row's arguments. Selections are made of ids, while frameworks
//! take and give uids, and an entry joins the two.
//!
//! # Why results and entries do not pair off
//!
//! | What happens | What the ledger does |
//! |---|---|
//! | One entry has several results: rows that are not known before the test runs, or a failed clean-up after a pass | Reports each |
//! | A result fits no entry, as rows of random data get new uids between listing and running | Reports it, and counts the entries with its id as run |
//! | More runs than was selected | Drops the results of the other listed tests |
//! | A failure belongs to no listed test, such as that of a fixture | Fails the run, whatever was selected |
//! | No listing preceded the run, which saves VSTest a second test host | Makes each entry when its test is first heard of |
//!
//! # An example
//!
//! A module lists A, B and C. A passes, B starts, and the process dies. A has been reported by
//! then. On closing, B fails as crashed, C is skipped with the crash as its reason, and the crash
//! is a problem of the run.

mod closing;
mod listing;
mod requests;
mod results;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use testrig_model::text::{clip, non_blank};
use testrig_model::{Attempt, ListedTest, Outcome, Reason, TestResult};

use crate::events::Events;
use crate::filter::Filter;
use crate::names::{Namer, TestNode};
use crate::selector::Selector;
use crate::update::{MAX_TEXT_BYTES, TestRef, Update};

const MAX_ERRORS: usize = 100;

/// One listed test or data row.
struct Entry {
    test: ListedTest,
    /// How to ask the framework for it.
    reference: TestRef,
    /// Kept from the listing, since an expression needs the framework's own names and traits.
    matches_expression: bool,
    is_selected: bool,
    has_result: bool,
}

impl Entry {
    /// An *explicit* test runs only when it is asked for by name. NUnit marks these with a
    /// category, and runs one only if nothing else is asked for.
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
    /// everything, as by `NUnit.Where`. Asked for by name, they would run.
    pub(crate) has_hidden_filter: bool,
    /// The framework says that an explicit test starts, and then nothing more of it, as xUnit 3
    /// does. Such a *false start* looks like a hang.
    pub(crate) has_false_starts: bool,
    pub(crate) test_timeout: Option<Duration>,
}

/// What the next launch asks the framework for.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// It names no tests, and the framework runs all that it would by itself.
    Everything,
    Selected,
    /// The selected tests that have no result yet.
    Rest,
}

/// We are stopping the module.
struct Interruption {
    reason: Reason,
    /// The entries that were under way at that moment.
    under_way: Vec<usize>,
}

pub(crate) struct Ledger<'a> {
    pub(crate) namer: Namer,
    selector: &'a Selector,
    events: Events,
    rules: Rules,

    // What is due. An entry is never removed, so its index names it.
    entries: Vec<Entry>,
    /// The entries' indexes by uid, or by label where results come without one.
    indexes: HashMap<String, Vec<usize>>,
    has_listing: bool,
    /// The ids whose results are reported. Ids, since a result may fit no entry.
    wanted_ids: HashSet<String>,
    scope: Scope,
    /// If the caller sets this to `Some`, it collects the listing in the module's own words.
    pub(crate) listing: Option<Vec<TestNode>>,

    // What has been seen.
    /// The entries that have started and not ended, each with the launch's age at its start.
    under_way: BTreeMap<usize, Duration>,
    /// The ids that have had a result which fits no entry. Their entries count as run.
    ids_with_unlisted_results: HashSet<String>,
    /// The failed tries of tests that the framework will try again, by label.
    attempts: HashMap<String, Vec<Attempt>>,
    interruption: Option<Interruption>,
    /// What has failed outside a test. Each fails the run.
    errors: Vec<String>,
    /// The framework's first warning, which may say why it found no test.
    pub(crate) first_warning: Option<String>,
    /// The files that the run as a whole attached.
    pub(crate) artifacts: Vec<String>,
    /// How many results were reported.
    pub(crate) reported: usize,
    /// How many of those were no skips.
    pub(crate) executed: usize,

    /// How long the launch has run. Its route keeps this up to date.
    pub(crate) age: Duration,
    age_at_last_update: Duration,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(namer: Namer, selector: &'a Selector, events: &Events) -> Self {
        Self {
            namer,
            selector,
            events: events.clone(),
            rules: Rules::default(),
            entries: Vec::new(),
            indexes: HashMap::new(),
            has_listing: false,
            wanted_ids: HashSet::new(),
            scope: if selector.is_everything() { Scope::Everything } else { Scope::Selected },
            listing: None,
            under_way: BTreeMap::new(),
            ids_with_unlisted_results: HashSet::new(),
            attempts: HashMap::new(),
            interruption: None,
            errors: Vec::new(),
            first_warning: None,
            artifacts: Vec::new(),
            reported: 0,
            executed: 0,
            age: Duration::ZERO,
            age_at_last_update: Duration::ZERO,
        }
    }

    /// To be called before the first launch.
    pub(crate) fn set_rules(&mut self, rules: Rules) {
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

    /// Takes one thing that the module said.
    pub(crate) fn update(&mut self, update: Update) {
        self.age_at_last_update = self.age;
        match update {
            Update::Listed(node) => self.on_listed(node),
            Update::Started(node) => self.on_started(&node),
            Update::Ended(node, result) => self.on_ended(&node, *result),
            Update::Error(text) => self.add_error(&text),
            Update::Warning(text) => {
                if self.first_warning.is_none() {
                    self.first_warning = clipped(&text);
                }
            }
            Update::Artifact(path) => self.artifacts.push(path),
        }
    }

    /// What has failed outside a test.
    pub(crate) fn errors(&self) -> &[String] {
        &self.errors
    }

    fn add_error(&mut self, text: &str) {
        if let Some(text) = clipped(text)
            && self.errors.len() < MAX_ERRORS
            && !self.errors.contains(&text)
        {
            self.errors.push(text);
        }
    }

    /// Whether a result is still owed for the entry.
    fn is_missing(&self, entry: &Entry) -> bool {
        entry.is_selected
            && !entry.has_result
            && !self.ids_with_unlisted_results.contains(&entry.test.id)
    }

    /// Whether the selection has the entry's own id, and not just a filter that matches it.
    fn is_named(&self, entry: &Entry) -> bool {
        self.selector.ids_of(&entry.test).next().is_some()
    }

    /// Every result leaves through here, whether the framework gave it or the ledger made it.
    fn report(&mut self, result: TestResult) {
        self.reported += 1;
        if result.outcome != Outcome::Skipped {
            self.executed += 1;
        }
        self.events.emit(result);
    }
}

fn clipped(text: &str) -> Option<String> {
    non_blank(&clip(text, MAX_TEXT_BYTES))
}
