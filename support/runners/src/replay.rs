//! Feeds the readers what a runner once gave, for tests and for fuzzing.

use std::fs;

use testrig_model::{Cancel, Run};
use testrig_process::Scratch;

use crate::OptionNames;
use crate::context::LaunchContext;
use crate::results::Results;
use crate::task::Task;
use crate::tools::Tool;

/// Where a runner left its results.
#[derive(Clone, Copy)]
enum Channel {
    Output,
    /// A file of this name in the scratch folder.
    Scratch(&'static str),
    /// A file of this name in the project.
    #[cfg(test)]
    Project(&'static str),
}

const RECORDS: Channel = Channel::Scratch("records.ndjson");

fn replay(tool: &dyn Tool, channel: Channel, text: &str) -> std::io::Result<Run> {
    let project = Scratch::new()?;
    let task = Task::default();
    let context = LaunchContext::new(project.path(), task.clone(), &Cancel::default())?;
    let mut readers = tool.readers(&context);
    let mut run = Run::default();
    let mut results = Results::new(project.path(), &task, None, OptionNames::default(), &mut run);
    match channel {
        Channel::Output => {
            for line in text.lines() {
                for reader in &mut readers {
                    reader.line(line, &mut results);
                }
            }
        }
        Channel::Scratch(name) => fs::write(context.path(name), text)?,
        #[cfg(test)]
        Channel::Project(name) => fs::write(project.path().join(name), text)?,
    }
    for reader in &mut readers {
        reader.finish(&mut results);
    }
    results.close();
    Ok(run)
}

/// Gives a text to every parser of output, records, source and command lines.
#[cfg(fuzzing)]
pub fn fuzz(text: &str) {
    use testrig_commands::{makefile::Makefile, shell};

    // Making folders is slow, so each text goes to one runner, which its length picks.
    let tool = crate::tools::ALL[text.len() % crate::tools::ALL.len()];
    let _ = replay(tool, if text.starts_with("{\"kind") { RECORDS } else { Channel::Output }, text);
    let mut compilers = crate::compilers::Compilers::default();
    let mut tallies = crate::tallies::Tallies::default();
    for line in text.lines() {
        compilers.line(line);
        tallies.line(line);
    }
    compilers.finish();
    crate::imports::javascript::fuzz(text);
    shell::parse(text, std::path::Path::new("project"));
    Makefile::parse(text).recipe(&["test".to_owned()]);
}

#[cfg(test)]
mod tests {
    use testrig_model::{Event, Outcome, ProblemKind, Status};

    use super::*;

    /// Each is a run of three tests: `adds` fails with -1 for 5, `doubles` passes, and `later` is
    /// skipped. The last field is the id of `adds`.
    const RECORDED: &[(&str, Channel, &str, &str)] = &[
        (
            "pytest",
            RECORDS,
            include_str!("recorded/pytest.ndjson"),
            "test_calc.py::Sums::test_adds",
        ),
        (
            "unittest",
            RECORDS,
            include_str!("recorded/unittest.ndjson"),
            "test_calc::Sums::test_adds",
        ),
        (
            "unittest",
            Channel::Output,
            include_str!("recorded/unittest.txt"),
            "test_calc::Sums::test_adds",
        ),
        ("jest", RECORDS, include_str!("recorded/jest.ndjson"), "test/calc.test.js::sums::adds"),
        (
            "vitest",
            RECORDS,
            include_str!("recorded/vitest.ndjson"),
            "test/calc.test.js::sums::adds",
        ),
        ("mocha", RECORDS, include_str!("recorded/mocha.ndjson"), "test/calc.test.js::sums::adds"),
        (
            "node:test",
            RECORDS,
            include_str!("recorded/node.ndjson"),
            "test/calc.test.js::sums::adds",
        ),
        (
            "bun test",
            Channel::Scratch("bun.xml"),
            include_str!("recorded/bun.xml"),
            "test/calc.test.js::sums::adds",
        ),
        (
            "go test",
            Channel::Output,
            include_str!("recorded/go.ndjson"),
            "example.com/calc::TestAdds",
        ),
        ("go test", Channel::Output, include_str!("recorded/go.txt"), "example.com/calc::TestAdds"),
        ("cargo test", Channel::Output, include_str!("recorded/cargo.txt"), "src/lib.rs::adds"),
        ("nextest", Channel::Output, include_str!("recorded/nextest.txt"), "calc::adds"),
        ("ctest", Channel::Output, include_str!("recorded/ctest.txt"), "adds"),
        (
            "maven",
            Channel::Project("TEST-Calc.xml"),
            include_str!("recorded/maven.xml"),
            "CalcTest::adds",
        ),
        (
            "gradle",
            Channel::Project("TEST-Calc.xml"),
            include_str!("recorded/gradle.xml"),
            "CalcTest::adds",
        ),
    ];

    fn read(name: &str, channel: Channel, text: &str) -> Run {
        let tool = crate::tools::ALL.iter().find(|tool| tool.name() == name).unwrap();
        replay(*tool, channel, text).unwrap()
    }

    #[test]
    fn every_runner_has_a_recording() {
        for tool in crate::tools::ALL {
            assert!(RECORDED.iter().any(|(name, ..)| *name == tool.name()), "{}", tool.name());
        }
    }

    #[test]
    fn each_recording_gives_its_three_results() {
        for &(name, channel, text, failed_id) in RECORDED {
            let run = read(name, channel, text);
            let summary = run.summary();
            assert_eq!((summary.passed, summary.failed, summary.skipped), (1, 1, 1), "{name}");
            assert_eq!(run.problems, [], "{name}");
            let failed = run.failures().next().unwrap();
            // The project is not here, so paths stay whole.
            assert_eq!(failed.id.trim_start_matches("/project/"), failed_id, "{name}");
            let texts = [&failed.message, &failed.actual, &failed.output];
            assert!(
                texts
                    .into_iter()
                    .flatten()
                    .any(|text| text.contains("-1") || text.contains("2 - 3")),
                "{failed:?}"
            );
        }
    }

    #[test]
    fn a_recording_that_is_cut_off_among_its_results_is_no_pass() {
        let scripted = RECORDED.iter().filter(|(.., text, _)| text.starts_with("{\"kind"));
        for &(name, channel, text, _) in scripted {
            let passing = text.replace("\"failed\"", "\"passed\"");
            let lines: Vec<&str> = passing.split_inclusive('\n').collect();
            assert_eq!(read(name, channel, &passing).status(), Status::Passed, "{name}");
            for count in 0..lines.len() {
                let run = read(name, channel, &lines[..count].concat());
                assert_ne!(run.status(), Status::Passed, "{name} after {count} lines");
            }
        }
    }

    #[test]
    fn cargo_names_a_failure_at_its_line_and_gives_its_one_result_with_the_message() {
        let project = Scratch::new().unwrap();
        let task = Task::default();
        let context = LaunchContext::new(project.path(), task.clone(), &Cancel::default()).unwrap();
        let cargo = crate::tools::ALL.iter().find(|tool| tool.name() == "cargo test").unwrap();
        let mut reader = cargo.readers(&context).remove(0);

        let mut run = Run::default();
        let mut notices = Vec::new();
        for line in include_str!("recorded/cargo.txt").lines() {
            let mut sink = |event: Event| {
                if matches!(event, Event::TestFailing { .. }) {
                    notices.push((line, event.label().unwrap()));
                }
                run.record(event);
            };
            let names = OptionNames::default();
            reader.line(line, &mut Results::new(project.path(), &task, None, names, &mut sink));
        }
        assert_eq!(notices, [("test adds ... FAILED", "src/lib.rs::adds".to_owned())]);
        assert_eq!(run.summary().to_string(), "1 passed, 1 failed, 1 skipped");
        let failed = run.failures().next().unwrap();
        assert_eq!(failed.label(), notices[0].1);
        assert!(failed.message.as_ref().unwrap().starts_with("assertion `left == right` failed"));
    }

    #[test]
    fn a_queued_test_without_a_result_is_named() {
        let text = include_str!("recorded/pytest.ndjson");
        let is_kept = |line: &&str| !line.contains("\"failed\"");
        let run = read(
            "pytest",
            RECORDS,
            &text.split_inclusive('\n').filter(is_kept).collect::<String>(),
        );
        assert!(run.tests.iter().all(|test| test.outcome != Outcome::Failed));
        assert_eq!(run.problems[0].kind, ProblemKind::NotRun);
        assert!(run.problems[0].message.contains("test_adds"), "{:?}", run.problems);
    }
}
