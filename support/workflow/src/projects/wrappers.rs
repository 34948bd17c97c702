//! Finds the commands that run other suites, so that no suite runs twice.
//!
//! A Makefile's `test` target or a workspace's `test` script is such a wrapper. It is kept, since it
//! may prepare what the tests need. Whether it really ran a suite is checked afterwards, from its
//! results; a suite that it did not run then runs by itself.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_files as files;
use testrig_model::RunInfo;
use testrig_runners::detect::{self, Certainty, Evidence, Reach, Reached};

use super::Project;
use super::manifests::{Kind, Manifests};
use crate::suite::{RunBy, shown_folder};

/// A suite, before it has its runner.
pub(super) struct Draft<'a> {
    pub(super) kind: Kind<'a>,
    pub(super) folder: String,
    pub(super) info: RunInfo,
    pub(super) evidence: Evidence,
    pub(super) outranks_make: bool,
    /// An engine's manifests.
    pub(super) paths: Vec<PathBuf>,
    /// The folders of the projects that its command must leave alone.
    pub(super) kept_out: Vec<PathBuf>,
    pub(super) results: Vec<String>,
    pub(super) run_by: Option<RunBy>,
    pub(super) only_wraps: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn new(manifests: &Manifests<'a>, index: usize, info: RunInfo) -> Self {
        Self {
            kind: manifests.all[index].kind,
            folder: manifests.all[index].folder.clone(),
            info,
            evidence: manifests.evidence(index),
            outranks_make: false,
            paths: Vec::new(),
            kept_out: Vec::new(),
            results: Vec::new(),
            run_by: None,
            only_wraps: false,
        }
    }

    fn is_make(&self) -> bool {
        self.kind.name() == detect::MAKE.name()
    }
}

struct WrapperSearch<'a, 'm> {
    manifests: &'m Manifests<'a>,
    drafts: Vec<Draft<'a>>,
    /// For each draft, those in its folder and below it.
    nested: Vec<Vec<usize>>,
    is_dropped: Vec<bool>,
}

/// Sets each draft's `run_by`, and takes out the Makefiles that add nothing. `drafts` are in the
/// order of their folders.
pub(super) fn arrange<'a>(
    manifests: &Manifests<'a>,
    drafts: Vec<Draft<'a>>,
    others: &mut Vec<Project>,
) -> Vec<Draft<'a>> {
    let mut by_folder: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, draft) in drafts.iter().enumerate() {
        by_folder.entry(&draft.folder).or_default().push(index);
    }
    let mut nested = vec![Vec::new(); drafts.len()];
    for (index, draft) in drafts.iter().enumerate() {
        let around = files::ancestors(&draft.folder).filter_map(|folder| by_folder.get(folder));
        for &outer in around.flatten().filter(|&&outer| outer != index) {
            nested[outer].push(index);
        }
    }
    // In one folder the Makefile comes first, since it is the likeliest to run the others.
    let mut order: Vec<usize> = (0..drafts.len()).collect();
    order.sort_by_key(|&index| (&drafts[index].folder, !drafts[index].is_make()));

    let mut search =
        WrapperSearch { manifests, is_dropped: vec![false; drafts.len()], drafts, nested };
    for index in order {
        search.keep_apart(index);
        search.find_wrapped(index);
    }
    search.without_dropped(others)
}

