//! A file that is open in the editor: its text there and on disk, and the tests that each declares.
//!
//! Lenses and ranges follow the editor's text, but what runs is the saved one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files as files;
use testrig_model::{LineRange, ProjectKind};
use testrig_workflow::Declarations;

use crate::lsp::Range;
use crate::protocol::ItemId;
use crate::tree::Tree;

pub(crate) struct Document {
    /// As the client spells it.
    pub(crate) uri: String,
    path: PathBuf,
    pub(crate) text: String,
    pub(crate) declared: Declarations,
    is_parsed: bool,
    saved_text: String,
    pub(crate) saved: Declarations,
}

impl Document {
    pub(crate) fn new(uri: String, path: PathBuf, text: &str) -> Self {
        let mut document = Self {
            uri,
            path,
            text: String::new(),
            declared: Declarations::default(),
            is_parsed: false,
            saved_text: String::new(),
            saved: Declarations::default(),
        };
        document.set_text(text);
        document
    }

    /// Takes the editor's text, in the form in which files are read.
    pub(crate) fn set_text(&mut self, text: &str) {
        self.text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        self.is_parsed = false;
    }

    /// Parses each of its two texts, if that has changed.
    pub(crate) fn parse(&mut self, kinds: &[Arc<dyn ProjectKind>]) {
        let path = files::slashed(&self.path);
        if !std::mem::replace(&mut self.is_parsed, true) {
            self.declared = Declarations::read(&path, &self.text, kinds);
        }
        // A file that has never been saved has no tests that could run.
        let saved_text = files::read_text(&self.path).unwrap_or_default();
        if saved_text != self.saved_text {
            self.saved = Declarations::read(&path, &saved_text, kinds);
            self.saved_text = saved_text;
        }
    }

    pub(crate) fn has_unsaved_changes(&self) -> bool {
        self.text.trim_end() != self.saved_text.trim_end()
    }

    /// Gives the tree's tests in this file their ranges, and outdates those that are edited.
    /// Returns each with the index of its declaration in the saved text, if it has one.
    pub(crate) fn locate(&self, tree: &mut Tree) -> Vec<(ItemId, Option<usize>)> {
        let lines: Vec<&str> = self.text.lines().collect();
        let saved_lines: Vec<&str> = self.saved_text.lines().collect();
        let has_unsaved_changes = self.has_unsaved_changes();
        let located = declarations_of(tree, &self.path, &self.saved);
        for &(id, saved) in &located {
            let current = saved.and_then(|index| self.declared.counterpart(&self.saved, index));
            let range = current.map(|index| self.declared.all()[index].range);
            let is_edited = match (saved, range) {
                (Some(saved), Some(range)) => {
                    part(&saved_lines, self.saved.all()[saved].range) != part(&lines, range)
                }
                _ => has_unsaved_changes,
            };
            tree.set_range(id, range.map(|range| Range::of_lines(range, &lines)));
            if let Some(node) = tree.get_mut(id) {
                node.is_edited = is_edited;
            }
            if is_edited {
                tree.outdate(id, u64::MAX);
            }
        }
        located
    }
}

/// The tree's tests in a file, each with the index of its declaration among `saved`.
pub(crate) fn declarations_of(
    tree: &Tree,
    file: &Path,
    saved: &Declarations,
) -> Vec<(ItemId, Option<usize>)> {
    let index_of = |id: ItemId| {
        let node = tree.get(id)?;
        saved.find(&tree.suite_of(node), &node.name, node.line)
    };
    tree.tests_in(file).into_iter().map(|id| (id, index_of(id))).collect()
}

fn part<'a>(lines: &'a [&'a str], range: LineRange) -> &'a [&'a str] {
    let end = lines.len().min(range.end as usize);
    lines.get(range.start.saturating_sub(1) as usize..end).unwrap_or_default()
}
