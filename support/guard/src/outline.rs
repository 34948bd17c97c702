//! A source file as the units that matter to a test, in a form that formatting does not change.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::conventions::words;

#[derive(Debug, Default)]
pub(super) struct Outline {
    pub(super) units: Vec<Unit>,
    pub(super) has_syntax_errors: bool,
}

#[derive(Debug)]
pub(super) struct Unit {
    pub(super) kind: UnitKind,
    /// The modules, classes or groups that it is in.
    pub(super) scope: Vec<String>,
    /// A test's name, or the names that it defines or imports. A wildcard import has `*`.
    pub(super) names: Vec<String>,
    pub(super) tree: Node,
    pub(super) lines: RangeInclusive<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "syntax-trees"), allow(dead_code))]
pub(super) enum UnitKind {
    Test,
    /// Counts for the tests that use its name.
    Definition,
    /// Its tree is one leaf: where the name comes from.
    Import,
    /// Counts for every test in its scope: a hook, a mock, a group's own attributes.
    Ambient,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    pub(super) kind: String,
    /// A leaf's text.
    pub(super) text: String,
    pub(super) children: Vec<Node>,
    pub(super) role: Role,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "syntax-trees"), allow(dead_code))]
pub(super) enum Role {
    #[default]
    Plain,
    /// A name that is looked up in the scopes around.
    Free,
    /// A name after a dot.
    Member,
    /// A name that is bound here.
    Bound,
    Literal,
    /// Gives a value to this name.
    Defines(String),
    /// A literal whose children are its elements.
    List,
    /// The rows that a test is run for, or that it loops over.
    Rows {
        is_declared: bool,
    },
    /// One row or subtest that stands among other things, such as `[InlineData(1)]`.
    Row,
    /// A test's own statements.
    Body,
}

impl Node {
    pub(super) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    pub(super) fn texts(&self, has_role: impl Fn(&Role) -> bool) -> impl Iterator<Item = &str> {
        self.descendants()
            .filter(move |node| node.children.is_empty() && has_role(&node.role))
            .map(|node| node.text.as_str())
    }

    /// Its keywords and names: all leaves but literals.
    pub(super) fn code(&self) -> impl Iterator<Item = &str> {
        self.texts(|role| *role != Role::Literal)
    }

    /// Every name that may lead to a definition. Fixtures and tables are also named in strings.
    pub(super) fn mentions(&self) -> BTreeSet<&str> {
        let in_strings = self
            .texts(|role| *role == Role::Literal)
            .filter(|string| string.len() < 200)
            .flat_map(words);
        self.free_names()
            .into_iter()
            .chain(self.texts(|role| *role == Role::Member))
            .chain(in_strings)
            .collect()
    }

    /// The names that a new definition around it would capture.
    pub(super) fn free_names(&self) -> BTreeSet<&str> {
        let bound: BTreeSet<&str> = self.texts(|role| *role == Role::Bound).collect();
        self.texts(|role| *role == Role::Free).filter(|name| !bound.contains(name)).collect()
    }
}
