//! Turns one request into a request for each suite.
//!
//! An id, a place or a pattern that names a file goes to the suite that holds it, in that suite's
//! own terms. A part of the request that no suite has, or that its runner cannot heed, is entered
//! in the account, and so ends as a problem.

use std::collections::HashMap;
use std::path::Path;

use testrig_files::{self as files, Language};
use testrig_model::{Account, Expected, Goal, Location, Problem, ProblemKind, RunRequest};

use crate::suite::Suite;

/// What each suite is to do, by its index. A suite without a request is left out.
pub(crate) struct Routed {
    pub(crate) requests: Vec<Option<RunRequest>>,
    /// Whether each suite runs by its own command, and not by a wrapper that cannot select.
    pub(crate) is_direct: bool,
    pub(crate) problems: Vec<Problem>,
}

impl Routed {
    /// Has each suite run by its own command, since a wrapper would run them all.
    pub(crate) fn bypass_wrappers(&mut self, suites: &[Suite]) {
        self.is_direct = true;
        for (suite, slot) in suites.iter().zip(&mut self.requests) {
            if suite.only_wraps {
                *slot = None;
            }
        }
    }
}

struct Router<'a> {
    root: &'a Path,
    suites: &'a [Suite],
    /// The suites that have tests of their own, by their folders.
    by_folder: HashMap<&'a str, Vec<usize>>,
}

/// `will_retry` asks for runners that can select, though this request selects nothing.
pub(crate) fn route(
    root: &Path,
    suites: &[Suite],
    request: &RunRequest,
    goal: Goal,
    will_retry: bool,
) -> Routed {
    let pattern = request.selection.filter();
    let is_direct = !request.selection.is_everything()
        || request.coverage
        || request.debug
        || goal == Goal::Listing;
    let mut router = Router { root, suites, by_folder: HashMap::new() };
    for (index, suite) in suites.iter().enumerate().filter(|(_, suite)| !suite.only_wraps) {
        router.by_folder.entry(&suite.folder).or_default().push(index);
    }
    let mut account = Account::default();
    let mut requests = match suites {
        [only] if only.folder.is_empty() => vec![Some(request.clone())],
        _ => router.divide(request, pattern, &mut account),
    };
    for (suite, slot) in suites.iter().zip(&mut requests) {
        if is_direct && suite.only_wraps {
            *slot = None;
        }
        let Some(own) = slot else { continue };
        // A test may stand at a breakpoint for longer than its settings let it run.
        own.timeout = own.timeout.or(suite.timeout.filter(|_| !request.debug));
        if let Some(part) = unheeded(suite, own, goal, will_retry && !suite.only_wraps) {
            account.expect_or(
                Expected::Request(format!("{part} in {}", suite.name())),
                refusal(suite, part, suites.len()),
            );
            *slot = None;
        }
    }
    Routed { requests, is_direct, problems: account.close() }
}

/// The first part of a request that the suite's runner does not declare.
fn unheeded(
    suite: &Suite,
    request: &RunRequest,
    goal: Goal,
    will_retry: bool,
) -> Option<&'static str> {
    let runner = &suite.runner;
    if goal == Goal::Listing && !runner.can_list() {
        Some("list its tests")
    } else if request.selection.has_more_than_filter() && !runner.can_select() {
        Some("run a selection of its tests")
    } else if will_retry && !runner.can_select() {
        Some("run a failed test again")
    } else if request.coverage && !runner.can_cover() {
        Some("collect coverage")
    } else if request.debug && !runner.can_debug() {
        Some("wait for a debugger")
    } else {
        None
    }
}

fn refusal(suite: &Suite, part: &str, suite_count: usize) -> Problem {
    let mut hint =
        "docs/run.md says what each runner can do; name the runner itself as the test command"
            .to_owned();
    if suite_count > 1 {
        hint = format!(
            "{hint}, or leave the project out with `{}` in testrig.toml",
            suite.exclusion()
        );
    }
    let mut problem =
        Problem::new(ProblemKind::Setup, format!("`{}` cannot {part}", suite.info.command));
    problem.project = suite.project();
    problem.with_hint(hint)
}

