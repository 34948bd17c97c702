//! The projects that a `.sln`, `.slnx` or `.slnf` names.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testrig_files as files;
use testrig_model::Problem;

use crate::documents::{Element, read_json, text_of, unreadable};

pub(crate) const PROJECT_EXTENSIONS: &[&str] = &["csproj", "fsproj", "vbproj"];

#[derive(Clone, Debug)]
pub(crate) struct Solution {
    /// The `.sln` or `.slnx`, also when a filter was read.
    pub(crate) file: PathBuf,
    pub(crate) projects: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Filter {
    solution: Filtered,
}

#[derive(Serialize, Deserialize)]
struct Filtered {
    path: String,
    #[serde(default)]
    projects: Vec<String>,
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// A path as project files write it, with either kind of slash.
pub(crate) fn resolve(folder: &Path, written: &str) -> PathBuf {
    files::tidy(&folder.join(written.trim().replace('\\', "/")))
}

impl Solution {
    pub(crate) fn read(path: &Path) -> Result<Self, Problem> {
        let (file, written) = if has_extension(path, &["slnf"]) {
            let Filter { solution } = read_json(path)?;
            (resolve(folder_of(path), &solution.path), solution.projects)
        } else if has_extension(path, &["slnx"]) {
            let root = Element::read(path)?;
            let projects = root.all().filter(|it| it.is("Project"));
            (path.into(), projects.filter_map(|it| Some(it.attribute("Path")?.into())).collect())
        } else {
            let text = text_of(path)?;
            if !text.contains("Microsoft Visual Studio Solution File") {
                return Err(unreadable(path, Some(1), "it lacks a solution's header"));
            }
            let projects = text.lines().filter(|line| line.trim_start().starts_with("Project("));
            (path.into(), projects.filter_map(|it| Some(it.split('"').nth(5)?.into())).collect())
        };
        let projects = written.iter().map(|project| resolve(folder_of(&file), project));
        let projects = projects.filter(|it| has_extension(it, PROJECT_EXTENSIONS)).collect();
        Ok(Self { file, projects })
    }

    /// The text of a filter that keeps `projects`. Building through one keeps the solution's own
    /// configurations and properties.
    pub(crate) fn filter(&self, projects: &[PathBuf]) -> String {
        let within = |project: &PathBuf| {
            let mut ancestors = folder_of(&self.file).ancestors().enumerate();
            let relative = ancestors.find_map(|(steps, above)| {
                Some(Path::new(&"../".repeat(steps)).join(project.strip_prefix(above).ok()?))
            });
            files::slashed(relative.as_ref().unwrap_or(project)).replace('/', "\\")
        };
        let path = self.file.to_string_lossy().into_owned();
        let solution = Filtered { path, projects: projects.iter().map(within).collect() };
        serde_json::to_string(&Filter { solution }).unwrap_or_default()
    }
}
