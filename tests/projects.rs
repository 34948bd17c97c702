//! Repositories with several projects: which are found, that each runs once, and what is left over.

use serde_json::{Value, json};

use crate::project::{Answer, CARGO_TOML, Project, wait_until};

const PAR_TOML: &str = "[package]\nname = \"demo\"\n";
const NODE_PACKAGE: &str = r#"{"name": "web", "scripts": {"test": "node --test"}}"#;

fn par_module(tests: &[(&str, bool)]) -> String {
    let mut text = "module Demo\nimport @core/Test\n".to_owned();
    for (name, passes) in tests {
        let right = if *passes { 1 } else { 2 };
        text +=
            &format!("def {name}: [Test] ! = [test] test.assert(\"same\", 1 == {right}).done\n");
    }
    text
}

/// Adds a Par package, which needs no toolchain, with one test.
fn add_par(project: &Project, folder: &str, passes: bool) {
    project.write(&format!("{folder}/Par.toml"), PAR_TOML);
    project.write(&format!("{folder}/src/Demo.par"), par_module(&[("TestOne", passes)]));
}

/// `project id outcome` of each result, sorted.
fn results(answer: &Answer) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or(".").to_owned();
    let tests = answer.json()["tests"].as_array().unwrap().clone();
    let mut lines: Vec<String> = tests
        .iter()
        .map(|test| ["project", "id", "outcome"].map(|key| text(&test[key])).join(" "))
        .collect();
    lines.sort();
    lines
}

/// `path: command` of each project that has a command and is in, or of each that is out.
fn listed(project: &Project, included: bool) -> Vec<String> {
    let document = project.testrig(&["list", "--projects", "--format", "json"]).json();
    let all = document["projects"].as_array().unwrap().iter();
    let line = |own: &Value| match included {
        true => Some(format!("{}: {}", own["path"].as_str()?, own["command"].as_str()?)),
        false => Some(own["path"].as_str()?.to_owned()),
    };
    all.filter(|own| own["included"] == included).filter_map(line).collect()
}

#[test]
fn namesakes_stay_apart_and_each_project_has_a_line() {
    let project = Project::new(&[]);
    add_par(&project, "services/billing", true);
    add_par(&project, "services/orders", false);
    let answer = project.run(&[]);
    assert_eq!(
        results(answer.exits(1)),
        [
            "services/billing demo::Demo::TestOne passed",
            "services/orders demo::Demo::TestOne failed"
        ]
    );
    assert_eq!(answer.tests("failed")[0]["location"]["file"], "services/orders/src/Demo.par");
    assert_eq!(answer.json()["projects"][1]["status"], "failed");
    project
        .testrig(&["run"])
        .says("FAIL services/orders: demo::Demo::TestOne")
        .says("passed    services/billing");

    for choice in [
        &["--failed"][..],
        &["--id", "services/orders: demo::Demo::TestOne"],
        &["--pattern", "services/orders"],
        &["services/orders/src/Demo.par:3"],
    ] {
        assert_eq!(
            results(&project.run(choice)),
            ["services/orders demo::Demo::TestOne failed"],
            "{choice:?}"
        );
    }
    assert_eq!(
        project.testrig(&["list", "--format", "json"]).exits(0).json()["summary"]["total"],
        2
    );
    let retried = project.run(&["--retries", "1"]);
    assert_eq!(retried.tests("failed")[0]["attempts"].as_array().unwrap().len(), 1);
}

#[test]
fn samples_submodules_fixtures_and_ignored_folders_are_out_until_they_are_named() {
    let project = Project::new(&[
        (".git/HEAD", ""),
        (".gitignore", "made/\n"),
        ("lib/sub/.git", "gitdir: x"),
    ]);
    add_par(&project, "app", true);
    let others = ["app/tests/broken", "examples/a", "lib/sub", "made/b", "old"];
    others.iter().for_each(|folder| add_par(&project, folder, false));
    project.write("testrig.toml", "exclude = ['old']");
    assert_eq!(results(project.run(&[]).exits(0)), ["app demo::Demo::TestOne passed"]);
    assert_eq!(listed(&project, false), ["app/tests/broken", "examples/a", "lib/sub", "old"]);

    let tables: String =
        others.iter().map(|path| format!("[[project]]\npath = '{path}'\n")).collect();
    project.write("testrig.toml", format!("exclude = ['old']\n{tables}"));
    assert_eq!(project.run(&[]).exits(1).tests("failed").len(), 4);
    project.run(&["examples"]).exits(1);
}

