//! After an edit to C# sources alone, does what MSBuild would: compile with the same arguments,
//! and copy the results to the same places. Anything else is left to MSBuild, which can take over
//! at any point.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::errors::Errors;
use super::memory::{Memory, Record};
use super::stamps::{Change, Stamps};
use super::{Builder, Description};
use crate::solution::{folder_of, has_extension, resolve};

/// Packages whose build steps neither read sources nor touch the compiled assembly.
const HARMLESS_PACKAGES: &[&str] = &[
    "coverlet.",
    "microsoft.codecoverage",
    "microsoft.extensions.",
    "microsoft.net.test.sdk",
    "microsoft.sourcelink.",
    "microsoft.testing.",
    "microsoft.testplatform.",
    "mstest",
    "netstandard.library",
    "nunit",
    "system.",
    "tunit",
    "xunit",
];

/// What a direct build did.
#[derive(Default)]
pub(super) struct Compiled {
    /// The records that are up to date again, by their index.
    pub(super) renewed: Vec<usize>,
    pub(super) failed: BTreeSet<PathBuf>,
    pub(super) errors: Errors,
}

impl Builder<'_> {
    /// `None` if MSBuild must do it.
    pub(super) async fn compile(
        &self,
        memory: &Memory,
        now: &[Stamps],
        is_stale: impl Fn(&Path) -> bool,
    ) -> Option<Compiled> {
        let records = &memory.records;
        let mut waiting: Vec<usize> =
            (0..records.len()).filter(|&it| is_stale(records[it].description.project())).collect();
        if !waiting.iter().all(|&it| is_plain(&records[it], &now[it])) {
            return None;
        }
        let (mut compiled, mut written) = (Compiled::default(), BTreeSet::new());
        while !waiting.is_empty() {
            let waits_for = |project: &PathBuf| {
                waiting.iter().any(|&it| records[it].description.project() == project)
            };
            let next = waiting
                .iter()
                .position(|&it| !records[it].description.references.iter().any(waits_for))?;
            let index = waiting.remove(next);
            let project = &*records[index].description;
            if project.references.iter().any(|it| memory.of(it).next().is_none()) {
                return None;
            }
            let mut has_new_input = false;
            for input in project.inputs.iter().filter(|it| written.contains(*it)) {
                let is_reference = |it: &String| {
                    it.strip_prefix("/reference:")
                        .is_some_and(|it| resolve(project.folder(), it.trim_matches('"')) == *input)
                };
                has_new_input =
                    project.compiler_arguments.iter().any(is_reference).then_some(true)?;
            }
            let must_compile =
                has_new_input || !records[index].stamps.changes(&now[index]).is_empty();
            if project.references.iter().any(|it| compiled.failed.contains(it))
                || (must_compile && !self.run_compiler(project, &mut compiled.errors).await?)
            {
                compiled.failed.insert(project.project().into());
                continue;
            }
            place_outputs(project, must_compile, &mut written).ok()?;
            compiled.renewed.push(index);
        }
        Some(compiled)
    }

    /// Says whether the sources compile.
    async fn run_compiler(&self, project: &Description, errors: &mut Errors) -> Option<bool> {
        let compiler = project.path("RoslynTargetsPath")?.join("bincore/csc.dll");
        let (first, rest) =
            project.compiler_arguments.split_first().filter(|_| compiler.is_file())?;
        let scratch = tempfile::Builder::new().prefix("testrig-").tempdir().ok()?;
        let arguments = scratch.path().join("csc.rsp");
        let quoted = |it: &String| match it.contains([' ', '#']) && !it.contains('"') {
            true => format!("\"{it}\"\n"),
            false => format!("{it}\n"),
        };
        fs::write(&arguments, rest.iter().map(quoted).collect::<String>()).ok()?;
        let mut command = Command::new(self.dotnet);
        command
            .current_dir(project.folder())
            .arg("exec")
            .arg(compiler)
            .arg(first)
            .arg(format!("@{}", arguments.display()));
        command.args(
            (!project.get("UseSharedCompilation").eq_ignore_ascii_case("false"))
                .then_some("/shared"),
        );
        self.events.progress(&format!("Compiling {}", project.get("AssemblyName")));
        let (code, _) = self.run_tool(command, project.folder(), errors).await.ok()?;
        // An error outside the sources, such as a package that is gone, needs a restore.
        let is_in_sources = !errors.0.is_empty() && errors.0.iter().all(|it| it.line.is_some());
        (code == 0 || is_in_sources).then_some(code == 0)
    }
}

/// Whether only sources were edited, in a project whose build is known to hold no surprise.
fn is_plain(record: &Record, now: &Stamps) -> bool {
    let project = &record.description;
    let is_source_edit = |(file, change): &(&Path, Change)| {
        let is_in = |list: &[PathBuf]| list.iter().any(|it| it == file);
        *change == Change::Edited
            && has_extension(file, &["cs"])
            && is_in(&project.sources)
            && !is_in(&project.inputs)
    };
    let is_harmless = |import: &PathBuf| {
        let package =
            project.path("NuGetPackageRoot").and_then(|root| import.strip_prefix(root).ok());
        package.is_some_and(|it| {
            HARMLESS_PACKAGES.iter().any(|name| it.to_string_lossy().starts_with(name))
        })
    };
    let changes = record.stamps.changes(now);
    record.doubt.is_none()
        && changes.iter().all(is_source_edit)
        // A resource may be named after the first class in a source.
        && (changes.is_empty() || project.resources.iter().all(|it| !has_extension(it, &["resx"])))
        && ["UsingMicrosoftNETSdkRazor", "UseWPF", "PostBuildEvent", "PreBuildEvent"].iter().all(|it| project.get(it).is_empty())
        && !project.is_true("GeneratePackageOnBuild")
        && project.get("TargetFrameworkIdentifier") != ".NETFramework"
        && project.package_imports().iter().all(is_harmless)
}

/// Copies what the compiler wrote, and what changed in referenced projects, beside the module.
fn place_outputs(
    project: &Description,
    has_compiled: bool,
    written: &mut BTreeSet<PathBuf>,
) -> io::Result<()> {
    let option = |name| {
        let value = project.compiler_arguments.iter().find_map(|it| it.strip_prefix(name));
        value.filter(|_| has_compiled).map(|it| resolve(project.folder(), it.trim_matches('"')))
    };
    let mut sources: Vec<PathBuf> =
        project.copied.iter().filter(|it| written.contains(*it)).cloned().collect();
    let symbols = option("/out:").map(|it| it.with_extension("pdb")).filter(|it| it.exists());
    sources.extend([option("/out:"), symbols, option("/doc:")].into_iter().flatten());
    let folder = folder_of(project.get("TargetPath").as_ref());
    for source in sources {
        let target = folder.join(source.file_name().unwrap_or_default());
        if !project.outputs.contains(&target) {
            return Err(io::Error::other("MSBuild puts it elsewhere"));
        }
        copy(&source, &target)?;
        written.insert(target);
    }
    // The reference assembly is replaced only if it differs, so that its users need not compile.
    if let Some((new, old)) = option("/refout:").zip(project.path("TargetRefPath"))
        && fs::read(&new)? != fs::read(&old)?
    {
        copy(&new, &old)?;
        written.insert(old);
    }
    Ok(())
}

/// Copies with the time, as MSBuild does, and into a new file, which spares a running module.
fn copy(source: &Path, target: &Path) -> io::Result<()> {
    if source != target {
        fs::remove_file(target)?;
        fs::copy(source, target)?;
        File::options().write(true).open(target)?.set_modified(source.metadata()?.modified()?)?;
    }
    Ok(())
}
