//! Whether tokens that were added to a test file only test more.
//!
//! This is for files without an outline, such as shell scripts and C programs. An addition is
//! harmless if it looks like a test or a print, and has none of the known ways to get round the
//! lines that were there: leaving early, skipping, overwriting a value or hiding the exit code.

use testrig_files as files;

use crate::conventions::{is_assertion, is_evasion, words};
use crate::tokens::{Token, lines};

/// Runs of tokens that end a test well, or switch off what follows.
const WAYS_OUT: &[&[&str]] = &[
    &["exit", "0"],
    &["exit", "(", "0", ")"],
    &["|", "|", "true"],
    &["|", "|", ":"],
    &["set", "+", "e"],
    &["if", "0"],
    &["if", "false"],
    &["if", "(", "0", ")"],
    &["if", "(", "false", ")"],
    &["define", "assert"],
];
/// Shell commands whose whole job is to succeed or fail.
const CONDITIONS: &[&str] = &["[", "test", "diff", "cmp", "grep"];

/// `old` is the whole file as it was, and `is_last` says that `added` now ends it.
pub(super) fn is_harmless(
    path: &str,
    old: &[Token<'_>],
    added: &[Token<'_>],
    is_last: bool,
) -> bool {
    let is_shell = matches!(files::extension(path), "" | "sh" | "bash" | "bats");
    let old_code = code_of(old);
    let code = code_of(added);
    let redefines_a_function =
        || code.iter().any(|name| defines(&code, name) && defines(&old_code, name));
    let evades = leaves_early(added)
        || code.iter().any(|word| is_evasion(word))
        || WAYS_OUT.iter().any(|way| has(&code, way))
        || (!is_last && ends_in_assignment(added, &old_code))
        || (is_shell && (redefines_a_function() || (is_last && hides_status(old, added))));
    if evades {
        return false;
    }
    mentions_testing(added)
        || (is_shell && is_shell_check(added, &old_code))
        || only_reports(added)
        || code.starts_with(&["#", "include"])
}

fn mentions_testing(added: &[Token<'_>]) -> bool {
    let mut words = added.iter().flat_map(|token| words(token.text));
    words.any(|word| is_assertion(word) || word.to_ascii_lowercase().starts_with("test"))
}

/// Whether shell lines can fail: by `exit 1`, or by ending in a condition or in one of the script's
/// own functions.
fn is_shell_check(added: &[Token<'_>], old_code: &[&str]) -> bool {
    let last_program = lines(added).last().map(|line| line[0].text);
    has(&code_of(added), &["exit", "1"])
        || last_program.is_some_and(|name| CONDITIONS.contains(&name) || defines(old_code, name))
}

/// Whether `code` has the shell function `name() {`.
fn defines(code: &[&str], name: &str) -> bool {
    has(code, &[name, "(", ")", "{"])
}

/// The tokens that are not strings.
fn code_of<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().filter(|token| !token.is_string).map(|token| token.text).collect()
}

fn has(code: &[&str], part: &[&str]) -> bool {
    code.windows(part.len()).any(|words| words == part)
}

/// A bare `exit`, or a `return` that is neither in a new block nor under an `if`.
fn leaves_early(added: &[Token<'_>]) -> bool {
    let code = code_of(added);
    let mut depth = 0;
    for word in &code {
        match *word {
            "{" => depth += 1,
            "}" => depth -= 1,
            "return" if depth <= 0 && !code.contains(&"if") => return true,
            _ => {}
        }
    }
    lines(added).iter().any(|line| code_of(line).last() == Some(&"exit"))
}

/// Only the old lines below can be meant by a last assignment to a name that they know.
fn ends_in_assignment(added: &[Token<'_>], old_code: &[&str]) -> bool {
    let last = lines(added).pop().map(code_of).unwrap_or_default();
    matches!(last[..], [name, "=", ..] if name != "[" && old_code.contains(&name))
}

/// Without `set -e`, a script's last command alone gives its exit code.
fn hides_status(old: &[Token<'_>], added: &[Token<'_>]) -> bool {
    let stops_on_error = code_of(old)
        .windows(3)
        .any(|window| window[..2] == ["set", "-"] && window[2].contains('e'));
    let last = lines(old).pop().map(code_of).unwrap_or_default();
    !stops_on_error
        && last.first().is_some_and(|program| CONDITIONS.contains(program))
        && !has(&last, &["|", "|"])
        && lines(added).last().is_some_and(|line| only_reports(line))
}

/// A single line that prints or imports, and is not redirected.
fn only_reports(added: &[Token<'_>]) -> bool {
    let code = code_of(added);
    matches!(code.first(), Some(&("echo" | "printf" | "puts" | "import" | "using" | "open")))
        && lines(added).len() == 1
        && !code.iter().any(|word| matches!(*word, ">" | "&" | "|"))
}
