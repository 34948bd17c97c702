//! The source files on this machine, which show what a path in a report stands for.
//!
//! The *root* is the folder that the output's paths start at, and the *top* is that of the
//! repository around it. An *end* of a path is its last parts: `src/a.js` and `a.js` are ends of
//! `/ci/src/a.js`. A path from another machine is found by an end.
//!
//! Paths here are absolute and have `/` between their parts, unless they are said to be from the
//! root.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::str::FromStr;
use std::sync::OnceLock;

use testrig_files::slashed;

use super::projects::absolute;
use super::real_path;
use super::survey::Report;
use crate::paths::{self, is_absolute, join, within};

/// Says that the paths which start with one folder in reports lie in another here.
/// It is parsed from `FROM=TO`, where `TO` is absolute or from the root.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathMap {
    from: String,
    to: String,
}

/// Text that is not `FROM=TO`.
#[derive(Debug, thiserror::Error)]
#[error("expected FROM=TO: a folder as the reports name it, and that folder here")]
#[non_exhaustive]
pub struct PathMapError;

impl FromStr for PathMap {
    type Err = PathMapError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (from, to) = text.split_once('=').ok_or(PathMapError)?;
        Ok(Self { from: paths::normalise(from), to: paths::normalise(to) })
    }
}

pub(super) struct Checkout {
    /// The folder that paths are given from.
    pub(super) root: String,
    /// The top of the repository around the root, or else the root.
    pub(super) top: String,
    maps: Vec<PathMap>,
    index: OnceLock<Index>,
    go_modules: OnceLock<HashMap<String, Vec<String>>>,
}

/// The checkout's files by every end of their paths. Most reports are placed without it.
struct Index {
    hasher: RandomState,
    /// Sorted.
    files: Vec<String>,
    /// The hash of an end, and the position of a file that has it. Sorted.
    ends: Vec<(u64, usize)>,
}

/// The files whose paths have one end, sorted.
#[derive(Clone, Copy)]
pub(super) struct Matches<'a> {
    files: &'a [String],
    ends: &'a [(u64, usize)],
}

impl Checkout {
    pub(super) fn new(root: &Path, maps: &[PathMap]) -> Self {
        let root = real_path(root);
        let top = testrig_files::git_folder(&root).map_or(root.as_path(), |(top, _)| top);
        let mut maps = maps.to_vec();
        maps.sort_by_key(|map| std::cmp::Reverse(map.from.len()));
        Self {
            top: slashed(top),
            root: slashed(&root),
            maps,
            index: OnceLock::new(),
            go_modules: OnceLock::new(),
        }
    }

    /// Where the user says that a normalised path is. The longest match counts.
    pub(super) fn mapped(&self, path: &str) -> Option<String> {
        self.maps.iter().find_map(|map| {
            let rest = within(path, &map.from)?;
            Some(join(&join(&self.root, &map.to), rest))
        })
    }

    pub(super) fn holds(&self, path: &str) -> bool {
        within(path, &self.top).is_some()
    }

    /// The path of the file that is there, without links unless they lead out of the checkout.
    pub(super) fn file(&self, path: &str) -> Option<String> {
        if !is_file(path) {
            return None;
        }
        let real = slashed(&real_path(Path::new(path)));
        Some(if self.holds(&real) { real } else { path.to_owned() })
    }

    /// The path from the root, if it lies under it.
    pub(super) fn shown(&self, path: &str) -> String {
        within(path, &self.root).unwrap_or(path).to_owned()
    }

    /// A root that testrig recorded, from ours, if it lies below ours.
    pub(super) fn folder_from_root(&self, recorded: &str) -> Option<String> {
        let folder = join(&self.top, &paths::normalise(recorded));
        within(&folder, &self.root).filter(|rest| !rest.is_empty()).map(str::to_owned)
    }

    /// The folder that the report lies in; for a stream, the root.
    pub(super) fn folder_of(&self, report: &Report) -> String {
        if report.size.is_none() {
            return self.root.clone();
        }
        let real = slashed(&report.real_path);
        let path = if self.holds(&real) { real } else { slashed(&absolute(&report.path)) };
        testrig_files::folder(&path).to_owned()
    }

