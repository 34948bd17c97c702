//! Microsoft.Testing.Platform's command line: a JSON listing, and a TRX report.
//!
//! One process lists, with `--list-tests json`. A second runs the uids that the ledger asks for, and
//! its report is read once it has ended. So no result is live, and no start is known.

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
use crate::module::{Module, StartInfo};
use crate::names::{TestNode, Trait};
use crate::protocol::Purpose;
use crate::protocol::frames::MAX_FRAME_BYTES;
use crate::results::ResultsFolder;
use crate::update::{RawResult, Update};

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

/// What the module needs before this route can serve the purpose.
pub(crate) fn lacks(module: &Module, purpose: Purpose) -> Option<String> {
    let packages = module.packages();
    if packages.is_before(PLATFORM, 2, 3) {
        let version = packages.version(PLATFORM)?;
        let package = packages.framework_package();
        return Some(format!("{PLATFORM} 2.3 or later, and it has {version}: update {package}"));
    }
    if purpose != Purpose::List && !packages.has(TRX) {
        return Some(format!("a TRX report: add the package {TRX}"));
    }
    None
}

pub(super) async fn carry_out(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let name = ledger.namer.label();
    let unable = |lack: String| {
        let problem =
            Problem::new(ProblemKind::Setup, format!("the command line of {name} {lack}"));
        Err(problem.with_hint("correct that, or use its server mode").into())
    };
    if let Some(lack) = lacks(launch.module, Purpose::List) {
        return unable(format!("needs {lack}"));
    }
    if launch.purpose.lists() {
        list(launch, ledger).await?;
    }
    if launch.purpose == Purpose::List || !ledger.has_selected() {
        return Ok(());
    }
    if let Some(lack) = lacks(launch.module, Purpose::Run) {
        return unable(format!("needs {lack}"));
    }
    if ledger.test_timeout().is_some() {
        return unable("does not tell when a test starts, so it takes no limit for each".into());
    }
    run(launch, ledger).await
}

async fn execute(
    launch: &Launch<'_>,
    start: &StartInfo,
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
        ledger.update(Update::Listed(test.into_node()));
    }
    ledger.end_listing();
    Ok(())
}

impl Test {
    fn into_node(self) -> TestNode {
        let class_of = |method: &Method| match method.namespace.as_deref() {
            None | Some("") => method.type_name.clone(),
            Some(namespace) => format!("{namespace}.{}", method.type_name),
        };
        let trait_of = |pair: Pair| Trait::new(pair.key, pair.value.unwrap_or_default());
        TestNode {
            uid: self.uid,
            display: self.display_name,
            class: self.method.as_ref().map(class_of),
            method: self.method.map(|method| method.method_name),
            line: self.location.as_ref().and_then(|place| place.line_start),
            file: self.location.map(|place| place.file),
            traits: self.traits.into_iter().map(trait_of).collect(),
            ..TestNode::default()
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

/// The uids of a selection, parted by how they reach the module.
#[derive(Default)]
struct Uids<'a> {
    /// Those that a response file cannot hold.
    in_line: Vec<&'a str>,
    /// The text of a response file with all others.
    in_file: String,
}

/// `None` if some uids can be passed in neither way. The command has `used` characters so far.
fn spread<'a>(uids: impl Iterator<Item = &'a str>, used: usize) -> Option<Uids<'a>> {
    let mut spread = Uids::default();
    let mut length = used;
    for uid in uids {
        // The platform would trim these, or take them for an option, a file or a quotation.
        if uid.is_empty()
            || uid.trim() != uid
            || uid.starts_with(['@', '-', '\'', '"'])
            || uid.contains('\0')
        {
            return None;
        }
        if uid.contains(['"', '\n', '\r']) {
            // Windows adds a backslash for each of these, two quotes and a space.
            length += uid.encode_utf16().count() + uid.matches(['"', '\\']).count() + 3;
            spread.in_line.push(uid);
        } else {
            spread.in_file.extend(["\"", uid, "\"\n"]);
        }
    }
    if length <= MAX_LINE_CHARS { Some(spread) } else { None }
}

async fn run(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let mut start = launch.start.clone();
    // A module writes one TRX report, so if the user asked for one too, ours becomes theirs.
    let is_report_wanted = start.arguments.take("--report-trx").is_some();
    let wanted_name = start.arguments.take_value("--report-trx-filename");
    start.arguments.add(RUN);
    select(launch, ledger, &mut start)?;
    let exit = execute(launch, &start, |_| ()).await?;
    if exit.finished.ending != Ending::Exited {
        ledger.interrupt(stop_of(&exit, launch).reason());
    }
    ledger.index_by_label();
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
    judge(exit, report, launch)
}

