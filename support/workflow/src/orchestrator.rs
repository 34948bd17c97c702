//! The way in. An [`Orchestrator`] finds the suites anew for each call, and runs a [`Schedule`] of
//! them under its [`Policy`].

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use testrig_files as files;
use testrig_model::{
    Event, EventSink, Problem, ProblemKind, ProjectKind, RunInfo, RunRequest, Runner,
};

use crate::declarations::Ranges;
use crate::failures::{LastFailures, Outcomes};
use crate::projects::{Found, Projects, Search};
use crate::root::project_folder;
use crate::schedule::Schedule;
use crate::suite::Suite;
use crate::{Config, OptionNames, Parts, Policy};

/// Runs the tests of every project under a root, as one run.
///
/// Projects and settings are read anew for each run, so one value serves a whole watch.
#[derive(Clone)]
pub struct Orchestrator {
    /// The paths that name what is run. Where projects are searched for, the one root.
    paths: Vec<PathBuf>,
    source: Source,
    kinds: Vec<Arc<dyn ProjectKind>>,
    command: Option<String>,
    results: Vec<String>,
    fallback: Option<Suite>,
    policy: Policy,
    names: OptionNames,
    remembers_failures: bool,
    /// The runners of the last run, which know what it was built from.
    last_runners: Arc<Mutex<Vec<Arc<dyn Runner>>>>,
}

/// Where its suites come from.
#[derive(Clone)]
enum Source {
    Search,
    /// One suite of an earlier search.
    Found(Suite),
    /// A runner that the caller made. `is_partial` says that it leaves some of its tests out.
    Given {
        suite: Suite,
        is_partial: bool,
    },
}

impl fmt::Debug for Orchestrator {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = out.debug_struct("Orchestrator");
        fields.field("paths", &self.paths).field("command", &self.command).finish_non_exhaustive()
    }
}

