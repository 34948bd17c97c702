//! The explorer's state, and what keys and events do to it.
//!
//! [`App`] takes key presses and the events of the running job. It gives the next [`Job`] to start,
//! and an [`Action`] for whatever needs the terminal. It does no I/O, so tests drive it directly.
//! Jobs wait in a queue, and run one at a time.

use std::collections::VecDeque;
use std::path::PathBuf;

use ratatui::crossterm::event::KeyCode;
use testrig_model::{Event, Location, Outcome, ProblemKind, Run};

use crate::Source;
use crate::tree::{Filter, NodeId, State, Test, Tree};
use crate::work::Job;

/// A runner that takes one pattern is started once for each of at most this many tests.
const MAX_SINGLE_RUNS: usize = 3;

/// What a key asks of the terminal.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Quit,
    /// Cancel the running job.
    Stop,
    /// Open this file in the editor, at this line.
    Edit(PathBuf, Option<u32>),
    /// Debug the tests of this source that have these ids.
    Debug(usize, Vec<String>),
}

#[derive(PartialEq)]
enum Direction {
    Forwards,
    Backwards,
}

pub(crate) struct App<'a> {
    pub(crate) sources: &'a [Source],
    pub(crate) tree: Tree,
    pub(crate) filter: Filter,
    /// Keys go to the search text.
    pub(crate) is_typing: bool,
    pub(crate) is_watching: bool,
    pub(crate) shows_help: bool,
    /// For each source, the problems, warnings and coverage of its last job.
    pub(crate) reports: Vec<Run>,
    /// The text of the bottom line.
    pub(crate) status: String,
    pub(crate) cursor: NodeId,
    /// The data row that was last chosen: its test, and its case.
    chosen: Option<(NodeId, String)>,
    /// How many lines the details pane is scrolled down.
    pub(crate) scroll: u16,
    /// The running job.
    pub(crate) job: Option<Job>,
    queue: VecDeque<Job>,
    /// Also the number of the latest job, by which the tree tells new results from old.
    jobs_started: u64,
    /// The visible nodes. `None` after a change, until they are next needed.
    rows: Option<Vec<NodeId>>,
}

impl<'a> App<'a> {
    pub(crate) fn new(sources: &'a [Source]) -> Self {
        let mut app = Self {
            sources,
            tree: Tree::new(sources.iter().map(|source| source.name.as_str())),
            filter: Filter::default(),
            is_typing: false,
            is_watching: false,
            shows_help: false,
            reports: vec![Run::default(); sources.len()],
            status: String::new(),
            cursor: 0,
            chosen: None,
            scroll: 0,
            job: None,
            queue: VecDeque::new(),
            jobs_started: 0,
            rows: None,
        };
        app.discover_all();
        app
    }

    fn can_select(&self, source: usize) -> bool {
        self.sources[source].can_select
    }

    /// Queues a listing of each source, or a run where its runner cannot list.
    fn discover_all(&mut self) {
        for source in self.tree.roots() {
            let only_lists = self.sources[source].can_list;
            self.enqueue(Job { source, only_lists, ..Job::default() });
        }
    }

    fn enqueue(&mut self, job: Job) {
        if !self.queue.contains(&job) {
            self.queue.push_back(job);
        }
    }

    /// The rows that are shown, and the cursor's place among them.
    pub(crate) fn rows(&mut self) -> (&[NodeId], usize) {
        let rows = self.rows.get_or_insert_with(|| self.tree.visible(&self.filter));
        // If the cursor's node is hidden, the cursor moves up to its nearest visible group.
        let mut at_or_above =
            std::iter::successors(Some(self.cursor), |&node| self.tree.nodes[node].parent);
        let place =
            at_or_above.find_map(|node| rows.iter().position(|&row| row == node)).unwrap_or(0);
        self.cursor = rows.get(place).copied().unwrap_or(0);
        (rows, place)
    }

    /// The job to start now, if none is under way.
    pub(crate) fn next_job(&mut self) -> Option<&Job> {
        let job = self.queue.pop_front_if(|_| self.job.is_none())?;
        self.jobs_started += 1;
        self.reports[job.source] = Run::default();
        if !job.only_lists {
            for node in self.tree.tests_under(job.source, |test| job.asks_for(&test.id)) {
                self.tree.set_state(node, State::Queued);
            }
        }
        self.status = if job.only_lists { "Listing" } else { "Running" }.into();
        Some(self.job.insert(job))
    }

