//! The loop as the start and stop hooks of a coding agent.
//!
//! The start hook records the baseline, before the agent's first edit. The stop hook runs a cycle
//! if the turn changed a file, and answers before the agent would give up on it.

mod conversation;
mod input;
mod reply;

use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use testrig_model::{Cancel, CancelReason, RunRequest, Runner};

use self::conversation::Conversation;
use self::input::HookEvent;
pub use self::input::{Agent, HookInput};
pub use self::reply::HookReply;
use super::baseline::Baseline;
use super::home::Home;
use super::project_files::ProjectFiles;
use super::state::{self, State};
use super::{Loop, LoopError, head, stored};
use crate::caller::Setting;
use crate::{Config, Limits};

/// The shares of the agent's time limit at which the tests time out, and at which all else does.
const FOR_TESTS: f64 = 0.8;
const FOR_ALL: f64 = 0.93;
const CONVERSATION_FILE: &str = "conversation.json";

impl Loop {
    /// Answers an agent's hook. At the start of a conversation it records the baseline. At a stop
    /// it runs a cycle of the conversation's own loop: red tests keep the agent working, and so,
    /// once, do tests that were tampered with. Anything else that is not well goes to the person.
    pub fn stop_hook(
        &self,
        input: &HookInput,
        runner: &dyn Runner,
        request: &RunRequest,
    ) -> HookReply {
        let agent = input.agent();
        let event = input.event();
        if event == HookEvent::Other || (event == HookEvent::Stop && input.is_pause()) {
            return HookReply::default();
        }
        let limit = self.hook_time_limit.unwrap_or(agent.time_limit());
        let mut driver = self.clone();
        driver.session = Some(input.conversation().to_owned());
        let mut request = request.clone();
        request.cancel = request.cancel.child();

        let (reply, is_late) =
            with_deadline(limit.mul_f64(FOR_ALL), &request.cancel.clone(), || {
                let home = driver.home()?;
                let _lock = home.lock(&request.cancel, &mut |_| ())?;
                home.prune();
                match event {
                    HookEvent::Start => {
                        driver.start(&home, &request).map(|()| HookReply::default())
                    }
                    _ => driver.stop(&home, input, runner, &mut request, limit),
                }
            });
        if is_late {
            let setting = self.caller.name_of(Setting::HookTimeLimit);
            let seconds = limit.as_secs_f64();
            let text = format!(
                "the tests were not judged within the hook's {seconds} s, so nothing is known of them. \
                 Give the hook more time in the agent's settings, and as much with {setting}."
            );
            return HookReply::tell(agent, &text);
        }
        reply.unwrap_or_else(|error| {
            let problem = self.problem(error);
            let hint = problem.hint.map(|hint| format!("; {hint}")).unwrap_or_default();
            HookReply::tell(
                agent,
                &format!("SETUP_ERROR: {}{hint}.", super::text::value(&problem.message)),
            )
        })
    }

    /// Records the baseline of a conversation that begins.
    fn start(&self, home: &Home, request: &RunRequest) -> Result<(), LoopError> {
        // If git cannot be read, every file is kept, as outside a repository.
        let head = head::head(&home.project).unwrap_or_default();
        let (mut state, _) = State::load(home, head.as_deref())?;
        // A conversation that is resumed or compacted starts again, and is the same work.
        if state.baseline.is_some() {
            return Ok(());
        }
        let files = ProjectFiles::at_rest(home);
        let baseline = Baseline::of_files(&files.disk, head.as_deref(), |_| false);

        // What a person did to a red test before this conversation is not its agent's doing. A
        // finding that has already stopped a loop stands until it is undone or approved.
        if !state.red_tests.is_empty() && !may_have_stopped_another_loop(home) {
            let guard = self.guard.clone().cancel(&request.cancel);
            let findings =
                files.inspect(&guard, |inspection| inspection.check_red(&state.red_tests, None))?;

            let changed = findings.changes.iter().map(|change| change.test.as_str());
            let changed: HashSet<&str> =
                changed.chain(findings.excused.iter().map(|key| key.id.as_str())).collect();
            state.red_tests.forget(&changed);
            state.history.reds.retain(|red| !changed.contains(red.key.id.as_str()));
        }
        state::save_latest(home, &baseline)?;
        state.baseline = Some(baseline);
        state.save(home)?;
        files.save_listing(home)
    }

