//! The few structures of LSP itself that the server reads or writes in more than one place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use testrig_model::LineRange;

/// A place in a document. Both numbers start at 0, and characters are UTF-16 code units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Position {
    pub(crate) line: u32,
    pub(crate) character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Range {
    pub(crate) start: Position,
    pub(crate) end: Position,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Location {
    pub(crate) uri: String,
    pub(crate) range: Range,
}

impl Range {
    /// The start of a line that is counted from 1.
    pub(crate) fn at_line(line: u32) -> Self {
        let start = Position { line: line.saturating_sub(1), character: 0 };
        Self { start, end: start }
    }

    /// Some of a file's `lines`, without the first one's indentation.
    pub(crate) fn of_lines(range: LineRange, lines: &[&str]) -> Self {
        let text_of = |line: u32| lines.get(line as usize).copied().unwrap_or_default();
        let width = |text: &str| text.encode_utf16().count() as u32;
        let first = range.start.saturating_sub(1);
        let last = range.end.saturating_sub(1);
        let indent = width(text_of(first)) - width(text_of(first).trim_start());
        Self {
            start: Position { line: first, character: indent },
            end: Position { line: last, character: width(text_of(last)) },
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InitializeParams {
    pub(crate) root_uri: Option<String>,
    pub(crate) workspace_folders: Option<Vec<WithUri>>,
    #[serde(default)]
    pub(crate) capabilities: Value,
    #[serde(default)]
    pub(crate) initialization_options: Value,
}

/// A workspace folder, or a document's identifier.
#[derive(Deserialize)]
pub(crate) struct WithUri {
    pub(crate) uri: String,
}

#[derive(Deserialize)]
pub(crate) struct FoldersParams {
    pub(crate) event: FoldersChange,
}

#[derive(Deserialize)]
pub(crate) struct FoldersChange {
    pub(crate) added: Vec<WithUri>,
    pub(crate) removed: Vec<WithUri>,
}

/// The parameters of each `textDocument/` method, of which each has some.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DocumentParams {
    pub(crate) text_document: TextDocument,
    #[serde(default)]
    pub(crate) content_changes: Vec<WholeText>,
    #[serde(default)]
    pub(crate) range: Range,
}

#[derive(Deserialize)]
pub(crate) struct TextDocument {
    pub(crate) uri: String,
    pub(crate) text: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct WholeText {
    pub(crate) text: String,
}

/// What a lens or an action does, and what `workspace/executeCommand` sends back.
#[derive(Serialize, Deserialize)]
pub(crate) struct Command {
    #[serde(default)]
    pub(crate) title: String,
    pub(crate) command: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<Vec<Value>>,
}

/// `MessageType`, whose first two are also those of `DiagnosticSeverity`.
#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Error = 1,
    Warning = 2,
    Info = 3,
}
