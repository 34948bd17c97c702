//! Microsoft.Testing.Platform's server mode: JSON-RPC, with news of tests as notifications.
//!
//! We send `initialize`, then `testing/discoverTests` or `testing/runTests` or both, then `exit`.
//! While a request is under way the module sends batches of *nodes*, each a test in a new state. Its
//! answer to the request says that no more will come.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use testrig_model::{Outcome, Reason};

use super::dialect::{Dialect, Incoming, joined};
use super::frames::Framing;
use crate::ending::Stop;
use crate::names::{TestNode, Trait, without_parameters};
use crate::update::{RawResult, TestRef, Update};

/// The id of the first request.
const INITIALIZE: u32 = 1;
/// JSON-RPC's error codes.
const METHOD_NOT_FOUND: i64 = -32601;
const CANCELLED: i64 = -32800;

#[derive(Default)]
pub(crate) struct JsonRpc {
    /// The id of the latest request. There is never more than one under way.
    request: u32,
    /// The module's `--treenode-filter`, which its server mode takes only from a request.
    tree_filter: Option<String>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<Value>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "present")]
    result: Option<Value>,
    error: Option<Failure>,
}

/// Tells `null` from a missing field.
fn present<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

#[derive(Deserialize)]
struct Failure {
    code: i64,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Updates<'a> {
    #[serde(borrow)]
    changes: Option<Vec<Change<'a>>>,
}

/// A batch may hold a whole module's tests, so each node is parsed in its turn.
#[derive(Deserialize)]
struct Change<'a> {
    #[serde(borrow)]
    node: &'a RawValue,
}

#[derive(Deserialize)]
struct Log {
    level: Value,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Node {
    uid: String,
    #[serde(rename = "display-name")]
    display: Option<String>,
    #[serde(rename = "execution-state")]
    state: Option<String>,
    #[serde(rename = "location.namespace")]
    namespace: Option<String>,
    #[serde(rename = "location.type")]
    class: Option<String>,
    #[serde(rename = "location.method")]
    method: Option<String>,
    #[serde(rename = "location.file")]
    file: Option<String>,
    #[serde(rename = "location.line-start")]
    line: Option<i64>,
    #[serde(rename = "vstest.TestCase.FullyQualifiedName")]
    qualified: Option<String>,
    traits: Option<Vec<BTreeMap<String, Option<String>>>>,
    #[serde(rename = "error.message")]
    message: Option<String>,
    #[serde(rename = "error.stacktrace")]
    stack_trace: Option<String>,
    #[serde(rename = "assert.expected")]
    expected: Option<String>,
    #[serde(rename = "assert.actual")]
    actual: Option<String>,
    #[serde(rename = "time.duration-ms")]
    milliseconds: Option<f64>,
    #[serde(rename = "standardOutput")]
    stdout: Option<String>,
    #[serde(rename = "standardError")]
    stderr: Option<String>,
    #[serde(rename = "retry.is-superseded")]
    is_superseded: Option<bool>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Serialize)]
struct Selected<'a> {
    uid: &'a str,
    #[serde(rename = "display-name")]
    display: &'a str,
}

#[derive(Serialize)]
struct Request<'a> {
    #[serde(rename = "runId")]
    run_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tests: Option<Vec<Selected<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<String>,
}

impl JsonRpc {
    pub(crate) fn new(tree_filter: Option<String>) -> Self {
        Self { request: 0, tree_filter }
    }

    fn request(&mut self, method: &str, params: &impl Serialize) -> String {
        self.request += 1;
        let id = self.request;
        // These types always have a form in JSON.
        let params = serde_json::to_string(params).unwrap_or_default();
        ascii(&format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#))
    }

    fn about_tests(&mut self, method: &str, tests: Option<&[&TestRef]>) -> String {
        let filter = self.tree_filter.clone().filter(|_| tests.is_none());
        // It must look like a GUID, and need only differ from that of the request before.
        let run_id = format!("00000000-0000-4000-8000-{:012x}", self.request);
        let tests = tests.map(|all| {
            all.iter().map(|test| Selected { uid: &test.uid, display: &test.display }).collect()
        });
        self.request(method, &Request { run_id, tests, filter })
    }

    fn reply(
        &self,
        message: Message<'_>,
        take: &mut dyn FnMut(Incoming),
    ) -> serde_json::Result<()> {
        let turn = match (message.error, message.result) {
            (Some(error), _) if error.code == CANCELLED => Incoming::Done(Err(Stop::StoppedEarly)),
            (Some(error), _) => {
                Incoming::Done(Err(Stop::Refused(error.message.unwrap_or_default())))
            }
            (None, None) => return Err(serde::de::Error::missing_field("result")),
            (None, Some(result)) if self.request != INITIALIZE => {
                pass_on_artifacts(&result, take);
                Incoming::Done(Ok(()))
            }
            (None, Some(result)) => {
                let is_controller =
                    result["capabilities"]["testing"]["multipleConnectionProvider"] == true;
                if is_controller { Incoming::Controller } else { Incoming::Ready }
            }
        };
        take(turn);
        Ok(())
    }
}

impl Dialect for JsonRpc {
    fn framing(&self) -> Framing {
        Framing::Headers
    }

