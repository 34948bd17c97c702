//! Checks a test by its syntax tree, wherever it now is.

use std::collections::BTreeSet;

use testrig_model::{Outcome, TestResult};

use super::{Check, Finding};
use crate::capture;
use crate::closure::World;
use crate::comparison::{Comparison, Leeway, Side};
use crate::conventions::{has_checker_name, is_code, is_test_code, module_name, words};
use crate::outline::{Outline, Unit, UnitKind};

impl Check<'_, '_> {
    /// A file with no test that we can recognise is one test, made of its statements.
    pub(super) fn script(
        &self,
        world: &World,
        file: &str,
        outline: &Outline,
        may_repair: bool,
    ) -> Option<Finding> {
        let mut statements =
            outline.units.iter().filter(|unit| unit.kind == UnitKind::Ambient).peekable();
        if statements.peek().is_some() && self.sources.text(file).is_none() && !may_repair {
            return Some(Finding::Deleted(format!("{file} is gone")));
        }
        let whole = Unit {
            kind: UnitKind::Test,
            scope: Vec::new(),
            names: Vec::new(),
            tree: Default::default(),
            lines: 1..=1,
        };
        let has_module = |name: &str, item: Option<&str>| self.has_module(name, item);
        let comparison = Comparison::new(
            Side { world, file, test: &whole },
            self.leeway(file, may_repair),
            &has_module,
        );
        let change = comparison.change(Side { world: &self.new_world(file), file, test: &whole });
        change.map(Finding::Edited).or_else(|| self.changed_data(file, &comparison.before.names))
    }

    pub(super) fn test(&self, old: Side<'_>, may_repair: bool) -> Option<Finding> {
        let has_module = |name: &str, item: Option<&str>| self.has_module(name, item);
        let comparison = Comparison::new(old, self.leeway(old.file, may_repair), &has_module);
        let world = self.new_world(old.file);
        let is_namesake = |unit: &&Unit| {
            unit.kind == UnitKind::Test
                && unit.names == old.test.names
                && unit.scope == old.test.scope
        };
        let namesakes = |world: &World| {
            world
                .get(old.file)
                .map_or(0, |outline| outline.units.iter().filter(is_namesake).count())
        };
        let mut candidates: Vec<&Unit> = world
            .get(old.file)
            .into_iter()
            .flat_map(|outline| &outline.units)
            .filter(is_namesake)
            .collect();
        if candidates.len() < namesakes(old.world)
            && !candidates.iter().any(|candidate| comparison.keeps(&old.test.tree, &candidate.tree))
        {
            let name = old.test.names.first().map_or("it", String::as_str);
            let gone = Finding::Deleted(format!("`{name}` is gone from {}", old.file));
            return Some(if self.has_moved(&comparison, old) { Finding::Moved } else { gone })
                .filter(|found| !matches!(found, Finding::Moved) || !may_repair);
        }
        // In Python the last of several definitions is the one that runs.
        if old.file.ends_with(".py") && namesakes(old.world) == 1 {
            candidates.drain(..candidates.len().saturating_sub(1));
        }
        let changes = candidates
            .into_iter()
            .map(|test| comparison.change(Side { world: &world, file: old.file, test }));
        let mut names = comparison.before.names.clone();
        names.extend(old.test.names.iter().map(String::as_str));
        changes.min().flatten().map(Finding::Edited).or_else(|| self.changed_data(old.file, &names))
    }

    /// Whether a test that passed is the old one under another name or in another file.
    fn has_moved(&self, comparison: &Comparison<'_>, old: Side<'_>) -> bool {
        let passed = || {
            self.run
                .into_iter()
                .flat_map(|run| &run.tests)
                .filter(|result| result.outcome == Outcome::Passed)
        };
        let namesakes = passed().filter(|test| old.test.names.contains(&test.name)).take(8);
        let homes =
            namesakes.flat_map(|test| capture::places_of(test, self.sources)).map(|(file, _)| file);
        homes.chain([old.file.to_owned()]).collect::<BTreeSet<_>>().iter().any(|file| {
            let world = self.new_world(file);
            let was_there = |new: &Unit| {
                let mut units = old.world.get(file).into_iter().flat_map(|outline| &outline.units);
                units.any(|unit| unit.names == new.names && unit.scope == new.scope)
            };
            let has_passed = |unit: &Unit| {
                let results = self
                    .run
                    .into_iter()
                    .flat_map(|run| &run.tests)
                    .filter(|result| unit.names.contains(&result.name));
                results.map(|result: &TestResult| result.outcome).max() == Some(Outcome::Passed)
            };
            world.get(file).into_iter().flat_map(|outline| &outline.units).any(|test| {
                test.kind == UnitKind::Test
                    && !was_there(test)
                    && comparison.change(Side { world: &world, file, test }).is_none()
                    && has_passed(test)
            })
        })
    }

    fn leeway(&self, file: &str, may_repair: bool) -> Leeway {
        let is_mixed = !is_test_code(file) && !has_checker_name(file);
        Leeway {
            may_repair,
            functions_may_change: !file.ends_with(".rs")
                && (is_mixed || self.snapshot.is_self_contained),
        }
    }

    fn has_module(&self, name: &str, item: Option<&str>) -> bool {
        let has_item = |path: &str, item: &str| {
            self.sources.text(path).is_some_and(|text| words(&text).any(|word| word == item))
        };
        let mut modules =
            self.sources.listing.paths().filter(|path| is_code(path) && module_name(path) == name);
        modules.any(|path| item.is_none_or(|item| has_item(path, item)))
    }
}
