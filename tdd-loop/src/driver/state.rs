//! What a loop keeps between two cycles.
//!
//! Each loop has its own count and its own baseline. What was seen red is about the work tree, so
//! the command line's loop and every conversation's share it, in a file beside theirs. A loop with
//! a state file of its own keeps everything in that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use testrig_guard::RedTests;

use super::baseline::Baseline;
use super::home::Home;
use super::stored::{self, Stored};
use super::{LoopError, Round, head};
use crate::History;
use crate::history::Red;

/// Version 1 had no baseline, kept its red tests under that name, and shared nothing.
const VERSION: u64 = 2;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct State {
    version: u64,
    pub(super) history: History,
    pub(super) rounds: Vec<Round>,
    #[serde(alias = "baseline")]
    pub(super) red_tests: RedTests,
    /// `None` until the work has begun.
    #[serde(default, rename = "start")]
    pub(super) baseline: Option<Baseline>,
    /// The commit that was checked out at the last call.
    #[serde(default)]
    head: Option<String>,
    #[serde(default)]
    pub(super) passed: Passed,
    /// The new expectations that were seen red.
    #[serde(skip)]
    pub(super) earned: BTreeSet<String>,
}

/// The tests that have passed under one command and pattern.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Passed {
    pub(super) selection: String,
    /// The name of each, by its id.
    pub(super) tests: BTreeMap<String, String>,
}

/// What the command line's loop and those of all conversations have in common.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Shared {
    version: u64,
    reds: Vec<Red>,
    red_tests: RedTests,
    head: Option<String>,
    earned: BTreeSet<String>,
}

/// The baseline of the latest start hook or approval, for a loop that begins later.
#[derive(Serialize, Deserialize)]
struct Latest {
    version: u64,
    baseline: Baseline,
}

impl State {
    /// The stored state, or a fresh one. A warning says if what was stored could not be used.
    pub(super) fn load(home: &Home, head: Option<&str>) -> Result<(Self, Vec<String>), LoopError> {
        let mut warnings = Vec::new();
        let mut state: Self = load_or_set_aside(&home.state, home, &mut warnings)?;
        // What was red on other history says nothing of this, so the loop starts afresh.
        if let Some(commit) = head::other_history(&home.project, state.head.as_deref(), head) {
            state = Self { baseline: Some(Baseline::of_commit(&commit)), ..Self::default() };
        }
        state.head = head.map(str::to_owned);
        if let Some(path) = home.shared() {
            let shared: Shared = load_or_set_aside(&path, home, &mut warnings)?;
            if head::other_history(&home.project, shared.head.as_deref(), head).is_none() {
                state.history.reds.extend(shared.reds);
                state.red_tests.append(shared.red_tests);
                state.earned = shared.earned;
            }
        }
        Ok((state, warnings))
    }

    /// The state of another loop of the project, without what it shares. `None` if it has none.
    pub(super) fn of_other(home: &Home) -> Result<Option<Self>, LoopError> {
        Ok(stored::load(&home.state, VERSION)?.value())
    }

    pub(super) fn save(mut self, home: &Home) -> Result<(), LoopError> {
        self.save_shared(home)?;
        self.save_own(home)
    }

    pub(super) fn save_own(mut self, home: &Home) -> Result<(), LoopError> {
        self.version = VERSION;
        stored::save(&home.state, &self, "save the loop's state to")
    }

    fn save_shared(&mut self, home: &Home) -> Result<(), LoopError> {
        let Some(path) = home.shared() else { return Ok(()) };
        let shared = Shared {
            version: VERSION,
            reds: std::mem::take(&mut self.history.reds),
            red_tests: std::mem::take(&mut self.red_tests),
            head: self.head.clone(),
            earned: std::mem::take(&mut self.earned),
        };
        if shared.reds.is_empty() && shared.red_tests.is_empty() && shared.earned.is_empty() {
            return stored::remove(&path);
        }
        stored::save(&path, &shared, "save the loop's state to")
    }

    /// Ends the loop after GREEN. A conversation goes on, and keeps its baseline.
    pub(super) fn end(mut self, home: &Home) -> Result<(), LoopError> {
        self.red_tests = RedTests::default();
        self.rounds.clear();
        if home.is_conversation {
            return self.save(home);
        }
        self.save_shared(home)?;
        stored::remove(&home.state)
    }

    /// Forgets the loop. A file that is no state of ours is set aside first.
    pub(super) fn reset(home: &Home) -> Result<Option<String>, LoopError> {
        let warning = match stored::load::<Self>(&home.state, VERSION) {
            Ok(Stored::Value(_) | Stored::Nothing) => None,
            Ok(Stored::Damaged(_)) | Err(LoopError::TooNew { .. }) => Some(format!(
                "{} was no state of this testrig; a copy is in {}",
                home.state.display(),
                home.set_aside(&home.state)?.display()
            )),
            Err(error) => return Err(error),
        };
        stored::remove(&home.state)?;
        if let Some(shared) = home.shared() {
            stored::remove(&shared)?;
        }
        Ok(warning)
    }

    /// Whether its last verdict was that tests had been tampered with, and nobody has approved it.
    pub(super) fn is_tampered(&self) -> bool {
        self.rounds
            .last()
            .is_some_and(|last| last.decision.is_tampered() && last.accepted.is_empty())
    }
}

fn load_or_set_aside<T>(
    path: &Path,
    home: &Home,
    warnings: &mut Vec<String>,
) -> Result<T, LoopError>
where
    T: Default + serde::de::DeserializeOwned,
{
    match stored::load(path, VERSION)? {
        Stored::Value(value) => return Ok(value),
        Stored::Nothing => {}
        Stored::Damaged(cause) => warnings.push(format!(
            "the state in {} is corrupt ({cause}), so a fresh loop starts; a copy is in {}",
            path.display(),
            home.set_aside(path)?.display()
        )),
    }
    Ok(T::default())
}

pub(super) fn save_latest(home: &Home, baseline: &Baseline) -> Result<(), LoopError> {
    // Outside git nothing would ever show it to be out of date.
    if baseline.commit.is_none() {
        return Ok(());
    }
    let latest = Latest { version: VERSION, baseline: baseline.clone() };
    stored::save(&home.latest_baseline(), &latest, "save the baseline to")
}

/// The baseline that a loop begins with, if there is one from before its first cycle.
pub(super) fn first_baseline(
    home: &Home,
    head: Option<&str>,
) -> Result<Option<Baseline>, LoopError> {
    let Some(head) = head else { return Ok(None) };
    let latest = stored::load::<Latest>(&home.latest_baseline(), VERSION)?.value();
    let latest = latest
        .map(|latest| latest.baseline)
        .filter(|baseline| baseline.commit.as_deref() == Some(head));
    Ok(Some(latest.unwrap_or_else(|| Baseline::of_commit(head))))
}
