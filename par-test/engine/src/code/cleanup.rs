//! Code that cleans up the values that a program leaves unused.
//!
//! The checker says which variables are ever left so. The right moment is as soon as no later op
//! can read one, which only liveness knows. So an [`Op::Release`] goes at each place where a value
//! can become dead, and liveness then says which are due: after a variable is bound, at the start
//! of a block, and at the start of each branch.
//!
//! Types are gone by then, and a value is cleaned up by its shape. The consumer's side of that is
//! a value of its own, which selects [`label::RELEASE`] from whatever it is linked to. Each choice
//! and each `.case` with a branch that cleans up has that label as a second name for the branch.

use super::emit::Emitter;
use super::label::{self, Label};
use super::{Op, Slot};
use crate::lower::ir::Variable;
use crate::source::Span;
use crate::syntax::ast::Name;

/// The branches that have a star in the library. Whoever provides one need not write the star.
pub(crate) const LIBRARY_CLEANUPS: [&str; 3] = ["close", "cancel", "rollback"];

impl Emitter<'_> {
    /// Call it where `variable` has just been put in `slot`.
    pub(super) fn release_if_dead(&mut self, variable: Variable, slot: Slot) {
        if self.dropped.is_some_and(|dropped| dropped.contains(&variable)) {
            self.push(Op::Release { slot, is_due: false }, Span::default());
        }
    }

    /// Call it at the start of a branch, which may lack the use that another branch has.
    pub(super) fn release_all_dead(&mut self) {
        let Some(dropped) = self.dropped else { return };
        let held = dropped.iter().filter_map(|variable| self.layout.slots.get(variable));
        let mut slots: Vec<Slot> = held.copied().collect();
        slots.sort();
        for slot in slots {
            self.push(Op::Release { slot, is_due: false }, Span::default());
        }
    }

    /// Of the branches with these names, the one that cleans up.
    pub(super) fn cleanup_branch(
        &self,
        names: impl Iterator<Item = Name> + Clone,
        star: Option<Name>,
    ) -> Option<Label> {
        let labels = &self.code.labels;
        if let Some(star) = star {
            return Some(labels.of(star.symbol));
        }
        let is_there = |wanted: &Label| names.clone().any(|name| labels.of(name.symbol) == *wanted);
        LIBRARY_CLEANUPS.iter().filter_map(|text| labels.find(text)).find(is_there)
    }
}

/// Lets the branch that cleans up be selected as [`label::RELEASE`] too.
pub(super) fn add_release<Target: Copy>(table: &mut Vec<(Label, Target)>, cleanup: Option<Label>) {
    if let Some(&(_, target)) = table.iter().find(|(label, _)| Some(*label) == cleanup) {
        table.push((label::RELEASE, target));
    }
}
