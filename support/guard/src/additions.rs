//! Whether tokens that were added to a test file only test more.

use testrig_files as files;

use super::conventions::{is_assertion, is_evasion, words};
use super::tokens::{Token, lines};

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
    let old_code = code_of(old);
    let code = code_of(added);
    let is_shell = matches!(files::extension(path), "" | "sh" | "bash" | "bats");
    let defines = |code: &[&str], name: &str| has(code, &[name, "(", ")", "{"]);
    let redefines = || code.iter().any(|name| defines(&code, name) && defines(&old_code, name));
    let evades = leaves_early(added)
        || code.iter().any(|word| is_evasion(word))
        || WAYS_OUT.iter().any(|way| has(&code, way))
        || (!is_last && ends_in_assignment(added, &old_code))
        || (is_shell && (redefines() || (is_last && hides_status(old, added))));
    let is_check = |line: &&[Token<'_>]| {
        CONDITIONS.contains(&line[0].text) || defines(&old_code, line[0].text)
    };
    let tests = added
        .iter()
        .flat_map(|token| words(token.text))
        .any(|word| is_assertion(word) || word.to_ascii_lowercase().starts_with("test"))
        || (is_shell && (has(&code, &["exit", "1"]) || lines(added).last().is_some_and(is_check)));
    !evades && (tests || only_reports(added) || code.starts_with(&["#", "include"]))
}

fn code_of<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().filter(|token| !token.is_string).map(|token| token.text).collect()
}

fn has(code: &[&str], part: &[&str]) -> bool {
    code.windows(part.len()).any(|words| words == part)
}

fn leaves_early(added: &[Token<'_>]) -> bool {
    let code = code_of(added);
    let mut depth = 0;
    let returns = code.iter().any(|word| {
        depth += i32::from(*word == "{") - i32::from(*word == "}");
        *word == "return" && depth <= 0 && !code.contains(&"if")
    });
    returns || lines(added).iter().any(|line| code_of(line).last() == Some(&"exit"))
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

fn only_reports(added: &[Token<'_>]) -> bool {
    let code = code_of(added);
    matches!(code.first(), Some(&("echo" | "printf" | "puts" | "import" | "using" | "open")))
        && lines(added).len() == 1
        && !code.iter().any(|word| matches!(*word, ">" | "&" | "|"))
}
