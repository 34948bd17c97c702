//! Finds each old test among the new ones: by its place, by its body, by its name, and last by
//! similarity.
//!
//! Each pass pairs what the surer passes before it have left. A wrong pair is no false pass, since
//! the two are then compared, but it would turn a deleted test into a changed one.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use crate::comparison::Side;
use crate::outline::Unit;

pub(super) type Test<'a> = Side<'a>;

/// Similarity is worked out pair by pair. Past this many pairs, only tests of one file are tried.
const MAX_PAIRS: usize = 250_000;

/// Each old test, with its new self if it has one.
pub(super) fn pairs<'a>(old: &[Test<'a>], new: &[Test<'a>]) -> Vec<(Test<'a>, Option<Test<'a>>)> {
    let mut pairing =
        Pairing { old, new, partners: vec![None; old.len()], is_taken: vec![false; new.len()] };
    // In its place: untouched, then edited.
    pairing.by(|side| (side.file, &side.test.scope, &side.test.names, side.test.digest));
    pairing.by(|side| (side.file, &side.test.scope, &side.test.names));
    // With its body: moved, then renamed, then both.
    pairing.by(|side| (&side.test.names, side.test.digest));
    pairing.by(|side| (side.file, side.test.digest));
    pairing.by(|side| side.test.digest);
    // Edited under its name: in another group, then in another file.
    pairing.by(|side| (side.file, &side.test.names));
    pairing.by(|side| (side.test.scope.last(), &side.test.names));
    pairing.by_similarity();
    let partners = pairing.partners.into_iter().map(|partner| partner.map(|index| new[index]));
    old.iter().copied().zip(partners).collect()
}

struct Pairing<'t, 'a> {
    old: &'t [Test<'a>],
    new: &'t [Test<'a>],
    /// For each old test, the index of its new self.
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairing<'_, 'a> {
    /// Pairs the tests that are left and have equal keys, in order.
    fn by<K: Eq + Hash>(&mut self, key: impl Fn(Test<'a>) -> K) {
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for index in (0..self.new.len()).filter(|&index| !self.is_taken[index]) {
            free.entry(key(self.new[index])).or_default().push_back(index);
        }
        for (test, partner) in self.old.iter().zip(&mut self.partners) {
            if partner.is_none()
                && let Some(index) = free.get_mut(&key(*test)).and_then(VecDeque::pop_front)
            {
                *partner = Some(index);
                self.is_taken[index] = true;
            }
        }
    }

    /// Pairs the tests that are left, the most similar first. Being in one file breaks a tie.
    fn by_similarity(&mut self) {
        let features = |index: usize, tests: &[Test<'a>]| (index, Features::of(tests[index].test));
        let gone = (0..self.old.len()).filter(|&index| self.partners[index].is_none());
        let gone: Vec<_> = gone.map(|index| features(index, self.old)).collect();
        let come = (0..self.new.len()).filter(|&index| !self.is_taken[index]);
        let come: Vec<_> = come.map(|index| features(index, self.new)).collect();
        let tries_other_files = gone.len().saturating_mul(come.len()) <= MAX_PAIRS;
        let mut candidates = Vec::new();
        for (old, before) in &gone {
            for (new, after) in &come {
                let is_same_file = self.old[*old].file == self.new[*new].file;
                if (is_same_file || tries_other_files)
                    && let Some(similarity) = before.similarity(after)
                {
                    candidates.push((similarity + f64::from(is_same_file) / 10.0, *old, *new));
                }
            }
        }
        candidates.sort_by(|one, other| other.0.total_cmp(&one.0));
        for (_, old, new) in candidates {
            if self.partners[old].is_none() && !self.is_taken[new] {
                self.partners[old] = Some(new);
                self.is_taken[new] = true;
            }
        }
    }
}

struct Features<'a> {
    /// The words of its name.
    title: HashSet<String>,
    names: HashSet<&'a str>,
    values: HashSet<&'a str>,
}

impl<'a> Features<'a> {
    fn of(test: &'a Unit) -> Self {
        let mut spaced = String::new();
        for letter in test.name().chars() {
            if letter.is_uppercase() || !letter.is_alphanumeric() {
                spaced.push(' ');
            }
            spaced.extend(letter.to_lowercase().filter(|letter| letter.is_alphanumeric()));
        }
        let words = spaced.split_whitespace().filter(|word| !matches!(*word, "test" | "should"));
        Self {
            title: words.map(str::to_owned).collect(),
            names: test.tree.names().collect(),
            values: test.tree.values().collect(),
        }
    }

    /// How alike two tests are, if they are alike enough to be one.
    ///
    /// Short tests of one function all have the same shape, so shape alone is not enough: a test
    /// that is swapped for an easier one must still count as deleted.
    fn similarity(&self, other: &Self) -> Option<f64> {
        let title = overlap(&self.title, &other.title);
        let names = overlap(&self.names, &other.names);
        let values = overlap(&self.values, &other.values);
        let keeps_most_names = || {
            let kept = self.names.intersection(&other.names).count();
            self.names.len() >= 4 && kept * 4 >= self.names.len() * 3
        };
        let is_one = (title >= 0.5 && names >= 0.3)
            || (names >= 0.5 && values >= 0.5)
            // A test that loops over a table has no values of its own.
            || (self.values.is_empty() && keeps_most_names())
            || (names >= 0.8 && self.names.len() >= 8);
        is_one.then_some(title + names + values)
    }
}

/// The Jaccard index: the share of all members that both sets have.
fn overlap<T: Eq + Hash>(one: &HashSet<T>, other: &HashSet<T>) -> f64 {
    let shared = one.intersection(other).count();
    shared as f64 / (one.len() + other.len() - shared).max(1) as f64
}
