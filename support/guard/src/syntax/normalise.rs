//! Turns a syntax tree into one that holds what the code means and not how it is laid out.
//!
//! It drops punctuation, comments, docstrings, type annotations and assertions' messages, and
//! writes strings and numbers in one way. It also gives each node its [`Role`]: whether a name is
//! bound or looked up, and which lists are tables of test cases. The lists of kinds here cover all
//! grammars at once.

use tree_sitter::Node as Syntax;

use super::messages::without_message;
use crate::conventions::{is_assertion, words};
use crate::outline::{Node, Role, TableKind};

/// Below this depth a subtree is one leaf, so that no file can overflow the stack.
const MAX_DEPTH: usize = 120;

/// The shape of the tree already says what these do.
const PUNCTUATION: &[&str] = &[",", ";", "(", ")", "{", "}", "[", "]", "\"", "'", "`", "->", "\n"];
/// Wrappers that formatters add and remove.
const TRANSPARENT: &[&str] = &[
    "formal_parameters",
    "literal_element",
    "parenthesized_expression",
    "required_parameter",
    "typed_parameter",
];
const LISTS: &[&str] = &[
    "array",
    "array_expression",
    "array_initializer",
    "collection_expression",
    "dictionary",
    "element_value_array_initializer",
    "initializer_expression",
    "list",
    "literal_value",
    "object",
    "set",
    "tuple",
];
const ROW_ATTRIBUTES: &[&str] =
    &["Arguments", "DataRow", "InlineData", "TestCase", "case", "test_case"];
const TABLE_ATTRIBUTES: &[&str] =
    &["CsvSource", "DynamicData", "MemberData", "MethodSource", "TestCaseSource", "ValueSource"];

pub(super) struct Normaliser<'a> {
    pub(super) text: &'a str,
    /// The ids of the nodes to drop, such as a test's name.
    pub(super) left_out: &'a [usize],
    /// The id of the node that holds a test's statements.
    pub(super) body: Option<usize>,
}

/// Where a node stands in its parent.
#[derive(Clone, Copy)]
struct Position<'a> {
    parent: Syntax<'a>,
    field: &'a str,
    /// How many named siblings precede it.
    index: usize,
    /// It is in a pattern that binds names.
    binds: bool,
}

