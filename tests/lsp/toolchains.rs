//! The server with other languages' runners, and in Neovim. `editors/vscode/test` has VS Code.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{diagnostics, shown};
use crate::project::Project;

const MANUAL: &str = include_str!("../../docs/editors.md");
const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/schemas/lsp.json");

const TEST_CALC: &str = "import pytest
from calc import half

@pytest.mark.parametrize('n', [2, 3])
def test_half(n):
    assert half(n) * 2 == n

def test_zero():
    half(None)
";

fn python() -> Project {
    let calc = "def half(n):\n    return n // 2\n";
    Project::new(&[("pytest.ini", ""), ("calc.py", calc), ("test_calc.py", TEST_CALC)])
}

#[test]
#[ignore = "needs pytest, coverage.py and jsonschema"]
fn rows_run_alone_a_stack_has_its_frames_and_every_message_fits_the_schema() {
    let project = python();
    let mut editor = project.explorer();
    let end = editor.run(json!({"include": [editor.id("[3]"), editor.id("test_zero")]}));
    assert_eq!(end["summary"]["total"], 2);
    let found = diagnostics(&editor);
    assert!(found[0].starts_with("calc.py:2: test_zero: TypeError"), "{found:#?}");
    assert!(
        found[1].starts_with("test_calc.py:6: test_half[3]: assert (1 * 2) == 3"),
        "{found:#?}"
    );
    assert!(found[2].starts_with("test_calc.py:9: test_zero: TypeError"), "{found:#?}");
    let stack = editor.states[&editor.id("test_zero")]["failure"]["stack"].as_array().unwrap();
    let files: Vec<&Value> = stack.iter().map(|frame| &frame["location"]["uri"]).collect();
    assert_eq!(files, [&json!(project.uri("calc.py")), &json!(project.uri("test_calc.py"))]);

    project.save("test_calc.py", &TEST_CALC.replace("[2, 3]", "[2, 4]"), &mut editor);
    editor.run(json!({"mode": "coverage"}));
    editor.call("testrig/discover", json!({}));
    let tests = editor.tests().join("\n").replace("my project > test_calc.py > ", "");
    assert_eq!(
        tests,
        "test_half\ntest_half > [2]: passed\ntest_half > [4]: passed\ntest_zero: failed"
    );

    let items = Vec::from_iter(editor.items.values());
    let mut messages =
        vec![json!({"method": "testrig/tree", "params": {"removed": [], "items": items}})];
    messages.push(json!({"method": "testrig/run", "params": {"run": "a"}}));
    let is_own = |message: &&Value| message["method"].to_string().contains("testrig/");
    messages.extend(editor.log.iter().filter(is_own).cloned());
    project.write("../messages.json", json!(messages).to_string());
    let script = format!(
        "import json, jsonschema\nschema = json.load(open(r'{SCHEMA}'))\n\
         for message in json.load(open('../messages.json')):\n    jsonschema.validate(message, schema)\n\
         assert not jsonschema.Draft202012Validator(schema).is_valid({{'method': 'testrig/run', 'params': {{}}}})\n"
    );
    project.write("../validate.py", script);
    project.shell("python3 ../validate.py");
}

#[test]
#[ignore = "needs Node.js and Go"]
fn lenses_run_tests_whose_titles_or_subtests_are_made_as_they_run() {
    let node = "const { test } = require('node:test');\n\n\
        test('outer', async (t) => {\n  await t.test('inner', () => {});\n});\n\n\
        test('fails', () => {\n  require('node:assert').equal(1, 2);\n});\n";
    let go = "package calc\n\nimport \"testing\"\n\nfunc TestRows(t *testing.T) {\n\
        \tt.Run(\"good\", func(t *testing.T) {})\n\tt.Run(\"bad\", func(t *testing.T) { t.Error(\"no\") })\n}\n";
    let project = Project::new(&[
        ("web/package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("web/a.test.js", node),
        ("calc/go.mod", "module calc\n\ngo 1.21\n"),
        ("calc/a_test.go", go),
    ]);
    let mut editor = project.editor(json!({}));
    for (file, line, counts) in [
        ("web/a.test.js", 3, "1 passed, 0 failed"),
        ("web/a.test.js", 7, "0 passed, 1 failed"),
        ("calc/a_test.go", 5, "1 passed, 1 failed"),
    ] {
        project.open(file, &mut editor);
        project.click(file, line, &mut editor);
        assert_eq!(shown(&mut editor), format!("testrig: {counts}, 0 skipped"), "{file}:{line}");
    }

    // A listing has neither kind of subtest. That loses no failure, and makes none up.
    editor.call("testrig/discover", json!({}));
    assert_eq!(diagnostics(&editor).len(), 2, "{:#?}", diagnostics(&editor));
    for _ in 0..2 {
        let end = editor.run(json!({}));
        assert_eq!((&end["problems"], &end["summary"]["total"]), (&json!([]), &json!(4)));
        editor.call("testrig/discover", json!({}));
    }
    assert_eq!(editor.run(json!({"include": [editor.id("good")]}))["status"], "passed");
    assert_eq!(diagnostics(&editor).len(), 2);
}

/// Runs the lens of `test_half`, and prints the diagnostics.
const NEOVIM_SCRIPT: &str = r#"
vim.cmd.edit('test_calc.py')
local function wait_for(what, condition) assert(vim.wait(120000, condition, 20), 'no ' .. what) end
wait_for('lens', function() return #vim.lsp.codelens.get({ bufnr = 0 }) == 3 end)
vim.api.nvim_win_set_cursor(0, { 4, 0 })
vim.lsp.codelens.run()
wait_for('diagnostic', function() return #vim.diagnostic.get(0) > 0 end)
for _, found in ipairs(vim.diagnostic.get(0)) do
  io.stdout:write(found.source, ' ', found.lnum + 1, ' ', found.message, '\n')
end
"#;

#[test]
#[ignore = "needs Neovim and pytest"]
fn neovim_with_the_manuals_settings_runs_a_lens_and_gets_the_diagnostic() {
    let project = python();
    project.shell("git init --quiet");
    let settings = MANUAL.split("```lua").nth(1).unwrap().split("```").next().unwrap();
    let script = project.outside().join("init.lua");
    fs::write(&script, format!("{settings}{NEOVIM_SCRIPT}")).unwrap();

    let binaries = Path::new(env!("CARGO_BIN_EXE_testrig")).parent().unwrap();
    let mut neovim = Command::new("nvim");
    neovim.args(["--headless", "--clean", "-l"]).arg(script).current_dir(&project.root);
    neovim.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    let output = neovim.env("XDG_STATE_HOME", project.outside()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.starts_with("testrig 6 test_half[3]: assert (1 * 2) == 3"), "{output:?}");
}
