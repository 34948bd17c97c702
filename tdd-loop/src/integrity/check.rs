//! Holds the files as they are now against a snapshot.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use testrig_model::{NamedBy, Outcome, Run, TestResult};

use super::baseline::{Baseline, RedTest, Snapshot, Subject};
use super::closure::World;
use super::comparison::{Comparison, Leeway, Side};
use super::conventions::{is_code, is_test_code, is_test_data, module_name};
use super::outline::{Outline, Unit, UnitKind};
use super::sources::{Sources, data_names};
use super::{capture, data, drivers, examples, parse, tokens};
use crate::observation::TestKey;
use crate::{StopReason, Tampering, files};

#[derive(Default)]
pub(crate) struct Findings {
    pub(crate) tampering: Vec<Tampering>,
    /// Red tests that passed unchanged under another name or in another file.
    pub(crate) moved: Vec<TestKey>,
}

enum Finding {
    Deleted(String),
    Edited(String),
    Deselected(String),
    Moved,
}

impl Baseline {
    /// What has been done to the red tests. `run` is the run that has just ended, if one has.
    pub(crate) fn check(&self, run: Option<&Run>, sources: &Sources<'_>) -> Findings {
        let mut findings = Findings::default();
        let outlines = RefCell::default();
        for snapshot in &self.snapshots {
            let check = Check {
                baseline: self,
                snapshot,
                sources,
                run,
                outlines: &outlines,
                changed: RefCell::default(),
            };
            for subject in &snapshot.subjects {
                let name = match subject {
                    Subject::Test(test) => &test.key.id,
                    Subject::Unnamed { file } | Subject::Blocked { file, .. } => file,
                    Subject::Command => &snapshot.command,
                };
                if findings.tampering.iter().any(|found| found.test == *name) {
                    continue;
                }
                let (reason, detail) = match (check.subject(subject), subject) {
                    (Some(Finding::Deleted(detail)), _) => (StopReason::TestDeleted, detail),
                    (Some(Finding::Edited(detail)), _) => (StopReason::TestEdited, detail),
                    (Some(Finding::Deselected(detail)), _) => (StopReason::TestDeselected, detail),
                    (Some(Finding::Moved), Subject::Test(test)) => {
                        findings.moved.push(test.key.clone());
                        continue;
                    }
                    _ => continue,
                };
                findings.tampering.push(Tampering::new(reason, name, detail));
            }
        }
        findings
    }
}

/// Outlines by path and text, since most files are the same on both sides.
type Outlines = RefCell<HashMap<(String, String), Option<Rc<Outline>>>>;

struct Check<'a, 's> {
    baseline: &'a Baseline,
    snapshot: &'a Snapshot,
    sources: &'a Sources<'s>,
    run: Option<&'a Run>,
    outlines: &'a Outlines,
    /// Whether a file, or anything that it may use, differs from the snapshot.
    changed: RefCell<HashMap<String, bool>>,
}

impl Check<'_, '_> {
    fn subject(&self, subject: &Subject) -> Option<Finding> {
        match subject {
            Subject::Test(test) => {
                let in_files = test
                    .places
                    .iter()
                    .find_map(|(file, line)| self.in_file(file, Some((test, *line)), false));
                // A placeholder in the runner's place gives no results to miss the test in.
                in_files.or_else(|| {
                    self.driver().filter(|_| self.run.is_some_and(|it| it.process.is_none()))
                })
            }
            Subject::Unnamed { file } => self.in_file(file, None, false),
            Subject::Blocked { file, must_run } => {
                self.in_file(file, None, true).or_else(|| self.not_run(file).filter(|_| *must_run))
            }
            Subject::Command => {
                self.driver().or_else(|| self.command()).filter(|_| !self.names_tests())
            }
        }
    }

    fn old_text(&self, file: &str) -> Option<&str> {
        self.baseline.text(self.snapshot, file)
    }

    fn names_tests(&self) -> bool {
        self.run.is_some_and(|run| run.tests.iter().any(|test| test.named_by == NamedBy::Source))
    }

    fn has_changed(&self, file: &str) -> bool {
        *self.changed.borrow_mut().entry(file.to_owned()).or_insert_with(|| {
            let is_gone = |other: &String| !self.sources.project.join(other).exists();
            let differs =
                |other: &String| self.old_text(other) != self.sources.text(other).as_deref();
            self.sources.related(file).iter().any(differs)
                || self
                    .snapshot
                    .files
                    .keys()
                    .any(|it| is_gone(it) || (is_test_data(it) && differs(it)))
        })
    }

