//! Where tests begin and end in their source files.
//!
//! Frameworks give one line for a test, and differ in which. The file's syntax gives every test its
//! whole range by one rule, and needs nothing to be built or run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use testrig_model::{Declaration, LineRange, ListedTest, ProjectKind};

/// A larger file is generated, and parsing it would take seconds.
const MAX_SOURCE_BYTES: usize = 2 << 20;

/// The tests that one source file declares.
#[derive(Debug, Default)]
pub struct Declarations {
    tests: Vec<Declaration>,
    by_name: HashMap<String, Vec<usize>>,
}

impl Declarations {
    /// Reads `text`, in the language that the slashed `path` shows. A text of over 2 MiB, or in a
    /// language without a grammar, declares none.
    pub fn read(path: &str, text: &str, kinds: &[Arc<dyn ProjectKind>]) -> Self {
        if text.len() > MAX_SOURCE_BYTES {
            return Self::default();
        }
        let of_kind = kinds.iter().find_map(|kind| kind.declarations(path, text));
        let tests = of_kind.unwrap_or_else(|| from_syntax_tree(path, text));
        let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
        for (index, test) in tests.iter().enumerate() {
            by_name.entry(test.name.clone()).or_default().push(index);
        }
        Self { tests, by_name }
    }

    /// All of them, in the order of the file.
    pub fn all(&self) -> &[Declaration] {
        &self.tests
    }

    /// The index of the one that a runner calls `suite` and `name`, and places at `line`.
    pub fn find(&self, suite: &[String], name: &str, line: Option<u32>) -> Option<usize> {
        let is_around = |test: &Declaration| line.is_some_and(|line| test.range.contains(line));
        let Some(namesakes) = self.by_name.get(name) else {
            // A title may be made while the test runs, and then only its line shows where it is.
            return self.tests.iter().position(is_around);
        };
        let likeness = |index: &&usize| {
            let test = &self.tests[**index];
            (shared_scopes(&test.scope, suite), is_around(test))
        };
        namesakes.iter().max_by_key(likeness).copied()
    }

    /// The index of the one that was at `index` in `earlier`, another text of the same file.
    pub fn counterpart(&self, earlier: &Self, index: usize) -> Option<usize> {
        let test = earlier.tests.get(index)?;
        let position = earlier.twins_of(test).position(|twin| twin == index)?;
        self.twins_of(test).nth(position)
    }

    /// The indexes of those with the scope and the name of `test`.
    fn twins_of(&self, test: &Declaration) -> impl Iterator<Item = usize> {
        let namesakes = self.by_name.get(&test.name).into_iter().flatten().copied();
        namesakes.filter(|&index| self.tests[index].scope == test.scope)
    }
}

/// How many of the innermost scopes are the same. .NET joins nested classes into one name.
fn shared_scopes(scope: &[String], suite: &[String]) -> usize {
    fn inside_out(names: &[String]) -> impl Iterator<Item = &str> {
        names.iter().flat_map(|name| name.split(['+', '.'])).rev()
    }
    inside_out(scope).zip(inside_out(suite)).take_while(|(own, given)| own == given).count()
}

fn from_syntax_tree(path: &str, text: &str) -> Vec<Declaration> {
    let lines: Vec<&str> = text.lines().collect();
    let mut tests = Vec::new();
    for test in testrig_guard::declared_tests(path, text) {
        // Rust's grammar puts attributes beside their function, where the others put them in it.
        let above = lines.iter().take(*test.lines.start() as usize).rev().skip(1);
        let attributes = above.take_while(|line| is_rust_attribute(line)).count() as u32;
        let range = LineRange { start: test.lines.start() - attributes, end: *test.lines.end() };
        let scope = test.scope.iter().map(|name| name.trim_matches('`').to_owned()).collect();
        tests.push(Declaration::new(scope, test.name.trim_matches('`'), range));
    }
    tests
}

fn is_rust_attribute(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("#[") && line.ends_with(']')
}

/// Gives listed tests their ranges, and reads each file once.
pub(crate) struct Ranges<'a> {
    base: &'a Path,
    kinds: &'a [Arc<dyn ProjectKind>],
    files: HashMap<String, Declarations>,
}

impl<'a> Ranges<'a> {
    /// For tests whose paths start at `base`.
    pub(crate) fn new(base: &'a Path, kinds: &'a [Arc<dyn ProjectKind>]) -> Self {
        Self { base, kinds, files: HashMap::new() }
    }

    pub(crate) fn of(&mut self, test: &ListedTest) -> Option<LineRange> {
        let place = test.location.as_ref()?;
        let declared = self.files.entry(place.file.clone()).or_insert_with(|| {
            // A file that cannot be read leaves its tests with the line that their runner gave.
            let text = testrig_files::read_text(&self.base.join(&place.file)).unwrap_or_default();
            Declarations::read(&place.file, &text, self.kinds)
        });
        let index = declared.find(&test.suite, &test.name, place.line)?;
        Some(declared.tests[index].range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "module Calc.Tests\n\nmodule Sums =\n    [<Test>]\n    let ``it works`` () =\n        check 1\n\n\
        module Limits =\n    [<TestCase(1)>]\n    [<TestCase(2)>]\n    let ``it works`` (n: int) = check n\n";

    #[test]
    fn namesakes_are_told_apart_by_their_scope_and_a_made_up_title_by_its_line() {
        let declared = Declarations::read("Tests.fs", SOURCE, &[]);
        let range_of = |class: &str, name: &str, line: Option<u32>| {
            let index = declared.find(&["Calc".into(), class.into()], name, line)?;
            let LineRange { start, end } = declared.all()[index].range;
            Some((start, end))
        };
        assert_eq!(range_of("Tests+Sums", "it works", None), Some((4, 6)));
        assert_eq!(range_of("Tests+Limits", "it works", Some(5)), Some((9, 11)));
        assert_eq!(range_of("Tests+Limits", "row 2", Some(11)), Some((9, 11)));
        assert_eq!(range_of("Tests+Limits", "gone", Some(7)), None);
    }

    #[test]
    fn a_test_is_found_again_after_an_edit_unless_it_is_gone() {
        let before = Declarations::read("Tests.fs", SOURCE, &[]);
        let after = Declarations::read("Tests.fs", &SOURCE.replace("[<Test>]", ""), &[]);
        assert_eq!((after.counterpart(&before, 0), after.counterpart(&before, 1)), (None, Some(0)));
    }
}
