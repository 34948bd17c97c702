//! Whether a name in a test may have become another with nothing lost.
//!
//! It may if the test renamed its own variable or helper, if the code under test was renamed, or if
//! the old name was a typo. Any other new name may lead to something else.

use std::collections::{HashMap, HashSet};

use crate::closure::Closure;
use crate::difference::Difference;
use crate::outline::{Node, Role, Unit, UnitKind};

/// What is known beside the two forms of a test.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    /// The baseline and the files as they are now.
    pub(crate) difference: &'a Difference<'a>,
    /// Whether the baseline is from before the work began. A loop's first cycle is not.
    pub(crate) knows_earlier_code: bool,
    /// The words of the errors in which the test's runner said that it misses something.
    pub(crate) missing: &'a [String],
    /// The test never built or loaded.
    pub(crate) did_not_build: bool,
}

impl Evidence<'_> {
    pub(super) fn is_missing(&self, name: &str) -> bool {
        self.missing.iter().any(|missing| missing == name)
    }
}

/// The names in one form of a test and in all that it uses.
#[derive(Default)]
pub(super) struct Names<'a> {
    /// Its variables, in the order in which they first appear.
    variables: Vec<&'a str>,
    helpers: Vec<&'a str>,
    imported: HashSet<&'a str>,
    /// Its variables and its helpers.
    own: HashSet<&'a str>,
    all: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub(super) fn of(test: &'a Unit, closure: &Closure<'a>) -> Self {
        let mut names = Self::default();
        for unit in std::iter::once(test).chain(closure.all()) {
            let defined = unit.names.iter().map(String::as_str);
            match unit.kind {
                UnitKind::Import => names.imported.extend(defined),
                UnitKind::Definition => {
                    for name in defined {
                        if names.own.insert(name) {
                            names.helpers.push(name);
                        }
                    }
                }
                _ => {}
            }
            for name in unit.tree.texts(|role| *role == Role::Bound) {
                if names.own.insert(name) {
                    names.variables.push(name);
                }
            }
            names.all.extend(unit.tree.names());
        }
        names
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.all.contains(name) || self.imported.contains(name)
    }

    /// Whether the test code itself says what the name means.
    pub(super) fn resolves(&self, name: &str) -> bool {
        self.own.contains(name) || self.imported.contains(name)
    }
}

pub(super) struct Renames<'a> {
    pub(super) old: Names<'a>,
    pub(super) new: Names<'a>,
    pub(super) evidence: Evidence<'a>,
    /// The test's own names that went, each with the one that came in its place.
    own: HashMap<&'a str, &'a str>,
}

impl<'a> Renames<'a> {
    pub(super) fn between(old: Names<'a>, new: Names<'a>, evidence: Evidence<'a>) -> Self {
        // Pairing them in order keeps two variables from becoming one.
        let mut own = HashMap::new();
        for (before, after) in [(&old.variables, &new.variables), (&old.helpers, &new.helpers)] {
            let gone = before.iter().copied().filter(|name| !new.has(name));
            let come = after.iter().copied().filter(|name| !old.has(name));
            own.extend(gone.zip(come));
        }
        Self { old, new, evidence, own }
    }

    pub(super) fn is_own_rename(&self, old: &str, new: &str) -> bool {
        self.own.get(old) == Some(&new)
    }

    /// Whether the name `new` may stand where `old` stood.
    pub(super) fn allows(&self, old: &Node, new: &Node) -> bool {
        let is_member = old.role == Role::Member;
        let old = old.text.as_str();
        let new = new.text.as_str();
        if old == new || self.is_own_rename(old, new) {
            return true;
        }
        // One of the test's own variables cannot follow the code, and was no typo.
        if self.old.own.contains(old) && !is_member {
            return false;
        }
        self.follows_code(old, new) || self.is_correction(old, new)
    }

    /// Whether the code under test lost the one name and gained the other.
    pub(super) fn follows_code(&self, old: &str, new: &str) -> bool {
        let code = self.evidence.difference.code();
        code.has_lost(old) && code.has_gained(new)
    }

    /// Whether the old name never led anywhere, and the new one is what it meant.
    fn is_correction(&self, old: &str, new: &str) -> bool {
        let Evidence { difference, did_not_build, knows_earlier_code, .. } = self.evidence;
        let was_reported = self.evidence.is_missing(old);
        let has_failed = was_reported || did_not_build;
        if (self.old.imported.contains(old) && !has_failed) || difference.code_defines(old) {
            return false;
        }
        let distance = strsim::damerau_levenshtein(old, new);
        let is_close = distance <= if old.len() >= 6 { 2 } else { 1 };
        let is_transposed = distance == 1 && sorted(old) == sorted(new);
        let is_ours = || self.new.resolves(new) || difference.code_defines(new);
        // `assertIn` is one letter from `assertIs`, so closeness alone shows nothing.
        if is_transposed
            || (is_close && (was_reported || ((has_failed || old.len() > 2) && is_ours())))
        {
            return true;
        }
        // The test asked for a function that was then written under another name.
        let is_new_code = difference.code().has_gained(new) || !knows_earlier_code;
        was_reported && is_new_code && difference.code_defines(new)
    }
}

fn sorted(name: &str) -> Vec<char> {
    let mut letters: Vec<char> = name.chars().collect();
    letters.sort_unstable();
    letters
}