    /// Takes in an event of the running job.
    pub(crate) fn handle_event(&mut self, event: Event) {
        let Some(job) = &self.job else { return };
        let source = job.source;
        let is_for_row = job.row_of.is_some();
        let job_number = self.jobs_started;
        let nodes_before = self.tree.nodes.len();
        match event {
            Event::TestListed(test) => self.tree.list(source, *test, job_number),
            Event::TestFinished(result) => {
                self.tree.record(source, *result, job_number, is_for_row);
            }
            Event::TestStarted { id, .. } => {
                if let Some(node) = self.tree.find(source, &id) {
                    self.tree.start(node, job_number);
                }
            }
            Event::Progress { message } => self.status = message,
            // The job has a problem already, and that it was then stopped adds nothing.
            Event::Problem(problem)
                if problem.kind == ProblemKind::Cancelled
                    && !self.reports[source].problems.is_empty() => {}
            event => self.reports[source].record(event),
        }
        if self.tree.nodes.len() != nodes_before || self.filter.only_failed {
            self.rows = None;
        }
    }

    pub(crate) fn end_job(&mut self) {
        let Some(job) = self.job.take() else { return };
        let report = &self.reports[job.source];
        // A discovery that failed says nothing about which tests are gone.
        if job.is_for_everything() && report.problems.is_empty() {
            self.tree.keep_seen(job.source, self.jobs_started);
        }
        self.tree.end_waiting(job.source);
        self.status = match report.problems.first() {
            Some(problem) => problem.message.clone(),
            None => String::new(),
        };
        // Coverage and problems are shown at the source's root, so the cursor goes there.
        let has_problem =
            report.problems.iter().any(|problem| problem.kind != ProblemKind::Cancelled);
        if report.coverage.is_some() || has_problem {
            self.move_to(job.source);
        }
        self.rows = None;
    }

    /// Queues a run of what the saved files can affect. Says whether the job under way is outdated.
    pub(crate) fn files_saved(&mut self, source: usize, mut changed: Vec<PathBuf>) -> bool {
        // After a problem, such as a failed build, no earlier result can be relied on.
        let mut can_narrow = self.can_select(source) && self.reports[source].problems.is_empty();
        let outdated = self.job.as_ref().filter(|job| job.source == source && !job.only_lists);
        let is_outdated = outdated.is_some();
        // An outdated job is stopped, so the new one must also do what that was to do.
        if let Some(job) = outdated {
            changed.extend(job.changed.iter().flatten().cloned());
            can_narrow &= !job.is_for_everything();
        }
        let first = self.ids_of(&self.failed_tests(source)).collect();
        let changed = can_narrow.then_some(changed);
        self.enqueue(Job { source, changed, first, ..Job::default() });
        is_outdated
    }

    fn failed_tests(&self, source: usize) -> Vec<NodeId> {
        self.tree.tests_under(source, |test| test.state == State::Failed)
    }

    fn ids_of(&self, nodes: &[NodeId]) -> impl Iterator<Item = String> {
        nodes.iter().filter_map(|&node| Some(self.tree.nodes[node].test.as_ref()?.id.clone()))
    }

    /// The tests at or below the cursor that the filter keeps.
    fn selected(&self) -> Vec<NodeId> {
        self.tree.tests_under(self.cursor, |test| self.filter.keeps(test))
    }

    /// The case of the data row that is chosen in the test under the cursor.
    pub(crate) fn chosen_case(&self) -> Option<&str> {
        let (node, case) = self.chosen.as_ref().filter(|(node, _)| *node == self.cursor)?;
        self.tree.nodes[*node].test.as_ref()?.cases.get(case).map(String::as_str)
    }

    /// Chooses the next data row, or the one before. Past the last comes the whole test again.
    fn choose_row(&mut self, direction: Direction) {
        let node = &self.tree.nodes[self.cursor];
        let Some(test) = &node.test else { return };
        if !self.sources[node.source].can_select_rows {
            self.status = "This runner cannot run one data row".into();
            return;
        }
        let mut cases = Vec::from_iter(&test.cases);
        if direction == Direction::Backwards {
            cases.reverse();
        }
        let place = cases.iter().position(|case| Some(case.as_str()) == self.chosen_case());
        let next = cases.get(place.map_or(0, |place| place + 1));
        self.chosen = next.map(|&case| (self.cursor, case.clone()));
    }