impl<'a> WrapperSearch<'a, '_> {
    /// Tells a runner that searches the folders below it to stay out of the projects there.
    fn keep_apart(&mut self, index: usize) {
        let Kind::Command(ecosystem) = self.drafts[index].kind else { return };
        if ecosystem.language_of_ids().is_none() {
            return;
        }
        let folder = self.path(index);
        let of_its_kind = self.nested[index]
            .iter()
            .filter(|&&other| self.drafts[other].kind.name() == ecosystem.name());
        let apart: Vec<PathBuf> = of_its_kind
            .map(|&other| self.path(other))
            .filter(|inner| !ecosystem.inherits(&folder, inner))
            .collect();
        if !apart.is_empty()
            && ecosystem.without(&self.drafts[index].info.command, &folder, &apart).is_some()
        {
            self.drafts[index].kept_out.extend(apart);
        }
    }

    /// Marks the suites that the command at `index` runs, or drops it if it is a needless Makefile.
    fn find_wrapped(&mut self, index: usize) {
        let draft = &self.drafts[index];
        if matches!(draft.kind, Kind::Engine(_)) {
            return;
        }
        // The outer command's reach already holds all that this one's does.
        if self.nested[index].is_empty() || draft.run_by.is_some_and(|run_by| run_by.is_certain) {
            return;
        }
        let folder = self.path(index);
        let reach = Reach::of(&draft.info.command, &folder);
        let mut reached = self.reached(index, &reach);
        if draft.is_make() && !self.keeps_make(index, &reach, &mut reached) {
            self.is_dropped[index] = true;
            return;
        }
        let hands_on = !reach.has_shell_tests() && (draft.is_make() || !reach.has_own_runner());
        for (other, certainty) in reached {
            let inner = self.path(other);
            let is_certain = certainty == Certainty::Certain;
            // Behind tox or a container, even a known runner may give no names.
            let is_visible = reach.has_runner()
                && matches!(self.drafts[other].kind, Kind::Command(_))
                && Reach::of(&self.drafts[other].info.command, &inner).has_own_runner();
            self.drafts[other].run_by = Some(RunBy { wrapper: index, is_certain, is_visible });
            self.drafts[index].only_wraps |= is_certain && hands_on;
        }
    }

    /// The suites that the command at `index` runs or may run, and that no other does already.
    fn reached(&self, index: usize, reach: &Reach) -> Vec<(usize, Certainty)> {
        let manifests = self.manifests;
        let wrapper_of = |own: usize| self.drafts[own].run_by.map(|run_by| run_by.wrapper);
        let kept_out: HashSet<&Path> =
            self.drafts[index].kept_out.iter().map(PathBuf::as_path).collect();
        let mut by_kind: HashMap<&str, Reached> = HashMap::new();
        let mut found = Vec::new();
        for &other in &self.nested[index] {
            let is_above = std::iter::successors(wrapper_of(index), |&own| wrapper_of(own))
                .any(|own| own == other);
            if self.drafts[other].run_by.is_some() || self.is_dropped[other] || is_above {
                continue;
            }
            let kind = self.drafts[other].kind;
            let folder = self.path(other);
            if folder.ancestors().any(|above| kept_out.contains(above)) {
                continue;
            }
            let certainty = match kind {
                Kind::Command(ecosystem) => {
                    let owner = |path: &Path| {
                        let nearest =
                            manifests.nearest(&files::relative(manifests.root, path)?, kind)?;
                        let whole = if manifests.is_absorbed(nearest) {
                            manifests.whole_above(nearest)?
                        } else {
                            nearest
                        };
                        Some(manifests.folder_path(whole))
                    };
                    by_kind
                        .entry(kind.name())
                        .or_insert_with(|| reach.projects(ecosystem, owner))
                        .has(&folder)
                }
                Kind::Engine(engine) => {
                    let targets = reach.targets_where(|words| engine.is_run_by(words));
                    let is_named = targets.iter().any(|target| target.starts_with(&folder));
                    is_named.then_some(Certainty::Certain)
                }
            };
            if let Some(certainty) = certainty {
                found.push((other, certainty));
            }
        }
        found
    }

    /// Whether `make test` is to run, where its folder has other suites too.
    fn keeps_make(
        &self,
        index: usize,
        reach: &Reach,
        reached: &mut Vec<(usize, Certainty)>,
    ) -> bool {
        if reach.has_shell_tests() {
            return true;
        }
        let suites: Vec<usize> = self.nested[index]
            .iter()
            .copied()
            .filter(|&other| !self.drafts[other].is_make())
            .collect();
        let outranks = |other: usize| {
            self.drafts[other].outranks_make
                && self.drafts[other].folder == self.drafts[index].folder
        };
        // tox and the like are most likely another way to run the very same tests.
        let may_run_unseen = |other: usize| match self.drafts[other].kind {
            Kind::Command(ecosystem) => reach.may_run_unseen(ecosystem),
            Kind::Engine(_) => false,
        };
        let runs_some = reached.iter().any(|(other, _)| suites.contains(other));
        match suites[..] {
            // The runner's own command can select tests, which make cannot.
            [only] if runs_some || may_run_unseen(only) => {
                if !runs_some {
                    reached.push((only, Certainty::Certain));
                }
                !outranks(only)
            }
            _ => runs_some || !suites.iter().any(|&other| outranks(other) && may_run_unseen(other)),
        }
    }

    /// The drafts that are left, with their indexes made right. The dropped ones go to `others`.
    fn without_dropped(mut self, others: &mut Vec<Project>) -> Vec<Draft<'a>> {
        let mut new_index = Vec::new();
        let mut kept = 0;
        for index in 0..self.drafts.len() {
            new_index.push(kept);
            if !self.is_dropped[index] {
                kept += 1;
                continue;
            }
            let RunInfo { command, chosen_by, .. } = self.drafts[index].info.clone();
            for &other in &self.nested[index] {
                if self.drafts[other].folder == self.drafts[index].folder {
                    self.drafts[other].info.also_seen.push(format!("{command} ({chosen_by})"));
                }
            }
            others.push(Project {
                path: shown_folder(&self.drafts[index].folder).to_owned(),
                kind: detect::MAKE.name().to_owned(),
                command: Some(command),
                included: false,
                reason: "it would run the tests that the project's own command runs".into(),
            });
        }
        let mut drafts = Vec::new();
        for (mut draft, is_dropped) in self.drafts.into_iter().zip(self.is_dropped) {
            if let Some(run_by) = &mut draft.run_by {
                run_by.wrapper = new_index[run_by.wrapper];
            }
            if !is_dropped {
                drafts.push(draft);
            }
        }
        drafts
    }

    fn path(&self, index: usize) -> PathBuf {
        files::tidy(&self.manifests.root.join(&self.drafts[index].folder))
    }
}
