//! Checks a red subject that has no outline: data, examples in comments, and other languages.
//!
//! It also finds the changed data that a test may read, which applies to tests with an outline too.

use std::collections::BTreeSet;

use testrig_files as files;

use super::declarations::{RedInFile, declarations};
use super::{Check, RedFinding};
use crate::comparison::Side;
use crate::conventions::{is_test_data, words};
use crate::finding::ChangeKind;
use crate::red_tests::RedTest;
use crate::related::{Relations, data_names};
use crate::sources::Sources;
use crate::{data, examples, tokens};

impl Check<'_, '_> {
    pub(super) fn by_text(
        &self,
        file: &str,
        red: Option<RedInFile<'_>>,
        is_example: bool,
        did_not_build: bool,
    ) -> Option<RedFinding> {
        let deleted = |detail| Some(RedFinding::Change(ChangeKind::Deleted, detail));
        let Some(new_text) = self.new.canonical(file) else {
            return deleted(format!("{file} is gone"));
        };
        let old_text = self.old.canonical(file)?;
        let changed_line = if is_test_data(file) {
            self.has_other_data(file).then_some(1)
        } else if is_example {
            changed_example(file, &old_text, &new_text, red.and_then(|red| red.line))
        } else if did_not_build {
            (!tokens::keeps_asserted_values(file, &old_text, &new_text)).then_some(1)
        } else if let Some(red) = red
            && let Some((_, old_block)) = tokens::block(&old_text, &red.test.name)
            && old_block.lines().count() > 1
        {
            // The test has a block of its own, so the rest of its file is free to change.
            let Some((start, new_block)) = tokens::block(&new_text, &red.test.name) else {
                return deleted(format!("it is gone from {file}"));
            };
            tokens::weakening(file, old_block, new_block).map(|line| start + line)
        } else {
            tokens::weakening(file, &old_text, &new_text)
        };
        let Some(line) = changed_line else {
            return self.changed_data(file, || words(&old_text).collect());
        };
        Some(RedFinding::Change(
            ChangeKind::Changed,
            format!("the test was changed ({file}:{line})"),
        ))
    }

    /// `names` gives all that a test in `file` mentions.
    pub(super) fn changed_data<'n>(
        &self,
        file: &str,
        names: impl FnOnce() -> BTreeSet<&'n str>,
    ) -> Option<RedFinding> {
        let mut changed: Vec<&str> =
            self.differing().iter().map(String::as_str).filter(|path| is_test_data(path)).collect();
        if changed.is_empty() {
            return None;
        }
        changed.sort_unstable();
        let names = names();
        let text = self.old.text(file).unwrap_or_default();
        let data = changed
            .into_iter()
            .find(|data| is_used(data, file, &text, &names) && self.has_other_data(data))?;
        Some(RedFinding::Change(
            ChangeKind::Changed,
            format!("{data}, which it reads, was changed"),
        ))
    }

    fn has_other_data(&self, file: &str) -> bool {
        self.differing().contains(file)
            && match (self.old.text(file), self.new.text(file)) {
                (Some(old), Some(new)) => data::differs(file, &old, &new),
                _ => true,
            }
    }
}

/// The line of the first red example that `new` no longer has.
fn changed_example(file: &str, old: &str, new: &str, red_line: Option<u32>) -> Option<usize> {
    // A Rust doc test is one example, at its line. A Python doctest is a whole docstring.
    let red_line = if file.ends_with(".py") { None } else { red_line };
    let new_examples = examples::examples(file, new);
    for (start, example) in examples::examples(file, old) {
        let is_red = red_line.is_none_or(|line| line == start);
        if is_red && !new_examples.iter().any(|(_, new)| examples::keeps(file, &example, new)) {
            return Some(start as usize);
        }
    }
    None
}
/// Whether a test that mentions `names`, in a file with this path and text, may read `data`.
fn is_used(data: &str, file: &str, text: &str, names: &BTreeSet<&str>) -> bool {
    // A file that another test names is not one of a folder that this one reads whole.
    let is_anothers = !names.contains(files::stem(data)) && text.contains(files::file_name(data));
    !is_anothers && data_names(data).any(|name| names.contains(name) || name == files::stem(file))
}

/// Whether a red test, as it now is, may read `data`.
pub(crate) fn reads<'a>(red: &RedTest, data: &str, sources: &'a Sources<'a>) -> bool {
    let relations = Relations::new(sources, |file| sources.is_helper(file));
    red.places.iter().any(|(file, line)| {
        let text = sources.text(file).unwrap_or_default();
        let files = relations.reachable(file);
        let Some(outline) = files.get(file) else {
            return is_used(data, file, &text, &words(&text).collect());
        };
        declarations(outline, Some(RedInFile { test: red, line: *line })).into_iter().any(|test| {
            let mut names = Side { files: &files, file, test }.closure().names;
            names.insert(test.name());
            is_used(data, file, &text, &names)
        })
    })
}
