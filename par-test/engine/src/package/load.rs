//! Reads a package and its dependencies from the file system, depth first. It is the only I/O
//! before a program runs.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use walkdir::WalkDir;

use super::{Package, Sources, module_path};
use crate::diagnostic::{Diagnostic, Diagnostics, Error, locate};
use crate::limits::MAX_FILE_SIZE;
use crate::source::{SourceFile, Span};

const MANIFEST: &str = "Par.toml";
const MAX_PACKAGES: usize = 500;

impl Sources {
    /// Reads the package that `path` is in, and its dependencies. A `.par` file that is in the
    /// `src` folder of no package is read as a [lone](Self::lone) one.
    ///
    /// # Errors
    ///
    /// If there is no package, or a file or dependency of it cannot be read.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let path = dunce::canonicalize(path.as_ref())
            .map_err(|error| unreadable(path.as_ref(), &error))?;
        let Some(root) = Self::package_of(&path) else {
            if is_source(&path) {
                return Ok(Self::lone(&path, &read_text(&path)?));
            }
            let message = format!("there is no {MANIFEST} in {} or above it", path.display());
            let hint = "name a folder of a Par package, or a lone .par file";
            return Err(Diagnostic::unplaced(message, hint).into());
        };
        let mut loader = Loader { root: root.clone(), packages: Vec::new(), open: Vec::new() };
        loader.package(&root)?;
        Ok(Self { packages: loader.packages, is_lone: false })
    }

    /// The folder of the package that [`load`](Self::load) would read for `path`.
    pub fn package_of(path: impl AsRef<Path>) -> Option<PathBuf> {
        let path = dunce::canonicalize(path.as_ref()).ok()?;
        let root = path.ancestors().find(|folder| folder.join(MANIFEST).is_file())?;
        (!is_source(&path) || path.starts_with(root.join("src"))).then(|| root.to_owned())
    }
}

struct Loader {
    root: PathBuf,
    packages: Vec<Package>,
    /// The packages whose dependencies are being read.
    open: Vec<usize>,
}

impl Loader {
    fn package(&mut self, folder: &Path) -> Result<usize, Diagnostics> {
        let path = folder.join(MANIFEST);
        let manifest = Manifest(SourceFile::new(path.clone(), &read_text(&path)?, false));
        let (name, references) = manifest.parse()?;
        let index = self.packages.len();
        let files = source_files(&folder.join("src"))?;
        self.packages.push(Package { name, manifest: Some(path), dependencies: Vec::new(), files });
        self.open.push(index);
        for (alias, reference) in references {
            let found = self.dependency(&manifest, folder, &reference)?;
            self.packages[index].dependencies.push((alias, found));
        }
        self.open.pop();
        Ok(index)
    }

    fn dependency(
        &mut self,
        manifest: &Manifest,
        folder: &Path,
        reference: &str,
    ) -> Result<usize, Diagnostics> {
        let refuse = |why: &str, hint: &str| {
            manifest.error(reference, &format!("the dependency `{reference}` {why}"), hint)
        };
        let (place, hint) = if reference.starts_with(['.', '~', '$']) {
            let unset = || refuse("uses a variable that is not set", "set it, or use a path");
            let path = folder.join(expanded(reference).ok_or_else(unset)?);
            (path, "a path is relative to the Par.toml that holds it")
        } else {
            (self.root.join("dependencies").join(reference), "run `par add` to fetch it")
        };
        let missing = || refuse(&format!("has no {MANIFEST} in {}", place.display()), hint);
        let found =
            dunce::canonicalize(&place).ok().filter(|folder| folder.join(MANIFEST).is_file());
        let found = found.ok_or_else(missing)?;
        let path = Some(found.join(MANIFEST));
        match self.packages.iter().position(|package| package.manifest == path) {
            Some(index) if self.open.contains(&index) => {
                Err(refuse("depends on this package", "move what both need into a third package"))
            }
            Some(index) => Ok(index),
            None if self.packages.len() >= MAX_PACKAGES => {
                Err(refuse(&format!("is past the limit of {MAX_PACKAGES} packages"), "merge some"))
            }
            None => self.package(&found),
        }
    }
}

struct Manifest(Arc<SourceFile>);