    /// The id of the chosen data row, or else those of these tests.
    fn ids_to_run(&self, tests: &[NodeId]) -> Vec<String> {
        let case = self.chosen_case().filter(|_| tests == [self.cursor]).unwrap_or_default();
        self.ids_of(tests).map(|id| id + case).collect()
    }

    /// Runs these tests of one source; all of them if there are none.
    fn run(&mut self, source: usize, tests: &[NodeId], coverage: bool) {
        let job = Job { source, coverage, ..Job::default() };
        let ids: Vec<String> = self.ids_of(tests).collect();
        let is_row = tests == [self.cursor] && self.chosen_case().is_some();
        if self.sources[source].runner.is_none() {
            self.status = "A saved report cannot be run".into();
        } else if coverage && !self.sources[source].can_cover {
            self.status = "This runner gives no coverage".into();
        } else if is_row {
            let row = self.ids_to_run(tests).into_iter().collect();
            self.enqueue(Job { ids: row, row_of: ids.into_iter().next(), ..job });
        } else if ids.is_empty() || ids.len() == self.tree.nodes[source].total() {
            self.enqueue(job);
        } else if self.can_select(source) {
            self.enqueue(Job { ids: ids.into_iter().collect(), ..job });
        } else if ids.len() <= MAX_SINGLE_RUNS {
            for id in ids {
                self.enqueue(Job { pattern: Some(id), ..job.clone() });
            }
        } else {
            // One pattern can name a file. Tests from several files take a run of everything.
            self.enqueue(Job { pattern: common_file(&ids), ..job });
        }
    }

    /// Takes in a key. `page` is how many rows the screen holds.
    pub(crate) fn press(&mut self, key: KeyCode, page: usize) -> Option<Action> {
        let source = self.tree.nodes[self.cursor].source;
        self.shows_help = key == KeyCode::Char('?') && !self.shows_help && !self.is_typing;
        match key {
            KeyCode::Char(letter) if self.is_typing => {
                self.change_filter().text.extend(letter.to_lowercase());
            }
            KeyCode::Backspace if self.is_typing => {
                self.change_filter().text.pop();
            }
            KeyCode::Enter if self.is_typing => self.is_typing = false,
            KeyCode::Esc => {
                self.is_typing = false;
                *self.change_filter() = Filter::default();
            }
            KeyCode::Up | KeyCode::Char('k') => self.step(|at| at.saturating_sub(1)),
            KeyCode::Down | KeyCode::Char('j') => self.step(|at| at + 1),
            KeyCode::PageUp => self.step(|at| at.saturating_sub(page)),
            KeyCode::PageDown => self.step(|at| at + page),
            KeyCode::Home | KeyCode::Char('g') => self.step(|_| 0),
            KeyCode::End | KeyCode::Char('G') => self.step(|_| usize::MAX),
            KeyCode::Left | KeyCode::Char('h') => self.close(),
            KeyCode::Right | KeyCode::Char('l') => self.set_open(true),
            KeyCode::Char(' ') => self.set_open(!self.tree.nodes[self.cursor].is_open),
            KeyCode::Char('J') => self.scroll = self.scroll.saturating_add(5),
            KeyCode::Char('K') => self.scroll = self.scroll.saturating_sub(5),
            KeyCode::Char('/') => self.is_typing = true,
            KeyCode::Char('F') => self.change_filter().only_failed = !self.filter.only_failed,
            KeyCode::Char('n') => self.next_failure(),
            KeyCode::Char('[') => self.choose_row(Direction::Backwards),
            KeyCode::Char(']') => self.choose_row(Direction::Forwards),
            KeyCode::Enter | KeyCode::Char('r' | 'c') => {
                let tests = self.selected();
                // No tests would mean all of them, which a search without matches does not.
                if !tests.is_empty() || self.filter.is_off() {
                    let with_coverage = key == KeyCode::Char('c');
                    self.run(source, &tests, with_coverage);
                }
            }
            KeyCode::Char('a') => {
                for source in self.tree.roots() {
                    self.run(source, &[], false);
                }
            }
            KeyCode::Char('f') => self.rerun_failures(),
            KeyCode::Char('u') => self.discover_all(),
            KeyCode::Char('w') => self.is_watching = !self.is_watching,
            KeyCode::Char('d') if self.sources[source].debugger.is_none() => {
                self.status = "Only .NET tests can be debugged".into()
            }
            KeyCode::Char('d') => {
                return Some(Action::Debug(source, self.ids_to_run(&self.selected())));
            }
            KeyCode::Char('o') => return self.edit(self.declaration_place()),
            KeyCode::Char('e') => {
                return self.edit(self.failure_place().or_else(|| self.declaration_place()));
            }
            KeyCode::Char('s') => {
                self.queue.clear();
                return Some(Action::Stop);
            }
            KeyCode::Char('q') => return Some(Action::Quit),
            _ => {}
        }
        None
    }

