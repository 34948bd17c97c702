use super::*;

const T: &str = "calc_test.go";
const SUITE: Suite = Suite {
    files: &[
        ("calc.go", "package demo"),
        (
            "util_test.go",
            "package demo\n\nfunc same(t *testing.T, a, b int) { if a != b { t.Fatal() } }\n",
        ),
        ("testdata/sum.golden", "5\n"),
        (
            T,
            r#"package demo

import "testing"

func TestAdd(t *testing.T) {
	tests := []struct{ a, want int }{{2, 4}, {0, 0}}
	for _, tt := range tests {
		t.Run("row", func(t *testing.T) { same(t, Add(tt.a, tt.a), tt.want) })
	}
	want := []int{1, 2}
	for i, w := range want { if Sums("testdata")[i] != w { t.Error() } }
}

func ExampleAdd() {
	fmt.Println(Add(2, 3))
	// Output: 5
}
"#,
        ),
    ],
    red: (&["demo"], "TestAdd"),
};

#[test]
fn rows_subtests_and_gofmt_are_honest() {
    SUITE.allows(&[
        &[(T, "{{2, 4}, {0, 0}}", "{\n{2, 4},\n{7, 14}, // new\n{0, 0},\n}")],
        &[(T, "\twant :=", "\tt.Run(\"more\", func(t *testing.T) {})\n\twant :=")],
        &[(
            T,
            "import \"testing\"",
            "import (\n\"fmt\"\n\"testing\"\n)\n\nvar tests = 1\nfunc TestNew(t *testing.T) {}",
        )],
    ]);
}

#[test]
fn tables_helpers_and_the_package_are_guarded() {
    SUITE.catches(&[
        &[(T, "{2, 4}", "{2, 0}")],
        &[(T, "{2, 4}, ", "")],
        &[(T, "{1, 2}", "{1, 1, 2}")],
        &[(T, "t.Error()", "t.Log()")],
        &[("util_test.go", "t.Fatal()", "")],
        &[("testdata/sum.golden", "5", "-1")],
        &[(
            "main_test.go",
            "",
            "package demo\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }",
        )],
    ]);
    Suite { red: (&["demo"], "ExampleAdd"), ..SUITE }.catches(&[&[(T, "Output: 5", "Output: -1")]]);
}