    /// The folders that the report's relative paths most likely start at, the likeliest first: the
    /// root that it records, its own folder and those above it, and our root and those above that.
    pub(super) fn near_folders(&self, report: &Report) -> Vec<String> {
        let recorded = report.outline().and_then(|outline| outline.mark.root.as_deref());
        let recorded = recorded.map(|root| join(&self.top, &paths::normalise(root)));
        let own = self.folder_of(report);
        let above_report = testrig_files::ancestors(&own).filter(|folder| *folder != self.top);
        let above_root = testrig_files::ancestors(&self.root);
        let mut folders: Vec<String> = Vec::new();
        for folder in recorded.as_deref().into_iter().chain(above_report).chain(above_root) {
            if self.holds(folder) && !folders.iter().any(|known| known == folder) {
                folders.push(folder.to_owned());
            }
        }
        folders
    }

    /// The one file that a test's location stands for, from the root. Only if `may_search` is the
    /// whole checkout looked through, and not just the folders near the report.
    pub(super) fn find(&self, written: &str, report: &Report, may_search: bool) -> Option<String> {
        let path = paths::normalise(written);
        if let Some(mapped) = self.mapped(&path) {
            return Some(self.shown(&mapped));
        }
        if is_absolute(&path) && is_file(&path) {
            let file = self.file(&path)?;
            return self.holds(&file).then(|| self.shown(&file));
        }
        // A path from another machine is tried without more and more of its start.
        let ends: Vec<&str> =
            if is_absolute(&path) { ends_of(&path).collect() } else { vec![&path] };
        let folders = self.near_folders(report);
        for end in &ends {
            if let Some(file) = folders.iter().find_map(|folder| self.file(&join(folder, end))) {
                return Some(self.shown(&file));
            }
        }
        if !may_search {
            return None;
        }
        // A bare name from another machine is too little to go by.
        let distinctive = ends.iter().filter(|end| end.contains('/') || **end == path);
        let matches =
            distinctive.map(|end| self.ending_with(end)).find(|matches| !matches.is_empty())?;
        let mut nearest = folders.iter().map(|folder| matches.under(folder));
        let file = nearest.find(|matches| !matches.is_empty())?.only_or_named(&report.name())?;
        Some(self.shown(file))
    }

    /// The files of the checkout whose paths end with `end`.
    pub(super) fn ending_with(&self, end: &str) -> Matches<'_> {
        let index = self.index.get_or_init(|| Index::of(&self.top));
        let hash = index.hasher.hash_one(end);
        let start = index.ends.partition_point(|(other, _)| *other < hash);
        let length = index.ends[start..].partition_point(|(other, _)| *other == hash);
        Matches { files: &index.files, ends: &index.ends[start..start + length] }
    }

    /// The folders of the checkout's Go modules, by the modules' names.
    pub(super) fn go_modules(&self) -> &HashMap<String, Vec<String>> {
        self.go_modules.get_or_init(|| {
            let mut modules: HashMap<String, Vec<String>> = HashMap::new();
            for folder in self.ending_with("go.mod").iter().map(testrig_files::folder) {
                if let Some(name) = go_module_in(folder) {
                    modules.entry(name).or_default().push(folder.to_owned());
                }
            }
            modules
        })
    }
}

impl Index {
    fn of(top: &str) -> Self {
        // A home folder or a whole disk is no checkout, and would take minutes to walk.
        let folder = Path::new(top);
        let is_checkout =
            folder.parent().is_some() && std::env::home_dir().is_none_or(|home| home != folder);
        let listed = if is_checkout { testrig_files::list(folder) } else { Vec::new() };
        let hasher = RandomState::new();
        let mut ends = Vec::new();
        for (position, path) in listed.iter().enumerate() {
            ends.extend(ends_of(path).map(|end| (hasher.hash_one(end), position)));
        }
        ends.sort_unstable();
        let files = listed.iter().map(|path| testrig_files::join(top, path)).collect();
        Self { hasher, files, ends }
    }
}

