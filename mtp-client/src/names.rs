//! Gives a test the same id, whichever framework and platform describe it.
//!
//! A [`Namer`] turns a [`TestNode`] into the model's `ListedTest`. It takes the class and the method
//! where the framework gives them, or else cuts them out of the qualified name. With neither, the
//! framework's own uid must do.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use testrig_files::shown;
use testrig_model::{ListedTest, Location, NamedBy};
use trx_reader::trx::Names;

/// A test or data row in its framework's words: MTP's test node, or VSTest's test case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TestNode {
    /// The framework's own name for it, which may change with each build. Empty in a TRX report.
    pub(crate) uid: String,
    pub(crate) display: String,
    /// With its namespace, and perhaps a fixture's arguments.
    pub(crate) class: Option<String>,
    /// The bare name.
    pub(crate) method: Option<String>,
    /// VSTest's `FullyQualifiedName`.
    pub(crate) qualified: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<i64>,
    pub(crate) traits: Vec<Trait>,
    /// VSTest's whole description of it.
    #[serde(skip)]
    pub(crate) test_case: Option<Box<RawValue>>,
}

impl TestNode {
    /// The name that VSTest's filters call `FullyQualifiedName`.
    pub(crate) fn qualified_name(&self) -> String {
        match (&self.qualified, &self.class, &self.method) {
            (Some(name), _, _) => name.clone(),
            // NUnit's uid is that name, with a row's arguments.
            _ if self.class_in_uid().is_some() => self.uid.clone(),
            (None, Some(class), Some(method)) => format!("{class}.{method}"),
            _ => self.display.clone(),
        }
    }

    /// NUnit's uid is the class, a dot and the display name.
    fn class_in_uid(&self) -> Option<&str> {
        self.uid.strip_suffix(&self.display)?.strip_suffix('.')
    }
}

/// A key and a value that a test is marked with. A key alone is a category.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Trait {
    pub(crate) key: String,
    pub(crate) value: String,
}

impl Trait {
    pub(crate) fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into() }
    }

    /// `Category=Fast` and a bare `Fast` are both `Fast`.
    pub(crate) fn category(&self) -> Option<&str> {
        if self.value.is_empty() {
            return Some(&self.key);
        }
        let is_category =
            ["Category", "TestCategory"].iter().any(|key| key.eq_ignore_ascii_case(&self.key));
        if is_category { Some(&self.value) } else { None }
    }

    /// As one of a result's categories.
    fn text(&self) -> String {
        match self.category() {
            Some(category) => category.into(),
            None => format!("{}={}", self.key, self.value),
        }
    }
}

/// Names the tests of one module.
#[derive(Clone, Debug)]
pub(crate) struct Namer {
    pub(crate) assembly: String,
    pub(crate) framework: Option<String>,
    /// Paths within this folder become relative.
    pub(crate) base: PathBuf,
}

impl Namer {
    pub(crate) fn name(&self, test: &TestNode) -> ListedTest {
        let mut listed = match names_of(test) {
            Some(names) => {
                let suite = [&self.assembly, names.namespace, names.class];
                let mut listed = ListedTest::new(
                    suite.into_iter().filter(|part| !part.is_empty()),
                    names.method,
                );
                listed.case = Some(names.case).filter(|case| !case.is_empty());
                listed
            }
            None => {
                let own = if test.uid.is_empty() { &test.display } else { &test.uid };
                let mut listed = ListedTest::new([&self.assembly], own);
                listed.named_by = NamedBy::Uid;
                if !test.display.is_empty() {
                    listed.name.clone_from(&test.display);
                }
                listed
            }
        };
        listed.framework.clone_from(&self.framework);
        let line = test.line.and_then(|line| u32::try_from(line).ok()).filter(|line| *line > 0);
        let file = test.file.as_deref().filter(|file| !file.is_empty());
        listed.location = file.map(|file| Location::new(shown(file.as_ref(), &self.base), line));
        listed.categories = test.traits.iter().map(Trait::text).collect();
        listed.categories.sort();
        listed.categories.dedup();
        listed
    }

    /// The module, as messages name it.
    pub(crate) fn label(&self) -> String {
        match &self.framework {
            Some(framework) => format!("{} ({framework})", self.assembly),
            None => self.assembly.clone(),
        }
    }
}

