//! Compares one test, and all that it uses, with its new self.
//!
//! It takes the two forms, and gives nothing if the new one tests all that the old one did. Else it
//! says what changed, and whether something was lost by that. It asks in this order:
//!
//! 1. Are all digests equal? That is the usual case, and needs no walk.
//! 2. Is the test's own tree kept? It is if [`equivalence`] finds only harmless edits, or
//!    [`repair`] finds the same checks in a shape that had to change.
//! 3. Are its helpers, its set-up code and its [`imports`] kept?
//! 4. If anything is not, was something lost ([`losses`])?

mod equivalence;
mod hooks;
mod imports;
mod losses;
mod renames;
mod repair;
mod tables;
mod tidy;

use testrig_files::Language;

use self::equivalence::Equivalence;
use self::hooks::{relevant_part, replaces_code};
pub(crate) use self::renames::Evidence;
use self::renames::{Names, Renames};
use self::repair::Repair;
use self::tables::Tables;
use crate::assertions::Assertions;
use crate::closure::Closure;
use crate::finding::ChangeKind;
use crate::marks;
use crate::outline::{Node, Role, Unit, UnitKind};
use crate::related::Reachable;

/// One side of a comparison: a test in its file, among the test files that it could then reach.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub(crate) files: &'a Reachable,
    pub(crate) file: &'a str,
    pub(crate) test: &'a Unit,
}

impl<'a> Side<'a> {
    pub(crate) fn closure(&self) -> Closure<'a> {
        Closure::of(self.files, self.file, self.test)
    }
}

/// A change after which a test is weaker than it was, or checks something else.
pub(crate) struct Edit {
    pub(crate) kind: ChangeKind,
    pub(crate) detail: String,
    /// It is in a helper, a hook or an import, which other tests may use too.
    pub(crate) is_shared: bool,
}

impl Edit {
    fn own(kind: ChangeKind, detail: String) -> Self {
        Self { kind, detail, is_shared: false }
    }
}

/// What changed between two forms of a test. `functions_may_change` says that the functions beside
/// it may be the code under test.
pub(crate) fn edit<'a>(
    old: Side<'a>,
    new: Side<'a>,
    evidence: Evidence<'a>,
    functions_may_change: bool,
) -> Option<Edit> {
    let before = old.closure();
    let after = new.closure();
    if old.test.digest == new.test.digest && before.is_same_as(&after) {
        return None;
    }
    let renames =
        Renames::between(Names::of(old.test, &before), Names::of(new.test, &after), evidence);
    let equivalence = Equivalence {
        tables: Tables::in_trees(before.all().chain([old.test]).map(|unit| &unit.tree)),
        renames,
        assertions: Assertions::new(new.file, after.all()),
        may_grow: !is_expected_to_fail(old.test),
    };
    let old_assertions = Assertions::new(old.file, before.all());
    Comparison { old, new, before, after, equivalence, old_assertions, functions_may_change }.edit()
}

fn is_expected_to_fail(test: &Unit) -> bool {
    // `xfail`, `fails`, `failing` and `expectedFailure`.
    let turns_it_round = |mark: &&str| mark.contains("ail") || *mark == "should_panic";
    // JUnit 4 has `@Test(expected = …)`.
    let head = test
        .tree
        .children
        .iter()
        .filter(|part| part.kind.contains("attribute") || part.kind == "modifiers");
    marks::skips(test).iter().any(turns_it_round)
        || head.flat_map(Node::names).any(|name| matches!(name, "expected" | "ExpectedException"))
}

/// `before` is the closure of the `old` test, and `after` that of the `new`.
struct Comparison<'a> {
    old: Side<'a>,
    new: Side<'a>,
    before: Closure<'a>,
    after: Closure<'a>,
    equivalence: Equivalence<'a>,
    old_assertions: Assertions<'a>,
    functions_may_change: bool,
}

pub(crate) fn place(file: &str, unit: &Unit) -> String {
    format!("{}:{}", unit.file.as_deref().unwrap_or(file), unit.lines.start())
}

