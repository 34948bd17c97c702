//! Outlines source files with tree-sitter.
//!
//! Each language's module walks the top of the tree, and tells a [`Builder`] which nodes are tests,
//! groups, definitions, imports and set-up code. [`normalise`], which is the same for all, turns
//! each of those into a tree of our own. What a language does not recognise becomes set-up code,
//! which counts for every test in its scope.

mod classes;
mod executable;
mod go;
mod javascript;
mod messages;
mod normalise;
mod python;
mod rust;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use testrig_files as files;
use tree_sitter::{Language, Node as Syntax, ParseOptions, ParseState, Parser, Tree};

pub(crate) use self::executable::executable_lines;
use crate::conventions::is_test_code;
use crate::outline::{Node, Outline, Role, Unit, UnitKind};

/// Groups nested more deeply than this are compared as a whole.
const MAX_SCOPES: usize = 32;

/// A grammar can take very long over broken text. Such a file is compared by token instead.
const MAX_PARSE_TIME: Duration = Duration::from_secs(20);

type Reader = fn(&mut Builder<'_>, Syntax<'_>);

pub(super) fn parse(path: &str, text: &str) -> Option<Outline> {
    let (tree, read) = tree_of(path, text)?;
    let mut builder = Builder { text, scope: Vec::new(), units: Vec::new() };
    read(&mut builder, tree.root_node());
    if path.ends_with(".py") {
        python::drop_overridden_tests(&mut builder.units);
    }
    Some(Outline::new(builder.units, tree.root_node().has_error()))
}

/// The file's syntax tree, and what outlines it.
fn tree_of(path: &str, text: &str) -> Option<(Tree, Reader)> {
    let (language, read): (Language, Reader) = match files::extension(path) {
        "py" => (tree_sitter_python::LANGUAGE.into(), python::read),
        "rs" if is_test_code(path) => (tree_sitter_rust::LANGUAGE.into(), rust::read_tests),
        "rs" => (tree_sitter_rust::LANGUAGE.into(), rust::read_mixed),
        "go" => (tree_sitter_go::LANGUAGE.into(), go::read),
        "js" | "jsx" | "cjs" | "mjs" => (tree_sitter_javascript::LANGUAGE.into(), javascript::read),
        "ts" | "cts" | "mts" => {
            (tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), javascript::read)
        }
        "tsx" => (tree_sitter_typescript::LANGUAGE_TSX.into(), javascript::read),
        "java" => (tree_sitter_java::LANGUAGE.into(), classes::read),
        "cs" => (tree_sitter_c_sharp::LANGUAGE.into(), classes::read),
        _ => return None,
    };
    let mut parser = Parser::new();
    parser.set_language(&language).ok()?;
    let source =
        if path.ends_with(".py") { python::without_comment_lines(text) } else { text.into() };
    let deadline = Instant::now() + MAX_PARSE_TIME;
    let mut in_time = |_: &ParseState| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut rest = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    Some((parser.parse_with_options(&mut rest, None, Some(options))?, read))
}

/// Collects the units of one file. `scope` has the groups that are open.
struct Builder<'a> {
    text: &'a str,
    scope: Vec<String>,
    units: Vec<Unit>,
}

impl<'a> Builder<'a> {
    fn text(&self, node: Syntax<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Syntax<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.text(child))
    }

    /// The tree of `node` without `left_out`, and with `body` marked as a test's statements.
    fn tree(
        &self,
        node: Syntax<'_>,
        left_out: &[Option<Syntax<'_>>],
        body: Option<Syntax<'_>>,
    ) -> Node {
        let left_out: Vec<usize> = left_out.iter().flatten().map(Syntax::id).collect();
        normalise::Normaliser {
            text: self.text,
            left_out: &left_out,
            body: body.map(|body| body.id()),
        }
        .tree(node)
    }

    fn add(&mut self, kind: UnitKind, names: Vec<String>, tree: Node, node: Syntax<'_>) {
        let lines = node.start_position().row as u32 + 1..=node.end_position().row as u32 + 1;
        self.units.push(Unit::new(kind, self.scope.clone(), names, tree, lines));
    }

    /// Adds a test. Its name is left out of its tree, so that a renamed test can be recognised.
    fn test(&mut self, node: Syntax<'_>, name: Option<Syntax<'_>>, body: Option<Syntax<'_>>) {
        let names = name.map(|name| normalise::unquoted(self.text(name))).into_iter().collect();
        self.add(UnitKind::Test, names, self.tree(node, &[name], body), node);
    }

    fn definition(&mut self, node: Syntax<'_>, names: Vec<String>) {
        let mut tree = self.tree(node, &[], None);
        if let [name] = &names[..] {
            tree.role = Role::Defines(name.clone());
        }
        self.add(UnitKind::Definition, names, tree, node);
    }

    fn method(&mut self, node: Syntax<'_>, name: &str) {
        let tree = Node { role: Role::Method, ..self.tree(node, &[], None) };
        self.add(UnitKind::Definition, vec![name.to_owned()], tree, node);
    }

    fn ambient(&mut self, node: Syntax<'_>) {
        self.add(UnitKind::Ambient, Vec::new(), self.tree(node, &[], None), node);
    }

    fn import(&mut self, node: Syntax<'_>, name: &str, source: &str) {
        let tree = Node { text: source.split_whitespace().collect(), ..Node::default() };
        self.add(UnitKind::Import, vec![name.to_owned()], tree, node);
    }

    /// Adds a group of tests. `header` is what it says of them all, such as its attributes.
    fn group(
        &mut self,
        node: Syntax<'_>,
        name: &str,
        header: Vec<Node>,
        members: impl FnOnce(&mut Self),
    ) {
        if self.scope.len() >= MAX_SCOPES {
            return self.ambient(node);
        }
        self.scope.push(name.to_owned());
        self.add(
            UnitKind::Ambient,
            vec![name.to_owned()],
            Node { children: header, ..Node::default() },
            node,
        );
        members(self);
        self.scope.pop();
    }

    /// The names that a pattern binds.
    fn bound_names(&self, pattern: Syntax<'_>) -> Vec<String> {
        let tree = self.tree(pattern, &[], None);
        tree.texts(|role| matches!(role, Role::Free | Role::Bound)).map(str::to_owned).collect()
    }
}

/// The named children of `node`, without comments.
fn children(node: Syntax<'_>) -> Vec<Syntax<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.is_extra() || child.is_error())
        .collect()
}