    fn change_filter(&mut self) -> &mut Filter {
        self.rows = None;
        &mut self.filter
    }

    fn move_to(&mut self, node: NodeId) {
        self.cursor = node;
        self.scroll = 0;
    }

    /// Moves the cursor to the row that `to` gives for the current one, or to the last.
    fn step(&mut self, to: impl FnOnce(usize) -> usize) {
        let (rows, place) = self.rows();
        let row = rows.get(to(place)).or(rows.last()).copied();
        self.move_to(row.unwrap_or(0));
    }

    fn set_open(&mut self, is_open: bool) {
        self.tree.nodes[self.cursor].is_open = is_open;
        self.rows = None;
    }

    /// Closes the group under the cursor. From a test or a closed group, goes up instead.
    fn close(&mut self) {
        let node = &self.tree.nodes[self.cursor];
        match node.parent.filter(|_| node.test.is_some() || !node.is_open) {
            Some(parent) => self.cursor = parent,
            None => self.set_open(false),
        }
    }

    /// Goes to the next failed test, from the top again after the last, and opens its groups.
    fn next_failure(&mut self) {
        let all = self.tree.walk(self.tree.roots(), |node| node.count(State::Failed) > 0);
        let after = all.iter().position(|&node| node == self.cursor).map_or(0, |at| at + 1);
        let is_failure = |node: &&NodeId| {
            let test = self.tree.nodes[**node].test.as_ref();
            test.is_some_and(|test| test.state == State::Failed && self.filter.keeps(test))
        };
        let Some(&found) = all[after..].iter().chain(&all).find(is_failure) else { return };
        self.move_to(found);
        let mut above = self.tree.nodes[found].parent;
        while let Some(group) = above {
            self.tree.nodes[group].is_open = true;
            above = self.tree.nodes[group].parent;
        }
        self.rows = None;
    }

    fn rerun_failures(&mut self) {
        self.chosen = None;
        let mut has_failures = false;
        for source in self.tree.roots() {
            let failed = self.failed_tests(source);
            if !failed.is_empty() {
                has_failures = true;
                self.run(source, &failed, false);
            }
        }
        if !has_failures {
            self.status = "No test has failed".into();
        }
    }

    fn selected_tests(&self) -> impl Iterator<Item = &Test> {
        self.selected().into_iter().filter_map(|node| self.tree.nodes[node].test.as_ref())
    }

    /// Where the first selected test is written.
    fn declaration_place(&self) -> Option<Location> {
        self.selected_tests().find_map(|test| test.location.clone())
    }

    /// Where the selection first failed. At a source's root, its problems come first.
    fn failure_place(&self) -> Option<Location> {
        let source = self.tree.nodes[self.cursor].source;
        let mut problems = self.reports[source].problems.iter();
        if self.cursor == source
            && let Some(place) = problems.find_map(|problem| problem.location.clone())
        {
            return Some(place);
        }
        let results = self.selected_tests().flat_map(|test| &test.results);
        let mut failures = results.filter(|result| result.outcome == Outcome::Failed);
        failures.find_map(|result| result.location.clone())
    }

    fn edit(&mut self, place: Option<Location>) -> Option<Action> {
        let Some(place) = place else {
            self.status = "The runner gave no place for this".into();
            return None;
        };
        let source = &self.sources[self.tree.nodes[self.cursor].source];
        Some(Action::Edit(source.base.join(place.file), place.line))
    }
}

/// The file that all of these ids start with, as in `tests/test_calc.py::test_adds`.
fn common_file(ids: &[String]) -> Option<String> {
    let file = ids.first()?.split("::").next()?;
    let is_shared = ids.iter().all(|id| id.split("::").next() == Some(file));
    (is_shared && file.contains('.')).then(|| file.to_owned())
}
