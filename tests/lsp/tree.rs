//! testrig's own messages: the tree, runs of parts of it, and how it stays right.

use serde_json::{Value, json};

use super::client::{Editor, text_of, uri};
use super::{CALC, PAR_TOML, calc, diagnostics};
use crate::project::Project;

const FILE: &str = "src/Calc.par";

/// The tests without what their paths share.
fn tests(editor: &Editor) -> Vec<String> {
    editor.tests().iter().map(|path| path.replace("my project > calc > Calc > ", "")).collect()
}

#[test]
fn any_selection_runs_and_a_failure_has_its_values_and_its_place() {
    let project = calc();
    let mut editor = project.explorer();
    assert_eq!(tests(&editor), ["TestHalf", "TestTwice"]);
    let half = editor.id("TestHalf");
    project.open(FILE, &mut editor);
    editor
        .until(|editor| editor.items[&half]["range"]["end"] == json!({"line": 12, "character": 7}));
    assert_eq!(editor.items[&half]["range"]["start"]["line"], 10);

    let end = editor.run(json!({"include": [editor.id("> Calc")], "exclude": [half]}));
    assert_eq!((&end["status"], &end["summary"]["total"]), (&json!("passed"), &json!(1)));
    assert_eq!(tests(&editor), ["TestHalf", "TestTwice: passed"]);
    assert_eq!(editor.run(json!({"include": [half], "exclude": [half]}))["status"], "no_tests");
    assert_eq!(editor.run(json!({"include": []}))["status"], "no_tests");

    assert_eq!(editor.run(json!({"mode": "coverage"}))["status"], "failed");
    let failure = &editor.states[&half]["failure"];
    assert_eq!((&failure["expected"], &failure["actual"]), (&json!("7"), &json!("6")));
    assert_eq!(failure["location"]["uri"], project.uri(FILE));
    assert_eq!(failure["location"]["range"]["start"]["line"], 11);
    let coverage = editor.log.iter().find(|message| message["method"] == "testrig/coverage");
    let coverage = &coverage.unwrap()["params"];
    assert_eq!(
        (&coverage["uri"], &coverage["lines"][0]["line"]),
        (&json!(project.uri(FILE)), &json!(4))
    );

    let end = editor.run(json!({"mode": "debug", "include": [half]}));
    assert!(end["status"] == "broken" && end.to_string().contains("cannot wait for a debugger"));
}

#[test]
fn a_failed_discovery_keeps_the_tree_and_an_empty_one_clears_it() {
    let project = calc();
    let mut editor = project.explorer();
    let root = editor.id("my project");
    editor.run(json!({}));

    project.replace(FILE, &CALC.replace("n * 2", "n * Missing"));
    editor.until(|editor| editor.items[&root]["error"].is_string() && editor.outdated.len() == 2);
    assert!(text_of(&editor.items[&root]["error"]).contains("Missing"));
    assert_eq!(tests(&editor), ["TestHalf: failed, outdated", "TestTwice: passed, outdated"]);
    editor.until(|editor| diagnostics(editor)[0].starts_with("Calc.par:5: "));

    // No old pass stands in for a test that could not run.
    assert_eq!(editor.run(json!({}))["status"], "broken");
    assert_eq!(tests(&editor), ["TestHalf: errored", "TestTwice: errored"]);

    project.write("testrig.toml", "no-such-key = 1");
    editor.call("testrig/discover", json!({}));
    assert!(diagnostics(&editor).iter().any(|line| line.starts_with("testrig.toml:1: ")));
    assert_eq!(editor.tests().len(), 2);

    project.write("testrig.toml", "");
    project.replace(FILE, "module Calc\n");
    editor.call("testrig/discover", json!({}));
    editor.until(|editor| editor.items.len() == 1 && editor.diagnostics.is_empty());
    assert!(editor.items[&root]["error"].is_null());
    assert_eq!(editor.run(json!({}))["status"], "no_tests");
}

#[test]
fn a_save_refreshes_and_outdates_only_the_projects_that_it_reaches() {
    let project = Project::new(&[
        ("one/Par.toml", PAR_TOML),
        ("one/src/Calc.par", CALC),
        ("two/Par.toml", PAR_TOML),
        ("two/src/Calc.par", CALC),
    ]);
    let mut editor = project.explorer();
    editor.run(json!({}));
    editor.log.clear();

    project.save("two/src/Calc.par", &CALC.replace("TestHalf", "TestOther"), &mut editor);
    let wanted = [
        "one > calc > Calc > TestHalf: failed",
        "one > calc > Calc > TestTwice: passed",
        "two > calc > Calc > TestOther",
        "two > calc > Calc > TestTwice: passed, outdated",
    ];
    editor.until(|editor| editor.tests() == wanted && editor.diagnostics.len() == 1);
    let logged = editor.log.iter().filter(|message| message["method"] == "window/logMessage");
    let logged: Vec<&Value> = logged.map(|message| &message["params"]["message"]).collect();
    assert_eq!(logged, ["Listing the tests of my project/two/Par.toml"]);
}

