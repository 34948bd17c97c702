//! Each runner, for real: red, selected by pattern, broken, and green.

use crate::project::{CARGO_TOML, Project};

/// A project with three tests: `adds` fails, `doubles` passes and `later` is skipped.
#[derive(Clone, Copy)]
pub(super) struct Kind {
    files: &'static [(&'static str, &'static str)],
    /// The file that has `a - b` where it should have `a + b`.
    code: &'static str,
    runner: &'static str,
    failed_id: &'static str,
    failed_at: &'static str,
    test_file: &'static str,
}

impl Kind {
    pub(super) fn project(&self, more: &[(&str, &str)]) -> Project {
        Project::new(&[self.files, more].concat())
    }

    /// Red with full details, then green, in a loop.
    fn reports(&self, project: &Project, command: &str) {
        let red = project.run(&[]);
        let (document, failed) = (red.exits(1).json(), red.tests("failed"));
        assert_eq!(
            (&document["runner"]["name"], &document["runner"]["command"]),
            (&self.runner.into(), &command.into())
        );
        assert_eq!(
            document["summary"].to_string(),
            r#"{"failed":1,"passed":1,"skipped":1,"total":3}"#,
            "{document}"
        );
        assert_eq!(document["problems"].to_string(), "[]");
        assert_eq!(failed[0]["id"], self.failed_id);
        let place = &failed[0]["location"];
        assert_eq!(
            format!("{}:{}", place["file"].as_str().unwrap(), place["line"]),
            self.failed_at,
            "{document}"
        );
        assert_eq!(
            (&failed[0]["expected"], &failed[0]["actual"]),
            (&"5".into(), &"-1".into()),
            "{document}"
        );

        project.cycle(&[]).is("CONTINUE");
        project.swap(self.code, "a - b", "a + b");
        assert_eq!(project.cycle(&[]).is("GREEN").key("FIXED"), self.failed_id);
        project.swap(self.code, "a + b", "a - b");
    }

    fn selects(&self, project: &Project) {
        let counts = |pattern| {
            let answer = project.run(&["--pattern", pattern]);
            assert_eq!(answer.json()["problems"].to_string(), "[]", "{pattern}");
            (answer.code, answer.tests("passed").len(), answer.tests("failed").len())
        };
        assert_eq!(counts("oubles"), (0, 1, 0));
        assert_eq!(counts(self.failed_id), (1, 0, 1));
        assert_eq!(counts(self.test_file), (1, 1, 1));
        assert_eq!(counts("-no.such (test) $(touch x)|d"), (4, 0, 0));
        assert!(!project.root.join("x").exists());
    }

    fn tells_a_build_error_from_a_bad_flag(&self, project: &Project, bad_command: Option<&str>) {
        if let Some(command) = bad_command {
            project.cycle(&["--reset", "--test-cmd", command]).is("SETUP_ERROR");
        }
        project.swap(self.code, "a - b", "a - - ) b");
        let broken = project.run(&[]);
        assert_eq!(broken.exits(3).json()["problems"][0]["kind"], "build", "{}", broken.stdout);
        project.cycle(&["--reset"]).is("CONTINUE");
    }

    fn works(&self, more: &[(&str, &str)], command: &str, bad_command: Option<&str>) {
        let project = self.project(more);
        self.reports(&project, command);
        self.selects(&project);
        self.tells_a_build_error_from_a_bad_flag(&project, bad_command);
    }

    fn works_under_make(&self, more: &[(&str, &str)], recipe: &str) {
        let project = self.project(more);
        project.write("Makefile", format!("RUN = {recipe}\ntest:\n\t@$(RUN)\n.PHONY: test\n"));
        project.write("testrig.toml", "test-cmd = 'make test'");
        self.reports(&project, "make test");
        project.run(&["--pattern", "adds"]).exits(3).says("make cannot pass a pattern");
    }
}

const RUST: Kind = Kind {
    files: &[
        CARGO_TOML,
        ("src/lib.rs", "pub mod sums;"),
        (
            "src/sums.rs",
            "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[cfg(test)]\nmod tests {\n\
             #[test] fn adds() { assert_eq!(super::add(2, 3), 5); }\n\
             #[test] fn doubles() {}\n#[test] #[ignore] fn later() {}\n}",
        ),
    ],
    code: "src/sums.rs",
    runner: "cargo test",
    failed_id: "src/lib.rs::sums::tests::adds",
    failed_at: "src/sums.rs:4",
    test_file: "src/sums.rs",
};

