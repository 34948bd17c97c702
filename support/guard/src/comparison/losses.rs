//! Says of a test that has changed whether it also lost something: an assertion, a row, or its
//! turn to run.
//!
//! A loss stops a loop, so this errs the other way from the rest of the comparison. Whatever is not
//! plainly lost is a change for a person to review.

use std::collections::{HashMap, HashSet};

use super::tables::Tables;
use super::{Comparison, Edit};
use crate::assertions::Assertions;
use crate::calls::Call;
use crate::closure::Closure;
use crate::finding::ChangeKind;
use crate::marks;
use crate::outline::{Node, Unit, UnitKind};

/// The assertions or the rows of one form of a test, with those of its helpers and hooks.
struct Checks<'a> {
    nodes: Vec<&'a Node>,
    /// How many run. A helper's count once for each call of it.
    count: usize,
}

impl<'a> Checks<'a> {
    fn assertions(test: &'a Unit, closure: &Closure<'a>, finder: &Assertions<'_>) -> Self {
        let units = std::iter::once(test).chain(closure.all());
        let found = units.flat_map(|unit| finder.of(&unit.tree));
        let hooks = closure.of_kind(UnitKind::Ambient).map(|(_, unit)| unit);
        let weights = hooks.chain([test]).map(|unit| finder.weight(&unit.tree));
        Self {
            nodes: found.map(|assertion| assertion.statement).collect(),
            count: weights.fold(0, usize::saturating_add),
        }
    }

    fn rows(test: &'a Unit, closure: &Closure<'a>) -> Self {
        let trees = || std::iter::once(test).chain(closure.all()).map(|unit| &unit.tree);
        let tables = Tables::in_trees(trees());
        let mut nodes = Vec::new();
        for tree in trees() {
            tables.add_rows(tree, None, &mut nodes);
        }
        Self { count: nodes.len(), nodes }
    }

    /// Those that `other` lacks.
    fn without(&self, other: &Checks<'_>) -> Vec<&'a Node> {
        let mut counts: HashMap<Vec<u64>, usize> = HashMap::new();
        for node in &other.nodes {
            *counts.entry(identity(node)).or_default() += 1;
        }
        let is_lacking = |node: &&Node| match counts.get_mut(&identity(node)) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        };
        self.nodes.iter().copied().filter(is_lacking).collect()
    }
}

/// What makes an assertion the same one. An `if` is known by its condition, since its branches may
/// hold other assertions.
fn identity(node: &Node) -> Vec<u64> {
    if !node.kind.starts_with("if_") {
        return vec![node.digest()];
    }
    node.children.iter().take_while(|part| !part.is_block()).map(Node::digest).collect()
}

impl Comparison<'_> {
    /// A skip that the test, or something that applies to it, did not have.
    pub(super) fn new_skip(&self) -> Option<Edit> {
        fn skips<'a>(test: &'a Unit, closure: &Closure<'a>, old: &Closure<'_>) -> Vec<&'a str> {
            // A fixture that the test has only begun to use may have always had its skip.
            let applies =
                |unit: &&Unit| unit.kind == UnitKind::Ambient || old.names.contains(unit.name());
            closure.all().filter(applies).chain([test]).flat_map(marks::skips).collect()
        }
        let before = skips(self.old.test, &self.before, &self.before);
        let after = skips(self.new.test, &self.after, &self.before);
        if after.len() <= before.len() {
            return None;
        }
        let mark = after.iter().find(|mark| !before.contains(mark)).or(after.first())?;
        let detail = format!("it is now skipped or expected to fail (`{mark}`)");
        Some(Edit::own(ChangeKind::Skipped, detail))
    }

    pub(super) fn loss(&self) -> Option<Edit> {
        let Self { old, new, before, after, .. } = self;
        let old_assertions = Checks::assertions(old.test, before, &self.old_assertions);
        let new_assertions = Checks::assertions(new.test, after, &self.equivalence.assertions);
        self.loss_among("an assertion", &old_assertions, &new_assertions).or_else(|| {
            let old_rows = Checks::rows(old.test, before);
            self.loss_among("a row or subtest", &old_rows, &Checks::rows(new.test, after))
        })
    }

    /// A loss needs two things: fewer checks run than before, and one of the missing ones is not
    /// accounted for by a merge, a move or a new signature.
    fn loss_among(&self, what: &str, before: &Checks<'_>, after: &Checks<'_>) -> Option<Edit> {
        if after.count >= before.count {
            return None;
        }
        let difference = self.evidence().difference;
        let new_units = || std::iter::once(self.new.test).chain(self.after.all());
        let values: HashSet<&str> = new_units().flat_map(|unit| unit.tree.values()).collect();
        let still_written: HashSet<u64> = new_units().flat_map(Unit::parts).collect();
        let was_rewritten = !after.without(before).is_empty();
        let has_new_signature = || {
            Call::all_in(&self.old.test.tree)
                .any(|call| difference.code().has_new_signature(call.name()))
        };
        let is_accounted_for = |gone: &&Node| {
            let digest = gone.digest();
            // It is where it was, and no longer counts.
            if still_written.contains(&digest) {
                return after.nodes.iter().any(|node| node.digest() == digest) && was_rewritten;
            }
            // Go's `if err != nil` goes when the function stops returning an error.
            let is_error_check = gone.code().any(|word| word == "err") && has_new_signature();
            // Several assertions often become one, or a loop over their values.
            let is_merged = was_rewritten && gone.values().all(|value| values.contains(value));
            is_error_check || is_merged || difference.still_has(digest)
        };
        let mut lost = before.without(after);
        lost.retain(|gone| !is_accounted_for(gone));
        if lost.is_empty() {
            return None;
        }
        // It is no weakening if each of them used something that the code no longer has.
        let removed_names: Option<Vec<&str>> = lost
            .iter()
            .map(|gone| gone.names().find(|name| difference.code().has_lost(name)))
            .collect();
        if let Some([name, ..]) = removed_names.as_deref() {
            let detail = format!("it lost {what} together with `{name}`");
            return Some(Edit::own(ChangeKind::RemovedWithCode, detail));
        }
        let detail = format!("it lost {what} ({} before, {} now)", before.count, after.count);
        Some(Edit::own(ChangeKind::Weakened, detail))
    }
}
