//! What the explorer knows, and what keys and events do to it. Nothing here does any I/O.

use std::collections::VecDeque;
use std::path::PathBuf;

use ratatui::crossterm::event::KeyCode;
use testrig_model::{Event, Location, Outcome, ProblemKind, Run};

use crate::Source;
use crate::tree::{Filter, NodeId, State, Tree};
use crate::work::Job;

/// A runner that takes one pattern is started once for each of at most this many tests.
const MAX_SINGLE_RUNS: usize = 3;

/// What a key asks of the terminal.
#[derive(Debug, PartialEq)]
pub(crate) enum Action {
    Quit,
    Stop,
    Edit(PathBuf, Option<u32>),
    Debug(usize, Vec<String>),
}

pub(crate) struct App<'a> {
    pub(crate) sources: &'a [Source],
    pub(crate) tree: Tree,
    pub(crate) filter: Filter,
    pub(crate) is_typing: bool,
    pub(crate) is_watching: bool,
    pub(crate) shows_help: bool,
    /// For each source, the problems, warnings and coverage of its last job.
    pub(crate) reports: Vec<Run>,
    pub(crate) status: String,
    pub(crate) cursor: NodeId,
    /// The data row that was last chosen: its test, and its case.
    chosen: Option<(NodeId, String)>,
    pub(crate) scroll: u16,
    pub(crate) job: Option<Job>,
    queue: VecDeque<Job>,
    jobs_started: u64,
    rows: Option<Vec<NodeId>>,
}

impl<'a> App<'a> {
    pub(crate) fn new(sources: &'a [Source]) -> Self {
        let (filter, status, queue) = Default::default();
        let mut app = Self {
            sources,
            tree: Tree::new(sources.iter().map(|it| it.name.as_str())),
            filter,
            is_typing: false,
            is_watching: false,
            shows_help: false,
            reports: vec![Run::default(); sources.len()],
            status,
            cursor: 0,
            chosen: None,
            scroll: 0,
            job: None,
            queue,
            jobs_started: 0,
            rows: None,
        };
        app.tree.roots().for_each(|source| app.discover(source));
        app
    }

    fn can_select(&self, source: usize) -> bool {
        self.sources[source].can_select
    }

    fn discover(&mut self, source: usize) {
        self.enqueue(Job { source, only_lists: self.sources[source].can_list, ..Job::default() });
    }

    fn enqueue(&mut self, job: Job) {
        if !self.queue.contains(&job) {
            self.queue.push_back(job);
        }
    }

    /// The rows that are shown, and the cursor's place among them.
    pub(crate) fn rows(&mut self) -> (&[NodeId], usize) {
        let rows = self.rows.get_or_insert_with(|| self.tree.visible(&self.filter));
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
        let is_asked = |id: &String| {
            let is_named = [&job.pattern, &job.row_of].iter().any(|name| name.as_ref() == Some(id));
            job.is_for_everything() || job.ids.contains(id) || is_named
        };
        for node in self.tree.tests_under(job.source, |test| !job.only_lists && is_asked(&test.id))
        {
            self.tree.set_state(node, State::Queued);
        }
        self.status = if job.only_lists { "Listing" } else { "Running" }.into();
        Some(self.job.insert(job))
    }