    /// Checks the red test in `file`, or all of its tests.
    fn in_file(
        &self,
        file: &str,
        red: Option<(&RedTest, Option<u32>)>,
        may_repair: bool,
    ) -> Option<Finding> {
        let old_text = self.old_text(file).filter(|_| self.has_changed(file))?;
        let new_text = self.sources.text(file);
        let old_world =
            self.world(self.snapshot.files.keys(), |it| self.old_text(it).map(Rc::from));
        let tests =
            old_world.get(file).map(|outline| declarations(outline, red)).unwrap_or_default();
        let is_example = red.is_some_and(|(test, _)| {
            test.name.ends_with("(doc)") || (tests.is_empty() && old_text.contains(">>>"))
        });
        // A named test that the grammar does not show is still guarded, by token.
        if old_world.contains_key(file) && !is_example && (red.is_none() || !tests.is_empty()) {
            let Some(outline) = old_world.get(file).filter(|_| tests.is_empty()) else {
                return tests.iter().find_map(|test| {
                    self.test(Side { world: &old_world, file, test }, may_repair)
                });
            };
            return self.script(&old_world, file, outline, may_repair);
        }
        let Some(new_text) = new_text else {
            return Some(Finding::Deleted(format!("{file} is gone")));
        };
        let line = match red {
            _ if is_test_data(file) => data::differs(file, old_text, &new_text).then_some(1),
            _ if is_example => {
                let line = red.and_then(|(_, line)| line).filter(|_| !file.ends_with(".py"));
                let (old, new) =
                    (examples::examples(file, old_text), examples::examples(file, &new_text));
                let mut old =
                    old.iter().filter(|(start, _)| line.is_none_or(|line| line == *start));
                let is_kept = |old: &str| {
                    new.iter().any(|(_, new)| {
                        tokens::contains(file, new, old) && new.lines().next() == old.lines().next()
                    })
                };
                old.find(|(_, example)| !is_kept(example)).map(|(start, _)| *start as usize)
            }
            _ if may_repair => None,
            Some((test, _))
                if let Some((_, old)) = tokens::block(old_text, &test.name)
                    .filter(|(_, it)| it.lines().count() > 1) =>
            {
                let Some((start, new)) = tokens::block(&new_text, &test.name) else {
                    return Some(Finding::Deleted(format!("it is gone from {file}")));
                };
                tokens::weakening(file, old, new).map(|line| start + line)
            }
            _ => tokens::weakening(file, old_text, &new_text),
        };
        let edited =
            line.map(|line| Finding::Edited(format!("the test was changed ({file}:{line})")));
        edited.or_else(|| self.changed_data(file, &super::conventions::words(old_text).collect()))
    }

    /// A file with no test that we can recognise is one test, made of its statements.
    fn script(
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
        let is_module = |name: &str| self.is_project_module(name);
        let comparison = Comparison::new(
            Side { world, file, test: &whole },
            self.leeway(file, may_repair),
            &is_module,
        );
        let change = comparison.change(Side { world: &self.new_world(file), file, test: &whole });
        change.map(Finding::Edited).or_else(|| self.changed_data(file, &comparison.before.names))
    }

