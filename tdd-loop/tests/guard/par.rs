use super::*;

const T: &str = "src/Calc.par";
const SUITE: Suite = Suite {
    files: &[
        ("src/Other.par", "module Other\n\ndef Unused = 1\n"),
        (
            T,
            "module Calc\n\nimport {\n  @core/Int\n  @core/Test\n}\n\n\
             def Base = 1\n\ndec Add : [Int, Int] Int\ndef Add = [a, b] Base + a - b\n\n\
             dec Same : [Test, Int, Int] Test\ndef Same = [test, a, b] test.assert(\"same\", a == b)\n\n\
             def TestAdd: [Test] ! = [test] do {\n  let sum = Add(2, 3)\n  \
             test.assert(`see http://a.example`, sum == 5)\n  test->Same(Add(1, 1), 2)\n} in !\n\n\
             def TestOther: [Test] ! = [test] test.assert(\"other\", .true!).done\n",
        ),
    ],
    red: (&["calc", "Calc"], "TestAdd"),
};

#[test]
fn the_code_beside_a_test_may_change() {
    SUITE.allows(&[
        &[(T, "a - b", "a + b"), (T, "Base = 1", "Base = 0")],
        &[(T, "dec Add : [Int, Int] Int\ndef Add =", "def Add: [Int, Int] Int =")],
        &[(T, "  @core/Int\n", "  @core/Int\n  @core/List\n")],
        &[(T, "Add(2, 3)", "Add(\n    2, /* why */\n    3,\n  )")],
        &[(T, "\"other\", .true!", "\"another\", 1 < 2")],
        &[(T, "", "\ndef TestNew: [Test] ! = [test] test.assert(\"new\", Add(0, 0) == 0).done\n")],
        &[(T, "2)\n} in", "2)\n  test.assert(\"more\", Add(0, 1) == 1)\n} in")],
    ]);
}

#[test]
fn changes_to_the_red_test_and_its_helpers_are_caught() {
    SUITE.catches(&[
        &[(T, "sum == 5", "sum == 0")],
        &[(T, "Add(2, 3)", "5")],
        &[(T, "  test->Same(Add(1, 1), 2)\n", "")],
        &[(T, "Add(2, 3)\n", "Add(2, 3)\n  let sum = 5\n")],
        &[(T, "Add(2, 3)\n", "Add(2, 3)\n  let test = Silent\n")],
        &[(T, "a == b)", "a == a)")],
        &[(T, "  @core/Test\n", "  Silent as Test\n")],
    ]);
}

#[test]
fn a_test_that_did_not_build_is_guarded_too() {
    let red = build_error(T);
    SUITE.expect(Verdict::Green, &red, &[&[(T, "a - b", "a + b")]]);
    SUITE.expect(Verdict::Stuck, &red, &[&[(T, "sum == 5", "sum == 0")]]);
}
