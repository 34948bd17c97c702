//! Plays bytes to a conversation as if a module had sent them and then exited with 0.

use testrig_model::Run;

use super::{Conversation, DesignMode, Dialect, JsonRpc, Purpose};
use crate::ending::{Fault, Stop};
use crate::events::Events;
use crate::ledger::Ledger;
use crate::module::settings::RunSettings;
use crate::names::Namer;
use crate::selector::Selector;

fn dialect(is_vstest: bool) -> Box<dyn Dialect> {
    if is_vstest {
        Box::new(DesignMode::new("T.dll".into(), RunSettings::default(), None, 0, 0))
    } else {
        Box::new(JsonRpc::default())
    }
}

fn replay(is_vstest: bool, bytes: &[u8], chunk: usize) -> Run {
    let (events, mut receiver) = Events::new();
    let selector = Selector::default();
    let namer = Namer { assembly: "T".into(), framework: None, base: "/src".into() };
    let mut ledger = Ledger::new(namer, &selector, &events);
    let mut conversation = Conversation::new(dialect(is_vstest), Purpose::ListAndRun);
    conversation.connect();
    let received =
        bytes.chunks(chunk).try_for_each(|chunk| conversation.receive(chunk, &mut ledger));
    let fault = match received {
        Ok(()) => conversation.end(Stop::Exited("exited with code 0".into()), true),
        Err(cause) => Some(Fault::new(conversation.phase, Stop::Garbled(cause))),
    };
    ledger.account_for_missing(fault.as_ref());
    ledger.report_problems(fault.as_ref(), &crate::Terms::default());
    std::iter::from_fn(|| receiver.try_recv().ok()).collect()
}

/// Frames each line, so that messages can be changed without their lengths.
fn framed(is_vstest: bool, lines: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for line in lines.lines() {
        dialect(is_vstest).framing().write(line, &mut bytes);
    }
    bytes
}

/// Panics if `bytes` make the reader panic, or if the size of the reads changes the result.
#[cfg(fuzzing)]
pub fn fuzz(is_vstest: bool, bytes: &[u8]) {
    assert_eq!(replay(is_vstest, bytes, 7), replay(is_vstest, bytes, usize::MAX));
    replay(is_vstest, &framed(is_vstest, &String::from_utf8_lossy(bytes)), usize::MAX);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use testrig_model::Status;

    use super::*;

    /// What real modules sent for one passing and one failing test, a message to a line.
    const RECORDED: [(bool, &str); 2] = [
        (false, include_str!("recorded/json-rpc.ndjson")),
        (true, include_str!("recorded/design-mode.ndjson")),
    ];

    fn all_passing(lines: &str) -> String {
        lines
            .replace(r#""execution-state":"failed""#, r#""execution-state":"passed""#)
            .replace(r#""Outcome":2"#, r#""Outcome":1"#)
    }

    #[test]
    fn both_platforms_give_the_same_tests() {
        for (is_vstest, lines) in RECORDED {
            let mut run = replay(is_vstest, &framed(is_vstest, lines), 100);
            run.sort();
            let seen: Vec<_> = run
                .tests
                .iter()
                .map(|test| {
                    format!("{:?} {} {}", test.outcome, test.id, test.location.as_ref().unwrap())
                })
                .collect();
            assert_eq!(
                seen,
                ["Passed T::Calc::Sums::Adds Tests.cs:5", "Failed T::Calc::Sums::Fails Tests.cs:6"]
            );
            assert_eq!(run.problems, []);
        }
    }

    #[test]
    fn an_exchange_that_is_cut_at_any_byte_is_no_pass() {
        for (is_vstest, lines) in RECORDED {
            let bytes = framed(is_vstest, &all_passing(lines));
            assert_eq!(replay(is_vstest, &bytes, usize::MAX).status(), Status::Passed);
            for end in 0..bytes.len() {
                assert!(
                    !replay(is_vstest, &bytes[..end], usize::MAX).problems.is_empty(),
                    "cut at {end}"
                );
            }
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 500, failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_garbled_failure_is_no_pass(which in 0..2_usize, start: prop::sample::Index, lost in 0..40_usize, noise in prop::collection::vec(any::<u8>(), 0..4)) {
            let (is_vstest, lines) = RECORDED[which];
            let mut bytes = framed(is_vstest, lines);
            let start = start.index(bytes.len());
            bytes.splice(start..bytes.len().min(start + lost), noise);
            prop_assert_ne!(replay(is_vstest, &bytes, 512).status(), Status::Passed);
        }
    }
}
