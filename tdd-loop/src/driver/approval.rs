//! What a person does: asks for the latest loop's report, and approves changes to the tests.
//!
//! An approval lists what the guard would hold against each loop, and then makes the present files
//! both the baseline and the form in which the red tests must pass.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use testrig_guard::RunEvidence;
use testrig_model::Cancel;

use super::baseline::Baseline;
use super::home::Home;
use super::project_files::ProjectFiles;
use super::state::{self, Passed, State};
use super::{ClosingReport, Loop, LoopError, closing, head};
use crate::Tampering;

impl Loop {
    /// The closing report of the project's latest loop, or of the one with this state file.
    ///
    /// # Errors
    ///
    /// If the project's folder or the report cannot be read.
    pub fn status(&self) -> Result<Option<ClosingReport>, LoopError> {
        ClosingReport::load(&self.latest_home()?.folder)
    }

    /// Approves the changes made so far to the tests, and returns them. The files as they are now
    /// become the baseline of that same loop, and of all that share their red tests with it. `None`
    /// if no loop is under way.
    ///
    /// # Errors
    ///
    /// If the state cannot be read or saved.
    pub fn accept(&self) -> Result<Option<Vec<Tampering>>, LoopError> {
        let latest = self.latest_home()?;
        let _lock = latest.lock(&Cancel::default(), &mut |_| ())?;
        // If git cannot be read, every file is kept, as outside a repository.
        let head = head::head(&latest.project).unwrap_or_default();
        let mut homes = vec![latest.clone()];
        homes.extend(latest.siblings().into_iter().filter(|home| home.state.is_file()));

        let files = ProjectFiles::at_rest(&latest);
        let mut accepted: Vec<Tampering> = Vec::new();
        let mut is_under_way = false;
        for home in &homes {
            let (state, _) = State::load(home, head.as_deref())?;
            // A conversation that is over keeps its baseline, and is not what the person means.
            let is_meant =
                home.folder == latest.folder || !home.is_conversation || state.is_tampered();
            if !state.rounds.is_empty() && is_meant {
                is_under_way = true;
                accepted.extend(self.changes_in(state, &files)?);
            }
        }
        if !is_under_way {
            return Ok(None);
        }
        let mut names = HashSet::new();
        accepted.retain(|change| names.insert(change.test.clone()));

        let baseline = Baseline::of_files(&files.disk, head.as_deref(), |_| false);
        state::save_latest(&latest, &baseline)?;
        for home in &homes {
            let (mut state, _) = State::load(home, head.as_deref())?;
            state.baseline = Some(baseline.clone());
            state.passed = Passed::default();
            state.history.reds.retain(|red| !names.contains(&red.key.id));
            files.inspect(&self.guard, |inspection| inspection.renew(&mut state.red_tests));
            if let Some(last) = state.rounds.last_mut() {
                last.accepted.extend(accepted.iter().map(|change| change.test.clone()));
            }
            let rounds = state.rounds.clone();
            state.save(home)?;
            let shows_approval =
                !accepted.is_empty() && home.folder == latest.folder && !rounds.is_empty();
            if let Some(mut report) = ClosingReport::load(&home.folder)?
                && shows_approval
            {
                report.rounds = rounds;
                report.next_step = "Run the loop again.".into();
                report.save(&home.folder)?;
            }
        }
        Ok(Some(accepted))
    }

    /// All that has been done to the tests of one loop, whether it stops the loop or not.
    fn changes_in(
        &self,
        mut state: State,
        files: &ProjectFiles,
    ) -> Result<Vec<Tampering>, LoopError> {
        files.inspect(&self.guard, |inspection| inspection.upgrade(&mut state.red_tests));
        let evidence = RunEvidence {
            run: None,
            has_pattern: false,
            passed_before: &BTreeMap::new(),
            earned: &state.earned,
        };
        let (findings, _) =
            files.inspect_against(&self.guard, state.baseline.as_ref(), |inspection| {
                inspection.check_all(&state.red_tests, evidence)
            });
        let mut changes: Vec<Tampering> =
            findings?.changes.into_iter().map(Tampering::from).collect();
        // Only a run shows that settings leave a test out.
        if let Some(last) = state.rounds.pop() {
            let of_the_run = last.decision.tampering.into_iter();
            changes.extend(of_the_run.filter(|change| !last.accepted.contains(&change.test)));
        }
        Ok(changes)
    }

    /// A person asks after a hook's loop too, and does not know its conversation's id.
    fn latest_home(&self) -> Result<Home, LoopError> {
        let named = self.home()?;
        let written = |folder: &Path| {
            folder.join(closing::FILE_NAME).metadata().and_then(|metadata| metadata.modified()).ok()
        };
        let latest = named.all_folders().into_iter().max_by_key(|folder| written(folder));
        let Some(folder) =
            latest.filter(|folder| self.state_file.is_none() && *folder != named.folder)
        else {
            return Ok(named);
        };
        Ok(match ClosingReport::load(&folder)? {
            Some(report) => named.other(folder, Some(report.state_file)),
            None => named,
        })
    }
}
