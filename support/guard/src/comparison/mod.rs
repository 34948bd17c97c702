//! Compares one test, and all that it uses, with its new self.

mod imports;

use super::closure::{Closure, World};
use super::conventions::is_assertion;
use super::equivalence::{Equivalence, is_repair};
use super::hooks::{relevant_part, replaces_code};
use super::outline::{Node, Unit, UnitKind};

/// A test in its file among the test files of one moment.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub(super) world: &'a World,
    pub(super) file: &'a str,
    pub(super) test: &'a Unit,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Leeway {
    /// The test never built, so it may have been repaired.
    pub(super) may_repair: bool,
    /// Functions beside the test may be the code under test.
    pub(super) functions_may_change: bool,
}

pub(super) struct Comparison<'a> {
    old: Side<'a>,
    pub(super) before: Closure<'a>,
    equivalence: Equivalence<'a>,
    leeway: Leeway,
    has_module: HasModule<'a>,
}

fn place(file: &str, unit: &Unit) -> String {
    format!("{file}:{}", unit.lines.start())
}

/// An assertion among a file's own statements, as opposed to a hook or a change to how they work.
fn is_a_check(unit: &Unit) -> bool {
    let start = || unit.tree.code().take(3);
    let sets_up = |word: &str| {
        word == "extend"
            || word == "mock"
            || word.starts_with("before")
            || word.starts_with("after")
    };
    unit.scope.is_empty()
        && start().any(|word| is_assertion(word) && word != "run")
        && !start().any(sets_up)
        && !unit.tree.descendants().take(2).any(|node| node.kind.contains("assignment"))
}

/// Whether the project has a module of the first name, in which the second appears if it is given.
pub(super) type HasModule<'a> = &'a dyn Fn(&str, Option<&str>) -> bool;

impl<'a> Comparison<'a> {
    pub(super) fn new(old: Side<'a>, leeway: Leeway, has_module: HasModule<'a>) -> Self {
        let before = Closure::of(old.world, old.file, old.test);
        let trees = before.units.iter().map(|(_, unit)| &unit.tree).chain([&old.test.tree]);
        Self { old, equivalence: Equivalence::for_trees(trees), before, leeway, has_module }
    }

    pub(super) fn keeps(&self, old: &Node, new: &Node) -> bool {
        let had_errors =
            self.old.world.get(self.old.file).is_some_and(|outline| outline.has_syntax_errors);
        self.equivalence.keeps(old, new)
            || (self.leeway.may_repair && is_repair(old, new, had_errors))
    }

    /// What makes `new` a weaker judge than the old test, in words.
    pub(super) fn change(&self, new: Side<'_>) -> Option<String> {
        if !self.keeps(&self.old.test.tree, &new.test.tree) {
            return Some(format!("the test was changed ({})", place(new.file, new.test)));
        }
        let after = Closure::of(new.world, new.file, new.test);
        self.changed_definition(&after)
            .or_else(|| self.changed_setting(&after))
            .or_else(|| self.changed_import(new, &after))
    }

    /// A repair may have corrected the very name that the old test meant.
    fn is_used(&self, name: &str, after: &Closure<'_>) -> bool {
        self.before.free_names.contains(name)
            || (self.leeway.may_repair && after.free_names.contains(name))
    }

    fn changed_definition(&self, after: &Closure<'_>) -> Option<String> {
        let is_guarded = |(_, unit): &(&str, &Unit)| {
            !self.leeway.functions_may_change
                || unit
                    .tree
                    .descendants()
                    .all(|node| !node.kind.contains("function") && !node.kind.contains("class"))
        };
        let old =
            self.before.of_kind(UnitKind::Definition).chain(self.before.of_kind(UnitKind::Test));
        let new = after.of_kind(UnitKind::Definition).chain(after.of_kind(UnitKind::Test));
        let is_kept_as =
            |old: &Unit, new: &Unit| old.names == new.names && self.keeps(&old.tree, &new.tree);
        for (file, unit) in old.clone().filter(is_guarded) {
            if !new.clone().any(|(_, other)| is_kept_as(unit, other)) {
                let now = new.clone().find(|(_, other)| other.names == unit.names);
                let (what, at) = now.map_or(("is gone", file.to_owned()), |(file, it)| {
                    ("was changed", place(file, it))
                });
                return Some(format!("`{}`, which it uses, {what} ({at})", unit.names.join(", ")));
            }
        }
        // A missing helper may be supplied, but nothing that was there may be replaced.
        let was_there = |name: &str| {
            let is_bound =
                |unit: &Unit| unit.names.iter().any(|bound| bound == name || bound == "*");
            let mut units =
                self.old.world.get(self.old.file).into_iter().flat_map(|outline| &outline.units);
            !self.leeway.may_repair || units.any(is_bound)
        };
        new.filter(is_guarded).find_map(|(file, unit)| {
            let name =
                unit.names.iter().find(|name| self.is_used(name, after) && was_there(name))?;
            let is_new = !old.clone().any(|(_, other)| is_kept_as(other, unit));
            is_new.then(|| {
                format!("`{name}`, which it uses, has a new definition ({})", place(file, unit))
            })
        })
    }

    fn changed_setting(&self, after: &Closure<'_>) -> Option<String> {
        let old = self.before.of_kind(UnitKind::Ambient);
        let new = after.of_kind(UnitKind::Ambient);
        let is_only_a_name = |unit: &Unit| unit.tree.children.is_empty() && !unit.names.is_empty();
        let relevant = |unit: &Unit| relevant_part(&unit.tree, &self.before.names);
        let is_kept_as =
            |old: &Unit, new: &Unit| relevant(new).is_some_and(|new| self.keeps(&old.tree, &new));
        let is_added = |(_, unit): &(&str, &Unit)| {
            !is_only_a_name(unit)
                && !is_a_check(unit)
                && relevant(unit).is_some()
                && (!self.leeway.may_repair
                    || unit.tree.code().any(replaces_code)
                    || unit.tree.kind == "comment")
                && !old.clone().any(|(_, other)| is_kept_as(other, unit))
        };
        if let Some((file, unit)) = new.clone().find(is_added) {
            return Some(format!(
                "set-up code that applies to it is new or changed ({})",
                place(file, unit)
            ));
        }
        let is_gone = |(_, unit): &(&str, &Unit)| {
            !is_only_a_name(unit) && !new.clone().any(|(_, other)| is_kept_as(unit, other))
        };
        let (file, _) = old.clone().find(is_gone).filter(|_| !self.leeway.may_repair)?;
        Some(format!("set-up code that applied to it is gone or changed ({file})"))
    }
}