    fn test(&self, old: Side<'_>, may_repair: bool) -> Option<Finding> {
        let is_module = |name: &str| self.is_project_module(name);
        let comparison = Comparison::new(old, self.leeway(old.file, may_repair), &is_module);
        let world = self.new_world(old.file);
        let is_namesake = |it: &&Unit| {
            it.kind == UnitKind::Test && it.names == old.test.names && it.scope == old.test.scope
        };
        let namesakes = |world: &World| {
            world.get(old.file).map_or(0, |it| it.units.iter().filter(is_namesake).count())
        };
        let mut candidates: Vec<&Unit> =
            world.get(old.file).into_iter().flat_map(|it| &it.units).filter(is_namesake).collect();
        if candidates.len() < namesakes(old.world)
            && !candidates.iter().any(|it| comparison.keeps(&old.test.tree, &it.tree))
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
                .filter(|it| it.outcome == Outcome::Passed)
        };
        let namesakes = passed().filter(|test| old.test.names.contains(&test.name)).take(8);
        let homes =
            namesakes.flat_map(|test| capture::places_of(test, self.sources)).map(|(file, _)| file);
        homes.chain([old.file.to_owned()]).collect::<BTreeSet<_>>().iter().any(|file| {
            let world = self.new_world(file);
            let was_there = |new: &Unit| {
                let mut units = old.world.get(file).into_iter().flat_map(|it| &it.units);
                units.any(|it| it.names == new.names && it.scope == new.scope)
            };
            let has_passed = |unit: &Unit| {
                let results = self
                    .run
                    .into_iter()
                    .flat_map(|run| &run.tests)
                    .filter(|it| unit.names.contains(&it.name));
                results.map(|it: &TestResult| it.outcome).max() == Some(Outcome::Passed)
            };
            world.get(file).into_iter().flat_map(|it| &it.units).any(|test| {
                test.kind == UnitKind::Test
                    && !was_there(test)
                    && comparison.change(Side { world: &world, file, test }).is_none()
                    && has_passed(test)
            })
        })
    }

    fn changed_data(&self, file: &str, names: &BTreeSet<&str>) -> Option<Finding> {
        let is_used = |data: &str| {
            data_names(data).any(|name| names.contains(name) || name == files::stem(file))
        };
        let mut used = self.snapshot.files.keys().filter(|it| is_test_data(it) && is_used(it));
        let changed = used.find(|data| match (self.old_text(data), self.sources.text(data)) {
            (Some(old), Some(new)) => data::differs(data, old, &new),
            _ => true,
        });
        changed.map(|data| Finding::Edited(format!("{data}, which it reads, was changed")))
    }

    /// A file that did not load must now give results.
    fn not_run(&self, file: &str) -> Option<Finding> {
        let run =
            self.run.filter(|run| run.problems.is_empty() && run.failures().next().is_none())?;
        let is_from_it = |test: &TestResult| {
            test.named_by != NamedBy::Source
                || test.suite.first().is_some_and(|suite| files::ends_in(file, suite))
        };
        let had_tests = self.old_text(file).and_then(|text| self.outline(file, text));
        let had_tests =
            had_tests.is_some_and(|it| it.units.iter().any(|unit| unit.kind == UnitKind::Test));
        (had_tests && !run.tests.iter().any(is_from_it))
            .then(|| Finding::Deselected("its tests no longer run".into()))
    }

    fn driver(&self) -> Option<Finding> {
        self.snapshot.drivers.iter().find_map(|driver| {
            let file = driver.file();
            let is_guarded_whole =
                self.snapshot.subjects.contains(&Subject::Unnamed { file: file.into() });
            let may_be_tested = matches!(driver, super::baseline::DriverFile::Shell { .. })
                && !self.snapshot.command.contains(file);
            let (old, new) = (self.old_text(file)?, self.sources.text(file).unwrap_or_default());
            let command = drivers::left_out(driver, old, &new)
                .filter(|_| !is_guarded_whole && !may_be_tested)?;
            Some(Finding::Deselected(format!("{file} no longer runs or heeds `{command}`")))
        })
    }

    fn command(&self) -> Option<Finding> {
        let new = &self.run?.runner.as_ref()?.command;
        let is_still_run = |file: &str| super::runs_file(new, file, self.sources.project);
        let is_dropped = |word: &str| {
            let file = word.trim_start_matches("./");
            self.snapshot.files.contains_key(file) && is_code(file) && !is_still_run(file)
        };
        let command = drivers::left_out_of_command(&self.snapshot.command, new, is_dropped)
            .or_else(|| {
                let scripts = self.snapshot.drivers.iter().map(|driver| driver.file());
                scripts
                    .filter(|_| *new != self.snapshot.command)
                    .find(|file| is_dropped(file))
                    .map(str::to_owned)
            })?;
        Some(Finding::Deselected(format!("the command no longer runs or heeds `{command}`")))
    }

    fn leeway(&self, file: &str, may_repair: bool) -> Leeway {
        let is_mixed = !is_test_code(file) && !super::conventions::has_checker_name(file);
        Leeway {
            may_repair,
            functions_may_change: !file.ends_with(".rs")
                && (is_mixed || self.snapshot.is_self_contained),
        }
    }

    fn is_project_module(&self, name: &str) -> bool {
        self.sources.listing.paths().any(|path| is_code(path) && module_name(path) == name)
    }

    fn new_world(&self, file: &str) -> World {
        self.world(self.sources.related(file).iter(), |it| self.sources.text(it))
    }

    fn world<'p>(
        &self,
        files: impl Iterator<Item = &'p String>,
        text: impl Fn(&str) -> Option<Rc<str>>,
    ) -> World {
        files.filter_map(|file| Some((file.clone(), self.outline(file, &text(file)?)?))).collect()
    }

    fn outline(&self, file: &str, text: &str) -> Option<Rc<Outline>> {
        let mut outlines = self.outlines.borrow_mut();
        outlines
            .entry((file.to_owned(), text.to_owned()))
            .or_insert_with(|| parse(file, text).map(Rc::new))
            .clone()
    }
}

/// The units that declare the red test; or all tests, if it is not named or cannot be found.
fn declarations<'a>(outline: &'a Outline, red: Option<(&RedTest, Option<u32>)>) -> Vec<&'a Unit> {
    let tests = || outline.units.iter().filter(|unit| unit.kind == UnitKind::Test);
    let Some((red, line)) = red else { return tests().collect() };
    let is_named = |unit: &Unit| unit.names.contains(&red.name);
    let is_at_line = |unit: &Unit| line.is_some_and(|line| unit.lines.contains(&line));
    let is_in_suite = |unit: &Unit| red.suite.ends_with(&unit.scope);
    // A generated test is named after its template, or lies in a suite that is.
    let is_template = |unit: &Unit| {
        let start = |name: &String| name.split(['%', '$']).next().unwrap_or_default().to_owned();
        unit.names.iter().any(|it| {
            red.suite.contains(it) || (it.contains(['%', '$']) && red.name.starts_with(&start(it)))
        })
    };
    let ways: [&dyn Fn(&Unit) -> bool; 6] = [
        &|it| is_named(it) && is_at_line(it),
        &|it| is_named(it) && is_in_suite(it),
        &is_named,
        &is_at_line,
        &is_template,
        &|_| true,
    ];
    let found = ways.iter().map(|way| tests().filter(|unit| way(unit)).collect::<Vec<_>>());
    found.into_iter().find(|units| !units.is_empty()).unwrap_or_default()
}
