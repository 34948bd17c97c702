//! The projects that a `.sln`, `.slnx` or `.slnf` names, and how it maps their configurations.
//!
//! A solution builds a project *plainly* if it gives it the configuration that was asked for and any
//! CPU, as a build of that project alone would. Only then can the two share one record of the build.
//! The helpers for paths that the whole crate uses are here too.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;
use testrig_files::Language;
use testrig_model::Problem;

use crate::documents::{Element, read_json, text_of, unreadable};

pub(crate) const PROJECT_EXTENSIONS: &[&str] = &["csproj", "fsproj", "vbproj"];

#[derive(Clone, Debug)]
pub(crate) struct Solution {
    /// The `.sln` or `.slnx`, also when a filter was read.
    pub(crate) file: PathBuf,
    pub(crate) projects: Vec<PathBuf>,
    mappings: BTreeMap<PathBuf, Mapping>,
}

/// In which configurations a solution builds a project under that same name, for any CPU.
#[derive(Clone, Debug)]
enum Mapping {
    All,
    Only(Vec<String>),
}

#[derive(Deserialize)]
struct SolutionFilter {
    solution: FilteredSolution,
}

#[derive(Deserialize)]
struct FilteredSolution {
    path: String,
    #[serde(default)]
    projects: Vec<String>,
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
}

/// Whether the file is in one of .NET's languages.
pub(crate) fn is_source(file: &Path) -> bool {
    let language = Language::of(&testrig_files::slashed(file));
    matches!(language, Some(Language::CSharp | Language::FSharp | Language::VisualBasic))
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// A path as project files write it, with either kind of slash.
pub(crate) fn resolve(folder: &Path, written: &str) -> PathBuf {
    testrig_files::tidy(&folder.join(written.trim().replace('\\', "/")))
}

impl Solution {
    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        if !has_extension(path, &["slnf"]) {
            return Self::read_whole(path);
        }
        let SolutionFilter { solution: kept } = read_json(path)?;
        let mut solution = Self::read_whole(&resolve(folder_of(path), &kept.path))?;
        let folder = folder_of(&solution.file);
        solution.projects = kept.projects.iter().map(|project| resolve(folder, project)).collect();
        solution.projects.retain(|project| has_extension(project, PROJECT_EXTENSIONS));
        Ok(solution)
    }

    fn read_whole(file: &Path) -> Result<Self, Problem> {
        let entries = if has_extension(file, &["slnx"]) { of_slnx(file)? } else { of_sln(file)? };
        let mut solution =
            Self { file: file.into(), projects: Vec::new(), mappings: BTreeMap::new() };
        for (written, mapping) in entries {
            let project = resolve(folder_of(file), &written);
            if has_extension(&project, PROJECT_EXTENSIONS) {
                solution.projects.push(project.clone());
                solution.mappings.insert(project, mapping);
            }
        }
        Ok(solution)
    }

    /// Whether it builds the project as that would be built by itself. A project that it only
    /// refers to is built in the default configuration, whichever was asked for.
    pub(crate) fn builds_plainly(&self, project: &Path, configuration: &str) -> bool {
        match self.mappings.get(project) {
            Some(Mapping::All) => true,
            Some(Mapping::Only(names)) => names.iter().any(|name| name == configuration),
            None => configuration == "Debug",
        }
    }

    /// The text of a filter that keeps `projects`. Building through one keeps the solution's own
    /// configurations and properties.
    pub(crate) fn filter(&self, projects: &[PathBuf]) -> String {
        let projects: Vec<String> =
            projects.iter().map(|project| self.as_written(project)).collect();
        json!({ "solution": { "path": self.file.to_string_lossy(), "projects": projects } })
            .to_string()
    }

    /// A project's path as a filter must have it: from the solution's folder, with backslashes.
    fn as_written(&self, project: &Path) -> String {
        let mut path = project.to_owned();
        for (steps, above) in folder_of(&self.file).ancestors().enumerate() {
            if let Ok(below) = project.strip_prefix(above) {
                path = Path::new(&"../".repeat(steps)).join(below);
                break;
            }
        }
        testrig_files::slashed(&path).replace('/', "\\")
    }
}

