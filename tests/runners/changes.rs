//! `--changed` leaves out no test that a change can reach, by however long a way.

use super::workflow::{javascript, python};
use crate::project::Project;

const ALL: &str = "adds doubles halves wobbles";

#[test]
#[ignore = "needs pytest"]
fn python_imports_are_followed_and_a_conftest_reaches_everything() {
    let four = python(&[("pytest.ini", "[pytest]"), ("units.py", ""), ("conftest.py", "")]);
    four.project.write("scales.py", "def double(n):\n    import units\n    return 2 * n\n");
    four.commit();

    four.project.write("units.py", "METRE = 1\n");
    four.runs(&["--changed"], "doubles halves").says("left out 1");
    four.commit();

    four.project.write("conftest.py", "import os\n");
    four.runs(&["--changed"], ALL);
    four.commit();

    // What a conftest.py imports, every test below it gets.
    four.project.write("conftest.py", "import units\n");
    four.commit();
    four.project.write("units.py", "METRE = 2\n");
    four.runs(&["--changed"], ALL);
    four.commit();

    four.project.shell("git rm -q scales.py");
    assert_ne!(four.project.run(&["--changed"]).code, 0);
}

#[test]
#[ignore = "needs npm, jest and mocha"]
fn javascript_imports_are_followed_and_settings_reach_everything() {
    for script in ["jest", "mocha"] {
        let four = javascript(script, false, "");
        four.project.write("src/units/index.js", "exports.two = 2;");
        four.project.write("src/scales.js", "exports.double = (n) => require('./units').two * n;");
        four.commit();

        four.project.write("src/units/index.js", "exports.two = 1 + 1;");
        four.runs(&["--changed"], "doubles halves");
        four.commit();

        four.project.swap("package.json", "{", "{ ");
        four.runs(&["--changed"], ALL);
        four.commit();

        four.project.shell("git rm -q src/units/index.js");
        assert_ne!(four.project.run(&["--changed"]).code, 0, "{script}");
    }
}

#[test]
#[ignore = "needs npm and node"]
fn a_change_in_a_workspace_reaches_the_members_that_depend_on_it() {
    let root = r#"{"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}"#;
    let project = Project::new(&[("package.json", root)]);
    for (name, needs) in [("prices", ""), ("cart", r#""prices": "*""#), ("login", "")] {
        let manifest = format!(
            r#"{{"name": "{name}", "dependencies": {{{needs}}}, "scripts": {{"test": "node --test"}}}}"#
        );
        project.write(&format!("packages/{name}/package.json"), manifest);
        project.write(&format!("packages/{name}/index.js"), "");
        let test = "require('./index.js'); require('node:test')('works', () => {});";
        project.write(&format!("packages/{name}/index.test.js"), test);
    }
    project.shell("git init -q && git add -A && git -c user.name=a -c user.email=a@a commit -qm a");
    let ran = || {
        let passed = project.run(&["--changed"]).exits(0).tests("passed");
        Vec::from_iter(passed.iter().map(|test| test["project"].as_str().unwrap().to_owned()))
    };
    project.write("packages/prices/index.js", "// changed");
    assert_eq!(ran(), ["packages/cart", "packages/prices"]);
    project.testrig(&["run", "--changed"]).says("left out 1 project");
    project.write("rates.csv", "");
    assert_eq!(ran().len(), 3);
}
