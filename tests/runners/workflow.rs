//! Listing, selecting, retries, shards, changes and coverage, the same on every runner.
//!
//! Each project has four tests, which add their names to the file `$RAN`, so that the checks see
//! what really ran. `adds` and `wobbles` use the source file `sums`; `doubles` and `halves` use
//! `scales`. `wobbles` fails once if the file `$WOBBLE` exists, and `halves` while `$BROKEN` does.

use std::fs;

use serde_json::Value;

use crate::project::{Answer, Project};

pub(super) struct Four {
    pub(super) project: Project,
    /// The source file that `adds` and `wobbles` use. It has a function that no test calls.
    sums: &'static str,
}

impl Four {
    fn new(mut project: Project, sums: &'static str) -> Self {
        for name in ["RAN", "WOBBLE", "BROKEN"] {
            let path = project.outside().join(name);
            project.variables.push((name, path.into()));
        }
        project.variables.push(("PYTHONDONTWRITEBYTECODE", "1".into()));
        project.write(".gitignore", "target/\nCargo.lock\nnode_modules\n.pytest_cache/\n");
        let four = Self { project, sums };
        four.project.shell("git init -q");
        four.commit();
        four
    }

    pub(super) fn commit(&self) {
        self.project.shell("git add -A && git -c user.name=a -c user.email=a@a commit -qm step");
    }

    fn touch(&self, name: &str) {
        fs::write(self.project.outside().join(name), "").unwrap();
    }

    /// The names of the tests that have run since the last call, sorted.
    pub(super) fn ran(&self) -> String {
        let file = self.project.outside().join("RAN");
        let text = fs::read_to_string(&file).unwrap_or_default();
        fs::write(file, "").unwrap();
        let mut names: Vec<&str> = text.lines().collect();
        names.sort_unstable();
        names.join(" ")
    }

    /// Runs with success, and checks which tests really ran.
    #[track_caller]
    pub(super) fn runs(&self, arguments: &[&str], names: &str) -> Answer {
        let answer = self.project.run(arguments);
        answer.exits(0);
        assert_eq!(self.ran(), names, "{arguments:?}: {}", answer.stdout);
        answer
    }

    fn does_it_all(&self) {
        let ids = self.lists_and_selects();
        self.reruns();
        self.shards(&ids);
        self.follows_changes();
        self.covers();
    }

    fn lists_and_selects(&self) -> Vec<String> {
        let ids = ids_in(&self.runs(&[], "adds doubles halves wobbles"));
        let listing = self.project.testrig(&["list", "--format", "json"]);
        assert_eq!(ids_in(listing.exits(0)), ids);
        assert_eq!(self.ran(), "");

        let tests = listing.json()["tests"].as_array().unwrap().clone();
        let named = |name: &str| {
            let has_name = |test: &&Value| text(&test["id"]).to_lowercase().contains(name);
            tests.iter().find(has_name).unwrap().clone()
        };
        let doubles = named("doubles");
        let halves = named("halves");
        let one = self.runs(&["--id", text(&doubles["id"])], "doubles");
        assert_eq!(one.json()["summary"]["total"], 1);
        self.runs(
            &["--id", text(&named("adds")["id"]), "--id", text(&halves["id"])],
            "adds halves",
        );
        self.runs(&["--filter", "oubles", "--filter", "obbles"], "doubles wobbles");
        let place = format!("{}:{}", text(&halves["location"]["file"]), halves["location"]["line"]);
        self.runs(&[&place], "halves");

        let misspelt = format!("{}x", text(&halves["id"]));
        self.project
            .run(&["--id", text(&doubles["id"]), "--id", &misspelt])
            .says(&misspelt)
            .exits(1);
        self.ran();
        ids
    }

    fn reruns(&self) {
        self.touch("BROKEN");
        self.project.run(&[]).exits(1);
        self.ran();
        fs::remove_file(self.project.outside().join("BROKEN")).unwrap();
        self.runs(&["--failed"], "halves");

        self.touch("WOBBLE");
        let retried = self.runs(&["--retries", "1"], "adds doubles halves wobbles wobbles");
        let passed = retried.tests("passed");
        assert_eq!(passed.len(), 4);
        assert_eq!(passed.iter().filter(|test| test["reason"] == "flaky").count(), 1);
    }

