//! The code lenses and code actions of a document, and the commands that they carry.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use testrig_model::{Declaration, text};

use crate::documents::Document;
use crate::lsp::{Command, Range};
use crate::protocol::{ItemId, State};
use crate::tree::Tree;

pub(crate) const RUN_TEST: &str = "testrig.runTest";
pub(crate) const RUN_FILE: &str = "testrig.runFile";
pub(crate) const RUN_FAILED: &str = "testrig.runFailed";
pub(crate) const RUN_ALL: &str = "testrig.runAll";
pub(crate) const CANCEL: &str = "testrig.cancel";
pub(crate) const COMMANDS: [&str; 5] = [RUN_TEST, RUN_FILE, RUN_FAILED, RUN_ALL, CANCEL];

/// The one argument of the commands that run a test or a file.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Argument {
    pub(crate) uri: String,
    /// A line of the test, from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<u32>,
    /// The test's scope and name, which still find it after its lines have moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) names: Vec<String>,
    /// A test that its runner knows, and that the file's syntax does not show.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) item: Option<ItemId>,
}

impl Argument {
    /// The index of the test that it means, among those of the editor's text.
    pub(crate) fn find_in(&self, document: &Document) -> Option<usize> {
        let tests = document.declared.all();
        let line = self.line.map(|line| line.saturating_add(1));
        let Some((name, scope)) = self.names.split_last() else {
            return tests
                .iter()
                .position(|test| line.is_some_and(|line| test.range.contains(line)));
        };
        let index = document.declared.find(scope, name, line)?;
        (tests[index].name == *name && tests[index].scope == scope).then_some(index)
    }
}

/// A test of a document that can be run by itself.
struct Runnable {
    name: String,
    first_line: u32,
    last_line: u32,
    argument: Argument,
    /// The tree's tests that it stands for.
    items: Vec<ItemId>,
}

/// What can be done in one document.
pub(crate) struct Offers<'a> {
    uri: &'a str,
    tree: &'a Tree,
    tests: Vec<Runnable>,
}

impl<'a> Offers<'a> {
    /// `located` is what [`Document::locate`] gave.
    pub(crate) fn new(
        document: &'a Document,
        located: &[(ItemId, Option<usize>)],
        tree: &'a Tree,
    ) -> Self {
        let uri = &document.uri;
        let mut tests = Vec::new();
        let mut by_index: HashMap<usize, Vec<ItemId>> = HashMap::new();
        for &(id, saved) in located {
            if let Some(saved) = saved {
                let index = document.declared.counterpart(&document.saved, saved);
                if let Some(index) = index {
                    by_index.entry(index).or_default().push(id);
                }
            } else if let Some(node) = tree.get(id)
                && let Some(line) = node.line
            {
                let argument = Argument { uri: uri.clone(), item: Some(id), ..Argument::default() };
                let name = node.name.clone();
                let items = vec![id];
                tests.push(Runnable { name, first_line: line, last_line: line, argument, items });
            }
        }
        for (index, test) in document.declared.all().iter().enumerate() {
            tests.push(Runnable {
                name: test.name.clone(),
                first_line: test.range.start,
                last_line: test.range.end,
                argument: argument_for(uri, test),
                items: by_index.remove(&index).unwrap_or_default(),
            });
        }
        tests.sort_by_key(|test| test.first_line);
        Self { uri, tree, tests }
    }

    /// A client that cannot be told to ask again would go on showing an old state, and so gets none.
    pub(crate) fn lenses(&self, shows_states: bool) -> Value {
        let mut lenses = Vec::new();
        let mut add = |line: u32, command: Command| {
            lenses.push(json!({"range": Range::at_line(line), "command": command}));
        };
        if !self.tests.is_empty() {
            add(1, self.run_file());
            if let Some(command) = self.run_failed() {
                add(1, command);
            }
        }
        for test in &self.tests {
            let state = self.state_of(&test.items).filter(|_| shows_states);
            let title = state.map_or("Run test".to_owned(), |state| format!("Run test ({state})"));
            add(test.first_line, command(&title, RUN_TEST, Some(&test.argument)));
        }
        Value::Array(lenses)
    }

    /// Plain commands, which every client takes in place of code actions.
    pub(crate) fn actions(&self, range: Range, is_running: bool) -> Value {
        let line = range.start.line.saturating_add(1);
        let mut actions = Vec::new();
        for test in &self.tests {
            if (test.first_line..=test.last_line).contains(&line) {
                let title = format!("Run test {}", text::one_line(&test.name));
                actions.push(command(&title, RUN_TEST, Some(&test.argument)));
            }
        }
        if !self.tests.is_empty() {
            actions.push(self.run_file());
            actions.push(command("Run all tests", RUN_ALL, None));
        }
        actions.extend(self.run_failed());
        if is_running {
            actions.push(command("Cancel the test run", CANCEL, None));
        }
        json!(actions)
    }

    fn run_file(&self) -> Command {
        let argument = Argument { uri: self.uri.to_owned(), ..Argument::default() };
        command("Run file", RUN_FILE, Some(&argument))
    }

    fn run_failed(&self) -> Option<Command> {
        self.tree.failing().next().map(|_| command("Run failed tests", RUN_FAILED, None))
    }

    /// The worst result of some tests and their rows. They have passed only if all have a result.
    fn state_of(&self, items: &[ItemId]) -> Option<String> {
        let mut worst = None;
        let mut is_whole = true;
        let mut is_outdated = false;
        let below = items.iter().flat_map(|id| self.tree.below(*id));
        for node in below.filter_map(|id| self.tree.get(id)) {
            is_whole &= node.latest.is_some() || !node.is_leaf();
            if let Some(latest) = &node.latest {
                worst = worst.max(Some(latest.state));
                is_outdated |= latest.is_outdated;
            }
        }
        let state = match worst? {
            State::Failed | State::Errored => "failed",
            State::Skipped if is_whole => "skipped",
            State::Passed if is_whole => "passed",
            _ => return None,
        };
        Some(if is_outdated { format!("{state}, outdated") } else { state.to_owned() })
    }
}

fn argument_for(uri: &str, test: &Declaration) -> Argument {
    let mut names = test.scope.clone();
    names.push(test.name.clone());
    Argument {
        uri: uri.to_owned(),
        line: Some(test.range.start.saturating_sub(1)),
        names,
        item: None,
    }
}

fn command(title: &str, name: &str, argument: Option<&Argument>) -> Command {
    let arguments = argument.map(|argument| vec![json!(argument)]);
    Command { title: title.to_owned(), command: name.to_owned(), arguments }
}
