//! A test that has not run yet.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::result::{id_of, with_case};
use crate::{Location, NamedBy, Outcome, TestResult, files};

/// How far from a framework's line for a test its name is looked for.
const MAX_DISTANCE: usize = 200;

/// One test or data row, as a runner lists it. Its fields mean what those of a [`TestResult`] do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListedTest {
    /// `suite` and `name`, joined by `::`.
    pub id: String,
    /// The path to the test in the tree, outermost first.
    pub suite: Vec<String>,
    /// The test's own name.
    pub name: String,
    /// What tells this data row from the others of its test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The target framework that it is built for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,
    /// Where the name comes from.
    #[serde(default, skip_serializing_if = "NamedBy::is_source")]
    pub named_by: NamedBy,
    /// Where it is declared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    /// Its categories.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<String>,
}

impl ListedTest {
    /// A test with its `id` made from `suite` and `name`, and nothing else known.
    pub fn new<S: Into<String>>(
        suite: impl IntoIterator<Item = S>,
        name: impl Into<String>,
    ) -> Self {
        let (suite, name) = (suite.into_iter().map(Into::into).collect::<Vec<_>>(), name.into());
        let (case, framework, named_by, location, categories) = Default::default();
        Self {
            id: id_of(&suite, &name),
            suite,
            name,
            case,
            framework,
            named_by,
            location,
            categories,
        }
    }

    /// The `id` with the `case` and the `framework`.
    pub fn label(&self) -> String {
        let label = with_case(&self.id, self.case.as_deref());
        self.framework.as_ref().map(|framework| format!("{label} [{framework}]")).unwrap_or(label)
    }

    /// The test with an outcome.
    pub fn into_result(self, outcome: Outcome) -> TestResult {
        let Self { id, suite, name, case, framework, named_by, location, categories } = self;
        let blank = TestResult::new::<String>([], "", outcome);
        TestResult { id, suite, name, case, framework, named_by, location, categories, ..blank }
    }

    /// A line from which a debugger finds the test's first statement. Its file is under `base`.
    pub fn body_line(&self, base: &Path) -> Option<u32> {
        let place = self.location.as_ref()?;
        let text = files::read_text(&base.join(&place.file)).unwrap_or_default();
        let named = self.name_index(&text.lines().collect::<Vec<_>>());
        place.line.max(named.map(|index| index as u32 + 1))
    }

    /// The index of the line that declares it. Frameworks give that of an attribute above the
    /// name, or that of the first statement below.
    fn name_index(&self, lines: &[&str]) -> Option<usize> {
        let given = self.location.as_ref()?.line?.checked_sub(1)? as usize;
        let has_name = |index: &usize| {
            let (line, is_in_word) =
                (lines.get(*index).unwrap_or(&""), |c: char| c.is_alphanumeric() || c == '_');
            line.match_indices(&self.name).any(|(at, name)| {
                !line[..at].ends_with(|c| is_in_word(c) || (c == '.' && !line.contains("member ")))
                    && !line[at + name.len()..].starts_with(is_in_word)
            })
        };
        match is_above_name(lines.get(given)?) {
            true => (given..given + MAX_DISTANCE).find(has_name),
            false => (given.saturating_sub(MAX_DISTANCE)..=given).rfind(has_name),
        }
    }

    /// The first line of its declaration, with the attributes and comments above its name.
    pub(crate) fn first_line(&self, lines: &[&str]) -> Option<u32> {
        let given = self.location.as_ref()?.line?;
        let Some(named) = self.name_index(lines) else { return Some(given) };
        let is_whole_test =
            |line: &str| line.contains("=>") || line.trim_end().ends_with(['}', ';']);
        let above = lines[..named]
            .iter()
            .rev()
            .take_while(|it| is_above_name(it) && !is_whole_test(it))
            .count();
        Some(given.min((named - above) as u32 + 1))
    }
}

fn is_above_name(line: &str) -> bool {
    ["[", "//", "dec "].iter().any(|start| line.trim_start().starts_with(start))
}