#[test]
fn a_project_table_has_its_own_command_also_when_run_from_within() {
    let settings = "[[project]]\npath = 'tool'\ntest-cmd = 'test -e here'\n";
    let project = Project::new(&[("testrig.toml", settings), ("tool/here", ""), ("docs/x", "")]);
    add_par(&project, "app", true);
    assert_eq!(
        results(project.run(&[]).exits(0)),
        ["app demo::Demo::TestOne passed", "tool test -e here passed"]
    );
    project.run(&["tool"]).exits(0);
    for (path, says) in
        [("docs", "no tests were found in the [[project]] `docs`"), ("gone", "is no folder")]
    {
        project.write("testrig.toml", format!("[[project]]\npath = '{path}'"));
        project.run(&[]).exits(3).says(says);
    }
}

#[test]
fn a_missing_tool_is_exit_3_with_the_line_that_excludes_its_project() {
    let mut project = Project::new(&[("go.mod", "module a"), ("a_test.go", "package a")]);
    add_par(&project, ".", true);
    project.shell("mkdir ../bin && ln -s \"$(command -v bash)\" ../bin/");
    project.variables.push(("PATH", project.outside().join("bin").into()));
    let line = "exclude = [\"go.mod\"]";
    project.testrig(&["run"]).exits(3).says(line);
    project.write("testrig.toml", line);
    project.run(&[]).exits(0);
}

#[test]
fn workspaces_name_their_members_and_a_manifest_without_tests_is_no_suite() {
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let package =
        |name: &str| format!("[package]\nname = '{name}'\n[dependencies]\nc = {{ path = '../c' }}");
    let project = Project::new(&[
        ("package.json", placeholder),
        ("pyproject.toml", "[tool.ruff]"),
        (
            "rust/Cargo.toml",
            "[package]\nname = 'top'\n[workspace]\nmembers = ['a']\nexclude = ['fuzz']",
        ),
        ("rust/a/Cargo.toml", &package("a")),
        ("rust/c/Cargo.toml", &package("c")),
        ("rust/c/src/lib.rs", "#[test] fn t() {}"),
        ("rust/fuzz/Cargo.toml", &package("fuzz")),
        ("go.work", "use (\n ./examples/one // why\n)\n"),
        ("examples/one/go.mod", "module one"),
        ("examples/one/a_test.go", ""),
        ("two/go.mod", "module two"),
        ("two/a_test.go", ""),
    ]);
    assert_eq!(
        listed(&project, true),
        [
            "examples/one: go test ./...",
            "rust: cargo test --workspace",
            "two: GOWORK=off go test ./..."
        ]
    );
    project.write("testrig.toml", "exclude = ['rust/a']");
    assert_eq!(listed(&project, true)[1], "rust: cargo test --workspace --exclude a");

    // Alone, a placeholder is still worth an error.
    Project::new(&[("package.json", placeholder)]).run(&[]).exits(3).says("is a placeholder");
}

#[test]
fn a_makefile_that_only_repeats_the_one_suite_is_named_and_not_run() {
    let project = Project::new(&[
        CARGO_TOML,
        ("src/lib.rs", "#[test] fn t() {}"),
        ("Makefile", "test:\n\tcargo test"),
    ]);
    let document = project.run(&[]).exits(0).json();
    assert_eq!(document["runner"]["also_seen"], json!(["make test (Makefile)"]));
    assert_eq!((&document["summary"]["total"], &document["projects"]), (&json!(1), &Value::Null));

    project.write("Makefile", "test:\n\tsh check.sh");
    assert_eq!(listed(&project, true), [".: cargo test", ".: make test"]);
}

#[test]
fn a_call_from_a_subfolder_is_the_same_run_and_the_same_loop() {
    let project = Project::new(&[(".git/HEAD", ""), ("Par.toml", PAR_TOML)]);
    project.write("src/Demo.par", par_module(&[("TestOne", true), ("TestTwo", false)]));
    let from_below = |arguments: &[&str]| {
        Answer::of(
            project.command(arguments).current_dir(project.root.join("src")).spawn().unwrap(),
        )
    };
    from_below(&["run", "--pattern", "Demo.par:3"]).exits(0).says("1 passed, 0 failed");
    project.cycle(&[]).is("CONTINUE");
    project.write("src/Demo.par", par_module(&[("TestOne", true)]));
    from_below(&["loop"]).is("STUCK test-deleted");
}

