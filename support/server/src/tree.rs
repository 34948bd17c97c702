//! The tests of every project as one tree, with the latest result of each. It does no I/O.
//!
//! The tree notes what has changed in it, and the session sends that to the client in batches.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use testrig_model::{ListedTest, NamedBy, text};

use crate::diagnostics::Mark;
use crate::lsp::Range;
use crate::protocol::{Item, ItemId, ItemKind, State};
use crate::uris::Uris;

/// What is shown of a name. A data row's may hold all of its data.
const MAX_LABEL_BYTES: usize = 300;

pub(crate) struct Node {
    pub(crate) kind: ItemKind,
    pub(crate) parent: Option<ItemId>,
    pub(crate) project: ItemId,
    pub(crate) children: Vec<ItemId>,
    pub(crate) name: String,
    /// The id by which its runner selects it. A test that the runner did not name has none.
    pub(crate) selector: Option<String>,
    pub(crate) file: Option<Arc<Path>>,
    /// The line that its runner gave, in the file as it is saved.
    pub(crate) line: Option<u32>,
    /// The whole test, in an open document.
    range: Option<Range>,
    pub(crate) origin: Origin,
    /// The last job that mentioned it or anything below it.
    pub(crate) seen_in: u64,
    /// How many results it should have: one for each framework, and for each row of its name.
    pub(crate) listed_count: u32,
    /// A job under way owes it a result.
    pub(crate) is_waiting: bool,
    /// Its text in the editor is not the one that is saved, and that runs.
    pub(crate) is_edited: bool,
    pub(crate) latest: Option<Box<Latest>>,
}

/// How a test came to be known.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Listing,
    /// From its result, at a time when no listing was there to ask.
    Result,
    /// From its result, though a listing of the same sources lacked it: it is made as tests run.
    RunTime,
}

/// The results that one job gave a test or row.
pub(crate) struct Latest {
    pub(crate) job: u64,
    /// When the job started, in the unit of a file's stamp.
    pub(crate) started: u64,
    /// The worst of them.
    pub(crate) state: State,
    pub(crate) count: u32,
    pub(crate) marks: Vec<Mark>,
    pub(crate) is_outdated: bool,
}

/// What only the item of a project has.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Heading {
    pub(crate) description: String,
    pub(crate) error: Option<String>,
    pub(crate) can_debug: bool,
}

#[derive(Default)]
pub(crate) struct Tree {
    nodes: HashMap<ItemId, Node>,
    headings: HashMap<ItemId, Heading>,
    /// Many tests share each path.
    paths: HashSet<Arc<Path>>,
    /// The items whose latest result is a failure.
    failing: BTreeSet<ItemId>,
    changed: Vec<ItemId>,
    removed: Vec<ItemId>,
    outdated: Vec<ItemId>,
    /// Outdated too, but not to be told of yet.
    held_back: Vec<ItemId>,
    /// A result has come, gone or become outdated since this was last cleared.
    pub(crate) has_new_results: bool,
}

/// Ids are hashes, so that they stay the same from one listing or session to the next.
pub(crate) fn id_of(identity: impl Hash) -> ItemId {
    let mut hasher = DefaultHasher::new();
    identity.hash(&mut hasher);
    ItemId(hasher.finish())
}

/// The id of a test, or of one of its rows.
pub(crate) fn id_of_test(project: ItemId, id: &str, case: Option<&str>) -> ItemId {
    let test = id_of((project, ItemKind::Test, id));
    case.map_or(test, |case| id_of((test, ItemKind::Row, case)))
}

impl Node {
    fn new(kind: ItemKind, parent: Option<ItemId>, project: ItemId, name: &str) -> Self {
        Self {
            kind,
            parent,
            project,
            children: Vec::new(),
            name: name.to_owned(),
            selector: None,
            file: None,
            line: None,
            range: None,
            origin: Origin::Result,
            seen_in: 0,
            listed_count: 0,
            is_waiting: false,
            is_edited: false,
            latest: None,
        }
    }