    fn shards(&self, ids: &[String]) {
        let folder = self.project.outside().join("shards");
        for part in 1..=3 {
            let report = format!("json={}/{part}.json", folder.display());
            self.project.run(&["--partition", &format!("{part}/3"), "--report", &report]);
        }
        assert_eq!(self.ran(), "adds doubles halves wobbles");
        let merged =
            self.project.testrig(&["report", folder.to_str().unwrap(), "--format", "json"]);
        assert_eq!(ids_in(merged.exits(0)), ids);
    }

    fn follows_changes(&self) {
        self.project.write(self.sums, self.project.read(self.sums) + "\n");
        self.runs(&["--changed"], "adds wobbles");
        // No graph claims a file of data, so any test may read it.
        self.project.write("rates.csv", "1");
        self.runs(&["--changed"], "adds doubles halves wobbles");
        self.commit();
    }

    fn covers(&self) {
        let document = self.runs(&["--coverage"], "adds doubles halves wobbles").json();
        let files = document["coverage"]["files"].as_array().unwrap();
        let sums = files.iter().find(|file| file["path"] == self.sums);
        let sums = sums.unwrap_or_else(|| panic!("{document}"));
        let covered = sums["lines_covered"].as_u64().unwrap();
        assert!(covered > 0 && covered < sums["lines_valid"].as_u64().unwrap(), "{sums}");
        self.project.run(&["--fail-under", "100"]).exits(1).says("100");
        self.project.shell("test -z \"$(git status --porcelain)\"");
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn ids_in(answer: &Answer) -> Vec<String> {
    let document = answer.json();
    let tests = document["tests"].as_array().unwrap();
    let mut ids: Vec<String> = tests.iter().map(|test| text(&test["id"]).to_owned()).collect();
    ids.sort();
    ids
}

pub(super) fn python(settings: &[(&str, &str)]) -> Four {
    let head = |module: &str| {
        format!(
            "import os, unittest\nimport {module}\n\ndef note(name):\n    \
             with open(os.environ['RAN'], 'a') as file:\n        file.write(name + '\\n')\n\n"
        )
    };
    let project = Project::new(settings);
    project.write("sums.py", "def add(a, b):\n    return a + b\n\ndef unused():\n    return 0\n");
    project.write("scales.py", "def double(n):\n    return 2 * n\n");
    project.write("tests/__init__.py", "");
    let sums = "class Sums(unittest.TestCase):
    def test_adds(self):
        note('adds')
        self.assertEqual(sums.add(1, 2), 3)

    def test_wobbles(self):
        note('wobbles')
        if os.path.exists(os.environ['WOBBLE']):
            os.remove(os.environ['WOBBLE'])
            self.fail('not this time')
";
    let scales = "class Scales(unittest.TestCase):
    def test_doubles(self):
        note('doubles')
        self.assertEqual(scales.double(2), 4)

    def test_halves(self):
        note('halves')
        self.assertFalse(os.path.exists(os.environ['BROKEN']))
";
    project.write("tests/test_sums.py", head("sums") + sums);
    project.write("tests/test_scales.py", head("scales") + scales);
    Four::new(project, "sums.py")
}

#[test]
#[ignore = "needs pytest and coverage.py"]
fn pytest() {
    python(&[("pytest.ini", "[pytest]")]).does_it_all();
}

#[test]
#[ignore = "needs pytest, pytest-xdist and coverage.py"]
fn pytest_in_several_processes() {
    python(&[("pytest.ini", "[pytest]\naddopts = -n 2")]).does_it_all();
}

#[test]
#[ignore = "needs python3 and coverage.py"]
fn unittest() {
    python(&[]).does_it_all();
}

/// `first_line` gives the tests their `describe` and `it`, where those are not global.
pub(super) fn javascript(script: &str, is_module: bool, first_line: &str) -> Four {
    let import = |name: &str, from: &str| match is_module {
        true => format!("import * as {name} from '{from}';\n"),
        false => format!("const {name} = require('{from}');\n"),
    };
    let export = if is_module { "export const " } else { "exports." };
    let head = |name: &str| {
        format!(
            "{first_line}\n{}{}{}const note = (name) => fs.appendFileSync(process.env.RAN, name + '\\n');\n",
            import("fs", "node:fs"),
            import("assert", "node:assert"),
            import(name, &format!("../src/{name}.js"))
        )
    };
    let kind = if is_module { "module" } else { "commonjs" };
    let manifest = format!(r#"{{"type": "{kind}", "scripts": {{"test": "{script}"}}}}"#);
    let project = Project::new(&[("package.json", &manifest)]);
    let sums =
        format!("{export}add = (a, b) => a + b;\n{export}unused = () => {{\n  return 0;\n}};\n");
    project.write("src/sums.js", sums);
    project.write("src/scales.js", format!("{export}double = (n) => 2 * n;\n"));
    let sums = "describe('sums', () => {
  it('adds (1 + 2)', () => { note('adds'); assert.strictEqual(sums.add(1, 2), 3); });
  it('wobbles', () => {
    note('wobbles');
    if (fs.existsSync(process.env.WOBBLE)) { fs.rmSync(process.env.WOBBLE); throw new Error('not now'); }
  });
});
";
    let scales = "describe('scales', () => {
  it('doubles [n] * 2', () => { note('doubles'); assert.strictEqual(scales.double(2), 4); });
  it('halves', () => { note('halves'); assert.ok(!fs.existsSync(process.env.BROKEN)); });
});
";
    project.write("test/sums.test.js", head("sums") + sums);
    project.write("test/scales.test.js", head("scales") + scales);
    Four::new(project, "src/sums.js")
}