#[test]
fn cargo_test() {
    RUST.works(&[], "cargo test", Some("cargo test --no-such-flag"));
    for command in ["cargo test -q", "cargo test -- --nocapture --test-threads=1"] {
        RUST.reports(
            &RUST.project(&[("testrig.toml", &format!("test-cmd = '{command}'"))]),
            command,
        );
    }
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    let kind = Kind { runner: "nextest", failed_id: "demo::sums::tests::adds", ..RUST };
    let settings = [(".config/nextest.toml", "[profile.default]\nretries = 1")];
    kind.works(&settings, "cargo nextest run", Some("cargo nextest run --no-such-flag"));
    kind.works_under_make(&[], "cargo nextest run --no-fail-fast");
}

const CALC_PY: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const PYTEST: Kind = Kind {
    files: &[
        CALC_PY,
        ("pytest.ini", "[pytest]\npythonpath = ."),
        (
            "tests/test_calc.py",
            "import pytest\nfrom calc import add\nclass TestSums:\n    def test_adds(self):\n        assert add(2, 3) == 5\n\
             def test_doubles(): pass\n@pytest.mark.skip\ndef test_later(): pass\n",
        ),
    ],
    code: "calc.py",
    runner: "pytest",
    failed_id: "tests/test_calc.py::TestSums::test_adds",
    failed_at: "tests/test_calc.py:5",
    test_file: "test_calc.py",
};

