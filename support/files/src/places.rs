//! Finds tests by their place in a source file.
//!
//! A runner gives one line for each test, and frameworks differ in which: that of an attribute
//! above the name, or that of the first statement below it. The source shows where the test starts.

use std::collections::HashSet;
use std::path::Path;

use testrig_model::{ListedTest, Location, RunRequest, Selection};

use crate::{canonical, read_text};

/// How far from a framework's line for a test its name is looked for.
const MAX_DISTANCE: usize = 200;

/// The request's selection with its filter moved: to the places if it names a file under `base`,
/// or else to the texts that are matched.
pub fn whole_selection(request: &RunRequest, base: &Path) -> Selection {
    let mut selection = request.selection.clone();
    if let Some(text) = selection.filter.take().filter(|text| !text.is_empty()) {
        let place = Location::parse(&text);
        if base.join(&place.file).is_file() {
            selection.places.push(place);
        } else {
            selection.matching.push(text);
        }
    }
    selection
}

/// Says of each of a module's tests whether it is selected. Relative paths start at `base`.
pub fn pick(selection: &Selection, tests: &[&ListedTest], base: &Path) -> Vec<bool> {
    let at_places: HashSet<&str> =
        selection.places.iter().flat_map(|place| ids_at(place, tests, base)).collect();
    selection.pick(tests, &at_places)
}

/// A line from which a debugger finds the test's first statement. Its file is under `base`.
pub fn body_line(test: &ListedTest, base: &Path) -> Option<u32> {
    let place = test.location.as_ref()?;
    // Without the source, the framework's own line is the best that there is.
    let text = read_text(&base.join(&place.file)).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    let name_line = name_index(test, &lines).map(|index| index as u32 + 1);
    place.line.max(name_line)
}

/// The ids of the test that the line is in; of all in the file, if it is above the first.
fn ids_at<'a>(place: &Location, tests: &[&'a ListedTest], base: &Path) -> Vec<&'a str> {
    let file = base.join(&place.file);
    let file = canonical(&file).unwrap_or(file);
    let text = read_text(&file).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();

    let mut starts = Vec::new();
    for test in tests {
        if test.location.as_ref().is_some_and(|own| base.join(&own.file) == file) {
            starts.push((first_line(test, &lines), test.id.as_str()));
        }
    }
    let known_starts = starts.iter().filter_map(|(start, _)| *start);
    let nearest = known_starts.filter(|start| Some(*start) <= place.line).max();
    if nearest.is_some() {
        starts.retain(|(start, _)| *start == nearest);
    }
    starts.into_iter().map(|(_, id)| id).collect()
}

/// The first line of a test's declaration, with the attributes and comments above its name.
fn first_line(test: &ListedTest, lines: &[&str]) -> Option<u32> {
    let given = test.location.as_ref()?.line?;
    let Some(named) = name_index(test, lines) else { return Some(given) };
    let is_whole_test = |line: &str| line.contains("=>") || line.trim_end().ends_with(['}', ';']);
    let upwards = lines[..named].iter().rev();
    let above = upwards.take_while(|line| is_above_name(line) && !is_whole_test(line)).count();
    Some(given.min((named - above) as u32 + 1))
}

/// The index of the line that holds the test's name.
fn name_index(test: &ListedTest, lines: &[&str]) -> Option<usize> {
    let given = test.location.as_ref()?.line?.checked_sub(1)? as usize;
    let has_name = |index: &usize| lines.get(*index).is_some_and(|line| declares(line, &test.name));
    if is_above_name(lines.get(given)?) {
        (given..given + MAX_DISTANCE).find(has_name)
    } else {
        (given.saturating_sub(MAX_DISTANCE)..=given).rfind(has_name)
    }
}

/// Whether `name` stands in the line as a whole word. After a dot it is a call, but for F#'s
/// `member _.Name`.
fn declares(line: &str, name: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(name).any(|(at, _)| {
        let before = &line[..at];
        let after = &line[at + name.len()..];
        let is_call = before.ends_with('.') && !line.contains("member ");
        !is_call && !before.ends_with(is_in_word) && !after.starts_with(is_in_word)
    })
}

fn is_above_name(line: &str) -> bool {
    ["[", "//", "dec ", "@", "#["].iter().any(|start| line.trim_start().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_selects_the_test_that_it_is_in() {
        let folder = tempfile::tempdir().unwrap();
        let base = canonical(folder.path()).unwrap();
        let source = "class T {\n[Fact] void A() => B();\n\n// why\n[Test]\nvoid Add()\n{\n  Calc.Add();\n}\n[Fact]\nvoid C() {}\n}";
        std::fs::write(base.join("T.cs"), source).unwrap();
        let tests = [("A", 2), ("Add", 8), ("C", 10)].map(|(name, line)| {
            let mut test = ListedTest::new(["M", "T"], name);
            test.location = Some(Location::new("T.cs", line));
            test
        });
        let picked = |pattern: &str| {
            let mut request = RunRequest::default();
            request.selection.filter = Some(pattern.into());
            pick(&whole_selection(&request, &base), &tests.each_ref(), &base)
        };
        assert_eq!(picked("T.cs:1"), [true; 3]);
        assert_eq!(picked("T.cs:2"), [true, false, false]);
        assert!((4..=9).all(|line| picked(&format!("T.cs:{line}")) == [false, true, false]));
        assert_eq!(picked("T.cs:10"), [false, false, true]);
        assert_eq!(body_line(&tests[2], &base), Some(11));
        assert_eq!(picked("M.T.A"), [true, true, false]);
        assert_eq!(picked("M::T::A"), [true, false, false]);
    }
}