/// What a TRX report turned out to be.
enum Report {
    Whole {
        has_failure: bool,
    },
    /// It is missing, cut off or malformed.
    Broken {
        cause: String,
    },
}

/// A run is whole only if its exit code and its report agree.
fn judge(exit: Exit, report: Report, launch: &Launch<'_>) -> Result<(), Fault> {
    let mut stop = stop_of(&exit, launch);
    if exit.finished.ending == Ending::Exited {
        match (exit.finished.code, report) {
            // Whether there were too few tests is judged later, in the same way for every route.
            (0 | ZERO_TESTS | TOO_FEW_TESTS, Report::Whole { .. })
            | (A_TEST_FAILED, Report::Whole { has_failure: true }) => return Ok(()),
            (COVERAGE_TOO_LOW, Report::Whole { .. }) => {
                return Err(exit.fault(Phase::Over, Stop::CoverageTooLow));
            }
            (0 | ZERO_TESTS | A_TEST_FAILED, Report::Broken { cause }) => {
                let how = exit_words(&exit.finished);
                stop = Stop::Exited(format!("{how} and left no whole report ({cause})"));
            }
            _ => {}
        }
    }
    Err(exit.fault(Phase::Running, stop))
}

/// Names the tests that the ledger asks for, unless that is all of them.
fn select(launch: &Launch<'_>, ledger: &Ledger<'_>, start: &mut StartInfo) -> Result<(), Problem> {
    let Some(tests) = ledger.request() else { return Ok(()) };
    let uids = tests.iter().map(|test| test.uid.as_str());
    let Some(Uids { in_line, in_file }) = spread(uids, start.line().len()) else {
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

/// Gives the ledger every result that can be read, even from a report that is cut off.
fn read_report(path: &Path, folder: &ResultsFolder, ledger: &mut Ledger<'_>) -> Report {
    let file = match File::open(path) {
        Ok(file) => file,
        Err(error) => return Report::Broken { cause: error.to_string() },
    };
    // A result's class and method are in its definition, which comes after all results.
    let mut results = Vec::new();
    let mut definitions = HashMap::new();
    let mut cut_off = None;
    for item in Reader::new(BufReader::new(file)) {
        match item {
            Ok(Item::Result(result)) => results.push(result),
            Ok(Item::Definition(test)) => {
                definitions.insert(test.id, test);
            }
            // The module repeats its exit code here, which the caller judges.
            Ok(Item::Problem(problem))
                if problem.message.contains("/testingplatform/exitcodes") => {}
            Ok(Item::Problem(problem)) => ledger.update(Update::Error(problem.message)),
            Ok(_) => {}
            Err(error) => cut_off = Some(error.to_string()),
        }
    }
    let has_failure = results.iter().any(|result| result.outcome == Outcome::Failed);
    let mut copies = match attached_copies(path, folder) {
        Ok(copies) => copies,
        Err(error) => return Report::Broken { cause: error.to_string() },
    };
    for result in results {
        let definition = result.test_id.and_then(|id| definitions.get(&id));
        let test = TestNode {
            class: definition.map(|test| test.class.to_string()),
            method: definition.map(|test| test.method.to_string()),
            qualified: Some(result.name.clone()),
            display: result.name,
            ..TestNode::default()
        };
        let mut details = result.details.unwrap_or_default();
        // The report has the reason for a skip as the test's output.
        if result.outcome == Outcome::Skipped && details.message.is_none() {
            details.message = details.output.take();
        }
        locate_attachments(&mut details.attachments, &mut copies);
        let raw = RawResult {
            message: details.message,
            stack_trace: details.stack_trace,
            output: details.output,
            duration: result.duration,
            attachments: details.attachments,
            ..RawResult::new(result.outcome, result.reason)
        };
        ledger.update(Update::Ended(test, Box::new(raw)));
    }
    match cut_off {
        Some(cause) => Report::Broken { cause },
        None => Report::Whole { has_failure },
    }
}

/// Replaces each attachment's name with the path of its copy, which it takes from `copies`.
fn locate_attachments(attachments: &mut [String], copies: &mut Vec<PathBuf>) {
    for written in attachments {
        if let Some(index) = copies.iter().position(|copy| copy.ends_with(&*written)) {
            *written = copies.remove(index).to_string_lossy().into_owned();
        }
    }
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
        let Uids { in_line, in_file } = spread(["A.b c", "A.B(\"x\")"].into_iter(), 0).unwrap();
        assert_eq!((in_line, in_file.as_str()), (vec!["A.B(\"x\")"], "\"A.b c\"\n"));
        assert!(
            spread(std::iter::repeat_n("A.B(1)", 100_000), 0)
                .is_some_and(|uids| uids.in_line.is_empty())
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
