//! The lines that differ from a git commit, and their coverage.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use testrig_model::text::counted;
use testrig_model::{Coverage, Event};

use crate::git::{Branch, GitError};

/// The added and changed lines of a work tree, by path from the repository's top.
#[derive(Clone, Debug)]
pub struct ChangedLines {
    files: BTreeMap<String, Vec<RangeInclusive<u32>>>,
    /// The folder that was asked about, from the top, with a final slash unless empty.
    prefix: String,
    top: PathBuf,
}

impl ChangedLines {
    /// What the work tree around `folder` has changed since it branched from `reference`:
    /// commits, edits that are not committed, and files that are not tracked.
    ///
    /// # Errors
    ///
    /// If git is missing, `folder` is in no repository, or the two have no commit in common.
    pub fn since(reference: &str, folder: &Path) -> Result<Self, GitError> {
        let branch = Branch::from(reference, folder)?;
        // The flags overrule every setting that changes what a diff looks like.
        let flags = "--unified=0 --inter-hunk-context=0 --no-color --no-ext-diff --no-textconv --no-prefix --find-renames";
        let mut files = parse(&branch.diff(flags)?);
        files.extend(
            branch
                .untracked()?
                .split_terminator('\0')
                .map(|file| (file.to_owned(), vec![1..=u32::MAX])),
        );
        Ok(Self { files, prefix: branch.prefix, top: branch.top })
    }

    /// The part of `coverage` that lies on changed lines.
    pub fn coverage(&self, coverage: &Coverage) -> Coverage {
        let files = coverage.files().filter_map(|file| {
            let (_, ranges) = self.entry(&file.path)?;
            Some(file.clone().only_lines(|line| ranges.iter().any(|range| range.contains(&line))))
        });
        files.collect()
    }

    /// A warning of the changed files that `coverage` lacks, though it has others of their language.
    /// Only those for whose path `counts` is true are considered.
    pub fn warning(&self, coverage: &Coverage, counts: impl Fn(&str) -> bool) -> Option<Event> {
        let extension = |path: &str| Path::new(path).extension().map(ToOwned::to_owned);
        let languages: std::collections::HashSet<_> =
            coverage.files().map(|file| extension(&file.path)).collect();
        let measured: std::collections::HashSet<_> =
            coverage.files().filter_map(|file| Some(self.entry(&file.path)?.0)).collect();
        let files = self
            .files
            .keys()
            .filter(|path| languages.contains(&extension(path)) && !measured.contains(path));
        let files: Vec<&String> = files.filter(|path| counts(path)).collect();
        let (first, count) = (files.first()?, counted(files.len(), "changed file"));
        Some(Event::warning(format!("no coverage was measured for {count}, such as {first}")))
    }

    /// The changed file that a path in a report stands for.
    fn entry(&self, path: &str) -> Option<(&String, &Vec<RangeInclusive<u32>>)> {
        if let Ok(real) = self.top.join(&self.prefix).join(path).canonicalize() {
            let within = real.strip_prefix(self.top.canonicalize().ok()?).ok()?;
            return self.files.get_key_value(&within.to_string_lossy().replace('\\', "/"));
        }
        // The path is from another machine, or relative to a root that is not known.
        let ends_in = |long: &str, short: &str| {
            long.strip_suffix(short).is_some_and(|it| it.is_empty() || it.ends_with('/'))
        };
        let matches =
            self.files.iter().filter(|(file, _)| ends_in(path, file) || ends_in(file, path));
        matches.max_by_key(|(file, _)| file.len())
    }
}

fn parse(diff: &str) -> BTreeMap<String, Vec<RangeInclusive<u32>>> {
    let (mut files, mut file, mut in_header) = (BTreeMap::<_, Vec<_>>::new(), String::new(), false);
    for line in diff.split('\n') {
        // Past the header, `+++ x` is an added line that starts with two pluses.
        if line.starts_with("diff --git ") {
            in_header = true;
        } else if let Some(name) = line.strip_prefix("+++ ").filter(|_| in_header) {
            let name = name.trim_end_matches('\t');
            let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
            file = quoted.map_or_else(
                || name.to_owned(),
                |name| name.replace("\\\"", "\"").replace("\\t", "\t").replace("\\\\", "\\"),
            );
            in_header = false;
        } else if let Some(range) = line.strip_prefix("@@ ").and_then(added_range) {
            files.entry(file.clone()).or_default().push(range);
        }
    }
    files
}

/// The lines that `-3,2 +3,4 @@` adds, if any.
fn added_range(hunk: &str) -> Option<RangeInclusive<u32>> {
    let added = hunk.split(' ').nth(1)?.strip_prefix('+')?;
    let (first, count) = added.split_once(',').unwrap_or((added, "1"));
    let first: u32 = first.parse().ok()?;
    Some(first..=first.checked_add(count.parse::<u32>().ok()?.checked_sub(1)?)?)
}
