//! Finds the root: the folder that a call from somewhere within a project means.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files as files;
use testrig_model::{Location, Problem, ProblemKind, ProjectKind};
use testrig_runners::detect;

pub(crate) const SETTINGS_FILE: &str = "testrig.toml";

/// The nearest folder at or above `start` that has a manifest or a `testrig.toml`, within the
/// repository. If there is none, `start` itself.
pub fn find_root(start: &Path, kinds: &[Arc<dyn ProjectKind>]) -> PathBuf {
    let Ok(real) = files::canonical(start) else { return start.to_owned() };
    let root = upwards(&real).find(|folder| has_manifest(folder, kinds));
    tracing::debug!(?root, "looked upwards for a manifest");
    // The path stays as it was given, where it can, for the messages that show it.
    root.filter(|root| *root != real).unwrap_or(start).to_owned()
}

fn has_manifest(folder: &Path, kinds: &[Arc<dyn ProjectKind>]) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        name == SETTINGS_FILE
            || kinds.iter().any(|kind| kind.is_manifest(&name))
            || detect::ALL.iter().any(|known| known.is_manifest(&name) && known.is_root(folder))
    })
}

/// A real path and the folders above it, to the top of its repository. Outside one, they end below
/// the folders that many projects share: the user's home, the temporary folder and the system's root.
pub(crate) fn upwards(path: &Path) -> impl Iterator<Item = &Path> {
    let shared: Vec<PathBuf> = [std::env::home_dir(), Some(std::env::temp_dir())]
        .iter()
        .flatten()
        .filter_map(|folder| files::canonical(folder).ok())
        .collect();
    let is_shared =
        move |folder: &Path| folder.parent().is_none() || shared.iter().any(|own| own == folder);
    // A repository of dotfiles at the top of a home folder is no project's.
    let top = files::git_folder(path).map(|(top, _)| top).filter(|top| !is_shared(top));
    path.ancestors().take_while(move |folder| match top {
        Some(top) => folder.starts_with(top),
        None => *folder == path || !is_shared(folder),
    })
}

/// The real path of a project's folder.
///
/// # Errors
///
/// If there is no such folder.
pub fn project_folder(path: &Path) -> Result<PathBuf, Problem> {
    let (cause, hint) = match files::canonical(path) {
        Ok(folder) if folder.is_dir() => return Ok(folder),
        Ok(_) => {
            ("it is a file".to_owned(), "name the project's folder, and the file as the pattern")
        }
        Err(error) => (error.to_string(), "check the path"),
    };
    let message = format!("cannot use {} as the project folder: {cause}", path.display());
    Err(Problem::new(ProblemKind::Setup, message).with_hint(hint))
}

/// A pattern that names a file from a current folder below `root`, with its path from `root`.
/// Any other pattern stays as it is.
pub fn pattern_from_root(pattern: &str, root: &Path) -> String {
    let path = Location::parse(pattern.split("::").next().unwrap_or_default()).file;
    match path_from_root(&path, root) {
        Some(own) if Path::new(&path).is_dir() => format!("{own}/"),
        Some(own) => format!("{own}{}", &pattern[path.len()..]),
        None => pattern.to_owned(),
    }
}

/// `None` if `path` names nothing, or the current folder is not below `root`.
fn path_from_root(path: &str, root: &Path) -> Option<String> {
    let root = files::canonical(root).ok()?;
    let current = files::relative(&root, files::canonical(Path::new(".")).ok()?)?;
    let is_path = Path::new(path).is_file() || (path.contains('/') && Path::new(path).is_dir());
    if !is_path || current.is_empty() {
        return None;
    }
    files::relative(&root, Path::new(&current).join(path))
}

/// Tells the path that names a root from those that name tests, as `FILE` or `FILE:LINE` do.
/// The places have absolute paths.
///
/// # Errors
///
/// If more than one of them is no file.
pub fn root_and_places(paths: &[PathBuf]) -> Result<(Option<PathBuf>, Vec<Location>), Problem> {
    let mut root = None;
    let mut places = Vec::new();
    for path in paths {
        let place = Location::parse(&path.to_string_lossy());
        match files::canonical(Path::new(&place.file)).ok().filter(|file| file.is_file()) {
            Some(file) => places.push(Location::new(files::slashed(&file), place.line)),
            None if root.is_none() => root = Some(path.clone()),
            None => {
                let message =
                    format!("{} is no file, and the root is named already", path.display());
                return Err(Problem::new(ProblemKind::Setup, message)
                    .with_hint("name one folder, and any files of tests"));
            }
        }
    }
    Ok((root, places))
}
