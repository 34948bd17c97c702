//! What a path stands for: solutions, projects and built modules.
//!
//! [`find`] turns the caller's paths into [`Root`]s, each of which is one thing to hand to MSBuild.
//! It reads solutions, but no project: what a project is, only MSBuild can say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testrig_files::{Tree, canonical};
use testrig_model::{Location, Problem, ProblemKind};

use crate::documents::unreadable;
use crate::sdk;
use crate::solution::{PROJECT_EXTENSIONS, Solution, folder_of, has_extension, is_source};

/// What a folder may stand for, in the order of preference.
const KINDS: [&[&str]; 3] = [&["sln", "slnx"], PROJECT_EXTENSIONS, &["slnf"]];

/// One thing to build, from its own folder.
#[derive(Clone, Debug)]
pub(crate) struct Root {
    pub(crate) file: PathBuf,
    pub(crate) solution: Option<Solution>,
    /// Empty for a module that is already built.
    pub(crate) projects: Vec<PathBuf>,
}

impl Root {
    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.file)
    }

    pub(crate) fn is_built_module(&self) -> bool {
        has_extension(&self.file, &["dll", "exe"])
    }

    /// The file of this name that applies to a build of the root.
    pub(crate) fn nearest(&self, name: &str) -> Option<PathBuf> {
        sdk::nearest(self.folder(), name)
    }

    /// The files that MSBuild imports into a solution's own build.
    pub(crate) fn solution_imports(&self) -> Vec<PathBuf> {
        let Some(Solution { file, .. }) = &self.solution else { return Vec::new() };
        let name = file.file_name().unwrap_or_default().display();
        let before = format!("before.{name}.targets");
        let after = format!("after.{name}.targets");
        let names = [
            before.as_str(),
            after.as_str(),
            "Directory.Solution.props",
            "Directory.Solution.targets",
        ];
        names.iter().filter_map(|name| sdk::nearest(folder_of(file), name)).collect()
    }

    /// Whether it builds the project as that would be built by itself.
    pub(crate) fn builds_plainly(&self, project: &Path, configuration: &str) -> bool {
        self.solution
            .as_ref()
            .is_none_or(|solution| solution.builds_plainly(project, configuration))
    }

    fn of_file(file: PathBuf) -> Result<Self, Problem> {
        if has_extension(&file, &["sln", "slnx", "slnf"]) {
            let solution = Solution::read(&file)?;
            let projects = solution.projects.clone();
            return Ok(Self { file, projects, solution: Some(solution) });
        }
        if has_extension(&file, PROJECT_EXTENSIONS) {
            return Ok(Self { projects: vec![file.clone()], file, solution: None });
        }
        // A launcher stands for the `.dll` beside it. It has no extension outside Windows.
        let candidates = if has_extension(&file, &["dll", "exe"]) {
            vec![file.with_extension("dll"), file.clone()]
        } else {
            vec![format!("{}.dll", file.display()).into()]
        };
        let module = candidates.into_iter().find(|module| module.is_file()).ok_or_else(|| {
            let message = format!("{} is no project, solution or built module", file.display());
            Problem::new(ProblemKind::Setup, message)
                .with_hint("name a folder, a project, a .sln, .slnx or .slnf, or a .dll")
        })?;
        Ok(Self { file: module, solution: None, projects: Vec::new() })
    }
}

/// The roots of all `paths`. A project that several of them hold belongs to the first.
pub(crate) fn find(paths: &[PathBuf]) -> (Vec<Root>, Vec<Problem>) {
    let mut files = Vec::new();
    let mut problems = Vec::new();
    for path in paths {
        match files_of(path) {
            Ok(found) => files.extend(found),
            Err(problem) => problems.push(problem),
        }
    }
    let mut roots = Vec::new();
    let mut taken = BTreeSet::new();
    for file in files {
        match Root::of_file(file) {
            Ok(mut root) => {
                root.projects.retain(|project| taken.insert(project.clone()));
                let is_new_module = root.is_built_module() && taken.insert(root.file.clone());
                if is_new_module || !root.projects.is_empty() {
                    roots.push(root);
                }
            }
            Err(problem) => problems.push(problem),
        }
    }
    (roots, problems)
}

fn files_of(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let real = canonical(path).map_err(|error| unreadable(path, None, error))?;
    if !real.is_dir() {
        return Ok(vec![real]);
    }
    let found = topmost(&real);
    if found.is_empty() {
        let message = format!("there is no .NET solution or project in {}", path.display());
        return Err(Problem::new(ProblemKind::Setup, message).with_hint("check the path"));
    }
    Ok(found)
}

/// The solutions in `folder` itself, or else its projects, or else its solution filters.
fn at_top(folder: &Path) -> Vec<PathBuf> {
    let mut kinds = KINDS.iter().map(|extensions| in_folder(folder, extensions));
    kinds.find(|found| !found.is_empty()).unwrap_or_default()
}

fn in_folder(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    // A folder that cannot be listed holds nothing to build.
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
    files.retain(|file| has_extension(file, extensions) && file.is_file());
    files.sort();
    files
}

/// What is at the top of `folder`, or else of the topmost folders below it, solutions first.
fn topmost(folder: &Path) -> Vec<PathBuf> {
    let mut found = at_top(folder);
    if !found.is_empty() {
        return found;
    }
    let extensions = KINDS.concat();
    let mut holders = BTreeSet::new();
    for file in Tree::of(folder).files {
        // Hidden folders hold tools' own projects, and copies such as git's other work trees.
        let is_hidden = file.split('/').any(|part| part.starts_with('.'));
        if !is_hidden && has_extension(file.as_ref(), &extensions) {
            holders.insert(folder_of(&folder.join(file)).to_owned());
        }
    }
    for holder in &holders {
        if !holder.ancestors().skip(1).any(|above| holders.contains(above)) {
            found.extend(at_top(holder));
        }
    }
    found.sort_by_key(|file| has_extension(file, PROJECT_EXTENSIONS));
    found
}

pub(crate) fn marker(folder: &Path) -> Option<PathBuf> {
    // The file itself, and at most two folders before it.
    let deepest = folder.components().count() + 3;
    topmost(folder).into_iter().find(|file| file.components().count() <= deepest)
}

/// Tells the paths that name tests from those that name roots.
///
/// A source file, alone or as `FILE:LINE`, is a place for a [`Selection`](crate::Selection). If no
/// root is named, each place's nearest project is one; with no paths at all, the current folder.
pub fn roots_and_places(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<Location>) {
    let mut roots = Vec::new();
    let mut places = Vec::new();
    for path in paths {
        let place = Location::parse(&path.to_string_lossy());
        let file = Path::new(&place.file);
        if is_source(file) && file.is_file() {
            places.push(place);
        } else {
            roots.push(path.clone());
        }
    }
    let project_of = |place: &Location| {
        let file = canonical(place.file.as_ref()).ok()?;
        file.ancestors().find_map(|folder| in_folder(folder, PROJECT_EXTENSIONS).into_iter().next())
    };
    if roots.is_empty() {
        roots.extend(places.iter().filter_map(project_of));
    }
    if roots.is_empty() {
        roots.push(".".into());
    }
    (roots, places)
}
