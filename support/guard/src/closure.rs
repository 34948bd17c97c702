//! Everything in the test code that one test depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::conventions::{is_implicitly_visible, module_name, words};
use super::outline::{Outline, Unit, UnitKind};

/// The parsed test files of one moment, by path.
pub(super) type World = BTreeMap<String, Rc<Outline>>;

#[derive(Default)]
pub(super) struct Closure<'a> {
    /// Each unit with its file; the test itself is not among them.
    pub(super) units: Vec<(&'a str, &'a Unit)>,
    /// Every name that the test or one of those mentions.
    pub(super) names: BTreeSet<&'a str>,
    /// Those that a new definition would capture.
    pub(super) free_names: BTreeSet<&'a str>,
    /// The files and scopes whose definitions are in reach.
    scopes: BTreeSet<(&'a str, &'a [String])>,
}

impl<'a> Closure<'a> {
    pub(super) fn of(world: &'a World, file: &'a str, test: &'a Unit) -> Self {
        let mut closure = Self::default();
        closure.scopes.insert((file, &test.scope));
        closure.note(test);
        let mut rest: Vec<(&str, &Unit)> = world
            .iter()
            .flat_map(|(path, outline)| outline.units.iter().map(move |unit| (path.as_str(), unit)))
            .filter(|(_, unit)| !std::ptr::eq(*unit, test))
            .collect();
        loop {
            for path in world.keys() {
                if is_implicitly_visible(path, file) || closure.names.contains(module_name(path)) {
                    closure.scopes.insert((path, &[]));
                }
            }
            let reached: Vec<_> =
                rest.extract_if(.., |(path, unit)| closure.reaches(path, unit)).collect();
            if reached.is_empty() {
                return closure;
            }
            for (path, unit) in reached {
                // Naming a class, as a subclass does, brings its members within reach.
                closure.scopes.insert((path, &unit.scope));
                closure.note(unit);
                closure.units.push((path, unit));
            }
        }
    }

    fn reaches(&self, path: &str, unit: &Unit) -> bool {
        let is_in = |scope: &[String]| {
            self.scopes.iter().any(|(file, open)| *file == path && open.starts_with(scope))
        };
        let is_named =
            unit.names.iter().any(|name| name == "*" || self.names.contains(name.as_str()));
        match unit.kind {
            UnitKind::Ambient => {
                let around = unit.scope.split_last().map_or(&[][..], |(_, around)| around);
                is_in(&unit.scope) || (is_named && is_in(around))
            }
            UnitKind::Definition | UnitKind::Import => is_named && is_in(&unit.scope),
            // One test may call another.
            UnitKind::Test => {
                unit.names.iter().any(|name| {
                    name.starts_with("test_") && self.free_names.contains(name.as_str())
                }) && is_in(&unit.scope)
            }
        }
    }

    fn note(&mut self, unit: &'a Unit) {
        if unit.kind == UnitKind::Import {
            self.names.extend(words(&unit.tree.text));
        } else {
            self.names.extend(unit.tree.mentions());
            self.free_names.extend(unit.tree.free_names());
        }
    }

    pub(super) fn of_kind(
        &self,
        kind: UnitKind,
    ) -> impl Iterator<Item = (&'a str, &'a Unit)> + Clone {
        self.units.iter().copied().filter(move |(_, unit)| unit.kind == kind)
    }
}
