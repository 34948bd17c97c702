//! Finds a runner's test in the outline of its file.

use crate::baseline::RedTest;
use crate::outline::{Outline, Unit, UnitKind};

/// The units that declare the red test; or all tests, if it is not named or cannot be found.
pub(super) fn declarations<'a>(
    outline: &'a Outline,
    red: Option<(&RedTest, Option<u32>)>,
) -> Vec<&'a Unit> {
    let tests = || outline.units.iter().filter(|unit| unit.kind == UnitKind::Test);
    let Some((red, line)) = red else { return tests().collect() };
    let is_named = |unit: &Unit| unit.names.contains(&red.name);
    let is_at_line = |unit: &Unit| line.is_some_and(|line| unit.lines.contains(&line));
    let is_in_suite = |unit: &Unit| red.suite.ends_with(&unit.scope);
    // A generated test is named after its template, or lies in a suite that is.
    let is_template = |unit: &Unit| {
        let start = |name: &String| name.split(['%', '$']).next().unwrap_or_default().to_owned();
        unit.names.iter().any(|title| {
            red.suite.contains(title)
                || (title.contains(['%', '$']) && red.name.starts_with(&start(title)))
        })
    };
    let ways: [&dyn Fn(&Unit) -> bool; 6] = [
        &|unit| is_named(unit) && is_at_line(unit),
        &|unit| is_named(unit) && is_in_suite(unit),
        &is_named,
        &is_at_line,
        &is_template,
        &|_| true,
    ];
    let found = ways.iter().map(|way| tests().filter(|unit| way(unit)).collect::<Vec<_>>());
    found.into_iter().find(|units| !units.is_empty()).unwrap_or_default()
}