impl Manifest {
    /// The package's name, and the alias and reference of each dependency.
    fn parse(&self) -> Result<(String, Vec<(String, String)>), Diagnostics> {
        let table: toml::Table = toml::from_str(&self.0.text).map_err(|error| {
            let message = format!("{MANIFEST} is not valid TOML: {}", error.message());
            self.error_at(error.span().unwrap_or_default(), &message, "correct its syntax")
        })?;
        let name = table.get("package").and_then(|package| package.get("name")?.as_str());
        let name = name.ok_or_else(|| {
            let hint = "write `[package]`, and under it `name = \"example\"`";
            self.error("[package]", "the package has no name", hint)
        })?;
        let form = "under `[dependencies]`, write `alias = \"./path\"`";
        let mut dependencies = Vec::new();
        if let Some(section) = table.get("dependencies") {
            let wrong = || self.error("dependencies", "`dependencies` is not a table", form);
            for (alias, reference) in section.as_table().ok_or_else(wrong)? {
                if matches!(alias.as_str(), "core" | "basic") {
                    let message = format!("`{alias}` is the name of a built-in package");
                    return Err(self.error(alias, &message, "give the dependency another alias"));
                }
                let wrong = || self.error(alias, &format!("`{alias}` is not a string"), form);
                dependencies.push((alias.clone(), reference.as_str().ok_or_else(wrong)?.into()));
            }
        }
        Ok((name.to_owned(), dependencies))
    }

    fn error(&self, near: &str, message: &str, hint: &str) -> Diagnostics {
        let range = self.0.text.rfind(near).map(|start| start..start + near.len());
        self.error_at(range.unwrap_or_default(), message, hint)
    }

    fn error_at(&self, range: std::ops::Range<usize>, message: &str, hint: &str) -> Diagnostics {
        let span = Span { file: 0, start: range.start as u32, end: range.end as u32 };
        let error = Error::new(span, message).label("here").hint(hint);
        Diagnostics(locate(vec![error], std::slice::from_ref(&self.0)))
    }
}

/// Replaces a leading `~`, `$NAME` or `${NAME}`.
fn expanded(reference: &str) -> Option<PathBuf> {
    let (first, rest) = reference.split_once(['/', '\\']).unwrap_or((reference, ""));
    let start = match first.strip_prefix('$') {
        Some(name) => env::var_os(name.trim_matches(['{', '}']))?.into(),
        None if first == "~" => env::home_dir()?,
        None => PathBuf::from(first),
    };
    Some(start.join(rest))
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "par") && path.is_file()
}

fn source_files(src: &Path) -> Result<Vec<(String, Arc<SourceFile>)>, Diagnostics> {
    if !src.is_dir() {
        let message = format!("the package has no folder {}", src.display());
        return Err(Diagnostic::unplaced(message, "put its modules there").into());
    }
    let mut files = Vec::new();
    let mut problems = Vec::new();
    let walk = WalkDir::new(src).follow_links(true).sort_by_file_name().into_iter();
    // Editors leave hidden copies and lock links beside the files that they have open.
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
    for entry in walk.filter_entry(|entry| entry.file_type().is_dir() || !is_hidden(entry.path())) {
        match entry {
            Err(error) if error.path().is_some_and(is_hidden) => {}
            Err(error) => problems.push(unreadable(error.path().unwrap_or(src), &error)),
            Ok(entry) if is_source(entry.path()) => match read_text(entry.path()) {
                Ok(text) => {
                    let module = module_path(entry.path().strip_prefix(src).unwrap_or(src));
                    files.push((module, SourceFile::new(entry.into_path(), &text, false)));
                }
                Err(problem) => problems.extend(problem.0),
            },
            Ok(_) => {}
        }
    }
    if problems.is_empty() { Ok(files) } else { Err(Diagnostics(problems)) }
}

fn unreadable(path: &Path, why: &dyn std::fmt::Display) -> Diagnostic {
    let message = format!("cannot read {}: {why}", path.display());
    Diagnostic::unplaced(message, "check the path and its permissions")
}

fn read_text(path: &Path) -> Result<String, Diagnostics> {
    let mut bytes = Vec::new();
    let read = |file: fs::File| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes);
    fs::File::open(path).and_then(read).map_err(|error| unreadable(path, &error))?;
    if bytes.len() > MAX_FILE_SIZE {
        return Err(too_large(path).into());
    }
    String::from_utf8(bytes).map_err(|_| {
        let message = format!("{} is not UTF-8, which is all that `par` reads", path.display());
        Diagnostic::unplaced(message, "save it as UTF-8").into()
    })
}

fn too_large(path: &Path) -> Diagnostic {
    let message = format!("{} is larger than {} MiB", path.display(), MAX_FILE_SIZE >> 20);
    Diagnostic::unplaced(message, "split it into `Name.part.par` files")
}
