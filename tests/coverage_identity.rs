//! Which paths in coverage reports are one file, and which are two.

use crate::coverage::{lcov, rooted};
use crate::project::{Answer, Project};

const SOURCE: &str = "1\n2\n3\n4\n";
const ALL: &[u32] = &[1, 1, 1, 1];
const ONE: &[u32] = &[1, 0, 0, 0];

/// Two packages that both have `src/index.js`.
fn packages() -> Project {
    Project::new(&[("packages/web/src/index.js", SOURCE), ("packages/admin/src/index.js", SOURCE)])
}

#[track_caller]
fn has_both_packages(answer: &Answer) {
    answer.says("packages/web/src/index.js\n").says("packages/admin/src/index.js: 2-4\n");
    answer.says("lines (5/8)");
}

#[test]
fn a_report_is_read_from_its_own_package() {
    // Relative, from one folder in two containers, and from two machines.
    for [web, admin] in [["", ""], ["/app/", "/app/"], ["/ci/packages/web/", r"D:\packages\admin\"]]
    {
        let project = packages();
        let report = |prefix, hits| lcov(&[(&format!("{prefix}src/index.js"), hits)]);
        project.write("packages/web/coverage/lcov.info", report(web, ALL));
        project.write("packages/admin/coverage/lcov.info", report(admin, ONE));
        has_both_packages(
            project.testrig(&["coverage", "packages", "--fail-under", "90"]).exits(1),
        );
    }
}

#[test]
fn relative_source_roots_start_at_the_report() {
    let project = packages();
    project.write("packages/web/c.xml", rooted(&["src"], &[("index.js", ALL)]));
    project.write("packages/admin/c.xml", rooted(&["src"], &[("index.js", ONE)]));
    has_both_packages(&project.testrig(&[
        "coverage",
        "packages/web/c.xml",
        "packages/admin/c.xml",
    ]));
}

#[test]
fn equal_reports_of_two_packages_are_no_copies() {
    let project = packages();
    for name in ["web", "admin"] {
        project.write(&format!("packages/{name}/lcov.info"), lcov(&[("src/index.js", ONE)]));
    }
    project.testrig(&["coverage", "."]).says("lines (2/8)");
}

#[test]
fn a_collected_report_is_placed_by_its_other_files_or_by_its_name() {
    let project = packages();
    project.write("out/coverage-web/lcov.info", lcov(&[("src/index.js", ALL)]));
    project.write("out/admin.info", lcov(&[("/app/src/index.js", ONE)]));
    has_both_packages(&project.testrig(&["coverage", "out"]));

    project.write("packages/web/src/page.js", "1\n");
    project.write("one.info", lcov(&[("src/index.js", ONE), ("src/page.js", &[1])]));
    project.testrig(&["coverage", "one.info"]).says("packages/web/src/index.js: 2-4\n");
}

#[test]
fn the_root_does_not_take_a_packages_file_for_its_own() {
    let project = packages();
    project.write("src/index.js", SOURCE);
    project.write("out/lcov.info", lcov(&[("src/index.js", ALL)]));
    project.write("out/admin/lcov.info", lcov(&[("src/index.js", ONE)]));
    project.testrig(&["coverage", "out"]).says("packages/admin/src/index.js: 2-4").says("(5/8)");
}

#[test]
fn an_ambiguous_path_stays_apart_and_fails_only_a_gate_that_depends_on_it() {
    let project = packages();
    project.write("out/1.info", lcov(&[("src/index.js", ALL)]));
    project.write("out/2.info", lcov(&[("src/index.js", ONE)]));
    project.write("joined.info", lcov(&[("src/index.js", ALL), ("src/index.js", ONE)]));
    for input in ["out", "joined.info"] {
        let with = |flags: &[&str]| project.testrig(&[&["coverage", input], flags].concat());
        with(&["--fail-under", "60"]).exits(0).says("(5/8)").says("may be packages/admin/src/");
        with(&["--fail-under", "90"]).exits(1).says("a gate depends on").says("--map FROM=TO");
        with(&["--fail-under", "90", "--map", "src=packages/web/src"]).exits(0).says("(4/4)");
    }
}

#[test]
fn a_gate_that_passes_only_while_files_are_apart_fails() {
    let project = Project::new(&[
        ("out/web/lcov.info", &lcov(&[("a.js", ALL), ("b.js", &[0; 4])])),
        ("out/admin/lcov.info", &lcov(&[("a.js", &[2; 4])])),
    ]);
    let answer = project.testrig(&["coverage", "out", "--fail-under", "60"]);
    answer.exits(1).says("66.6% of lines").says("would make it 50.0%");
}

#[test]
fn without_sources_shards_merge_and_packages_do_not() {
    let project = Project::new(&[
        ("shards/shard-1/lcov.info", &lcov(&[("a.js", &[1, 0])])),
        ("shards/shard-2/lcov.info", &lcov(&[("a.js", &[0, 1])])),
        ("suites/unit/lcov.info", &lcov(&[("/ci/a.js", &[1, 0])])),
        ("suites/e2e/lcov.info", &lcov(&[("/ci/a.js", &[0, 1])])),
        ("packages/web/lcov.info", &lcov(&[("a.js", &[1, 0])])),
        ("packages/admin/lcov.info", &lcov(&[("a.js", &[0, 1])])),
        ("flat/1.info", "SF:a.js\nDA:1,1\nDA:2,1\nend_of_record\n"),
        ("flat/2.info", "SF:a.js\nDA:1,0\nDA:3,0\nend_of_record\n"),
    ]);
    for (input, lines) in
        [("shards", "2/2"), ("suites", "2/2"), ("packages", "2/4"), ("flat", "2/4")]
    {
        project.testrig(&["coverage", input]).exits(0).says(&format!("lines ({lines})"));
    }
}

#[test]
fn namesakes_under_two_source_roots_stay_apart() {
    let project = Project::new(&[("a/util.py", SOURCE), ("b/util.py", SOURCE)]);
    let files = [("util.py", ALL), ("util.py", ONE)];
    for top in [project.root.to_str().unwrap(), "/ci"] {
        project.write("c.xml", rooted(&[&format!("{top}/a"), &format!("{top}/b")], &files));
        let answer = project.testrig(&["coverage", "c.xml", "--fail-under", "90"]);
        answer.exits(1).says("a/util.py\n").says("b/util.py: 2-4").says("lines (5/8)");
    }
    project.write("c.xml", rooted(&["/ci/x", "/ci/y"], &[("far.py", ALL), ("far.py", ONE)]));
    project.testrig(&["coverage", "c.xml"]).says("lines (5/8)");
}

#[test]
fn a_namesake_that_coverage_py_dropped_fails_the_gate() {
    let report = rooted(&["/ci/a", "/ci/b"], &[("util.py", ALL)])
        .replace("<coverage>", r#"<coverage lines-valid="8" lines-covered="5">"#);
    let project = Project::new(&[("c.xml", &report)]);
    let with = |least| project.testrig(&["coverage", "c.xml", "--fail-under", least]);
    with("60").exits(0).says("counts 4 lines that it does not list");
    with("90").exits(1).says("would make it 62.5%");
}

#[test]
fn go_paths_go_through_their_modules() {
    let profile = |module, hits| format!("mode: set\n{module}/util/a.go:1.1,2.2 1 {hits}\n");
    let project = Project::new(&[
        ("one/go.mod", "module example.com/api\n"),
        ("one/util/a.go", SOURCE),
        ("two/go.mod", "// The worker.\nmodule \"example.com/api/worker\"\n"),
        ("two/util/a.go", SOURCE),
        ("out/c.out", &profile("example.com/api", 1)),
        ("out/profile", &profile("example.com/api/worker", 0)),
        ("out/notes.txt", "mode: none of these"),
    ]);
    let answer = project.testrig(&["coverage", "out"]);
    answer.exits(0).says("one/util/a.go\n").says("two/util/a.go: 1-2");
}

#[test]
fn jacoco_paths_are_found_in_their_modules() {
    let package = |covered| {
        format!(
            r#"<package name="com/x"><sourcefile name="A.java"><line nr="1" ci="{covered}"/>
            </sourcefile></package>"#
        )
    };
    let api = package(3);
    let web = package(0);
    let project = Project::new(&[
        ("api/src/main/java/com/x/A.java", SOURCE),
        ("api/src/test/java/com/x/A.java", SOURCE),
        ("web/src/main/java/com/x/A.java", SOURCE),
        ("api/target/site/jacoco.xml", &format!("<report>{api}</report>")),
        ("web/target/site/jacoco.xml", &format!("<report>{web}</report>")),
        (
            "all.xml",
            &format!(
                "<report><group name='api'>{api}</group><group name='web'>{web}</group></report>"
            ),
        ),
    ]);
    for inputs in [&["coverage", "api", "web"][..], &["coverage", "all.xml"]] {
        let answer = project.testrig(inputs);
        answer.says("api/src/main/java/com/x/A.java\n").says("web/src/main/java/com/x/A.java: 1");
    }
}

#[test]
fn json_records_its_root() {
    for has_git in [true, false] {
        let project = packages();
        if has_git {
            project.shell("git init -q");
        }
        for (name, hits, output) in [("web", ALL, "1.json"), ("admin", ONE, "2.json")] {
            project.write(&format!("packages/{name}/lcov.info"), lcov(&[("src/index.js", hits)]));
            let report = format!("json=../../out/{output}");
            let mut command = project.command(&["coverage", "lcov.info", "--report", &report]);
            command.current_dir(project.root.join("packages").join(name));
            Answer::of(command.spawn().unwrap()).exits(0);
        }
        assert_eq!(project.read("out/1.json").contains(r#""root":"packages/web""#), has_git);
        has_both_packages(&project.testrig(&["coverage", "out"]));
    }
}

#[test]
fn one_run_in_several_formats_counts_once() {
    let clover = r#"<coverage><project><file path="/ci/src/a.js"><line num="1" count="3"/>
        <line num="2" count="0"/></file></project></coverage>"#;
    for source in ["src/a.js", "other.txt"] {
        let project = Project::new(&[
            (source, SOURCE),
            ("out/clover.xml", clover),
            ("out/lcov.info", &lcov(&[("src/a.js", &[3, 0])])),
            ("out/coverage-final.json", r#"{"a.js": {"statementMap": {}}}"#),
        ]);
        let merged = project.testrig(&["coverage", "out", "--format", "json"]).exits(0).json();
        assert_eq!(merged["summary"]["files"], 1);
        assert_eq!(merged["files"][0]["lines"][0]["hits"], 3);
    }
}

#[test]
fn thousands_of_namesakes_stay_apart() {
    let project = Project::new(&[]);
    for part in ["web", "api"] {
        let paths: Vec<String> = (0..2500).map(|n| format!("{part}/d{n}/index.ts")).collect();
        let files: Vec<(&str, &[u32])> = paths.iter().map(|path| (&**path, &[1_u32][..])).collect();
        project.write(&format!("out/{part}.info"), lcov(&files));
    }
    project.testrig(&["coverage", "out"]).exits(0).says("(5000/5000)");
}
