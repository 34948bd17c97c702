//! Brings a root's modules up to date.
//!
//! Every build is MSBuild's. What is decided here is only whether to call it, for which projects,
//! and with a restore or without. Each project has a [`Record`] of its last build, and is stale
//! when anything differs from that. When in doubt, it is built.

mod built;
mod errors;
mod graph;
mod msbuild;
mod reach;
mod record;
mod stamps;
mod surroundings;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use testrig_files::shown;
use testrig_model::{Cancel, Problem, ProblemKind};

pub(crate) use self::built::Built;
use self::graph::Graph;
use self::msbuild::{Attempt, MsBuild};
use self::record::Record;
use self::stamps::{Stamps, nanoseconds};
use self::surroundings::{Surroundings, stamped};
use crate::Options;
use crate::cache::Cache;
use crate::description::Description;
use crate::events::Events;
use crate::module::Module;
use crate::roots::Root;

pub(crate) struct Builder<'a> {
    pub(crate) root: &'a Root,
    pub(crate) dotnet: &'a Path,
    pub(crate) base: &'a Path,
    pub(crate) options: &'a Options,
    pub(crate) cache: &'a Cache,
    pub(crate) cancel: &'a Cancel,
    pub(crate) events: &'a Events,
    pub(crate) early: Option<Early<'a>>,
}

/// Takes each module that the changed files affect as soon as it is built, while MSBuild goes on.
#[derive(Clone, Copy)]
pub(crate) struct Early<'a> {
    pub(crate) changed: &'a [PathBuf],
    pub(crate) take: &'a (dyn Fn(Module) + Sync),
}

/// How things stood before a build.
struct Survey {
    time: u64,
    surroundings: Surroundings,
    /// Each record's stamps, renewed.
    stamps: BTreeMap<PathBuf, Stamps>,
    /// The projects that must be built, each with the reason.
    stale: BTreeMap<PathBuf, String>,
}

