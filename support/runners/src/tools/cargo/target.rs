//! The target that cargo says it runs, which gives libtest's tests their ids and places.

use std::path::{Path, PathBuf};

use testrig_files::{self as files, read_text};
use testrig_model::{Location, Outcome, TestResult};

use crate::tools::Results;

#[derive(Default)]
pub(super) struct Target {
    /// Its root source file, from the project. Doc tests have none.
    pub(super) file: Option<String>,
    pub(super) binary: Option<PathBuf>,
    /// Where the paths that the compiler gives start: the top of the workspace.
    pub(super) base: Option<PathBuf>,
}

impl Target {
    /// Reads `unittests src/lib.rs (target/debug/deps/demo-1f)`, or with `-v` the binary's command
    /// line in backticks. In a workspace the first path starts at the package. The list of
    /// dependencies beside the binary has the whole of it.
    pub(super) fn announced(
        text: &str,
        folders: &[PathBuf],
        results: &mut Results<'_>,
    ) -> Option<Self> {
        let (named, binary) = match text.strip_prefix('`') {
            Some(line) => (None, binary_in(line)?),
            None => {
                let (file, binary) = text.trim_start_matches("unittests ").rsplit_once(" (")?;
                (Some(file.replace('\\', "/")), binary.strip_suffix(')')?.to_owned())
            }
        };
        for folder in folders {
            let binary = folder.join(&binary);
            let Ok(listing) = read_text(&binary.with_extension("d")) else { continue };
            // Spaces are escaped in the sources, and not in the name that stands before them.
            let (_, sources) = listing.split_once(": ").unwrap_or_default();
            let sources = sources.replace("\\ ", "\0").replace('\\', "/");
            let root = sources.split_whitespace().next().unwrap_or_default().replace('\0', " ");
            // The build folder is usually at the top of the workspace.
            let mut bases = folder
                .ancestors()
                .chain(binary.ancestors())
                .filter(|base| base.join(&root).is_file());
            let is_workspace =
                |base: &&Path| binary.starts_with(base) && base.join("Cargo.toml").is_file();
            if let Some(base) = bases.clone().find(is_workspace).or_else(|| bases.next()) {
                let file = files::shown(&files::tidy(&base.join(&root)), results.project);
                return Some(Self {
                    file: Some(file),
                    base: Some(base.to_owned()),
                    binary: Some(binary),
                });
            }
        }
        let file = named.map(|file| results.find_file(&file).unwrap_or(file));
        file.map(|file| Self { file: Some(file), ..Self::default() })
    }

    /// The result of the test that libtest calls `name`, with nothing but its id and outcome.
    pub(super) fn result(&self, name: &str, outcome: Outcome, project: &Path) -> TestResult {
        // A doc test: `src/lib.rs - add (line 3)`. Its line moves, so it is no part of the id.
        if let Some((file, rest)) = name.split_once(" - ")
            && let Some((item, line)) = rest.rsplit_once("(line ")
        {
            let whole =
                self.base.as_ref().map(|base| base.join(file)).filter(|whole| whole.is_file());
            let file = whole
                .and_then(|whole| files::relative(project, whole))
                .unwrap_or_else(|| file.replace('\\', "/"));
            let mut test = TestResult::new([&file], format!("{item}(doc)"), outcome);
            test.case = Some(format!(" (line {line}"));
            test.location =
                Some(Location::new(file, line.trim_end_matches(')').parse::<u32>().ok()));
            return test;
        }
        let mut path: Vec<&str> =
            self.file.as_deref().into_iter().chain(name.split("::")).collect();
        let name = path.pop().unwrap_or_default();
        TestResult::new(path, name, outcome)
    }

    /// Makes the place of a panic whole, since the workspace need not be the project.
    pub(super) fn place(&self, test: &mut TestResult) {
        if self.file.is_some()
            && let Some(base) = &self.base
            && let Some(place) = &mut test.location
            && base.join(&place.file).is_file()
        {
            place.file = files::slashed(&files::tidy(&base.join(&place.file)));
        }
    }
}

/// The test binary in a command line that `-v` shows; `None` for a call of the compiler.
fn binary_in(line: &str) -> Option<String> {
    if line.contains("--crate-name") {
        return None;
    }
    // cargo quotes arguments and not the program, so only the disk can tell where a path starts.
    let line = line.replace('\\', "/");
    let (name, _) =
        line.rmatch_indices("/deps/").chain(line.rmatch_indices("/examples/")).next()?;
    let end = name + line[name..].find([' ', '\'', '"', '`'])?;
    let starts = line[..name].rmatch_indices([' ', '\'', '"']).map(|(at, _)| at + 1).chain([0]);
    let mut paths = starts.map(|start| &line[start..end]);
    paths.find(|path| Path::new(path).is_absolute() && Path::new(path).is_file()).map(str::to_owned)
}
