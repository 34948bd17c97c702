//! Which commit is checked out, and whether the work has moved to other history.
//!
//! A commit, an amend or a new branch is the same work, and must not move the baseline: an agent
//! could hide a deletion in it. A checkout or a pull brings in other people's changes, which must
//! not be held against the agent. git's reflog tells them apart.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use testrig_files::{git_command, git_folder, git_output};

/// How far back the reflog is read.
const MAX_ENTRIES: &str = "--max-count=1000";

fn git(project: &Path, arguments: &[&str]) -> io::Result<String> {
    git_output(git_command(project).args(arguments).spawn())
}

/// The commit that is checked out. `None` outside git, and where no commit has the project yet.
pub(super) fn head(project: &Path) -> io::Result<Option<String>> {
    let Some((top, _)) = git_folder(project) else { return Ok(None) };
    // With these flags, a name that does not exist yet gives no line, where it would be an error.
    let mut names = vec!["HEAD"];
    if top != project {
        // The project's folder in that commit.
        names.push("HEAD:./");
    }
    let output = git(project, &[&["rev-parse", "--revs-only"], &names[..]].concat())?;
    if output.lines().count() != names.len() {
        return Ok(None);
    }
    Ok(output.lines().next().map(str::to_owned))
}

/// The commit of other history that the work has moved to since `last` was checked out, if it has.
pub(super) fn other_history(
    project: &Path,
    last: Option<&str>,
    now: Option<&str>,
) -> Option<String> {
    let last = last?;
    let now = now?;
    if last == now {
        return None;
    }
    // Without a reflog there are no entries, and the fallback below decides.
    let log =
        git(project, &["log", "--walk-reflogs", MAX_ENTRIES, "--format=%H %gs", "HEAD", "--"]);
    let log = log.unwrap_or_default();
    let entries: Vec<(&str, &str)> = log.lines().filter_map(|line| line.split_once(' ')).collect();
    match entries.iter().position(|(commit, _)| *commit == last) {
        Some(start) => moved_to(last, entries[..start].iter().rev().copied()),
        None => {
            let is_ancestor = git(project, &["merge-base", "--is-ancestor", last, now]).is_ok();
            if is_ancestor { None } else { Some(now.to_owned()) }
        }
    }
}

/// Replays the reflog. `own` gathers the commits of this work. `target` is where a checkout or a
/// pull arrived, until the work returns to a commit of its own.
///
/// `entries` are the reflog's commits and messages since `last`, the oldest first.
fn moved_to<'a>(
    last: &'a str,
    entries: impl Iterator<Item = (&'a str, &'a str)>,
) -> Option<String> {
    let mut own = HashSet::from([last]);
    let mut target = None;
    for (commit, message) in entries {
        let (action, subject) = message.split_once(": ").unwrap_or((message, ""));
        let is_pull = action.starts_with("pull") || action.starts_with("merge origin/");
        let arrives = action == "checkout"
            || action.ends_with("(start)")
            || (is_pull && subject == "Fast-forward");
        if own.contains(commit) {
            target = None;
        } else if arrives && !subject.starts_with("checkout HEAD") {
            target = Some(commit.to_owned());
        } else if is_pull && subject.starts_with("Merge made") {
            // The merge holds our own commits too, so the baseline is the side that came in.
            target = Some(format!("{commit}^2"));
        } else if target.is_none() {
            own.insert(commit);
        }
    }
    target
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(entries: &[(&'static str, &'static str)]) -> Option<String> {
        moved_to("a", entries.iter().copied())
    }

    #[test]
    fn commits_and_branches_of_the_same_work_move_nothing() {
        let on_a_branch = [("b", "commit: x"), ("c", "commit (amend): x")];
        assert_eq!(target(&on_a_branch), None);
        let away_and_back =
            [("b", "commit: x"), ("m", "checkout: moving"), ("b", "checkout: moving")];
        assert_eq!(target(&away_and_back), None);
        assert_eq!(
            target(&[("z", "rebase (start): checkout HEAD~2"), ("y", "rebase (pick): x")]),
            None
        );
    }

    #[test]
    fn a_checkout_or_a_pull_moves_to_where_it_arrived() {
        assert_eq!(target(&[("m", "checkout: moving"), ("n", "commit: x")]).as_deref(), Some("m"));
        assert_eq!(target(&[("m", "pull: Fast-forward")]).as_deref(), Some("m"));
        let rebase = [("m", "pull --rebase (start): checkout m"), ("n", "pull --rebase (pick): x")];
        assert_eq!(target(&rebase).as_deref(), Some("m"));
        assert_eq!(
            target(&[("m", "pull: Merge made by the 'ort' strategy.")]).as_deref(),
            Some("m^2")
        );
    }
}
