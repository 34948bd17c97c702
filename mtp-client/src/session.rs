//! Lists and runs one module, with as many launches as that takes.
//!
//! A *launch* is one process of the module, and mostly one is enough. More follow when a test
//! outlasts its limit, when the framework refuses or fails to match a selection, and when the launch
//! that runs cannot also list. The session decides on each launch, a [`route`] carries it out, and
//! the [`Ledger`] keeps count across all of them. What is left at the end is a [`ModuleSummary`].

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use testrig_files::shown;
use testrig_model::text::counted;
use testrig_model::{Event, Problem, ProblemKind};
use testrig_process::Scratch;

use crate::cache::Cache;
use crate::context::Context;
use crate::coverage::{self, Collector};
use crate::documents::cannot;
use crate::ending::{Fault, Phase, Stop, TOO_FEW_TESTS, ZERO_TESTS};
use crate::filter::Filter;
use crate::ledger::{Ledger, Rules};
use crate::module::settings::RunSettings;
use crate::module::{Module, Platform, StartInfo};
use crate::names::TestNode;
use crate::protocol::Purpose;
use crate::results::ResultsFolder;
use crate::route::{self, Launch};
use crate::traces::CrashReader;
use crate::update::Update;

/// With more classes to run again, naming them would outgrow a command line.
const MAX_NAMED_CLASSES: usize = 100;

const ALLOW_ZERO_TESTS: &str = "check its test attributes; if that is as it should be, add \
    `--ignore-exit-code 8` to its TestingPlatformCommandLineArguments";

pub(crate) struct Session<'a> {
    context: Context<'a>,
    pub(crate) module: &'a Module,
    pub(crate) ledger: Ledger<'a>,
}

/// What sets one launch apart from the plain one.
#[derive(Clone, Default)]
pub(crate) struct LaunchOptions<'a> {
    pub(crate) collector: Option<&'a Collector>,
    /// Keeps a run of everything to these classes, where the framework has a way.
    pub(crate) classes: BTreeSet<String>,
    /// Makes the module wait for a debugger, and is told the process that does.
    pub(crate) on_waiting: Option<&'a (dyn Fn(u32) + Sync)>,
}

/// What a call needs to know of a module once it is done.
#[derive(Default)]
pub(crate) struct ModuleSummary {
    /// The ids of the selection that it has.
    pub(crate) matched_ids: HashSet<String>,
    pub(crate) has_selected: bool,
    /// What to say if it should have had tests, and has none.
    pub(crate) no_tests_problem: Option<Problem>,
}

/// A module's last run of everything. It only steers the order of modules and the size of batches.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct LastRun {
    pub(crate) duration: Duration,
    tests: usize,
}

