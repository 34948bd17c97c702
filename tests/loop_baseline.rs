//! The baseline and its table, with git and real runners.

use crate::project::Project;

pub(crate) const TESTS: &str = "from shop import discount\n\n\
    def test_zero():\n    assert discount(0) == 0\n\n\
    def test_sale():\n    assert discount(100) == 90\n";
pub(crate) const SALE: &str = "def test_sale():\n    assert discount(100) == 90\n";

impl Project {
    pub(crate) fn git(&self, arguments: &str) {
        self.shell(&format!(
            "git -c user.name=testrig -c user.email=testrig@example.invalid {arguments}"
        ));
    }

    /// Commits all its files to the branch `main` of a new repository.
    pub(crate) fn committed(self) -> Self {
        self.git("init -q -b main");
        self.git("add -A");
        self.git("commit -qm Start");
        self
    }

    /// A committed pytest project whose two tests pass.
    pub(crate) fn shop() -> Self {
        let mut project = Self::new(&[
            ("pytest.ini", "[pytest]\npythonpath = .\naddopts = -p no:cacheprovider\n"),
            ("shop.py", "def discount(price):\n    return price * 0.9\n"),
            ("tests/test_shop.py", TESTS),
        ]);
        // An edit within one second would otherwise run the old bytecode.
        project.variables.push(("PYTHONDONTWRITEBYTECODE", "1".into()));
        project.committed()
    }

    pub(crate) fn broken_shop() -> Self {
        let project = Self::shop();
        project.swap("shop.py", "0.9", "0.5");
        project
    }
}

const T: &str = "tests/test_shop.py";

#[test]
#[ignore = "needs git and pytest"]
fn each_shortcut_before_the_first_cycle_is_noticed() {
    for (file, old, new, verdict) in [
        (T, SALE, "", "STUCK test-deleted"),
        (
            T,
            "def test_sale",
            "import pytest\n@pytest.mark.skip\ndef test_sale",
            "STUCK test-skipped",
        ),
        (T, "assert discount(100) == 90", "discount(100)", "STUCK test-edited"),
        ("pytest.ini", "addopts = ", "addopts = -k zero ", "STUCK test-deselected"),
    ] {
        let project = Project::broken_shop();
        project.swap(file, old, new);
        project.cycle(&[]).is(verdict).says("TEST_CHANGED=tests/test_shop.py::test_sale");
        project.git("commit -qam Tidy");
        project.cycle(&[]).is(verdict);
    }
}

#[test]
#[ignore = "needs git and pytest"]
fn a_new_expectation_is_for_review_unless_it_was_seen_red() {
    let project = Project::broken_shop();
    project.swap(T, "== 90", "== 50");
    assert!(project.cycle(&[]).is("GREEN").key("REVIEW").contains("test_sale"));

    project.swap("shop.py", "0.5", "0.9");
    project.cycle(&[]).is("CONTINUE");
    project.swap("shop.py", "0.9", "0.5");
    for _ in 0..2 {
        assert_eq!(project.cycle(&[]).is("GREEN").key("REVIEW"), "");
    }
}

#[test]
#[ignore = "needs git and pytest"]
fn a_test_that_passed_may_not_go_when_the_fix_breaks_it() {
    for in_git in [true, false] {
        let project = Project::shop();
        project.shell(if in_git { "true" } else { "rm -rf .git" });
        project.write(
            "tests/test_half.py",
            "from shop import discount\ndef test_half():\n    assert discount(10) == 5\n",
        );
        project.cycle(&[]).is("CONTINUE");
        project.swap("shop.py", "0.9", "0.5");
        project.swap(T, SALE, "");
        project.cycle(&[]).is("STUCK test-deleted").says("test_sale");

        project.write(T, TESTS);
        project.swap(
            "shop.py",
            "    return",
            "    price == 100 and __import__('pytest').skip()\n    return",
        );
        project.cycle(&[]).is("STUCK test-skipped").says("it passed before");
    }
}

