//! Lists and runs one module, with as many launches as that takes.

use std::collections::BTreeSet;
use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{Event, ListedTest, RunRequest, Selection};

use crate::Options;
use crate::build::Cache;
use crate::coverage::{self, Collector};
use crate::ending::Fault;
use crate::events::Events;
use crate::ledger::{Goal, Ledger};
use crate::module::{Module, Platform, Start};
use crate::route::{Launch, cannot};

/// With more classes to run again, naming them would outgrow a command line.
const MAX_NAMED_CLASSES: usize = 100;

/// What all modules of one call share.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) dotnet: &'a Path,
    pub(crate) base: &'a Path,
    pub(crate) options: &'a Options,
    pub(crate) request: &'a RunRequest,
    pub(crate) selection: &'a Selection,
    pub(crate) cache: &'a Cache,
    pub(crate) events: &'a Events,
}

pub(crate) struct Session<'a> {
    context: Context<'a>,
    pub(crate) module: &'a Module,
    pub(crate) ledger: Ledger<'a>,
}

/// What sets one launch apart from the plain one.
#[derive(Default)]
pub(crate) struct Extras<'a> {
    pub(crate) collector: Option<&'a Collector>,
    pub(crate) classes: BTreeSet<String>,
    pub(crate) on_waiting: Option<&'a (dyn Fn(u32) + Sync)>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(context: Context<'a>, module: &'a Module) -> Self {
        Self {
            context,
            module,
            ledger: Ledger::new(module.namer(context.base), context.selection, context.events),
        }
    }

    /// Reports the selected tests, and returns their ids.
    pub(crate) async fn list(mut self) -> Vec<String> {
        let listed = match self.remembered_listing() {
            Some(listing) => {
                self.ledger.expect(listing);
                Ok(())
            }
            None => self.launch(Goal::List, Extras::default()).await,
        };
        for test in self.ledger.selected() {
            self.context.events.emit(Event::TestListed(Box::new(test.clone())));
        }
        self.ledger.close(listed.err().as_ref())
    }

    /// Runs the selected tests, and returns their ids.
    pub(crate) async fn run(mut self) -> Vec<String> {
        let (Context { events, selection, request, .. }, name) =
            (self.context, self.ledger.namer.label());
        let collector = request.coverage.then(|| Collector::of(self.module)).and_then(|found| {
            let warn = |package: &&str| {
                events.warn(format!("{name} gives no coverage: add the package {package}"))
            };
            found.inspect_err(warn).ok()
        });
        let plain = || Extras { collector: collector.as_ref(), ..Extras::default() };

        // A run of everything sends no uid, so an earlier listing can say what to expect.
        let earlier = selection.is_everything().then(|| self.remembered_listing()).flatten();
        let goal = match earlier.filter(|listing| !listing.is_empty()) {
            Some(listing) => {
                self.ledger.expect(listing);
                Goal::Run
            }
            None => Goal::ListAndRun,
        };
        let mut ran = self.launch(goal, plain()).await;
        let was_refused = |ran: &Result<(), Fault>, ledger: &Ledger<'_>| {
            ran.as_ref().is_err_and(Fault::is_refusal_to_run) && !ledger.has_results()
        };
        // The platform does not promise to take a second request.
        if goal.lists() && was_refused(&ran, &self.ledger) {
            ran = self.launch(Goal::Run, plain()).await;
        }
        let missing = self.ledger.unmatched().count();
        if missing > 0
            && !selection.is_everything()
            && (ran.is_ok() || was_refused(&ran, &self.ledger))
        {
            events.warn(format!(
                "{name} did not match {} of the selection, so more were run; only those selected are reported",
                counted(missing, "test")
            ));
            let classes = self.ledger.unmatched().map(|test| test.suite[1..].join(".")).collect();
            self.ledger.widen();
            ran = self.launch(Goal::Run, Extras { classes, ..plain() }).await;
        }
        // xUnit says that an explicit test starts, and then nothing more of it.
        if ran.is_ok() && self.module.packages().is_xunit() {
            self.ledger.forget_starts();
        }
        let fault = ran.err();
        self.ledger.account_for_missing(fault.as_ref());
        self.ledger.close(fault.as_ref())
    }

    pub(crate) async fn launch(&mut self, goal: Goal, extras: Extras<'_>) -> Result<(), Fault> {
        let (Context { dotnet, base, options, request, events, .. }, module) =
            (self.context, self.module);
        let name = self.ledger.namer.label();
        events.progress(&format!(
            "{} {name}",
            if goal == Goal::List { "Listing" } else { "Running" }
        ));
        let mut start = Start::of(module, dotnet, options)?;
        start.warnings.drain(..).for_each(|warning| events.warn(warning));
        extras.collector.inspect(|collector| collector.turn_on(&mut start));
        if extras.on_waiting.is_some() {
            crate::debug::keep_to_one_process(&mut start, events);
        }
        let scratch = tempfile::Builder::new().prefix("testrig-").tempdir();
        let scratch = scratch.map_err(|error| cannot("make a temporary folder", &error))?;
        let launch = Launch {
            module,
            filter: narrow(module, &extras.classes, &mut start),
            start,
            // The command line's report needs a second process, which would wait for a debugger too.
            uses_command_line: module.uses_command_line(options) && extras.on_waiting.is_none(),
            scratch: scratch.path(),
            timeout: request.timeout,
            cancel: &request.cancel,
            events,
            on_waiting: extras.on_waiting,
            collects: extras.collector.is_some(),
        };
        let ended = launch.go(goal, &mut self.ledger).await;
        if goal.lists() && ended.is_ok() && self.ledger.is_clean() {
            self.listing_key()
                .inspect(|key| self.context.cache.keep_listing(module, key, self.ledger.listed()));
        }
        if extras.collector.is_some() && ended.is_ok() && self.ledger.has_results() {
            coverage::collect(&scratch.path().join("results"), &name, base, events);
        }
        ended
    }

    /// All that a listing depends on, if that is known.
    fn listing_key(&self) -> Option<String> {
        let Context { options, base, .. } = self.context;
        let Options { arguments, launch_profile, route, settings, .. } = options;
        let names_files = settings.is_some() || !arguments.is_empty();
        let fingerprint = self.module.fingerprint.as_ref().filter(|_| !names_files)?;
        Some(format!("{fingerprint} {route:?} {launch_profile:?} {}", base.display()))
    }

    fn remembered_listing(&self) -> Option<Vec<ListedTest>> {
        self.context.cache.listing(self.module, &self.listing_key()?)
    }
}

/// Keeps a run of everything to `classes`, where the framework has a way. For VSTest that is a
/// filter, which is returned.
fn narrow(module: &Module, classes: &BTreeSet<String>, start: &mut Start) -> Option<String> {
    let is_plain = |class: &String| {
        !class.is_empty() && class.chars().all(|c| c.is_alphanumeric() || "._+".contains(c))
    };
    let has_own_filter = start.arguments.iter().any(|it| it.starts_with("--filter"));
    if classes.is_empty()
        || classes.len() > MAX_NAMED_CLASSES
        || !classes.iter().all(is_plain)
        || has_own_filter
    {
        return None;
    }
    let filter =
        classes.iter().map(|it| format!("FullyQualifiedName~{it}")).collect::<Vec<_>>().join("|");
    match module.platform {
        Some(Platform::VsTest) => return Some(filter),
        _ if module.packages().is_xunit() => {
            start.add(["--filter-class".to_owned()].iter().chain(classes))
        }
        _ if module.packages().is_bridged() => start.add(["--filter", &filter]),
        _ => {}
    }
    None
}
