//! VSTest's design mode.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use testrig_model::{Outcome, Reason};

use super::frames::Framing;
use super::{Dialect, Ended, Said, Shortfall, Ticket, joined};
use crate::documents::Element;
use crate::names::{Described, category, managed_method, unquoted};

const NEWEST_VERSION: u64 = 7;
/// VSTest loses the batch that it is filling when its host dies, so up to this many tests each
/// result is sent alone. Beyond, that would cost too much time.
const MAX_UNBATCHED: usize = 2000;

pub(crate) struct DesignMode {
    module: String,
    settings: Element,
    /// Narrows a run of all tests.
    filter: Option<String>,
    /// How many tests the module has, as far as is known.
    tests: usize,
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
struct Note {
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
        settings: Element,
        filter: Option<String>,
        tests: usize,
    ) -> Self {
        Self { module, settings, filter, tests, version: NEWEST_VERSION, is_running: false }
    }

    fn message(&self, kind: &str, payload: &impl Serialize) -> String {
        let payload = serde_json::to_string(payload).unwrap_or_default();
        format!(r#"{{"Version":{},"MessageType":"{kind}","Payload":{payload}}}"#, self.version)
    }

    fn request(&self, kind: &str, test_cases: Option<Vec<&RawValue>>, batch: usize) -> String {
        let mut settings = self.settings.clone();
        settings.at("RunConfiguration.BatchSize").text = batch.to_string();
        let request = Request {
            sources: test_cases.is_none().then_some([&self.module]),
            test_cases,
            run_settings: settings.to_string(),
            test_platform_options: json!({ "TestCaseFilter": self.filter }),
        };
        self.message(kind, &request)
    }

    fn listed(
        &mut self,
        tests: Vec<&RawValue>,
        on_said: &mut dyn FnMut(Said),
    ) -> serde_json::Result<()> {
        for test in tests {
            let described = serde_json::from_str::<TestCase>(test.get())?.described();
            self.tests += 1;
            on_said(Said::Listed(Described { test_case: Some(test.to_owned()), ..described }));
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
        self.request("TestDiscovery.Start", None, 500)
    }

    fn run(&mut self, tickets: Option<&[&Ticket]>) -> String {
        self.is_running = true;
        let batch = if tickets.map_or(self.tests, <[_]>::len) <= MAX_UNBATCHED { 1 } else { 100 };
        match tickets {
            None => self.request("TestExecution.RunAllWithDefaultHost", None, batch),
            Some(tickets) => {
                let tests = tickets.iter().filter_map(|it| it.test_case.as_deref()).collect();
                self.request("TestExecution.RunSelectedWithDefaultHost", Some(tests), batch)
            }
        }
    }

    fn cancel(&mut self) -> String {
        self.message(
            if self.is_running { "TestExecution.Cancel" } else { "TestDiscovery.Cancel" },
            &(),
        )
    }

    fn part(&mut self) -> String {
        self.message("TestSession.Terminate", &())
    }

    fn hear(
        &mut self,
        message: &str,
        on_said: &mut dyn FnMut(Said),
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
                on_said(Said::Ready);
            }
            "ProtocolError" => on_said(Said::Done(Err(Shortfall::Refused(payload.into())))),
            "TestSession.Message" => {
                serde_json::from_str::<Note>(payload)?.said().map(on_said);
            }
            "TestDiscovery.TestFound" => self.listed(serde_json::from_str(payload)?, on_said)?,
            "TestDiscovery.Completed" => {
                let end: Discovered<'_> = serde_json::from_str(payload)?;
                self.listed(end.last_discovered_tests.unwrap_or_default(), on_said)?;
                on_said(Said::Done(if end.is_aborted { Err(Shortfall::HostDied) } else { Ok(()) }));
            }
            "TestExecution.StatsChange" => serde_json::from_str::<Change>(payload)?.say(on_said),
            "TestExecution.Completed" => {
                let end: Completed = serde_json::from_str(payload)?;
                end.last_run_tests.into_iter().for_each(|change| change.say(on_said));
                on_said(Said::Done(match end.test_run_complete_args {
                    Completion { is_aborted: true, .. } => Err(Shortfall::HostDied),
                    Completion { is_canceled: true, .. } => Err(Shortfall::Cancelled),
                    _ => Ok(()),
                }));
            }
            _ => {}
        }
        Ok(None)
    }
}