impl Orchestrator {
    /// For the projects in `root` and below it. [`find_root`](crate::find_root) looks above.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        Self {
            paths: vec![root.into()],
            source: Source::Search,
            kinds: Vec::new(),
            command: None,
            results: Vec::new(),
            fallback: None,
            policy: Policy::default(),
            names: OptionNames::default(),
            remembers_failures: false,
            last_runners: Arc::default(),
        }
    }

    /// For one runner, which `paths` name. The nearest `testrig.toml` to the first applies.
    ///
    /// `is_partial` says that the runner's own options leave some of its tests out, so that a test
    /// which is missing from a run is not taken to be gone.
    pub fn of_runner(paths: Vec<PathBuf>, runner: impl Runner + 'static, is_partial: bool) -> Self {
        let suite =
            Suite::of_runner("given", RunInfo::new("", "this runner", ""), Arc::new(runner));
        Self { paths, source: Source::Given { suite, is_partial }, ..Self::new("") }
    }

    /// Also looks for these kinds of project.
    #[must_use]
    pub fn kinds(self, kinds: &[Arc<dyn ProjectKind>]) -> Self {
        Self { kinds: kinds.to_vec(), ..self }
    }

    /// Runs this bash command line in the root, and nothing else. A blank one changes nothing.
    #[must_use]
    pub fn command(self, line: impl Into<String>) -> Self {
        Self { command: Some(line.into()).filter(|line| !line.trim().is_empty()), ..self }
    }

    /// Takes the results from the reports that the root's command writes to these globs. Each glob
    /// must match a report that the run wrote.
    #[must_use]
    pub fn results<G: Into<String>>(self, globs: impl IntoIterator<Item = G>) -> Self {
        Self { results: globs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the runner for a root in which no suite is found. The first that is given stays.
    #[must_use]
    pub fn or_else(self, marker: impl Into<String>, runner: impl Runner + 'static) -> Self {
        let suite =
            Suite::of_runner("given", RunInfo::new("", "this runner", marker), Arc::new(runner));
        Self { fallback: self.fallback.or(Some(suite)), ..self }
    }

    /// Sets what to do about tests that fail or take long.
    #[must_use]
    pub fn policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Sets what its hints call the caller's options.
    #[must_use]
    pub fn option_names(self, names: OptionNames) -> Self {
        Self { names, ..self }
    }

    /// Keeps the ids of failed tests in the user's state folder until they have passed.
    #[must_use]
    pub fn remember_failures(self) -> Self {
        Self { remembers_failures: true, ..self }
    }

    /// The paths that name what it runs.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// Each project under the root, and why it runs or does not.
    pub fn projects(&self) -> Projects {
        match self.find() {
            Ok((_, found)) => found.into_projects(),
            Err(problem) => Projects { problems: vec![problem], ..Projects::default() },
        }
    }

    /// An orchestrator for each suite, with the suite's name. If there is only one, or none can be
    /// found, this one itself without a name: its runs then say what is wrong.
    pub fn split(&self) -> Vec<(Option<String>, Self)> {
        let mut suites = self.suites();
        suites.retain(|suite| !suite.only_wraps);
        if suites.len() < 2 {
            return vec![(None, self.clone())];
        }
        let of_suite = |suite: Suite| {
            let name = suite.name();
            let source = Source::Found(Suite { run_by: None, ..suite });
            (Some(name), Self { source, last_runners: Arc::default(), ..self.clone() })
        };
        suites.into_iter().map(of_suite).collect()
    }

    /// Its suites, each as a runner of its own. A root without any is no problem here.
    ///
    /// # Errors
    ///
    /// If the root or its settings cannot be used.
    pub fn parts(&self) -> Result<Parts, Problem> {
        let (root, mut found) = self.find()?;
        if found.suites.is_empty() {
            // The first problem says only that nothing was found.
            found.problems.remove(0);
        }
        Ok(Parts::new(root, found))
    }

    /// The manifests of its suites that are of a [`ProjectKind`].
    pub fn manifests(&self) -> Vec<PathBuf> {
        let suites = self.suites();
        suites.into_iter().flat_map(|suite| suite.manifests).collect()
    }

    /// The manifests of one kind of project that `testrig.toml` leaves in, if it excludes any.
    ///
    /// # Errors
    ///
    /// If the settings cannot be used, or they leave none.
    pub fn included_manifests(&self, kind: &str) -> Result<Option<Vec<PathBuf>>, Problem> {
        let root = project_folder(self.first_path())?;
        if Config::load(&root)?.exclude.is_empty() {
            return Ok(None);
        }
        let found = Search {
            root: &root,
            kinds: &self.kinds,
            command: None,
            results: &[],
            heeds_commands: false,
            names: self.names,
        }
        .find()?;
        let of_kind = found.suites.into_iter().filter(|suite| suite.kind == kind);
        let manifests: Vec<PathBuf> = of_kind.flat_map(|suite| suite.manifests).collect();
        if manifests.is_empty() {
            let message = format!("no {kind} project with tests is left in {}", root.display());
            return Err(Problem::new(ProblemKind::Setup, message)
                .with_hint("check `exclude` in testrig.toml"));
        }
        Ok(Some(manifests))
    }

    pub(crate) fn last_failures(&self) -> LastFailures {
        LastFailures::of(&self.paths)
    }

    pub(crate) fn stops_early(&self) -> bool {
        self.policy.fail_fast
    }

    fn first_path(&self) -> &Path {
        self.paths.first().map_or(Path::new("."), PathBuf::as_path)
    }

    /// None if the search fails. A run searches again, and reports why.
    fn suites(&self) -> Vec<Suite> {
        self.find().map(|(_, found)| found.suites).unwrap_or_default()
    }

    /// The real path of the root, and what lies under it.
    fn find(&self) -> Result<(PathBuf, Found), Problem> {
        let first = self.first_path();
        let only = |suite: Suite| Found { suites: vec![suite], ..Found::default() };
        match &self.source {
            Source::Given { suite, .. } => {
                // The runner says best what is wrong with a path that does not exist.
                let path = files::canonical(first).unwrap_or_else(|_| first.to_owned());
                let config = Config::nearest(&path)?.map(|(_, config)| config).unwrap_or_default();
                let timeout = Config::load(&path)?.timeout.or(config.timeout);
                Ok((path, only(Suite { timeout, ..suite.clone() })))
            }
            Source::Found(suite) => Ok((project_folder(first)?, only(suite.clone()))),
            Source::Search => {
                let root = project_folder(first)?;
                let search = Search {
                    root: &root,
                    kinds: &self.kinds,
                    command: self.command.as_deref(),
                    results: &self.results,
                    heeds_commands: true,
                    names: self.names,
                };
                let mut found = search.find()?;
                if found.suites.is_empty() {
                    match &self.fallback {
                        Some(suite) => found
                            .suites
                            .push(Suite { timeout: Config::load(&root)?.timeout, ..suite.clone() }),
                        None => found.problems.insert(0, search.nothing_found(&found)),
                    }
                }
                Ok((root, found))
            }
        }
    }

    /// Finds the suites, passes on what is wrong with them, and calls `then` if there are any.
    fn with_schedule(
        &self,
        events: &mut dyn EventSink,
        then: impl FnOnce(&Schedule<'_>, &mut dyn EventSink),
    ) {
        let (root, found) = match self.find() {
            Ok(found) => found,
            Err(problem) => return events.emit(problem.into()),
        };
        for problem in found.problems {
            events.emit(problem.into());
        }
        if found.suites.is_empty() {
            return;
        }
        let runners = found.suites.iter().map(|suite| suite.runner.clone()).collect();
        *self.last_runners.lock().unwrap_or_else(PoisonError::into_inner) = runners;
        let schedule = Schedule {
            root: &root,
            suites: &found.suites,
            others: &found.others,
            will_retry: self.policy.retries > 0,
        };
        then(&schedule, events);
    }

    /// Whether every suite has a capability.
    fn all_can(&self, can: impl Fn(&dyn Runner) -> bool) -> bool {
        let suites = self.suites();
        !suites.is_empty() && suites.iter().all(|suite| suite.only_wraps || can(&*suite.runner))
    }
}

impl Runner for Orchestrator {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        if !self.remembers_failures {
            return self.with_schedule(events, |schedule, events| {
                self.policy.run(schedule, request, events)
            });
        }
        let mut outcomes = Outcomes::default();
        let mut noting = |event: Event| {
            outcomes.note(&event);
            events.emit(event);
        };
        self.with_schedule(&mut noting, |schedule, events| {
            self.policy.run(schedule, request, events)
        });

        let is_partial = matches!(self.source, Source::Given { is_partial: true, .. })
            || self.command.is_some()
            || self.policy.fail_fast;
        let is_one_of_several = matches!(self.source, Source::Found(_));
        // It is read only now, since another run may have changed it meanwhile.
        if let Err(error) =
            self.last_failures().record(&outcomes, request, is_partial, is_one_of_several)
        {
            events.emit(Event::warning(format!("cannot save which tests failed: {error}")));
        }
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.with_schedule(events, |schedule, events| {
            let Some(base) = &request.ranges_from else { return schedule.list(request, events) };
            let mut ranges = Ranges::new(base, &self.kinds);
            schedule.list(request, &mut |mut event: Event| {
                if let Event::TestListed(test) = &mut event {
                    test.range = ranges.of(test);
                }
                events.emit(event);
            });
        });
    }

    fn can_select(&self) -> bool {
        self.all_can(|runner| runner.can_select())
    }

    fn can_list(&self) -> bool {
        self.all_can(|runner| runner.can_list())
    }

    fn can_cover(&self) -> bool {
        self.all_can(|runner| runner.can_cover())
    }

    fn can_follow_changes(&self) -> bool {
        self.all_can(|runner| runner.can_follow_changes())
    }

    fn can_debug(&self) -> bool {
        self.all_can(|runner| runner.can_debug())
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let runners = self.last_runners.lock().unwrap_or_else(PoisonError::into_inner);
        runners.iter().flat_map(|runner| runner.inputs()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hint_names_a_flag_only_for_a_caller_that_has_it() {
        let empty = tempfile::tempdir().unwrap();
        let hint_of =
            |orchestrator: Orchestrator| orchestrator.projects().problems.remove(0).hint.unwrap();
        let orchestrator = Orchestrator::new(empty.path());
        assert!(hint_of(orchestrator.clone()).contains("`command()`"));
        assert!(hint_of(orchestrator.option_names(OptionNames::FLAGS)).contains("--test-cmd"));
    }
}
