//! The files of a commit, read without touching the work tree or the index.
//!
//! git says which files differ from the disk. Only those are read from git, and only when they are
//! asked for; all others are read from the disk.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::{Content, DiskTree, FileTree, sha256};

/// A git command for the repository around `folder`, which writes nothing and asks nothing.
pub fn git_command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "--no-replace-objects"]).current_dir(folder);
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    git
}

/// What a command of [`git_command`] printed.
///
/// # Errors
///
/// If git could not start, or failed. The error has the first line of its complaint.
pub fn git_output(started: io::Result<Child>) -> io::Result<String> {
    let cannot_start = |error| io::Error::other(format!("git could not start: {error}"));
    let output = started.map_err(cannot_start)?.wait_with_output()?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(complaint.lines().next().unwrap_or("git failed").to_owned()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The part of a commit that lies under the root of a [`DiskTree`].
#[derive(Debug)]
pub struct GitTree<'a> {
    disk: &'a DiskTree,
    commit: String,
    paths: Vec<String>,
    /// Its files that may differ from the disk.
    changed: HashSet<String>,
    objects: RefCell<Option<Objects>>,
    read: RefCell<HashMap<String, Content>>,
}

impl<'a> GitTree<'a> {
    /// The files that the commit with this id has.
    ///
    /// # Errors
    ///
    /// If git is missing, or the repository does not have the commit.
    pub fn of(commit: &str, disk: &'a DiskTree) -> io::Result<Self> {
        // `git diff` would refresh the index. This lists files whose times alone changed, too.
        let differences = git_command(disk.root())
            .args(["diff-index", "--name-status", "--no-renames", "--relative", "-z"])
            .args(["--ignore-submodules=all", "--end-of-options", commit, "--"])
            .spawn();
        let tracked = git_output(git_command(disk.root()).args(["ls-files", "-v", "-z"]).spawn());
        let differences = git_output(differences)?;
        let tracked = tracked?;

        let mut paths = Vec::new();
        let mut changed = HashSet::new();
        for entry in tracked.split_terminator('\0') {
            let Some((flag, path)) = entry.split_once(' ') else { continue };
            // A sparse checkout leaves these out on purpose.
            if flag.eq_ignore_ascii_case("S") && !disk.has(path) {
                continue;
            }
            paths.push(path);
            // git can be told not to look at a file, which must not hide an edit to it.
            if flag != "H" {
                changed.insert(path.to_owned());
            }
        }
        // So far these are the index's files. The differences lead back from them to the commit's.
        let mut added = HashSet::new();
        let mut fields = differences.split_terminator('\0');
        while let (Some(status), Some(path)) = (fields.next(), fields.next()) {
            if status == "A" {
                added.insert(path);
                changed.remove(path);
            } else {
                paths.push(path);
                changed.insert(path.to_owned());
            }
        }
        paths.sort();
        paths.dedup();
        paths.retain(|path| !added.contains(path));
        // A link to a folder, or a submodule, is no file here.
        paths.retain(|path| disk.has(path) || !disk.root().join(path).is_dir());
        Ok(Self {
            disk,
            commit: commit.to_owned(),
            paths: paths.into_iter().map(str::to_owned).collect(),
            changed,
            objects: RefCell::default(),
            read: RefCell::default(),
        })
    }

    fn has(&self, path: &str) -> bool {
        self.paths.binary_search_by(|other| other.as_str().cmp(path)).is_ok()
    }

    fn read_from_git(&self, path: &str) -> io::Result<Content> {
        let mut objects = self.objects.borrow_mut();
        let objects = match &mut *objects {
            Some(objects) => objects,
            None => objects.insert(Objects::start(self.disk.root())?),
        };
        objects.read(&format!("{}:./{path}", self.commit))
    }
}

impl FileTree for GitTree<'_> {
    fn paths(&self) -> Vec<&str> {
        self.paths.iter().map(String::as_str).collect()
    }

    fn content(&self, path: &str) -> Option<Content> {
        if !self.changed.contains(path) {
            let is_known = self.has(path) || path.starts_with("..");
            return self.disk.content(path).filter(|_| is_known);
        }
        let mut read = self.read.borrow_mut();
        let content = read.entry(path.to_owned()).or_insert_with(|| {
            // What cannot be read is the same as nothing else, so it never passes for unchanged.
            let unknown = |error: io::Error| Content::Hash(sha256([error.to_string()]));
            self.read_from_git(path).unwrap_or_else(unknown)
        });
        Some(content.clone())
    }

    fn is_as_on_disk(&self, path: &str) -> bool {
        !self.changed.contains(path) && self.has(path)
    }

    fn paths_in(&self, folder: &str) -> Vec<String> {
        if folder.starts_with("..") {
            return self.disk.paths_in(folder);
        }
        self.paths.iter().filter(|path| crate::within(folder, path).is_some()).cloned().collect()
    }
}

/// One `git cat-file` that answers for any number of files.
#[derive(Debug)]
struct Objects {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    fn start(folder: &Path) -> io::Result<Self> {
        let mut git = git_command(folder);
        git.args(["cat-file", "--batch", "--follow-symlinks"]);
        let mut child = git.stdin(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, answers: BufReader::new(answers) })
    }

    fn read(&mut self, name: &str) -> io::Result<Content> {
        if name.contains('\n') {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let questions = self.child.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        questions.write_all(format!("{name}\n").as_bytes())?;
        // The header ends in the size of what follows, or in `missing`.
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let size = header.split_whitespace().last().and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| io::Error::other(header.trim().to_owned()))?;
        let content = Content::read(&mut self.answers, size)?;
        self.answers.skip_until(b'\n')?;
        Ok(content)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends. There is nobody to tell if that fails.
        let _ = self.child.wait();
    }
}