/// The test's namespace, class, method and case, if the framework gave enough to tell them.
fn names_of(test: &TestNode) -> Option<Names<'_>> {
    let display = test.display.as_str();
    if let Some(mut class) = non_empty(&test.class)
        && let Some(method) = non_empty(&test.method)
    {
        // NUnit's adapter takes a row's own name, up to its last dot, for part of the class.
        if let Some(in_uid) = test.class_in_uid()
            && class.starts_with(&format!("{in_uid}."))
        {
            class = in_uid;
        }
        return Some(Names::exact(class, method, display));
    }
    let qualified = match non_empty(&test.qualified) {
        Some(name) => name,
        None if test.class_in_uid().is_some() => test.uid.as_str(),
        None => return None,
    };
    Some(Names::of(class_in(qualified, display), qualified, display))
}

fn non_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// The class at the start of a qualified name. Arguments and F# names may hold dots of their own.
fn class_in<'a>(qualified: &'a str, display: &str) -> &'a str {
    if let Some(rest) = qualified.strip_suffix(display)
        && let Some(class) = rest.strip_suffix('.')
    {
        return class;
    }
    let first_word = qualified.split([' ', '(']).next().unwrap_or_default();
    first_word.rsplit_once('.').map_or("", |(class, _)| class)
}

/// `Adds` for `Adds(System.Int32)`. An F# name may itself end in brackets, and then the display
/// name ends the same way.
pub(crate) fn without_parameters<'a>(method: &'a str, display: &str) -> &'a str {
    let (name, brackets) = match method.rfind('(') {
        Some(at) if at > 0 && method.ends_with(')') => method.split_at(at),
        _ => return method,
    };
    let is_part_of_name =
        name.ends_with(' ') || (display.ends_with(method) && !brackets.contains('.'));
    if is_part_of_name { method } else { name }
}

/// The bare name in VSTest's form of a method, such as ``'adds (two)'`1(System.Int32)``.
pub(crate) fn managed_method(managed: &str) -> String {
    if managed.starts_with('\'') {
        let last_quote = managed.rfind('\'').unwrap_or_default();
        return unquoted(&managed[..=last_quote]);
    }
    managed.split(['(', '`']).next().unwrap_or_default().to_owned()
}

/// Undoes the quotes that VSTest puts round each name that is no identifier.
pub(crate) fn unquoted(managed: &str) -> String {
    let mut name = String::new();
    let mut rest = managed.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => name.extend(rest.next()),
            '\'' => {}
            _ => name.push(c),
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn label(test: TestNode) -> String {
        Namer { assembly: "T".into(), framework: None, base: "/".into() }.name(&test).label()
    }

    #[test]
    fn a_qualified_name_alone_gives_the_same_id() {
        for (qualified, display, wanted) in [
            ("A.B.Signs(1.5).Adds(\"a.b\")", "Adds(\"a.b\")", "T::A.B::Signs::Adds(1.5)(\"a.b\")"),
            ("A.M.is 1.5 whole?", "A.M.is 1.5 whole?", "T::A::M::is 1.5 whole?"),
            ("A.Sums.Adds", "Adds (1,2)", "T::A::Sums::Adds(1,2)"),
            ("Sums.Adds", "a title", "T::Sums::Adds a title"),
        ] {
            let qualified = Some(qualified.into());
            let display = display.into();
            assert_eq!(label(TestNode { qualified, display, ..TestNode::default() }), wanted);
        }
        let (uid, display) = ("07".into(), "Adds".into());
        assert_eq!(label(TestNode { uid, display, ..TestNode::default() }), "T::07");
    }

    #[test]
    fn a_dot_in_a_rows_name_does_not_move_its_test() {
        let (class, method) = (Some("A.Sums.up to 1".into()), Some("Adds".into()));
        let (uid, display) = ("A.Sums.up to 1.5".into(), "up to 1.5".into());
        let test = TestNode { uid, display, class, method, ..TestNode::default() };
        assert_eq!(label(test), "T::A::Sums::Adds up to 1.5");
    }

    #[test]
    fn brackets_in_a_name_are_not_parameters() {
        assert_eq!(without_parameters("Opens(Box)", "Opens(box: 1)"), "Opens");
        assert_eq!(without_parameters("f(x) holds(System.Int32)", "f(x) holds(1)"), "f(x) holds");
        assert_eq!(without_parameters("holds for f(x)", "M.holds for f(x)"), "holds for f(x)");
        assert_eq!(without_parameters("sums (wrongly)", "a title"), "sums (wrongly)");
        assert_eq!(managed_method(r"'it\'s (odd)'`1(System.Int32)"), "it's (odd)");
        assert_eq!(managed_method("Adds`1(!!0)"), "Adds");
        assert_eq!(unquoted("Zoo.'Sign rules'+Inner"), "Zoo.Sign rules+Inner");
    }
}
