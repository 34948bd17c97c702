//! From what the user asked of one project to a request for its runner, and to the results that the
//! request must then give. It is made as the job starts, since the tree may change until then.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files as files;
use testrig_model::{Declaration, ListedTest, Location, RunRequest};
use testrig_workflow::Declarations;

use crate::documents::declarations_of;
use crate::protocol::{ItemId, ItemKind};
use crate::tree::{Node, Tree};

/// What to run of one project.
#[derive(Clone)]
pub(crate) enum Target {
    Everything,
    /// What these files reach, and what has failed.
    Changes(Vec<PathBuf>),
    Items {
        include: Vec<ItemId>,
        exclude: Vec<ItemId>,
    },
    File(PathBuf),
    Declared(Declared),
}

/// The test at `index` among those that the saved file declares.
#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) file: PathBuf,
    pub(crate) saved: Arc<Declarations>,
    pub(crate) index: usize,
}

impl Declared {
    pub(crate) fn declaration(&self) -> &Declaration {
        &self.saved.all()[self.index]
    }

    /// Whether it is this test, which a runner places in `file`.
    pub(crate) fn is(&self, test: &ListedTest, file: Option<&Path>) -> bool {
        let line = test.location.as_ref().and_then(|place| place.line);
        let is_it = match self.saved.find(&test.suite, &test.name, line) {
            Some(index) => index == self.index,
            // vitest gives no line with a result, and its title may have been made as it ran.
            None => line.is_none(),
        };
        is_it && file.is_none_or(|file| file == self.file)
    }
}

/// What a project's runner and its part of the tree are good for.
#[derive(Clone, Copy)]
pub(crate) struct Abilities {
    pub(crate) can_list: bool,
    pub(crate) can_select: bool,
    /// The tree has a whole listing, and nothing has been saved since.
    pub(crate) is_fresh: bool,
}

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) request: RunRequest,
    /// The tests and rows that must get a result.
    pub(crate) expected: Vec<ItemId>,
    /// Those of them that are rows, and were asked for without the rest of their test.
    pub(crate) lone_rows: HashSet<ItemId>,
    /// The runner itself decides which tests there are, so one without a result may be gone.
    pub(crate) is_open_ended: bool,
    /// A test that is asked for by its line. A runner takes that for the nearest test that it has,
    /// so a result must show that it was this one.
    pub(crate) sought: Option<Declared>,
}

impl Target {
    /// Whether its tests are those that the tree shows below a group.
    pub(crate) fn needs_listing(&self, tree: &Tree) -> bool {
        let is_group = |id: &ItemId| {
            tree.get(*id)
                .is_some_and(|node| matches!(node.kind, ItemKind::Project | ItemKind::Group))
        };
        matches!(self, Self::Items { include, .. } if include.iter().any(is_group))
    }

    /// `None` if none of its tests is left in the tree.
    pub(crate) fn plan(&self, project: ItemId, abilities: Abilities, tree: &Tree) -> Option<Plan> {
        match self {
            Self::Changes(changed) => {
                let mut plan = Plan::default();
                plan.request.changed = Some(changed.clone());
                let failures = tree.failing().filter(|(_, node)| node.project == project);
                plan.request.first =
                    failures.filter_map(|(_, node)| test_of(node, tree).selector.clone()).collect();
                Some(plan)
            }
            Self::Items { include, exclude } if abilities.can_select => {
                of_items(project, include, exclude, tree)
            }
            Self::File(file) if abilities.can_list => {
                let mut plan = at_place(file, None);
                plan.expected = leaves(&tree.tests_in(file), project, tree);
                plan.is_open_ended = true;
                Some(plan)
            }
            Self::Declared(test @ Declared { file, saved, index }) if abilities.can_select => {
                let located = declarations_of(tree, file, saved).into_iter();
                let mut known: Vec<ItemId> =
                    located.filter(|(_, own)| *own == Some(*index)).map(|(id, _)| id).collect();
                if known.is_empty() {
                    known = without_a_place(&test.declaration().name, project, tree);
                }
                let known = leaves(&known, project, tree);
                if !known.is_empty() && (abilities.is_fresh || !abilities.can_list) {
                    return of_items(project, &known, &[], tree);
                } else if !abilities.can_list {
                    return Some(everything(project, tree));
                }
                // Every framework's own line for a test is at or above its last.
                let mut plan = at_place(file, Some(test.declaration().range.end));
                plan.expected = known;
                plan.is_open_ended = true;
                plan.sought = Some(test.clone());
                Some(plan)
            }
            // A runner that cannot run so little runs more.
            _ => Some(everything(project, tree)),
        }
    }
}

fn everything(project: ItemId, tree: &Tree) -> Plan {
    Plan { expected: leaves(&[project], project, tree), is_open_ended: true, ..Plan::default() }
}

/// The tests of this name that were listed without a file, as NUnit does with some names in F#.
fn without_a_place(name: &str, project: ItemId, tree: &Tree) -> Vec<ItemId> {
    let is_it =
        |node: &Node| node.kind == ItemKind::Test && node.file.is_none() && node.name == name;
    tree.below(project).into_iter().filter(|id| tree.get(*id).is_some_and(is_it)).collect()
}

fn at_place(file: &Path, line: Option<u32>) -> Plan {
    let mut plan = Plan::default();
    plan.request.selection.places.push(Location::new(files::slashed(file), line));
    plan
}

fn of_items(project: ItemId, include: &[ItemId], exclude: &[ItemId], tree: &Tree) -> Option<Plan> {
    let mut left_out: HashSet<ItemId> = leaves(exclude, project, tree).into_iter().collect();
    let mut plan = Plan { expected: leaves(include, project, tree), ..Plan::default() };
    // Inserting also leaves out the second mention of an item.
    plan.expected.retain(|id| left_out.insert(*id));
    let chosen: HashSet<ItemId> = plan.expected.iter().copied().collect();
    let mut whole_tests = HashSet::new();
    let mut split_tests = HashSet::new();
    for &id in &plan.expected {
        let mut node = tree.get(id)?;
        if let Some(test_id) = node.parent.filter(|_| node.kind == ItemKind::Row) {
            let test = test_of(node, tree);
            // A test is named by its id if all of its rows are chosen, and otherwise row by row.
            let is_whole = whole_tests.contains(&test_id)
                || (!split_tests.contains(&test_id)
                    && test.children.iter().all(|row| chosen.contains(row)));
            if is_whole {
                whole_tests.insert(test_id);
                node = test;
            } else {
                split_tests.insert(test_id);
                plan.lone_rows.insert(id);
            }
        }
        let Some(selector) = &node.selector else { return Some(everything(project, tree)) };
        plan.request.selection.ids.insert(selector.clone());
    }
    // A request without ids would run everything.
    (!plan.expected.is_empty()).then_some(plan)
}

/// The test itself, or that of a row.
fn test_of<'a>(node: &'a Node, tree: &'a Tree) -> &'a Node {
    let test = node.parent.filter(|_| node.kind == ItemKind::Row);
    test.and_then(|id| tree.get(id)).unwrap_or(node)
}

/// What gets a result at or below some items, within one project.
fn leaves(roots: &[ItemId], project: ItemId, tree: &Tree) -> Vec<ItemId> {
    let is_own_leaf =
        |id: &ItemId| tree.get(*id).is_some_and(|node| node.project == project && node.is_leaf());
    roots.iter().flat_map(|root| tree.below(*root)).filter(is_own_leaf).collect()
}
