//! The one gate that a runner's results pass on their way to the event stream.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;

use testrig_files as files;
use testrig_model::{
    Event, EventSink, Location, NamedBy, Outcome, Problem, ProblemKind, Summary, TestResult, text,
};

/// What is kept of each text of a result, and of all texts together before that drops to a line.
const TEXT_BYTES: usize = 32 * 1024;
const BUDGET_BYTES: usize = 8 << 20;
const SHORT_TEXT_BYTES: usize = 256;
const MAX_PROBLEMS: usize = 500;
/// A count in a summary line is believed up to here.
const MAX_UNNAMED: usize = 1_000_000;

/// Makes paths relative to the project, bounds texts, and keeps count.
pub(crate) struct Results<'a> {
    events: &'a mut dyn EventSink,
    pub(crate) project: &'a Path,
    pub(crate) summary: Summary,
    pub(crate) problems: Vec<ProblemKind>,
    /// A runner gave an account of its tests, even if there were none.
    pub(crate) heard_runner: bool,
    /// The tests that had started and not ended when the command did.
    pub(crate) under_way: Vec<String>,
    /// We ended the command, so that unfinished tests are no crash.
    pub(crate) was_stopped: bool,
    spent: usize,
    listing: OnceCell<Vec<String>>,
    resolved: HashMap<String, Option<String>>,
}

impl<'a> Results<'a> {
    pub(crate) fn new(project: &'a Path, events: &'a mut dyn EventSink) -> Self {
        Self {
            events,
            project,
            summary: Summary::default(),
            problems: Vec::new(),
            heard_runner: false,
            under_way: Vec::new(),
            was_stopped: false,
            spent: 0,
            listing: OnceCell::new(),
            resolved: HashMap::new(),
        }
    }

    pub(crate) fn event(&mut self, event: Event) {
        match event {
            Event::TestFinished(test) => self.test(*test),
            Event::Problem(problem) => self.problem(problem),
            other => self.events.emit(other),
        }
    }

    pub(crate) fn test(&mut self, mut test: TestResult) {
        self.heard_runner = true;
        self.summary.count(test.outcome);
        if test.outcome != Outcome::Failed {
            test.output = None;
        }
        for text in [&mut test.message, &mut test.stack_trace, &mut test.output] {
            self.tidy(text);
        }
        testrig_failure::infer_details(&mut test);
        self.tidy(&mut test.expected);
        self.tidy(&mut test.actual);
        self.resolve(&mut test.location);
        self.resolve(&mut test.declared_at);
        let place = test.location.clone();
        test.declared_at.take_if(|declared| Some(&*declared) == place.as_ref());
        self.events.emit(test.into());
    }

    /// Results that a runner counted without naming them.
    pub(crate) fn unnamed(&mut self, suite: &[String], outcome: Outcome, count: usize) {
        self.heard_runner = true;
        if count > 0 {
            self.warn("the runner counted some tests without naming them, so positions stand in");
        }
        for _ in 0..count.min(MAX_UNNAMED.saturating_sub(self.summary.total)) {
            let name = format!("#{}", self.summary.total + 1);
            let mut test = TestResult::new(suite.iter().cloned(), name, outcome);
            test.named_by = NamedBy::Position;
            self.test(test);
        }
    }

    pub(crate) fn problem(&mut self, mut problem: Problem) {
        if self.problems.len() >= MAX_PROBLEMS && self.problems.contains(&problem.kind) {
            return;
        }
        self.problems.push(problem.kind);
        problem.message = text::clip(&text::plain(&problem.message), TEXT_BYTES / 8).into_owned();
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

    fn tidy(&mut self, slot: &mut Option<String>) {
        let limit = if self.spent < BUDGET_BYTES { TEXT_BYTES } else { SHORT_TEXT_BYTES };
        *slot = slot.take().and_then(|it| text::non_blank(&text::clip(&text::plain(&it), limit)));
        self.spent += slot.as_ref().map_or(0, String::len);
    }
}