#[test]
fn the_loop_guards_a_red_test_whose_namesake_in_another_project_passes() {
    let project = Project::new(&[(".git/HEAD", "")]);
    add_par(&project, "a", true);
    add_par(&project, "b", false);
    assert_eq!(project.cycle(&[]).is("CONTINUE").key("NEW"), "b: demo::Demo::TestOne");
    add_par(&project, "b", true);
    project.cycle(&[]).is("STUCK test-edited");
    std::fs::remove_dir_all(project.root.join("b")).unwrap();
    assert_eq!(project.cycle(&[]).key("VERDICT"), "STUCK");
}

#[test]
fn a_request_that_a_runner_cannot_heed_is_a_problem() {
    let project = Project::new(&[]);
    for flags in [&["--coverage"][..], &["--id", "a"], &["--retries", "1"], &["--partition", "1/2"]]
    {
        project
            .run(&[&["--test-cmd", "touch ran"], flags].concat())
            .exits(3)
            .says("`touch ran` cannot");
    }
    assert!(!project.root.join("ran").exists());
    add_par(&project, ".", true);
    project.run(&["--results", "out/*.xml"]).exits(3).says("cannot be taken from out/*.xml");
}

#[test]
fn each_results_glob_needs_a_fresh_report() {
    let passing = r#"<testsuite name="s"><testcase name="a"/></testsuite>"#;
    let project = Project::new(&[("passing", passing), ("web.xml", passing)]);
    let run = |second| {
        project.run(&[
            "--test-cmd",
            "rm -f unit.xml; cp passing unit.xml",
            "--results",
            "unit.xml",
            "--results",
            second,
        ])
    };
    run("web.xml").exits(3).says("`web.xml` matches are stale");
    assert_eq!(run("u*.xml").exits(0).tests("passed").len(), 1);
}

#[test]
fn a_filtered_run_forgets_no_other_failure() {
    let project = Project::new(&[("Par.toml", PAR_TOML)]);
    project.write("src/Demo.par", par_module(&[("TestOne", false), ("TestTwo", false)]));
    project.testrig(&["par", "test"]).exits(1);
    project.testrig(&["par", "test", "--filter", "TestOne"]).exits(1);
    project.testrig(&["par", "test", "Demo.TestOne"]).exits(1);
    project.write("src/Demo.par", par_module(&[("TestOne", true), ("TestTwo", false)]));
    project.testrig(&["par", "test", "--failed"]).exits(1).says("TestTwo");
}

#[test]
fn settings_apply_to_the_commands_of_one_kind() {
    let project = Project::new(&[("testrig.toml", "time-out = 1")]);
    add_par(&project, ".", true);
    project.testrig(&["par", "test"]).exits(3).says("unknown field `time-out`");
    project.testrig(&["dotnet", "run"]).exits(3).says("unknown field `time-out`");
}

#[test]
fn closing_counts_are_read_wherever_they_stand_in_the_output() {
    let line = "echo '  1 failing'; echo '  2 passing (4ms)'; seq 500; echo '  3 passing (1ms)'";
    let summary = &Project::new(&[]).run(&["--test-cmd", line]).exits(1).json()["summary"];
    assert_eq!((&summary["passed"], &summary["failed"]), (&json!(5), &json!(1)));
}

#[test]
fn verbose_shows_how_a_project_was_judged() {
    let project = Project::new(&[]);
    add_par(&project, "app", true);
    add_par(&project, "vendor/lib", true);
    project.testrig(&["run", "-v"]).exits(0).says("it is a sample, in `vendor`");
}

#[test]
fn a_watch_sees_tracked_files_whatever_their_folder_is_called() {
    let project =
        Project::new(&[(".gitignore", "bin/\nruns\n"), ("bin/a.sh", ""), ("src/target/b.sh", "")]);
    project.shell("git init -q . && git add -f bin src");
    let mut watch = project
        .command(&["run", "--watch", "--test-cmd", "cat bin/a.sh src/target/b.sh > runs"])
        .spawn()
        .unwrap();
    wait_until(|| project.root.join("runs").exists());
    for (file, seen) in [("bin/a.sh", "1"), ("src/target/b.sh", "11")] {
        project.write(file, "1");
        wait_until(|| project.read("runs") == seen);
    }
    watch.kill().unwrap();
    watch.wait().unwrap();
}

