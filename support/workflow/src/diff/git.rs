//! Asks git which lines a work tree has changed, in a way that no setting or variable can bend.
//!
//! git gives the list of files and the patch. Where it gives no lines, as for a file that it calls
//! binary or was told to assume unchanged, the two versions are decoded and compared here.

use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use similar::TextDiff;
use testrig_files as files;
use testrig_model::{Problem, ProblemKind};

/// In order, and not overlapping.
pub(super) type Ranges = Vec<RangeInclusive<u32>>;

const WHOLE_FILE: RangeInclusive<u32> = 1..=u32::MAX;
const SUBMODULE_MODE: &str = "160000";
/// They point git at another repository or index, or change the shape of a patch.
const VARIABLES: &[&str] = &[
    "GIT_COMMON_DIR",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_WORK_TREE",
];
/// These overrule every setting that changes which files a diff has, or what it looks like.
const DIFF_FLAGS: &str = "diff --no-color --no-ext-diff --no-textconv --no-relative --find-renames \
    --ignore-submodules=none --submodule=short";
const PATCH_FLAGS: &str =
    "--unified=0 --inter-hunk-context=0 --no-prefix --diff-algorithm=myers --indent-heuristic";
/// Past this, a comparison settles for more changed lines than there are.
const COMPARISON_TIME: Duration = Duration::from_secs(5);

/// What a work tree and its submodules have changed. Paths are from its top.
#[derive(Default)]
pub(super) struct Changed {
    pub(super) top: PathBuf,
    pub(super) files: BTreeMap<String, Ranges>,
    /// Submodules that point at another commit and are not checked out.
    pub(super) absent_submodules: Vec<String>,
}

struct Repository<'a> {
    top: PathBuf,
    /// Its folder in the outermost repository.
    prefix: String,
    reference: &'a str,
}

/// What the work tree around `folder` has changed since it branched from `reference`: commits, edits
/// that are not committed, and files that are not tracked. Only `wanted` files are looked at.
pub(super) fn changed_since(
    reference: &str,
    folder: &Path,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<Changed, Problem> {
    let mut repository = Repository { top: folder.to_owned(), prefix: String::new(), reference };
    let base = repository.text(&["merge-base", "--end-of-options", reference, "HEAD"])?;
    let top = repository.text(&["rev-parse", "--show-toplevel"])?;
    repository.top = files::canonical(Path::new(top.trim_end_matches('\n')))
        .map_err(|error| repository.failure(&error.to_string()))?;
    let mut changed = Changed { top: repository.top.clone(), ..Changed::default() };
    repository.add_changes(base.trim(), wanted, &mut changed)?;
    Ok(changed)
}

impl Repository<'_> {
    /// Adds the changes since the commit or tree `base`.
    fn add_changes(
        &self,
        base: &str,
        wanted: &dyn Fn(&str) -> bool,
        changed: &mut Changed,
    ) -> Result<(), Problem> {
        let mut patch = parse_patch(&self.diff(PATCH_FLAGS, base)?);
        for entry in parse_list(&self.diff("--raw --no-abbrev -z", base)?) {
            let path = files::join(&self.prefix, &entry.path);
            if entry.is_submodule {
                self.add_submodule(&entry, wanted, changed)?;
            } else if wanted(&path) {
                let ranges = match patch.remove(&entry.path) {
                    Some(ranges) => ranges,
                    None => self.compare(entry.earlier.as_deref(), &entry.path)?,
                };
                changed.files.insert(path, ranges);
            }
        }
        let mut unwatched = self.unwatched_files()?;
        unwatched.retain(|path| {
            wanted(&files::join(&self.prefix, path)) && self.top.join(path).is_file()
        });
        let objects = if unwatched.is_empty() { HashMap::new() } else { self.objects_in(base)? };
        for path in &unwatched {
            let ranges = self.compare(objects.get(path).map(String::as_str), path)?;
            changed.files.insert(files::join(&self.prefix, path), ranges);
        }
        let untracked = self.text(&["ls-files", "--others", "--exclude-standard", "-z"])?;
        for path in untracked.split_terminator('\0').map(|path| files::join(&self.prefix, path)) {
            if wanted(&path) {
                changed.files.insert(path, vec![WHOLE_FILE]);
            }
        }
        changed.files.retain(|_, ranges| !ranges.is_empty());
        Ok(())
    }

    /// The files that git was told not to look at, and so leaves out of a diff.
    fn unwatched_files(&self) -> Result<Vec<String>, Problem> {
        let mut paths = Vec::new();
        for line in self.text(&["ls-files", "-v", "-z"])?.split_terminator('\0') {
            let Some((tag, path)) = line.split_once(' ') else { continue };
            // A tag in lower case is for `assume-unchanged`, and `S` for `skip-worktree`.
            if tag == "S" || tag.starts_with(char::is_lowercase) {
                paths.push(path.to_owned());
            }
        }
        Ok(paths)
    }

    fn add_submodule(
        &self,
        entry: &Entry,
        wanted: &dyn Fn(&str) -> bool,
        changed: &mut Changed,
    ) -> Result<(), Problem> {
        let inner = Repository {
            top: self.top.join(&entry.path),
            prefix: files::join(&self.prefix, &entry.path),
            reference: self.reference,
        };
        if !inner.top.join(".git").exists() {
            changed.absent_submodules.push(inner.prefix);
            return Ok(());
        }
        let base = match &entry.earlier {
            Some(commit) => commit.clone(),
            // All of a new submodule is compared with the empty tree.
            None => inner.text(&["hash-object", "-t", "tree", "--stdin"])?,
        };
        inner.add_changes(base.trim(), wanted, changed)
    }

    /// The object of each file in a commit.
    fn objects_in(&self, commit: &str) -> Result<HashMap<String, String>, Problem> {
        let listing = self.text(&["ls-tree", "-r", "-z", commit])?;
        let objects = listing.split_terminator('\0').filter_map(|line| {
            let (details, path) = line.split_once('\t')?;
            Some((path.to_owned(), details.rsplit(' ').next()?.to_owned()))
        });
        Ok(objects.collect())
    }

    /// The lines of the file at `path` that an earlier object lacks.
    fn compare(&self, earlier: Option<&str>, path: &str) -> Result<Ranges, Problem> {
        let Some(object) = earlier else { return Ok(vec![WHOLE_FILE]) };
        let before = files::decode(&self.run(&["cat-file", "blob", object])?).replace("\r\n", "\n");
        let now = files::read_text(&self.top.join(path))
            .map_err(|error| self.failure(&format!("{path} cannot be read: {error}")))?;
        let diff = TextDiff::configure().timeout(COMPARISON_TIME).diff_lines(&before, &now);
        let edits = diff.ops().iter().filter(|edit| edit.tag() != similar::DiffTag::Equal);
        let added = edits.map(similar::DiffOp::new_range).filter(|range| !range.is_empty());
        Ok(added.map(|range| range.start as u32 + 1..=range.end as u32).collect())
    }

    fn diff(&self, flags: &str, base: &str) -> Result<String, Problem> {
        let flags = DIFF_FLAGS.split(' ').chain(flags.split(' '));
        self.text(&flags.chain([base, "--"]).collect::<Vec<_>>())
    }

    fn text(&self, arguments: &[&str]) -> Result<String, Problem> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).into_owned())
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>, Problem> {
        let mut git = Command::new("git");
        git.args(["-c", "core.quotePath=false", "-c", "core.fsmonitor=false"]);
        git.args(arguments).current_dir(&self.top).stdin(Stdio::null());
        for name in VARIABLES {
            git.env_remove(name);
        }
        let output =
            git.output().map_err(|error| self.failure(&format!("git could not start: {error}")))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(self.failure(complaint.lines().next().unwrap_or("no commit in common")));
        }
        Ok(output.stdout)
    }

    fn failure(&self, cause: &str) -> Problem {
        let place = match self.prefix.as_str() {
            "" => String::new(),
            submodule => format!(" in {submodule}"),
        };
        let message = format!("cannot compare with `{}`{place}: {cause}", self.reference);
        Problem::new(ProblemKind::Unreadable, message).with_hint(
            "name a commit that this clone has; a shallow clone needs its history fetched",
        )
    }
}

