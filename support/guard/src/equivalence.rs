//! Whether a new syntax tree tests all that an old one did.

use std::collections::BTreeSet;

use super::conventions::{is_assertion, is_evasion};
use super::outline::{Node, Role};

/// Names for what a result is compared with. Adding to such a list changes the verdict.
const EXPECTATIONS: &[&str] = &["want", "expect", "golden", "result", "got", "actual"];

/// Compares trees that may have gained rows in their tables and statements at a test's end.
#[derive(Default)]
pub(super) struct Equivalence<'a> {
    /// The names of tables, each with whether a framework runs a test per row of it.
    tables: BTreeSet<(&'a str, bool)>,
}

impl<'a> Equivalence<'a> {
    pub(super) fn for_trees(trees: impl Iterator<Item = &'a Node>) -> Self {
        let mut tables = BTreeSet::new();
        for node in trees.flat_map(Node::descendants) {
            if let Role::Rows { is_declared } = node.role
                && (is_declared || node.descendants().all(|inner| inner.role != Role::List))
            {
                // Names inside a row are values, not tables.
                let is_outer = |name: &&str| {
                    node.descendants()
                        .filter(|inner| inner.role == Role::List)
                        .all(|list| list.texts(|_| true).all(|inner_name| inner_name != *name))
                        || node.texts(|_| true).count() == 1
                };
                let names = node.mentions().into_iter().filter(is_outer);
                let is_input = |name: &&str| {
                    is_declared
                        || !EXPECTATIONS.iter().any(|start| name.to_lowercase().starts_with(start))
                };
                tables.extend(names.filter(is_input).map(|name| (name, is_declared)));
            }
        }
        Self { tables }
    }

    pub(super) fn keeps(&self, old: &Node, new: &Node) -> bool {
        // More statements are a way to pass for a test that is expected to fail.
        let may_grow = !old.code().any(|word| {
            is_evasion(word) || matches!(word, "expected" | "ExpectedException" | "fails")
        });
        self.within(old, new, None, may_grow)
    }

    /// `table` is set inside an expression whose outermost lists hold rows.
    fn within(&self, old: &Node, new: &Node, table: Option<bool>, may_grow: bool) -> bool {
        if old.kind != new.kind || old.text != new.text {
            return false;
        }
        let table = match &old.role {
            Role::Rows { is_declared } => Some(*is_declared),
            Role::Defines(name) => [true, false]
                .into_iter()
                .find(|is_variant| self.tables.contains(&(name, *is_variant)))
                .or(table),
            _ => table,
        };
        if let Some(is_declared) = table.filter(|_| old.role == Role::List) {
            return keeps_rows(old, new, is_declared);
        }
        let mut added = new.children.iter();
        let keeps_all = old.children.iter().all(|child| {
            let keeps = |candidate: &Node| self.within(child, candidate, table, may_grow);
            added
                .find(|child_now| child_now.role != Role::Row || keeps(child_now))
                .is_some_and(|child_now| child_now.role == Role::Row || keeps(child_now))
        });
        keeps_all
            && added.all(|extra| {
                extra.role == Role::Row
                    || (old.role == Role::Body && may_grow && is_harmless_at_the_end(extra))
            })
    }
}

fn is_same(old: &Node, new: &Node) -> bool {
    old.kind == new.kind
        && old.text == new.text
        && old.children.len() == new.children.len()
        && old.children.iter().zip(&new.children).all(|(old, new)| is_same(old, new))
}

fn keeps_rows(old: &Node, new: &Node, is_declared: bool) -> bool {
    let mut added: Vec<&Node> = new.children.iter().collect();
    let keeps_all = old.children.iter().all(|row| {
        added
            .iter()
            .position(|added_row| is_same(row, added_row))
            .map(|at| added.remove(at))
            .is_some()
    });
    let key = |row: &'_ Node| row.children.first().filter(|_| row.kind == "pair").cloned();
    let overrides = |row: &Node| {
        key(row)
            .is_some_and(|new| old.children.iter().filter_map(key).any(|old| is_same(&old, &new)))
    };
    // A plain loop over single values may be comparing them with a result, one by one.
    keeps_all
        && added
            .iter()
            .all(|row| !overrides(row) && (is_declared || row.texts(|_| true).count() > 1))
}

/// Declarations reach the statements before them, and `yield` keeps those from running.
fn is_harmless_at_the_end(statement: &Node) -> bool {
    let declarations =
        ["function_declaration", "use_declaration", "macro_definition", "local_function_statement"];
    !declarations.contains(&statement.kind.as_str())
        && !statement.kind.ends_with("_item")
        && !statement.code().any(|word| is_evasion(word) || word == "yield")
}

/// Whether `new` may be a repair of `old`, which never built: names and types may change, but no
/// value, operator or assertion may go.
pub(super) fn is_repair(old: &Node, new: &Node, had_syntax_errors: bool) -> bool {
    let count = |node: &Node, is_counted: fn(&str) -> bool| {
        node.code().filter(|word| is_counted(word)).count()
    };
    let is_way_out = |word: &str| is_evasion(word) || matches!(word, "return" | "cfg" | "try");
    if count(new, is_evasion) > count(old, is_evasion)
        || count(new, is_assertion) < count(old, is_assertion)
    {
        return false;
    }
    let is_value = |node: &&Node| {
        node.role == Role::Literal
            || ["==", "!=", "===", "!==", "<=", ">=", "-", "not"].contains(&node.text.as_str())
    };
    let mut values = new.descendants().filter(is_value);
    let keeps_values =
        old.descendants().filter(is_value).all(|old| values.any(|new| new.text == old.text));
    let names = |node: &Node| node.texts(|role| matches!(role, Role::Free | Role::Member)).count();
    let is_alternative = |word: &str| matches!(word, "or" | "||");
    had_syntax_errors
        || (keeps_values
            && names(new) >= names(old)
            && count(new, is_way_out) <= count(old, is_way_out)
            && count(new, is_alternative) <= count(old, is_alternative))
}
