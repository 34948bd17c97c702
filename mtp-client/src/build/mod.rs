//! Brings a root's modules up to date.
//!
//! Every build is MSBuild's. What is decided here is only whether to call it, for which projects,
//! and with a restore or without. Each project has a [`Record`] of its last build in the cache, and
//! is *stale* when anything differs from that. When in doubt, it is built.
//!
//! [`Builder::build`] takes a root and adds its modules to a [`Built`], in five steps:
//!
//! 1. Load the records of the root's projects, and of those that they refer to: a [`Graph`].
//! 2. Take a [`Snapshot`] of their files (`stamps`) and of what surrounds them (`environment`), which
//!    shows the stale ones.
//! 3. Call MSBuild for those (`msbuild`). It writes a [`Description`] of each, or `errors`.
//! 4. Make new records from the descriptions, and from what else the projects could read (`scan`).
//! 5. Make a module of each description, old or new.

mod built;
mod environment;
mod errors;
mod graph;
mod inbox;
mod msbuild;
mod record;
mod scan;
mod stamps;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use testrig_files::shown;
use testrig_model::{Cancel, Problem, ProblemKind};
use tokio::sync::mpsc::UnboundedSender;

pub(crate) use self::built::Built;
use self::environment::{BuildEnvironment, stamped};
use self::graph::Graph;
use self::msbuild::{Attempt, MsBuild};
use self::record::Record;
use self::stamps::{Stamps, nanoseconds};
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
    pub(crate) early: Option<EarlyStart<'a>>,
}

/// Asks for each module that the changed files affect as soon as it is built, while MSBuild goes on.
#[derive(Clone, Copy)]
pub(crate) struct EarlyStart<'a> {
    pub(crate) changed: &'a [PathBuf],
    pub(crate) sender: &'a UnboundedSender<Module>,
}

/// How things stood before a build.
struct Snapshot {
    time: u64,
    environment: BuildEnvironment,
    /// Each record's stamps, renewed.
    stamps: BTreeMap<PathBuf, Stamps>,
    /// The projects that must be built, each with the reason.
    stale: BTreeMap<PathBuf, String>,
}

