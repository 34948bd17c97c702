//! Brings a root's modules up to date, with no more work than that takes. When in doubt, it builds.

mod cache;
mod compiler;
mod description;
mod environment;
mod errors;
mod memory;
mod msbuild;
mod reach;
mod stamps;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use testrig_model::{Cancel, Problem, ProblemKind};

pub(crate) use self::cache::Cache;
pub(crate) use self::description::Description;
use self::errors::Errors;
use self::memory::{Memory, Record};
use self::stamps::{Stamps, nanoseconds};
use crate::Options;
use crate::events::Events;
use crate::module::Module;
use crate::names::shown;
use crate::roots::Root;
use crate::solution::{folder_of, has_extension};

/// A change to any other file may call for a restore.
const SOURCE_EXTENSIONS: &[&str] =
    &["cs", "fs", "fsi", "vb", "resx", "razor", "cshtml", "txt", "md"];

pub(crate) struct Builder<'a> {
    pub(crate) root: &'a Root,
    pub(crate) dotnet: &'a Path,
    pub(crate) base: &'a Path,
    pub(crate) options: &'a Options,
    pub(crate) cache: &'a Cache,
    pub(crate) cancel: &'a Cancel,
    pub(crate) events: &'a Events,
}

/// What the builds of all roots gave.
#[derive(Default)]
pub(crate) struct Built {
    pub(crate) modules: Vec<Module>,
    pub(crate) unbuilt: Vec<PathBuf>,
    reasons: BTreeMap<PathBuf, String>,
    memories: Vec<Memory>,
}

/// How things stood before a build.
struct Before {
    time: u64,
    /// Each record's stamps, renewed.
    stamps: Vec<Stamps>,
    stale: BTreeMap<PathBuf, String>,
}

