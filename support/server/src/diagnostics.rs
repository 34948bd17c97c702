//! Failures and problems as diagnostics, which stay on their lines while a file is edited.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use similar::{DiffTag, TextDiff};
use testrig_model::LineRange;

use crate::client::Client;
use crate::documents::Document;
use crate::lsp::{Range, Severity};

/// More would only slow the editor down.
const MAX_DIAGNOSTICS: usize = 2000;
/// After this a diff settles for a rougher answer.
const DIFF_TIME: Duration = Duration::from_millis(50);

/// A message at a line of a file.
pub(crate) struct Mark {
    pub(crate) file: PathBuf,
    pub(crate) line: u32,
    /// The file's text at that time, which `line` counts in.
    pub(crate) source: Arc<str>,
    pub(crate) message: String,
}

/// The diagnostics that the client has, by URI.
#[derive(Default)]
pub(crate) struct Published(BTreeMap<String, Vec<Value>>);

impl Published {
    /// Makes the client's diagnostics those of `marks`, each of which may be outdated.
    pub(crate) fn update<'a>(
        &mut self,
        marks: impl Iterator<Item = (&'a Mark, bool)>,
        documents: &HashMap<PathBuf, Document>,
        client: &mut Client<'_>,
    ) {
        let mut by_file: BTreeMap<&Path, Vec<(&Mark, bool)>> = BTreeMap::new();
        // A listing and a run tell of the same build error.
        let mut seen = HashSet::new();
        let distinct =
            marks.filter(|(mark, _)| seen.insert((&mark.file, mark.line, &mark.message)));
        for (mark, is_outdated) in distinct.take(MAX_DIAGNOSTICS) {
            by_file.entry(&mark.file).or_default().push((mark, is_outdated));
        }
        let mut current = BTreeMap::new();
        for (file, mut marks) in by_file {
            marks.sort_by_key(|(mark, _)| (mark.line, &mark.message));
            let document = documents.get(file);
            let uri = document.map_or_else(|| client.uris.of(file), |open| open.uri.clone());
            let text = document.map_or(&*marks[0].0.source, |open| &open.text);
            current.insert(uri, of_file(&marks, text));
        }

        for uri in self.0.keys().filter(|uri| !current.contains_key(*uri)) {
            publish(uri, &[], client);
        }
        for (uri, diagnostics) in &current {
            if self.0.get(uri) != Some(diagnostics) {
                publish(uri, diagnostics, client);
            }
        }
        self.0 = current;
    }
}

fn publish(uri: &str, diagnostics: &[Value], client: &mut Client<'_>) {
    client
        .notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": diagnostics}));
}

fn of_file(marks: &[(&Mark, bool)], text: &str) -> Vec<Value> {
    let lines: Vec<&str> = text.lines().collect();
    let mut moves: HashMap<*const str, Vec<u32>> = HashMap::new();
    let mut diagnostics = Vec::new();
    for (mark, is_outdated) in marks {
        let moved =
            moves.entry(Arc::as_ptr(&mark.source)).or_insert_with(|| new_lines(&mark.source, text));
        let line = moved.get(mark.line.saturating_sub(1) as usize).copied().unwrap_or(mark.line);
        let line = line.min(lines.len() as u32).max(1);
        let (severity, note) =
            if *is_outdated { (Severity::Warning, "(outdated) ") } else { (Severity::Error, "") };
        diagnostics.push(json!({
            "range": Range::of_lines(LineRange { start: line, end: line }, &lines),
            "severity": severity as u8,
            "source": "testrig",
            "message": format!("{note}{}", mark.message),
        }));
    }
    diagnostics
}

/// For each line of `old`, its number in `new`. It is empty if none has moved.
fn new_lines(old: &str, new: &str) -> Vec<u32> {
    let mut numbers = Vec::new();
    if old == new {
        return numbers;
    }
    for step in TextDiff::configure().timeout(DIFF_TIME).diff_lines(old, new).ops() {
        let (tag, before, after) = step.as_tag_tuple();
        for offset in 0..before.len() {
            let kept = if tag == DiffTag::Delete { 0 } else { offset.min(after.len() - 1) };
            numbers.push((after.start + kept + 1) as u32);
        }
    }
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_insertions_changes_and_deletions() {
        assert_eq!(new_lines("a\nb\nc\n", "new\na\nB\nc\n"), [2, 3, 4]);
        assert_eq!(new_lines("a\nb\nc\nd\n", "a\nd\n"), [1, 2, 2, 2]);
        assert_eq!(new_lines("a\nb\n", ""), [1, 1]);
    }
}