#[test]
#[ignore = "needs pytest and make"]
fn pytest() {
    PYTEST.works(&[], "pytest", Some("pytest --no-such-flag"));
    let command = "PYTHONPATH=. python3 -m pytest -q tests --junitxml=own.xml | cat";
    PYTEST.works(&[("testrig.toml", &format!("test-cmd = '{command}'"))], command, None);
    PYTEST.works_under_make(&[], "pytest -q tests -k adds; pytest -q tests -k 'not adds'");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_without_its_report_plug_in_or_with_a_broken_conftest() {
    let project =
        PYTEST.project(&[("pytest.ini", "[pytest]\npythonpath = .\naddopts = -p no:junitxml")]);
    assert_eq!(project.run(&[]).exits(1).tests("failed")[0]["id"], PYTEST.failed_id);
    project.write("conftest.py", "import missing");
    project.cycle(&[]).is("CONTINUE").says("No module named 'missing'");
}

#[test]
#[ignore = "needs pytest, uv and poetry"]
fn pytest_in_the_projects_own_environment() {
    let manifest = "[project]\nname = 'demo'\nversion = '1'\nrequires-python = '>=3.9'\ndependencies = []\n[tool.uv]\npackage = false\n[tool.poetry]\npackage-mode = false\n";
    for (prepare, command) in [
        ("ln -s \"$(dirname \"$(dirname \"$(command -v pytest)\")\")\" .venv", ".venv/bin/pytest"),
        (
            "sed -i.old '/poetry\\|package-mode/d' pyproject.toml && uv lock --offline",
            "uv run pytest",
        ),
        ("poetry config --local virtualenvs.in-project true && poetry lock", "poetry run pytest"),
    ] {
        let project = PYTEST.project(&[("pyproject.toml", manifest)]);
        project.shell(prepare);
        PYTEST.reports(&project, command);
    }
}

#[test]
#[ignore = "needs python3 and make"]
fn unittest() {
    let kind = Kind {
        files: &[
            CALC_PY,
            (
                "tests/test_calc.py",
                "import unittest\nfrom calc import add\nclass Sums(unittest.TestCase):\n    def test_adds(self):\n        \
                 self.assertEqual(add(2, 3), 5)\n    def test_doubles(self):\n        'Has a docstring.'\n        print('noise')\n    \
                 @unittest.skip('why')\n    def test_later(self): pass\n",
            ),
        ],
        runner: "unittest",
        failed_id: "test_calc::Sums::test_adds",
        ..PYTEST
    };
    kind.works(
        &[],
        "python3 -m unittest discover -s tests",
        Some("python3 -m unittest --no-such-flag"),
    );
    kind.works_under_make(&[], "python3 -m unittest discover -s tests");
}

const GO: Kind = Kind {
    files: &[
        ("go.mod", "module example.com/demo\n\ngo 1.20\n"),
        ("sums/calc.go", "package sums\n\nfunc Add(a, b int) int { return a - b }\n"),
        (
            "sums/calc_test.go",
            "package sums\nimport \"testing\"\nfunc TestAdds(t *testing.T) {\n\
             if got := Add(2, 3); got != 5 { t.Errorf(\"Add(2, 3) = %d, want 5\", got) }\n}\n\
             func TestDoubles(t *testing.T) { t.Run(\"a row\", func(t *testing.T) {}) }\n\
             func TestLater(t *testing.T) { t.Skip() }\n",
        ),
    ],
    code: "sums/calc.go",
    runner: "go test",
    failed_id: "example.com/demo/sums::TestAdds",
    failed_at: "sums/calc_test.go:4",
    test_file: "sums/calc_test.go",
};

#[test]
#[ignore = "needs go and make"]
fn go_test() {
    GO.works(&[], "go test ./...", Some("go test ./... -no-such-flag"));
    GO.works_under_make(&[], "go test $$(go list ./...)");
    let project = GO.project(&[]);
    assert_eq!(
        project.run(&["--pattern", "TestDoubles/a row"]).exits(0).tests("passed")[0]["case"],
        "/a_row"
    );
    project.run(&["--pattern", "TestDoubles/no row"]).exits(4);
    project.swap(GO.code, "return a - b", "panic(\"no sum\")");
    assert_eq!(project.run(&[]).exits(1).tests("failed")[0]["location"]["file"], GO.code);
}

const CALC_JS: (&str, &str) = ("calc.js", "exports.add = (a, b) => a - b;\n");
const JEST: Kind = Kind {
    files: &[
        CALC_JS,
        (
            "test/calc.test.js",
            "const { add } = require('../calc');\ndescribe('sums (all)', () => {\n\
             it('adds', () => { expect(add(2, 3)).toBe(5); });\n});\nit('doubles', () => {});\nit.skip('later', () => {});\n",
        ),
    ],
    code: "calc.js",
    runner: "jest",
    failed_id: "test/calc.test.js::sums (all)::adds",
    failed_at: "test/calc.test.js:3",
    test_file: "test/calc.test.js",
};

fn package(script: &str) -> String {
    format!(
        r#"{{"name": "demo", "version": "1.0.0", "scripts": {{"test": "{script}", "unit": "jest test"}}}}"#
    )
}

#[test]
#[ignore = "needs npm, jest and make"]
fn jest() {
    JEST.works(&[("package.json", &package("jest"))], "npm test", Some("npm test -- --bogus"));
    JEST.works(&[("package.json", &package("npm run unit && echo linted"))], "npm test", None);
    JEST.works_under_make(&[("package.json", "{}")], "jest");
}

#[test]
#[ignore = "needs pnpm, yarn, bun and jest"]
fn other_package_managers() {
    for (lock, command) in
        [("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test"), ("bun.lock", "bun run test")]
    {
        let project = JEST.project(&[("package.json", &package("jest")), (lock, "")]);
        JEST.reports(&project, command);
        JEST.selects(&project);
    }
}

#[test]
#[ignore = "needs npm, vitest and make"]
fn vitest() {
    let kind = Kind { runner: "vitest", ..JEST };
    kind.works(
        &[("package.json", &package("vitest --globals"))],
        "npm test",
        Some("vitest run --no-such-flag"),
    );
    kind.works_under_make(&[], "vitest run --globals");
}

fn with_node_assert(imports: &str) -> String {
    let tests = JEST.files[1]
        .1
        .replace("expect(add(2, 3)).toBe(5)", "require('assert').strictEqual(add(2, 3), 5)");
    format!("{imports}{tests}")
}

#[test]
#[ignore = "needs npm, mocha and make"]
fn mocha() {
    let (kind, tests) = (Kind { runner: "mocha", ..JEST }, with_node_assert(""));
    let files =
        [("package.json", &*package("mocha -R dot 'test/**/*.js'")), (JEST.test_file, &tests)];
    kind.works(&files, "npm test", None);
    kind.works_under_make(&files, "mocha");
}

#[test]
#[ignore = "needs npm, node and make"]
fn node_test() {
    let (kind, tests) = (
        Kind { runner: "node:test", ..JEST },
        with_node_assert("const { describe, it } = require('node:test');"),
    );
    for script in ["node --test", "node --test --test-reporter=dot test/*.js"] {
        kind.works(
            &[("package.json", &package(script)), (JEST.test_file, &tests)],
            "npm test",
            Some("node --test --no-such-flag"),
        );
    }
    kind.works_under_make(&[(JEST.test_file, &tests)], "node --test");
}

#[test]
#[ignore = "needs bun and make"]
fn bun_test() {
    let kind = Kind { runner: "bun test", ..JEST };
    kind.works(&[("bunfig.toml", "")], "bun test", None);
    kind.works_under_make(&[], "bun test");
}

pub(super) const JAVA: Kind = Kind {
    files: &[
        (
            "src/main/java/demo/Calc.java",
            "package demo;\nclass Calc { static int add(int a, int b) { return a - b; } }",
        ),
        (
            "src/test/java/demo/CalcTest.java",
            "package demo;\nimport org.junit.*;\npublic class CalcTest {\n\
             @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }\n\
             @Test public void doubles() {}\n@Ignore @Test public void later() {}\n}",
        ),
    ],
    code: "src/main/java/demo/Calc.java",
    runner: "maven",
    failed_id: "demo.CalcTest::adds",
    failed_at: "src/test/java/demo/CalcTest.java:4",
    test_file: "src/test/java/demo/CalcTest.java",
};

/// `surefire` is the configuration of the plug-in that runs the tests.
pub(super) fn maven_project(surefire: &str) -> Project {
    let project = JAVA.project(&[]);
    let repository = project.outside().join("repository");
    project.shell(&format!("cp -rL /usr/share/maven-repo '{}' || true", repository.display()));
    let plugin = |name: &str| {
        let versions =
            std::fs::read_dir(repository.join("org/apache/maven/plugins").join(name)).unwrap();
        let version =
            versions.map(|entry| entry.unwrap().file_name().into_string().unwrap()).min().unwrap();
        let settings = if name.contains("surefire") { surefire } else { "" };
        format!(
            "<plugin><artifactId>{name}</artifactId><version>{version}</version>\
             <configuration>{settings}</configuration></plugin>"
        )
    };
    let plugins = ["maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin"]
        .map(plugin)
        .concat();
    project
        .write(".mvn/maven.config", format!("-o\n-Dmaven.repo.local={}\n", repository.display()));
    project.write(
        "pom.xml",
        format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
            <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
            <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
            <build><plugins>{plugins}</plugins></build></project>"
        ),
    );
    project
}

