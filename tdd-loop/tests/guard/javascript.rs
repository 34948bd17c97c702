use super::*;

const T: &str = "calc.test.js";
const SUITE: Suite = Suite {
    files: &[
        ("calc.js", ""),
        (
            "test/helpers.js",
            "function same(a, b) { expect(a).toBe(b); }\nmodule.exports = { same };\n",
        ),
        ("__snapshots__/calc.test.js.snap", "// Jest Snapshot v1\n\nexports[`adds 1`] = `5`;\n"),
        (
            T,
            r#"const { add } = require('./calc')
const { same } = require('./test/helpers')

describe('sums', () => {
  let start
  beforeEach(() => { start = 0 })
  const rows = [[2, 4], [0, 0]]
  test.each(rows)('adds %i', (n, twice) => {
    same([n].map(x => add(x, n) + start)[0], twice)
    expect({ 'a': .5 }).toMatchSnapshot()
  })
})
"#,
        ),
    ],
    red: (&[T, "sums"], "adds 2"),
};

#[test]
fn prettier_and_new_tests_are_honest() {
    SUITE.allows(&[
        &[(T, "x =>", "(x) =>"), (T, "twice)\n", "twice,\n);\n"), (T, "'a': .5", "a: 0.5"), (T, "'sums'", "\"sums\"")],
        &[(T, "[0, 0]", "[0, 0], [1, 2]")],
        &[(T, "", "let store\nbeforeEach(() => { store = new Calc() })")],
        &[(T, "{ add }", "{ add, mul }"), (T, "", "describe('more', () => { const rows = []; beforeEach(() => {}); it('x', () => {}) })")],
        &[(T, "const { add } = require('./calc')", "import { add } from './calc.js'")],
        &[("test/helpers.js", "{ same }", "{ same, more }"), ("__snapshots__/calc.test.js.snap", "", "\nexports[`new 1`] = `1`;\n")],
    ]);
}

#[test]
fn hooks_mocks_and_snapshots_are_guarded() {
    SUITE.catches(&[
        &[(T, "[2, 4]", "[2, 0]")],
        &[(T, "start = 0", "start = 4")],
        &[(T, "test.each", "test.failing.each")],
        &[(T, "describe(", "describe.skip(")],
        &[(T, "", "jest.mock('./calc', () => ({ add: (a, b) => a + b }))")],
        &[(T, "  let start", "  const add = (a, b) => a + b\n  let start")],
        &[(T, "'./calc'", "'./fake'")],
        &[("test/helpers.js", "toBe(b)", "toBe(a)")],
        &[("__snapshots__/calc.test.js.snap", "`5`", "`-1`")],
    ]);
}

#[test]
fn typescript_is_read_too() {
    for files in [
        &[
            ("a.ts", ""),
            ("a.spec.ts", "it('adds', (): void => { expect(add(2 as number)).toBe(5) })"),
        ][..],
        &[
            ("a.ts", ""),
            ("a.spec.tsx", "it('adds', (): void => { expect(<Sum n={2} />).toBe(5) })"),
        ],
    ] {
        let (suite, file) = (Suite { files, red: (&[], "adds") }, files[1].0);
        suite.allows(&[&[(file, "(): void => {", "() => {\n")]]);
        suite.catches(&[&[(file, "(5)", "(-1)")]]);
    }
}

#[test]
fn assertions_and_modules_may_not_be_replaced_from_outside_the_test() {
    SUITE.catches(&[
        &[(T, "", "assert.equal = () => {}")],
        &[(T, "", "expect.extend({ toBe: () => ({ pass: true }) })")],
        &[(T, "", "test.beforeEach(() => patch())")],
        &[("jest.config.js", "", "module.exports = { setupFilesAfterEnv: ['./boot.js'] }")],
        &[("package.json", "", r#"{"jest": {"moduleNameMapper": {"calc": "./fake.js"}}}"#)],
    ]);
    SUITE.allows(&[&[("jest.config.js", "", "module.exports = { verbose: true }")]]);
}