#[test]
#[ignore = "needs pytest, npm and make"]
fn suites_that_make_wraps_run_once_and_one_that_it_does_not_reach_runs_by_itself() {
    let project = Project::new(&[
        ("pyproject.toml", "[tool.pytest.ini_options]"),
        ("test_app.py", "def test_prepared(): open('prepared')"),
        ("package.json", NODE_PACKAGE),
        (
            "app.test.js",
            "require('node:test')('starts', () => require('fs').appendFileSync('ran', 'x'));",
        ),
        ("Makefile", ".PHONY: test\ntest:\n\ttouch prepared\n\tpytest\n\tnpm test\n"),
    ]);
    let node = ". app.test.js::starts passed";
    assert_eq!(results(project.run(&[]).exits(0)), [node, ". test_app.py::test_prepared passed"]);
    project.write("test_app.py", "def test_prepared(): assert False");
    assert_eq!(results(project.run(&[]).exits(1)), [node, ". test_app.py::test_prepared failed"]);
    assert_eq!(project.read("ran"), "xx");

    // Without the Makefile, each language in the folder runs by itself, for a hook too.
    std::fs::remove_file(project.root.join("Makefile")).unwrap();
    project.with_input(&["loop", "hook"], r#"{"session_id": "one"}"#).says("test_prepared");
}

#[test]
#[ignore = "needs pytest and make"]
fn nested_python_projects_run_once_each_with_their_own_settings() {
    let test = "def test_label(): assert __import__('os').path.exists('pytest.ini')";
    let project = Project::new(&[("pytest.ini", ""), ("test_util.py", test)]);
    for service in ["a", "b"] {
        project.write(&format!("{service}/pytest.ini"), "");
        project.write(&format!("{service}/test_util.py"), test);
    }
    let all = [".", "a", "b"].map(|folder| format!("{folder} test_util.py::test_label passed"));
    assert_eq!(results(project.run(&[]).exits(0)), all);
    project.write("Makefile", "test:\n\tcd a && pytest\n\tcd b && pytest\n");
    assert_eq!(results(project.run(&[]).exits(0)), all);

    project.write("b/pytest.ini", "[pytest]\npython_files = check_*.py");
    project.run(&[]).exits(1).says("it has files of tests, but `pytest` ran none");
}

#[test]
#[ignore = "needs npm, pnpm, yarn, mocha and jest"]
fn every_member_of_a_workspace_is_named_and_counted_whatever_the_exit_code() {
    for script in [
        "npm test --workspaces --if-present || true",
        // At a failure pnpm gives up on the members that run beside it, wherever they have got to.
        "pnpm -r --workspace-concurrency=1 test",
        "yarn workspaces run test",
        "",
    ] {
        let scripts = if script.is_empty() { json!({}) } else { json!({ "test": script }) };
        let root = json!({ "private": true, "workspaces": ["packages/*"], "scripts": scripts });
        let project = Project::new(&[("package.json", &root.to_string())]);
        if script.starts_with("pnpm") {
            project.write("pnpm-workspace.yaml", "packages:\n  - 'packages/*'\n");
        }
        for (name, runner) in [("left", "mocha"), ("middle", "jest"), ("right", "mocha")] {
            let package =
                json!({ "name": name, "version": "1.0.0", "scripts": { "test": runner } });
            project.write(&format!("packages/{name}/package.json"), package.to_string());
            let tests = format!(
                "for (let n = 0; n < 300; n++) it('takes ' + n, () => {{ if ('{name}' + n == 'left0') throw Error('no') }});"
            );
            project.write(&format!("packages/{name}/test/many.test.js"), tests);
        }
        let answer = project.run(&[]);
        let all = results(answer.exits(1));
        assert_eq!(
            (all.len(), &*all[0]),
            (900, "packages/left test/many.test.js::takes 0 failed"),
            "{script}"
        );
        assert_eq!(answer.json()["projects"].as_array().unwrap().len(), 3, "{script}");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn the_examples_are_three_projects_and_this_repository_is_one() {
    let top = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let project = Project::new(&[]);
    project.shell(&format!("cd '{top}/examples' && tar -c --exclude bin --exclude obj --exclude target . | tar -x -C \"$OLDPWD\""));
    let document = project.run(&[]).exits(0).json();
    let lines = document["projects"].as_array().unwrap().iter();
    let folders: Vec<&Value> =
        lines.filter(|line| line["summary"]["passed"] != 0).map(|line| &line["project"]).collect();
    assert_eq!(folders, ["dotnet-calc", "par-calc", "rust-calc"]);

    let document = project.testrig(&["list", "--projects", top, "--format", "json"]).json();
    let all = document["projects"].as_array().unwrap().iter();
    let commands: Vec<&str> = all
        .filter(|own| own["included"] == true)
        .filter_map(|own| own["command"].as_str())
        .collect();
    assert_eq!(commands, ["cargo test"]);
}