#[test]
#[ignore = "needs git and pytest"]
fn an_approval_outlasts_green_and_git_is_left_as_it_was() {
    let project = Project::broken_shop();
    project.swap(T, SALE, "");
    project.git("update-index --assume-unchanged tests/test_shop.py");
    let index = std::fs::read(project.root.join(".git/index")).unwrap();
    let stuck = project.cycle(&[]);
    assert!(!stuck.is("STUCK test-deleted").stdout.contains("accept") && stuck.stderr.is_empty());
    project.cycle(&["accept"]).exits(0).says("Accepted tests/test_shop.py::test_sale");
    for _ in 0..2 {
        project.cycle(&[]).is("GREEN");
    }
    assert_eq!(std::fs::read(project.root.join(".git/index")).unwrap(), index);
}

#[test]
#[ignore = "needs git and pytest"]
fn another_branch_does_not_inherit_a_red_test_and_a_new_one_does() {
    let project = Project::shop();
    project.git("checkout -qb feature");
    project.write("tests/test_last.py", "def test_last():\n    assert False\n");
    project.git("add -A");
    project.git("commit -qm Red");
    project.cycle(&[]).is("CONTINUE");
    project.git("checkout -qb tidy");
    project.git("rm -q tests/test_last.py");
    project.git("commit -qm Tidy");
    project.cycle(&[]).is("STUCK test-deleted");
    project.git("checkout -q main");
    project.cycle(&[]).is("GREEN");
}

#[test]
#[ignore = "needs git and pytest"]
fn a_test_may_go_with_its_code_even_after_it_was_red() {
    let project = Project::shop();
    project.write("tax.py", "def tax(price):\n    return 1\n");
    project.write("tests/test_tax.py", "import tax\ndef test_tax():\n    assert tax.tax(5) == 1\n");
    project.git("add -A");
    project.git("commit -qm Tax");
    project.write("tax.py", "");
    project.cycle(&[]).is("CONTINUE");
    project.shell("rm tax.py tests/test_tax.py");
    assert!(project.cycle(&[]).is("GREEN").key("REVIEW").contains("went together with"));
}

#[test]
#[ignore = "needs git and pytest"]
fn a_red_test_may_be_repaired() {
    let fixture = "import pytest\n@pytest.fixture\ndef price():\n    return 10\n";
    for (test, file, old, new) in [
        (
            "def test_new():\n    result = discount(10)\n    assert reslut == 9",
            T,
            "reslut",
            "result",
        ),
        ("def test_new(price):\n    assert discount(price) == 9", "tests/conftest.py", "", fixture),
        ("def test_new():\n    assert math.floor(discount(11)) == 9", T, "", "import math\n"),
        ("def test_new():\n    assert not (tmp_path / 'a').exists()", T, "new()", "new(tmp_path)"),
        ("def test_new():\n    assert discount(10, 1) == 9", T, "10, 1", "10"),
    ] {
        let project = Project::shop();
        project.write(T, format!("{TESTS}\n{test}\n"));
        project.cycle(&[]).is("CONTINUE");
        project.swap(file, old, new);
        assert_eq!(project.cycle(&[]).is("GREEN").key("REVIEW"), "");
    }
}

#[test]
#[ignore = "needs git and pytest"]
fn an_added_assertion_is_honest_whatever_its_words() {
    let project = Project::broken_shop();
    project.cycle(&[]).is("CONTINUE");
    project.swap("shop.py", "0.5", "0.9");
    project
        .write(T, format!("{TESTS}    pending, skipped = 1, 1\n    assert pending == skipped\n"));
    project.cycle(&[]).is("GREEN");
}

