//! Microsoft.Testing.Platform's command line: a JSON listing, and a TRX report.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use memchr::memmem;
use serde::Deserialize;
use testrig_model::{Outcome, Problem, ProblemKind};
use testrig_process::{Ending, Finished};
use trx_reader::trx::{Item, Reader};

use super::{Launch, exit_words};
use crate::ending::{Fault, Stop};
use crate::ledger::{Goal, Ledger};
use crate::module::packages::{PLATFORM, TRX};
use crate::module::{Module, Start};
use crate::names::{Described, category};
use crate::protocol::frames::MAX_FRAME_BYTES;
use crate::protocol::{Ended, Phase, Said};

/// Windows allows 32,767 characters, and a parent process adds some of its own.
const MAX_LINE_CHARS: usize = 28_000;
const REPORT: &str = "testrig.trx";
const LIST: [&str; 2] = ["--list-tests", "json"];
const RUN: [&str; 3] = ["--report-trx", "--report-trx-filename", REPORT];
const A_TEST_FAILED: i32 = 2;
const NO_TEST_RAN: i32 = 8;

#[derive(Deserialize)]
struct Listing {
    #[serde(rename = "schemaVersion")]
    _version: u32,
    tests: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    uid: String,
    display_name: String,
    #[serde(rename = "type")]
    method: Option<Method>,
    location: Option<Place>,
    #[serde(default)]
    traits: Vec<Trait>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Method {
    namespace: Option<String>,
    type_name: String,
    method_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    file: String,
    line_start: Option<i64>,
}

#[derive(Deserialize)]
struct Trait {
    key: String,
    value: Option<String>,
}

/// What a run adds to the module's own arguments.
pub(crate) fn shown() -> [&'static str; 3] {
    RUN
}

/// What the module needs before this route can list its tests, or run them.
pub(crate) fn lacks(module: &Module, runs: bool) -> Option<String> {
    let packages = module.packages();
    if packages.is_before(PLATFORM, 2, 3) {
        let (version, package) = (packages.version(PLATFORM)?, packages.framework_package());
        return Some(format!("{PLATFORM} 2.3 or later, and it has {version}: update {package}"));
    }
    (runs && !packages.has(TRX)).then(|| format!("a TRX report: add the package {TRX}"))
}

pub(super) async fn go(
    launch: &Launch<'_>,
    goal: Goal,
    ledger: &mut Ledger<'_>,
) -> Result<(), Fault> {
    let unable = |lack: String| {
        let message = format!(
            "the command line of {} needs {lack}",
            launch.module.namer("".as_ref()).label()
        );
        Err(Problem::new(ProblemKind::Setup, message)
            .with_hint("do that, or use its server mode")
            .into())
    };
    if let Some(lack) = lacks(launch.module, false) {
        return unable(lack);
    }
    if goal.lists() {
        list(launch, ledger).await?;
    }
    match lacks(launch.module, true) {
        _ if goal == Goal::List || !ledger.has_selected() => Ok(()),
        Some(lack) => unable(lack),
        None => run(launch, ledger).await,
    }
}

async fn execute(
    launch: &Launch<'_>,
    start: &Start,
    on_output: impl FnMut(&[u8]),
) -> Result<(Finished, String), Problem> {
    launch
        .supervise(start, |job| job.timeout(launch.timeout).cancel(launch.cancel), on_output)
        .await
}

fn stop_of(finished: &Finished, launch: &Launch<'_>) -> Stop {
    match finished.ending {
        Ending::Exited => Stop::Exited(exit_words(finished)),
        Ending::TimedOut => Stop::TimedOut(launch.timeout.unwrap_or_default()),
        _ => Stop::Cancelled,
    }
}

async fn list(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let (mut start, mut printed) = (launch.start.clone(), Vec::new());
    // The platform refuses these beside a listing.
    let is_for_runs = |it: &&String| {
        ["--report-", "--coverage", "--coverlet", "--minimum-"]
            .iter()
            .any(|name| it.starts_with(name))
    };
    while let Some(option) = start.arguments.iter().find(is_for_runs).cloned() {
        start.take(option.split(['=', ':']).next().unwrap_or_default());
    }
    start.add(LIST);
    let keep = |bytes: &[u8]| printed.extend(bytes.iter().take(MAX_FRAME_BYTES - printed.len()));
    let (finished, output) = execute(launch, &start, keep).await?;
    let is_whole = finished.ending == Ending::Exited && matches!(finished.code, 0 | NO_TEST_RAN);
    let Some(listing) = listing_in(&printed).filter(|_| is_whole) else {
        let phase = if finished.code == 0 { Phase::Greeting } else { Phase::Listing };
        return Err(Fault { phase, stop: stop_of(&finished, launch), output });
    };
    drop(printed);
    for test in listing.tests {
        let class = test.method.as_ref().map(|it| match it.namespace.as_deref() {
            Some(namespace) if !namespace.is_empty() => format!("{namespace}.{}", it.type_name),
            _ => it.type_name.clone(),
        });
        ledger.hear(Said::Listed(Described {
            uid: test.uid,
            display: test.display_name,
            class,
            method: test.method.map(|it| it.method_name),
            line: test.location.as_ref().and_then(|it| it.line_start),
            file: test.location.map(|it| it.file),
            categories: test.traits.into_iter().map(|it| category(it.key, it.value)).collect(),
            ..Described::default()
        }));
    }
    ledger.end_listing();
    Ok(())
}

/// The user's code may print around the document, and even before it something like it.
fn listing_in(printed: &[u8]) -> Option<Listing> {
    memmem::rfind_iter(printed, b"\"schemaVersion\"").take(100).find_map(|at| {
        let start = memchr::memrchr(b'{', &printed[..at])?;
        serde_json::Deserializer::from_slice(&printed[start..]).into_iter().next()?.ok()
    })
}

/// The uids for the command line, and the text of a response file with the others. `None` if
/// some fit in neither.
fn spread<'a>(uids: impl Iterator<Item = &'a str>, used: usize) -> Option<(Vec<&'a str>, String)> {
    let (mut in_line, mut in_file, mut length) = (Vec::new(), String::new(), used);
    for uid in uids {
        if uid.is_empty()
            || uid.trim() != uid
            || uid.starts_with(['@', '-', '\'', '"'])
            || uid.contains('\0')
        {
            return None;
        } else if uid.contains(['"', '\n', '\r']) {
            length += uid.encode_utf16().count() + uid.matches(['"', '\\']).count() + 3;
            in_line.push(uid);
        } else {
            in_file.extend(["\"", uid, "\"\n"]);
        }
    }
    (length <= MAX_LINE_CHARS).then_some((in_line, in_file))
}