#[test]
#[ignore = "needs npm and jest"]
fn jest() {
    javascript("jest", false, "").does_it_all();
}

#[test]
#[ignore = "needs npm, vitest and its coverage provider"]
fn vitest() {
    let four = javascript("vitest run", true, "import { describe, it } from 'vitest';");
    four.project.run(&["--coverage"]).exits(3).says("npm install --save-dev @vitest/coverage-v8");
    // vitest looks for its provider in the project.
    four.project.shell(
        "mkdir -p node_modules && ln -s \"$(dirname \"$(command -v vitest)\")/../@vitest\" node_modules",
    );
    four.does_it_all();
}

#[test]
#[ignore = "needs npm, mocha and c8"]
fn mocha() {
    javascript("mocha", false, "").does_it_all();
}

#[test]
#[ignore = "needs npm and node"]
fn node_test() {
    javascript("node --test", true, "import { describe, it } from 'node:test';").does_it_all();
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let head = |package: &str| {
        format!(
            "package {package}\nimport (\"os\"; \"testing\")\nfunc note(name string) {{\n\
             file, _ := os.OpenFile(os.Getenv(\"RAN\"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)\n\
             defer file.Close()\nfile.WriteString(name + \"\\n\")\n}}\n"
        )
    };
    let project = Project::new(&[
        ("go.mod", "module example.com/calc\n\ngo 1.22\n"),
        (
            "sums/sums.go",
            "package sums\nfunc Add(a, b int) int { return a + b }\nfunc Unused() int {\nreturn 0\n}\n",
        ),
        ("scales/scales.go", "package scales\nfunc Double(n int) int { return 2 * n }\n"),
    ]);
    let sums = r#"func TestAdds(t *testing.T) { note("adds"); if Add(1, 2) != 3 { t.Fatal("wrong") } }
func TestWobbles(t *testing.T) { note("wobbles"); if os.Remove(os.Getenv("WOBBLE")) == nil { t.Fatal("not now") } }
"#;
    let scales = r#"func TestDoubles(t *testing.T) { note("doubles"); if Double(2) != 4 { t.Fatal("wrong") } }
func TestHalves(t *testing.T) { note("halves"); if _, err := os.Stat(os.Getenv("BROKEN")); err == nil { t.Fatal("broken") } }
"#;
    project.write("sums/sums_test.go", head("sums") + sums);
    project.write("scales/scales_test.go", head("scales") + scales);
    Four::new(project, "sums/sums.go").does_it_all();
}

