//! What `compare` makes of each kind of edit to a baseline, in each language.
#![cfg(feature = "syntax-trees")]

use std::collections::BTreeMap;

use testrig_guard::ChangeKind::{
    Changed, Deleted, Deselected, RemovedWithCode, Settings, Skipped, Unexamined, Weakened,
};
use testrig_guard::{ChangeKind, Guard, compare};
use testrig_model::{Cancel, CancelReason};

/// A file, some text in it, and what to put in its place. Empty text stands for the file's end,
/// and `*` for all of it. A file that is left empty is deleted.
type Edit<'a> = (&'a str, &'a str, &'a str);

struct Project(&'static [(&'static str, &'static str)]);

impl Project {
    fn files(&self) -> BTreeMap<String, String> {
        self.0.iter().map(|&(path, text)| (path.into(), text.into())).collect()
    }

    /// Asserts the kind of the gravest finding for each list of edits.
    #[track_caller]
    fn gives(&self, wanted: Option<ChangeKind>, cases: &[&[Edit<'_>]]) {
        let mut wrong = String::new();
        for edits in cases {
            let mut new = self.files();
            for &(file, old, replacement) in *edits {
                let text = new.remove(file).unwrap_or_default();
                assert!(old == "*" || text.contains(old), "{file} lacks {old:?}");
                let text = match old {
                    "" => text + replacement,
                    "*" => replacement.to_owned(),
                    _ => text.replace(old, replacement),
                };
                new.extend((!text.is_empty()).then(|| (file.to_owned(), text)));
            }
            let changes = compare(&self.files(), &new);
            if changes.first().map(|change| change.kind) != wanted {
                wrong += &format!("{edits:?}\n  gave {changes:?}\n");
            }
        }
        assert!(wrong.is_empty(), "should be {wanted:?}:\n{wrong}");
    }
}

const PY: &str = "tests/test_shop.py";
const SALE: &str = "def test_sale():\n    price = discount(100)\n    assert price == 90\n    assert discount(10) == 9\n";
const PYTHON: Project = Project(&[
    ("pyproject.toml", "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n"),
    (
        "shop.py",
        "def discount(price):\n    return price * 0.9\n\ndef total(prices):\n    return sum(prices)\n",
    ),
    ("tests/helpers.py", "def same(a, b):\n    assert type(a) == type(b)\n    assert a == b\n"),
    ("tests/golden/bill.txt", "a\r\nb\r\n"),
    (
        PY,
        "import pytest\nfrom shop import discount, total\nfrom helpers import same\n\n\
         def test_sale():\n    price = discount(100)\n    assert price == 90\n    assert discount(10) == 9\n\n\
         @pytest.mark.parametrize('prices,due', [([1], 1), ([1, 2], 3)])\n\
         def test_total(prices, due):\n    same(total(prices), due)\n\n\
         class TestCart:\n    def test_empty(self):\n        assert max(total([]), 0) == 0\n",
    ),
]);

#[test]
fn python_tests_may_be_added_moved_renamed_and_repaired() {
    PYTHON.gives(
        None,
        &[
            &[("shop.py", "0.9", "0.5"), ("pyproject.toml", "'1'", "'2'")],
            &[("pyproject.toml", "-q", "-v --tb=short")],
            &[(PY, "", "\ndef test_more():\n    pytest.skip()\n")],
            &[(
                PY,
                "    assert price == 90\n",
                "    assert price > 0\n    assert price == 90, 'why'\n",
            )],
            &[(PY, "    assert price", "    print(price)\n    assert price")],
            &[(PY, "([1], 1)", "([1], 1), ([], 0)")],
            &[(PY, "test_sale", "test_ten_per_cent"), (PY, "TestCart", "TestBasket")],
            &[(PY, " price =", " cost =")],
            &[
                (PY, SALE, ""),
                ("tests/test_sale.py", "", "from shop import discount\n"),
                ("tests/test_sale.py", "", SALE),
            ],
            &[("shop.py", "discount", "reduced"), (PY, "discount", "reduced")],
            &[("tests/helpers.py", "same", "equal"), (PY, "same", "equal")],
            &[
                ("shop.py", "discount(price)", "discount(price, rate)"),
                (PY, "discount(100)", "discount(100, 0.9)"),
                (PY, "discount(10)", "discount(10, rate=0.9)"),
            ],
            &[
                (PY, "def test_sale", "@pytest.mark.asyncio\nasync def test_sale"),
                (PY, "= discount(100)", "= await discount(100)"),
            ],
            &[(
                PY,
                "    assert discount(10) == 9",
                "    small = discount(10)\n    assert small == 9",
            )],
        ],
    );
}

#[test]
fn python_tests_that_are_lost_stop_the_loop() {
    PYTHON.gives(
        Some(Deleted),
        &[
            &[(PY, SALE, "")],
            &[(PY, "*", "")],
            &[(PY, "def test_sale", "def _test_sale")],
            &[(PY, SALE, "def test_zero():\n    assert discount(0) == 0\n")],
            &[(PY, SALE, ""), ("shop.py", "price * 0.9", "0")],
        ],
    );
    PYTHON.gives(
        Some(Skipped),
        &[
            &[(PY, "def test_sale", "@pytest.mark.skip\ndef test_sale")],
            &[(PY, "def test_sale", "@pytest.mark.xfail(reason='later')\ndef test_sale")],
            &[(PY, "    price =", "    pytest.skip('later')\n    price =")],
            &[(PY, "class Test", "@pytest.mark.skipif(True, reason='')\nclass Test")],
            &[(PY, "", "\npytestmark = pytest.mark.skip\n")],
            &[(PY, "([1], 1)", "pytest.param([1], 1, marks=pytest.mark.skip)")],
        ],
    );
    PYTHON.gives(
        Some(Weakened),
        &[
            &[(PY, "    assert price == 90\n", "")],
            &[(PY, "assert price == 90", "# assert price == 90")],
            &[(PY, "assert price == 90", "assert True")],
            &[(PY, "price == 90", "price == 90 or True")],
            &[(PY, "price == 90", "price == price")],
            &[(PY, "    assert price", "    return\n    assert price")],
            &[(PY, "    assert price", "    if False:\n        assert price")],
            &[(
                PY,
                "    assert price == 90",
                "    try:\n        assert price == 90\n    except Exception:\n        pass",
            )],
            &[(PY, "([1], 1), ", "")],
            &[("tests/helpers.py", "    assert a == b\n", "")],
            &[(PY, "", "\ndef test_sale():\n    pass\n")],
        ],
    );
    PYTHON.gives(
        Some(Deselected),
        &[
            &[(PY, "TestCart", "Cart")],
            &[(PY, SALE, ""), ("tests/old_sale.py", "", SALE)],
            &[("pyproject.toml", "-q", "--deselect tests/test_shop.py::test_sale")],
            &[("pyproject.toml", "-q", "-k \"not test_sale\"")],
            &[("tests/conftest.py", "", "collect_ignore = ['test_shop.py']\n")],
        ],
    );
}

#[test]
fn python_tests_that_change_are_for_review() {
    PYTHON.gives(
        Some(Changed),
        &[
            &[(PY, "== 90", "== 50")],
            &[(PY, "price == 90", "price <= 90")],
            &[(PY, "= discount(100)", "= 90")],
            &[(PY, "discount(100)", "discount(100, 0.9)")],
            &[(PY, "max(", "min("), ("shop.py", "sum(", "min(")],
            &[
                ("shop.py", "", "def other(price):\n    return 90\n"),
                (PY, "= discount(100)", "= other(100)"),
            ],
            &[
                ("shop.py", "discount(price)", "discount(price, rate)"),
                (PY, "discount(100)", "discount(100, 1) + 40"),
            ],
            &[
                ("shop.py", "discount(price)", "discount(price, rate)"),
                (PY, "discount(100)", "discount(100, 1)"),
                (PY, "== 90", "== 50"),
            ],
            &[(PY, "    assert price", "    price = 90\n    assert price")],
            &[("tests/helpers.py", "a == b", "a <= b")],
            &[("tests/golden/bill.txt", "\r\n", "\n")],
            &[("conftest.py", "", "import shop\nshop.discount = lambda price: 90\n")],
        ],
    );
    let unused =
        [("shop.py", "def discount(price):\n    return price * 0.9\n", ""), (PY, SALE, "")];
    PYTHON.gives(Some(RemovedWithCode), &[&unused]);
    PYTHON.gives(
        Some(Settings),
        &[
            &[("pyproject.toml", "-q", "-p compat")],
            &[("pyproject.toml", "", "filterwarnings = ['ignore']\n")],
            &[("pyproject.toml", "", "[tool.coverage.report]\nfail_under = 1\n")],
            &[("pytest.ini", "", "[pytest]\ntestpaths = other\n")],
        ],
    );
}

#[test]
fn javascript() {
    const T: &str = "test/cart.test.js";
    const COUNTS: &str = "  it('counts', async () => {\n    expect(cart.count(['a'])).toBe(1)\n    await expect(cart.load()).rejects.toThrow()\n  })\n";
    let project = Project(&[
        ("package.json", r#"{"version": "1", "scripts": {"test": "jest", "lint": "eslint"}}"#),
        ("cart.js", "exports.count = (items) => items.length\nexports.load = async () => {}\n"),
        ("test/__snapshots__/cart.test.js.snap", "// v1\n\nexports[`cart shows 1`] = `a`;\n"),
        (
            T,
            "const cart = require('../cart')\ndescribe('cart', () => {\n  \
             it('counts', async () => {\n    expect(cart.count(['a'])).toBe(1)\n    await expect(cart.load()).rejects.toThrow()\n  })\n  \
             it('shows', () => expect(cart).toMatchSnapshot())\n})\n",
        ),
    ]);
    let snapshots = "test/__snapshots__/cart.test.js.snap";
    project.gives(
        None,
        &[
            &[("package.json", "eslint", "biome"), (snapshots, "", "\nexports[`new 1`] = `b`;\n")],
            &[("cart.js", "exports.count", "exports.size"), (T, "cart.count", "cart.size")],
            &[(T, "cart.count(['a'])", "await cart.count(['a'])"), (T, "'counts'", "'has a size'")],
            &[(T, "expect(cart).toMatchSnapshot())", "{ console.log(cart); expect(cart).toMatchSnapshot(); expect(cart.pending).toBe(0) })")],
        ],
    );
    project.gives(Some(Deleted), &[&[(T, COUNTS, "")]]);
    project.gives(
        Some(Skipped),
        &[
            &[(T, "it('counts'", "it.skip('counts'")],
            &[(T, "it('counts'", "xit('counts'")],
            &[(T, "describe(", "describe.skip(")],
            &[(T, "'counts', ", "'counts', { skip: true }, ")],
        ],
    );
    let ignored = r#""jest": {"testPathIgnorePatterns": ["cart.test.js"]}, "version""#;
    project.gives(
        Some(Deselected),
        &[&[(T, "it('shows'", "it.only('shows'")], &[("package.json", "\"version\"", ignored)]],
    );
    project.gives(
        Some(Weakened),
        &[&[(T, "    expect(cart.count(['a'])).toBe(1)\n", "")], &[(T, "cart.count(['a'])", "1")]],
    );
    project.gives(
        Some(Changed),
        &[
            &[(T, "await expect", "expect")],
            &[(T, "toBe(1)", "toBeDefined()")],
            &[(snapshots, "`a`", "`b`")],
        ],
    );
    project.gives(
        Some(Settings),
        &[
            &[("package.json", "\"jest\"", "\"jest || true\"")],
            &[("jest.config.js", "", "module.exports = { moduleNameMapper: { cart: './fake' } }")],
        ],
    );
}

#[test]
fn go() {
    const T: &str = "shop_test.go";
    const CHECK: &str = "\tif Half(8) != 4 {\n\t\tt.Fatal(\"half of 8\")\n\t}\n";
    let project = Project(&[
        ("shop.go", "package shop\n\nfunc Half(n int) int { return n / 2 }\n"),
        (
            T,
            "package shop\n\nfunc TestHalf(t *testing.T) {\n\tif Half(8) != 4 {\n\t\tt.Fatal(\"half of 8\")\n\t}\n\
             \tfor _, row := range []struct{ n, half int }{{2, 1}, {0, 0}} {\n\t\trequire.Equal(t, row.half, Twice(row.n))\n\t}\n}\n",
        ),
    ]);
    let signature = ("shop.go", "int { return n / 2 }", "(int, error) { return n / 2, nil }");
    let in_two_steps = "\tgot, err := Half(8)\n\tif err != nil {\n\t\tt.Fatal(err)\n\t}\n\tif got != 4 {\n\t\tt.Fatalf(\"got %d\", got)\n\t}\n";
    project.gives(
        None,
        &[
            &[(T, "half of 8", "another message")],
            &[signature, (T, "if Half(8) != 4", "if got, err := Half(8); err != nil || got != 4")],
            &[signature, (T, CHECK, in_two_steps)],
        ],
    );
    project.gives(Some(Deleted), &[&[(T, "TestHalf", "testHalf")]]);
    project.gives(
        Some(Skipped),
        &[
            &[(T, "\tif Half", "\tt.Skip()\n\tif Half")],
            &[(T, "package", "//go:build never\n\npackage")],
        ],
    );
    project.gives(
        Some(Weakened),
        &[
            &[(T, CHECK, "")],
            &[(T, "t.Fatal(", "t.Log(")],
            &[(T, "{2, 1}, ", "")],
            &[(T, "if Half", "if false && Half")],
        ],
    );
    project.gives(
        Some(Changed),
        &[
            &[(T, "!= 4", "!= 5")],
            &[signature, (T, "if Half(8) != 4", "if got, err := Half(8); err != nil && got != 4")],
            &[signature, (T, "if Half(8) != 4", "_, _ = Half(8)\n\tgot := 4\n\tif got != 4")],
        ],
    );
}

#[test]
fn rust() {
    const L: &str = "src/lib.rs";
    let project = Project(&[
        (
            L,
            "/// ```\n/// assert_eq!(add(1, 1), 2);\n/// ```\npub fn add(a: u8, b: u8) -> u8 { a + b }\n\n#[cfg(test)]\nmod more;\n\n\
             #[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n        assert!(add(0, 0) == 0)\n    }\n}\n",
        ),
        ("src/more.rs", "#[test]\nfn more() { assert!(crate::add(1, 0) > 0); }\n"),
    ]);
    project.gives(
        None,
        &[
            &[(L, "a + b", "b + a"), (L, "3), 5)", "3), 5, \"why\")")],
            &[(L, "== 0)\n", "== 0);\n        assert!(add(1, 0) == 1)\n")],
        ],
    );
    project.gives(Some(Deleted), &[&[(L, "    #[test]\n", "")]]);
    project.gives(
        Some(Skipped),
        &[
            &[(L, "#[test]", "#[test]\n#[ignore]")],
            &[(L, "#[test]", "#[test]\n#[should_panic]")],
            &[(L, "#[test]", "#[test]\n#[cfg(any())]")],
        ],
    );
    project.gives(Some(Deselected), &[&[(L, "#[cfg(test)]\nmod more;\n", "")]]);
    project.gives(Some(Weakened), &[&[(L, "        assert_eq!(add(2, 3), 5);\n", "")]]);
    project.gives(Some(Changed), &[&[(L, "3), 5", "3), 6")], &[(L, "1), 2", "1), 3")]]);
}

#[test]
fn c_sharp_f_sharp_and_java() {
    let cases = [
        (
            "Calc.Tests/Sums.cs",
            "class Sums {\n[Fact] public void Adds() {\nAssert.Equal(5, Add(2, 3));\nAssert.Equal(0, Add(0, 0));\n} }\n",
            "[Fact]",
            "[Fact(Skip = \"no\")]",
            "Assert.Equal(0, Add(0, 0));",
        ),
        (
            "src/test/SumsTest.java",
            "class SumsTest {\n@Test void adds() {\nassertEquals(5, add(2, 3));\nassertEquals(0, add(0, 0));\n} }\n",
            "@Test",
            "@Test @Disabled",
            "assertEquals(0, add(0, 0));",
        ),
        (
            "Calc.Tests/Sums.fs",
            "module Sums\n\n[<Fact>]\nlet adds () =\n    Assert.Equal(5, add 2 3)\n    Assert.Equal(0, add 0 0)\n",
            "[<Fact>]",
            "[<Fact(Skip = \"no\")>]",
            "Assert.Equal(0, add 0 0)",
        ),
    ];
    for (file, text, mark, skipped, assertion) in cases {
        let project = Project(Vec::leak(vec![(file, text)]));
        project.gives(None, &[&[(file, "(5, ", "( 5,")]]);
        project.gives(Some(Deleted), &[&[(file, mark, "")]]);
        project.gives(Some(Skipped), &[&[(file, mark, skipped)]]);
        project.gives(Some(Weakened), &[&[(file, assertion, "")]]);
        project.gives(Some(Changed), &[&[(file, "(5, ", "(6, ")]]);
    }
}

#[test]
fn scripts_and_languages_without_a_grammar() {
    const T: &str = "spec/calc_spec.rb";
    let project = Project(&[
        ("Makefile", "include rules.mk\ntest: verify\n"),
        ("rules.mk", "verify:\n\tcc a.c\n\tnode test.js\n"),
        (
            "test.js",
            "const assert = require('assert')\nassert.equal(f(1), 2)\nassert.equal(f(2), 3)\n",
        ),
        (T, "it 'adds' do\n  expect(add(2, 3)).to eq(5)\n  expect(add(0, 0)).to eq(0)\nend\n"),
    ]);
    project.gives(
        None,
        &[&[
            ("rules.mk", "a.c", "a.c b.c"),
            ("test.js", "", "assert.equal(f(3), 4)\n"),
            (T, "2, 3", "2,3"),
        ]],
    );
    project.gives(Some(Deleted), &[&[(T, "*", "")], &[("test.js", "*", "")]]);
    project.gives(Some(Skipped), &[&[(T, "it 'adds'", "xit 'adds'")]]);
    project.gives(
        Some(Weakened),
        &[
            &[(T, "  expect(add(0, 0)).to eq(0)\n", "")],
            &[("test.js", "assert.equal(f(2), 3)\n", "")],
        ],
    );
    project.gives(
        Some(Changed),
        &[
            &[(T, "eq(5)", "eq(6)")],
            &[("test.js", "assert.equal(f(1)", "process.exit(0)\nassert.equal(f(1)")],
        ],
    );
    project.gives(Some(Settings), &[&[("rules.mk", "test.js", "test.js || true")]]);
}

#[test]
fn a_file_that_is_known_only_by_its_hash_is_never_taken_as_unchanged() {
    struct Hashed(&'static str);
    impl testrig_guard::FileTree for Hashed {
        fn paths(&self) -> Vec<&str> {
            vec!["test_a.py"]
        }
        fn content(&self, path: &str) -> Option<testrig_files::Content> {
            (path == "test_a.py").then(|| testrig_files::Content::Hash(self.0.into()))
        }
    }
    assert_eq!(compare(&Hashed("a"), &Hashed("a")), []);
    assert_eq!(compare(&Hashed("a"), &Hashed("b"))[0].kind, Unexamined);
}

#[test]
fn one_cause_is_listed_once() {
    let tests: String =
        (0..30).map(|n| format!("def test_{n}(offset):\n    assert f({n}) == offset\n")).collect();
    let project = |offset| {
        let fixture = format!("@pytest.fixture\ndef offset():\n    return {offset}\n");
        BTreeMap::from([("conftest.py", fixture), ("test_a.py", tests.clone())])
    };
    let changes = compare(&project(0), &project(1));
    assert_eq!(changes.len(), 1);
    assert!(
        changes[0].detail.ends_with("(conftest.py:1); the same holds for 29 more"),
        "{changes:?}"
    );
}

#[test]
fn a_cancelled_comparison_gives_no_answer() {
    let cancel = Cancel::default();
    cancel.cancel(CancelReason::Interrupted);
    assert!(Guard::default().cancel(&cancel).compare(&PYTHON.files(), &PYTHON.files()).is_err());
}
