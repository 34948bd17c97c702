//! The tables that a test is run for, or that it loops over. Each row is a test of its own.
//!
//! A list that is a table may gain rows and be reordered. Any other list is a value, and a new
//! element changes what the test expects. The syntax marks where a table is used; this module
//! follows the names from there to where it is defined.

use std::collections::{HashMap, HashSet};

use crate::outline::{Node, Role, TableKind};

/// Names for what a result is compared with. Adding to such a list changes the verdict.
const EXPECTATIONS: &[&str] = &["want", "expect", "golden", "result", "got", "actual"];

/// The variables that hold tables.
#[derive(Default)]
pub(super) struct Tables<'a>(HashMap<&'a str, TableKind>);

impl<'a> Tables<'a> {
    pub(super) fn in_trees(trees: impl Iterator<Item = &'a Node>) -> Self {
        let mut tables = Self::default();
        for node in trees.flat_map(Node::descendants) {
            let Role::Rows(kind) = node.role else { continue };
            let lists = node.descendants().filter(|inner| inner.role == Role::List);
            // Names inside a row are values, not tables.
            let in_rows: HashSet<&str> = lists.flat_map(|list| list.texts(|_| true)).collect();
            let is_lone = node.texts(|_| true).count() == 1;
            let is_input = |name: &str| {
                !EXPECTATIONS.iter().any(|start| name.to_lowercase().starts_with(start))
            };
            for name in node.mentions() {
                match kind {
                    TableKind::Declared if is_lone || !in_rows.contains(name) => {
                        tables.0.insert(name, kind);
                    }
                    TableKind::Loop if in_rows.is_empty() && is_input(name) => {
                        tables.0.entry(name).or_insert(kind);
                    }
                    _ => {}
                }
            }
        }
        tables
    }

    /// Of which kind the outermost lists within `node` are, if they are tables. `around` is the
    /// answer for its parent.
    pub(super) fn within(&self, node: &Node, around: Option<TableKind>) -> Option<TableKind> {
        match &node.role {
            Role::Rows(kind) => Some(*kind),
            Role::Defines(name) => self.0.get(name.as_str()).copied().or(around),
            _ => around,
        }
    }

    /// Every row and subtest in `node`.
    pub(super) fn add_rows<'t>(
        &self,
        node: &'t Node,
        around: Option<TableKind>,
        rows: &mut Vec<&'t Node>,
    ) {
        let table = self.within(node, around);
        if table.is_some() && node.role == Role::List {
            rows.extend(&node.children);
            return;
        }
        if node.role == Role::Row {
            rows.push(node);
        }
        for child in &node.children {
            self.add_rows(child, table, rows);
        }
    }
}

/// Whether a table has every row that it had, in any order, and no new one that overrules them.
pub(super) fn keeps_rows(old: &Node, new: &Node, kind: TableKind) -> bool {
    let mut wanted: HashMap<u64, usize> = HashMap::new();
    for row in &old.children {
        *wanted.entry(row.digest()).or_default() += 1;
    }
    let key_of = |row: &Node| row.children.first().filter(|_| row.kind == "pair").map(Node::digest);
    let keys: HashSet<u64> = old.children.iter().filter_map(key_of).collect();
    for row in &new.children {
        match wanted.get_mut(&row.digest()).filter(|count| **count > 0) {
            Some(count) => *count -= 1,
            // In a map, a later entry with the same key replaces the old row.
            None if key_of(row).is_some_and(|key| keys.contains(&key)) => return false,
            // A plain loop over single values may be comparing them with a result, one by one.
            None if kind == TableKind::Loop && row.texts(|_| true).count() <= 1 => return false,
            None => {}
        }
    }
    wanted.values().all(|count| *count == 0)
}
