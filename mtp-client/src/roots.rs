//! What a path stands for: solutions, projects and built modules.

use std::path::{Path, PathBuf};

use testrig_files as files;
use testrig_model::{Location, Problem, ProblemKind};
use walkdir::WalkDir;

use crate::documents::unreadable;
use crate::solution::{PROJECT_EXTENSIONS, Solution, folder_of, has_extension};

const SOLUTION_EXTENSIONS: &[&str] = &["sln", "slnx"];
const MAX_SEARCH_DEPTH: usize = 12;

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

    fn of_file(file: PathBuf) -> Result<Self, Problem> {
        if has_extension(&file, &["sln", "slnx", "slnf"]) {
            let solution = Solution::read(&file)?;
            return Ok(Self {
                file,
                projects: solution.projects.clone(),
                solution: Some(solution),
            });
        } else if has_extension(&file, PROJECT_EXTENSIONS) {
            return Ok(Self { projects: vec![file.clone()], file, solution: None });
        }
        // A module's own launcher has no extension outside Windows.
        let beside = PathBuf::from(format!("{}.dll", file.with_extension("").display()));
        let own = PathBuf::from(format!("{}.dll", file.display()));
        let is_module = has_extension(&file, &["dll", "exe"]);
        let found = [is_module.then_some(beside), Some(own), is_module.then(|| file.clone())];
        let module = found.into_iter().flatten().find(|it| it.is_file()).ok_or_else(|| {
            let message = format!("{} is no project, solution or built module", file.display());
            Problem::new(ProblemKind::Setup, message)
                .with_hint("name a folder, a project, a .sln, .slnx or .slnf, or a .dll")
        })?;
        Ok(Self { file: module, solution: None, projects: Vec::new() })
    }
}

/// The roots of all `paths`. A project that several of them hold belongs to the first.
pub(crate) fn find(paths: &[PathBuf]) -> (Vec<Root>, Vec<Problem>) {
    let (mut roots, mut problems) = (Vec::<Root>::new(), Vec::new());
    for path in paths {
        let found = files_of(path).unwrap_or_else(|problem| {
            problems.push(problem);
            Vec::new()
        });
        for file in found {
            match Root::of_file(file) {
                Ok(mut root) => {
                    root.projects.retain(|it| roots.iter().all(|old| !old.projects.contains(it)));
                    let is_new = roots.iter().all(|old| old.file != root.file);
                    if is_new && (root.is_built_module() || !root.projects.is_empty()) {
                        roots.push(root);
                    }
                }
                Err(problem) => problems.push(problem),
            }
        }
    }
    (roots, problems)
}

fn files_of(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    let real = files::canonical(path).map_err(|error| unreadable(path, None, error))?;
    if !real.is_dir() {
        return Ok(vec![real]);
    }
    let mut found = at_top(&real);
    if found.is_empty() {
        found = search(&real, MAX_SEARCH_DEPTH);
    }
    if found.is_empty() {
        let message = format!("there is no .NET solution or project in {}", path.display());
        return Err(Problem::new(ProblemKind::Setup, message).with_hint("check the path"));
    }
    Ok(found)
}

/// The solutions in `folder` itself, or else its projects, or else its solution filters.
fn at_top(folder: &Path) -> Vec<PathBuf> {
    let all = in_folder(folder, &[SOLUTION_EXTENSIONS, PROJECT_EXTENSIONS, &["slnf"]].concat());
    let of_kind =
        |extensions| all.iter().filter(|it| has_extension(it, extensions)).cloned().collect();
    let mut kinds = [SOLUTION_EXTENSIONS, PROJECT_EXTENSIONS, &["slnf"]].into_iter().map(of_kind);
    kinds.find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
}

fn in_folder(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().filter_map(Result::ok);
    let mut files: Vec<_> = entries
        .map(|it| it.path())
        .filter(|it| has_extension(it, extensions) && it.is_file())
        .collect();
    files.sort();
    files
}

/// The topmost solutions and projects below `folder`, solutions first.
fn search(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut walk =
        WalkDir::new(folder).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|it| it.file_type().is_dir()) else { continue };
        let name = entry.file_name().to_string_lossy();
        let is_generated =
            name.starts_with('.') || ["bin", "obj", "node_modules"].contains(&&*name);
        let own = if is_generated { Vec::new() } else { at_top(entry.path()) };
        if is_generated || !own.is_empty() {
            walk.skip_current_dir();
        }
        found.extend(own);
    }
    found.sort_by_key(|file| has_extension(file, PROJECT_EXTENSIONS));
    found
}

pub(crate) fn marker(folder: &Path) -> Option<PathBuf> {
    at_top(folder).into_iter().next().or_else(|| search(folder, 2).into_iter().next())
}

/// Tells the paths that name tests from those that name roots.
///
/// A source file, alone or as `FILE:LINE`, is a place for a [`Selection`](crate::Selection). If no
/// root is named, each place's nearest project is one; with no paths at all, the current folder.
pub fn roots_and_places(paths: &[PathBuf]) -> (Vec<PathBuf>, Vec<Location>) {
    let (mut roots, mut places) = (Vec::new(), Vec::new());
    for path in paths {
        match Location::parse(&path.to_string_lossy()) {
            place
                if has_extension(place.file.as_ref(), &["cs", "fs", "vb"])
                    && Path::new(&place.file).is_file() =>
            {
                places.push(place)
            }
            _ => roots.push(path.clone()),
        }
    }
    let project_of = |place: &Location| {
        let file = files::canonical(place.file.as_ref()).ok()?;
        file.ancestors().find_map(|folder| in_folder(folder, PROJECT_EXTENSIONS).into_iter().next())
    };
    if roots.is_empty() {
        roots.extend(places.iter().filter_map(project_of));
    }
    roots.extend(roots.is_empty().then(|| ".".into()));
    (roots, places)
}
