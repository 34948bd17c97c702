//! One cycle, from the stored state to the stored state.

use std::path::Path;
use std::time::SystemTime;

use testrig_files::Listing;
use testrig_guard::{RedRun, Sources};
use testrig_model::{Event, EventSink, ProblemKind, Run, RunRequest, Runner};

use super::home::{self, Home};
use super::state::{self, State};
use super::{ClosingReport, Cycle, LoopError, Round, log};
use crate::fingerprint::Noise;
use crate::fingerprint::place::Places;
use crate::observation::{Colour, Context};
use crate::{Limits, Observation, Tampering, Verdict, judge};

const LISTING_FILE: &str = "files";

pub(super) struct Step<'a> {
    pub(super) project: &'a Path,
    pub(super) home: &'a Home,
    pub(super) limits: Limits,
    pub(super) tail_lines: usize,
    /// A loop that has stopped gets its full count again once a file has changed.
    pub(super) may_resume: bool,
    pub(super) request: &'a RunRequest,
}

impl Step<'_> {
    /// Fills `run` as the tests report, so that it is there even if the state cannot be saved.
    pub(super) fn take(
        &self,
        runner: &dyn Runner,
        run: &mut Run,
        events: &mut dyn EventSink,
    ) -> Result<Cycle, LoopError> {
        let mut emit = |event: Event| {
            events.emit(event.clone());
            run.record(event);
        };
        let (mut state, warning) = State::load(self.home)?;
        warning.into_iter().for_each(|message| emit(Event::warning(message)));
        let mut request = self.request.clone();
        let log = request
            .log
            .get_or_insert_with(|| self.home.log(state.history.cycles.saturating_add(1)))
            .clone();
        let started = SystemTime::now();
        runner.run(&request, &mut emit);
        if let Some(problem) =
            run.problems.iter().find(|problem| problem.kind == ProblemKind::Cancelled)
        {
            return Err(problem.clone().into());
        }

        let listing = Listing::take(self.project, started, &self.home.state);
        let sources = Sources::new(self.project, &listing);
        let changed_files = self.changed_files(&state, &listing);
        let has_stopped = state.rounds.last().is_some_and(|last| last.decision.reason.is_some());
        if self.may_resume && has_stopped && !changed_files.is_empty() {
            state.history.restart_count();
        }
        let noise = Noise::new(self.project, jiff::Timestamp::now().as_second());
        let tail = log::tail(&log, self.tail_lines);
        let seen = self.observe(run, &log, &noise, &state, &sources);
        let decision = judge(&state.history, &seen, self.limits);
        state.history.record(&seen, &decision);
        if seen.colour == Colour::Red {
            let red = RedRun {
                run,
                key_of: &|test| noise.key(test),
                has_pattern: self.pattern().is_some(),
            };
            run.warnings.extend(state.baseline.capture(&red, &sources));
        }

        let command = run.runner.iter().map(|runner| runner.command.as_str());
        let cycle = Cycle {
            decision,
            limits: self.limits,
            test_command: command
                .flat_map(|command| [Some(command), self.pattern()])
                .flatten()
                .collect::<Vec<_>>()
                .join(" "),
            signature: seen.signature,
            changed_files,
            log: log.exists().then_some(log),
            run: std::mem::take(run),
            tail,
            tail_lines: self.tail_lines,
        };
        match self.store(state, &cycle, &listing) {
            Ok(()) => Ok(cycle),
            Err(error) => {
                *run = cycle.run;
                Err(error)
            }
        }
    }

    fn pattern(&self) -> Option<&str> {
        self.request.pattern.as_deref().filter(|pattern| !pattern.is_empty())
    }

    fn changed_files(&self, state: &State, listing: &Listing) -> Vec<String> {
        let earlier =
            (!state.rounds.is_empty()).then(|| state::read(&self.home.folder.join(LISTING_FILE)));
        earlier.and_then(Result::ok).map(|text| listing.changes_since(&text)).unwrap_or_default()
    }

    fn observe(
        &self,
        run: &Run,
        log: &Path,
        noise: &Noise,
        state: &State,
        sources: &Sources<'_>,
    ) -> Observation {
        let of_log = || {
            let lines = log::both_ends(log);
            noise.of_output(lines.iter().map(String::as_str))
                + &Places::new(self.project).of_output(&lines)
        };
        let output = log.exists().then_some(&of_log as &dyn Fn() -> String);
        let places = Some(Places::new(self.project));
        let mut seen = Observation::in_context(
            run,
            Context { noise, places, pattern: self.pattern(), output },
        );
        let findings = state.baseline.check(Some(run), sources);
        seen.tampering = findings.changes.into_iter().map(Tampering::from).collect();
        seen.moved = findings.moved;
        seen
    }

    /// The state goes first: the rest only describes it, and is written again by the next cycle.
    fn store(&self, mut state: State, cycle: &Cycle, listing: &Listing) -> Result<(), LoopError> {
        state.rounds.push(Round::of(cycle));
        match cycle.decision.verdict {
            Verdict::SetupError => {}
            Verdict::Green => State::remove(self.home)?,
            _ => {
                state.save(self.home)?;
                let path = self.home.folder.join(LISTING_FILE);
                home::replace(&path, listing.to_text().as_bytes())
                    .map_err(LoopError::file("write", &path))?;
            }
        }
        ClosingReport::new(state.rounds, cycle, &self.home.state).save(&self.home.folder)
    }
}
