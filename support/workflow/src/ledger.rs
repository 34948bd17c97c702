//! The account of a run's projects: which were expected, whose each result is, and which are left.
//!
//! Here a launch is one call of one suite's runner, however many processes that starts. Its results
//! are that suite's, or those of the suites that its command wraps. A wrapped suite that shows no
//! sign of having run is launched by itself.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use testrig_files::{self as files, Language};
use testrig_model::{
    Account, Event, EventSink, Expected, Goal, NamedBy, Problem, ProblemKind, ProcessExit,
    ProjectResult, RunInfo, Status, TestResult,
};

use crate::route::Routed;
use crate::suite::{Suite, wrappers_of};
use crate::translate;

pub(crate) struct Ledger<'a> {
    root: &'a Path,
    suites: &'a [Suite],
    routed: &'a Routed,
    goal: Goal,
    events: &'a mut dyn EventSink,
    /// Holds each suite that has not run yet.
    account: Account,
    /// With several projects, the run has its own start and end, and each project has a line.
    pub(crate) has_several: bool,
    launches: HashMap<usize, Launch>,
    pub(crate) ended: Vec<Ended>,
}

/// How a launch ended.
pub(crate) struct Ended {
    /// The index of its suite.
    pub(crate) index: usize,
    pub(crate) status: Status,
    pub(crate) exit: Option<ProcessExit>,
}

/// A launch that is under way.
#[derive(Default)]
struct Launch {
    info: Option<RunInfo>,
    exit: Option<ProcessExit>,
    /// All of its events, whichever suite they belong to.
    whole: Account,
    /// The suites that its command runs or may run, by their folders.
    wrapped: HashMap<String, Vec<usize>>,
    /// What belongs to each suite.
    parts: BTreeMap<usize, Account>,
    /// Some results had no name, or no file, and may be any suite's.
    has_unplaced: bool,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(
        root: &'a Path,
        suites: &'a [Suite],
        routed: &'a Routed,
        goal: Goal,
        events: &'a mut dyn EventSink,
    ) -> Self {
        let mut account = Account::default();
        for (suite, request) in suites.iter().zip(&routed.requests) {
            if request.is_some() {
                account.expect(Expected::Project(suite.name()));
            }
        }
        let has_several = suites.iter().filter(|suite| !suite.only_wraps).count() > 1;
        Self {
            root,
            suites,
            routed,
            goal,
            events,
            account,
            has_several,
            launches: HashMap::new(),
            ended: Vec::new(),
        }
    }

    /// The suites to launch at the start: those that no other is expected to run.
    pub(crate) fn first_launches(&self) -> Vec<usize> {
        let is_asked = |index: &usize| self.routed.requests[*index].is_some();
        let is_wrapped = |index: usize| {
            wrappers_of(self.suites, index).any(|wrapper| self.waits_for(index, wrapper))
        };
        (0..self.suites.len()).filter(is_asked).filter(|&index| !is_wrapped(index)).collect()
    }

    /// Whether the suite at `index` runs only if `wrapper` turns out not to have run it.
    fn waits_for(&self, index: usize, wrapper: usize) -> bool {
        let (Some(own), Some(outer)) =
            (&self.routed.requests[index], &self.routed.requests[wrapper])
        else {
            return false;
        };
        // A wrapper that was given other tests or files than this suite says nothing about it.
        let is_same = own.selection.filter == outer.selection.filter
            && own.selection.ids.is_empty()
            && own.selection.places.is_empty();
        !self.routed.is_direct || is_same
    }

    pub(crate) fn emit(&mut self, event: Event) {
        self.events.emit(event);
    }

    /// Opens the launch of the suite at `index`.
    pub(crate) fn begin(&mut self, index: usize) {
        let mut launch = Launch::default();
        for (other, suite) in
            self.suites.iter().enumerate().filter(|(_, suite)| suite.run_by.is_some())
        {
            if wrappers_of(self.suites, other).any(|wrapper| wrapper == index) {
                launch.wrapped.entry(suite.folder.clone()).or_default().push(other);
            }
        }
        self.launches.insert(index, launch);
    }