impl Builder<'_> {
    pub(crate) async fn build(&self, built: &mut Built) {
        if self.root.is_built_module() {
            built.reasons.insert(self.root.file.clone(), "none: it is a built module".into());
            built.modules.push(Module::of_file(&self.root.file));
            return;
        }
        // Two builds of one project would spoil each other, and roots may share projects.
        let folder = self.root.folder();
        let repository = testrig_files::git_folder(folder).map_or(folder, |(top, _)| top);
        let _lock = self.cache.lock(&repository.to_string_lossy(), self.cancel).await;

        let mut graph = self.load();
        let mut survey = self.survey(&graph);
        let mut asked = self.root.projects.clone();
        asked.retain(|project| survey.stale.contains_key(project));
        for project in &asked {
            let reason = match self.options.no_build {
                true => "none, as was asked".into(),
                false => format!("by MSBuild, because {}", survey.stale[project]),
            };
            tracing::debug!(project = %project.display(), "build: {reason}");
            built.reasons.insert(project.clone(), reason);
        }
        if !asked.is_empty() {
            let attempt = self.call_msbuild(&graph, &survey, &asked).await;
            for problem in attempt.problems(self.base) {
                self.events.emit(problem);
            }
            for project in self.record(&mut graph, &survey, &asked, attempt) {
                survey.stale.remove(&project);
            }
        }
        self.gather(&graph, &survey, built);
        built.graph.records.append(&mut graph.records);
    }

    fn configuration(&self) -> &str {
        self.options.configuration.as_deref().unwrap_or("Debug")
    }

    /// Each configuration has outputs of its own, and so a record of its own.
    fn key(&self, project: &Path) -> String {
        format!("{} {}", project.display(), self.configuration())
    }

    /// Names this root, and the part of it that was asked for.
    fn identity(&self) -> String {
        let solution = self.root.solution.as_ref().map(|solution| solution.file.clone());
        let file = solution.unwrap_or_else(|| self.root.file.clone());
        format!("{} {:?}", stamped(&[file]), self.options.framework)
    }

    fn load(&self) -> Graph {
        let mut graph = Graph::default();
        let mut waiting = self.root.projects.clone();
        while let Some(project) = waiting.pop().filter(|_| !self.options.no_build) {
            if !graph.records.contains_key(&project)
                && let Some(record) = self.cache.load::<Record>("build", &self.key(&project))
            {
                waiting.extend(record.references.keys().cloned());
                graph.records.insert(project, record);
            }
        }
        graph
    }

    fn survey(&self, graph: &Graph) -> Survey {
        let mut survey = Survey {
            time: nanoseconds(SystemTime::now()),
            surroundings: Surroundings::of(self.root, self.dotnet, self.options),
            stamps: BTreeMap::new(),
            stale: BTreeMap::new(),
        };
        for (project, record) in &graph.records {
            let now = record.stamps.renewed();
            if let Some(reason) = self.why_stale(project, record, &now, &survey.surroundings) {
                survey.stale.insert(project.clone(), reason);
            }
            survey.stamps.insert(project.clone(), now);
        }
        for project in &self.root.projects {
            let framework = self.options.framework.as_deref();
            if !graph.records.get(project).is_some_and(|record| record.is_whole(framework)) {
                survey.stale.insert(project.clone(), "no whole build of it is remembered".into());
            }
        }
        graph.spread(&mut survey.stale, self.base);
        survey
    }

    fn why_stale(
        &self,
        project: &Path,
        record: &Record,
        now: &Stamps,
        surroundings: &Surroundings,
    ) -> Option<String> {
        if let Some((file, verb)) = record.stamps.changes(now).first() {
            return Some(format!("{} {verb}", shown(file, self.base)));
        }
        if !self.is_for_this_root(project, record) {
            return Some("it was last built as part of something else".into());
        }
        record.surroundings.change(surroundings).or_else(|| record.findings.doubt.clone())
    }

    fn is_for_this_root(&self, project: &Path, record: &Record) -> bool {
        match &record.only_for {
            Some(root) => *root == self.identity(),
            None => self.root.builds_plainly(project, self.configuration()),
        }
    }

    async fn call_msbuild(&self, graph: &Graph, survey: &Survey, asked: &[PathBuf]) -> Attempt {
        let reached = graph.closure(asked.iter().map(PathBuf::as_path));
        let mut restores = false;
        let mut loads_own_task = false;
        let mut builds = Some(0);
        let mut stamps = BTreeMap::new();
        for project in reached {
            let Some((record, now)) = graph.records.get(project).zip(survey.stamps.get(project))
            else {
                restores = true;
                builds = None;
                continue;
            };
            restores |= record.needs_restore(now, &survey.surroundings);
            restores |= !self.is_for_this_root(project, record);
            loads_own_task |= record.findings.loads_own_task;
            if survey.stale.contains_key(project) {
                builds = builds.map(|count| count + record.descriptions.len());
                stamps.insert(project, now);
            }
        }
        graph.expose_changes(&stamps);

        let offer = |description: &Arc<Description>| {
            if let Some(early) = self.early.filter(|_| !restores)
                && can_start_early(graph, description, early.changed)
            {
                (early.take)(Module::new(description.clone(), self.root.folder(), None));
            }
        };
        let sdk_key = &survey.surroundings.sdk;
        let msbuild =
            MsBuild { builder: self, sdk_key, loads_own_task, builds, on_described: &offer };
        let mut attempt = msbuild.build(asked, restores).await;
        // Packages may be gone from the disk, which no stamp shows.
        if !restores && !attempt.errors.are_all_from_compilers() {
            attempt = msbuild.build(asked, true).await;
        }

        let is_remembered = |built: &Description| {
            let record = graph.records.get(built.project());
            record.is_some_and(|record| record.has_framework(built.framework()))
        };
        let unknown = attempt.descriptions.iter().filter(|built| !is_remembered(built));
        let outdated: Vec<_> = unknown.flat_map(|built| graph::outdated_outputs(built)).collect();
        if !outdated.is_empty() && !self.options.no_build {
            graph::remove(&outdated);
            attempt = msbuild.build(asked, attempt.has_failed).await;
        }
        attempt
    }

    /// Replaces the records of the projects that were built, and returns those projects.
    fn record(
        &self,
        graph: &mut Graph,
        survey: &Survey,
        asked: &[PathBuf],
        attempt: Attempt,
    ) -> Vec<PathBuf> {
        let mut by_project: BTreeMap<&Path, Vec<Arc<Description>>> = BTreeMap::new();
        if !attempt.has_failed {
            by_project.extend(asked.iter().map(|project| (project.as_path(), Vec::new())));
        }
        for built in &attempt.descriptions {
            if attempt.errors.blames(built) {
                // With `-warnaserror` MSBuild goes on, and its next build would say nothing.
                graph::remove(built.path("IntermediateAssembly").as_slice());
            } else {
                by_project.entry(built.project()).or_default().push(built.clone());
            }
        }
        let renewed: Vec<PathBuf> = by_project.keys().map(PathBuf::from).collect();
        for (project, descriptions) in by_project {
            let mut record = Record::new(project, descriptions, &survey.surroundings);
            if !self.suits_any_root(project, &record) {
                record.only_for = Some(self.identity());
            }
            graph.records.insert(project.into(), record);
        }

        let is_generated = graph.generated();
        for (project, record) in &mut graph.records {
            if record.fingerprint.is_empty() {
                record.stamps.distrust_since(
                    survey.time,
                    survey.stamps.get(project),
                    &is_generated,
                );
            }
        }
        // A failure that names no project may belong to any, so the next run must meet it again.
        let is_lasting = !self.options.no_build && attempt.is_accounted_for();
        for project in &renewed {
            graph.seal(project, &is_generated);
            if is_lasting {
                self.cache.save("build", &self.key(project), &graph.records[project]);
            }
        }
        renewed
    }

    /// Whether the project comes out the same by itself and in any solution that maps it plainly.
    fn suits_any_root(&self, project: &Path, record: &Record) -> bool {
        let is_plain = |built: &Description| {
            built.get("Configuration") == self.configuration() && built.get("Platform") == "AnyCPU"
        };
        !record.findings.depends_on_root
            && record.descriptions.first().is_some_and(|built| is_plain(built))
            && self.root.builds_plainly(project, self.configuration())
    }

    /// Adds the modules of the root's projects to `built`, and says which projects have none.
    fn gather(&self, graph: &Graph, survey: &Survey, built: &mut Built) {
        let wanted = self.options.framework.as_deref();
        let mut unbuilt = BTreeSet::new();
        for project in &self.root.projects {
            let name = shown(project, self.base);
            let record = graph.records.get(project).filter(|_| !survey.stale.contains_key(project));
            if !record.is_some_and(|record| record.is_whole(wanted)) {
                unbuilt.insert(name.clone());
                built.unbuilt.push(project.clone());
            }
            let Some(record) = record else { continue };
            if record.descriptions.is_empty() && wanted.is_none() {
                self.events.warn(format!(
                    "{name} is skipped: the solution's configuration leaves it out, \
                     or it does not use the .NET SDK"
                ));
            }
            for description in &record.descriptions {
                if description.path("ProjectAssetsFile").is_some_and(|file| !file.exists()) {
                    let message = format!("{name} has not been restored");
                    let problem = Problem::new(ProblemKind::Setup, message);
                    self.events.emit(problem.with_hint("build it first"));
                    built.unbuilt.push(project.clone());
                    break;
                }
                if wanted.is_none_or(|only| only.eq_ignore_ascii_case(description.framework())) {
                    let key = (!self.options.no_build).then(|| record.listing_key());
                    built.modules.push(Module::new(description.clone(), self.root.folder(), key));
                }
            }
        }
        if !unbuilt.is_empty() && self.root.projects.len() > 1 && self.cancel.reason().is_none() {
            let names = Vec::from_iter(unbuilt).join(", ");
            self.events.warn(format!("not built, and so not run: {names}"));
        }
    }
}

/// Whether a module that was just built is affected, and the rest of the build leaves it alone.
/// A project's own target may write anywhere, and projects may share an output folder.
fn can_start_early(graph: &Graph, built: &Description, changed: &[PathBuf]) -> bool {
    let output = |built: &Description| Some(built.path("TargetPath")?.parent()?.to_owned());
    let sharing = graph.descriptions().filter(|other| output(other) == output(built));
    built.get("TargetFrameworks").is_empty()
        && sharing.count() == 1
        && graph.records.values().all(|record| record.findings.doubt.is_none())
        && graph.is_affected(built.project(), changed)
}