#[test]
fn a_run_right_after_a_save_is_not_outdated_by_it() {
    let project = calc();
    let mut editor = project.explorer();
    project.replace(FILE, &CALC.replace("== 7", "== 6"));
    editor.run(json!({}));
    // The listing shows that the news of the save has come.
    editor.until(|editor| {
        editor.log.iter().filter(|own| own.to_string().contains("Listing")).count() == 2
    });
    editor.call("testrig/discover", json!({}));
    assert_eq!(tests(&editor), ["TestHalf: passed", "TestTwice: passed"]);
}

#[test]
fn a_continuous_run_follows_each_save_until_it_is_cancelled() {
    let project = calc();
    let mut editor = project.explorer();
    editor.call("testrig/run", json!({"run": "watch", "continuous": true}));

    project.save(FILE, &CALC.replace("== 7", "== 6"), &mut editor);
    assert_eq!(editor.next("testrig/runStarted")["continuous"], "watch");
    assert_eq!(editor.next("testrig/runFinished")["status"], "passed");
    assert_eq!(tests(&editor), ["TestHalf: passed", "TestTwice: passed"]);

    project.save(FILE, &CALC.replace("n * 2", "n * Missing"), &mut editor);
    assert_eq!(editor.next("testrig/runFinished")["status"], "broken");
    assert_eq!(tests(&editor), ["TestHalf: passed, outdated", "TestTwice: passed, outdated"]);
    assert_eq!(editor.states[&editor.id("my project")]["state"], "errored");

    editor.call("testrig/cancel", json!({"run": "watch"}));
    editor.log.clear();
    project.save(FILE, &CALC.replace("TestHalf", "TestOther"), &mut editor);
    editor.until(|editor| tests(editor)[0] == "TestOther");
    assert!(editor.log.iter().all(|message| message["method"] != "testrig/runStarted"));
}

#[test]
fn workspace_folders_come_and_go() {
    let first = calc();
    let second = Project::new(&[("deep/Par.toml", PAR_TOML), ("deep/src/Calc.par", CALC)]);
    let mut editor = first.explorer();
    let change = |added: &[&Project], removed: &[&Project]| {
        let folders = |all: &[&Project]| -> Vec<Value> {
            all.iter().map(|project| json!({"uri": uri(&project.root), "name": "a"})).collect()
        };
        json!({"event": {"added": folders(added), "removed": folders(removed)}})
    };
    editor.notify("workspace/didChangeWorkspaceFolders", change(&[&second], &[]));
    editor.until(|editor| editor.tests().len() == 4);
    assert_eq!(editor.run(json!({}))["summary"]["failed"], 2);

    editor.notify("workspace/didChangeWorkspaceFolders", change(&[], &[&first]));
    editor.until(|editor| editor.tests().len() == 2 && editor.diagnostics.len() == 1);
    assert!(editor.diagnostics.contains_key(&second.uri("deep/src/Calc.par")));
    assert_eq!(editor.run(json!({"include": [editor.id("TestTwice")]}))["status"], "passed");
}

#[test]
#[cfg(unix)]
fn a_folder_that_is_opened_through_a_link_keeps_its_uris() {
    let project = calc();
    let link = project.outside().join("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let mut editor = Editor::start(project.command(&["lsp"]));
    editor.initialize(&[&link], json!({}));
    editor.run(json!({}));
    assert_eq!(editor.items[&editor.id("TestHalf")]["uri"], uri(&link.join(FILE)));
    assert!(editor.diagnostics.contains_key(&uri(&link.join(FILE))));
}

#[test]
fn a_listing_in_ndjson_has_keys_and_whole_ranges() {
    let project = calc();
    let events = |command: &str, name: &str| -> Vec<Value> {
        let printed = project.testrig(&[command, "--format", "ndjson"]).stdout;
        let events = printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let events = events.inspect(|event| assert_eq!(event["run_id"], 1, "{event}"));
        events
            .filter(|event| event["event"] == name && event["id"] == "calc::Calc::TestHalf")
            .collect()
    };
    let listed = events("list", "test_listed");
    assert_eq!(listed[0]["range"], json!({"start": 11, "end": 13}));
    assert_eq!(listed[0]["key"], "calc::Calc::TestHalf");
    assert_eq!(events("run", "test_started")[0]["key"], listed[0]["key"]);
    assert_eq!(events("run", "test_finished")[0]["key"], listed[0]["key"]);
}
