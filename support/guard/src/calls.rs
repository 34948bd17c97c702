//! Reads calls from a syntax tree, and knows the test frameworks' own: those that assert, skip,
//! and print.
//!
//! A name counts only where it is called, so a variable named `pending` or `skip` is nothing
//! special.

use testrig_files::Language;

use crate::outline::Node;

const CALL_KINDS: &[&str] = &[
    "call",
    "call_expression",
    "invocation_expression",
    "macro_invocation",
    "method_invocation",
    "new_expression",
    "object_creation_expression",
];
/// The nodes that a callee is made of.
const PATH_KINDS: &[&str] = &[
    "attribute",
    "field_access",
    "field_expression",
    "generic_function",
    "generic_name",
    "member_access_expression",
    "member_expression",
    "scoped_identifier",
    "selector_expression",
];
/// The methods of node:test's, ava's and tape's `t` that check nothing.
const JAVASCRIPT_CONTEXT: &[&str] = &[
    "after",
    "afterEach",
    "before",
    "beforeEach",
    "comment",
    "diagnostic",
    "end",
    "log",
    "plan",
    "skip",
    "teardown",
    "test",
    "timeout",
    "todo",
];

/// A call, such as `expect(sum).not.toBe(5)`.
pub(crate) struct Call<'a> {
    /// The names that lead to what is called: `expect`, `not` and `toBe`.
    pub(crate) path: Vec<&'a str>,
    pub(crate) arguments: &'a Node,
    /// It is made on the result of another call.
    is_chained: bool,
}

fn is_call(node: &Node) -> bool {
    CALL_KINDS.contains(&node.kind.as_str())
}

impl<'a> Call<'a> {
    pub(crate) fn of(node: &'a Node) -> Option<Self> {
        if !is_call(node) {
            return None;
        }
        // In every grammar the arguments come last.
        let (arguments, callee) = node.children.split_last()?;
        let mut call = Self { path: Vec::new(), arguments, is_chained: false };
        call.follow(callee);
        Some(call)
    }

    /// Every call in a tree.
    pub(crate) fn all_in(tree: &'a Node) -> impl Iterator<Item = Self> {
        tree.descendants().filter_map(Self::of)
    }

    /// The call that a statement consists of.
    pub(crate) fn of_statement(statement: &'a Node) -> Option<Self> {
        let mut node = statement;
        while node.kind == "expression_statement" || node.kind.starts_with("await") {
            node = node.children.iter().find(|child| !child.children.is_empty())?;
        }
        Self::of(node)
    }

    /// Adds the names in a callee to the path, through any calls that it is chained to.
    fn follow(&mut self, parts: &'a [Node]) {
        for part in parts {
            if part.is_name() || matches!(part.text.as_str(), "this" | "self") {
                self.path.push(&part.text);
            } else if is_call(part)
                && let Some((_, callee)) = part.children.split_last()
            {
                self.is_chained = true;
                self.follow(callee);
            } else if PATH_KINDS.contains(&part.kind.as_str()) {
                self.follow(&part.children);
            }
        }
    }

    pub(crate) fn name(&self) -> &'a str {
        self.path.last().copied().unwrap_or_default()
    }

    /// The name before the last dot.
    fn receiver(&self) -> &'a str {
        self.path.iter().rev().nth(1).copied().unwrap_or_default()
    }

    /// Whether it fails the test whenever it is reached, as Go's `t.Fatal` does.
    pub(crate) fn fails(&self, language: Option<Language>) -> bool {
        let name = self.name();
        match language {
            Some(Language::Go) => {
                matches!(self.receiver(), "t" | "tb" | "b" | "f" | "T")
                    && ["Error", "Fatal", "Fail"].iter().any(|start| name.starts_with(start))
            }
            Some(Language::Rust) => matches!(self.path[..], ["panic" | "unreachable"]),
            _ => {
                matches!(name, "fail" | "Fail")
                    && matches!(self.receiver(), "" | "self" | "pytest" | "assert" | "Assert")
            }
        }
    }

    /// Whether it states something that must hold. In a chain, one link does.
    pub(crate) fn asserts(&self, language: Option<Language>) -> bool {
        let name = self.name();
        let is_named_so = name.starts_with("assert") || name.starts_with("Assert");
        let is_library = |part: &&str| {
            matches!(*part, "assert" | "Assertions" | "Expect") || part.ends_with("Assert")
        };
        let is_in_library = !self.is_chained && self.path.iter().any(is_library);
        let is_frameworks = match language {
            Some(Language::Python) => matches!(name, "raises" | "warns" | "deprecated_call"),
            Some(Language::JavaScript) => {
                matches!(name, "expect" | "expectTypeOf")
                    || self.path.contains(&"should")
                    || matches!(self.path[..], ["t", name] if !JAVASCRIPT_CONTEXT.contains(&name))
            }
            Some(Language::Go) => self.receiver() == "require" || name == "Expect",
            Some(Language::Rust) => name.contains("_assert"),
            _ => name.starts_with("Should") || matches!(name, "verify" | "Verify" | "Received"),
        };
        is_named_so || is_in_library || is_frameworks || self.fails(language)
    }

    /// Whether it skips the test that makes it, or ends the whole process.
    pub(crate) fn skips(&self) -> bool {
        matches!(
            self.path[..],
            ["pytest", "skip" | "xfail" | "importorskip" | "exit"]
                | ["self", "skipTest"]
                | [.., "SkipTest" | "SkipException"]
                | ["t" | "tb" | "b" | "f", "Skip" | "Skipf" | "SkipNow"]
                | ["t" | "this" | "ctx" | "context", "skip" | "todo"]
                | [
                    "Assert",
                    "Ignore" | "Inconclusive" | "Skip" | "SkipWhen" | "SkipUnless" | "Pass"
                ]
                | ["Skip", "If" | "IfNot" | "Test" | "When" | "Unless"]
                | [.., "assumeTrue" | "assumeFalse"]
        )
    }

    /// Whether it only shows something to whoever is debugging.
    pub(crate) fn prints(&self) -> bool {
        matches!(
            self.path[..],
            ["print" | "pprint" | "println" | "eprintln" | "eprint" | "dbg"]
                | ["pprint", "pprint"]
                | ["console" | "logging" | "logger", "log" | "debug" | "info" | "error" | "dir"]
                | ["t", "Log" | "Logf" | "diagnostic" | "log" | "Helper"]
                | ["fmt" | "log", "Print" | "Printf" | "Println"]
                | [.., "WriteLine"]
                | ["System", "out" | "err", _]
        )
    }

    /// Whether it only turns a value into text.
    pub(crate) fn formats(&self) -> bool {
        matches!(
            self.name(),
            "repr" | "str" | "len" | "type" | "format" | "stringify" | "Sprintf" | "ToString"
        )
    }
}
