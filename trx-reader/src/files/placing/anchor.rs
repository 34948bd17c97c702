//! Finds a report's *anchor*: the folder here that its paths start at.
//!
//! One file in common, such as `src/index.js`, shows little. So a sample of the report's files
//! votes, and the anchor is the folder under which the most of them are found. The folders near the
//! report are tried first, since trying the others means listing the whole checkout.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;

use crate::files::checkout::{Checkout, MAX_CANDIDATES, ends_of, is_file, singled_out};
use crate::paths::{is_absolute, join, within};

/// How many of a report's files vote, and how many of those propose anchors near the report.
const VOTERS: usize = 24;
const PROPOSERS: usize = 4;

/// The paths that start with `prefix` in the report start at `folder` here. For relative paths the
/// prefix is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Anchor {
    pub(super) prefix: String,
    pub(super) folder: String,
}

/// How the vote came out.
pub(super) enum Vote {
    /// The report lies in the project that its files are found in.
    Own(Anchor),
    /// They are found at the root, or in one place elsewhere.
    Elsewhere(Anchor),
    /// They are found in several places alike.
    Tied(Vec<Anchor>),
    None,
}

/// What the search needs to know of the report.
pub(super) struct AnchorSearch<'a> {
    pub(super) checkout: &'a Checkout,
    pub(super) near_folders: &'a [String],
    pub(super) report_name: &'a str,
    /// Other reports are merged with it, and could be taken for reports of the same files.
    pub(super) is_one_of_many: bool,
}

/// Better anchors are greater: more files found, and then less of their paths ignored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    found: usize,
    prefix_length: Reverse<usize>,
}

impl Anchor {
    pub(super) fn apply(&self, path: &str) -> Option<String> {
        Some(join(&self.folder, within(path, &self.prefix)?))
    }

    /// Whether the file is found here. One that is also still at its own path must be equal to it.
    pub(super) fn finds(&self, path: &str) -> bool {
        let Some(here) = self.apply(path).filter(|here| is_file(here)) else { return false };
        !is_file(path) || have_same_bytes(path, &here)
    }
}

