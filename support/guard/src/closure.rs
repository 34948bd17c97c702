//! Everything in the test code that one test depends on.
//!
//! It starts from the names that the test mentions, looks each up in the scopes that are open, and
//! goes on with what it finds. The cost depends on what is found, not on the size of the files.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::conventions::{is_implicitly_visible, module_name};
use crate::outline::{Outline, Unit, UnitKind};
use crate::related::Reachable;

#[derive(Default)]
pub(super) struct Closure<'a> {
    /// Each unit with its file; the test itself is not among them.
    pub(super) units: Vec<(&'a str, &'a Unit)>,
    /// Every name that the test or one of those mentions.
    pub(super) names: BTreeSet<&'a str>,
    /// Those that are looked up outside the unit, so that a new definition would take them over.
    pub(super) free_names: BTreeSet<&'a str>,
    /// The scopes of each file whose definitions are in reach. Those around a scope are too.
    scopes: BTreeMap<&'a str, BTreeSet<&'a [String]>>,
    /// The units that have been taken in, by address: equal units in two places are two.
    seen: HashSet<*const Unit>,
}

impl<'a> Closure<'a> {
    pub(super) fn of(files: &'a Reachable, file: &'a str, test: &'a Unit) -> Self {
        let mut closure = Self::default();
        closure.seen.insert(test);
        closure.take_in(file, test);
        loop {
            // A file is opened by naming its module, or by a rule such as that for `conftest.py`.
            // Each round may bring new names, which open more.
            for path in files.keys() {
                if is_implicitly_visible(path, file) || closure.names.contains(module_name(path)) {
                    closure.scopes.entry(path).or_default().insert(&[]);
                }
            }
            let mut reached = Vec::new();
            for (&path, scopes) in &closure.scopes {
                if let Some(outline) = files.get(path) {
                    let units = closure.reached_in(outline, scopes);
                    reached.extend(units.into_iter().map(|unit| (path, unit)));
                }
            }
            reached.retain(|(_, unit)| closure.seen.insert(*unit));
            if reached.is_empty() {
                return closure;
            }
            for (path, unit) in reached {
                closure.take_in(path, unit);
                closure.units.push((path, unit));
            }
        }
    }

    /// The units of one file that the names so far lead to, from within the `open` scopes.
    fn reached_in(&self, outline: &'a Outline, open: &BTreeSet<&'a [String]>) -> Vec<&'a Unit> {
        let mut reached: Vec<&Unit> =
            open.iter().flat_map(|scope| outline.ambient_in(scope)).collect();
        for name in self.names.iter().copied().chain(["*"]) {
            // One test may call another.
            let is_called_test = name.starts_with("test_") && self.free_names.contains(name);
            reached.extend(outline.named(name).filter(|unit| match unit.kind {
                // A group's header is in the group's own scope. Naming a class, as a subclass
                // does, brings its members within reach.
                UnitKind::Ambient => {
                    unit.scope.split_last().is_some_and(|(_, around)| open.contains(around))
                }
                UnitKind::Definition | UnitKind::Import => open.contains(&unit.scope[..]),
                UnitKind::Test => is_called_test && open.contains(&unit.scope[..]),
            }));
        }
        reached
    }

    /// Opens the scopes around a unit, and adds the names that it uses.
    fn take_in(&mut self, file: &'a str, unit: &'a Unit) {
        let scopes = self.scopes.entry(file).or_default();
        scopes.extend((0..=unit.scope.len()).map(|length| &unit.scope[..length]));
        let used = unit.used_names();
        self.names.extend(used.mentioned.iter().map(String::as_str));
        self.free_names.extend(used.free.iter().map(String::as_str));
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'a Unit> + Clone {
        self.units.iter().map(|(_, unit)| *unit)
    }

    pub(super) fn of_kind(
        &self,
        kind: UnitKind,
    ) -> impl Iterator<Item = (&'a str, &'a Unit)> + Clone {
        self.units.iter().copied().filter(move |(_, unit)| unit.kind == kind)
    }

    /// Whether both hold the same units, wherever those are.
    pub(super) fn is_same_as(&self, other: &Closure<'_>) -> bool {
        fn sorted<'c>(closure: &Closure<'c>) -> Vec<(u64, &'c [String])> {
            let mut units: Vec<_> =
                closure.all().map(|unit| (unit.digest, &unit.names[..])).collect();
            units.sort_unstable();
            units
        }
        sorted(self) == sorted(other)
    }
}
