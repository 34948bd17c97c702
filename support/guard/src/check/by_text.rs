//! Checks what has no syntax tree: data, examples in comments, and other languages.

use std::collections::BTreeSet;

use testrig_files as files;

use super::declarations::declarations;
use super::{Check, Finding};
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
        red: Option<(&RedTest, Option<u32>)>,
        is_example: bool,
        did_not_build: bool,
    ) -> Option<Finding> {
        let deleted = |detail| Some(Finding::Change(ChangeKind::Deleted, detail));
        let Some(new_text) = self.new.form(file) else { return deleted(format!("{file} is gone")) };
        let old_text = self.old.form(file)?;
        let line = match red {
            _ if is_test_data(file) => self.has_other_data(file).then_some(1),
            _ if is_example => {
                let line = red.and_then(|(_, line)| line).filter(|_| !file.ends_with(".py"));
                let old = examples::examples(file, &old_text);
                let new = examples::examples(file, &new_text);
                let mut old =
                    old.iter().filter(|(start, _)| line.is_none_or(|line| line == *start));
                let is_kept =
                    |old: &str| new.iter().any(|(_, new)| examples::keeps(file, old, new));
                old.find(|(_, example)| !is_kept(example)).map(|(start, _)| *start as usize)
            }
            _ if did_not_build => {
                (!tokens::keeps_asserted_values(file, &old_text, &new_text)).then_some(1)
            }
            Some((test, _))
                if let Some((_, old)) = tokens::block(&old_text, &test.name)
                    .filter(|(_, block)| block.lines().count() > 1) =>
            {
                let Some((start, new)) = tokens::block(&new_text, &test.name) else {
                    return deleted(format!("it is gone from {file}"));
                };
                tokens::weakening(file, old, new).map(|line| start + line)
            }
            _ => tokens::weakening(file, &old_text, &new_text),
        };
        let detail = line.map(|line| format!("the test was changed ({file}:{line})"));
        let changed = detail.map(|detail| Finding::Change(ChangeKind::Changed, detail));
        changed.or_else(|| self.changed_data(file, || words(&old_text).collect()))
    }

    /// `names` gives all that a test in `file` mentions.
    pub(super) fn changed_data<'n>(
        &self,
        file: &str,
        names: impl FnOnce() -> BTreeSet<&'n str>,
    ) -> Option<Finding> {
        let mut changed: Vec<&str> =
            self.differing().iter().map(String::as_str).filter(|it| is_test_data(it)).collect();
        if changed.is_empty() {
            return None;
        }
        changed.sort_unstable();
        let names = names();
        let text = self.old.text(file).unwrap_or_default();
        let data = changed
            .into_iter()
            .find(|data| is_used(data, file, &text, &names) && self.has_other_data(data))?;
        Some(Finding::Change(ChangeKind::Changed, format!("{data}, which it reads, was changed")))
    }

    fn has_other_data(&self, file: &str) -> bool {
        self.differing().contains(file)
            && match (self.old.text(file), self.new.text(file)) {
                (Some(old), Some(new)) => data::differs(file, &old, &new),
                _ => true,
            }
    }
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
        declarations(outline, Some((red, *line))).into_iter().any(|test| {
            let mut names = Side { files: &files, file, test }.closure().names;
            names.insert(test.name());
            is_used(data, file, &text, &names)
        })
    })
}