#[test]
#[ignore = "needs Debian's Maven and its plug-ins"]
fn maven() {
    let project = maven_project("");
    JAVA.reports(&project, "mvn test");
    JAVA.selects(&project);
    JAVA.tells_a_build_error_from_a_bad_flag(&project, Some("mvn test --no-such-flag"));
}

pub(super) const GRADLE_FILES: [(&str, &str); 2] = [
    (
        "build.gradle",
        "plugins { id 'java' }\n\
         dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }",
    ),
    ("gradle.properties", "org.gradle.daemon.idletimeout=20000"),
];

#[test]
#[ignore = "needs Gradle and Debian's JUnit"]
fn gradle() {
    Kind { runner: "gradle", ..JAVA }.works(
        &GRADLE_FILES,
        "gradle test",
        Some("gradle test --no-such-flag"),
    );
}

#[test]
#[ignore = "needs CMake and a C compiler"]
fn ctest() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\nenable_testing()\nadd_executable(t adds.c calc.c)\n\
        add_test(NAME adds COMMAND t)\nadd_test(NAME doubles COMMAND true)\nadd_test(NAME later COMMAND true)\n\
        set_tests_properties(later PROPERTIES DISABLED TRUE)";
    let test = "#include <stdio.h>\nint add(int, int);\n\
        int main(void) { printf(\"adds.c:3: got %d, want 5\\n\", add(2, 3)); return add(2, 3) != 5; }";
    let kind = Kind {
        files: &[],
        code: "calc.c",
        runner: "ctest",
        failed_id: "adds",
        failed_at: "adds.c:3",
        test_file: "",
    };
    let project = kind.project(&[
        ("CMakeLists.txt", lists),
        ("adds.c", test),
        ("calc.c", "int add(int a, int b) { return a - b; }"),
    ]);
    let command = project.run(&[]).json()["runner"]["command"].as_str().unwrap().to_owned();
    kind.reports(&project, &command);
    assert_eq!(
        std::fs::read_dir(&project.root).unwrap().count(),
        3,
        "it builds outside the project"
    );
    assert_eq!(project.run(&["--pattern", "oubles"]).exits(0).tests("passed").len(), 1);
    project.run(&["--pattern", "d.ubles"]).exits(4);
    kind.tells_a_build_error_from_a_bad_flag(&project, None);
}
