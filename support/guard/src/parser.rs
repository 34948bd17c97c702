//! ParseCache that the caller plugs in, for languages whose own front end reads them best.
//!
//! Such a parser resolves names itself, across a whole package. Its definitions are turned into an
//! outline for each file, which holds the file's tests and all the helpers and data that they
//! reach.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use testrig_files::FileTree;

use crate::outline::{Node, Outline, Role, Unit, UnitKind};

/// Reads a language for the [`Guard`](crate::Guard).
pub trait Parser: Send + Sync {
    /// The extension of its source files, without the dot.
    fn extension(&self) -> &str;

    /// The package that `file` is in, with all that it depends on.
    fn package(&self, tree: &dyn FileTree, file: &str) -> Package;
}

/// What a [`Parser`] read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Package {
    /// The package's own source files that have no syntax error. Others are compared by token.
    pub parsed: Vec<String>,
    /// Every file that was read: sources and manifests, those of dependencies too.
    pub inputs: Vec<String>,
    /// The definitions in all of them.
    pub definitions: Vec<Definition>,
}

/// A definition in a [`Package`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Definition {
    /// Its name, without its module.
    pub name: String,
    /// The path of its file in the tree.
    pub file: String,
    /// Its first and last line.
    pub lines: (u32, u32),
    /// What it is to the tests.
    pub purpose: Purpose,
    /// The tokens of each of its assertions' conditions.
    pub assertions: Vec<Vec<String>>,
    /// All its other tokens.
    pub tokens: Vec<String>,
    /// The definitions that it names, as indices.
    pub uses: Vec<usize>,
}

/// What a [`Definition`] is to the tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// A test.
    Test,
    /// A helper or a table that is there for the tests alone.
    Support,
    /// Code under test.
    #[default]
    Code,
}

impl Package {
    /// The tests of `file`, and the support definitions that they reach, in whichever file those
    /// are.
    pub(crate) fn outline(&self, file: &str) -> Outline {
        let in_file = |definition: &&Definition| definition.file == file;
        let tests = self.definitions.iter().filter(in_file);
        let tests: Vec<&Definition> =
            tests.filter(|found| found.purpose == Purpose::Test).collect();

        let mut support = BTreeSet::new();
        let mut pending: Vec<usize> = tests.iter().flat_map(|test| test.uses.clone()).collect();
        while let Some(index) = pending.pop() {
            if let Some(used) = self.definitions.get(index)
                && used.purpose == Purpose::Support
                && support.insert(index)
            {
                pending.extend(&used.uses);
            }
        }
        let support = support.into_iter().map(|index| &self.definitions[index]);
        Outline::new(tests.into_iter().chain(support).map(unit_of).collect(), false)
    }
}

/// A definition as a block of statements: its other tokens as one, and then each assertion. So it
/// may gain assertions, and nothing else.
fn unit_of(definition: &Definition) -> Unit {
    let assertions = definition.assertions.iter().map(|tokens| leaves("assert_statement", tokens));
    let mut children = vec![leaves("tokens", &definition.tokens)];
    children.extend(assertions);
    let tree = Node { kind: "block".into(), children, role: Role::Body, ..Node::default() };
    let kind = match definition.purpose {
        Purpose::Test => UnitKind::Test,
        _ => UnitKind::Definition,
    };
    let lines: RangeInclusive<u32> = definition.lines.0..=definition.lines.1;
    let mut unit = Unit::new(kind, Vec::new(), vec![definition.name.clone()], tree, lines);
    unit.file = Some(definition.file.clone());
    unit
}

fn leaves(kind: &str, tokens: &[String]) -> Node {
    let leaf = |token: &String| {
        let (kind, role) = match token.chars().next() {
            Some(first) if first.is_alphabetic() || first == '_' => ("name", Role::Free),
            Some('0'..='9' | '"' | '`') => ("value", Role::Literal),
            _ => ("token", Role::Plain),
        };
        Node { kind: kind.into(), text: token.clone(), role, children: Vec::new() }
    };
    Node { kind: kind.into(), children: tokens.iter().map(leaf).collect(), ..Node::default() }
}