    /// Takes an event of the launch of the suite at `index`, and passes it on.
    pub(crate) fn take(&mut self, index: usize, mut event: Event) {
        let suite = &self.suites[index];
        let Some(launch) = self.launches.get_mut(&index) else { return };
        if let Event::RunStarted(info) = &event {
            launch.info = Some(info.clone());
            if self.has_several {
                event = Event::ProjectStarted { project: suite.project(), runner: info.clone() };
            } else if !self.ended.is_empty() {
                // The run has had its start, from this suite's wrapper.
                return;
            }
        }
        translate::to_root(&mut event, &suite.folder);
        launch.whole.note(&event);
        let owner = launch.owner_of(self.root, self.suites, index, &event);
        match &mut event {
            // The run has one exit, which the schedule makes from those of all launches.
            Event::ProcessExited(exit) => {
                launch.exit = Some(exit.clone());
                return;
            }
            // With one project, its wrapper's ids are the ones that its users know.
            _ if owner != index && !self.has_several => {}
            // The result will have its id from the project that owns it, which is not yet known.
            Event::TestStarted { .. } | Event::TestFailing { .. }
                if self.has_several && !launch.wrapped.is_empty() =>
            {
                return;
            }
            Event::TestFinished(test) if owner != index => {
                test.project = self.suites[owner].project();
                test.set_suite(moved_suite(&test.suite, suite, &self.suites[owner]));
            }
            Event::TestListed(test) if owner != index => {
                test.project = self.suites[owner].project();
                test.set_suite(moved_suite(&test.suite, suite, &self.suites[owner]));
            }
            Event::Problem(problem) => {
                problem.project = self.suites[owner].project();
                if problem.kind == ProblemKind::Setup
                    && (self.has_several || !suite.folder.is_empty())
                {
                    add_exclusion_hint(problem, suite);
                }
            }
            _ => {}
        }
        if matches!(event, Event::TestFinished(_) | Event::TestListed(_) | Event::Problem(_)) {
            launch.parts.entry(owner).or_default().note(&event);
        }
        self.events.emit(event);
    }

    /// Ends a launch, and returns the suites that it should have run and did not.
    pub(crate) fn end(&mut self, index: usize) -> Vec<usize> {
        if let Some(problem) = self.lost_tests(index) {
            self.take(index, problem.into());
        }
        let Some(mut launch) = self.launches.remove(&index) else { return Vec::new() };
        let status = Status::of(&launch.whole.clone().with_goal(self.goal));
        self.account.tick(&Expected::Project(self.suites[index].name()));

        let mut wrapped: Vec<usize> = launch.wrapped.values().flatten().copied().collect();
        wrapped.retain(|&other| self.waits_for(other, index));
        wrapped.sort_unstable();
        let (seen, mut unseen): (Vec<usize>, Vec<usize>) =
            wrapped.iter().partition(|&&other| launch.has_run(self.suites, other, status));
        for &other in &seen {
            self.account.tick(&Expected::Project(self.suites[other].name()));
            if !self.suites[other].only_wraps {
                launch.parts.entry(other).or_default();
            }
        }
        // Each part gets a line in the result. The launch's own suite needs one if no other would
        // show how it ended.
        if seen.is_empty() || (status != Status::Passed && launch.parts.is_empty()) {
            launch.parts.entry(index).or_default();
        }
        if self.has_several && self.goal == Goal::Results {
            self.emit_project_results(index, &launch, status);
        }
        self.ended.push(Ended { index, status, exit: launch.exit });
        // One that is launched now answers for those that it wraps in turn.
        let all_unseen = unseen.clone();
        unseen.retain(|&other| {
            !wrappers_of(self.suites, other)
                .any(|wrapper| all_unseen.binary_search(&wrapper).is_ok())
        });
        for &other in &unseen {
            tracing::debug!(
                project = self.suites[other].name(),
                "its wrapper did not run it, so it runs by itself"
            );
        }
        unseen
    }

    /// Among several projects, one whose tests all went missing would hide behind the others' passes.
    fn lost_tests(&self, index: usize) -> Option<Problem> {
        let suite = &self.suites[index];
        let launch = self.launches.get(&index)?;
        let request = self.routed.requests[index].as_ref()?;
        let is_whole = request.selection.is_everything() && request.changed.is_none();
        let is_silent =
            launch.whole.results().total == 0 && Status::of(&launch.whole) == Status::NoTests;
        let expects_tests = self.goal == Goal::Results && suite.has_test_files && is_whole;
        if !self.has_several || !expects_tests || !is_silent {
            return None;
        }
        let message = format!("it has files of tests, but `{}` ran none", suite.info.command);
        let hint = format!(
            "check the runner's settings, or leave this project out with `{}` in testrig.toml",
            suite.exclusion()
        );
        Some(Problem::new(ProblemKind::RunFailed, message).with_hint(hint))
    }

