//! Finds a runner's test in the outline of its file.
//!
//! A result's name need not be unique in its file, nor be written there at all. So the surest clue
//! that gives any test is used, and with no clue every test of the file is guarded.

use crate::outline::{Outline, Unit, UnitKind};
use crate::red_tests::RedTest;

/// A red test in one of the files that may declare it.
#[derive(Clone, Copy)]
pub(super) struct RedInFile<'a> {
    pub(super) test: &'a RedTest,
    /// A line of that file that its result pointed to.
    pub(super) line: Option<u32>,
}
/// The units that declare the red test; or all tests, if it is not named or cannot be found.
pub(super) fn declarations<'a>(outline: &'a Outline, red: Option<RedInFile<'_>>) -> Vec<&'a Unit> {
    let Some(RedInFile { test: red, line }) = red else { return outline.tests().collect() };
    let is_at_line = |unit: &&Unit| line.is_some_and(|line| unit.lines.contains(&line));
    let namesakes = outline.named(&red.name).filter(|unit| unit.kind == UnitKind::Test);

    let mut found: Vec<&Unit> = namesakes.clone().filter(is_at_line).collect();
    if found.is_empty() {
        found.extend(namesakes.clone().filter(|unit| red.suite.ends_with(&unit.scope)));
    }
    if found.is_empty() {
        found.extend(namesakes);
    }
    if found.is_empty() {
        found.extend(outline.tests().filter(is_at_line));
    }
    if found.is_empty() {
        found.extend(outline.tests().filter(|unit| red.is_made_from(unit.name())));
    }
    if found.is_empty() {
        found.extend(outline.tests());
    }
    found
}
