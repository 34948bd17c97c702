//! What a client gets from LSP alone.

use serde_json::{Value, json};

use super::client::{Editor, text_of};
use super::{CALC, calc, diagnostics, shown};
use crate::project::{CARGO_TOML, Project};

const FILE: &str = "src/Calc.par";

fn titles(lenses: &[Value]) -> Vec<String> {
    let title = |lens: &Value| {
        format!("{} {}", lens["range"]["start"]["line"], text_of(&lens["command"]["title"]))
    };
    lenses.iter().map(title).collect()
}

#[test]
fn a_client_without_capabilities_runs_a_lens_and_gets_the_diagnostic() {
    let project = calc();
    let mut editor = project.editor(json!({}));
    project.open(FILE, &mut editor);
    assert_eq!(
        titles(&project.lenses(FILE, &mut editor)),
        ["0 Run file", "6 Run test", "10 Run test"]
    );

    project.click(FILE, 11, &mut editor);
    assert_eq!(shown(&mut editor), "testrig: 0 passed, 1 failed, 0 skipped");
    let found = diagnostics(&editor);
    assert!(found.len() == 1 && found[0].starts_with("Calc.par:12: TestHalf: "), "{found:?}");
    assert!(found[0].contains('6') && found[0].contains('7'), "{found:?}");
    let is_request = |message: &&Value| message["method"].is_string() && !message["id"].is_null();
    assert_eq!(editor.log.iter().find(is_request), None);
    assert!(editor.items.is_empty());

    // Another test's pass leaves the failure standing.
    project.click(FILE, 7, &mut editor);
    assert_eq!(shown(&mut editor), "testrig: 1 passed, 0 failed, 0 skipped");
    assert_eq!(diagnostics(&editor), found);

    project.save(FILE, &CALC.replace("== 7", "== 6"), &mut editor);
    let position = json!({"line": 11, "character": 3});
    let range = json!({"start": position, "end": position});
    let params = json!({"textDocument": {"uri": project.uri(FILE)}, "range": range});
    let actions = editor.call("textDocument/codeAction", params);
    let names: Vec<&Value> = actions.as_array().unwrap().iter().map(|own| &own["title"]).collect();
    assert_eq!(names, ["Run test TestHalf", "Run file", "Run all tests", "Run failed tests"]);
    editor.call("workspace/executeCommand", actions[3].clone());
    assert_eq!(shown(&mut editor), "testrig: 1 passed, 0 failed, 0 skipped");
    assert_eq!(diagnostics(&editor), [""; 0]);
}

#[test]
fn a_diagnostic_moves_with_its_line_and_an_edit_outdates_only_its_own_test() {
    let project = calc();
    let capabilities = json!({
        "workspace": {"codeLens": {"refreshSupport": true}},
        "window": {"workDoneProgress": true},
    });
    let mut editor = project.editor(capabilities);
    project.open(FILE, &mut editor);
    project.click(FILE, 1, &mut editor);
    assert_eq!(shown(&mut editor), "testrig: 1 passed, 1 failed, 0 skipped");
    let steps = editor.log.iter().filter(|message| message["method"] == "$/progress");
    let mut steps: Vec<&Value> = steps.map(|step| &step["params"]["value"]["kind"]).collect();
    steps.dedup();
    assert_eq!(steps, ["begin", "report", "end"]);

    let moved = CALC.replace("dec Twice", "\r\n\r\ndec Twice");
    project.type_in(FILE, &moved, &mut editor);
    editor.until(|editor| diagnostics(editor)[0].starts_with("Calc.par:14: TestHalf"));
    project.type_in(FILE, &moved.replace("== 7", "== 6"), &mut editor);
    editor.until(|editor| diagnostics(editor)[0].starts_with("Calc.par:14: (outdated) TestHalf"));
    assert_eq!(
        titles(&project.lenses(FILE, &mut editor))[2..],
        ["8 Run test (passed)", "12 Run test (failed, outdated)"]
    );

    // The saved test runs, so its result says nothing of the edited one.
    project.type_in(FILE, &moved.replace("== 4", "== 5"), &mut editor);
    project.click(FILE, 9, &mut editor);
    assert!(editor.log.iter().any(|own| own.to_string().contains("Calc.par has unsaved changes")));
    assert_eq!(shown(&mut editor), "testrig: 1 passed, 0 failed, 0 skipped");
    assert_eq!(titles(&project.lenses(FILE, &mut editor))[2], "8 Run test (passed, outdated)");

    project.type_in(FILE, &CALC.replace("TestHalf", "TestNew"), &mut editor);
    let lens = project.lenses(FILE, &mut editor).pop().unwrap();
    let answer = editor.ask("workspace/executeCommand", lens["command"].clone());
    assert!(answer["error"].to_string().contains("TestNew is not in the saved file"), "{answer}");
}

#[test]
fn a_file_outside_every_workspace_folder_runs_in_its_own_project() {
    let project = calc();
    let mut editor = Editor::start(project.command(&["lsp"]));
    editor.initialize(&[], json!({}));
    let argument = json!({"uri": project.uri(FILE), "line": 7});
    editor.call(
        "workspace/executeCommand",
        json!({"command": "testrig.runTest", "arguments": [argument]}),
    );
    assert_eq!(shown(&mut editor), "testrig: 1 passed, 0 failed, 0 skipped");
}

#[test]
#[cfg(feature = "syntax-trees")]
fn opening_builds_nothing_and_a_test_that_the_runner_lacks_is_no_pass() {
    let tests = "#[test]\nfn passes() {}\n\n#[test]\n#[cfg(any())]\nfn is_left_out() {}\n\n\
        #[test]\nfn fails() {\n    assert_eq!(1 + 1, 3);\n}\n";
    let build = "fn main() { std::fs::write(\"built\", \"\").unwrap(); }";
    let project = Project::new(&[CARGO_TOML, ("src/lib.rs", tests), ("build.rs", build)]);
    let mut editor = project.editor(json!({}));
    project.open("src/lib.rs", &mut editor);
    project.save("src/lib.rs", tests, &mut editor);
    assert_eq!(
        titles(&project.lenses("src/lib.rs", &mut editor)),
        ["0 Run file", "0 Run test", "3 Run test", "7 Run test"]
    );
    assert!(!project.root.join("built").exists() && editor.log.len() == 2, "{:#?}", editor.log);

    project.click("src/lib.rs", 4, &mut editor);
    assert!(shown(&mut editor).starts_with("testrig: is_left_out did not run"));
    project.click("src/lib.rs", 8, &mut editor);
    assert_eq!(shown(&mut editor), "testrig: 0 passed, 1 failed, 0 skipped");
    let found = diagnostics(&editor).join("\n");
    assert!(
        found.starts_with("lib.rs:10: fails: ") && found.ends_with("Expected: 3\nActual: 2"),
        "{found}"
    );
}
