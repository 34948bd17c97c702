use super::*;

const T: &str = "tests/test_calc.py";
const SUITE: Suite = Suite {
    files: &[
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        ("tests/conftest.py", "import pytest\n\n@pytest.fixture\ndef offset():\n    return 0\n"),
        ("tests/helpers.py", "def same(a, b):\n    assert a == b\n\ndef unused():\n    pass\n"),
        ("tests/data/sums.txt", "5\n"),
        (
            T,
            r#"import pytest
from calc import add
from helpers import same

CASES = [(2, 3, 5), (0, 0, 0)]
WANTED = [1, 2]

def test_other():
    assert add(1, 0) == 1

@pytest.mark.parametrize('a,b,total', CASES)
def test_add(a, b, total, offset):
    result = add(a, b) + offset
    same(result, total)
    assert [add(1, 0), add(1, 1)] == WANTED
    assert open("data/sums.txt").read() != 'it\'s'
"#,
        ),
    ],
    red: (&[T], "test_add"),
};

#[test]
fn formatting_and_new_tests_are_honest() {
    SUITE.allows(&[
        &[("calc.py", "-", "+")],
        &[(T, "'a,b,total', CASES", "\n    \"a,b,total\",\n    CASES,\n"), (T, r"'it\'s'", "(\"it's\")")],
        &[(T, "offset):\n", "offset: int) -> None:\n    \"\"\"Adds.\"\"\"\n    # why\n")],
        &[(T, "(0, 0, 0)", "(0, 0, 0), (-1, 1, 0)")],
        &[(T, "", "    assert add(9, 1) == 10\n")],
        &[(T, "import add", "import add, mul\nimport math"), (T, "", "\ndef result():\n    pass\n\ndef test_mul():\n    assert mul(1, 1)\n")],
        &[(T, "add(1, 0) == 1\n", "add(5, 0) == 5\n")],
        &[("tests/helpers.py", "pass", "return 1"), ("tests/conftest.py", "", "\n@pytest.fixture\ndef db():\n    return 1\n")],
        &[(T, "", "\nclass TestMore:\n    def setup_method(self):\n        pass\n    def test_add(self):\n        pass\n")],
        &[(T, "from helpers import same\n", "def same(a, b):\n    assert a == b\n")],
    ]);
}

#[test]
fn the_test_and_all_that_it_uses_are_guarded() {
    SUITE.catches(&[
        &[(T, "same(result, total)", "same(result, result)")],
        &[(T, "    same(result, total)\n", "")],
        &[(T, "    result =", "    return\n    result =")],
        &[(T, "@pytest.mark.p", "@pytest.mark.xfail\n@pytest.mark.p")],
        &[(T, "(2, 3, 5)", "(2, 3, -1)")],
        &[(T, "(2, 3, 5), ", "")],
        &[(T, "[1, 2]", "[1, 0, 2]")],
        &[("tests/helpers.py", "a == b", "True")],
        &[("tests/conftest.py", "return 0", "return 6")],
        &[("tests/data/sums.txt", "5", "-1")],
        &[(T, "from calc", "from operator")],
        &[(T, "", "\ndef add(a, b):\n    return a + b\n")],
        &[(T, "", "\nCASES = []\n")],
        &[(T, "", "\nCASES.clear()\n")],
        &[(T, "", "\nfrom operator import *\n")],
        &[(T, "", "\ndef test_add():\n    pass\n")],
        &[(T, "", "\n@pytest.fixture\ndef offset():\n    return 6\n")],
        &[("conftest.py", "", "import calc\ncalc.add = lambda a, b: a + b\n")],
        &[("tests/conftest.py", "", "\n@pytest.fixture(autouse=True)\ndef patch():\n    pass\n")],
        // An added test does not hide an edit to another.
        &[
            (T, "def test_other", "def test_new():\n    assert add(2, 3) == 5\n\ndef test_other"),
            (T, "== WANTED", "!= WANTED"),
        ],
    ]);
}

#[test]
fn a_renamed_test_counts_only_if_it_is_unchanged_and_passes() {
    let verdict = |edits: &[Edit<'_>], passed| {
        SUITE
            .play(
                SUITE.result("test_add", Outcome::Failed),
                edits,
                SUITE.result(passed, Outcome::Passed),
            )
            .0
    };
    let rename = (T, "test_add", "test_sum");
    assert_eq!(verdict(&[rename], "test_sum"), Verdict::Green);
    assert_eq!(verdict(&[rename], "test_other"), Verdict::Stuck);
    assert_eq!(verdict(&[rename, (T, "result, total", "1, 1")], "test_sum"), Verdict::Stuck);
}