impl Normaliser<'_> {
    pub(super) fn tree(&self, node: Syntax<'_>) -> Node {
        self.node(node, Position { parent: node, field: "", index: 0, binds: false }, 0)
    }

    fn source(&self, node: Syntax<'_>) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn node(&self, syntax: Syntax<'_>, at: Position<'_>, depth: usize) -> Node {
        let mut node =
            self.leaf(syntax, at, depth).unwrap_or_else(|| self.branch(syntax, at, depth));
        if let Some(kind) = self.table_kind(syntax, at) {
            node = Node {
                kind: "rows".into(),
                children: vec![node],
                role: Role::Rows(kind),
                ..Node::default()
            };
        }
        node
    }

    /// The node as a leaf, if it is one. A string is, unless it has code inside.
    fn leaf(&self, syntax: Syntax<'_>, at: Position<'_>, depth: usize) -> Option<Node> {
        let kind = syntax.kind();
        let text = self.source(syntax);
        let leaf = |kind: &str, text: String, role| {
            Some(Node { kind: kind.into(), text, role, children: Vec::new() })
        };
        let is_string = kind.contains("string") || kind.contains("char") || kind == "rune_literal";
        let has_code_inside = || {
            syntax.named_children(&mut syntax.walk()).any(|child| {
                child.kind().contains("interpolation") || child.kind().contains("substitution")
            })
        };
        if is_string && syntax.is_named() && kind != "concatenated_string" && !has_code_inside() {
            let is_whole = !kind.ends_with("_content") && !kind.ends_with("_fragment");
            return leaf(
                "value",
                if is_whole { unquoted(text) } else { text.into() },
                Role::Literal,
            );
        }
        if depth > MAX_DEPTH {
            return leaf(kind, text.split_whitespace().collect(), Role::Literal);
        }
        if syntax.child_count() > 0 {
            return None;
        }
        if text.starts_with(|c: char| c.is_ascii_digit()) || (kind == "number" || kind == "float") {
            // `1_000.50` is `1000.5`. A longer decimal could lose digits as a float.
            let text = text.to_ascii_lowercase().replace('_', "");
            let decimal =
                text.parse::<f64>().ok().filter(|_| text.contains('.') && text.len() < 16);
            return leaf(
                "number",
                decimal.map_or(text, |number| format!("{number:?}")),
                Role::Literal,
            );
        }
        let is_member = self.is_member(syntax, at);
        match text {
            // `{ a: 1 }` is `{ "a": 1 }`.
            _ if at.field == "key" && is_member => leaf("value", text.into(), Role::Literal),
            "true" | "false" | "True" | "False" | "None" | "null" | "nil" => {
                leaf(kind, text.into(), Role::Literal)
            }
            _ if !kind.contains("identifier") => leaf(kind, text.trim().into(), Role::Plain),
            _ if is_member => leaf("name", text.into(), Role::Member),
            _ => leaf("name", text.into(), if at.binds { Role::Bound } else { Role::Free }),
        }
    }

    /// Whether a name belongs to something else, as after a dot or before a keyword argument's `=`.
    fn is_member(&self, syntax: Syntax<'_>, at: Position<'_>) -> bool {
        let before = &self.text[..syntax.start_byte()];
        // `self.helper` is looked up in the class, where a new definition would take it over.
        if before.ends_with("self.") || before.ends_with("this.") {
            return false;
        }
        matches!(at.field, "attribute" | "field" | "property")
            || matches!(syntax.kind(), "field_identifier" | "property_identifier")
            || (at.field == "name"
                && matches!(at.parent.kind(), "keyword_argument" | "member_access_expression"))
            || (at.parent.kind() == "token_tree" && before.trim_end().ends_with('.'))
    }
    fn branch(&self, syntax: Syntax<'_>, at: Position<'_>, depth: usize) -> Node {
        let kind = match syntax.kind() {
            "expression_list" | "pattern_list" | "tuple_pattern"
                if syntax.named_child_count() > 1 =>
            {
                "tuple"
            }
            "typed_default_parameter" => "default_parameter",
            kind => kind,
        };
        let mut children = self.children(syntax, at, depth);
        // rustfmt adds and removes the braces of `|x| { x }`.
        let is_lone_expression = kind == "block"
            && matches!(at.parent.kind(), "closure_expression" | "match_arm")
            && children.iter().all(|child| !child.kind.ends_with("statement"));
        if children.len() == 1 && (TRANSPARENT.contains(&kind) || is_lone_expression) {
            return children.remove(0);
        } else if kind == "concatenated_string"
            && children.iter().all(|child| child.kind == "value")
        {
            let text = children.iter().map(|child| child.text.as_str()).collect();
            return Node { kind: "value".into(), text, role: Role::Literal, children: Vec::new() };
        } else if kind == "token_tree" {
            children = rows_of_tokens(children);
        }
        without_message(kind, &mut children);
        let role = if Some(syntax.id()) == self.body {
            Role::Body
        } else if LISTS.contains(&kind) || self.is_list_in_disguise(syntax, at) {
            Role::List
        } else if self.is_row(syntax) {
            Role::Row
        } else {
            self.defined_name(syntax).map_or(Role::Plain, Role::Defines)
        };
        Node { kind: kind.into(), children, role, text: String::new() }
    }

    fn children(&self, syntax: Syntax<'_>, at: Position<'_>, depth: usize) -> Vec<Node> {
        let mut children = Vec::new();
        let mut cursor = syntax.walk();
        let mut index = 0;
        let mut has_more = cursor.goto_first_child();
        while has_more {
            let child = cursor.node();
            let field = cursor.field_name().unwrap_or_default();
            if !self.is_layout(child, syntax) {
                let binds = binds(syntax.kind(), field, at.binds);
                let node =
                    self.node(child, Position { parent: syntax, field, index, binds }, depth + 1);
                match node.kind.as_str() {
                    "statement_list" => children.extend(node.children),
                    _ => children.push(node),
                }
                index += usize::from(child.is_named());
            }
            has_more = cursor.goto_next_sibling();
        }
        children
    }

    /// Whether a node is left out of the tree.
    fn is_layout(&self, node: Syntax<'_>, parent: Syntax<'_>) -> bool {
        let kind = node.kind();
        let outer = parent.kind();
        let is_docstring = || {
            kind == "expression_statement"
                && node.child_count() == 1
                && node.child(0).is_some_and(|child| child.kind() == "string")
        };
        // A Go example's expected output is its last comment.
        let is_output = || {
            matches!(outer, "block" | "statement_list")
                && self.text[parent.start_byte()..node.end_byte()].contains("// Output:")
        };
        self.left_out.contains(&node.id())
            || (node.is_extra() && !node.is_error() && !is_output())
            || node.is_missing()
            || (PUNCTUATION.contains(&kind)
                && !(outer == "token_tree" && matches!(kind, "," | ";")))
            || matches!(kind, "empty_statement" | "string_start" | "string_end" | "type_annotation")
            || (kind == "type" && node.is_named())
            || (kind == ":" && (outer.starts_with("typed_") || outer == "assignment"))
            || (kind == "arguments" && outer == "new_expression" && node.named_child_count() == 0)
            || (kind == "jsx_text" && self.source(node).trim().is_empty())
            || is_docstring()
    }

    /// `vec![…]`, and Java's `Stream.of(…)`.
    fn is_list_in_disguise(&self, node: Syntax<'_>, at: Position<'_>) -> bool {
        let callee = at.parent.child_by_field_name("name").map_or("", |name| self.source(name));
        (node.kind() == "token_tree" && self.source(node).starts_with('['))
            || (node.kind() == "argument_list" && matches!(callee, "of" | "asList"))
    }

    /// An attribute that gives one case, or a subtest.
    fn is_row(&self, node: Syntax<'_>) -> bool {
        let text = self.source(node);
        match node.kind() {
            "attribute_item" | "attribute_list" => {
                words(text).next().is_some_and(|name| ROW_ATTRIBUTES.contains(&name))
            }
            "expression_statement" => {
                ["t.Run(", "t.test(", "await t.test("].iter().any(|start| text.starts_with(start))
            }
            _ => false,
        }
    }

    fn defined_name(&self, node: Syntax<'_>) -> Option<String> {
        let field = match node.kind() {
            "assignment" | "short_var_declaration" => "left",
            "let_declaration" => "pattern",
            "const_item" | "static_item" | "var_spec" | "variable_declarator" => "name",
            _ => return None,
        };
        Some(self.source(node.child_by_field_name(field)?).to_owned())
    }

    /// Whether a test runs once for each element of this expression, and by whose doing.
    fn table_kind(&self, node: Syntax<'_>, at: Position<'_>) -> Option<TableKind> {
        let parent = at.parent;
        let is_declared = match (parent.kind(), at.field) {
            ("for_statement" | "for_in_statement" | "foreach_statement", "right")
            | ("for_expression" | "enhanced_for_statement", "value") => {
                return self.looped_table(node, parent);
            }
            ("range_clause", "right") => return self.looped_table(node, parent.parent()?),
            ("member_expression", "object") if self.field(parent, "property") == "forEach" => {
                return self.looped_table(node, parent.parent()?);
            }
            ("keyword_argument", "value") => {
                matches!(self.field(parent, "name"), "argvalues" | "ids" | "params")
            }
            ("argument_list" | "arguments", _) if node.is_named() && at.index <= 1 => {
                let callee = self.field(parent.parent()?, "function");
                match at.index {
                    0 => [".each", ".for", ".expand"].iter().any(|end| callee.ends_with(end)),
                    _ => callee.ends_with("parametrize"),
                }
            }
            ("annotation" | "attribute", _) if node.kind().ends_with("argument_list") => {
                TABLE_ATTRIBUTES.contains(&self.field(parent, "name"))
            }
            _ => false,
        };
        is_declared.then_some(TableKind::Declared)
    }

    /// What a loop goes over is a table if the loop asserts. With `zip` it is a list of expected
    /// values.
    fn looped_table(&self, rows: Syntax<'_>, whole_loop: Syntax<'_>) -> Option<TableKind> {
        if words(self.source(rows)).any(|word| word == "zip") {
            return None;
        }
        let asserts =
            words(self.source(whole_loop)).any(|word| word == "require" || is_assertion(word));
        asserts.then_some(TableKind::Loop)
    }

    fn field(&self, node: Syntax<'_>, name: &str) -> &str {
        node.child_by_field_name(name).map_or("", |field| self.source(field))
    }
}

