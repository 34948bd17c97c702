//! VSTest's design mode: the messages by which an editor drives `vstest.console`.
//!
//! Each is JSON with a `MessageType` and a `Payload`. The console speaks first, the two agree on a
//! version, and each request is then answered by batches of tests or results and one `Completed`.
//! The console runs the tests in a second process, the test host.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use testrig_model::{Outcome, Reason};

use super::dialect::{Dialect, Incoming, joined};
use super::frames::Framing;
use crate::ending::Stop;
use crate::module::settings::RunSettings;
use crate::names::{TestNode, Trait, managed_method, unquoted};
use crate::update::{RawResult, TestRef, Update};

const NEWEST_VERSION: u64 = 7;
/// How many listed tests, and how many results of a large run, go in one message.
const LISTING_BATCH: usize = 500;
const RESULT_BATCH: usize = 100;
/// xUnit v3 reports a module that it cannot load only as a warning, with these words.
const DISCOVERY_FAILED: &str = "Exception discovering tests";

pub(crate) struct DesignMode {
    module: String,
    settings: RunSettings,
    /// Narrows a listing, and a run of all tests.
    filter: Option<String>,
    expected_tests: usize,
    /// Up to this many tests, each result is sent alone.
    max_unbatched: usize,
    listed: usize,
    version: u64,
    is_running: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Message<'a> {
    message_type: String,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct LogMessage {
    message_level: u8,
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Discovered<'a> {
    #[serde(borrow)]
    last_discovered_tests: Option<Vec<&'a RawValue>>,
    is_aborted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Change {
    new_test_results: Option<Vec<TestResult>>,
    active_tests: Option<Vec<TestCase>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Completed {
    test_run_complete_args: Completion,
    last_run_tests: Option<Change>,
    run_attachments: Option<Vec<Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Completion {
    is_canceled: bool,
    is_aborted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TestCase {
    id: String,
    fully_qualified_name: String,
    display_name: Option<String>,
    code_file_path: Option<String>,
    line_number: Option<i64>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Property {
    key: Key,
    value: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Key {
    id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TestResult {
    test_case: TestCase,
    outcome: u8,
    display_name: Option<String>,
    error_message: Option<String>,
    error_stack_trace: Option<String>,
    duration: Option<String>,
    messages: Option<Vec<Value>>,
    attachments: Option<Vec<Value>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Request<'a> {
    sources: Option<[&'a str; 1]>,
    test_cases: Option<Vec<&'a RawValue>>,
    run_settings: String,
    test_platform_options: Value,
}

impl DesignMode {
    pub(crate) fn new(
        module: String,
        settings: RunSettings,
        filter: Option<String>,
        expected_tests: usize,
        max_unbatched: usize,
    ) -> Self {
        Self {
            module,
            settings,
            filter,
            expected_tests,
            max_unbatched,
            listed: 0,
            version: NEWEST_VERSION,
            is_running: false,
        }
    }

    fn message(&self, kind: &str, payload: &impl Serialize) -> String {
        // These types always have a form in JSON.
        let payload = serde_json::to_string(payload).unwrap_or_default();
        format!(r#"{{"Version":{},"MessageType":"{kind}","Payload":{payload}}}"#, self.version)
    }

    fn request(&self, kind: &str, test_cases: Option<Vec<&RawValue>>, batch: usize) -> String {
        let mut settings = self.settings.clone();
        settings.set("RunConfiguration.BatchSize", batch.to_string());
        // A listing heeds only this filter, and a run only the one in the options.
        if let Some(filter) = &self.filter {
            settings.set("RunConfiguration.TestCaseFilter", filter);
        }
        let request = Request {
            sources: test_cases.is_none().then_some([&self.module]),
            test_cases,
            run_settings: settings.to_string(),
            test_platform_options: json!({ "TestCaseFilter": self.filter }),
        };
        self.message(kind, &request)
    }

    fn pass_on_listed(
        &mut self,
        tests: Vec<&RawValue>,
        take: &mut dyn FnMut(Incoming),
    ) -> serde_json::Result<()> {
        for test in tests {
            let mut node = serde_json::from_str::<TestCase>(test.get())?.into_node();
            node.test_case = Some(test.to_owned());
            self.listed += 1;
            take(Update::Listed(node).into());
        }
        Ok(())
    }
}

impl Dialect for DesignMode {
    fn framing(&self) -> Framing {
        Framing::Varint
    }

    fn greet(&mut self) -> Option<String> {
        None
    }

    fn list(&mut self) -> String {
        self.request("TestDiscovery.Start", None, LISTING_BATCH)
    }

    fn run(&mut self, tests: Option<&[&TestRef]>) -> String {
        self.is_running = true;
        let count = match tests {
            Some(tests) => tests.len(),
            None => self.expected_tests.max(self.listed),
        };
        let batch = if count <= self.max_unbatched { 1 } else { RESULT_BATCH };
        match tests {
            None => self.request("TestExecution.RunAllWithDefaultHost", None, batch),
            Some(tests) => {
                let tests = tests.iter().filter_map(|test| test.test_case.as_deref()).collect();
                self.request("TestExecution.RunSelectedWithDefaultHost", Some(tests), batch)
            }
        }
    }

    fn cancel(&mut self) -> String {
        let kind = if self.is_running { "TestExecution.Cancel" } else { "TestDiscovery.Cancel" };
        self.message(kind, &())
    }

    fn exit(&mut self) -> String {
        self.message("TestSession.Terminate", &())
    }

    fn read(
        &mut self,
        message: &str,
        take: &mut dyn FnMut(Incoming),
    ) -> serde_json::Result<Option<String>> {
        let message: Message<'_> = serde_json::from_str(message)?;
        let payload = message.payload.map_or("null", RawValue::get);
        match message.message_type.as_str() {
            "TestSession.Connected" => {
                let offer = json!({ "MessageType": "ProtocolVersion", "Payload": NEWEST_VERSION });
                return Ok(Some(offer.to_string()));
            }
            "ProtocolVersion" => {
                self.version = serde_json::from_str(payload)?;
                take(Incoming::Ready);
            }
            "ProtocolError" => take(Incoming::Done(Err(Stop::Refused(payload.into())))),
            "TestSession.Message" => {
                if let Some(incoming) = serde_json::from_str::<LogMessage>(payload)?.incoming() {
                    take(incoming);
                }
            }
            "TestDiscovery.TestFound" => {
                self.pass_on_listed(serde_json::from_str(payload)?, take)?
            }
            "TestDiscovery.Completed" => {
                let end: Discovered<'_> = serde_json::from_str(payload)?;
                self.pass_on_listed(end.last_discovered_tests.unwrap_or_default(), take)?;
                take(Incoming::Done(if end.is_aborted { Err(Stop::HostDied) } else { Ok(()) }));
            }
            "TestExecution.StatsChange" => serde_json::from_str::<Change>(payload)?.pass_on(take),
            "TestExecution.Completed" => {
                let end: Completed = serde_json::from_str(payload)?;
                if let Some(change) = end.last_run_tests {
                    change.pass_on(take);
                }
                for path in attached(end.run_attachments) {
                    take(Update::Artifact(path).into());
                }
                take(Incoming::Done(match end.test_run_complete_args {
                    Completion { is_aborted: true, .. } => Err(Stop::HostDied),
                    Completion { is_canceled: true, .. } => Err(Stop::StoppedEarly),
                    _ => Ok(()),
                }));
            }
            _ => {}
        }
        Ok(None)
    }
}

impl LogMessage {
    fn incoming(self) -> Option<Incoming> {
        const INFORMATION: u8 = 0;
        const WARNING: u8 = 1;
        let text = self.message?;
        let trimmed = text.trim();
        let update = match self.message_level {
            // Of these, only the notice that the test host waits for a debugger matters.
            INFORMATION => {
                let (process, _) = trimmed.strip_prefix("Process Id: ")?.split_once(',')?;
                return process.parse().ok().map(Incoming::Waiting);
            }
            // xUnit repeats each failed or skipped test.
            _ if trimmed.ends_with("[FAIL]") || trimmed.ends_with("[SKIP]") => return None,
            WARNING if !text.contains(DISCOVERY_FAILED) => Update::Warning(text),
            _ => Update::Error(text),
        };
        Some(update.into())
    }
}

impl Change {
    fn pass_on(self, take: &mut dyn FnMut(Incoming)) {
        for result in self.new_test_results.into_iter().flatten() {
            take(result.update().into());
        }
        for test in self.active_tests.into_iter().flatten() {
            take(Update::Started(test.into_node()).into());
        }
    }
}

/// The paths of the files in some sets of attachments.
fn attached(sets: Option<Vec<Value>>) -> Vec<String> {
    let mut paths = Vec::new();
    for set in sets.unwrap_or_default() {
        for attachment in set["Attachments"].as_array().into_iter().flatten() {
            if let Some(uri) = attachment["Uri"].as_str() {
                paths.push(path_of(uri));
            }
        }
    }
    paths
}

fn path_of(uri: &str) -> String {
    let Some(path) = uri.strip_prefix("file://") else { return uri.to_owned() };
    // On Windows a slash stands before the drive.
    let path = if cfg!(windows) { path.trim_start_matches('/') } else { path };
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

impl TestCase {
    fn into_node(self) -> TestNode {
        let mut test = TestNode {
            uid: self.id,
            display: self.display_name.unwrap_or_else(|| self.fully_qualified_name.clone()),
            file: self.code_file_path,
            line: self.line_number,
            ..TestNode::default()
        };
        for Property { key, value } in self.properties {
            let items = value.as_array().into_iter().flatten();
            match key.id.as_str() {
                "TestCase.ManagedType" => test.class = value.as_str().map(unquoted),
                "TestCase.ManagedMethod" => test.method = value.as_str().map(managed_method),
                "NUnit.MethodName" => test.method = value.as_str().map(str::to_owned),
                "NUnit.ClassName" => test.class = value.as_str().map(str::to_owned),
                "MSTestDiscoverer.TestCategory" | "NUnit.TestCategory" => {
                    let names = items.filter_map(Value::as_str);
                    test.traits.extend(names.map(|name| Trait::new("Category", name)));
                }
                "TestObject.Traits" => {
                    for pair in items {
                        if let Some(key) = pair["Key"].as_str() {
                            let value = pair["Value"].as_str().unwrap_or_default();
                            test.traits.push(Trait::new(key, value));
                        }
                    }
                }
                _ => {}
            }
        }
        // Only the qualified name has a fixture's arguments.
        let name = self.fully_qualified_name;
        let fixture = name.strip_suffix(&test.display).and_then(|rest| rest.strip_suffix('.'));
        if let Some(fixture) = fixture.filter(|name| name.ends_with([')', '>'])) {
            test.class = Some(fixture.to_owned());
        }
        TestNode { qualified: Some(name), ..test }
    }
}

impl TestResult {
    fn update(self) -> Update {
        let mut test = self.test_case.into_node();
        test.display = self.display_name.filter(|name| !name.is_empty()).unwrap_or(test.display);
        let (outcome, reason) = match self.outcome {
            1 => (Outcome::Passed, None),
            2 => (Outcome::Failed, None),
            // Inconclusive and explicit tests have the outcome None.
            0 | 3 => (Outcome::Skipped, None),
            // NotFound, or an outcome that we do not know, is no pass.
            _ => (Outcome::Failed, Some(Reason::Error)),
        };
        let messages = self.messages.unwrap_or_default();
        let texts = messages.iter().filter_map(|message| Some(message["Text"].as_str()?.into()));
        let ended = RawResult {
            message: self.error_message,
            stack_trace: self.error_stack_trace,
            output: joined(texts),
            duration: self.duration.as_deref().and_then(time_span),
            attachments: attached(self.attachments),
            ..RawResult::new(outcome, reason)
        };
        Update::Ended(test, Box::new(ended))
    }
}

/// `hh:mm:ss.fffffff`
fn time_span(text: &str) -> Option<Duration> {
    let mut seconds = 0.0;
    for part in text.split(':') {
        seconds = seconds * 60.0 + part.parse::<f64>().ok()?;
    }
    Duration::try_from_secs_f64(seconds).ok()
}