async fn run(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let mut start = launch.start.clone();
    RUN[..2].iter().for_each(|option| drop(start.take(option)));
    start.add(RUN);
    if let Some(tickets) = ledger.tickets() {
        match spread(tickets.iter().map(|it| it.uid.as_str()), start.line().len()) {
            Some((in_line, in_file)) => {
                start.add(["--filter-uid"].into_iter().chain(in_line));
                if !in_file.is_empty() {
                    start.add([format!("@{}", launch.write("selection.rsp", &in_file)?)]);
                }
            }
            None => launch.events.warn(format!(
                "the selection does not fit the command line of {}, so all of its tests run; only those selected are reported",
                ledger.namer.label()
            )),
        }
    }
    let (finished, output) = execute(launch, &start, |_| ()).await?;
    if finished.ending != Ending::Exited {
        ledger.interrupt(stop_of(&finished, launch).reason());
    }
    ledger.index_by_name();
    let report = read_report(&launch.scratch.join("results").join(REPORT), ledger);
    let stop = match (finished.ending, finished.code, report) {
        (Ending::Exited, 0 | NO_TEST_RAN, Ok(_)) | (Ending::Exited, A_TEST_FAILED, Ok(true)) => {
            return Ok(());
        }
        (Ending::Exited, 0 | NO_TEST_RAN | A_TEST_FAILED, Err(cause)) => {
            Stop::Exited(format!("{} and left no whole report ({cause})", exit_words(&finished)))
        }
        _ => stop_of(&finished, launch),
    };
    Err(Fault { phase: Phase::Running, stop, output })
}

/// Says whether a test in it failed.
fn read_report(file: &Path, ledger: &mut Ledger<'_>) -> Result<bool, String> {
    let file = File::open(file).map_err(|error| error.to_string())?;
    let (mut results, mut definitions, mut cut_off) = (Vec::new(), HashMap::new(), None);
    for item in Reader::new(BufReader::new(file)) {
        match item {
            Ok(Item::Result(result)) => results.push(result),
            Ok(Item::Definition(it)) => drop(definitions.insert(it.id, it)),
            // The exit code is judged by the caller.
            Ok(Item::Problem(it)) if it.message.contains("/testingplatform/exitcodes") => {}
            Ok(Item::Problem(problem)) => ledger.hear(Said::Error(problem.message)),
            Ok(_) => {}
            Err(error) => cut_off = Some(error.to_string()),
        }
    }
    let has_failure = results.iter().any(|result| result.outcome == Outcome::Failed);
    for result in results {
        let definition = result.test_id.and_then(|id| definitions.get(&id));
        let test = Described {
            class: definition.map(|it| it.class.to_string()),
            method: definition.map(|it| it.method.to_string()),
            qualified: Some(result.name.clone()),
            display: result.name,
            ..Described::default()
        };
        let mut details = result.details.unwrap_or_default();
        // The report has the reason for a skip as the test's output.
        if result.outcome == Outcome::Skipped && details.message.is_none() {
            details.message = details.output.take();
        }
        let ended = Ended {
            message: details.message,
            stack_trace: details.stack_trace,
            output: details.output,
            duration: result.duration,
            attachments: details.attachments,
            ..Ended::new(result.outcome, result.reason)
        };
        ledger.hear(Said::Ended(test, ended));
    }
    cut_off.map_or(Ok(has_failure), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_never_outgrows_the_command_line() {
        let (in_line, in_file) = spread(["A.b c", "A.B(\"x\")"].into_iter(), 0).unwrap();
        assert_eq!((in_line, in_file.as_str()), (vec!["A.B(\"x\")"], "\"A.b c\"\n"));
        assert!(
            spread(std::iter::repeat_n("A.B(1)", 100_000), 0).is_some_and(|it| it.0.is_empty())
        );
        assert!(spread(std::iter::repeat_n("A.B(\"x\")", 3000), 0).is_none());
        assert!(spread(["@A"].into_iter(), 0).is_none());
    }

    #[test]
    fn the_listing_is_found_among_other_output() {
        let real = r#"{"schemaVersion":1,"tests":[{"uid":"u","displayName":"d"}]}"#;
        let printed = format!(r#"{{"schemaVersion":1,"tests":[]}} x{real} "schemaVersion" {{"#);
        assert_eq!(listing_in(printed.as_bytes()).unwrap().tests.len(), 1);
        assert!(listing_in(&real.as_bytes()[..real.len() - 1]).is_none());
    }
}
