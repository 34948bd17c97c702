//! Finds a runner's test in the outline of its file.

use crate::outline::{Outline, Unit, UnitKind};
use crate::red_tests::RedTest;

/// The units that declare the red test; or all tests, if it is not named or cannot be found.
pub(super) fn declarations<'a>(
    outline: &'a Outline,
    red: Option<(&RedTest, Option<u32>)>,
) -> Vec<&'a Unit> {
    let Some((red, line)) = red else { return outline.tests().collect() };
    let is_at_line = |unit: &&Unit| line.is_some_and(|line| unit.lines.contains(&line));
    let named = outline.named(&red.name).filter(|unit| unit.kind == UnitKind::Test);
    let any = |units: Vec<&'a Unit>| Some(units).filter(|units| !units.is_empty());
    any(named.clone().filter(is_at_line).collect())
        .or_else(|| any(named.clone().filter(|unit| red.suite.ends_with(&unit.scope)).collect()))
        .or_else(|| any(named.collect()))
        .or_else(|| any(outline.tests().filter(is_at_line).collect()))
        .or_else(|| any(outline.tests().filter(|unit| red.is_made_from(unit.name())).collect()))
        .unwrap_or_else(|| outline.tests().collect())
}