impl Builder<'_> {
    pub(crate) async fn build(&self, built: &mut Built) {
        if self.root.is_built_module() {
            built.reasons.insert(self.root.file.clone(), "none: it is a built module".into());
            return built.modules.push(Module::of_file(&self.root.file));
        }
        let Options { configuration, framework, properties, .. } = self.options;
        let (file, listed) = (self.root.file.to_string_lossy(), &self.root.projects);
        let key = format!("{file} {configuration:?} {framework:?} {properties:?}");
        let _lock = self.cache.lock(&file, self.cancel).await;
        let mut memory: Memory = self.cache.load("build", &key).unwrap_or_default();

        let time = nanoseconds(SystemTime::now());
        let (variables, shared) =
            (environment::variables(), environment::files_of(self.root, self.dotnet));
        let stamps: Vec<Stamps> = memory.records.iter().map(|it| it.stamps.renewed()).collect();
        let mut before = Before { time, stale: memory.stale(listed, &stamps, self.base), stamps };
        if let Some(reason) = memory
            .outdated_by(&variables, &shared, self.base)
            .filter(|_| !memory.records.is_empty())
        {
            before.stale.extend(listed.iter().map(|it| (it.clone(), reason.clone())));
            memory.complete.clear();
        }
        (memory.variables, memory.shared) = (variables, shared);

        let mut current: Vec<bool> = memory
            .records
            .iter()
            .map(|it| !before.stale.contains_key(it.description.project()))
            .collect();
        let stale: Vec<PathBuf> =
            listed.iter().filter(|it| before.stale.contains_key(*it)).cloned().collect();
        if !stale.is_empty() {
            let is_direct = self.by_compiler(&mut memory, &before, &mut current).await;
            if !is_direct {
                self.by_msbuild(&mut memory, &before, &stale, &mut current).await;
            }
            let why = |project: &PathBuf| match is_direct {
                _ if self.options.no_build => "none, as was asked".into(),
                true => format!("without MSBuild, because {}", before.stale[project]),
                false => format!("by MSBuild, because {}", before.stale[project]),
            };
            built.reasons.extend(stale.iter().map(|it| (it.clone(), why(it))));
            self.cache.save("build", &key, &memory);
        }
        self.gather(memory, &current, built);
    }

    /// Says whether that was enough.
    async fn by_compiler(
        &self,
        memory: &mut Memory,
        before: &Before,
        current: &mut [bool],
    ) -> bool {
        if !self.root.projects.iter().all(|it| memory.complete.contains(it)) {
            return false;
        }
        let Some(compiled) =
            self.compile(memory, &before.stamps, |it| before.stale.contains_key(it)).await
        else {
            return self.cancel.reason().is_some();
        };
        self.report(&compiled.errors);
        let is_generated = memory.generated();
        for index in compiled.renewed {
            let record = &mut memory.records[index];
            record.stamps = record.stamps.renewed();
            record.stamps.distrust_since(before.time, Some(&before.stamps[index]), &is_generated);
            current[index] = true;
        }
        true
    }

    async fn by_msbuild(
        &self,
        memory: &mut Memory,
        before: &Before,
        stale: &[PathBuf],
        current: &mut Vec<bool>,
    ) {
        let mut restores = !stale.iter().all(|it| memory.complete.contains(it));
        for (record, now) in memory.records.iter().zip(&before.stamps) {
            let changes = record.stamps.changes(now);
            restores |= record.doubt.is_some()
                || changes.iter().any(|(file, _)| !has_extension(file, SOURCE_EXTENSIONS));
            restores |= record.description.path("NuGetPackageRoot").is_some_and(|it| !it.exists());
        }
        memory.expose(&before.stamps, |it| before.stale.contains_key(it));
        let mut attempt = self.msbuild(stale, restores).await;
        // Packages may be gone from the disk, which no stamp shows.
        if !restores
            && attempt.errors.0.iter().any(|it| it.line.is_none() || !it.is_from_compiler())
        {
            attempt = self.msbuild(stale, true).await;
        }
        self.report(&attempt.errors);
        attempt.problem.into_iter().for_each(|problem| self.events.emit(problem));

        let mut renewed = Vec::new();
        for mut description in attempt.descriptions {
            let index =
                memory.records.iter().position(|it| it.description.is_same_build(&description));
            if let Some(old) = index
                .map(|it| &memory.records[it])
                .filter(|_| description.compiler_arguments.is_empty())
            {
                // The compiler has not run since its arguments were seen.
                let assembly = description.path("IntermediateAssembly").unwrap_or_default();
                if old.stamps.files.get(&*assembly.to_string_lossy())
                    == Some(&old.stamps.stamp_of(&assembly))
                {
                    description.compiler_arguments.clone_from(&old.description.compiler_arguments);
                }
            }
            let (index, record) = (index.unwrap_or(memory.records.len()), Record::of(description));
            memory.records.splice(index..memory.records.len().min(index + 1), [record]);
            current.resize(memory.records.len(), true);
            current[index] = true;
            renewed.push(index);
        }
        let is_generated = memory.generated();
        for index in renewed {
            memory.records[index].stamps.distrust_since(
                before.time,
                before.stamps.get(index),
                &is_generated,
            );
        }
        self.take_stock(memory, stale, current, attempt.has_failed);
    }

    /// Notes which projects are now whole, and forgets what a good build no longer has.
    fn take_stock(
        &self,
        memory: &mut Memory,
        asked: &[PathBuf],
        current: &mut Vec<bool>,
        has_failed: bool,
    ) {
        if !has_failed {
            let mut is_current = current.iter();
            memory.records.retain(|_| is_current.next() == Some(&true));
            *current = vec![true; memory.records.len()];
        }
        for project in asked {
            let records = memory
                .records
                .iter()
                .zip(&*current)
                .filter(|(it, is_current)| **is_current && it.description.project() == project);
            let built: Vec<&Description> = records.map(|(it, _)| &*it.description).collect();
            let is_built = |name: &str| {
                built.iter().any(|it| it.get("TargetFramework") == name) || self.leaves_out(name)
            };
            if !has_failed || built.first().is_some_and(|it| it.frameworks().all(is_built)) {
                memory.complete.insert(project.clone());
            } else {
                memory.complete.remove(project);
            }
        }
    }

    fn leaves_out(&self, framework: &str) -> bool {
        self.options
            .framework
            .as_ref()
            .is_some_and(|wanted| !wanted.eq_ignore_ascii_case(framework))
    }

    fn report(&self, errors: &Errors) {
        errors.0.iter().for_each(|error| self.events.emit(error.problem(self.base)));
    }

    fn gather(&self, memory: Memory, current: &[bool], built: &mut Built) {
        let mut unbuilt = BTreeSet::new();
        for project in &self.root.projects {
            let name = shown(project, self.base);
            let mut own: Vec<_> = memory
                .records
                .iter()
                .zip(current)
                .filter(|(it, _)| it.description.project() == project)
                .collect();
            own.sort_by_key(|(it, _)| it.description.get("TargetFramework"));
            if !memory.complete.contains(project) || own.iter().any(|(_, is_current)| !**is_current)
            {
                unbuilt.insert(name.clone());
                built.unbuilt.push(project.clone());
            } else if own.is_empty() && self.options.framework.is_none() {
                self.events.warn(format!("{name} is skipped: the solution's configuration leaves it out, or it does not use the .NET SDK"));
            }
            for (record, _) in own.into_iter().filter(|(it, is_current)| {
                **is_current && !self.leaves_out(it.description.get("TargetFramework"))
            }) {
                if record
                    .description
                    .path("ProjectAssetsFile")
                    .is_some_and(|it| self.options.no_build && !it.exists())
                {
                    let problem =
                        Problem::new(ProblemKind::Setup, format!("{name} has not been restored"));
                    self.events.emit(problem.with_hint("build it, or leave out --no-build"));
                    built.unbuilt.push(project.clone());
                    break;
                }
                built.modules.push(Module::new(
                    record.description.clone(),
                    self.root.folder(),
                    Some(record.fingerprint()),
                ));
            }
        }
        if !unbuilt.is_empty() && self.root.projects.len() > 1 && self.cancel.reason().is_none() {
            self.events
                .warn(format!("not built, and so not run: {}", Vec::from_iter(unbuilt).join(", ")));
        }
        built.memories.push(memory);
    }
}