impl AnchorSearch<'_> {
    /// Each file comes as the paths that it may have. They are all relative, or all absolute.
    pub(super) fn vote(&self, files: &[&[String]]) -> Vote {
        let voters: Vec<&[String]> =
            files.iter().copied().step_by(files.len().div_ceil(VOTERS).max(1)).collect();
        let near = self.best_near(&voters);
        if let Some((anchor, Score { found, .. })) = &near {
            let is_in_project =
                anchor.folder != self.checkout.root && anchor.folder != self.checkout.top;
            if is_in_project && 2 * found > voters.len() {
                return Vote::Own(anchor.clone());
            } else if *found == voters.len() && !self.is_one_of_many {
                return Vote::Elsewhere(anchor.clone());
            }
        }

        let mut scored = Vec::from_iter(near.clone());
        for anchor in self.proposed_by_index(&voters) {
            let is_scored = near.as_ref().is_some_and(|(nearest, _)| *nearest == anchor);
            if !is_scored
                && let Some(score) = score_of(&anchor, &voters)
                && 2 * score.found > voters.len()
            {
                scored.push((anchor, score));
            }
        }
        let mut tied = self.best_of(scored);
        match (near, tied.len()) {
            (Some((anchor, _)), _) if tied.contains(&anchor) => Vote::Elsewhere(anchor),
            (_, 0) => Vote::None,
            (_, 1) => Vote::Elsewhere(tied.remove(0)),
            _ => Vote::Tied(tied),
        }
    }

    /// The anchors with the best score, or the one of them whose folder the report's path names.
    fn best_of(&self, mut scored: Vec<(Anchor, Score)>) -> Vec<Anchor> {
        let best = scored.iter().map(|(_, score)| *score).max();
        scored.retain(|(_, score)| Some(*score) == best);
        let mut tied: Vec<Anchor> = scored.into_iter().map(|(anchor, _)| anchor).collect();
        let folders = tied.iter().map(|anchor| anchor.folder.as_str()).collect();
        if let Some(folder) = singled_out(folders, self.report_name).map(str::to_owned) {
            tied.retain(|anchor| anchor.folder == folder);
        }
        tied
    }

    /// Of equally good anchors near the report, the nearest.
    fn best_near(&self, voters: &[&[String]]) -> Option<(Anchor, Score)> {
        let proposers = voters.iter().step_by(voters.len().div_ceil(PROPOSERS).max(1));
        let paths: Vec<&String> = proposers.copied().flatten().collect();
        let mut best: Option<(Anchor, Score)> = None;
        for folder in self.near_folders {
            let mut prefixes = BTreeSet::new();
            for path in &paths {
                let longest = splits_of(path).find(|(_, end)| is_file(&join(folder, end)));
                if let Some((prefix, _)) = longest {
                    prefixes.insert(prefix);
                }
            }
            let mut scored = Vec::new();
            for prefix in prefixes {
                let anchor = Anchor { prefix: prefix.to_owned(), folder: folder.clone() };
                if let Some(score) = score_of(&anchor, voters) {
                    scored.push((anchor, score));
                }
            }
            let Some((anchor, score)) = scored.iter().max_by_key(|(_, score)| *score) else {
                continue;
            };
            // If `/ci/web/` and `/ci/admin/` fit equally well, neither is shown to be this folder.
            let has_rival = scored.iter().any(|(other, other_score)| {
                other_score.found == score.found && !other.prefix.starts_with(&anchor.prefix)
            });
            if has_rival {
                return None;
            } else if best.as_ref().is_none_or(|(_, best)| score > best) {
                best = Some((anchor.clone(), *score));
            }
        }
        best
    }

    /// The places of the voters that have the fewest namesakes in the checkout.
    fn proposed_by_index(&self, voters: &[&[String]]) -> BTreeSet<Anchor> {
        let mut matches = Vec::new();
        for path in voters.iter().copied().flatten() {
            // One file from another machine that shares only its name may be any project's.
            let mut splits = splits_of(path)
                .filter(|(prefix, end)| prefix.is_empty() || end.contains('/') || voters.len() > 1)
                .map(|(prefix, end)| (prefix, end, self.checkout.ending_with(end)));
            matches.extend(splits.find(|(_, _, matching)| !matching.is_empty()));
        }
        matches.sort_by_key(|(_, _, matching)| matching.len());
        let mut anchors = BTreeSet::new();
        for (prefix, end, matching) in matches.into_iter().take(PROPOSERS) {
            // A few of very many are enough to show a tie.
            let limit = if matching.len() > MAX_CANDIDATES { 2 } else { MAX_CANDIDATES };
            for file in matching.iter().take(limit) {
                let folder = file.strip_suffix(end).unwrap_or(file).trim_end_matches('/');
                anchors.insert(Anchor { prefix: prefix.to_owned(), folder: folder.to_owned() });
            }
        }
        anchors
    }
}

/// The ways to cut a path into a prefix that means nothing here and an end that does.
fn splits_of(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let ways = if is_absolute(path) { usize::MAX } else { 1 };
    ends_of(path).take(ways).map(|end| (&path[..path.len() - end.len()], end))
}

/// `None` if the anchor finds too few files to be believed.
fn score_of(anchor: &Anchor, voters: &[&[String]]) -> Option<Score> {
    let count = |test: &dyn Fn(&String) -> bool| {
        voters.iter().filter(|paths| paths.iter().any(test)).count()
    };
    let found = count(&|path| anchor.finds(path));
    // Paths from another machine may also be those of its libraries, under other prefixes.
    let under_prefix = count(&|path| within(path, &anchor.prefix).is_some());
    let is_believed = if anchor.prefix.is_empty() { found > 0 } else { 2 * found > under_prefix };
    is_believed.then_some(Score { found, prefix_length: Reverse(anchor.prefix.len()) })
}

/// A file that cannot be read is not shown to be the same as another.
fn have_same_bytes(one: &str, other: &str) -> bool {
    let size = |path| fs::metadata(path).ok().map(|metadata| metadata.len());
    size(one) == size(other)
        && matches!((fs::read(one), fs::read(other)), (Ok(one), Ok(other)) if one == other)
}