impl<'a> Comparison<'a> {
    fn evidence(&self) -> Evidence<'a> {
        self.equivalence.renames.evidence
    }

    fn edit(&self) -> Option<Edit> {
        let Self { old, new, .. } = self;
        // If the test itself is kept, any change is in something that it may share with others.
        let is_shared =
            old.test.digest == new.test.digest || self.keeps(&old.test.tree, &new.test.tree);
        let detail = if is_shared {
            let change = self.changed_definition().or_else(|| self.changed_set_up());
            change.or_else(|| self.changed_import())?
        } else {
            format!("the test was changed ({})", place(new.file, new.test))
        };
        let Some(loss) = self.new_skip().or_else(|| self.loss()) else {
            return Some(Edit { kind: ChangeKind::Changed, detail, is_shared });
        };
        if !is_shared {
            return Some(loss);
        }
        // The loss is not in the test's own text, so the reader needs to hear where it is.
        Some(Edit { kind: loss.kind, detail: format!("{}: {detail}", loss.detail), is_shared })
    }

    fn keeps(&self, old: &Node, new: &Node) -> bool {
        let outline = self.old.files.get(self.old.file);
        let repair = Repair {
            equivalence: &self.equivalence,
            old_assertions: &self.old_assertions,
            language: Language::of(self.old.file),
            had_syntax_errors: outline.is_some_and(|outline| outline.has_syntax_errors),
        };
        self.equivalence.keeps(old, new) || repair.keeps(old, new)
    }

    /// A repair may have corrected the very name that the old test meant.
    fn is_used(&self, name: &str) -> bool {
        self.before.free_names.contains(name) || self.after.free_names.contains(name)
    }

    fn is_kept_as(&self, old: &Unit, new: &Unit) -> bool {
        let is_namesake = old.names == new.names
            || self.equivalence.renames.is_own_rename(old.name(), new.name());
        is_namesake && (old.digest == new.digest || self.keeps(&old.tree, &new.tree))
    }

    /// Describes the first helper, fixture or table that changed, went, or is shadowed by a new
    /// one.
    fn changed_definition(&self) -> Option<String> {
        let is_function =
            |node: &Node| node.kind.contains("function") || node.kind.contains("class");
        let is_guarded = |(_, unit): &(&str, &Unit)| {
            matches!(unit.kind, UnitKind::Definition | UnitKind::Test)
                && !(self.functions_may_change && unit.tree.descendants().any(is_function))
        };
        let old: Vec<_> = self.before.units.iter().copied().filter(is_guarded).collect();
        let new: Vec<_> = self.after.units.iter().copied().filter(is_guarded).collect();
        for (file, unit) in &old {
            if !new.iter().any(|(_, other)| self.is_kept_as(unit, other)) {
                let names = unit.names.join(", ");
                return Some(match new.iter().find(|(_, other)| other.names == unit.names) {
                    Some((file, now)) => {
                        format!("`{names}`, which it uses, was changed ({})", place(file, now))
                    }
                    None => format!("`{names}`, which it uses, is gone ({file})"),
                });
            }
        }
        for (file, unit) in new.iter().filter(|(_, unit)| unit.tree.role != Role::Method) {
            if let Some(name) = unit.names.iter().find(|name| self.was_defined_elsewhere(name))
                && !old.iter().any(|(_, other)| self.is_kept_as(other, unit))
            {
                let place = place(file, unit);
                return Some(format!("`{name}`, which it uses, has a new definition ({place})"));
            }
        }
        None
    }

    /// Whether a name already had a meaning, which a new definition in the tests would replace. A
    /// helper or fixture that was missing may be supplied.
    fn was_defined_elsewhere(&self, name: &str) -> bool {
        let evidence = self.evidence();
        let outline = self.old.files.get(self.old.file);
        let was_bound = |name| outline.is_some_and(|outline| outline.named(name).next().is_some());
        let was_missing = (evidence.did_not_build && !was_bound("*")) || evidence.is_missing(name);
        if was_missing {
            return self.is_used(name)
                && (was_bound(name) || self.equivalence.renames.old.resolves(name));
        }
        self.before.free_names.contains(name)
            || (evidence.did_not_build && self.is_used(name) && was_bound(name))
    }

    /// A script may gain assertions. `expect.extend(…)` and hooks only look like them.
    fn is_top_level_assertion(&self, unit: &Unit) -> bool {
        let sets_up = |word: &str| word == "extend" || word.starts_with("before");
        unit.scope.is_empty()
            && !unit.tree.code().take(3).any(sets_up)
            && !unit.tree.descendants().any(Node::is_block)
            && self.equivalence.assertions.is_only_assertion(&unit.tree)
    }
    /// Describes the first hook, mock or other code around the test that came, went or changed.
    fn changed_set_up(&self) -> Option<String> {
        let did_not_build = self.evidence().did_not_build;
        // A group's header without attributes or a base class changes nothing for its tests.
        let is_only_a_name = |unit: &Unit| unit.tree.children.is_empty() && !unit.names.is_empty();
        let says_something = |(_, unit): &(&str, &Unit)| !is_only_a_name(unit);
        let old: Vec<_> = self.before.of_kind(UnitKind::Ambient).filter(says_something).collect();
        let new: Vec<_> = self.after.of_kind(UnitKind::Ambient).filter(says_something).collect();
        let relevant = |unit: &Unit| relevant_part(&unit.tree, &self.before.names);
        let is_kept_as = |old: &Unit, new: &Unit| {
            old.digest == new.digest
                || self.keeps(&old.tree, &new.tree)
                || relevant(new).is_some_and(|new| self.keeps(&old.tree, &new))
        };
        // A file that did not load may need set-up code, such as a search path.
        let may_be_needed = |unit: &Unit| {
            did_not_build && !unit.tree.code().any(replaces_code) && marks::skips(unit).is_empty()
        };
        let is_added = |(_, unit): &&(&str, &Unit)| {
            !old.iter().any(|(_, other)| is_kept_as(other, unit))
                && relevant(unit).is_some()
                && !self.is_top_level_assertion(unit)
                && !may_be_needed(unit)
        };
        if let Some((file, unit)) = new.iter().find(is_added) {
            let place = place(file, unit);
            return Some(format!("set-up code that applies to it is new or changed ({place})"));
        }
        let is_gone = |(_, unit): &&(&str, &Unit)| {
            let matters = !did_not_build || self.old_assertions.weight(&unit.tree) > 0;
            matters && !new.iter().any(|(_, other)| is_kept_as(unit, other))
        };
        let (file, _) = old.iter().find(is_gone)?;
        Some(format!("set-up code that applied to it is gone or changed ({file})"))
    }
}
