//! A source file as the units that matter to a test, in a form that formatting does not change.
//!
//! An [`Outline`] is a flat list of [`Unit`]s: tests, definitions, imports and set-up code. Each
//! has a tree of [`Node`]s. A node's `kind` is the grammar's own word for it, and differs from
//! language to language. Its [`Role`] is the same in all, and is what most rules go by.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;

use crate::conventions::words;

#[derive(Debug, Default)]
pub(super) struct Outline {
    pub(super) units: Vec<Unit>,
    pub(super) has_syntax_errors: bool,
    /// The indices of the units that have each name, so that a lookup costs the same in any file.
    by_name: HashMap<String, Vec<usize>>,
    /// The indices of the ambient units of each scope.
    ambient: HashMap<Vec<String>, Vec<usize>>,
}

impl Outline {
    pub(super) fn new(units: Vec<Unit>, has_syntax_errors: bool) -> Self {
        let mut outline = Self { has_syntax_errors, ..Self::default() };
        for (index, unit) in units.iter().enumerate() {
            for name in &unit.names {
                outline.by_name.entry(name.clone()).or_default().push(index);
            }
            if unit.kind == UnitKind::Ambient {
                outline.ambient.entry(unit.scope.clone()).or_default().push(index);
            }
        }
        outline.units = units;
        outline
    }

    pub(super) fn tests(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| unit.kind == UnitKind::Test)
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Unit> + Clone + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|&index| &self.units[index])
    }

    pub(super) fn ambient_in(&self, scope: &[String]) -> impl Iterator<Item = &Unit> + use<'_> {
        self.ambient.get(scope).into_iter().flatten().map(|&index| &self.units[index])
    }
}

/// One item of a file, such as a function, a class's header or one name of an import.
#[derive(Debug)]
pub(super) struct Unit {
    pub(super) kind: UnitKind,
    /// The modules, classes or groups that it is in.
    pub(super) scope: Vec<String>,
    /// A test's name, or the names that it defines or imports. A wildcard import has `*`.
    pub(super) names: Vec<String>,
    pub(super) tree: Node,
    pub(super) lines: RangeInclusive<u32>,
    /// The file that it is written in, where a parser has brought it from another.
    pub(super) file: Option<String>,
    /// The [digest](Node::digest) of its tree.
    pub(super) digest: u64,
    /// Many tests share one helper, so its names are collected once.
    used_names: OnceCell<UsedNames>,
}

#[derive(Debug)]
pub(super) struct UsedNames {
    /// See [`Node::mentions`].
    pub(super) mentioned: Vec<String>,
    /// See [`Node::free_names`].
    pub(super) free: Vec<String>,
}

impl Unit {
    pub(super) fn new(
        kind: UnitKind,
        scope: Vec<String>,
        names: Vec<String>,
        tree: Node,
        lines: RangeInclusive<u32>,
    ) -> Self {
        let digest = tree.digest();
        Self { kind, scope, names, tree, lines, file: None, digest, used_names: OnceCell::new() }
    }

    /// Stands for a script: a test without statements, to which all of its file's own apply.
    pub(super) fn whole_file() -> Self {
        Self::new(UnitKind::Test, Vec::new(), Vec::new(), Node::default(), 1..=1)
    }

    pub(super) fn name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    /// The digests of itself, and of each of its statements and rows.
    pub(super) fn parts(&self) -> impl Iterator<Item = u64> {
        let holds_parts = |node: &&Node| node.is_block() || node.role == Role::List;
        let inner = self.tree.descendants().filter(holds_parts).flat_map(|node| &node.children);
        let rows = self
            .tree
            .descendants()
            .filter(|node| node.role == Role::Row && !node.kind.ends_with("statement"));
        inner.chain(rows).map(Node::digest).chain([self.digest])
    }

    pub(super) fn used_names(&self) -> &UsedNames {
        self.used_names.get_or_init(|| {
            let owned = |names: BTreeSet<&str>| names.into_iter().map(str::to_owned).collect();
            if self.kind == UnitKind::Import {
                let mentioned = owned(words(&self.tree.text).collect());
                return UsedNames { mentioned, free: Vec::new() };
            }
            UsedNames {
                mentioned: owned(self.tree.mentions()),
                free: owned(self.tree.free_names()),
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// A node of a syntax tree, without punctuation, comments or positions.
#[derive(Clone, Debug, Default)]
pub(super) struct Node {
    /// The grammar's name for it, such as `if_statement`.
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
    /// A string, a number, or a constant such as `true`.
    Literal,
    /// A method, which is found through its type and so captures no name.
    Method,
    /// Gives a value to this name.
    Defines(String),
    /// A literal whose children are its elements.
    List,
    /// The rows that a test is run for, or that it loops over.
    Rows(TableKind),
    /// One row or subtest that stands among other things, such as `[InlineData(1)]`.
    Row,
    /// A test's own statements.
    Body,
}

/// Who runs a test for each row of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "syntax-trees"), allow(dead_code))]
pub(super) enum TableKind {
    /// The framework, as with `parametrize` or `test.each`.
    Declared,
    /// A loop in the test.
    Loop,
}
impl Node {
    /// A hash that is equal for equal trees. Another build of testrig may give other numbers.
    pub(super) fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for node in self.descendants() {
            (&node.kind, &node.text, node.children.len()).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub(super) fn is_name(&self) -> bool {
        matches!(self.role, Role::Free | Role::Member | Role::Bound)
    }

    /// Its variables, functions and members.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.texts(|role| matches!(role, Role::Free | Role::Member | Role::Bound))
    }

    /// Its literals.
    pub(super) fn values(&self) -> impl Iterator<Item = &str> {
        self.texts(|role| *role == Role::Literal)
    }

    /// Whether its children are statements that run in order.
    pub(super) fn is_block(&self) -> bool {
        self.kind.ends_with("block") || self.kind == "body"
    }

    /// Itself and all below it, in the order of the source.
    pub(super) fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// The text of each leaf with such a role.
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

    /// The names that it uses and does not bind, so that a new definition around it would take them
    /// over.
    pub(super) fn free_names(&self) -> BTreeSet<&str> {
        let bound: BTreeSet<&str> = self.texts(|role| *role == Role::Bound).collect();
        self.texts(|role| *role == Role::Free).filter(|name| !bound.contains(name)).collect()
    }
}
