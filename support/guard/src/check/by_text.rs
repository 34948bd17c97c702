//! Checks what has no syntax tree: data, examples in comments, and other languages.

use std::collections::BTreeSet;

use testrig_files as files;

use super::{Check, Finding};
use crate::baseline::RedTest;
use crate::conventions::{is_test_data, words};
use crate::sources::data_names;
use crate::{data, examples, tokens};

impl Check<'_, '_> {
    pub(super) fn by_text(
        &self,
        file: &str,
        red: Option<(&RedTest, Option<u32>)>,
        is_example: bool,
        may_repair: bool,
    ) -> Option<Finding> {
        let old_text = self.old_text(file)?;
        let Some(new_text) = self.sources.text(file) else {
            return Some(Finding::Deleted(format!("{file} is gone")));
        };
        let line = match red {
            _ if is_test_data(file) => data::differs(file, old_text, &new_text).then_some(1),
            _ if is_example => {
                let line = red.and_then(|(_, line)| line).filter(|_| !file.ends_with(".py"));
                let old = examples::examples(file, old_text);
                let new = examples::examples(file, &new_text);
                let mut old =
                    old.iter().filter(|(start, _)| line.is_none_or(|line| line == *start));
                let is_kept = |old: &str| {
                    new.iter().any(|(_, new)| {
                        tokens::contains(file, new, old) && new.lines().next() == old.lines().next()
                    })
                };
                old.find(|(_, example)| !is_kept(example)).map(|(start, _)| *start as usize)
            }
            _ if may_repair => None,
            Some((test, _))
                if let Some((_, old)) = tokens::block(old_text, &test.name)
                    .filter(|(_, it)| it.lines().count() > 1) =>
            {
                let Some((start, new)) = tokens::block(&new_text, &test.name) else {
                    return Some(Finding::Deleted(format!("it is gone from {file}")));
                };
                tokens::weakening(file, old, new).map(|line| start + line)
            }
            _ => tokens::weakening(file, old_text, &new_text),
        };
        let edited =
            line.map(|line| Finding::Edited(format!("the test was changed ({file}:{line})")));
        edited.or_else(|| self.changed_data(file, &words(old_text).collect()))
    }

    pub(super) fn changed_data(&self, file: &str, names: &BTreeSet<&str>) -> Option<Finding> {
        let is_used = |data: &str| {
            // A file that another test names is not one of a folder that this one reads whole.
            let is_anothers = !names.contains(files::stem(data))
                && self.old_text(file).is_some_and(|text| text.contains(files::file_name(data)));
            !is_anothers
                && data_names(data).any(|name| names.contains(name) || name == files::stem(file))
        };
        let mut used =
            self.snapshot.files.keys().filter(|file| is_test_data(file) && is_used(file));
        let changed = used.find(|data| match (self.old_text(data), self.sources.text(data)) {
            (Some(old), Some(new)) => data::differs(data, old, &new),
            _ => true,
        });
        changed.map(|data| Finding::Edited(format!("{data}, which it reads, was changed")))
    }
}