impl LastRun {
    pub(crate) fn of(module: &Module, cache: &Cache) -> Self {
        cache.load("run", &module.path().to_string_lossy()).unwrap_or_default()
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(context: Context<'a>, module: &'a Module) -> Self {
        let ledger = Ledger::new(module.namer(context.base), context.selector, context.events);
        Self { context, module, ledger }
    }

    /// Finds out how the module is started. Every launch needs what this returns.
    pub(crate) fn prepare(&mut self) -> Result<StartInfo, Problem> {
        let mut start = StartInfo::of(self.module, self.context)?;
        for warning in start.warnings.drain(..) {
            self.context.events.warn(warning);
        }
        let packages = self.module.packages();
        let filter = start.filter.as_deref().map(Filter::parse).transpose()?;
        let has_where = |settings: &RunSettings| !settings.get("NUnit.Where").is_empty();
        self.ledger.set_rules(Rules {
            // Older versions of this adapter filter only when they run everything.
            filter: filter.filter(|_| packages.is_nunit()),
            uids: start.arguments.take("--filter-uid"),
            has_hidden_filter: packages.is_nunit()
                && start.settings.as_ref().is_some_and(has_where),
            has_false_starts: self.module.platform == Some(Platform::Mtp)
                && packages.is_before("xunit.v3.common", 4, 0),
            test_timeout: self.context.options.test_timeout,
        });
        Ok(start)
    }

    /// Reports the selected tests.
    pub(crate) async fn list(mut self) -> ModuleSummary {
        let listed = match self.prepare() {
            Ok(start) => self.list_or_recall(&start).await,
            Err(problem) => Err(problem.into()),
        };
        for test in self.ledger.selected() {
            self.context.events.emit(Event::TestListed(Box::new(test.clone())));
        }
        if listed.is_ok() && self.ledger.count() == 0 {
            self.context.events.warn(self.no_tests_message());
        }
        self.close(listed.err().as_ref())
    }

    /// Fills the ledger from the cache if nothing has changed. A run never comes this way.
    async fn list_or_recall(&mut self, start: &StartInfo) -> Result<(), Fault> {
        let cache = self.context.cache;
        let file = self.module.path().to_string_lossy();
        let key = self.listing_key(start);
        if let Some((cached_key, tests)) = cache.load::<(String, Vec<TestNode>)>("tests", &file)
            && Some(cached_key) == key
        {
            for test in tests {
                self.ledger.update(Update::Listed(test));
            }
            self.ledger.end_listing();
            return Ok(());
        }
        self.ledger.listing = Some(Vec::new());
        self.launch(start, Purpose::List, LaunchOptions::default()).await?;
        if let Some(key) = key
            && self.ledger.errors().is_empty()
        {
            cache.save("tests", &file, &(key, self.ledger.listing.take()));
        }
        Ok(())
    }

    /// A text that differs whenever the listing may. `None` if that cannot be told.
    fn listing_key(&self, start: &StartInfo) -> Option<String> {
        // An argument may name a file that no stamp follows.
        if !self.context.options.arguments.is_empty() {
            return None;
        }
        let of_build = self.module.listing_key.as_ref()?;
        Some(crate::cache::digest(format!("{of_build} {start:?}")))
    }

    /// Runs the selected tests.
    pub(crate) async fn run(mut self) -> ModuleSummary {
        let Context { selector, cache, .. } = self.context;
        let started = Instant::now();
        let start = match self.prepare() {
            Ok(start) => start,
            Err(problem) => return self.close(Some(&problem.into())),
        };
        let collector = self.collector();
        let launch_options =
            LaunchOptions { collector: collector.as_ref(), ..LaunchOptions::default() };
        let mut fault = self.run_selection(&start, launch_options).await.err();

        if let Some(fault) = &mut fault {
            self.examine(&start, fault).await;
        }
        self.ledger.account_for_missing(fault.as_ref());
        let mut summary = self.close(fault.as_ref());
        if fault.is_none() && self.ledger.errors().is_empty() {
            summary.no_tests_problem = self.check_count(&start);
        }
        if fault.is_none() && selector.is_everything() {
            let last = LastRun { duration: started.elapsed(), tests: self.ledger.count() };
            cache.save("run", &self.module.path().to_string_lossy(), &last);
        }
        summary
    }

    /// The coverage collector to turn on, if the request asks for one and the module has one.
    fn collector(&self) -> Option<Collector> {
        if !self.context.request.coverage {
            return None;
        }
        match Collector::of(self.module) {
            Ok(collector) => Some(collector),
            Err(package) => {
                let name = self.ledger.namer.label();
                self.context
                    .events
                    .warn(format!("{name} gives no coverage: add the package {package}"));
                None
            }
        }
    }

    async fn run_selection(
        &mut self,
        start: &StartInfo,
        launch_options: LaunchOptions<'_>,
    ) -> Result<(), Fault> {
        let Context { selector, options, .. } = self.context;
        let is_vstest = self.module.platform == Some(Platform::VsTest);
        let purpose = if is_vstest && selector.is_everything() && options.test_timeout.is_none() {
            // A listing would cost a second test host, and VSTest tells of each test as it starts.
            Purpose::Run
        } else if start.arguments.has_options_for_runs() {
            // A launch that writes reports crashes if it ends without having run anything.
            self.launch(start, Purpose::List, LaunchOptions::default()).await?;
            if !self.ledger.has_selected() {
                return Ok(());
            }
            Purpose::Run
        } else {
            Purpose::ListAndRun
        };
        let mut ran = self.launch_until_done(start, purpose, &launch_options).await;
        // The platform does not promise to take a second request in one launch.
        if purpose == Purpose::ListAndRun && self.was_refused(&ran) {
            ran = self.launch_until_done(start, Purpose::Run, &launch_options).await;
        }

        let may_be_mismatch =
            !self.ledger.asks_for_everything() && (ran.is_ok() || self.was_refused(&ran));
        if may_be_mismatch && !self.ledger.unmatched().is_empty() {
            return self.run_unmatched(start, launch_options).await;
        }
        ran
    }

    /// Whether the module turned down the request to run, before any test.
    fn was_refused(&self, ran: &Result<(), Fault>) -> bool {
        ran.as_ref().is_err_and(Fault::is_refusal_to_run) && self.ledger.reported == 0
    }

    /// Runs the tests whose uids the framework did not know again, by running their whole classes.
    async fn run_unmatched(
        &mut self,
        start: &StartInfo,
        mut launch_options: LaunchOptions<'_>,
    ) -> Result<(), Fault> {
        let unmatched = self.ledger.unmatched();
        self.context.events.warn(format!(
            "{} did not match {} of the selection, so more were run; \
             only those selected are reported",
            self.ledger.namer.label(),
            counted(unmatched.len(), "test")
        ));
        // A suite starts with the assembly, which is no part of a class's name.
        launch_options.classes = unmatched.iter().map(|test| test.suite[1..].join(".")).collect();
        self.ledger.widen();
        self.launch_until_done(start, Purpose::Run, &launch_options).await
    }

    /// Nothing can stop one test alone. So when one outlasts its limit its process is killed, and a
    /// new one runs the rest.
    async fn launch_until_done(
        &mut self,
        start: &StartInfo,
        mut purpose: Purpose,
        launch_options: &LaunchOptions<'_>,
    ) -> Result<(), Fault> {
        loop {
            match self.launch(start, purpose, launch_options.clone()).await {
                Err(Fault { stop: Stop::TestsTimedOut(overdue, limit), traces, .. }) => {
                    let has_rest = self.ledger.time_out(&overdue, limit, &traces);
                    if !has_rest {
                        return Ok(());
                    }
                    purpose = Purpose::Run;
                }
                ended => return ended,
            }
        }
    }

    /// Finds out which tests a fault cost, and which of them caused it.
    async fn examine(&mut self, start: &StartInfo, fault: &mut Fault) {
        if fault.stop == Stop::HostDied {
            // VSTest passes on its host's last words as an error.
            let mut reader = CrashReader::default();
            for line in self.ledger.errors().iter().flat_map(|error| error.lines()) {
                reader.read_line(line);
            }
            fault.traces.extend(reader.finish());
        }
        // A run without a listing knows only the tests that it reached.
        if !self.ledger.has_listing()
            && fault.phase == Phase::Running
            && !self.context.is_cancelled()
            && let Err(fault) = self.launch(start, Purpose::List, LaunchOptions::default()).await
        {
            let name = self.ledger.namer.label();
            let words = fault.what_happened();
            self.context.events.warn(format!("{name} {words} while it listed what it had not run"));
        }
        if fault.stop.is_death() {
            self.ledger.blame(&fault.traces);
        }
    }

    /// Applies the platform's rules for too few tests, which its server mode leaves to the client.
    /// Returns the problem of a module that has no test at all.
    fn check_count(&self, start: &StartInfo) -> Option<Problem> {
        let Context { selector, events, .. } = self.context;
        let is_mtp = self.module.platform == Some(Platform::Mtp);
        // No shard runs enough by itself, and tests that are named are not meant to be many.
        let count = match selector.whole.shard {
            Some(_) => self.ledger.count(),
            None => self.ledger.executed,
        };
        if count < start.minimum_tests && !selector.names_tests() && !start.ignores(TOO_FEW_TESTS) {
            let message = format!(
                "{} ran {}, and --minimum-expected-tests asks for {} (exit code {TOO_FEW_TESTS})",
                self.ledger.namer.label(),
                counted(count, "test"),
                start.minimum_tests
            );
            events.emit(Problem::new(ProblemKind::RunFailed, message));
            return None;
        }
        if start.counts_skips_as_none
            && selector.is_everything()
            && self.ledger.count() > 0
            && self.ledger.executed == 0
        {
            let name = self.ledger.namer.label();
            let message =
                format!("{name} skipped all of its tests (exit code {ZERO_TESTS}: zero tests ran)");
            return Some(Problem::new(ProblemKind::RunFailed, message).with_hint(ALLOW_ZERO_TESTS));
        }
        if self.ledger.count() > 0 || !selector.is_whole_suite() {
            return None;
        }
        if start.may_be_empty {
            events.warn(self.no_tests_message());
            return None;
        }
        let mut message = self.no_tests_message();
        let mut hint = "check its test attributes and its adapter's package; if it is no test \
            project, set IsTestProject to false";
        if is_mtp {
            message += &format!(" (exit code {ZERO_TESTS}: zero tests ran)");
            hint = ALLOW_ZERO_TESTS;
        }
        Some(Problem::new(ProblemKind::RunFailed, message).with_hint(hint))
    }

    fn no_tests_message(&self) -> String {
        let name = self.ledger.namer.label();
        match &self.ledger.first_warning {
            Some(warning) => format!("{name} has no tests: {warning}"),
            None => format!("{name} has no tests"),
        }
    }

    /// Reports what went wrong outside the tests.
    pub(crate) fn close(&self, fault: Option<&Fault>) -> ModuleSummary {
        self.ledger.report_problems(fault, &self.context.options.terms);
        ModuleSummary {
            matched_ids: self.ledger.matched_ids(),
            has_selected: self.ledger.selected().next().is_some() || self.ledger.reported > 0,
            no_tests_problem: None,
        }
    }

    /// Starts the module once, and tells the ledger all that it says.
    pub(crate) async fn launch(
        &mut self,
        start: &StartInfo,
        purpose: Purpose,
        launch_options: LaunchOptions<'_>,
    ) -> Result<(), Fault> {
        let Context { base, options, events, cache, .. } = self.context;
        let module = self.module;
        let name = self.ledger.namer.label();
        let verb = if purpose == Purpose::List { "Listing" } else { "Running" };
        events.progress(&format!("{verb} {name}"));

        let start = self.adjusted(start, &launch_options);
        let on_waiting = launch_options.on_waiting;
        let collects = launch_options.collector.is_some();
        // The command line's report needs a second process, which would wait for a debugger too.
        let uses_command_line = module.uses_command_line(options) && on_waiting.is_none();
        let leaves_files_to_read = purpose != Purpose::List && (uses_command_line || collects);
        let results = ResultsFolder::new(&start.results_folder, leaves_files_to_read)?;
        let scratch = Scratch::new().map_err(|error| cannot("make a temporary folder", &error))?;
        let launch = Launch {
            context: self.context,
            module,
            start,
            purpose,
            uses_command_line,
            scratch: scratch.path(),
            results: &results,
            expected_tests: self.ledger.count().max(LastRun::of(module, cache).tests),
            on_waiting,
            collects,
        };
        let ended = route::carry_out(launch, &mut self.ledger).await;

        let ran_to_end = match &ended {
            Ok(()) => true,
            Err(fault) => fault.stop == Stop::CoverageTooLow,
        };
        if collects && ran_to_end && self.ledger.reported > 0 {
            coverage::collect(&results, &name, base, events);
        }
        self.announce_files(&results, ended.is_err());
        ended
    }

    /// `start`, with what sets this launch apart.
    fn adjusted(&self, start: &StartInfo, launch_options: &LaunchOptions<'_>) -> StartInfo {
        let mut start = start.clone();
        if let Some(collector) = launch_options.collector {
            collector.turn_on(&mut start);
        }
        narrow(self.module, &launch_options.classes, &mut start);
        // In design mode NUnit takes any name, but ignores a filter and runs every test.
        if self.module.packages().is_nunit()
            && start.filter.is_some()
            && self.ledger.asks_for_everything()
            && let Some(settings) = &mut start.settings
        {
            settings.set("RunConfiguration.DesignMode", "false");
        }
        start
    }

    /// Names the reports, attachments and dumps that a launch has left for the user.
    fn announce_files(&mut self, results: &ResultsFolder, has_fault: bool) {
        let mut files: BTreeSet<PathBuf> =
            self.ledger.artifacts.drain(..).map(Into::into).collect();
        if has_fault {
            files.extend(results.dumps());
        }
        // What testrig has read for itself is gone by now.
        files.retain(|file| file.exists());
        // TUnit writes a page of its own unasked.
        if self.module.packages().has("TUnit.Engine") {
            files.retain(|file| !file.to_string_lossy().ends_with("-report.html"));
        }
        let name = self.ledger.namer.label();
        for file in &files {
            self.context.events.warn(format!("{name} wrote {}", shown(file, self.context.base)));
        }
    }
}

/// Keeps a run of everything to `classes`, where the framework has a way.
fn narrow(module: &Module, classes: &BTreeSet<String>, start: &mut StartInfo) {
    // Any other character would need escaping, which each framework does in its own way.
    let is_plain = |class: &String| {
        !class.is_empty() && class.chars().all(|c| c.is_alphanumeric() || "._+".contains(c))
    };
    if classes.is_empty()
        || classes.len() > MAX_NAMED_CLASSES
        || !classes.iter().all(is_plain)
        || start.arguments.has_filter()
    {
        return;
    }
    let conditions: Vec<_> =
        classes.iter().map(|class| format!("FullyQualifiedName~{class}")).collect();
    let filter = conditions.join("|");
    if module.platform == Some(Platform::VsTest) {
        start.add_filter(&filter);
    } else if module.packages().is_xunit() {
        start.arguments.add(["--filter-class"]);
        start.arguments.add(classes);
    } else if module.packages().is_bridged() {
        start.arguments.add(["--filter", &filter]);
        start.add_filter(&filter);
    }
}