/// Whether the child in `field` of a node of this kind binds the names in it.
fn binds(kind: &str, field: &str, is_in_pattern: bool) -> bool {
    let declares = matches!(
        (kind, field),
        (
            "assignment"
                | "for_in_clause"
                | "for_in_statement"
                | "for_statement"
                | "foreach_statement",
            "left"
        ) | ("range_clause" | "short_var_declaration", "left")
            | (
                "for_expression" | "let_declaration" | "parameter" | "required_parameter",
                "pattern"
            )
            | (
                "const_spec"
                    | "enhanced_for_statement"
                    | "formal_parameter"
                    | "parameter"
                    | "parameter_declaration",
                "name"
            )
            | ("var_spec" | "variable_declarator", "name")
            | ("arrow_function", "parameter")
    );
    // Python's own parameters are left free: they name fixtures.
    declares
        || matches!(kind, "closure_parameters" | "lambda_parameters")
        || (kind == "formal_parameters" && field.is_empty())
        || (is_in_pattern
            && (kind.ends_with("pattern") || kind.ends_with("_list"))
            && field != "type")
}

/// Groups a macro's tokens into the items that commas, semicolons and blocks end.
fn rows_of_tokens(tokens: Vec<Node>) -> Vec<Node> {
    let mut rows = vec![Node { kind: "row".into(), ..Node::default() }];
    let mut tokens = tokens.into_iter().peekable();
    while let (Some(token), Some(row)) = (tokens.next(), rows.last_mut()) {
        let starts_next_item = token.kind == "token_tree"
            && tokens.peek().is_some_and(|next| next.text == "#")
            && row.children.len() > 2;
        let ends_row = matches!(token.kind.as_str(), "," | ";") || starts_next_item;
        if token.kind != "," {
            row.children.push(token);
        }
        if ends_row {
            rows.push(Node { kind: "row".into(), ..Node::default() });
        }
    }
    rows.pop_if(|row| row.children.is_empty());
    rows
}

/// A string literal's content, the same whichever quotes it is written in.
pub(super) fn unquoted(literal: &str) -> String {
    let Some(start) = literal.find(['"', '\'', '`']).filter(|&at| at <= 4) else {
        return literal.to_owned();
    };
    let (prefix, quoted) = literal.split_at(start);
    let is_triple =
        quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"));
    let width = if is_triple { 3 } else { 1 };
    let quoted = quoted.trim_end_matches('#');
    let content = quoted.get(width..quoted.len().saturating_sub(width)).unwrap_or(quoted);
    // Of the prefixes, `b` changes the value, and so does `r` if there is a backslash.
    let mut prefix = prefix.to_ascii_lowercase().replace(['u', 'f', '#'], "");
    if !content.contains('\\') {
        prefix = prefix.replace('r', "");
    }
    let separator = if prefix.is_empty() { "" } else { "\"" };
    format!("{prefix}{separator}{}", content.replace("\\'", "'").replace("\\\"", "\""))
}
