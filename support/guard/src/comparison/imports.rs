//! Whether a name that a test uses now comes from somewhere else.

use testrig_files as files;

use super::{Comparison, place};
use crate::conventions::{is_assertion, module_name, words};
use crate::outline::UnitKind;

impl Comparison<'_> {
    fn leads_to_the_same(&self, old: &str, new: &str, file: &str) -> bool {
        if old == new || self.is_corrected(old, new) {
            return true;
        } else if !file.ends_with(".rs") {
            return resolved(self.old.file, old) == resolved(file, new)
                || self.follows_code(old, new);
        }
        // `super::add` is `crate::add`, and has the crate's name in a test that moved out of it.
        let (Some((old_root, old)), Some((root, new))) =
            (old.split_once("::"), new.split_once("::"))
        else {
            return false;
        };
        let is_own = |root| matches!(root, "crate" | "super");
        let is_crate_name = file != self.old.file && !self.has_module(root, None);
        let home = format!("{}::{old}", module_name(self.old.file));
        is_own(old_root) && (is_own(root) || is_crate_name) && (old == new || home == new)
    }

    fn has_module(&self, name: &str, item: Option<&str>) -> bool {
        self.evidence().difference.has_module(name, item)
    }

    /// Whether an import differs only in modules and items of the project that were renamed.
    fn is_corrected(&self, old: &str, new: &str) -> bool {
        let renames = &self.equivalence.renames;
        let mut pairs = words(old).zip(words(new));
        words(old).count() == words(new).count()
            && words(old).ne(words(new))
            && pairs.all(|(old, new)| old == new || renames.follows_code(old, new))
    }

    /// Whether an import changed because what it names has moved to another module of the project.
    fn follows_code(&self, old: &str, new: &str) -> bool {
        let Some(item) = words(old).last().filter(|last| words(new).last() == Some(last)) else {
            return false;
        };
        let has_item = |source: &str, other: &str| {
            let mut modules =
                words(source).filter(|word| words(other).all(|others| others != *word));
            modules.any(|module| self.has_module(module, Some(item)))
        };
        !is_assertion(item) && has_item(new, old) && !has_item(old, new)
    }

    pub(super) fn changed_import(&self) -> Option<String> {
        let did_not_build = self.evidence().did_not_build;
        let files =
            self.old.files.get_key_value(self.old.file).into_iter().filter(|_| did_not_build);
        // A test that never built may not have reached the import that it meant.
        let unreached = files.flat_map(|(file, outline)| {
            outline.units.iter().map(move |unit| (file.as_str(), unit))
        });
        let old = self
            .before
            .of_kind(UnitKind::Import)
            .chain(unreached.filter(|(_, it)| it.kind == UnitKind::Import));
        let wildcards = || {
            old.clone()
                .filter(|(_, it)| it.names == ["*"])
                .map(|(_, it)| it.tree.text.trim_end_matches('*'))
        };
        self.after.of_kind(UnitKind::Import).find_map(|(file, unit)| {
            let name = unit.names.first()?;
            let source = &unit.tree.text;
            let mut earlier = old.clone().filter(|(_, it)| it.names == unit.names).peekable();
            let was_imported = earlier.peek().is_some();
            let is_redirected = match earlier.peek() {
                // In Python a later wildcard wins over an earlier name; elsewhere it is a fallback.
                _ if name == "*" => {
                    file.ends_with(".py") && earlier.all(|(_, it)| it.tree.text != *source)
                }
                Some(_) => {
                    earlier.all(|(_, it)| !self.leads_to_the_same(&it.tree.text, source, file))
                }
                None => {
                    let is_covered = |start: &str| {
                        source.starts_with(start)
                            || self.leads_to_the_same(&format!("{start}{name}"), source, file)
                    };
                    wildcards().next().is_some()
                        && !wildcards().any(is_covered)
                        && !self.evidence().difference.code().has_gained(name)
                }
            };
            // What comes from test code is compared as a definition, wherever it has moved.
            let is_test_code = words(source)
                .any(|word| self.new.files.keys().any(|file| module_name(file) == word));
            let is_used = name == "*" || self.is_used(name);
            // A misspelt import may be corrected, as long as it leads into the project.
            let is_repair = (did_not_build || self.evidence().is_missing(name))
                && (!was_imported || words(source).any(|word| self.has_module(word, None)));
            (is_redirected && is_used && !is_test_code && !is_repair)
                .then(|| format!("`{name}` now comes from `{source}` ({})", place(file, unit)))
        })
    }
}

/// A JavaScript import's path from the root, so that it holds when its file moves.
fn resolved(file: &str, source: &str) -> String {
    if !source.starts_with("./") && !source.starts_with("../") {
        return source.to_owned();
    }
    files::slashed(&files::tidy(&std::path::Path::new(files::folder(file)).join(source)))
}
