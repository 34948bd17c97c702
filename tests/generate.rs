//! Completions, man pages and JSON Schemas.

use std::fs;

use crate::project::Project;

const SCHEMAS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/schemas");

#[test]
fn every_shell_and_every_command_is_covered() {
    let project = Project::new(&[]);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        project.testrig(&["generate", "completions", shell]).exits(0).says("stuck-threshold");
    }
    project.testrig(&["generate", "man", "man1"]).exits(0);
    assert!(project.read("man1/testrig-dotnet-run.1").contains(r"\-\-partition"));
    project.testrig(&["generate", "man", "man1/testrig.1"]).exits(3).says("cannot write to");
}

#[test]
fn the_schemas_in_the_manual_are_current() {
    let project = Project::new(&[]);
    for name in ["report", "event", "loop", "loop-status", "guard", "explain", "projects", "lsp"] {
        let saved = fs::read_to_string(format!("{SCHEMAS}/{name}.json")).unwrap();
        assert!(
            project.testrig(&["generate", "schema", name]).exits(0).stdout
                == saved.replace('\r', ""),
            "if the change only adds, run: testrig generate schema {name} > docs/schemas/{name}.json"
        );
    }
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn real_output_fits_its_schema() {
    let project = Project::with_check();
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/samples");
    let (tests, coverage) =
        (format!("{samples}/report-1.json"), format!("{samples}/report-coverage-1.json"));
    let commands: [(&str, &[&str]); _] = [
        ("report", &["run"]),
        ("report", &["report", &tests, "--baseline", &tests, "--slowest", "--coverage", &coverage]),
        ("report", &["coverage", &coverage, "--fail-under", "100"]),
        ("loop", &["loop"]),
        ("loop-status", &["loop", "status"]),
        ("projects", &["list", "--projects"]),
        ("explain", &["dotnet", "explain"]),
    ];
    let mut lines = String::new();
    for (schema, command) in commands {
        let printed = |format| project.testrig(&[command, &["--format", format]].concat()).stdout;
        lines += &format!("{schema} {}", printed("json"));
        if ["report", "loop"].contains(&schema) {
            lines.extend(printed("ndjson").lines().map(|line| format!("event {line}\n")));
        }
    }
    project.write("lines", lines);
    project.write(
        "validate.py",
        format!(
            "import json, jsonschema\nfor line in open('lines'):\n    name, value = line.split(' ', 1)\n    \
             schema = json.load(open(r'{SCHEMAS}/' + name + '.json'))\n    jsonschema.validate(json.loads(value), schema)\n    \
             assert not jsonschema.Draft202012Validator(schema).is_valid({{}})\n"
        ),
    );
    project.shell("python3 validate.py");
}
