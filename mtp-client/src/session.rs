//! Lists and runs one module, with as many launches as that takes.
//!
//! Mostly that is one. More follow when a test outlasts its limit, when the framework refuses or
//! fails to match a selection, and when the launch that runs cannot also list.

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
use crate::module::settings::Settings;
use crate::module::{Module, Platform, Start};
use crate::names::Described;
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
pub(crate) struct Extras<'a> {
    pub(crate) collector: Option<&'a Collector>,
    /// Keeps a run of everything to these classes, where the framework has a way.
    pub(crate) classes: BTreeSet<String>,
    pub(crate) on_waiting: Option<&'a (dyn Fn(u32) + Sync)>,
}

/// What a call needs to know of a module once it is done.
#[derive(Default)]
pub(crate) struct Tally {
    /// The ids of the selection that it has.
    pub(crate) matched_ids: HashSet<String>,
    pub(crate) has_selected: bool,
    /// What to say if it should have had tests, and has none.
    pub(crate) emptiness: Option<Problem>,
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
    pub(crate) fn prepare(&mut self) -> Result<Start, Problem> {
        let mut start = Start::of(self.module, self.context)?;
        for warning in start.warnings.drain(..) {
            self.context.events.warn(warning);
        }
        let packages = self.module.packages();
        let filter = start.filter.as_deref().map(Filter::parse).transpose()?;
        let has_where = |settings: &Settings| !settings.get("NUnit.Where").is_empty();
        self.ledger.follow(Rules {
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
    pub(crate) async fn list(mut self) -> Tally {
        let listed = match self.prepare() {
            Ok(start) => self.list_or_recall(&start).await,
            Err(problem) => Err(problem.into()),
        };
        for test in self.ledger.selected() {
            self.context.events.emit(Event::TestListed(Box::new(test.clone())));
        }
        if listed.is_ok() && self.ledger.count() == 0 {
            self.context.events.warn(self.has_no_tests());
        }
        self.close(listed.err().as_ref())
    }

    async fn list_or_recall(&mut self, start: &Start) -> Result<(), Fault> {
        let Context { cache, options, .. } = self.context;
        let file = self.module.path().to_string_lossy();
        // An argument may name a file that no stamp follows.
        let of_build = self.module.listing_key.as_ref().filter(|_| options.arguments.is_empty());
        let key = of_build.map(|key| crate::cache::digest(format!("{key} {start:?}")));
        if let Some((found, tests)) = cache.load::<(String, Vec<Described>)>("tests", &file)
            && Some(found) == key
        {
            for test in tests {
                self.ledger.update(Update::Listed(test));
            }
            self.ledger.end_listing();
            return Ok(());
        }
        self.ledger.listing = Some(Vec::new());
        self.launch(start, Purpose::List, Extras::default()).await?;
        if let Some(key) = key.filter(|_| self.ledger.errors().is_empty()) {
            cache.save("tests", &file, &(key, self.ledger.listing.take()));
        }
        Ok(())
    }

    /// Runs the selected tests.
    pub(crate) async fn run(mut self) -> Tally {
        let Context { selector, cache, .. } = self.context;
        let started = Instant::now();
        let start = match self.prepare() {
            Ok(start) => start,
            Err(problem) => return self.close(Some(&problem.into())),
        };
        let collector = self.collector();
        let extras = Extras { collector: collector.as_ref(), ..Extras::default() };
        let mut fault = self.run_selection(&start, extras).await.err();

        if let Some(fault) = &mut fault {
            self.examine(&start, fault).await;
        }
        self.ledger.account_for_missing(fault.as_ref());
        let mut tally = self.close(fault.as_ref());
        if fault.is_none() && self.ledger.errors().is_empty() {
            tally.emptiness = self.check_count(&start);
        }
        if fault.is_none() && selector.is_everything() {
            let last = LastRun { duration: started.elapsed(), tests: self.ledger.count() };
            cache.save("run", &self.module.path().to_string_lossy(), &last);
        }
        tally
    }

    fn collector(&self) -> Option<Collector> {
        if !self.context.request.coverage {
            return None;
        }
        let warn = |package: &&str| {
            let name = self.ledger.namer.label();
            self.context
                .events
                .warn(format!("{name} gives no coverage: add the package {package}"));
        };
        Collector::of(self.module).inspect_err(warn).ok()
    }

    async fn run_selection(&mut self, start: &Start, extras: Extras<'_>) -> Result<(), Fault> {
        let Context { selector, options, events, .. } = self.context;
        let is_vstest = self.module.platform == Some(Platform::VsTest);
        let purpose = if is_vstest && selector.is_everything() && options.test_timeout.is_none() {
            // A listing would cost a second test host, and VSTest tells of each test as it starts.
            Purpose::Run
        } else if start.arguments.has_options_for_runs() {
            // A launch that writes reports crashes if it ends without having run anything.
            self.launch(start, Purpose::List, Extras::default()).await?;
            if !self.ledger.has_selected() {
                return Ok(());
            }
            Purpose::Run
        } else {
            Purpose::ListAndRun
        };
        let mut ran = self.launch_until_done(start, purpose, &extras).await;
        let was_refused = |ran: &Result<(), Fault>, ledger: &Ledger<'_>| {
            ran.as_ref().is_err_and(Fault::is_refusal_to_run) && ledger.reported == 0
        };
        // The platform does not promise to take a second request.
        if purpose == Purpose::ListAndRun && was_refused(&ran, &self.ledger) {
            ran = self.launch_until_done(start, Purpose::Run, &extras).await;
        }

        let unmatched = self.ledger.unmatched().count();
        let was_by_name = !self.ledger.asks_for_everything();
        if unmatched > 0 && was_by_name && (ran.is_ok() || was_refused(&ran, &self.ledger)) {
            events.warn(format!(
                "{} did not match {} of the selection, so more were run; \
                 only those selected are reported",
                self.ledger.namer.label(),
                counted(unmatched, "test")
            ));
            let classes = self.ledger.unmatched().map(|test| test.suite[1..].join(".")).collect();
            self.ledger.widen();
            ran = self.launch_until_done(start, Purpose::Run, &Extras { classes, ..extras }).await;
        }
        ran
    }

    /// Nothing can stop one test alone. So when one outlasts its limit its process is killed, and a
    /// new one runs the rest.
    async fn launch_until_done(
        &mut self,
        start: &Start,
        mut purpose: Purpose,
        extras: &Extras<'_>,
    ) -> Result<(), Fault> {
        loop {
            match self.launch(start, purpose, extras.clone()).await {
                Err(Fault { stop: Stop::TestsTimedOut(rows, limit), traces, .. }) => {
                    if !self.ledger.time_out(&rows, limit, &traces) {
                        return Ok(());
                    }
                    purpose = Purpose::Run;
                }
                ended => return ended,
            }
        }
    }

    /// Finds out which tests a fault cost, and which of them caused it.
    async fn examine(&mut self, start: &Start, fault: &mut Fault) {
        if fault.stop == Stop::HostDied {
            // VSTest passes on its host's last words as an error.
            let mut reader = CrashReader::default();
            for line in self.ledger.errors().iter().flat_map(|error| error.lines()) {
                reader.read_line(line);
            }
            fault.traces.extend(reader.finish());
        }
        if !self.ledger.has_listing()
            && fault.phase == Phase::Running
            && !self.context.is_cancelled()
            && let Err(fault) = self.launch(start, Purpose::List, Extras::default()).await
        {
            let name = self.ledger.namer.label();
            let words = fault.words();
            self.context.events.warn(format!("{name} {words} while it listed what it had not run"));
        }
        if fault.stop.is_death() {
            self.ledger.blame(&fault.traces);
        }
    }

    /// Applies the platform's rules for too few tests, which its server mode leaves to the client.
    /// Returns the problem of a module that has no test at all.
    fn check_count(&self, start: &Start) -> Option<Problem> {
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
            events.warn(self.has_no_tests());
            return None;
        }
        let mut message = self.has_no_tests();
        let mut hint = "check its test attributes and its adapter's package; if it is no test \
            project, set IsTestProject to false";
        if is_mtp {
            message += &format!(" (exit code {ZERO_TESTS}: zero tests ran)");
            hint = ALLOW_ZERO_TESTS;
        }
        Some(Problem::new(ProblemKind::RunFailed, message).with_hint(hint))
    }

    fn has_no_tests(&self) -> String {
        let note = self.ledger.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        format!("{} has no tests{note}", self.ledger.namer.label())
    }

    /// Reports what went wrong outside the tests.
    pub(crate) fn close(&self, fault: Option<&Fault>) -> Tally {
        self.ledger.report_problems(fault);
        Tally {
            matched_ids: self.ledger.matched_ids(),
            has_selected: self.ledger.selected().next().is_some() || self.ledger.reported > 0,
            emptiness: None,
        }
    }

    pub(crate) async fn launch(
        &mut self,
        start: &Start,
        purpose: Purpose,
        extras: Extras<'_>,
    ) -> Result<(), Fault> {
        let Context { base, options, events, cache, .. } = self.context;
        let module = self.module;
        let name = self.ledger.namer.label();
        let verb = if purpose == Purpose::List { "Listing" } else { "Running" };
        events.progress(&format!("{verb} {name}"));

        let mut start = start.clone();
        if let Some(collector) = extras.collector {
            collector.turn_on(&mut start);
        }
        narrow(module, &extras.classes, &mut start);
        // In design mode NUnit takes any name, but ignores a filter and runs every test.
        if module.packages().is_nunit()
            && start.filter.is_some()
            && self.ledger.asks_for_everything()
            && let Some(settings) = &mut start.settings
        {
            settings.set("RunConfiguration.DesignMode", "false");
        }
        // The command line's report needs a second process, which would wait for a debugger too.
        let uses_command_line = module.uses_command_line(options) && extras.on_waiting.is_none();
        let is_read = purpose != Purpose::List && (uses_command_line || extras.collector.is_some());
        let results = ResultsFolder::new(&start.results_folder, is_read)?;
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
            on_waiting: extras.on_waiting,
            collects: extras.collector.is_some(),
        };
        let ended = route::go(launch, &mut self.ledger).await;

        let has_run = ended.as_ref().err().is_none_or(|fault| fault.stop == Stop::CoverageTooLow);
        if extras.collector.is_some() && has_run && self.ledger.reported > 0 {
            coverage::collect(&results, &name, base, events);
        }
        let mut files: BTreeSet<PathBuf> =
            self.ledger.artifacts.drain(..).map(Into::into).collect();
        if ended.is_err() {
            files.extend(results.dumps());
        }
        // What testrig has read for itself is gone by now. TUnit writes a page of its own unasked.
        files.retain(|file| file.exists());
        if module.packages().has("TUnit.Engine") {
            files.retain(|file| !file.to_string_lossy().ends_with("-report.html"));
        }
        for file in &files {
            events.warn(format!("{name} wrote {}", shown(file, base)));
        }
        ended
    }
}

/// Keeps a run of everything to `classes`, where the framework has a way.
fn narrow(module: &Module, classes: &BTreeSet<String>, start: &mut Start) {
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
