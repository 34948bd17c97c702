//! Gives a test the same place in the tree, whichever framework and platform describe it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use testrig_files::shown;
use testrig_model::{ListedTest, Location, NamedBy};
use trx_reader::trx::Names;

/// A test, in a framework's words.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Described {
    /// Empty where the source has none.
    pub(crate) uid: String,
    pub(crate) display: String,
    /// With its namespace, and perhaps a fixture's arguments.
    pub(crate) class: Option<String>,
    /// The bare name.
    pub(crate) method: Option<String>,
    pub(crate) qualified: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<i64>,
    pub(crate) traits: Vec<Trait>,
    /// VSTest's whole description of it.
    #[serde(skip)]
    pub(crate) test_case: Option<Box<RawValue>>,
}

impl Described {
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
        let is_key = |name: &&str| name.eq_ignore_ascii_case(&self.key);
        if self.value.is_empty() {
            return Some(&self.key);
        }
        ["Category", "TestCategory"].iter().any(is_key).then_some(&self.value)
    }

    /// As one of a result's categories.
    fn text(&self) -> String {
        self.category().map_or_else(|| format!("{}={}", self.key, self.value), Into::into)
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
    pub(crate) fn name(&self, test: &Described) -> ListedTest {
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
        let framework =
            self.framework.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        format!("{}{framework}", self.assembly)
    }
}

fn names_of(test: &Described) -> Option<Names<'_>> {
    let display = test.display.as_str();
    let filled = |text| Option::as_deref(text).filter(|text: &&str| !text.is_empty());
    // NUnit's uid is the qualified name.
    let own_class = test.class_in_uid();
    if let Some((class, method)) = filled(&test.class).zip(filled(&test.method)) {
        // Its adapter takes a row's own name, up to its last dot, for part of the class.
        let is_cut_wrongly = |own: &&str| class.starts_with(&format!("{own}."));
        return Some(Names::exact(
            own_class.filter(is_cut_wrongly).unwrap_or(class),
            method,
            display,
        ));
    }
    let of_uid = own_class.map(|_| test.uid.as_str());
    let qualified = filled(&test.qualified).or(of_uid)?;
    let before_display = qualified.strip_suffix(display).and_then(|rest| rest.strip_suffix('.'));
    let before_words = qualified.split([' ', '(']).next().and_then(|name| name.rsplit_once('.'));
    let class = before_display.or(before_words.map(|(class, _)| class)).unwrap_or_default();
    Some(Names::of(class, qualified, display))
}

/// `Adds` for `Adds(System.Int32)`. An F# name may itself end in brackets, and then the display
/// name ends the same way.
pub(crate) fn without_parameters<'a>(method: &'a str, display: &str) -> &'a str {
    let start = method.rfind('(').filter(|&at| at > 0 && method.ends_with(')'));
    let is_own = |at: usize| {
        method[..at].ends_with(' ') || (display.ends_with(method) && !method[at..].contains('.'))
    };
    start.filter(|&at| !is_own(at)).map_or(method, |at| &method[..at])
}

/// The bare name in VSTest's form of a method, such as ``'adds (two)'`1(System.Int32)``.
pub(crate) fn managed_method(managed: &str) -> String {
    match managed.starts_with('\'') {
        true => unquoted(&managed[..=managed.rfind('\'').unwrap_or_default()]),
        false => managed.split(['(', '`']).next().unwrap_or_default().to_owned(),
    }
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

    fn label(test: Described) -> String {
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
            let (qualified, display) = (Some(qualified.into()), display.into());
            assert_eq!(label(Described { qualified, display, ..Described::default() }), wanted);
        }
        let (uid, display) = ("07".into(), "Adds".into());
        assert_eq!(label(Described { uid, display, ..Described::default() }), "T::07");
    }

    #[test]
    fn a_dot_in_a_rows_name_does_not_move_its_test() {
        let (class, method) = (Some("A.Sums.up to 1".into()), Some("Adds".into()));
        let (uid, display) = ("A.Sums.up to 1.5".into(), "up to 1.5".into());
        let test = Described { uid, display, class, method, ..Described::default() };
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
