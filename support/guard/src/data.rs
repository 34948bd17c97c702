//! Compares files of test data.

use serde_json::Value;
use testrig_files as files;

/// Whether `new` no longer holds all that `old` did.
pub(super) fn differs(path: &str, old: &str, new: &str) -> bool {
    let is_table = files::stem(path).contains("cases");
    if let (Ok(old), Ok(new)) =
        (serde_json::from_str::<Value>(old), serde_json::from_str::<Value>(new))
    {
        return match (old.as_array(), new.as_array()) {
            (Some(old), Some(new)) if is_table => old.iter().any(|row| !new.contains(row)),
            _ => old != new,
        };
    }
    // A file of jest snapshots gains an entry with each new test.
    let separator = if old.contains("\nexports[") { "\nexports[" } else { "\n" };
    if is_table || separator != "\n" {
        return old.split(separator).any(|entry| {
            new.split(separator).all(|new_entry| new_entry.trim_end() != entry.trim_end())
                && !entry.is_empty()
        });
    }
    old.trim_end() != new.trim_end()
}
