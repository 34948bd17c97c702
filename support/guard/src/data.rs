//! Compares files of test data. They are compared as bytes, since a test may be about line ends.
//! Only a file of several entries may gain more: one of snapshots, or one with `cases` in its name.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use testrig_files as files;

/// What starts each entry in a file of snapshots: jest's and vitest's, and syrupy's.
const ENTRY_MARKS: &[&str] = &["\nexports[", "\n# name: "];

/// Whether `new` no longer holds all that `old` did.
pub(super) fn differs(path: &str, old: &str, new: &str) -> bool {
    if old == new {
        return false;
    }
    if let Some(entries) = changed_snapshots(old, new) {
        return !entries.is_empty();
    }
    if !files::stem(path).contains("cases") {
        return true;
    }
    let rows = |text: &str| match serde_json::from_str::<Value>(text) {
        Ok(Value::Array(rows)) => rows.iter().map(Value::to_string).collect::<HashSet<_>>(),
        Ok(other) => HashSet::from([other.to_string()]),
        Err(_) => text.lines().map(str::to_owned).collect(),
    };
    !rows(old).is_subset(&rows(new))
}

/// The first line of each snapshot that changed or went; `None` if this is no file of snapshots.
pub(super) fn changed_snapshots<'a>(old: &'a str, new: &str) -> Option<Vec<&'a str>> {
    let mark = ENTRY_MARKS.iter().find(|mark| old.contains(**mark))?;
    // Where two entries have one title, the later is the one that counts.
    let now: HashMap<&str, &str> =
        new.split(mark).map(|entry| (title_of(entry), entry.trim_end())).collect();
    let mut changed = Vec::new();
    for entry in old.split(mark).skip(1) {
        let title = title_of(entry);
        if now.get(title) != Some(&entry.trim_end()) {
            changed.push(title);
        }
    }
    Some(changed)
}

fn title_of(entry: &str) -> &str {
    entry.split(['\n', ']']).next().unwrap_or(entry)
}