    /// Runs a cycle if the turn changed a file, and says what the agent or the person is to hear.
    fn stop(
        &mut self,
        home: &Home,
        input: &HookInput,
        runner: &dyn Runner,
        request: &mut RunRequest,
        limit: Duration,
    ) -> Result<HookReply, LoopError> {
        let agent = input.agent();
        let path = home.folder.join(CONVERSATION_FILE);
        // Without this file the agent is at worst told something twice.
        let mut conversation: Conversation =
            stored::load(&path, u64::MAX)?.value().unwrap_or_default();
        let is_repeat = input.is_repeat().unwrap_or(conversation.has_just_blocked());
        // A repeat is part of the turn that was blocked, and that turn changed files.
        let is_unchanged = !is_repeat
            && home.listing().exists()
            && ProjectFiles::at_rest(home).changes(home).is_some_and(|files| files.is_empty());
        let reply = if is_unchanged {
            conversation.reply_to_no_change(agent)
        } else {
            // The cycle itself reports settings that cannot be read.
            let config = Config::load(&home.project).unwrap_or_default();
            if self.max_cycles.is_none() && config.max_cycles.is_none() {
                // The loop must stop before the agent does, or the person would hear nothing.
                let below_default = 1..Limits::default().max_cycles;
                self.max_cycles = agent.block_cap().filter(|cap| below_default.contains(cap));
            }
            self.may_resume = !is_repeat;
            let for_tests = limit.mul_f64(FOR_TESTS);
            request.timeout = Some(
                request.timeout.or(config.timeout).map_or(for_tests, |own| own.min(for_tests)),
            );
            conversation.reply_to(&self.cycle_in(home, runner, request, &mut |_| ()), agent)
        };
        stored::save(&path, &conversation, "save the conversation's state to")?;
        Ok(reply)
    }
}

/// Whether changes to the tests have stopped another loop of the project. One whose state cannot be
/// read may have been stopped, and its finding must not be forgiven for that.
fn may_have_stopped_another_loop(home: &Home) -> bool {
    home.siblings().iter().any(|other| match State::of_other(other) {
        Ok(state) => state.is_some_and(|state| state.is_tampered()),
        Err(_) => true,
    })
}
/// Does `work`, and raises `cancel` if that takes longer than `limit`. Also says whether it did.
fn with_deadline<T>(limit: Duration, cancel: &Cancel, work: impl FnOnce() -> T) -> (T, bool) {
    let (done, is_done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let timer = scope.spawn(move || {
            let is_late = is_done.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            if is_late {
                cancel.cancel_now(CancelReason::Superseded);
            }
            is_late
        });
        let outcome = work();
        drop(done);
        (outcome, timer.join().unwrap_or(true))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_whose_state_cannot_be_read_may_have_been_stopped() {
        let project = tempfile::tempdir().unwrap();
        std::fs::create_dir(project.path().join(".git")).unwrap();
        std::fs::write(project.path().join(".git/HEAD"), "").unwrap();
        let conversation = Home::new(project.path(), None, Some("one")).unwrap();
        let other = Home::new(project.path(), None, None).unwrap();
        std::fs::create_dir_all(&other.folder).unwrap();
        assert!(!may_have_stopped_another_loop(&conversation));

        std::fs::write(&other.state, r#"{"version": 999}"#).unwrap();
        assert!(may_have_stopped_another_loop(&conversation));
    }
}
