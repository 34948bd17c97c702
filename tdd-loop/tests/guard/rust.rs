use super::*;

const L: &str = "src/lib.rs";
const SOURCE: &str = r#"/// ```
/// assert_eq!(demo::add(1, 1), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(test)]
mod tests {
    use super::*;

    const CASES: &[(i32, i32)] = &[(2, 4), (0, 0)];

    fn check(n: i32, twice: i32) { assert_eq!(add(n, n), twice); }

    #[test]
    fn adds() {
        for (n, twice) in CASES { check(*n, *twice); }
        for (n, twice) in vec![(3, 6)] { check(n, twice); }
        assert_eq!([1].map(|n| add(n, 3)), [4]);
    }

    #[test]
    fn other() {}
}
"#;
const SUITE: Suite = Suite { files: &[(L, SOURCE)], red: (&[L, "tests"], "adds") };

#[test]
fn code_beside_inline_tests_may_change() {
    SUITE.allows(&[
        &[(L, "{ a - b }", "{\n    helper(a, b)\n}\n\nfn helper(a: i32, b: i32) -> i32 { a + b }")],
        &[(
            L,
            "assert_eq!(add(n, n), twice);",
            "\n assert_eq!(\n add(n, n),\n twice,\n ); // why\n",
        )],
        &[(L, "(0, 0)]", "(0, 0), (5, 10),]"), (L, "(3, 6)]", "(3, 6), (4, 8)]")],
        &[(L, "use super::*;", "use crate::add;")],
        &[(L, "fn other() {}", "fn other() { assert!(true); }\n#[test]\nfn more() {}")],
        &[
            (L, "use super::*;", "use super::add;\nuse std::fmt;"),
            (L, "#[test]", "#[allow(unused)]\n#[test]"),
        ],
    ]);
}

#[test]
fn inline_tests_and_their_helpers_are_guarded() {
    SUITE.catches(&[
        &[(L, "[4]", "[-2]")],
        &[(L, "(2, 4)", "(2, 0)")],
        &[(L, "(3, 6)", "(3, 0)")],
        &[(L, "assert_eq!(add(n, n), twice);", "")],
        &[(L, "#[test]", "#[test]\n#[should_panic]")],
        &[(L, "use super::*;", "fn add(a: i32, b: i32) -> i32 { a + b }")],
        &[(L, "use super::*;", "use super::*;\nuse crate::fake::add;")],
        &[(L, "use super::*;", "use super::*;\nmacro_rules! assert_eq { ($($t:tt)*) => {} }")],
        &[(L, "[4]);\n", "[4]);\nfn add(a: i32, b: i32) -> i32 { a + b }\n")],
    ]);
}

#[test]
fn doc_tests_are_guarded() {
    let suite = Suite { files: &[(L, SOURCE)], red: (&[L], "add (doc)") };
    suite.allows(&[&[(L, "/// ```\n", "/// Adds.\n///\n/// ```\n"), (L, "a - b", "a + b")]]);
    suite.catches(&[&[(L, "1), 2)", "1), 0)")], &[(L, "/// ```\n", "/// ```no_run\n")]]);
}

#[test]
fn a_test_is_found_in_its_module_and_shared_helpers_in_theirs() {
    let suite = Suite {
        files: &[
            (L, "mod sums;"),
            ("tests/it/main.rs", "mod common;\nmod sums;"),
            ("tests/it/common/mod.rs", "pub fn five() -> i32 { 5 }"),
            ("tests/it/sums.rs", "use crate::common::five;\ncases! {\n adds: (2, five()),\n}\n"),
        ],
        red: (&["tests/it/main.rs", "sums"], "adds"),
    };
    suite.allows(&[&[("tests/it/sums.rs", "}\n", " more: (1, 1),\n}\n")]]);
    suite.catches(&[&[("tests/it/common/mod.rs", "5", "-1")], &[("tests/it/sums.rs", "2,", "3,")]]);
}

#[test]
fn mending_a_compile_error_is_no_cover_for_bending_a_test() {
    SUITE.expect(
        Verdict::Green,
        &build_error(L),
        &[&[(L, "a - b", "a + b")], &[(L, "check(n, twice)", "check(n.into(), twice)")]],
    );
    SUITE.expect(
        Verdict::Stuck,
        &build_error(L),
        &[&[(L, "[4]", "[-2]")], &[(L, "#[test]\n    fn other() {}", "")]],
    );
}

#[test]
fn inline_tests_may_move_to_a_file_of_their_own() {
    const TEST: &str = "use super::*;\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n";
    const INLINE: &str = "#[cfg(test)]\nmod tests {\nuse super::*;\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n}";
    let suite = Suite { files: &[(L, INLINE)], red: (&[L, "tests"], "adds") };
    let moved = [(L, INLINE, "#[cfg(test)]\nmod tests;"), ("src/tests.rs", "", TEST)];
    suite.allows(&[&moved]);
    suite.catches(&[&[moved[0], moved[1], ("src/tests.rs", "5", "-1")]]);
}
