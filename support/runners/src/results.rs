//! The one gate that a runner's results pass on their way to the event stream.
//!
//! It makes paths start at the project, bounds texts, drops what was not asked for, and keeps the
//! account of the tests that the runner said it would run.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use testrig_files as files;
use testrig_model::{
    Account, Event, EventSink, Expected, ListedTest, Location, NamedBy, Outcome, Problem,
    ProblemKind, Summary, TestResult, text,
};

use crate::OptionNames;
use crate::requested::RequestedIds;
use crate::task::Task;

/// What is kept of each text of a result, and of all texts together before that drops to a line.
const TEXT_BYTES: usize = 32 * 1024;
const BUDGET_BYTES: usize = 8 << 20;
const SHORT_TEXT_BYTES: usize = 256;
const MAX_PROBLEMS: usize = 500;
/// A count in a summary line is believed up to here.
const MAX_UNNAMED: usize = 1_000_000;

/// What one launch has shown so far. Readers add to it, and the session judges the end by it.
pub(crate) struct Results<'a> {
    events: &'a mut dyn EventSink,
    pub(crate) project: &'a Path,
    pub(crate) is_listing: bool,
    pub(crate) keeps_output: bool,
    pub(crate) names: OptionNames,
    /// The ids that the request names, which its launches share. Each must turn out to be a test's.
    pub(crate) requested: Option<&'a mut RequestedIds>,
    /// The ids that a pattern stands for. No test need have them.
    of_pattern: Option<RequestedIds>,
    account: Account,
    /// The kind of each problem that was emitted.
    pub(crate) problems: Vec<ProblemKind>,
    /// A runner said which tests it ran, even if there were none.
    pub(crate) has_runner_report: bool,
    /// How many runs of a runner our own scripts have seen begin.
    pub(crate) runs_begun: usize,
    /// The tests that had started and not ended when the command did.
    pub(crate) under_way: Vec<String>,
    /// We ended the command, so that unfinished tests are no crash.
    pub(crate) was_stopped: bool,
    /// The runner gave up after a failure, and did not say which tests were left.
    pub(crate) was_cut_short: bool,
    /// The end of the command's output, once it has ended. It explains a crash that says no more.
    pub(crate) evidence: Option<String>,
    /// The bytes of text that were emitted, against [`BUDGET_BYTES`].
    spent: usize,
    /// The project's files, listed only if a path needs them.
    listing: OnceCell<Vec<String>>,
    /// What [`Self::find_file`] has answered.
    resolved: HashMap<String, Option<String>>,
}

impl<'a> Results<'a> {
    pub(crate) fn new(
        project: &'a Path,
        task: &Task,
        requested: Option<&'a mut RequestedIds>,
        names: OptionNames,
        events: &'a mut dyn EventSink,
    ) -> Self {
        Self {
            names,
            events,
            project,
            is_listing: task.list,
            keeps_output: task.keep_output,
            requested,
            of_pattern: None,
            account: Account::default(),
            problems: Vec::new(),
            has_runner_report: false,
            runs_begun: 0,
            under_way: Vec::new(),
            was_stopped: false,
            was_cut_short: false,
            evidence: None,
            spent: 0,
            listing: OnceCell::new(),
            resolved: HashMap::new(),
        }
    }

    /// Takes the ids that the plan has settled on, which a pattern may have given.
    pub(crate) fn hide_unselected(&mut self, ids: Option<&BTreeSet<String>>) {
        self.of_pattern = ids.filter(|_| self.requested.is_none()).cloned().map(RequestedIds::new);
    }

    pub(crate) fn summary(&self) -> Summary {
        self.account.results()
    }

    pub(crate) fn event(&mut self, event: Event) {
        match event {
            Event::TestFinished(test) => self.test(*test),
            Event::Problem(problem) => self.problem(problem),
            other => self.events.emit(other),
        }
    }

    /// Notes a test that must have a result by the end.
    pub(crate) fn expect(&mut self, test: &TestResult) {
        let label = test.label();
        if self.is_wanted(&test.id, &label) {
            self.account.expect(Expected::Test(label));
        }
    }

    /// Notes that the results of its subtests stand for a test.
    pub(crate) fn excuse(&mut self, test: &TestResult) {
        self.account.tick(&Expected::Test(test.label()));
    }

    pub(crate) fn started(&mut self, id: String, case: Option<String>) {
        self.events.emit(Event::started(id, case, None));
    }

    pub(crate) fn listed(&mut self, mut test: ListedTest) {
        self.has_runner_report = true;
        self.resolve(&mut test.location);
        self.events.emit(Event::TestListed(Box::new(test)));
    }

    /// Whether a test was asked for. If so, its id is noted as known.
    pub(crate) fn is_wanted(&mut self, id: &str, label: &str) -> bool {
        let requested = self.requested.as_deref_mut().or(self.of_pattern.as_mut());
        requested.is_none_or(|requested| requested.take(id, label))
    }

