//! Tells which project a report belongs to, from where it lies.
//!
//! That is the nearest folder above it with a manifest. Without one, as among downloaded artifacts,
//! it is the folders between the inputs and the report, less those that only name a shard, a run or
//! a kind of output. So `results-web-2/5f1c…/junit.xml` belongs to `web`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::find;
use super::survey::Report;
use crate::dotnet::framework_in;

const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "Gemfile",
    "Par.toml",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];
const MANIFEST_EXTENSIONS: &[&str] = &["csproj", "fsproj", "vbproj"];

/// Words in a folder's name that say nothing of whose reports it holds, each also in the plural.
const NEUTRAL_WORDS: &str = "artifact attempt batch bin build chunk clover cobertura cov coverage \
    ctrf debug failsafe group jacoco job json junit lcov log nextest node nunit obj of opencover \
    out output part partition release report result run shard site slice split surefire target \
    test testresult trx worker xml xunit";

pub(super) struct Projects {
    /// The deepest folder that holds all the inputs.
    common: PathBuf,
    root: PathBuf,
    has_manifest: HashMap<PathBuf, bool>,
}

impl Projects {
    pub(super) fn new<'a>(folders: impl Iterator<Item = &'a Path>, root: &Path) -> Self {
        let common = folders.map(absolute).reduce(|common, folder| {
            let shared = common.ancestors().find(|ancestor| folder.starts_with(ancestor));
            shared.map(Path::to_owned).unwrap_or_default()
        });
        Self {
            common: common.unwrap_or_default(),
            root: absolute(root),
            has_manifest: HashMap::new(),
        }
    }

    /// Empty for a report that belongs to no project in particular.
    pub(super) fn of(&mut self, report: &Report) -> String {
        if let Some(package) = self.package_of(report) {
            return package;
        }
        let path = absolute(&report.path);
        let within = path.parent().and_then(|folder| folder.strip_prefix(&self.common).ok());
        let Some(within) = within.filter(|_| report.size.is_some()) else { return String::new() };
        let mut names: Vec<String> =
            within.iter().map(|name| name.to_string_lossy().into()).collect();
        // VSTest keeps attachments in `_HOST_TIME/In/HOST`.
        if let Some(index) = names.iter().position(|name| name == "In") {
            names.truncate(index.saturating_sub(1));
        }
        let meaningful: Vec<String> =
            names.iter().filter_map(|name| meaningful_part(name)).collect();
        meaningful.join("/")
    }

    /// The folder with a manifest that holds the report and not all of the inputs.
    pub(super) fn package_of(&mut self, report: &Report) -> Option<String> {
        report.size?;
        let path = absolute(&report.path);
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != self.common) {
            let has_manifest =
                self.has_manifest.entry(folder.to_owned()).or_insert_with(|| has_manifest(folder));
            if *has_manifest {
                let base = if folder.starts_with(&self.root) { &self.root } else { &self.common };
                return Some(testrig_files::shown(folder, base));
            }
        }
        None
    }
}

pub(super) fn absolute(path: &Path) -> PathBuf {
    // This fails only if the current folder is gone, and then no relative path can be read either.
    let absolute = std::path::absolute(Path::new(".").join(path));
    testrig_files::tidy(absolute.as_deref().unwrap_or(path))
}

fn has_manifest(folder: &Path) -> bool {
    // A folder that cannot be listed has been reported by the search.
    let Ok(entries) = folder.read_dir() else { return false };
    entries.flatten().any(|entry| {
        let name = entry.file_name();
        MANIFESTS.iter().any(|manifest| name == *manifest)
            || find::has_extension(Path::new(&name), MANIFEST_EXTENSIONS)
    })
}

/// What is left of a folder's name without its neutral words, if anything.
pub(super) fn meaningful_part(name: &str) -> Option<String> {
    if framework_in(name) == Some(name) || is_serial(name) {
        return None;
    }
    let words: Vec<&str> = name.split(['-', '_', '.', ' ']).collect();
    // A number belongs to the name of `api-2`, but not to that of `api-shard-2` or `api-2026-01`.
    let is_noise = |word: &&str| is_neutral(word) || (word.len() >= 4 && is_serial(word));
    if !words.iter().any(is_noise) {
        return Some(name.to_owned());
    }
    let meaningful: Vec<&str> =
        words.into_iter().filter(|word| !is_neutral(word) && !is_serial(word)).collect();
    (!meaningful.is_empty()).then(|| meaningful.join("-"))
}

fn is_neutral(word: &str) -> bool {
    let word = word.trim_end_matches(|c: char| c.is_ascii_digit()).to_lowercase();
    let singular = word.strip_suffix('s').unwrap_or(&word);
    NEUTRAL_WORDS.split(' ').any(|neutral| neutral == singular)
}

/// A number, a time, a GUID or a hash.
fn is_serial(text: &str) -> bool {
    let is_number = text.chars().all(|c| c.is_ascii_digit() || "-_.:TZ ".contains(c));
    let is_hex = text.chars().all(|c| c.is_ascii_hexdigit() || "-{}".contains(c));
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    text.is_empty()
        || (has_digit && is_number)
        || (is_hex && text.len() >= 4 && has_digit)
        || (is_hex && text.len() >= 32)
}

#[cfg(test)]
mod tests {
    use super::meaningful_part;

    #[test]
    fn shards_runs_and_kinds_of_output_name_no_project() {
        let guid = "5f1c2a7e-0b1d-4c3e-9a8b-7d6e5f4a3b2c";
        for name in
            [guid, "3", "shard-2-of-4", "TestResults", "net8.0", "2026-01-05T10:00", "part3"]
        {
            assert_eq!(meaningful_part(name), None, "{name}");
        }
        for (name, project) in [("web", "web"), ("test-results-web-2", "web"), ("api-2", "api-2")] {
            assert_eq!(meaningful_part(name).as_deref(), Some(project));
        }
    }
}