    /// Whether it is what gets a result: a row, or a test without any.
    pub(crate) fn is_leaf(&self) -> bool {
        matches!(self.kind, ItemKind::Test | ItemKind::Row) && self.children.is_empty()
    }
}

impl Tree {
    pub(crate) fn get(&self, id: ItemId) -> Option<&Node> {
        self.nodes.get(&id)
    }

    pub(crate) fn get_mut(&mut self, id: ItemId) -> Option<&mut Node> {
        self.nodes.get_mut(&id)
    }

    /// Adds a project, or updates it.
    pub(crate) fn set_project(&mut self, id: ItemId, name: &str, file: &Path, heading: Heading) {
        let node =
            self.nodes.entry(id).or_insert_with(|| Node::new(ItemKind::Project, None, id, name));
        node.file = Some(file.into());
        if self.headings.get(&id) != Some(&heading) {
            self.headings.insert(id, heading);
            self.changed.push(id);
        }
    }

    /// Finds or adds a test or row that `job` mentions, with all above it. `file` is where it is
    /// declared.
    pub(crate) fn place(
        &mut self,
        project: ItemId,
        test: &ListedTest,
        file: Option<&Path>,
        origin: Origin,
        job: u64,
    ) -> ItemId {
        let mut parent = project;
        for name in &test.suite {
            let group = id_of((parent, ItemKind::Group, name));
            self.visit(group, Node::new(ItemKind::Group, Some(parent), project, name), job);
            parent = group;
        }
        let is_named = matches!(test.named_by, NamedBy::Source | NamedBy::Uid);
        let whole = id_of_test(project, &test.id, None);
        let mut node = Node::new(ItemKind::Test, Some(parent), project, &test.name);
        node.selector = is_named.then(|| test.full_id());
        node.origin = origin;
        self.visit(whole, node, job);

        let line = test.location.as_ref().and_then(|place| place.line);
        self.set_place(whole, file, line, origin);
        let leaf = id_of_test(project, &test.id, test.case.as_deref());
        if let Some(case) = &test.case {
            let mut node = Node::new(ItemKind::Row, Some(whole), project, case);
            node.selector = is_named.then(|| test.row_id());
            node.origin = origin;
            self.visit(leaf, node, job);
            self.set_place(leaf, file, None, origin);
        }
        if let Some(node) = self.nodes.get_mut(&leaf).filter(|_| origin == Origin::Listing) {
            node.listed_count += 1;
        }
        leaf
    }

    /// Notes that `job` has seen an item, and adds it as `new` if it is not there.
    fn visit(&mut self, id: ItemId, mut new: Node, job: u64) {
        if let Some(known) = self.nodes.get_mut(&id) {
            if new.origin == Origin::Listing && known.seen_in != job {
                known.origin = Origin::Listing;
                known.listed_count = 0;
            }
            known.seen_in = job;
            return;
        }
        if let Some(parent) = new.parent.and_then(|parent| self.nodes.get_mut(&parent)) {
            parent.children.push(id);
        }
        new.seen_in = job;
        self.nodes.insert(id, new);
        self.changed.push(id);
    }

    fn set_place(&mut self, id: ItemId, file: Option<&Path>, line: Option<u32>, origin: Origin) {
        let (Some(node), Some(file)) = (self.nodes.get_mut(&id), file) else { return };
        // A failure's place may stand in for the declaration's, so a listing knows better.
        let is_known = origin != Origin::Listing && node.file.is_some();
        if is_known || (node.file.as_deref() == Some(file) && node.line == line) {
            return;
        }
        let shared = self.paths.get(file).cloned().unwrap_or_else(|| file.into());
        self.paths.insert(shared.clone());
        node.file = Some(shared);
        node.line = line;
        self.changed.push(id);
    }

    pub(crate) fn set_range(&mut self, id: ItemId, range: Option<Range>) {
        if let Some(node) = self.nodes.get_mut(&id).filter(|node| node.range != range) {
            node.range = range;
            self.changed.push(id);
        }
    }