impl Built {
    /// Whether this call built the project, and why.
    pub(crate) fn reason(&self, project: &Path) -> String {
        self.reasons.get(project).cloned().unwrap_or_else(|| "none: it is up to date".into())
    }

    /// The folders of the projects, and the files outside them that people write and the builds read.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs =
            BTreeSet::from_iter(self.unbuilt.iter().map(|it| folder_of(it).to_owned()));
        for memory in &self.memories {
            let is_generated = memory.generated();
            for Record { description, stamps, .. } in &memory.records {
                inputs.extend(stamps.trees.iter().cloned());
                let own = description.folder().to_string_lossy();
                let outside = stamps
                    .files
                    .iter()
                    .filter(|(file, stamp)| stamp.is_some() && !file.starts_with(&*own));
                inputs.extend(
                    outside.map(|(file, _)| PathBuf::from(file)).filter(|it| !is_generated(it)),
                );
            }
        }
        inputs.into_iter().collect()
    }

    /// Whether a change to these files can reach the module, by the project graph.
    pub(crate) fn is_affected(&self, module: &Module, changed: &[PathBuf]) -> bool {
        let project = module.description.project();
        let Some(memory) = self.memories.iter().find(|it| it.of(project).next().is_some()) else {
            return true;
        };
        let (mut waiting, mut seen) = (vec![project], BTreeSet::new());
        while let Some(project) = waiting.pop() {
            for record in memory.of(project) {
                if changed.iter().any(|it| {
                    record.doubt.is_some() || record.stamps.covers(it) || memory.shared.covers(it)
                }) {
                    return true;
                }
                waiting.extend(
                    record
                        .description
                        .references
                        .iter()
                        .map(PathBuf::as_path)
                        .filter(|it| seen.insert(*it)),
                );
            }
        }
        false
    }
}