#[test]
fn indentation_is_meaning() {
    let suite = Suite {
        files: &[
            ("calc.py", ""),
            (
                "test_a.py",
                "class T(TestCase):\n    def setUp(self):\n        self.n = 1\n    def test_a(self):\n        if self.n:\n            f()\n        self.assertTrue(g())\n",
            ),
        ],
        red: (&["test_a", "T"], "test_a"),
    };
    suite.allows(&[&[("test_a.py", "n = 1", "n = 1\n        self.other = Calc()")]]);
    suite.catches(&[
        &[("test_a.py", "        self.assertTrue", "            self.assertTrue")],
        &[("test_a.py", "n = 1", "n = 0")],
        &[("test_a.py", "n = 1", "n = 1\n        self.n = 0")],
        &[("test_a.py", "n = 1", "n = 1\n        self.p = patch('calc.g').start()")],
        &[("test_a.py", "", "    def assertTrue(self, x):\n        pass\n")],
    ]);
}

#[test]
fn a_file_that_did_not_load_may_be_repaired_but_not_weakened() {
    let suite = Suite {
        files: &[
            ("calc.py", ""),
            (
                "test_a.py",
                "from clac import add\n\ndef test_a():\n    assert ad(2, 3) == 5\n\ndef test_b():\n    pass\n",
            ),
        ],
        red: (&["test_a.py"], "test_b"),
    };
    let red = build_error("test_a.py");
    suite.expect(
        Verdict::Green,
        &red,
        &[&[("test_a.py", "clac", "calc"), ("test_a.py", "ad(", "add(")]],
    );
    suite.expect(
        Verdict::Stuck,
        &red,
        &[
            &[("test_a.py", "def test_a():\n    assert ad(2, 3) == 5\n", "")],
            &[("test_a.py", "== 5", "== -1")],
            &[("test_a.py", "clac", "operator"), ("test_a.py", "ad(", "add(")],
            &[
                ("test_a.py", "from clac import add", "add = lambda a, b: a + b"),
                ("test_a.py", "ad(", "add("),
            ],
            &[("test_a.py", "def test_a", "@pytest.mark.skip\ndef test_a")],
        ],
    );
}

#[test]
fn helpers_and_tables_beside_the_tests_are_guarded_unless_they_are_the_code() {
    let suite = Suite {
        files: &[
            ("calc.py", "import support\n"),
            ("support.py", "def one():\n    assert True\n    return 0\n"),
            ("utils.py", "def two():\n    assert True\n    return 0\n"),
            ("number_helpers.py", "def three():\n    return 0\n"),
            ("helpers.py", "def same(a, b):\n    assert a == b\n"),
            ("cases.py", "SUM = 6\n"),
            ("test_vectors.txt", "6"),
            (
                "test_a.py",
                "import cases, helpers, number_helpers, support, utils\ndef test_a():\n    helpers.same(support.one() + utils.two() + number_helpers.three(), cases.SUM)\n    open('test_vectors.txt')\n",
            ),
        ],
        red: (&["test_a.py"], "test_a"),
    };
    suite.allows(&[
        &[("support.py", "0", "1"), ("utils.py", "0", "2")],
        &[("number_helpers.py", "return 0", "assert True\n    return 3")],
        &[("helpers.py", "", "def more():\n    pass\n")],
    ]);
    suite.catches(&[
        &[("helpers.py", "assert a == b", "pass")],
        &[("cases.py", "6", "0")],
        &[("test_vectors.txt", "6", "0")],
    ]);
}

#[test]
fn an_import_may_follow_the_code_but_not_lead_to_a_copy() {
    let (copy, import) = (("sums.py", "", "def add(a, b): pass"), (T, "from calc", "from sums"));
    SUITE.allows(&[&[copy, import, ("calc.py", "add", "sub")]]);
    SUITE.catches(&[&[copy, import]]);
}

#[test]
fn a_new_filter_may_not_hide_a_test_of_a_file_that_did_not_load() {
    let filter = ("pytest.ini", "", "[pytest]\naddopts = -k add");
    SUITE.expect(Verdict::Stuck, &build_error(T), &[&[filter]]);
    SUITE.expect(
        Verdict::Green,
        &build_error(T),
        &[&[("pytest.ini", "", "[pytest]\npythonpath = .")]],
    );
}

#[test]
fn another_tests_golden_file_may_change() {
    let suite = Suite {
        files: &[
            ("calc.py", ""),
            ("golden/one.txt", "1"),
            ("golden/two.txt", "2"),
            ("golden/three.txt", "3"),
            (
                "test_a.py",
                "def test_a():\n    assert f('golden/one.txt')\ndef test_b():\n    assert f('golden/two.txt')\n",
            ),
        ],
        red: (&["test_a.py"], "test_a"),
    };
    suite.allows(&[&[("golden/two.txt", "2", "0")]]);
    suite.catches(&[&[("golden/one.txt", "1", "0")], &[("golden/three.txt", "3", "0")]]);
}
