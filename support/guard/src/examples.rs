//! Tests that live in comments: Rust's doc tests and Python's doctests.
//!
//! A Rust example runs from one fence to the next. A Python example runs from `>>>` to the next
//! one, a blank line or the end of the docstring.

use crate::tokens;

/// Whether `new` holds all of `old`, and is run in the same way: the first line has `ignore` and
/// the like.
pub(super) fn keeps(path: &str, old: &str, new: &str) -> bool {
    new.lines().next() == old.lines().next() && tokens::contains(path, new, old)
}

/// The text of each example in a file, with the line that it starts on.
pub(super) fn examples(path: &str, text: &str) -> Vec<(u32, String)> {
    let is_rust = !path.ends_with(".py") && !path.ends_with(".txt") && !path.ends_with(".rst");
    let mut found = Vec::<(u32, String)>::new();
    let mut is_inside = false;
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim().trim_start_matches("///").trim_start_matches("//!").trim();
        let starts =
            if is_rust { line.starts_with("```") && !is_inside } else { line.starts_with(">>>") };
        let ends = if is_rust {
            line.starts_with("```") && is_inside
        } else {
            line.is_empty() || line.starts_with("\"\"\"") || line.starts_with("'''")
        };
        if starts {
            found.push((number, String::new()));
        }
        is_inside = (is_inside || starts) && !ends;
        if is_inside && let Some((_, example)) = found.last_mut() {
            example.extend([line, "\n"]);
        }
    }
    found
}