    /// Adds a result. The first of a job replaces the older ones. Returns the worst of that job.
    pub(crate) fn record(&mut self, id: ItemId, mut latest: Latest) -> State {
        let Some(node) = self.nodes.get(&id) else { return latest.state };
        if let Some(test) = node.parent.filter(|_| node.kind == ItemKind::Row) {
            self.yield_to_rows(test, &mut latest);
        }
        let Some(node) = self.nodes.get_mut(&id) else { return latest.state };
        if let Some(mut earlier) = node.latest.take().filter(|earlier| earlier.job == latest.job) {
            latest.state = latest.state.max(earlier.state);
            latest.count += earlier.count;
            latest.marks.append(&mut earlier.marks);
        }
        latest.is_outdated |= node.is_edited;
        if latest.is_outdated {
            self.outdated.push(id);
        }
        let state = latest.state;
        if state >= State::Failed {
            self.failing.insert(id);
        } else {
            self.failing.remove(&id);
        }
        node.is_waiting = false;
        node.latest = Some(Box::new(latest));
        self.has_new_results = true;
        state
    }

    /// A row's result stands for its test, in place of what an earlier job said of the whole.
    fn yield_to_rows(&mut self, test: ItemId, of_row: &mut Latest) {
        let Some(node) = self.nodes.get_mut(&test) else { return };
        of_row.is_outdated |= node.is_edited;
        node.is_waiting = false;
        if node.latest.take_if(|earlier| earlier.job != of_row.job).is_some() {
            self.failing.remove(&test);
        }
    }

    /// Marks the results at and below `root` that are from before `time`.
    pub(crate) fn outdate(&mut self, root: ItemId, time: u64) {
        for id in self.below(root) {
            let latest = self.nodes.get_mut(&id).and_then(|node| node.latest.as_mut());
            if let Some(latest) =
                latest.filter(|latest| !latest.is_outdated && latest.started < time)
            {
                latest.is_outdated = true;
                self.outdated.push(id);
                self.has_new_results = true;
            }
        }
    }

    /// Notes that no result will come for an item after all, so that its older one stands.
    pub(crate) fn stop_waiting(&mut self, id: ItemId) {
        if let Some(node) = self.nodes.get_mut(&id) {
            node.is_waiting = false;
            self.outdated.push(id);
        }
    }

    /// Removes what a whole listing, `job`, did not mention and could have.
    pub(crate) fn keep_listed(&mut self, project: ItemId, job: u64) {
        let is_seen = |id: &ItemId| self.nodes.get(id).is_some_and(|node| node.seen_in == job);
        let is_gone = |node: &Node| match (node.kind, node.origin) {
            (ItemKind::Project | ItemKind::Group, _) => false,
            (_, Origin::Listing) => true,
            // A listing that has none of a test's rows cannot tell them.
            (ItemKind::Row, _) => {
                let test = node.parent.and_then(|test| self.nodes.get(&test));
                test.is_some_and(|test| test.children.iter().any(is_seen))
            }
            (_, Origin::Result) => true,
            (_, Origin::RunTime) => !self.ancestors(node).any(|group| group.seen_in == job),
        };
        let mut gone = self.below(project);
        gone.retain(|id| !is_seen(id) && self.nodes.get(id).is_some_and(is_gone));
        self.remove(&gone);
    }

    /// Removes items with all below them, and the groups that this leaves empty.
    pub(crate) fn remove(&mut self, ids: &[ItemId]) {
        let mut parents = BTreeSet::new();
        for &id in ids {
            let Some(node) = self.nodes.get(&id) else { continue };
            parents.extend(node.parent);
            for below in self.below(id) {
                self.nodes.remove(&below);
                self.failing.remove(&below);
            }
            self.headings.remove(&id);
            self.removed.push(id);
            self.has_new_results = true;
        }
        let mut emptied = Vec::new();
        for id in parents {
            let Some(mut parent) = self.nodes.remove(&id) else { continue };
            parent.children.retain(|child| self.nodes.contains_key(child));
            if parent.children.is_empty() && parent.kind == ItemKind::Group {
                emptied.push(id);
            }
            self.nodes.insert(id, parent);
        }
        if !emptied.is_empty() {
            self.remove(&emptied);
        }
    }

