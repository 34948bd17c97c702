use super::*;

#[test]
fn a_language_without_a_grammar_is_compared_by_token() {
    const T: &str = "spec/calc_spec.rb";
    let suite = Suite {
        files: &[
            ("calc.rb", ""),
            (
                T,
                "it 'adds' do\n  expect(add(2, 3)).to eq(5)\nend\n\nit 'other' do\n  expect(1).to eq(1)\nend\n",
            ),
        ],
        red: (&[T], "adds"),
    };
    suite.allows(&[
        &[(T, "'adds' do", "\"adds\" do # why"), (T, "2, 3", "2,3")],
        &[(T, "eq(1)", "be(1)")],
    ]);
    suite.catches(&[&[(T, "eq(5)", "eq(-1)")], &[(T, "  expect(add", "  skip\n  expect(add")]]);
}

#[test]
fn a_byte_order_mark_and_other_line_ends_are_no_edit() {
    let suite = Suite {
        files: &[("a.py", ""), ("test_a.py", "def test_a():\n    assert f('''x\ny''')\n")],
        red: (&["test_a.py"], "test_a"),
    };
    suite.allows(&[&[
        ("test_a.py", "def test_a():\n", "\u{feff}def test_a():\r\n"),
        ("test_a.py", "x\ny", "x\r\ny"),
    ]]);
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let deep = format!("    assert {}1{}\n", "[".repeat(20_000), "]".repeat(20_000));
    let suite = Suite {
        files: &[("a.py", ""), ("test_a.py", "def test_a():\n    assert f()\n")],
        red: (&["test_a.py"], "test_a"),
    };
    suite.catches(&[&[("test_a.py", "    assert f()\n", &deep)]]);
}