/// What the records say about the call to MSBuild that is due.
struct Plan<'a> {
    restores: bool,
    loads_own_task: bool,
    /// How many projects and frameworks are to be built, unless one has no record.
    builds: Option<usize>,
    /// The present stamps of those projects.
    stamps: BTreeMap<&'a Path, &'a Stamps>,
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
        let mut snapshot = self.snapshot(&graph);
        let mut asked = self.root.projects.clone();
        asked.retain(|project| snapshot.stale.contains_key(project));
        for project in &asked {
            let reason = if self.options.no_build {
                "none, as was asked".into()
            } else {
                format!("by MSBuild, because {}", snapshot.stale[project])
            };
            tracing::debug!(project = %project.display(), "build: {reason}");
            built.reasons.insert(project.clone(), reason);
        }
        if !asked.is_empty() {
            let attempt = self.call_msbuild(&graph, &snapshot, &asked).await;
            for problem in attempt.problems(self.base) {
                self.events.emit(problem);
            }
            for project in self.renew_records(&mut graph, &snapshot, &asked, attempt) {
                snapshot.stale.remove(&project);
            }
        }
        self.gather(&graph, &snapshot, built);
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
        // Without a build no record can be vouched for, so MSBuild describes every project anew.
        if self.options.no_build {
            return graph;
        }
        let mut waiting = self.root.projects.clone();
        while let Some(project) = waiting.pop() {
            if !graph.records.contains_key(&project)
                && let Some(record) = self.cache.load::<Record>("build", &self.key(&project))
            {
                waiting.extend(record.references.keys().cloned());
                graph.records.insert(project, record);
            }
        }
        graph
    }

    fn snapshot(&self, graph: &Graph) -> Snapshot {
        let mut snapshot = Snapshot {
            time: nanoseconds(SystemTime::now()),
            environment: BuildEnvironment::of(self.root, self.dotnet, self.options),
            stamps: BTreeMap::new(),
            stale: BTreeMap::new(),
        };
        for (project, record) in &graph.records {
            let now = record.stamps.renewed();
            if let Some(reason) = self.why_stale(project, record, &now, &snapshot.environment) {
                snapshot.stale.insert(project.clone(), reason);
            }
            snapshot.stamps.insert(project.clone(), now);
        }
        for project in &self.root.projects {
            let framework = self.options.framework.as_deref();
            if !graph.records.get(project).is_some_and(|record| record.is_whole(framework)) {
                snapshot.stale.insert(project.clone(), "no whole build of it is remembered".into());
            }
        }
        graph.spread(&mut snapshot.stale, self.base);
        snapshot
    }

    fn why_stale(
        &self,
        project: &Path,
        record: &Record,
        now: &Stamps,
        environment: &BuildEnvironment,
    ) -> Option<String> {
        if let Some((file, verb)) = record.stamps.changes(now).first() {
            return Some(format!("{} {verb}", shown(file, self.base)));
        }
        if !self.is_for_this_root(project, record) {
            return Some("it was last built as part of something else".into());
        }
        record.environment.change(environment).or_else(|| record.findings.doubt.clone())
    }

    fn is_for_this_root(&self, project: &Path, record: &Record) -> bool {
        match &record.only_for {
            Some(root) => *root == self.identity(),
            None => self.root.builds_plainly(project, self.configuration()),
        }
    }

    fn plan<'a>(&self, graph: &'a Graph, snapshot: &'a Snapshot, asked: &'a [PathBuf]) -> Plan<'a> {
        let mut plan = Plan {
            restores: false,
            loads_own_task: false,
            builds: Some(0),
            stamps: BTreeMap::new(),
        };
        for project in graph.closure(asked.iter().map(PathBuf::as_path)) {
            let (Some(record), Some(now)) =
                (graph.records.get(project), snapshot.stamps.get(project))
            else {
                plan.restores = true;
                plan.builds = None;
                continue;
            };
            plan.restores |= record.needs_restore(now, &snapshot.environment);
            plan.restores |= !self.is_for_this_root(project, record);
            plan.loads_own_task |= record.findings.loads_own_task;
            if snapshot.stale.contains_key(project) {
                plan.builds = plan.builds.map(|count| count + record.descriptions.len());
                plan.stamps.insert(project, now);
            }
        }
        plan
    }

    /// Builds the `asked` projects, and again if the first attempt cannot be trusted.
    async fn call_msbuild(&self, graph: &Graph, snapshot: &Snapshot, asked: &[PathBuf]) -> Attempt {
        let Plan { restores, loads_own_task, builds, stamps } = self.plan(graph, snapshot, asked);
        graph.expose_changes(&stamps);

        let offer = |description: &Arc<Description>| {
            // What calls for a restore may also have changed which project refers to which.
            if let Some(early) = self.early
                && !restores
                && can_start_early(graph, description, early.changed)
            {
                // The receiver is dropped only with this whole call.
                let _ =
                    early.sender.send(Module::new(description.clone(), self.root.folder(), None));
            }
        };
        let sdk_key = &snapshot.environment.sdk;
        let msbuild = MsBuild {
            builder: self,
            sdk_key,
            // A server would go on with the old assembly of a task that the repository itself builds.
            avoids_server: loads_own_task,
            builds,
            on_described: &offer,
        };
        let mut attempt = msbuild.build(asked, restores).await;
        // Packages may be gone from the disk, which no stamp shows.
        if !restores && !attempt.errors.are_all_from_compilers() {
            attempt = msbuild.build(asked, true).await;
        }

        // Where there was no record, only the description shows which files to check for being put back.
        let mut outdated = Vec::new();
        for description in &attempt.descriptions {
            let record = graph.records.get(description.project());
            if !record.is_some_and(|record| record.has_framework(description.framework())) {
                outdated.extend(graph::outdated_outputs(description));
            }
        }
        if !outdated.is_empty() && !self.options.no_build {
            graph::remove(&outdated);
            attempt = msbuild.build(asked, attempt.has_failed).await;
        }
        attempt
    }

    /// Replaces the records of the projects that were built, and returns those projects.
    fn renew_records(
        &self,
        graph: &mut Graph,
        snapshot: &Snapshot,
        asked: &[PathBuf],
        attempt: Attempt,
    ) -> Vec<PathBuf> {
        let mut by_project: BTreeMap<&Path, Vec<Arc<Description>>> = BTreeMap::new();
        // After a success, a project without a description is one that MSBuild passed over.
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
            let mut record = Record::new(project, descriptions, &snapshot.environment);
            if !self.suits_any_root(project, &record) {
                record.only_for = Some(self.identity());
            }
            graph.records.insert(project.into(), record);
        }

        let is_generated = graph.generated();
        for (project, record) in &mut graph.records {
            let is_new = record.fingerprint.is_empty();
            if is_new {
                record.stamps.distrust_since(
                    snapshot.time,
                    snapshot.stamps.get(project),
                    &is_generated,
                );
            }
        }
        // A failure that names no project may belong to any, so the next run must meet it again.
        let is_lasting = !self.options.no_build && attempt.is_accounted_for();
        for project in &renewed {
            graph.fingerprint(project, &is_generated);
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
    fn gather(&self, graph: &Graph, snapshot: &Snapshot, built: &mut Built) {
        let wanted = self.options.framework.as_deref();
        let mut unbuilt = BTreeSet::new();
        for project in &self.root.projects {
            let name = shown(project, self.base);
            let record =
                graph.records.get(project).filter(|_| !snapshot.stale.contains_key(project));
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
                    let key = if self.options.no_build { None } else { Some(record.listing_key()) };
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
