//! Finds the assertions of a test that can still fail it.
//!
//! One that follows a `return`, stands under `if False`, has its failure caught, or compares a
//! thing with itself is not among them. So switching an assertion off counts as losing it.

use std::cell::RefCell;
use std::collections::HashMap;

use testrig_files::Language;

use crate::calls::Call;
use crate::outline::{Node, Role, Unit, UnitKind};

/// How deep helpers are followed. A helper that calls itself would go on for ever.
const MAX_HELPER_DEPTH: usize = 16;

/// One assertion, or one call of a helper that asserts.
#[derive(Clone, Copy)]
pub(crate) struct Assertion<'a> {
    /// The statement that holds it. For `if wrong { t.Fatal() }` that is the whole `if`.
    pub(crate) statement: &'a Node,
    /// How many assertions it stands for: more than one if it calls a helper.
    pub(crate) weight: usize,
}

/// Finds assertions, in a language and with the helpers that are in reach.
pub(crate) struct Assertions<'a> {
    language: Option<Language>,
    helpers: HashMap<&'a str, &'a Node>,
    /// The weight of each helper, once it is known.
    weights: RefCell<HashMap<String, usize>>,
}

/// Where in a test the search is.
#[derive(Clone, Copy)]
struct Position<'a> {
    statement: &'a Node,
    /// The `if` around it, if there is one.
    condition: Option<&'a Node>,
    helper_depth: usize,
}

impl<'a> Assertions<'a> {
    pub(crate) fn new(file: &str, in_reach: impl Iterator<Item = &'a Unit>) -> Self {
        let helpers = in_reach.filter(|unit| unit.kind != UnitKind::Import);
        let helpers = helpers.map(|unit| (unit.name(), &unit.tree)).collect();
        Self { language: Language::of(file), helpers, weights: Default::default() }
    }

    /// Those of `tree` itself, in order.
    pub(crate) fn of<'t>(&self, tree: &'t Node) -> Vec<Assertion<'t>> {
        self.at_depth(tree, 0)
    }

    /// How many assertions `tree` makes, itself and through its helpers.
    pub(crate) fn weight(&self, tree: &Node) -> usize {
        total(&self.of(tree))
    }

    /// Whether a statement does nothing but assert.
    pub(crate) fn is_only_assertion(&self, statement: &Node) -> bool {
        let is_whole = |found: &Assertion<'_>| std::ptr::eq(found.statement, statement);
        self.of(statement).iter().any(is_whole)
    }

    fn at_depth<'t>(&self, tree: &'t Node, helper_depth: usize) -> Vec<Assertion<'t>> {
        let mut found = Vec::new();
        self.search(tree, Position { statement: tree, condition: None, helper_depth }, &mut found);
        found
    }

    /// Adds the live assertions in `node`, and passes over the parts of it that cannot fail the
    /// test.
    fn search<'t>(&self, node: &'t Node, mut at: Position<'t>, found: &mut Vec<Assertion<'t>>) {
        if is_never_taken(node) {
            return;
        }
        if matches!(node.kind.as_str(), "if_statement" | "if_expression") {
            at.condition = Some(node);
        }
        let weight = self.weight_of(node, at.helper_depth);
        if weight > 0 {
            let fails = Call::of(node).is_some_and(|call| call.fails(self.language));
            // `t.Fatal()` says nothing by itself: what is checked is the condition around it.
            let statement = match at.condition {
                Some(condition) if fails => condition,
                _ => at.statement,
            };
            if fails || !always_holds(statement) {
                found.push(Assertion { statement, weight });
            }
        }
        let is_caught = node.kind == "try_statement" && self.swallows_failures(node);
        for child in &node.children {
            if is_caught && child.is_block() {
                continue;
            }
            if !node.is_block() {
                self.search(child, at, found);
                continue;
            }
            self.search(child, Position { statement: child, ..at }, found);
            if leaves_the_block(child) {
                break;
            }
        }
    }

    /// How many assertions this very node makes, without those within it.
    fn weight_of(&self, node: &Node, helper_depth: usize) -> usize {
        match node.kind.as_str() {
            "tokens" => return self.weight_of_tokens(node, helper_depth),
            "assert_statement" => return 1 + self.weight_of_tokens(node, helper_depth),
            "raise_statement" => {
                return usize::from(node.names().any(|name| name == "AssertionError"));
            }
            _ => {}
        }
        let Some(call) = Call::of(node) else { return 0 };
        match self.weight_of_helper(call.name(), helper_depth) {
            Some(weight) if weight > 0 => weight,
            // A helper with a framework's name may check in ways that we do not know.
            _ => usize::from(call.asserts(self.language)),
        }
    }

    /// Where there is no grammar, a statement is a row of tokens.
    fn weight_of_tokens(&self, node: &Node, helper_depth: usize) -> usize {
        let weight_of = |token: &Node| match token.text.as_str() {
            _ if !token.is_name() => 0,
            "Assert" | "Expect" | "should" | "shouldEqual" if node.kind == "tokens" => 1,
            name => self.weight_of_helper(name, helper_depth).unwrap_or(0),
        };
        node.children.iter().map(weight_of).fold(0, usize::saturating_add)
    }

    fn weight_of_helper(&self, name: &str, helper_depth: usize) -> Option<usize> {
        let tree = self.helpers.get(name)?;
        if let Some(&weight) = self.weights.borrow().get(name) {
            return Some(weight);
        }
        if helper_depth >= MAX_HELPER_DEPTH {
            return None;
        }
        // While it is being weighed, its calls of itself add nothing.
        self.weights.borrow_mut().insert(name.to_owned(), 0);
        let weight = total(&self.at_depth(tree, helper_depth + 1));
        self.weights.borrow_mut().insert(name.to_owned(), weight);
        Some(weight)
    }

    /// Whether a `try` has a handler that catches a failed assertion and goes on.
    fn swallows_failures(&self, statement: &Node) -> bool {
        statement.children.iter().any(|handler| {
            self.catches_failures(handler)
                && !handler.descendants().any(|node| self.fails_again(node))
        })
    }

    /// Whether a part of a `try` is a handler whose type covers a failed assertion.
    fn catches_failures(&self, handler: &Node) -> bool {
        match handler.kind.as_str() {
            // JavaScript's handlers have no type.
            "catch_clause" if self.language == Some(Language::JavaScript) => true,
            "catch_clause" | "except_clause" => {
                let head = handler.children.iter().filter(|part| !part.is_block());
                let caught: Vec<&str> = head.flat_map(Node::names).collect();
                let is_general = |name: &&str| {
                    name.contains("Assert")
                        || matches!(*name, "Exception" | "BaseException" | "Throwable" | "Error")
                };
                caught.is_empty() || caught.iter().any(is_general)
            }
            _ => false,
        }
    }

    /// Whether a node in a handler can still fail the test.
    fn fails_again(&self, node: &Node) -> bool {
        matches!(node.kind.as_str(), "raise_statement" | "throw_statement" | "assert_statement")
            || Call::of(node).is_some_and(|call| {
                call.asserts(self.language) || matches!(call.name(), "done" | "reject")
            })
    }
}