impl Note {
    fn said(self) -> Option<Said> {
        let text = self.message?;
        let waiting = text.trim().strip_prefix("Process Id: ").and_then(|it| it.split_once(','));
        match (self.message_level, waiting.and_then(|(pid, _)| pid.parse().ok())) {
            (0, pid) => pid.map(Said::Waiting),
            // xUnit repeats each failed or skipped test.
            _ if text.trim_end().ends_with("[FAIL]") || text.trim_end().ends_with("[SKIP]") => None,
            (1, _) => Some(Said::Note(text)),
            _ => Some(Said::Error(text)),
        }
    }
}

impl Change {
    fn say(self, on_said: &mut dyn FnMut(Said)) {
        self.new_test_results.into_iter().flatten().for_each(|it| on_said(it.said()));
        self.active_tests
            .into_iter()
            .flatten()
            .for_each(|it| on_said(Said::Started(it.described())));
    }
}

impl TestCase {
    fn described(self) -> Described {
        let mut test = Described {
            uid: self.id,
            display: self.display_name.unwrap_or_else(|| self.fully_qualified_name.clone()),
            file: self.code_file_path,
            line: self.line_number,
            ..Described::default()
        };
        for Property { key, value } in self.properties {
            let items = value.as_array().into_iter().flatten();
            match key.id.as_str() {
                "TestCase.ManagedType" => test.class = value.as_str().map(unquoted),
                "TestCase.ManagedMethod" => test.method = value.as_str().map(managed_method),
                "NUnit.MethodName" => test.method = value.as_str().map(str::to_owned),
                "NUnit.ClassName" => test.class = value.as_str().map(str::to_owned),
                "MSTestDiscoverer.TestCategory" | "NUnit.TestCategory" => {
                    test.categories.extend(items.filter_map(|it| Some(it.as_str()?.to_owned())));
                }
                "TestObject.Traits" => test.categories.extend(items.filter_map(|it| {
                    Some(category(it["Key"].as_str()?.into(), it["Value"].as_str().map(Into::into)))
                })),
                _ => {}
            }
        }
        // Only the qualified name has a fixture's arguments.
        let name = self.fully_qualified_name;
        let fixture = name.strip_suffix(&test.display).and_then(|it| it.strip_suffix('.'));
        if let Some(fixture) = fixture.filter(|it| it.ends_with([')', '>'])) {
            test.class = Some(fixture.to_owned());
        }
        Described { qualified: Some(name), ..test }
    }
}

impl TestResult {
    fn said(self) -> Said {
        let mut test = self.test_case.described();
        test.display = self.display_name.filter(|it| !it.is_empty()).unwrap_or(test.display);
        let (outcome, reason) = match self.outcome {
            1 => (Outcome::Passed, None),
            2 => (Outcome::Failed, None),
            // Inconclusive and explicit tests have the outcome None.
            0 | 3 => (Outcome::Skipped, None),
            _ => (Outcome::Failed, Some(Reason::Error)),
        };
        let texts =
            self.messages.iter().flatten().filter_map(|it| Some(it["Text"].as_str()?.into()));
        let sets = self.attachments.iter().flatten().filter_map(|it| it["Attachments"].as_array());
        let files = sets.flatten().filter_map(|it| it["Uri"].as_str());
        let ended = Ended {
            message: self.error_message,
            stack_trace: self.error_stack_trace,
            output: joined(texts),
            duration: self.duration.as_deref().and_then(time_span),
            attachments: files.map(|it| it.trim_start_matches("file://").into()).collect(),
            ..Ended::new(outcome, reason)
        };
        Said::Ended(test, ended)
    }
}

/// `hh:mm:ss.fffffff`
fn time_span(text: &str) -> Option<Duration> {
    let seconds =
        text.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
    Duration::try_from_secs_f64(seconds?).ok()
}
