//! Microsoft.Testing.Platform's command line: a JSON listing, and a TRX report.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::Deserialize;
use testrig_model::{Outcome, Problem, ProblemKind};
use testrig_process::{Ending, Job};
use trx_reader::trx::{Item, Reader};

use super::launch::{Exit, Launch};
use crate::documents::cannot;
use crate::ending::{
    A_TEST_FAILED, COVERAGE_TOO_LOW, Fault, Phase, Stop, TOO_FEW_TESTS, ZERO_TESTS, exit_words,
};
use crate::ledger::Ledger;
use crate::module::packages::{PLATFORM, TRX};
use crate::module::{Module, Start};
use crate::names::{Described, Trait};
use crate::protocol::Purpose;
use crate::protocol::frames::MAX_FRAME_BYTES;
use crate::results::ResultsFolder;
use crate::update::{Ended, Update};

/// Windows allows 32,767 characters, and a parent process adds some of its own.
const MAX_LINE_CHARS: usize = 28_000;
const REPORT: &str = "testrig.trx";
const LIST: [&str; 2] = ["--list-tests", "json"];
/// What a run adds to the module's own arguments.
pub(crate) const RUN: [&str; 3] = ["--report-trx", "--report-trx-filename", REPORT];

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
    traits: Vec<Pair>,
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
struct Pair {
    key: String,
    value: Option<String>,
}

/// What the module needs before this route can list its tests, or run them.
pub(crate) fn lacks(module: &Module, runs: bool) -> Option<String> {
    let packages = module.packages();
    if packages.is_before(PLATFORM, 2, 3) {
        let version = packages.version(PLATFORM)?;
        let package = packages.framework_package();
        return Some(format!("{PLATFORM} 2.3 or later, and it has {version}: update {package}"));
    }
    (runs && !packages.has(TRX)).then(|| format!("a TRX report: add the package {TRX}"))
}

pub(super) async fn go(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let name = ledger.namer.label();
    let unable = |lack: String| {
        let problem =
            Problem::new(ProblemKind::Setup, format!("the command line of {name} {lack}"));
        Err(problem.with_hint("correct that, or use its server mode").into())
    };
    if let Some(lack) = lacks(launch.module, false) {
        return unable(format!("needs {lack}"));
    }
    if launch.purpose.lists() {
        list(launch, ledger).await?;
    }
    if launch.purpose == Purpose::List || !ledger.has_selected() {
        return Ok(());
    }
    if let Some(lack) = lacks(launch.module, true) {
        return unable(format!("needs {lack}"));
    }
    if ledger.test_timeout().is_some() {
        return unable("does not tell when a test starts, so it takes no limit for each".into());
    }
    run(launch, ledger).await
}

async fn execute(
    launch: &Launch<'_>,
    start: &Start,
    on_output: impl FnMut(&[u8]),
) -> Result<Exit, Problem> {
    let request = launch.context.request;
    let job = Job::new(start.command()).timeout(request.timeout).cancel(&request.cancel);
    launch.supervise(start, job, on_output).await
}

fn stop_of(exit: &Exit, launch: &Launch<'_>) -> Stop {
    match exit.finished.ending {
        Ending::Exited => Stop::exited(&exit.finished),
        Ending::TimedOut => Stop::TimedOut(launch.context.request.timeout.unwrap_or_default()),
        _ => Stop::Cancelled,
    }
}

async fn list(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let mut start = launch.start.clone();
    start.arguments.take_options_for_runs();
    start.arguments.add(LIST);
    let mut printed = Vec::new();
    let keep = |bytes: &[u8]| printed.extend(bytes.iter().take(MAX_FRAME_BYTES - printed.len()));
    let exit = execute(launch, &start, keep).await?;
    let code = exit.finished.code;
    let is_whole = exit.finished.ending == Ending::Exited && matches!(code, 0 | ZERO_TESTS);
    let Some(listing) = listing_in(&printed).filter(|_| is_whole) else {
        // A program that succeeds without a listing is no test module.
        let phase = if code == 0 { Phase::Greeting } else { Phase::Listing };
        let stop = stop_of(&exit, launch);
        return Err(exit.fault(phase, stop));
    };
    drop(printed);
    for test in listing.tests {
        ledger.update(Update::Listed(test.described()));
    }
    ledger.end_listing();
    Ok(())
}

impl Test {
    fn described(self) -> Described {
        let class_of = |method: &Method| match method.namespace.as_deref() {
            None | Some("") => method.type_name.clone(),
            Some(namespace) => format!("{namespace}.{}", method.type_name),
        };
        let trait_of = |pair: Pair| Trait::new(pair.key, pair.value.unwrap_or_default());
        Described {
            uid: self.uid,
            display: self.display_name,
            class: self.method.as_ref().map(class_of),
            method: self.method.map(|method| method.method_name),
            line: self.location.as_ref().and_then(|place| place.line_start),
            file: self.location.map(|place| place.file),
            traits: self.traits.into_iter().map(trait_of).collect(),
            ..Described::default()
        }
    }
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
    let mut in_line = Vec::new();
    let mut in_file = String::new();
    let mut length = used;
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
    let is_report_wanted = start.arguments.take("--report-trx").is_some();
    let wanted_name = start.arguments.take_value("--report-trx-filename");
    start.arguments.add(RUN);
    select(launch, ledger, &mut start)?;
    let exit = execute(launch, &start, |_| ()).await?;
    let has_exited = exit.finished.ending == Ending::Exited;
    if !has_exited {
        ledger.interrupt(stop_of(&exit, launch).reason());
    }
    ledger.index_by_name();
    let file = launch.results.path.join(REPORT);
    let report = read_report(&file, launch.results, ledger);
    if is_report_wanted && file.exists() {
        let name = wanted_name.unwrap_or_else(|| format!("{}.trx", launch.module.name()));
        let kept = start.results_folder.join(name);
        fs::rename(&file, &kept)
            .map_err(|error| cannot(&format!("write {}", kept.display()), &error))?;
        ledger.update(Update::Artifact(kept.to_string_lossy().into()));
    } else if file.exists() {
        fs::remove_file(&file)
            .map_err(|error| cannot(&format!("remove {}", file.display()), &error))?;
    }

