//! The messages that testrig adds to LSP. `docs/editors.md` describes them for clients.

use std::fmt;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use testrig_model::{AttachConfiguration, Status, Summary};

use crate::lsp::{Location, Range};

/// The JSON Schema of the `method` and `params` of each message that testrig adds to LSP.
pub fn schema() -> Schema {
    SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<Message>()
}

/// A message that `testrig lsp` adds to LSP. The result of each request is null.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum Message {
    Request(Request),
    Notification(Notification),
}

/// From the client.
#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub(crate) enum Request {
    /// Finds the projects, and builds and lists their tests. The answer comes when all are listed.
    #[serde(rename = "testrig/discover")]
    Discover {},
    /// Starts a run. The answer comes at once, and `testrig/runFinished` at the run's end.
    #[serde(rename = "testrig/run")]
    Run(RunParams),
    /// Stops a run, or ends a continuous one.
    #[serde(rename = "testrig/cancel")]
    Cancel { run: String },
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunParams {
    /// A name of the client's choice, which each notification about the run repeats.
    pub(crate) run: String,
    #[serde(default)]
    pub(crate) mode: Mode,
    /// The items to run, with all below them. Without it, every project runs.
    pub(crate) include: Option<Vec<ItemId>>,
    /// The items to leave out, with all below them.
    #[serde(default)]
    pub(crate) exclude: Vec<ItemId>,
    /// Runs nothing now. Each save then starts a run of what it reaches, until this is cancelled.
    #[serde(default)]
    pub(crate) continuous: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Mode {
    #[default]
    Run,
    Coverage,
    Debug,
}

/// From the server.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "method", content = "params")]
pub(crate) enum Notification {
    /// Remove the `removed` items with all below them. Then add or update `items`, in their order.
    #[serde(rename = "testrig/tree")]
    Tree { removed: Vec<ItemId>, items: Vec<Item> },
    /// A run has begun: the client's own, or one that a command or a save started.
    #[serde(rename = "testrig/runStarted")]
    RunStarted {
        run: String,
        /// The continuous run that it belongs to.
        #[serde(skip_serializing_if = "Option::is_none")]
        continuous: Option<String>,
    },
    /// Each state replaces the item's earlier one.
    #[serde(rename = "testrig/states")]
    States { run: String, states: Vec<ItemState> },
    /// What a build or a test process printed, as whole lines of plain text.
    #[serde(rename = "testrig/output")]
    Output { run: String, text: String },
    /// The coverage of one file, merged over the run's projects.
    #[serde(rename = "testrig/coverage")]
    Coverage { run: String, uri: String, lines: Vec<CoveredLine> },
    /// A test process waits. Send `configuration` to a debug adapter as `attach`, or cancel the run.
    #[serde(rename = "testrig/attach")]
    Attach { run: String, configuration: AttachConfiguration },
    /// The last message of a run. Only the status `passed` is a success.
    #[serde(rename = "testrig/runFinished")]
    RunFinished {
        run: String,
        status: Status,
        summary: Summary,
        problems: Vec<String>,
        cancelled: bool,
    },
    /// The results of these items are from before an edit.
    #[serde(rename = "testrig/outdated")]
    Outdated { items: Vec<ItemId> },
}

/// Names an item of the tree. It is the same whenever this release serves the same folder.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct ItemId(pub(crate) u64);

impl fmt::Display for ItemId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl From<ItemId> for String {
    fn from(id: ItemId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for ItemId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let number = u64::from_str_radix(&text, 16);
        number
            .map(Self)
            .map_err(|_| format!("{text:?} is no item's id; `testrig/tree` gives those"))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    pub(crate) id: ItemId,
    /// A project has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<ItemId>,
    pub(crate) kind: ItemKind,
    pub(crate) label: String,
    /// What to show beside the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uri: Option<String>,
    /// In an open document, the whole test. Elsewhere, the line that its runner gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) range: Option<Range>,
    /// Why the last discovery of this project failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    /// Whether the mode `debug` works for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) can_debug: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum ItemKind {
    Project,
    /// An assembly, namespace, class, module or file.
    Group,
    Test,
    /// A data row or subtest.
    Row,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ItemState {
    pub(crate) item: ItemId,
    pub(crate) state: State,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) duration: Option<f64>,
    /// It adds to the item's earlier failures in this run, as each target framework gives its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure: Option<Box<Failure>>,
    /// What the test printed, or why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<String>,
}

impl ItemState {
    pub(crate) fn new(item: ItemId, state: State) -> Self {
        Self { item, state, duration: None, failure: None, output: None }
    }
}

/// Results are in the order from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum State {
    Queued,
    Running,
    Passed,
    Skipped,
    /// An assertion failed.
    Failed,
    /// It failed in another way, or should have run and has no result.
    Errored,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Failure {
    pub(crate) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) actual: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) location: Option<Location>,
    /// The frames whose files exist, innermost first.
    pub(crate) stack: Vec<Frame>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Frame {
    pub(crate) label: String,
    pub(crate) location: Location,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CoveredLine {
    /// From 0.
    pub(crate) line: u32,
    pub(crate) hits: u64,
    pub(crate) branches: u32,
    pub(crate) branches_covered: u32,
}
