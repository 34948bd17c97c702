//! Tells a helper of the tests from the code under test, where both lie in one folder.
//!
//! `utils.py` may be either. A helper is guarded with the tests that use it, while code under test
//! is what has to change, so a file counts as a helper only on clear signs.

use testrig_files as files;

use crate::conventions::{
    has_checker_name, has_word, is_code, is_same_language, is_test_code, module_name, words,
};
use crate::sources::Sources;

/// Names that mean a helper if the file lies beside tests.
const CHECK_NAMES: &[&str] = &["assert", "asserts", "assertions", "cases", "expected", "fixtures"];
/// Names that mean a helper if the file asserts anything.
const HELPER_NAMES: &[&str] = &["helper", "helpers", "support", "testing", "harness"];
/// Names that mean a helper only if the file uses a test framework.
const GENERAL_NAMES: &[&str] = &["base", "mixins", "common", "shared", "util", "utils"];

/// Whether the path alone leaves it open. Go and Rust mark their test code themselves.
pub(super) fn may_be_helper(path: &str) -> bool {
    is_code(path)
        && !matches!(files::extension(path), "go" | "rs")
        && [CHECK_NAMES, HELPER_NAMES, GENERAL_NAMES].iter().any(|names| has_word(path, names))
        && !is_test_code(path)
}

/// Whether a file looks like a helper, has no tests of its own, and no code under test uses it.
pub(super) fn is_helper(path: &str, sources: &Sources<'_>) -> bool {
    if !looks_like_helper(path, sources) {
        return false;
    }
    let name = module_name(path);
    // With dashes, `words` splits `test_helpers.py` into its parts.
    let dashed_name = name.replace('_', "-");
    let mut tests = sources.test_files().code();
    if tests.any(|test| words(&test.replace('_', "-")).any(|word| word == dashed_name)) {
        return false;
    }
    let is_tested_code = |other: &&str| {
        is_same_language(other, path)
            && !is_test_code(other)
            && !is_checker(other)
            && *other != path
    };
    let code: Vec<&str> = sources.paths().filter(is_tested_code).collect();
    // With no other code, this is what the tests are about. Shell tests may be about any program.
    if code.is_empty() {
        return path.ends_with("sh");
    }
    !code.iter().any(|file| mentions(file, sources, |word| word == name))
}

fn looks_like_helper(path: &str, sources: &Sources<'_>) -> bool {
    let is_beside_tests = path.ends_with("sh")
        || sources.test_files().code().any(|test| files::folder(test) == files::folder(path));
    (has_word(path, CHECK_NAMES) && is_beside_tests)
        || mentions(path, sources, |word| matches!(word, "pytest" | "unittest" | "jest" | "vitest"))
        || (has_word(path, HELPER_NAMES) && mentions(path, sources, is_about_checking))
}

fn mentions(file: &str, sources: &Sources<'_>, is_wanted: impl Fn(&str) -> bool) -> bool {
    sources.text(file).is_some_and(|text| words(&text).any(is_wanted))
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