    // Whether there were too few tests is judged later, in the same way for every route.
    let (phase, stop) = match (exit.finished.code, report) {
        _ if !has_exited => (Phase::Running, stop_of(&exit, launch)),
        (0 | ZERO_TESTS | TOO_FEW_TESTS, Ok(_)) | (A_TEST_FAILED, Ok(true)) => return Ok(()),
        (COVERAGE_TOO_LOW, Ok(_)) => (Phase::Over, Stop::CoverageTooLow),
        (0 | ZERO_TESTS | A_TEST_FAILED, Err(cause)) => {
            let words =
                format!("{} and left no whole report ({cause})", exit_words(&exit.finished));
            (Phase::Running, Stop::Exited(words))
        }
        _ => (Phase::Running, stop_of(&exit, launch)),
    };
    Err(exit.fault(phase, stop))
}

/// Names the tests that the ledger asks for, unless that is all of them.
fn select(launch: &Launch<'_>, ledger: &Ledger<'_>, start: &mut Start) -> Result<(), Problem> {
    let Some(tests) = ledger.request() else { return Ok(()) };
    let uids = tests.iter().map(|test| test.uid.as_str());
    let Some((in_line, in_file)) = spread(uids, start.line().len()) else {
        launch.context.events.warn(format!(
            "the selection does not fit the command line of {}, so all of its tests run; \
             only those selected are reported",
            ledger.namer.label()
        ));
        return Ok(());
    };
    // The listing has heeded this one, and the platform refuses it beside uids.
    start.arguments.take("--treenode-filter");
    start.arguments.add(["--filter-uid"]);
    start.arguments.add(in_line);
    if !in_file.is_empty() {
        start.arguments.add([format!("@{}", launch.write("selection.rsp", &in_file)?)]);
    }
    Ok(())
}

/// Says whether a test in it failed.
fn read_report(
    path: &Path,
    folder: &ResultsFolder,
    ledger: &mut Ledger<'_>,
) -> Result<bool, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    let mut results = Vec::new();
    let mut definitions = HashMap::new();
    let mut cut_off = None;
    for item in Reader::new(BufReader::new(file)) {
        match item {
            Ok(Item::Result(result)) => results.push(result),
            Ok(Item::Definition(test)) => drop(definitions.insert(test.id, test)),
            // The exit code is judged by the caller.
            Ok(Item::Problem(problem))
                if problem.message.contains("/testingplatform/exitcodes") => {}
            Ok(Item::Problem(problem)) => ledger.update(Update::Error(problem.message)),
            Ok(_) => {}
            Err(error) => cut_off = Some(error.to_string()),
        }
    }
    let has_failure = results.iter().any(|result| result.outcome == Outcome::Failed);
    let mut copies = attached_copies(path, folder).map_err(|error| error.to_string())?;
    for result in results {
        let definition = result.test_id.and_then(|id| definitions.get(&id));
        let test = Described {
            class: definition.map(|test| test.class.to_string()),
            method: definition.map(|test| test.method.to_string()),
            qualified: Some(result.name.clone()),
            display: result.name,
            ..Described::default()
        };
        let mut details = result.details.unwrap_or_default();
        // The report has the reason for a skip as the test's output.
        if result.outcome == Outcome::Skipped && details.message.is_none() {
            details.message = details.output.take();
        }
        for written in &mut details.attachments {
            if let Some(index) = copies.iter().position(|copy| copy.ends_with(&*written)) {
                *written = copies.remove(index).to_string_lossy().into_owned();
            }
        }
        let ended = Ended {
            message: details.message,
            stack_trace: details.stack_trace,
            output: details.output,
            duration: result.duration,
            attachments: details.attachments,
            ..Ended::new(result.outcome, result.reason)
        };
        ledger.update(Update::Ended(test, Box::new(ended)));
    }
    cut_off.map_or(Ok(has_failure), Err)
}

/// The files that the report's writer copied, in the order of their results. The report names each
/// from its result's own folder, `In/ID`, and two results may use one name.
fn attached_copies(report: &Path, folder: &ResultsFolder) -> io::Result<Vec<PathBuf>> {
    let result_id = |file: &PathBuf| {
        let mut within = file.strip_prefix(&folder.path).ok()?.iter();
        within.find(|name| *name == "In")?;
        within.next().map(OsStr::to_owned)
    };
    let mut copies: Vec<_> = folder.files().filter(|file| result_id(file).is_some()).collect();
    if !copies.is_empty() {
        let text = fs::read(report)?;
        copies.sort_by_cached_key(|file| memmem::find(&text, result_id(file)?.as_encoded_bytes()));
    }
    Ok(copies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_never_outgrows_the_command_line() {
        let (in_line, in_file) = spread(["A.b c", "A.B(\"x\")"].into_iter(), 0).unwrap();
        assert_eq!((in_line, in_file.as_str()), (vec!["A.B(\"x\")"], "\"A.b c\"\n"));
        assert!(
            spread(std::iter::repeat_n("A.B(1)", 100_000), 0)
                .is_some_and(|(in_line, _)| in_line.is_empty())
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
