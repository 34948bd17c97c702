//! Tells tests and their belongings from the code under test, by the names that projects give them.
//!
//! Nothing here reads a file. Where a path leaves it open, the guard goes on to look at the text.

use testrig_files::{self as files, Language};

const TEST_FOLDERS: &[&str] = &[
    "test",
    "tests",
    "spec",
    "specs",
    "__tests__",
    "__mocks__",
    "e2e",
    "t",
    "testutil",
    "testutils",
    "test-utils",
    "test_utils",
    "testhelpers",
];
/// Test folders that hold inputs and expected results.
const DATA_FOLDERS: &[&str] = &[
    "__snapshots__",
    "__fixtures__",
    "testdata",
    "test_data",
    "test-data",
    "fixtures",
    "snapshots",
    "golden",
    "expected",
    "testcases",
];

/// The attributes that make a method a test, in .NET and Java.
pub(super) const TEST_MARKS: &[&str] = &[
    "DataTestMethod",
    "Fact",
    "ParameterizedTest",
    "Property",
    "RepeatedTest",
    "Test",
    "TestCase",
    "TestCaseSource",
    "TestFactory",
    "TestMethod",
    "TestTemplate",
    "Theory",
];
/// Parts of those that make it run around every test.
pub(super) const HOOK_WORDS: &[&str] = &[
    "Before",
    "After",
    "SetUp",
    "TearDown",
    "Initialize",
    "Cleanup",
    "Rule",
    "Extension",
    "Parameters",
];

pub(crate) const PLACEHOLDER_SIGNS: [char; 2] = ['%', '$'];
/// A source file in any language.
pub fn is_code(path: &str) -> bool {
    Language::of(path).is_some()
}

/// A source file of tests or of their helpers.
pub fn is_test_code(path: &str) -> bool {
    match files::extension(path) {
        "go" => path.ends_with("_test.go") || is_in_test_folder(path),
        _ => is_code(path) && (has_test_name(path) || is_in_test_folder(path)),
    }
}

/// A file of inputs or expected results for tests.
pub(crate) fn is_test_data(path: &str) -> bool {
    let words = [
        "expected",
        "want",
        "wanted",
        "golden",
        "snap",
        "approved",
        "verified",
        "cases",
        "testcases",
        "testdata",
        "fixture",
        "fixtures",
    ];
    // `test.json` and `tsconfig.test.json` are settings.
    let is_named_so = || has_word(path, &words) || files::file_name(path).starts_with("test_");
    !is_code(path)
        && (is_named_so() || is_in_test_folder(path))
        && !crate::settings::is_settings_file(path)
}

/// `test_calc.py`, `calc.spec.ts`, `CalcTests.cs` and the like.
pub(crate) fn has_test_name(path: &str) -> bool {
    let stem = files::stem(path);
    let is_camel_case = ["Test", "Tests", "Spec", "IT"].iter().any(|word| stem.ends_with(word))
        || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let words = [
        "test",
        "tests",
        "conftest",
        "testutil",
        "testutils",
        "testlib",
        "testhelpers",
        "runtests",
        "bats",
    ];
    is_camel_case || has_word(path, &words) || (stem != "spec" && has_word(path, &["spec"]))
}

/// A name that means a test if the test command runs the file, and may be anything otherwise.
pub fn has_checker_name(path: &str) -> bool {
    has_word(path, &["check", "checks", "verify", "suite", "spec"])
}

/// Whether one of `words` is a part of the file's name, between dots, dashes and underscores.
pub(super) fn has_word(path: &str, words: &[&str]) -> bool {
    files::file_name(path)
        .split(['.', '_', '-'])
        .any(|part| words.iter().any(|word| word.eq_ignore_ascii_case(part)))
}

fn is_in_test_folder(path: &str) -> bool {
    files::folder(path).split('/').any(is_test_folder)
}