    /// An item and all below it, each before its children.
    pub(crate) fn below(&self, root: ItemId) -> Vec<ItemId> {
        let mut found = Vec::new();
        let mut waiting = vec![root];
        while let Some(id) = waiting.pop() {
            if let Some(node) = self.nodes.get(&id) {
                found.push(id);
                waiting.extend(node.children.iter().rev());
            }
        }
        found
    }

    fn ancestors<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| self.nodes.get(&node.parent?)).skip(1)
    }

    /// The names of the groups around a test, outermost first.
    pub(crate) fn suite_of(&self, node: &Node) -> Vec<String> {
        let groups = self.ancestors(node).filter(|above| above.kind == ItemKind::Group);
        let mut names: Vec<String> = groups.map(|group| group.name.clone()).collect();
        names.reverse();
        names
    }

    /// The tests that are declared in a file.
    pub(crate) fn tests_in(&self, file: &Path) -> Vec<ItemId> {
        let Some(shared) = self.paths.get(file) else { return Vec::new() };
        let is_in_file = |node: &Node| {
            node.kind == ItemKind::Test
                && node.file.as_ref().is_some_and(|own| Arc::ptr_eq(own, shared))
        };
        self.nodes.iter().filter(|(_, node)| is_in_file(node)).map(|(id, _)| *id).collect()
    }

    pub(crate) fn failing(&self) -> impl Iterator<Item = (ItemId, &Node)> {
        self.failing.iter().filter_map(|id| Some((*id, self.nodes.get(id)?)))
    }

    /// Makes the next batch hold the whole tree.
    pub(crate) fn resend(&mut self) {
        self.changed = self.nodes.keys().copied().collect();
    }

    /// The items that were removed since the last call, and those that were added or changed, each
    /// after its parent.
    pub(crate) fn take_changes(&mut self) -> (Vec<ItemId>, Vec<ItemId>) {
        let mut changed = std::mem::take(&mut self.changed);
        let mut seen = HashSet::new();
        changed.retain(|id| seen.insert(*id));
        changed.sort_by_cached_key(|id| self.get(*id).map(|node| self.ancestors(node).count()));
        (std::mem::take(&mut self.removed), changed)
    }

    pub(crate) fn has_outdated(&self) -> bool {
        !self.outdated.is_empty()
    }

    /// The items whose results have become outdated since the last call.
    ///
    /// VS Code would hold that against a result that is on its way. So it leaves out the items that
    /// wait for one, and holds back those of the `awaited` projects until their runs have started.
    pub(crate) fn take_outdated(&mut self, awaited: &HashSet<ItemId>) -> Vec<ItemId> {
        let mut outdated = std::mem::take(&mut self.outdated);
        outdated.append(&mut self.held_back);
        let is_awaited = |id: &mut ItemId| {
            self.nodes.get(id).is_some_and(|node| awaited.contains(&node.project))
        };
        self.held_back = outdated.extract_if(.., is_awaited).collect();
        outdated.retain(|id| {
            self.get(*id).is_some_and(|node| {
                !node.is_waiting && node.latest.as_ref().is_some_and(|latest| latest.is_outdated)
            })
        });
        outdated
    }

    /// An item as the client gets it.
    pub(crate) fn item(&self, id: ItemId, uris: &Uris) -> Option<Item> {
        let node = self.nodes.get(&id)?;
        let heading = self.headings.get(&id);
        let label = text::one_line(&text::clip(node.name.trim(), MAX_LABEL_BYTES));
        Some(Item {
            id,
            parent: node.parent,
            kind: node.kind,
            label: if label.is_empty() { "(no name)".to_owned() } else { label },
            description: heading.map(|heading| heading.description.clone()),
            uri: node.file.as_deref().map(|file| uris.of(file)),
            range: node.range.or(node.line.map(Range::at_line)),
            error: heading.and_then(|heading| heading.error.clone()),
            can_debug: self.headings.get(&node.project).is_some_and(|heading| heading.can_debug),
        })
    }
}