fn of_slnx(file: &Path) -> Result<Vec<(String, Mapping)>, Problem> {
    let root = Element::read(file)?;
    let named = |kind| root.all().filter(move |element| element.is(kind));
    let mut platforms =
        named("Platform").filter_map(|platform| platform.attribute("Name")).peekable();
    let has_any_cpu = platforms.peek().is_none() || platforms.any(|name| name == "Any CPU");
    let has_own_rules = !has_any_cpu || named("ProjectType").next().is_some();
    let mut entries = Vec::new();
    for project in named("Project") {
        let is_plain =
            !has_own_rules && project.children.iter().all(|rule| rule.is("BuildDependency"));
        let mapping = if is_plain { Mapping::All } else { Mapping::Only(Vec::new()) };
        if let Some(path) = project.attribute("Path") {
            entries.push((path.to_owned(), mapping));
        }
    }
    Ok(entries)
}

fn of_sln(file: &Path) -> Result<Vec<(String, Mapping)>, Problem> {
    let text = text_of(file)?;
    if !text.contains("Microsoft Visual Studio Solution File") {
        return Err(unreadable(file, Some(1), "it lacks a solution's header"));
    }
    let lines: HashSet<&str> = text.lines().map(str::trim).collect();
    let mut configurations = Vec::new();
    // MSBuild takes `Mixed Platforms` before `Any CPU`, where a solution has it.
    if !text.contains("|Mixed Platforms") {
        for line in &lines {
            if let Some((name, _)) = line.split_once("|Any CPU = ") {
                configurations.push(name.to_owned());
            }
        }
    }
    let mut entries = Vec::new();
    // Project("{TYPE}") = "Name", "Path", "{ID}"
    for line in text.lines().filter(|line| line.trim_start().starts_with("Project(")) {
        let parts: Vec<&str> = line.split('"').collect();
        let [_, _, _, _, _, path, _, id, ..] = parts[..] else { continue };
        let is_plain = |name: &&String| {
            let has = |key| lines.contains(&*format!("{id}.{name}|Any CPU.{key} = {name}|Any CPU"));
            has("ActiveCfg") && has("Build.0")
        };
        let plain = configurations.iter().filter(is_plain).cloned().collect();
        entries.push((path.to_owned(), Mapping::Only(plain)));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_that_is_mapped_or_left_out_is_not_built_plainly() {
        let folder = tempfile::tempdir().unwrap();
        let sln = "Microsoft Visual Studio Solution File\r\n\
            Project(\"{T}\") = \"A\", \"A.csproj\", \"{1}\"\r\nProject(\"{T}\") = \"B\", \"B.csproj\", \"{2}\"\r\n\
            \tDebug|Any CPU = Debug|Any CPU\r\n\t{1}.Debug|Any CPU.ActiveCfg = Debug|Any CPU\r\n\
            \t{1}.Debug|Any CPU.Build.0 = Debug|Any CPU\r\n\t{2}.Debug|Any CPU.ActiveCfg = Debug|Any CPU";
        let slnx = r#"<Solution><Project Path="A.csproj" />
            <Project Path="B.csproj"><BuildType Project="Release" /></Project></Solution>"#;
        for (name, text) in [("All.sln", sln), ("All.slnx", slnx)] {
            let file = folder.path().join(name);
            std::fs::write(&file, text).unwrap();
            let solution = Solution::read(&file).unwrap();
            let is_plain = |project: &PathBuf| solution.builds_plainly(project, "Debug");
            assert_eq!(Vec::from_iter(solution.projects.iter().map(is_plain)), [true, false]);
        }
    }
}
