//! Finds the folders that a workspace's globs name.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::{Tree, is_generated, tidy};

/// The folders that `globs` match from `base`, sorted. A glob that starts with `!` takes folders
/// away, and one that is not valid matches nothing: the workspace's own tool reports it.
pub fn matching_folders<G: AsRef<str>>(base: &Path, globs: &[G]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut unwanted = Vec::new();
    for glob in globs {
        match glob.as_ref().strip_prefix('!') {
            Some(negated) => unwanted.extend(matcher(negated.trim_start_matches("./"))),
            None => found.extend(expand(base, glob.as_ref())),
        }
    }
    found.retain(|folder| {
        let within = folder.strip_prefix(base).unwrap_or(folder);
        // `**/test/**` takes away `test` itself too.
        !unwanted.iter().any(|glob| glob.is_match(within) || glob.is_match(within.join("")))
    });
    found.sort();
    found.dedup();
    found
}

/// Goes down one part at a time, so that `packages/*` reads one folder and not all below it.
fn expand(base: &Path, glob: &str) -> Vec<PathBuf> {
    let mut folders = vec![base.to_owned()];
    for part in glob.split('/').filter(|part| !part.is_empty()) {
        folders = folders.iter().flat_map(|folder| step_down(folder, part)).collect();
    }
    folders
}

fn step_down(folder: &Path, part: &str) -> Vec<PathBuf> {
    let literal = tidy(&folder.join(part));
    if literal.is_dir() {
        return vec![literal];
    }
    if part == "**" {
        let below = Tree::of(folder).folders.into_iter().map(|path| folder.join(path));
        return below.chain([folder.to_owned()]).collect();
    }
    let Some(matcher) = matcher(part) else { return Vec::new() };
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| matcher.is_match(entry.file_name()));
    matching.map(|entry| entry.path()).filter(|path| path.is_dir() && !is_generated(path)).collect()
}

fn matcher(glob: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(glob.trim_end_matches('/')).literal_separator(true).build();
    glob.ok().map(|glob| glob.compile_matcher())
}