fn rust(settings: &[(&str, &str)]) -> Four {
    let note = r#"#[cfg(test)]
fn note(name: &str) {
    let file = std::fs::File::options().append(true).create(true).open(std::env::var("RAN").unwrap());
    std::io::Write::write_all(&mut file.unwrap(), format!("{name}\n").as_bytes()).unwrap();
}
"#;
    let sums = r#"pub fn unused() -> u8 {
    0
}
#[test]
fn adds() { note("adds"); }
#[test]
fn wobbles() { note("wobbles"); assert!(std::fs::remove_file(std::env::var("WOBBLE").unwrap()).is_err()); }
"#;
    let scales = r#"#[test]
fn doubles() { note("doubles"); }
#[test]
fn halves() { note("halves"); assert!(!std::path::Path::new(&std::env::var("BROKEN").unwrap()).exists()); }
"#;
    let project = Project::new(settings);
    project.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['sums', 'scales']\n");
    for (name, tests) in [("sums", sums), ("scales", scales)] {
        let manifest = format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
        project.write(&format!("{name}/Cargo.toml"), manifest);
        project.write(&format!("{name}/src/lib.rs"), format!("{note}{tests}"));
    }
    Four::new(project, "sums/src/lib.rs")
}

#[test]
fn cargo_test() {
    let four = rust(&[]);
    let ids = four.lists_and_selects();
    four.reruns();
    four.shards(&ids);
    four.follows_changes();
}

#[test]
#[ignore = "needs cargo-llvm-cov"]
fn cargo_test_coverage() {
    rust(&[]).covers();
}

#[test]
#[ignore = "needs cargo-nextest and cargo-llvm-cov"]
fn nextest() {
    rust(&[(".config/nextest.toml", "")]).does_it_all();
}

/// Fails `count` tests, and runs them all again by their ids, which fit in no command line.
fn reruns_many(project: &Project, count: usize) {
    assert_eq!(project.run(&[]).exits(1).tests("failed").len(), count);
    let again = project.run(&["--failed"]);
    assert_eq!(again.exits(1).json()["summary"]["total"], count);
    assert_eq!(again.json()["problems"].to_string(), "[]");
}

const LONG_NAME: &str = "has_a_name_as_long_as_those_that_spell_out_what_a_test_is_for";

#[test]
fn five_thousand_ids_in_cargo() {
    let tests: String = (0..5000)
        .map(|number| {
            format!("#[test] fn {LONG_NAME}_{number}() -> Result<(), ()> {{ Err(()) }}\n")
        })
        .collect();
    let tests = tests + "#[test] fn passes() {}";
    reruns_many(&Project::new(&[crate::project::CARGO_TOML, ("src/lib.rs", &tests)]), 5000);
}

#[test]
#[ignore = "needs python3, mocha and go"]
fn five_thousand_ids() {
    let python = format!(
        "import unittest\nclass Many(unittest.TestCase):\n    def test_passes(self): pass\n\
         for n in range(5000): setattr(Many, f'test_{LONG_NAME}_{{n}}', lambda self: self.fail())\n"
    );
    reruns_many(&Project::new(&[("test_many.py", &python)]), 5000);

    let script = format!(
        "it('passes', () => {{}});\n\
         for (let n = 0; n < 5000; n++) it('{LONG_NAME} ' + n, () => {{ throw new Error('no'); }});"
    );
    let package = ("package.json", r#"{"scripts": {"test": "mocha"}}"#);
    reruns_many(&Project::new(&[package, ("test/many.js", &script)]), 5000);

    let go: String = (0..5000)
        .map(|number| format!("func Test_{LONG_NAME}_{number}(t *testing.T) {{ t.Fail() }}\n"))
        .collect();
    let go = format!("package many\nimport \"testing\"\nfunc TestPasses(t *testing.T) {{}}\n{go}");
    let module = ("go.mod", "module example.com/many\n\ngo 1.22\n");
    reruns_many(&Project::new(&[module, ("many_test.go", &go)]), 5000);
}