    /// Emits a `ProjectFinished` for each suite that the launch ran.
    fn emit_project_results(&mut self, index: usize, launch: &Launch, of_launch: Status) {
        for (&owner, part) in &launch.parts {
            let suite = &self.suites[owner];
            let info = match &launch.info {
                Some(info) if owner == index => info.clone(),
                _ => suite.info.clone(),
            };
            // Of a suite that names no tests, only its wrapper's end is known.
            let is_unknown = part.results().total == 0 && Status::of(part) == Status::NoTests;
            let status =
                if is_unknown || launch.parts.len() == 1 { of_launch } else { Status::of(part) };
            let mut line = ProjectResult::new(suite.project(), info, status, part.results());
            if launch.parts.len() == 1 {
                line.duration = launch.exit.as_ref().and_then(|exit| exit.duration);
            }
            self.events.emit(Event::ProjectFinished(Box::new(line)));
        }
    }

    /// Says which projects never ran. A cancellation explains all of them at once.
    pub(crate) fn close(&mut self, is_cancelled: bool) {
        let left_over = self.account.close();
        if is_cancelled && !left_over.is_empty() {
            let message = format!(
                "the run was cancelled before {} had run",
                testrig_model::text::counted(left_over.len(), "project")
            );
            return self.events.emit(Problem::new(ProblemKind::Cancelled, message).into());
        }
        for problem in left_over {
            self.events.emit(problem.into());
        }
    }
}

impl Launch {
    /// The suite that an event belongs to. Its paths start at the root already.
    fn owner_of(&mut self, root: &Path, suites: &[Suite], index: usize, event: &Event) -> usize {
        if self.wrapped.is_empty() {
            return index;
        }
        let in_wrapper = |suite: &[String]| {
            let file = files::join(&suites[index].folder, suite.first()?);
            (Language::of(&file).is_some() && root.join(&file).is_file()).then_some(file)
        };
        let (id, file) = match event {
            Event::TestFinished(test) => {
                (&*test.id, in_wrapper(&test.suite).or_else(|| declared_file(test)))
            }
            Event::TestListed(test) => {
                (&*test.id, in_wrapper(&test.suite).or_else(|| Some(test.location.clone()?.file)))
            }
            Event::Problem(problem) => {
                ("", problem.test_file.clone().or_else(|| Some(problem.location.clone()?.file)))
            }
            _ => return index,
        };
        let file = file.filter(|file| root.join(file).is_file());
        let by_file = file.as_deref().and_then(|file| {
            let around = files::ancestors(file).filter_map(|folder| self.wrapped.get(folder));
            around
                .flatten()
                .copied()
                .find(|&other| !suites[other].only_wraps && suites[other].may_own(file))
        });
        let by_prefix = || {
            let with_prefix = self
                .wrapped
                .values()
                .flatten()
                .copied()
                .filter(|&other| suites[other].has_prefix_of(id));
            with_prefix.max_by_key(|&other| suites[other].id_prefix.as_ref().map(String::len))
        };
        let owner = by_file.or_else(by_prefix);
        if let Event::TestFinished(test) = event {
            self.has_unplaced |=
                owner.is_none() && (file.is_none() || test.named_by != NamedBy::Source);
        }
        owner.unwrap_or(index)
    }

    /// Whether this launch ran the wrapped suite at `index`. A result of that suite shows it. Without
    /// one, it is believed only if the command is sure to call the suite, and its results could not
    /// have been told from the others.
    fn has_run(&self, suites: &[Suite], index: usize, status: Status) -> bool {
        let Some(run_by) = suites[index].run_by else { return false };
        let is_trusted = self.has_unplaced || (!run_by.is_visible && status == Status::Passed);
        self.parts.contains_key(&index)
            || suites[index].only_wraps
            || (run_by.is_certain && is_trusted)
    }
}

fn add_exclusion_hint(problem: &mut Problem, suite: &Suite) {
    let way_out = format!("leave this project out with `{}` in testrig.toml", suite.exclusion());
    problem.hint = Some(match problem.hint.take() {
        Some(hint) => format!("{hint}; or {way_out}"),
        None => way_out,
    });
}

fn declared_file(test: &TestResult) -> Option<String> {
    Some(test.declared_at.as_ref().or(test.location.as_ref())?.file.clone())
}

/// A test's place in the tree as its own project would give it, where that starts with a file.
fn moved_suite(suite: &[String], wrapper: &Suite, owner: &Suite) -> Vec<String> {
    let mut suite = suite.to_vec();
    if let Some(first) = suite.first_mut()
        && let Some(own) = files::within(&owner.folder, &files::join(&wrapper.folder, first))
        && Language::of(own).is_some()
    {
        *first = own.to_owned();
    }
    suite
}