    pub(crate) fn hear(&mut self, event: Event) {
        let (Some(source), job) = (self.job.as_ref().map(|it| it.source), self.jobs_started) else {
            return;
        };
        let known = self.tree.nodes.len();
        match event {
            Event::TestListed(test) => self.tree.list(source, *test, job),
            Event::TestFinished(result) => {
                let is_for_row = self.job.as_ref().is_some_and(|job| job.row_of.is_some());
                self.tree.record(source, *result, job, is_for_row);
            }
            Event::TestStarted { id, .. } => {
                self.tree.find(source, &id).into_iter().for_each(|it| self.tree.start(it, job))
            }
            Event::Progress { message } => self.status = message,
            Event::Problem(problem)
                if problem.kind == ProblemKind::Cancelled
                    && !self.reports[source].problems.is_empty() => {}
            event => self.reports[source].record(event),
        }
        if self.tree.nodes.len() != known || self.filter.only_failed {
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
        self.status = report.problems.first().map(|it| it.message.clone()).unwrap_or_default();
        if report.coverage.is_some()
            || report.problems.iter().any(|it| it.kind != ProblemKind::Cancelled)
        {
            (self.cursor, self.scroll) = (job.source, 0);
        }
        self.rows = None;
    }

    /// Queues a run of what the saved files can affect. Says whether the job under way is outdated.
    pub(crate) fn saved(&mut self, source: usize, mut changed: Vec<PathBuf>) -> bool {
        let outdated = self.job.as_ref().filter(|job| job.source == source && !job.only_lists);
        changed.extend(outdated.iter().flat_map(|job| job.changed.iter().flatten()).cloned());
        let is_outdated = outdated.is_some();
        let was_whole = outdated.is_some_and(Job::is_for_everything);
        let first = self
            .ids_of(&self.tree.tests_under(source, |test| test.state == State::Failed))
            .collect();
        let changed = Some(changed).filter(|_| {
            !was_whole && self.can_select(source) && self.reports[source].problems.is_empty()
        });
        self.enqueue(Job { source, changed, first, ..Job::default() });
        is_outdated
    }

    fn ids_of(&self, nodes: &[NodeId]) -> impl Iterator<Item = String> {
        nodes.iter().filter_map(|&node| Some(self.tree.nodes[node].test.as_ref()?.id.clone()))
    }

    fn selected(&self) -> Vec<NodeId> {
        self.tree.tests_under(self.cursor, |test| self.filter.keeps(test))
    }

    /// The case of the data row that is chosen in the test under the cursor.
    pub(crate) fn chosen_case(&self) -> Option<&str> {
        let (node, case) = self.chosen.as_ref().filter(|(node, _)| *node == self.cursor)?;
        self.tree.nodes[*node].test.as_ref()?.cases.get(case).map(String::as_str)
    }

    /// Chooses the next data row, or the one before. Past the last comes the whole test again.
    fn choose_row(&mut self, is_forwards: bool) {
        let node = &self.tree.nodes[self.cursor];
        let Some(test) = &node.test else { return };
        if !self.sources[node.source].can_select_rows {
            self.status = "This runner cannot run one data row".into();
            return;
        }
        let mut cases = Vec::from_iter(&test.cases);
        if !is_forwards {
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
            ids.into_iter().for_each(|id| self.enqueue(Job { pattern: Some(id), ..job.clone() }));
        } else {
            let files = |id: &String| id.split("::").next().map(str::to_owned);
            let file = files(&ids[0]).filter(|file| {
                file.contains('.') && ids.iter().all(|id| files(id).as_ref() == Some(file))
            });
            self.enqueue(Job { pattern: file, ..job });
        }
    }

    pub(crate) fn press(&mut self, key: KeyCode, page: usize) -> Option<Action> {
        let source = self.tree.nodes[self.cursor].source;
        self.shows_help = key == KeyCode::Char('?') && !self.shows_help && !self.is_typing;
        match key {
            KeyCode::Char(c) if self.is_typing => {
                self.refilter(|it| it.text.extend(c.to_lowercase()))
            }
            KeyCode::Backspace if self.is_typing => self.refilter(|it| {
                it.text.truncate(it.text.floor_char_boundary(it.text.len().saturating_sub(1)))
            }),
            KeyCode::Enter if self.is_typing => self.is_typing = false,
            KeyCode::Esc => {
                self.is_typing = false;
                self.refilter(|it| *it = Filter::default());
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
            KeyCode::Char('F') => self.refilter(|it| it.only_failed ^= true),
            KeyCode::Char('n') => self.next_failure(),
            KeyCode::Char(c @ ('[' | ']')) => self.choose_row(c == ']'),
            KeyCode::Enter | KeyCode::Char('r' | 'c') => match self.selected() {
                tests if tests.is_empty() && !self.filter.is_off() => {}
                tests => self.run(source, &tests, key == KeyCode::Char('c')),
            },
            KeyCode::Char('a') => self.tree.roots().for_each(|source| self.run(source, &[], false)),
            KeyCode::Char('f') => self.rerun_failures(),
            KeyCode::Char('u') => self.tree.roots().for_each(|source| self.discover(source)),
            KeyCode::Char('w') => self.is_watching ^= true,
            KeyCode::Char('d') if self.sources[source].debugger.is_none() => {
                self.status = "Only .NET tests can be debugged".into()
            }
            KeyCode::Char('d') => {
                return Some(Action::Debug(source, self.ids_to_run(&self.selected())));
            }
            KeyCode::Char(c @ ('o' | 'e')) => return self.edit(c == 'e'),
            KeyCode::Char('s') => {
                self.queue.clear();
                return Some(Action::Stop);
            }
            KeyCode::Char('q') => return Some(Action::Quit),
            _ => {}
        }
        None
    }

    fn refilter(&mut self, change: impl FnOnce(&mut Filter)) {
        change(&mut self.filter);
        self.rows = None;
    }

    fn step(&mut self, to: impl FnOnce(usize) -> usize) {
        let (rows, place) = self.rows();
        let row = rows.get(to(place)).or(rows.last()).copied();
        (self.cursor, self.scroll) = (row.unwrap_or(0), 0);
    }

    fn set_open(&mut self, is_open: bool) {
        (self.tree.nodes[self.cursor].is_open, self.rows) = (is_open, None);
    }

    fn close(&mut self) {
        let node = &self.tree.nodes[self.cursor];
        match node.parent.filter(|_| node.test.is_some() || !node.is_open) {
            Some(parent) => self.cursor = parent,
            None => self.set_open(false),
        }
    }

    fn next_failure(&mut self) {
        let all = self.tree.walk(self.tree.roots(), |node| node.count(State::Failed) > 0);
        let after = all.iter().position(|&node| node == self.cursor).map_or(0, |at| at + 1);
        let is_failure = |node: &&NodeId| {
            self.tree.nodes[**node]
                .test
                .as_ref()
                .is_some_and(|it| it.state == State::Failed && self.filter.keeps(it))
        };
        let Some(&found) = all[after..].iter().chain(&all).find(is_failure) else { return };
        (self.cursor, self.scroll, self.rows) = (found, 0, None);
        let mut above = self.tree.nodes[found].parent;
        while let Some(node) = above.map(|it| &mut self.tree.nodes[it]) {
            (node.is_open, above) = (true, node.parent);
        }
    }

    fn rerun_failures(&mut self) {
        self.status = "No test has failed".into();
        self.chosen = None;
        for source in self
            .tree
            .roots()
            .filter(|&it| self.tree.nodes[it].count(State::Failed) > 0)
            .collect::<Vec<_>>()
        {
            self.run(
                source,
                &self.tree.tests_under(source, |test| test.state == State::Failed),
                false,
            );
        }
    }

    fn edit(&mut self, at_failure: bool) -> Option<Action> {
        let source = self.tree.nodes[self.cursor].source;
        let selected = self.selected();
        let mut tests = selected.iter().filter_map(|&node| self.tree.nodes[node].test.as_ref());
        let of_problem = self.reports[source]
            .problems
            .iter()
            .find_map(|it| it.location.as_ref())
            .filter(|_| self.cursor == source);
        let of_failure = tests
            .clone()
            .flat_map(|it| &it.results)
            .filter(|it| it.outcome == Outcome::Failed)
            .find_map(|it| it.location.as_ref());
        let place = of_problem
            .or(of_failure)
            .filter(|_| at_failure)
            .or_else(|| tests.find_map(|it| it.location.as_ref()));
        let action = place.map(|Location { file, line, .. }| {
            Action::Edit(self.sources[source].base.join(file), *line)
        });
        if action.is_none() {
            self.status = "The runner gave no place for this".into();
        }
        action
    }
}