impl<'a> Matches<'a> {
    pub(super) fn is_empty(self) -> bool {
        self.ends.is_empty()
    }

    pub(super) fn len(self) -> usize {
        self.ends.len()
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'a str> + Clone {
        self.ends.iter().map(move |(_, position)| self.files[*position].as_str())
    }

    /// Those in `folder`, at any depth. Being sorted, they lie together.
    pub(super) fn under(self, folder: &str) -> Self {
        let prefix = format!("{folder}/");
        let path = |(_, position): &(u64, usize)| self.files[*position].as_str();
        let start = self.ends.partition_point(|end| path(end) < prefix.as_str());
        let rest = &self.ends[start..];
        let length = rest.partition_point(|end| path(end).starts_with(&prefix));
        Self { ends: &rest[..length], ..self }
    }

    /// The only file, or else the only one in a folder that `text` names and the others are not in.
    pub(super) fn only_or_named(self, text: &str) -> Option<&'a str> {
        match self.len() {
            1 => self.iter().next(),
            0..=MAX_CANDIDATES => singled_out(self.iter().collect(), text),
            _ => None,
        }
    }
}

/// With more candidates than this, a path is ambiguous without a closer look. That keeps the work
/// for a file from growing with the number of its namesakes.
pub(super) const MAX_CANDIDATES: usize = 256;

/// The one path with a part that no other has and that `text` names, as `coverage-web/lcov.info`
/// names `packages/web` beside `packages/admin`.
pub(super) fn singled_out<'a>(paths: Vec<&'a str>, text: &str) -> Option<&'a str> {
    let mut with_part: HashMap<&str, usize> = HashMap::new();
    for part in paths.iter().flat_map(|path| path.split('/')) {
        *with_part.entry(part).or_default() += 1;
    }
    let mut named: Vec<(&str, &str)> = Vec::new();
    for path in paths {
        let own = path.split('/').filter(|part| with_part[part] == 1 && has_word(text, part));
        if let Some(part) = own.max_by_key(|part| part.len()) {
            named.push((part, path));
        }
    }
    // Where `web-admin` is named, `web` only seems to be.
    let &(longest, path) = named.iter().max_by_key(|(part, _)| part.len())?;
    named.iter().all(|(part, _)| has_word(longest, part)).then_some(path)
}

fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text.match_indices(word).any(|(start, _)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + word.len()..].starts_with(char::is_alphanumeric)
        })
}

/// Every relative path that `path` ends with, the longest first.
pub(super) fn ends_of(path: &str) -> impl Iterator<Item = &str> {
    let rests = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
    std::iter::once(path).chain(rests).filter(|end| !is_absolute(end))
}

pub(super) fn is_file(path: &str) -> bool {
    // Looking for a path such as `//host/share` would reach out to that host on Windows.
    !path.starts_with("//") && Path::new(path).is_absolute() && Path::new(path).is_file()
}

/// The name of the Go module whose `go.mod` is in `folder`.
pub(super) fn go_module_in(folder: &str) -> Option<String> {
    // Most folders have none. Without a module, its files are placed like any others.
    let text = testrig_files::read_text(&Path::new(folder).join("go.mod")).ok()?;
    let line = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
    Some(line.split_whitespace().next()?.trim_matches('"').to_owned())
}

#[cfg(test)]
mod tests {
    use super::singled_out;

    #[test]
    fn a_name_singles_out_one_folder_or_none() {
        let named = |text| singled_out(vec!["/r/p/web", "/r/p/web-admin", "/r/p/api"], text);
        assert_eq!(named("coverage-web/lcov.info"), Some("/r/p/web"));
        assert_eq!(named("web-admin.info"), Some("/r/p/web-admin"));
        assert_eq!(named("p/webs/lcov.info"), None);
        assert_eq!(named("api/web-admin/lcov.info"), None);
    }
}
