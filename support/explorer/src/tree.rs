//! The tests as a tree, with each test's data rows search_text into one node.
//!
//! It takes listed tests and results, and gives the nodes to show. Nodes lie in one vector and are
//! never moved, so an index stays valid; a node that is removed is only detached. Each node counts
//! the tests below it by state, so drawing a group needs no walk.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use testrig_model::{ListedTest, Location, Outcome, TestResult};

pub(crate) type NodeId = usize;

/// From what matters least to what matters most: a group shows the greatest below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Skipped,
    Passed,
    NotRun,
    Queued,
    Failed,
    Running,
}

impl From<Outcome> for State {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Passed => Self::Passed,
            Outcome::Skipped => Self::Skipped,
            Outcome::Failed => Self::Failed,
        }
    }
}

const STATES: [State; 6] =
    [State::Skipped, State::Passed, State::NotRun, State::Queued, State::Failed, State::Running];

pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) parent: Option<NodeId>,
    pub(crate) depth: usize,
    pub(crate) source: usize,
    /// By name, and by id for tests that share one.
    children: BTreeMap<(String, String), NodeId>,
    pub(crate) is_open: bool,
    /// How many tests at or below it are in each state.
    counts: [usize; STATES.len()],
    pub(crate) test: Option<Test>,
}

pub(crate) struct Test {
    pub(crate) id: String,
    /// Its id and name in lower case.
    search_text: String,
    pub(crate) location: Option<Location>,
    pub(crate) results: Vec<TestResult>,
    /// What follows the id in the label of each of its data rows.
    pub(crate) cases: BTreeSet<String>,
    pub(crate) state: State,
    /// The last job that mentioned it, and the last that gave it a result.
    seen_in: u64,
    run_in: u64,
}

/// The first nodes are the sources, in their order.
pub(crate) struct Tree {
    pub(crate) nodes: Vec<Node>,
    sources: usize,
    /// For each source, the node of each test.
    by_id: Vec<HashMap<String, NodeId>>,
}

/// A row's case as it follows the test's name or id.
fn case_of(row: &TestResult) -> Option<String> {
    row.case.as_ref().map(|_| row.title().split_off(row.name.len()))
}

impl Node {
    fn new(name: &str, parent: Option<NodeId>, depth: usize, source: usize) -> Self {
        Self {
            name: name.into(),
            parent,
            depth,
            source,
            children: BTreeMap::new(),
            is_open: true,
            counts: [0; _],
            test: None,
        }
    }

    pub(crate) fn count(&self, state: State) -> usize {
        self.counts[state as usize]
    }

    pub(crate) fn total(&self) -> usize {
        self.counts.iter().sum()
    }

    pub(crate) fn state(&self) -> State {
        STATES.into_iter().rfind(|state| self.count(*state) > 0).unwrap_or(State::NotRun)
    }
}

