//! Whether a new syntax tree tests all that an old one did.
//!
//! The two are walked side by side, and must be equal but for what is known to be harmless: new
//! rows, new assertions, new statements at the end, `await`, debug prints and corrected names.
//! Whatever is not on that list is a change, so a new trick needs no new rule.

use std::collections::HashSet;

use super::hooks::replaces_code;
use super::renames::Renames;
use super::tables::{Tables, keeps_rows};
use super::tidy::{binding, checks_its_output, inline_variables, tidied};
use crate::assertions::Assertions;
use crate::calls::Call;
use crate::outline::{Node, Role, TableKind};

pub(super) struct Equivalence<'a> {
    pub(super) tables: Tables<'a>,
    pub(super) renames: Renames<'a>,
    /// Finds assertions with the helpers that the new test has.
    pub(super) assertions: Assertions<'a>,
    /// Whether statements may be added. For a test that is expected to fail, they are a way to
    /// pass.
    pub(super) may_grow: bool,
}

/// What holds for a whole pair of trees.
struct Walk<'a> {
    /// The names that the old tree calls.
    called: HashSet<&'a str>,
    /// The test does not check its own output, so a new print changes nothing.
    may_print: bool,
}

impl Equivalence<'_> {
    /// Whether `new` is `old` with only harmless edits.
    pub(super) fn keeps(&self, old: &Node, new: &Node) -> bool {
        let old = tidied(old);
        let mut new = tidied(new);
        let called = Call::all_in(&old).map(|call| call.name()).collect();
        let walk = Walk { called, may_print: !checks_its_output(&new) };
        if self.matches(&old, &new, None, &walk) {
            return true;
        }
        // `let total = sum(); assert(total)` is `assert(sum())` with a part of it named.
        inline_variables(&mut new, &|name| !self.renames.old.has(name));
        self.matches(&old, &new, None, &walk)
    }

    /// `table` is set inside an expression whose outermost lists hold rows.
    fn matches(&self, old: &Node, new: &Node, table: Option<TableKind>, walk: &Walk<'_>) -> bool {
        if old.is_name() && new.is_name() {
            return self.renames.allows(old, new);
        }
        if old.kind != new.kind {
            // They may differ only by a wrapper.
            if let Some(old) = unwrapped(old) {
                return self.matches(old, new, table, walk);
            }
            let inner = unwrapped(new).or_else(|| awaited(new));
            return inner.is_some_and(|new| self.matches(old, new, table, walk));
        }
        if old.text != new.text {
            return false;
        }
        let table = self.tables.within(old, table);
        if let Some(kind) = table
            && old.role == Role::List
        {
            // Rows are found by digest, in any order. Those that follow a rename are walked in
            // pairs.
            let mut pairs = old.children.iter().zip(&new.children);
            return keeps_rows(old, new, kind)
                || (old.children.len() == new.children.len()
                    && pairs.all(|(old, new)| self.matches(old, new, None, walk)));
        }
        self.children_match(old, new, table, walk)
    }

    /// Whether each old child is among the new ones, in order, with only harmless ones between.
    fn children_match(
        &self,
        old: &Node,
        new: &Node,
        table: Option<TableKind>,
        walk: &Walk<'_>,
    ) -> bool {
        let is_body = old.role == Role::Body;
        let mut candidates = new.children.iter();
        for child in &old.children {
            let is_at_the_end = is_body && is_final_ok(child);
            loop {
                let Some(candidate) = candidates.next() else { return false };
                if self.matches(child, candidate, table, walk) {
                    break;
                }
                if !self.may_be_added(candidate, old, is_at_the_end, walk) {
                    return false;
                }
            }
        }
        candidates.all(|extra| self.may_be_added(extra, old, is_body, walk))
    }

    /// Whether `extra` may be a new child of `to`. At the end of a test nearly anything may, since
    /// the old assertions have run by then.
    fn may_be_added(&self, extra: &Node, to: &Node, is_at_the_end: bool, walk: &Walk<'_>) -> bool {
        if extra.role == Role::Row {
            true
        } else if to.kind == "parameters" && extra.is_name() {
            // A Python test asks for a fixture. One that the project defines could do anything.
            !self.renames.new.resolves(&extra.text) || self.renames.evidence.is_missing(&extra.text)
        } else if !to.is_block() || !self.may_grow {
            false
        } else if is_at_the_end {
            is_harmless_at_the_end(extra)
        } else {
            self.is_harmless_anywhere(extra, walk)
        }
    }

    /// Whether a statement leaves those after it as they were.
    fn is_harmless_anywhere(&self, statement: &Node, walk: &Walk<'_>) -> bool {
        let Renames { old, evidence, .. } = &self.renames;
        // A name is free to be given a meaning if the old test did not use it, or failed for lack
        // of it.
        let is_free =
            |name: &str| !old.has(name) || (evidence.is_missing(name) && !old.resolves(name));
        let repeats_a_call = |call: Call<'_>| call.formats() || walk.called.contains(call.name());
        if let Some(print) = Call::of_statement(statement).filter(Call::prints) {
            return walk.may_print && Call::all_in(print.arguments).all(repeats_a_call);
        }
        if statement.kind.starts_with("import") || statement.kind == "use_declaration" {
            return statement.names().last().is_some_and(is_free);
        }
        let changes_something = |node: &Node| {
            let is_assignment = node.kind.contains("assignment") || node.kind == "named_expression";
            let rebinds = node.role == Role::Bound && old.has(&node.text) && node.text != "err";
            let leaves = node.kind.starts_with("return") || node.kind == "continue_statement";
            let replaces =
                |call: Call<'_>| call.skips() || call.path.iter().any(|part| replaces_code(part));
            is_assignment || rebinds || leaves || Call::of(node).is_some_and(replaces)
        };
        if let Some((name, value)) = binding(statement) {
            let is_plain = |call: Call<'_>| call.path.len() == 1 || repeats_a_call(call);
            return is_free(name)
                && !value.descendants().any(changes_something)
                && Call::all_in(value).all(is_plain);
        }
        // Go's `if got := f(); got != 1 { t.Error() }` binds a name for itself alone.
        let is_harmless = |node: &Node| {
            !changes_something(node)
                || (statement.kind == "if_statement" && node.role == Role::Bound)
        };
        self.assertions.is_only_assertion(statement) && statement.descendants().all(is_harmless)
    }
}

/// The expression that a statement consists of. Rust's last one in a block has no `;`.
fn unwrapped(statement: &Node) -> Option<&Node> {
    match &statement.children[..] {
        [only] if statement.kind == "expression_statement" => Some(only),
        _ => None,
    }
}

/// What an `await` waits for. One may be added, and none may go.
fn awaited(node: &Node) -> Option<&Node> {
    if !node.kind.starts_with("await") {
        return None;
    }
    node.children.iter().find(|part| !matches!(&*part.text, "await" | "."))
}

/// The `Ok(())` that ends a Rust test.
fn is_final_ok(statement: &Node) -> bool {
    statement.names().eq(["Ok"])
}

/// Declarations reach the statements before them, and `yield` keeps those from running.
fn is_harmless_at_the_end(statement: &Node) -> bool {
    let declarations =
        ["function_declaration", "use_declaration", "macro_definition", "local_function_statement"];
    let ends_the_test =
        |call: Call<'_>| call.skips() || call.name().to_lowercase().ends_with("exit");
    !declarations.contains(&statement.kind.as_str())
        && !statement.kind.ends_with("_item")
        && !statement.code().any(|word| word == "yield")
        && !Call::all_in(statement).any(ends_the_test)
}
