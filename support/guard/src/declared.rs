//! Lists the tests that a source file declares, from its syntax alone.

use std::ops::RangeInclusive;

use crate::outline::UnitKind;

/// A test as its source file declares it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeclaredTest {
    /// The namespaces, classes, modules or groups around it, from the outermost.
    pub scope: Vec<String>,
    /// The name of its function, or its title.
    pub name: String,
    /// Its first and last line, counted from 1.
    pub lines: RangeInclusive<u32>,
}

/// The tests that `text` declares, in order. `path` says which language it is in.
///
/// Nothing is run, so tests that are made at run time are missing. A language without a grammar
/// here has none.
pub fn declared_tests(path: &str, text: &str) -> Vec<DeclaredTest> {
    let Some(outline) = crate::parse(path, text) else { return Vec::new() };
    let mut tests = Vec::new();
    for unit in outline.units.into_iter().filter(|unit| unit.kind == UnitKind::Test) {
        if let Some(name) = unit.names.into_iter().next() {
            tests.push(DeclaredTest { scope: unit.scope, name, lines: unit.lines });
        }
    }
    tests
}
