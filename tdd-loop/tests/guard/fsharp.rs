use super::*;

const T: &str = "Calc.Tests/Tests.fs";
const SUITE: Suite = Suite {
    files: &[
        ("Calc/Calc.fs", "module Calc\nlet add a b = a - b\n"),
        (
            T,
            "module Calc.Tests\n\nopen Xunit\n\nlet wanted = 5\nlet unused = 1\n\n\
             module Sums =\n    [<Theory>]\n    [<InlineData(2, 3)>]\n    \
             let ``adds 2 (or more)`` (a: int) (b: int) =\n        Assert.Equal(wanted, Calc.add a b)\n\n    \
             [<Fact>]\n    let other () = Assert.True(true)\n",
        ),
    ],
    red: (&["Calc.Tests", "Calc", "Tests+Sums"], "adds 2 (or more)"),
};

#[test]
fn honest_edits_are_allowed() {
    SUITE.allows(&[
        &[("Calc/Calc.fs", "a - b", "a + b")],
        &[(
            T,
            "(wanted, Calc.add a b)",
            "(\n            wanted, (* why *)\n            Calc.add a b\n        )",
        )],
        &[(T, "Assert.True(true)", "Assert.False(false)"), (T, "unused = 1", "unused = 2")],
        &[(T, "", "\n[<Fact>]\nlet ``a new one`` () = Assert.Equal(0, Calc.add 0 0)\n")],
        &[(T, "3)>]\n", "3)>]\n    [<InlineData(1, 4)>]\n")],
        &[(T, "add a b)\n", "add a b)\n        Assert.Equal(wanted, Calc.add b a)\n")],
    ]);
}

#[test]
fn changes_to_the_red_test_are_caught() {
    SUITE.catches(&[
        &[(T, "Equal(wanted", "NotEqual(wanted")],
        &[(T, "wanted = 5", "wanted = -1")],
        &[(T, "(2, 3)", "(5, 0)")],
        &[(T, "[<Theory>]", "[<Theory(Skip = \"no\")>]")],
        &[(T, "        Assert.Equal(w", "        if false then\n            Assert.Equal(w")],
        &[(T, "    [<Theory>]", "    let wanted = -1\n    [<Theory>]")],
    ]);
}