/// A file that was added, changed or renamed.
struct Entry {
    path: String,
    is_submodule: bool,
    /// Its object in the base, if it was there and of the same kind.
    earlier: Option<String>,
}

/// Reads `:MODE MODE OBJECT OBJECT STATUS`, each followed by a path, or by two for a rename.
fn parse_list(list: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut fields = list.split_terminator('\0');
    while let Some(details) = fields.next() {
        let details: Vec<&str> = details.trim_start_matches(':').split(' ').collect();
        let [_, mode, object, _, status] = details[..] else { continue };
        if status.starts_with(['R', 'C']) {
            // Pass over the old path of a rename or a copy.
            fields.next();
        }
        let Some(path) = fields.next() else { break };
        // Deleted files and links have no lines of their own.
        if mode.starts_with("100") || mode == SUBMODULE_MODE {
            entries.push(Entry {
                path: path.to_owned(),
                is_submodule: mode == SUBMODULE_MODE,
                earlier: (!status.starts_with(['A', 'T', 'U'])).then(|| object.to_owned()),
            });
        }
    }
    entries
}

/// The added lines of each file that has hunks. A name that git had to quote matches no file, which
/// is then compared without the patch.
fn parse_patch(patch: &str) -> HashMap<String, Ranges> {
    let mut files: HashMap<String, Ranges> = HashMap::new();
    let mut file = "";
    let mut in_header = false;
    for line in patch.split('\n') {
        // Past the header, `+++ x` is an added line that starts with two pluses.
        if line.starts_with("diff --git ") {
            in_header = true;
        } else if let Some(name) = line.strip_prefix("+++ ").filter(|_| in_header) {
            file = name.trim_end_matches('\t');
            in_header = false;
        } else if let Some(hunk) = line.strip_prefix("@@ ") {
            files.entry(file.to_owned()).or_default().extend(added_range(hunk));
        }
    }
    files
}

/// The lines that `-3,2 +3,4 @@` adds, if any.
fn added_range(hunk: &str) -> Option<RangeInclusive<u32>> {
    let added = hunk.split(' ').nth(1)?.strip_prefix('+')?;
    let (first, count) = added.split_once(',').unwrap_or((added, "1"));
    let first: u32 = first.parse().ok()?;
    let count: u32 = count.parse().ok()?;
    Some(first..=first.checked_add(count.checked_sub(1)?)?)
}
