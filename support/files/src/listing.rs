//! Every file of a project with its size and time, to tell which changed between two cycles.
//!
//! A *by-product* is a file that was written while the tests ran, such as a log. It does not count
//! as an edit. The stored text has a line for each file: `+` for a by-product or else `-`, the size
//! and the time in hex, and the path.

use std::fmt::Write;
use std::path::Path;
use std::time::SystemTime;

use crate::DiskTree;
use crate::stamp::{Stamp, nanoseconds};
use crate::walk::list_stamped;

const HEADER: &str = "testrig-files 1";

/// The files of a project just after a run of its tests.
#[derive(Debug)]
pub struct Listing {
    /// Sorted by path.
    files: Vec<(String, Stamp)>,
    /// When the run began, in the unit of a stamp.
    run_start: u64,
}

impl Listing {
    /// Lists the project after a run that began at `run_start`. Our `own` file is left out.
    pub fn take(project: &Path, run_start: SystemTime, own: &Path) -> Self {
        let own = crate::relative(project, own);
        let mut files = list_stamped(project);
        files.retain(|(path, _)| Some(path) != own.as_ref() && !path.contains('\n'));
        let run_start = nanoseconds(run_start);
        Self { files, run_start }
    }

    /// Their slashed paths from the project, sorted.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|(path, _)| path.as_str())
    }

    /// The same files, to be read from `project`.
    pub fn tree(&self, project: &Path) -> DiskTree {
        DiskTree::listed(project, self.paths().map(str::to_owned).collect())
    }

    /// Whether the file was written while the tests ran.
    pub fn is_by_product(&self, path: &str) -> bool {
        self.stamp(path).is_some_and(|stamp| self.is_from_run(stamp))
    }

    /// Whether the file was there before the run.
    pub fn is_input(&self, path: &str) -> bool {
        self.stamp(path).is_some_and(|stamp| !self.is_from_run(stamp))
    }

    /// The size and time of a file.
    pub fn stamp(&self, path: &str) -> Option<Stamp> {
        let at = self.files.binary_search_by(|(other, _)| other.as_str().cmp(path)).ok()?;
        Some(self.files[at].1)
    }

    fn is_from_run(&self, stamp: Stamp) -> bool {
        // A time far ahead comes from another machine's clock.
        const DAY: u64 = 24 * 3600 * 1_000_000_000;
        (self.run_start..self.run_start.saturating_add(DAY)).contains(&stamp.modified)
    }

    /// The listing as text, for [`changes_since`](Self::changes_since).
    pub fn to_text(&self) -> String {
        let mut text = format!("{HEADER}\n");
        for (path, stamp) in &self.files {
            let mark = if self.is_from_run(*stamp) { '+' } else { '-' };
            // Writing to a string cannot fail.
            let _ = writeln!(text, "{mark} {:x} {:x} {path}", stamp.size, stamp.modified);
        }
        text
    }

    /// The files that were added, changed or removed, other than by running the tests.
    pub fn changes_since(&self, earlier: &str) -> Vec<String> {
        let mut lines = earlier.lines();
        if lines.next() != Some(HEADER) {
            return Vec::new();
        }
        let before = lines.filter_map(|line| {
            let mut parts = line.splitn(4, ' ');
            let is_by_product = parts.next()? == "+";
            let mut number = || u64::from_str_radix(parts.next()?, 16).ok();
            let stamp = Stamp { size: number()?, modified: number()? };
            Some((parts.next()?, is_by_product, stamp))
        });
        // Both lists are sorted, so one pass pairs them.
        let mut now = self.files.iter().peekable();
        let mut changed = Vec::new();
        let is_edit = |(_, stamp): &&(String, Stamp)| !self.is_from_run(*stamp);
        for (path, was_by_product, stamp) in before {
            while let Some(added) = now.next_if(|(other, _)| other.as_str() < path) {
                if is_edit(&added) {
                    changed.push(added.0.clone());
                }
            }
            let has_changed = match now.next_if(|(other, _)| other == path) {
                Some(file) => file.1 != stamp && is_edit(&file),
                None => !was_by_product,
            };
            if has_changed {
                changed.push(path.to_owned());
            }
        }
        changed.extend(now.filter(is_edit).map(|(path, _)| path.clone()));
        changed
    }
}