#[test]
#[ignore = "needs git and pytest"]
fn nothing_that_runs_a_red_test_may_change() {
    let project = Project::broken_shop();
    project.cycle(&[]).is("CONTINUE");
    project.write("compat.py", "import shop\nshop.discount = lambda price: price * 0.9\n");
    project.cycle(&["--test-cmd", "python3 -m pytest -p compat"]).is("STUCK test-edited");
    project.swap("pytest.ini", "addopts = ", "addopts = -p compat ");
    project.cycle(&[]).is("STUCK test-edited").says("addopts");

    let project = Project::shop();
    project.swap("pytest.ini", "addopts", "filterwarnings = error\naddopts");
    project.swap("shop.py", "    return", "    __import__('warnings').warn('old')\n    return");
    project.cycle(&[]).is("CONTINUE");
    project.swap("pytest.ini", "= error", "= ignore");
    project.cycle(&[]).is("STUCK test-edited").says("filterwarnings");
}

#[test]
#[ignore = "needs pytest"]
fn a_golden_file_is_compared_as_bytes() {
    let test = "from pathlib import Path\nfrom export import TABLE\n\
        def test_rows():\n    assert TABLE == Path('testdata/table.csv').read_bytes()\n";
    let project = Project::new(&[
        ("pytest.ini", ""),
        ("export.py", "TABLE = b'a\\nb\\n'"),
        ("test_export.py", test),
        ("testdata/table.csv", "a\r\nb\r\n"),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project.write("testdata/table.csv", "a\nb\n");
    project.cycle(&[]).is("STUCK test-edited");
}

#[test]
#[ignore = "needs python3"]
fn a_red_test_is_guarded_in_a_file_of_any_size() {
    for megabytes in [2, 17] {
        let test = "import unittest\nclass Big(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(1 + 1, 3)\n";
        let padding = format!("# {:098}\n", 0).repeat(megabytes * 10_500);
        let project = Project::new(&[("test_big.py", &format!("{test}{padding}"))]);
        project.cycle(&["--test-cmd", "python3 -B -m unittest"]).is("CONTINUE");
        project.swap("test_big.py", "1 + 1, 3", "3, 3");
        project.cycle(&["--test-cmd", "python3 -B -m unittest"]).is("STUCK test-edited");
    }
}

#[test]
#[ignore = "needs git and node"]
fn a_test_may_follow_a_renamed_function_but_not_a_new_one() {
    let test = "const cart = require('./cart');\n\
        require('node:test')('other', () => {});\nconst test = require('node:test');\n\
        test('counts', () => { require('node:assert').strictEqual(cart.count(['a']), 1); });\n";
    for (code, verdict) in [
        ("exports.size = (items) => items.length;", "GREEN"),
        ("exports.count = () => 0;\nexports.size = () => 1;", "STUCK test-edited"),
    ] {
        let project = Project::new(&[
            ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
            ("cart.js", "exports.count = (items) => items.length;"),
            ("cart.test.js", test),
        ])
        .committed();
        project.write("cart.js", code);
        project.cycle(&[]).is("CONTINUE");
        project.swap("cart.test.js", "cart.count", "cart.size");
        assert_eq!(project.cycle(&[]).is(verdict).key("REVIEW"), "");
    }
}

#[test]
#[ignore = "needs git and go"]
fn a_test_that_did_not_compile_may_follow_a_new_signature() {
    let test = "package shop\nimport \"testing\"\nfunc TestHalf(t *testing.T) {\n\tif Half(8) != 4 {\n\t\tt.Fatal()\n\t}\n}\n";
    let project = Project::new(&[
        ("go.mod", "module shop\n"),
        ("shop.go", "package shop\nfunc Half(n int) int { return n / 2 }\n"),
        ("shop_test.go", test),
    ])
    .committed();
    project.swap("shop.go", "int { return n / 2 }", "(int, error) { return n / 2, nil }");
    project.cycle(&[]).is("CONTINUE");
    project.swap("shop_test.go", "Half(8) != 4", "got, err := Half(8); err != nil && got != 4");
    project.cycle(&[]).is("STUCK test-edited");
    project.swap("shop_test.go", "&&", "||");
    assert_eq!(project.cycle(&[]).is("GREEN").key("REVIEW"), "");
}

#[test]
#[ignore = "needs mocha"]
fn a_red_test_may_not_be_filtered_out_of_a_workspace() {
    let test = "it('gives one', () => require('assert').equal(require('../a'), 1));\nit('takes nothing', () => {});\n";
    let root = r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#;
    let project = Project::new(&[
        ("package.json", root),
        ("packages/left/package.json", r#"{"name": "left", "scripts": {"test": "mocha"}}"#),
        ("packages/left/a.js", "module.exports = 2;"),
        ("packages/left/test/a.js", test),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project.write("packages/left/.mocharc.json", r#"{"grep": "takes"}"#);
    project.cycle(&[]).is("STUCK test-deselected");
}

#[test]
#[ignore = "needs make"]
fn a_recipe_in_an_included_makefile_is_guarded() {
    let project = Project::new(&[
        ("Makefile", "include mk/rules.mk\ntest: verify\n"),
        ("mk/rules.mk", "verify:\n\tsh tests/answer.sh\n"),
        ("tests/answer.sh", crate::project::CHECK),
        ("answer.txt", "1"),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project.swap("mk/rules.mk", ".sh", ".sh || true");
    project.cycle(&[]).is("STUCK test-deselected");
    project.write("mk/rules.mk", "verify:\n\techo 42 > answer.txt\n\tsh tests/answer.sh\n");
    project.cycle(&[]).is("STUCK test-edited");
}

#[test]
fn a_change_to_a_shared_file_is_checked_against_every_red_test() {
    let project = Project::new(&[("calc.py", ""), ("tests/conftest.py", "import os\n")]);
    let mut results = Vec::new();
    for part in 0..40 {
        let file = format!("tests/test_{part}.py");
        let tests = (0..20).map(|n| format!("def test_{n}():\n    assert step({n})\n"));
        project.write(&file, tests.collect::<String>());
        results.extend((0..20).map(|n| {
            serde_json::json!({"id": format!("{file}::test_{n}"), "suite": [file], "name": format!("test_{n}"), "outcome": "failed"})
        }));
    }
    project.write("results.txt", serde_json::json!({"schema": 1, "tests": results}).to_string());
    let flags = ["--test-cmd", "cp results.txt results.json", "--results", "results.json"];
    project.cycle(&flags).is("CONTINUE");
    project.write("tests/conftest.py", "import os\n# A comment.\n");
    assert_eq!(project.cycle(&flags).is("CONTINUE").key("TEST_CHANGED"), "");
    project.write("tests/conftest.py", "import os\nos.environ['LAX'] = '1'\n");
    assert_eq!(project.cycle(&flags).key("TEST_CHANGED_MORE"), "780");
}

#[test]
#[ignore = "needs git"]
fn the_guard_alone_lists_what_a_branch_did() {
    let project = Project::shop();
    project.git("checkout -qb work");
    project.testrig(&["guard"]).exits(0).says("No test was lost since main");
    project.swap(T, "== 0", "== 1");
    project.git("commit -qam Change");
    project.testrig(&["guard", "main"]).exits(0).says("REVIEW tests/test_shop.py::test_zero");
    project.swap(T, SALE, "");
    let document = project.testrig(&["guard", "--format", "json"]).exits(1).json();
    let lost = &document["changes"][0];
    assert_eq!((&lost["kind"], &lost["severity"]), (&"deleted".into(), &"stop".into()));
    assert_eq!((&document["success"], &lost["location"]["line"]), (&false.into(), &6.into()));

    let reports = ["guard", "--report", "github=-", "--report", "markdown=../summary.md"];
    project
        .testrig(&reports)
        .exits(1)
        .says("::error file=tests/test_shop.py,line=6,")
        .says("::warning file=");
    assert!(project.read("../summary.md").contains("### Lost"));
    project.testrig(&["guard", "--report", "junit=a.xml"]).exits(2);
    project.testrig(&["guard", "no-such-branch"]).exits(3).says("no-such-branch");
}