pub(crate) fn total(assertions: &[Assertion<'_>]) -> usize {
    assertions.iter().map(|assertion| assertion.weight).fold(0, usize::saturating_add)
}

/// `if False:` and `if (0)`, with no `else`.
fn is_never_taken(node: &Node) -> bool {
    let is_branch =
        matches!(node.kind.as_str(), "if_statement" | "if_expression" | "while_statement");
    let is_false = |condition: &Node| {
        let first = match condition.children.get(1).map(|operator| operator.text.as_str()) {
            Some("&&" | "and") => &condition.children[0],
            _ => condition,
        };
        first.role == Role::Literal && matches!(&*first.text, "False" | "false" | "0" | "None")
    };
    is_branch
        && node.children.get(1).is_some_and(is_false)
        && !node.children.iter().any(|part| part.kind.starts_with("else"))
}

/// `return`, or a call that ends the test or its process.
fn leaves_the_block(statement: &Node) -> bool {
    let inner = match &statement.children[..] {
        [only] if statement.kind == "expression_statement" => only,
        _ => statement,
    };
    let exits =
        |call: Call<'_>| matches!(call.name(), "exit" | "_exit" | "Exit") && call.path.len() <= 3;
    matches!(inner.kind.as_str(), "return_statement" | "return_expression")
        || Call::of(inner).is_some_and(exits)
}

/// `assert True`, `assert x == x`, `assert wrong or True`, `expect(true).toBe(true)`.
fn always_holds(statement: &Node) -> bool {
    let is_true =
        |node: &Node| node.role == Role::Literal && matches!(&*node.text, "True" | "true" | "1");
    let operands = operands_of(statement);
    // A call gives a new value each time, so two calls that read alike may differ.
    let is_same = |one: &Node, other: &Node| {
        one.digest() == other.digest() && Call::all_in(one).next().is_none()
    };
    match operands[..] {
        [only] => match &only.children[..] {
            [left, operator, right] if matches!(&*operator.text, "==" | "===") => {
                is_same(left, right)
            }
            [left, operator, right] if matches!(&*operator.text, "or" | "||") => {
                is_true(left) || is_true(right)
            }
            // With more names than in `Assert.True`, it may be `expect(ready).toBe(true)`.
            _ => only.kind != "number" && is_true(only) && statement.names().count() <= 2,
        },
        [one, other] => is_same(one, other) && Call::of_statement(statement).is_some_and(compares),
        _ => false,
    }
}

/// What an assertion looks at: its condition, or the arguments of its call.
fn operands_of(statement: &Node) -> Vec<&Node> {
    let mut operands: Vec<&Node> = Vec::new();
    if statement.kind == "assert_statement" {
        operands.extend(statement.children.iter().filter(|part| part.text != "assert"));
    } else if let Some(outermost) = Call::of_statement(statement) {
        // Each link of a chain has its own arguments.
        let links =
            Call::all_in(statement).filter(|call| call.path.first() == outermost.path.first());
        operands.extend(links.flat_map(|call| &call.arguments.children));
        // Go's libraries take the test as their first argument.
        operands.retain(|operand| operand.text != "t");
    }
    // C# and Rust wrap each argument.
    for operand in &mut operands {
        if let [only] = &operand.children[..]
            && matches!(operand.kind.as_str(), "argument" | "row")
        {
            *operand = only;
        }
    }
    operands
}
/// Whether a call is a framework's test for equality, and not a helper that may work on its input.
fn compares(call: Call<'_>) -> bool {
    let name = call.name().to_ascii_lowercase();
    name.contains("eq") || name == "tobe"
}
