use super::*;

#[test]
fn java() {
    const T: &str = "src/test/java/a/CalcTest.java";
    let suite = Suite {
        files: &[
            ("src/main/java/a/Calc.java", ""),
            (
                "src/test/java/a/Checks.java",
                "class Checks { static void same(int a, int b) { assertEquals(a, b); } }",
            ),
            (
                T,
                r#"package a;
class CalcTest {
    private final int start = 0;
    @BeforeEach void prepare() { reset(); }
    @ParameterizedTest @CsvSource({"2,4"})
    void adds(int n, int twice) { Checks.same(twice, Calc.add(n, n) + start); }
}"#,
            ),
        ],
        red: (&["a.CalcTest"], "adds"),
    };
    suite.allows(&[
        &[(T, "\"2,4\"", "\"2,4\", \"3,6\""), (T, "{ Checks", "{\n// why\nChecks")],
        &[
            (T, "package a;", "package a;\nimport java.util.*;"),
            (T, "    private", "@Test void more() {}\nprivate"),
        ],
    ]);
    suite.catches(&[
        &[(T, "2,4", "2,0")],
        &[(T, "start = 0", "start = 4")],
        &[(T, "reset();", "")],
        &[(T, "class", "@Disabled class")],
        &[("src/test/java/a/Checks.java", "(a, b)", "(a, a)")],
    ]);
}

#[test]
fn c_sharp() {
    const T: &str = "Calc.Tests/Sums.cs";
    let suite = Suite {
        files: &[
            ("Calc/Calc.cs", ""),
            (
                T,
                r#"using Xunit;
namespace Calc.Tests;
public class Sums {
    static int Twice(int n) => n * 2;
    [Theory]
    [InlineData(2)]
    public void Adds(int n) { Assert.Equal(Twice(n), Calc.Add(n, n)); }
}"#,
            ),
        ],
        red: (&["Calc.Tests", "Calc.Tests", "Sums"], "Adds"),
    };
    suite.allows(&[
        &[(T, "[InlineData(2)]", "[InlineData(1)]\n[InlineData(2)]\n[InlineData(3)]")],
        &[
            (T, "using Xunit;", "using System;\nusing Xunit;"),
            (T, "    static", "[Fact] public void More() {}\nstatic"),
        ],
    ]);
    suite.catches(&[
        &[(T, "Data(2)", "Data(0)")],
        &[(T, "n * 2", "0")],
        &[(T, "[Theory]", "[Theory(Skip = \"x\")]")],
    ]);
}
