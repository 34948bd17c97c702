//! Each message, beside the source that gives it.

use super::errors_of;

/// The cases of a file are set apart by blank lines.
fn all_errors(cases: &str) -> String {
    let cases = cases.replace("\r\n", "\n");
    cases.trim_end().split("\n\n").map(errors_of).collect::<Vec<_>>().join("\n\n")
}

#[test]
fn syntax() {
    insta::assert_snapshot!(all_errors(include_str!("errors/syntax.txt")));
}

#[test]
fn names_and_jumps() {
    insta::assert_snapshot!(all_errors(include_str!("errors/names.txt")));
}

#[test]
fn types() {
    insta::assert_snapshot!(all_errors(include_str!("errors/types.txt")));
}

#[test]
fn linearity_and_totality() {
    insta::assert_snapshot!(all_errors(include_str!("errors/linearity.txt")));
}

#[test]
fn what_par_refuses_though_the_book_might_not() {
    insta::assert_snapshot!(all_errors(include_str!("errors/as_in_par.txt")));
}

#[test]
fn what_was_removed_says_what_to_write() {
    insta::assert_snapshot!(all_errors(include_str!("errors/removed.txt")));
}

#[test]
fn each_definition_has_its_own_error_and_none_follows_from_another() {
    let errors = errors_of("def A = 1 + \"a\"\ndef B = A\ndef C: Nat = -1\ndef D = C + x\n");
    let lines: Vec<_> =
        errors.lines().filter_map(|line| line.strip_prefix("Main.par:")?.get(..1)).collect();
    assert_eq!(lines, ["1", "3", "4"], "{errors}");
    assert_eq!(errors_of("def A = (\ndef B = 1\ndef C = ]\n").matches("hint:").count(), 2);
}

#[test]
fn source_text_cannot_steer_a_terminal() {
    let errors = errors_of("def A: Nat = \"\u{1b}[2J\u{7}\"");
    assert!(!errors.contains(['\u{1b}', '\u{7}']), "{errors:?}");
}