    fn greet(&mut self) -> Option<String> {
        self.request = 0;
        let params = json!({
            "processId": std::process::id(),
            "clientInfo": { "name": "testrig", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": { "testing": { "debuggerProvider": false } },
        });
        Some(self.request("initialize", &params))
    }

    fn list(&mut self) -> String {
        self.about_tests("testing/discoverTests", None)
    }

    fn run(&mut self, tests: Option<&[&TestRef]>) -> String {
        self.about_tests("testing/runTests", tests)
    }

    fn cancel(&mut self) -> String {
        json!({ "jsonrpc": "2.0", "method": "$/cancelRequest", "params": { "id": self.request } })
            .to_string()
    }

    fn exit(&mut self) -> String {
        r#"{"jsonrpc":"2.0","method":"exit","params":{}}"#.into()
    }

    fn read(
        &mut self,
        message: &str,
        take: &mut dyn FnMut(Incoming),
    ) -> serde_json::Result<Option<String>> {
        let message: Message<'_> = serde_json::from_str(message)?;
        let params = message.params.map_or("null", RawValue::get);
        match (message.method.as_deref(), &message.id) {
            (None, Some(id)) if *id == self.request => self.reply(message, take)?,
            (None, _) => return Err(serde::de::Error::custom("it answers no request")),
            (Some(_), Some(id)) => {
                let error =
                    json!({ "code": METHOD_NOT_FOUND, "message": "testrig takes no requests" });
                return Ok(Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string()));
            }
            (Some("testing/testUpdates/tests"), None) => {
                let updates: Updates<'_> = serde_json::from_str(params)?;
                for change in updates.changes.unwrap_or_default() {
                    let node: Node = serde_json::from_str(change.node.get())?;
                    if let Some(update) = node.update() {
                        take(update.into());
                    }
                }
            }
            (Some("testing/testUpdates/attachments"), None) => {
                pass_on_artifacts(&serde_json::from_str(params)?, take);
            }
            (Some("client/log"), None) => {
                let Log { level, message } = serde_json::from_str(params)?;
                match level.as_str() {
                    Some("Error" | "Critical") => {
                        take(Update::Error(message.unwrap_or_default()).into())
                    }
                    Some("Warning") => take(Update::Warning(message.unwrap_or_default()).into()),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(None)
    }
}

impl Node {
    /// Nothing for a node that only groups others.
    fn update(self) -> Option<Update> {
        let display = self.display.unwrap_or_default();
        let class = self.class.map(|class| match self.namespace.filter(|name| !name.is_empty()) {
            Some(above) if !class.starts_with(&format!("{above}.")) => format!("{above}.{class}"),
            _ => class,
        });
        let traits = self.traits.into_iter().flatten().flatten();
        let test = TestNode {
            uid: self.uid,
            class,
            method: self.method.map(|method| without_parameters(&method, &display).to_owned()),
            qualified: self.qualified,
            display,
            file: self.file,
            line: self.line,
            traits: traits.map(|(key, value)| Trait::new(key, value.unwrap_or_default())).collect(),
            test_case: None,
        };
        let (outcome, reason) = match self.state?.as_str() {
            "discovered" => return Some(Update::Listed(test)),
            "in-progress" => return Some(Update::Started(test)),
            "passed" => (Outcome::Passed, None),
            "skipped" => (Outcome::Skipped, None),
            "failed" => (Outcome::Failed, None),
            "timed-out" => (Outcome::Failed, Some(Reason::TimedOut)),
            "canceled" | "cancelled" => (Outcome::Failed, Some(Reason::Cancelled)),
            // `error`, or a state that we do not know, is no pass.
            _ => (Outcome::Failed, Some(Reason::Error)),
        };
        let is_attachment = |key: &str| key.starts_with("attachments.") && key.ends_with(".uri");
        let attachments = self.others.iter().filter(|(key, _)| is_attachment(key));
        let ended = RawResult {
            message: self.message,
            stack_trace: self.stack_trace,
            expected: self.expected,
            actual: self.actual,
            output: joined(self.stdout.into_iter().chain(self.stderr)),
            duration: self
                .milliseconds
                .and_then(|count| Duration::try_from_secs_f64(count / 1e3).ok()),
            attachments: attachments.filter_map(|(_, path)| Some(path.as_str()?.into())).collect(),
            is_superseded: self.is_superseded == Some(true),
            ..RawResult::new(outcome, reason)
        };
        Some(Update::Ended(test, Box::new(ended)))
    }
}

fn pass_on_artifacts(holder: &Value, take: &mut dyn FnMut(Incoming)) {
    for attachment in holder["attachments"].as_array().into_iter().flatten() {
        if let Some(path) = attachment["uri"].as_str() {
            take(Update::Artifact(path.into()).into());
        }
    }
}

/// Escapes all that is not ASCII: before 2.4 the platform takes `Content-Length` for a count of
/// characters.
fn ascii(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => escaped.push(byte.into()),
            // Writing to a string cannot fail.
            _ => write!(escaped, "\\u{unit:04x}").unwrap_or_default(),
        }
    }
    escaped
}
