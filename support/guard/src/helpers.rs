//! Tells a helper of the tests from the code under test, where both lie in one folder.

use testrig_files as files;

use super::conventions::{
    has_checker_name, has_word, is_code, is_same_language, is_test_code, module_name, words,
};
use super::sources::Sources;

/// Names that say what the file is.
const OF_JUDGES: &[&str] = &["assert", "asserts", "assertions", "cases", "expected", "fixtures"];
/// Names that mean a helper if the file asserts anything.
const OF_HELPERS: &[&str] = &["helper", "helpers", "support", "testing", "harness"];
/// Names that mean a helper only if the file uses a test framework.
const OF_ANYTHING: &[&str] = &["base", "mixins", "common", "shared", "util", "utils"];

/// Whether the path alone leaves it open. Go and Rust mark their test code themselves.
pub(super) fn may_be_helper(path: &str) -> bool {
    is_code(path)
        && !matches!(files::extension(path), "go" | "rs")
        && [OF_JUDGES, OF_HELPERS, OF_ANYTHING].iter().any(|names| has_word(path, names))
        && !is_test_code(path)
}

pub(super) fn is_helper(path: &str, sources: &Sources<'_>) -> bool {
    let name = module_name(path);
    let has_own_tests = sources
        .test_files()
        .code()
        .any(|test| words(&test.replace('_', "-")).any(|word| word == name.replace('_', "-")));
    let is_tested_code = |other: &&str| {
        is_same_language(other, path)
            && !is_test_code(other)
            && !is_checker(other)
            && *other != path
    };
    let says = |file: &str, is_wanted: &dyn Fn(&str) -> bool| {
        sources.text(file).is_some_and(|text| words(&text).any(is_wanted))
    };
    let mut code = sources.paths().filter(is_tested_code).peekable();
    let is_all_there_is = code.peek().is_none() && !path.ends_with("sh");
    let is_beside_tests = path.ends_with("sh")
        || sources.test_files().code().any(|test| files::folder(test) == files::folder(path));
    let judges = (has_word(path, OF_JUDGES) && is_beside_tests)
        || says(path, &|word| matches!(word, "pytest" | "unittest" | "jest" | "vitest"))
        || (has_word(path, OF_HELPERS) && says(path, &is_about_checking));
    judges
        && !has_own_tests
        && !is_all_there_is
        && !code.any(|file| says(file, &|word| word == name))
}

fn is_checker(path: &str) -> bool {
    path.ends_with("sh") && has_checker_name(path)
}

/// A word that tests have more use for than other code.
pub(super) fn is_about_checking(word: &str) -> bool {
    word.to_ascii_lowercase().starts_with("assert")
        || word.starts_with("EXPECTED")
        || matches!(word, "expect" | "FAIL" | "FAILED")
}