    /// Emits a result, and ticks its test off.
    pub(crate) fn test(&mut self, mut test: TestResult) {
        self.has_runner_report = true;
        // Runners call the tests that they leave out skipped, and some run more than they are asked
        // to. A failure is never dropped.
        let is_selecting = self.requested.is_some() || self.of_pattern.is_some();
        if is_selecting
            && test.named_by == NamedBy::Source
            && !self.is_wanted(&test.id, &test.label())
            && test.outcome != Outcome::Failed
        {
            return;
        }
        if test.outcome != Outcome::Failed && !self.keeps_output {
            test.output = None;
        }
        for text in [&mut test.message, &mut test.stack_trace, &mut test.output] {
            self.tidy(text);
        }
        for attempt in &mut test.attempts {
            self.tidy(&mut attempt.message);
            self.tidy(&mut attempt.stack_trace);
        }
        testrig_failure::infer_details(&mut test);
        self.tidy(&mut test.expected);
        self.tidy(&mut test.actual);
        self.resolve(&mut test.location);
        self.resolve(&mut test.declared_at);
        if test.declared_at == test.location {
            test.declared_at = None;
        }
        let event = test.into();
        self.account.note(&event);
        self.events.emit(event);
    }

    /// Results that a runner counted without naming them.
    pub(crate) fn unnamed(&mut self, suite: &[String], outcome: Outcome, count: usize) {
        self.has_runner_report = true;
        if count > 0 {
            self.warn("the runner counted some tests without naming them, so positions stand in");
        }
        for _ in 0..count.min(MAX_UNNAMED.saturating_sub(self.summary().total)) {
            let name = format!("#{}", self.summary().total + 1);
            let mut test = TestResult::new(suite.iter().cloned(), name, outcome);
            test.named_by = NamedBy::Position;
            self.test(test);
        }
    }

    /// Makes a problem of the tests that were to run and have no result.
    pub(crate) fn close(&mut self) {
        // A time-out, a cancellation or a failed build says by itself that the rest did not run.
        let has = |kind| self.problems.contains(&kind);
        if self.was_stopped || has(ProblemKind::Build) || has(ProblemKind::Setup) {
            return;
        }
        let mut lost = self.account.close();
        if lost.is_empty() && self.was_cut_short {
            lost.push(Problem::new(
                ProblemKind::NotRun,
                "the run stopped at a failure, so other tests may not have run",
            ));
        }
        let is_explained = self.summary().failed > 0 || !self.problems.is_empty();
        for mut problem in lost {
            if !is_explained {
                problem = problem.with_hint(
                    "look for code that ends the process early, or a flag that runs no tests",
                );
            }
            self.problem(problem);
        }
    }

    pub(crate) fn problem(&mut self, mut problem: Problem) {
        let is_before_any_test =
            problem.kind == ProblemKind::RunFailed && self.summary().total == 0;
        if problem.kind == ProblemKind::Build || is_before_any_test {
            crate::setup::blame_download(&mut problem);
        }
        // The first of each kind always passes, since the kinds decide the status.
        if self.problems.len() >= MAX_PROBLEMS && self.problems.contains(&problem.kind) {
            return;
        }
        self.problems.push(problem.kind);
        problem.message = text::clip(&text::plain(&problem.message), TEXT_BYTES / 8).into_owned();
        if problem.kind == ProblemKind::Crash && problem.detail.is_none() {
            problem.detail.clone_from(&self.evidence);
        }
        self.tidy(&mut problem.detail);
        self.resolve(&mut problem.location);
        problem.test_file = problem.test_file.map(|file| self.find_file(&file).unwrap_or(file));
        self.events.emit(problem.into());
    }

    pub(crate) fn warn(&mut self, message: impl Into<String>) {
        self.events.emit(Event::warning(message));
    }

    /// The project's file that `path` stands for: runners give whole paths, or only their ends.
    pub(crate) fn find_file(&mut self, path: &str) -> Option<String> {
        if let Some(known) = self.resolved.get(path) {
            return known.clone();
        }
        let direct = files::relative(self.project, path);
        let found = match direct {
            Some(file) if self.project.join(&file).is_file() => Some(file),
            Some(tail) if Path::new(path).is_relative() => {
                self.by_start(&tail).or_else(|| self.by_end(&tail))
            }
            _ => None,
        };
        self.resolved.insert(path.to_owned(), found.clone());
        found
    }

    /// The one file whose path ends in `tail`.
    fn by_end(&self, tail: &str) -> Option<String> {
        let listing = self.listing.get_or_init(|| files::list(self.project));
        let mut matches = listing.iter().filter(|file| files::ends_in(file, tail));
        matches.next().filter(|_| matches.next().is_none()).cloned()
    }

    /// The file of a path that starts above the project, at the settings of its workspace.
    fn by_start(&self, path: &str) -> Option<String> {
        let mut whole = self.project.ancestors().map(|above| above.join(path));
        files::relative(
            self.project,
            whole.find(|file| file.starts_with(self.project) && file.is_file())?,
        )
    }

    fn resolve(&mut self, place: &mut Option<Location>) {
        if let Some(place) = place
            && let Some(file) = self.find_file(&place.file)
        {
            place.file = file;
        }
    }

    /// Strips escapes from a text and bounds it. A blank one becomes none.
    fn tidy(&mut self, slot: &mut Option<String>) {
        let limit = if self.spent < BUDGET_BYTES { TEXT_BYTES } else { SHORT_TEXT_BYTES };
        *slot = slot.take().and_then(|own| text::non_blank(&text::clip(&text::plain(&own), limit)));
        self.spent += slot.as_ref().map_or(0, String::len);
    }
}