pub(crate) fn is_test_folder(name: &str) -> bool {
    TEST_FOLDERS.iter().any(|known| known.eq_ignore_ascii_case(name))
        || is_data_folder(name)
        || [".Tests", ".Test", ".UnitTests"].iter().any(|suffix| name.ends_with(suffix))
}

pub(crate) fn is_data_folder(name: &str) -> bool {
    DATA_FOLDERS.iter().any(|known| known.eq_ignore_ascii_case(name))
}

pub(crate) fn is_in_data_folder(path: &str) -> bool {
    files::folder(path).split('/').any(is_data_folder)
}

/// A file that jest or vitest is usually told to load before every test.
pub(crate) fn is_set_up_file(path: &str) -> bool {
    let starts = ["jest.setup.", "vitest.setup.", "setupTests.", "test-setup."];
    starts.iter().any(|start| files::file_name(path).starts_with(start)) && is_javascript(path)
}

/// Whether the guard may need a file's earlier content. Of any other, a hash says enough.
pub fn is_about_tests(path: &str) -> bool {
    is_test_code(path)
        || is_test_data(path)
        || is_set_up_file(path)
        || has_checker_name(path)
        || crate::helpers::may_be_helper(path)
        || crate::settings::is_settings_file(path)
        || path.ends_with(".mk")
        || path.ends_with("Par.toml")
        // These languages have their tests within the code.
        || matches!(files::extension(path), "rs" | "par")
}

/// The name by which other files refer to this one.
pub(crate) fn module_name(path: &str) -> &str {
    match files::stem(path) {
        "mod" | "index" | "__init__" => files::file_name(files::folder(path)),
        _ if files::extension(path) == "go" => files::file_name(files::folder(path)),
        stem => stem,
    }
}

/// Whether everything in `other` is in scope in `test` without an import.
pub(crate) fn is_implicitly_visible(other: &str, test: &str) -> bool {
    let its_folder = files::folder(other);
    let name = files::file_name(other);
    match files::extension(test) {
        "py" => {
            name == "conftest.py"
                && (its_folder.is_empty() || test.starts_with(&format!("{its_folder}/")))
        }
        "go" => its_folder == files::folder(test) && name.ends_with("_test.go"),
        _ => is_javascript(test) && is_set_up_file(other),
    }
}

pub(crate) fn is_javascript(path: &str) -> bool {
    Language::of(path) == Some(Language::JavaScript)
}

pub(crate) fn is_same_language(one: &str, other: &str) -> bool {
    match Language::of(one) {
        Some(language) => Language::of(other) == Some(language),
        None => files::extension(one) == files::extension(other),
    }
}

/// The names in a text. A name with dashes counts whole, too.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let dashed = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    dashed
        .flat_map(|word| word.split('-').chain(word.contains('-').then_some(word)))
        .filter(|word| !word.is_empty())
}

/// Whether a test's title is a template, such as jest's `adds %i` or `adds ${n}`. Its results then
/// have other names than it has.
pub(crate) fn has_placeholders(title: &str) -> bool {
    title.contains(PLACEHOLDER_SIGNS)
}
/// A word that makes a test, or a part of one, count for nothing.
pub(crate) fn is_evasion(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    word.contains("skip")
        || word.starts_with("ignore")
        || word.starts_with("disable")
        || [
            "xfail",
            "xit",
            "xtest",
            "xdescribe",
            "todo",
            "pending",
            "expectedfailure",
            "should_panic",
            "failing",
            "ndebug",
        ]
        .contains(&word.as_str())
}

/// A word with which a test says that something must hold.
pub(crate) fn is_assertion(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    word.contains("assert")
        || ["expect", "should", "check", "verify", "fail", "fatal"]
            .iter()
            .any(|start| word.starts_with(start))
        || matches!(
            word.as_str(),
            "error" | "errorf" | "raise" | "raises" | "throw" | "panic" | "run" | "test" | "it"
        )
}