impl Tree {
    pub(crate) fn new<'a>(sources: impl Iterator<Item = &'a str>) -> Self {
        let nodes: Vec<Node> =
            sources.enumerate().map(|(index, name)| Node::new(name, None, 0, index)).collect();
        Self { sources: nodes.len(), by_id: vec![HashMap::new(); nodes.len()], nodes }
    }

    pub(crate) fn roots(&self) -> std::ops::Range<NodeId> {
        0..self.sources
    }

    pub(crate) fn find(&self, source: usize, id: &str) -> Option<NodeId> {
        self.by_id[source].get(id).copied()
    }

    /// Adds a test that the job with this number has listed.
    pub(crate) fn list(&mut self, source: usize, test: ListedTest, job: u64) {
        let node = self.find_or_add_test(source, &test.suite, &test.name, &test.id);
        if let Some(known) = &mut self.nodes[node].test {
            if known.seen_in != job {
                known.cases.clear();
            }
            known.location.clone_from(&test.location);
            known.seen_in = job;
            known.cases.extend(case_of(&test.into_result(Outcome::Skipped)));
        }
    }

    /// The first result of a job replaces the old ones; if the job `is_for_row`, only that row's.
    pub(crate) fn record(&mut self, source: usize, result: TestResult, job: u64, is_for_row: bool) {
        let node = self.find_or_add_test(source, &result.suite, &result.name, &result.id);
        let Some(test) = &mut self.nodes[node].test else { return };
        let mut state = State::from(result.outcome);
        let is_further_row = test.run_in == job;
        test.run_in = job;
        if is_further_row {
            state = state.max(test.state);
        } else if is_for_row {
            test.results.retain(|old| old.case != result.case);
            state = test.results.iter().map(|old| State::from(old.outcome)).fold(state, State::max);
        } else {
            test.results.clear();
            test.cases.clear();
        }
        test.cases.extend(case_of(&result));
        // A result's own place may be where it failed, so that is the last resort.
        test.location =
            result.declared_at.clone().or(test.location.take()).or(result.location.clone());
        test.seen_in = job;
        test.results.push(result);
        self.set_state(node, state);
    }

    /// Marks a test as running, unless one of its rows has already ended in this job.
    pub(crate) fn start(&mut self, node: NodeId, job: u64) {
        if self.nodes[node].test.as_ref().is_some_and(|test| test.run_in != job) {
            self.set_state(node, State::Running);
        }
    }

    pub(crate) fn set_state(&mut self, node: NodeId, state: State) {
        let Some(test) = &mut self.nodes[node].test else { return };
        let old = std::mem::replace(&mut test.state, state);
        self.update_counts(node, |counts| {
            counts[old as usize] -= 1;
            counts[state as usize] += 1;
        });
    }

    /// Resets the tests that a job was to run and never finished. Their old results may no longer
    /// hold.
    pub(crate) fn end_waiting(&mut self, source: usize) {
        for node in
            self.tests_under(source, |test| matches!(test.state, State::Queued | State::Running))
        {
            if let Some(test) = &mut self.nodes[node].test {
                test.results.clear();
            }
            self.set_state(node, State::NotRun);
        }
    }

    /// Removes the tests that a job, which saw them all, did not mention.
    pub(crate) fn keep_seen(&mut self, source: usize, job: u64) {
        for mut node in self.tests_under(source, |test| test.seen_in != job) {
            let Some(test) = self.nodes[node].test.take() else { continue };
            self.by_id[source].remove(&test.id);
            self.update_counts(node, |counts| counts[test.state as usize] -= 1);
            // Detach it, and each group that it leaves empty. A group's key has an empty id.
            let mut id = test.id;
            while let Some(parent) =
                self.nodes[node].parent.filter(|_| self.nodes[node].total() == 0)
            {
                let key = (self.nodes[node].name.clone(), std::mem::take(&mut id));
                self.nodes[parent].children.remove(&key);
                node = parent;
            }
        }
    }

    /// Changes the counts of a node and of every group above it.
    fn update_counts(&mut self, node: NodeId, change: impl Fn(&mut [usize])) {
        let mut next = Some(node);
        while let Some(node) = next {
            change(&mut self.nodes[node].counts);
            next = self.nodes[node].parent;
        }
    }

    fn find_or_add_test(
        &mut self,
        source: usize,
        suite: &[String],
        name: &str,
        id: &str,
    ) -> NodeId {
        if let Some(known) = self.find(source, id) {
            return known;
        }
        let group =
            suite.iter().fold(source, |parent, part| self.find_or_add_child(parent, part, ""));
        let node = self.find_or_add_child(group, name, id);
        let search_text = id.to_lowercase() + "\n" + &name.to_lowercase();
        let state = State::NotRun;
        self.nodes[node].test = Some(Test {
            id: id.into(),
            search_text,
            location: None,
            results: Vec::new(),
            cases: BTreeSet::new(),
            state,
            seen_in: 0,
            run_in: 0,
        });
        self.update_counts(node, |counts| counts[state as usize] += 1);
        self.by_id[source].insert(id.into(), node);
        node
    }

    fn find_or_add_child(&mut self, parent: NodeId, name: &str, id: &str) -> NodeId {
        let new_id = self.nodes.len();
        let group = &mut self.nodes[parent];
        let child = *group.children.entry((name.into(), id.into())).or_insert(new_id);
        if child == new_id {
            let node = Node::new(name, Some(parent), group.depth + 1, group.source);
            self.nodes.push(node);
        }
        child
    }

    /// The nodes at and below `roots`, in the order shown, without those below what `enters` refuses.
    pub(crate) fn walk(
        &self,
        roots: std::ops::Range<NodeId>,
        enters: impl Fn(&Node) -> bool,
    ) -> Vec<NodeId> {
        let mut found = Vec::new();
        let mut waiting = Vec::from_iter(roots.rev());
        while let Some(node) = waiting.pop() {
            found.push(node);
            if enters(&self.nodes[node]) {
                waiting.extend(self.nodes[node].children.values().rev());
            }
        }
        found
    }

    pub(crate) fn tests_under(
        &self,
        node: NodeId,
        is_wanted: impl Fn(&Test) -> bool,
    ) -> Vec<NodeId> {
        let mut found = self.walk(node..node + 1, |_| true);
        found.retain(|&node| self.nodes[node].test.as_ref().is_some_and(&is_wanted));
        found
    }

    /// The rows to show: the open part of the tree, or else the matching tests and their groups.
    pub(crate) fn visible(&self, filter: &Filter) -> Vec<NodeId> {
        if filter.is_off() {
            return self.walk(self.roots(), |node| node.is_open);
        }
        // A child comes after its parent, so one pass from the end marks every group.
        let mut is_shown = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            is_shown[index] |= node.test.as_ref().is_some_and(|test| filter.keeps(test));
            if let Some(parent) = node.parent {
                is_shown[parent] |= is_shown[index];
            }
        }
        let mut rows = self.walk(self.roots(), |_| true);
        rows.retain(|&node| is_shown[node]);
        rows
    }
}

/// Which tests are shown.
#[derive(Default)]
pub(crate) struct Filter {
    /// Words in lower case, all of which a test's id must hold.
    pub(crate) text: String,
    pub(crate) only_failed: bool,
}

impl Filter {
    pub(crate) fn is_off(&self) -> bool {
        self.text.is_empty() && !self.only_failed
    }

    pub(crate) fn keeps(&self, test: &Test) -> bool {
        let has_failed = || test.results.iter().any(|row| row.outcome == Outcome::Failed);
        (!self.only_failed || has_failed())
            && self.text.split(' ').all(|word| test.search_text.contains(word))
    }
}