impl Router<'_> {
    /// A request for each suite that has any of the tests, in that suite's own terms.
    fn divide(
        &self,
        request: &RunRequest,
        pattern: Option<&str>,
        account: &mut Account,
    ) -> Vec<Option<RunRequest>> {
        let mut blank = request.clone();
        blank.selection.filter = None;
        let ids = std::mem::take(&mut blank.selection.ids);
        let places = std::mem::take(&mut blank.selection.places);
        let first = std::mem::take(&mut blank.first);
        let mut requests = vec![blank; self.suites.len()];

        let mut expect_owner = |what: String, owners: usize| {
            if owners == 0 {
                let problem =
                    Problem::new(ProblemKind::RunFailed, format!("no project has {what}"));
                account.expect_or(
                    Expected::Request(what),
                    problem.with_hint("`testrig list` shows the tests"),
                );
            }
        };
        for id in &ids {
            let owners = self.of_id(id);
            expect_owner(format!("the test {id}"), owners.len());
            for (index, own) in owners {
                requests[index].selection.ids.insert(own.to_owned());
            }
        }
        for place in &places {
            let file = files::relative(self.root, &place.file).unwrap_or_default();
            let owners = self.of_file(&file);
            expect_owner(format!("tests in {}", place.file), owners.len());
            for (index, own) in owners {
                requests[index].selection.places.push(Location::new(own, place.line));
            }
        }
        for (index, own) in first.iter().flat_map(|id| self.of_id(id)) {
            requests[index].first.insert(own.to_owned());
        }
        let names_tests = !ids.is_empty() || !places.is_empty();
        let of_pattern: Option<HashMap<usize, String>> =
            pattern.map(|pattern| self.of_pattern(pattern).into_iter().collect());
        let mut divided = Vec::new();
        for (index, mut own) in requests.into_iter().enumerate() {
            let has_named_tests = !own.selection.ids.is_empty() || !own.selection.places.is_empty();
            let mut is_chosen = !names_tests || has_named_tests;
            if let Some(of_pattern) = &of_pattern {
                let own_pattern = of_pattern.get(&index);
                is_chosen &= own_pattern.is_some();
                own.selection.filter = own_pattern.filter(|pattern| !pattern.is_empty()).cloned();
            }
            divided.push(is_chosen.then_some(own));
        }
        divided
    }

    fn in_folder(&self, folder: &str) -> impl Iterator<Item = usize> + Clone {
        self.by_folder.get(folder).into_iter().flatten().copied()
    }

    /// The folder and the id in `services/orders: test_cart.py::test_total`.
    fn split_project<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str)> {
        text.split_once(": ")
            .filter(|(folder, _)| !folder.is_empty() && self.by_folder.contains_key(folder))
    }

    /// The suites that may have a test, each with the id as it knows it. An id without a project is
    /// the root's, unless the root plainly has no such test.
    fn of_id<'t>(&self, text: &'t str) -> Vec<(usize, &'t str)> {
        let (folder, id) = self.split_project(text).unwrap_or(("", text));
        let mut owners = self.that_may_have(id, self.in_folder(folder));
        if owners.is_empty() && folder.is_empty() {
            owners = self.that_may_have(id, self.by_folder.values().flatten().copied());
        }
        owners.into_iter().map(|index| (index, id)).collect()
    }

    /// Those of the suites that may have a test, going by the surest sign that any of them shows.
    fn that_may_have(&self, id: &str, indexes: impl Iterator<Item = usize> + Clone) -> Vec<usize> {
        let by_prefix: Vec<usize> =
            indexes.clone().filter(|&index| self.suites[index].has_prefix_of(id)).collect();
        if !by_prefix.is_empty() {
            return by_prefix;
        }
        let head = id.split("::").next().unwrap_or_default();
        let has_file = |&index: &usize| {
            let suite = &self.suites[index];
            suite.may_own(head) && self.root.join(&suite.folder).join(head).is_file()
        };
        let with_file: Vec<usize> = indexes.clone().filter(has_file).collect();
        if !with_file.is_empty() {
            return with_file;
        }
        // What is left are ids that start with a module, a class or an assembly.
        let may_have = |&index: &usize| {
            let suite = &self.suites[index];
            let is_of_files = suite.language == Some(Language::JavaScript)
                || suite.info.command.contains("pytest");
            suite.id_prefix.is_none() && !is_of_files
        };
        indexes.filter(may_have).collect()
    }

    /// The suites in the nearest folder above a file that has any for it, with its path from there.
    fn of_file<'t>(&self, path: &'t str) -> Vec<(usize, &'t str)> {
        for folder in files::ancestors(path) {
            let owners = self.in_folder(folder).filter(|&index| self.suites[index].may_own(path));
            let own = files::within(folder, path).unwrap_or(path);
            let owners: Vec<_> = owners.map(|index| (index, own)).collect();
            if !owners.is_empty() {
                return owners;
            }
        }
        Vec::new()
    }

    /// The suites that a pattern is for, each with its own. An empty one means all of a suite.
    fn of_pattern(&self, pattern: &str) -> Vec<(usize, String)> {
        if self.split_project(pattern).is_some() {
            return self
                .of_id(pattern)
                .into_iter()
                .map(|(index, id)| (index, id.to_owned()))
                .collect();
        }
        let place = Location::parse(pattern.split("::").next().unwrap_or_default());
        let rest = &pattern[place.file.len()..];
        let path = files::relative(self.root, &place.file).unwrap_or_default();
        let is_folder = self.root.join(&path).is_dir()
            && (pattern.contains('/') || self.by_folder.contains_key(&*path) && !path.is_empty());
        let mut owners = Vec::new();
        if !path.is_empty() && (is_folder || self.root.join(&path).is_file()) {
            // With its final slash, a runner does not take a folder for part of a name.
            let end = if is_folder { "/" } else { rest };
            let around = self.of_file(&path).into_iter().filter(|(_, own)| !own.is_empty());
            owners.extend(around.map(|(index, own)| (index, format!("{own}{end}"))));
            let within =
                self.by_folder.iter().filter(|(folder, _)| files::within(&path, folder).is_some());
            // The suites inside the folder run whole.
            for &index in within.flat_map(|(_, indexes)| indexes) {
                owners.push((index, String::new()));
            }
        } else if pattern.contains("::") {
            owners
                .extend(self.of_id(pattern).into_iter().map(|(index, id)| (index, id.to_owned())));
        }
        if owners.is_empty() {
            owners.extend(
                self.by_folder.values().flatten().map(|&index| (index, pattern.to_owned())),
            );
        }
        owners
    }
}
