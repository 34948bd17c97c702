//! `--diff`: no changed line gets past the gate unseen.

use crate::coverage::{COMMIT, lcov};
use crate::project::{Answer, Project};

fn repository(files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.shell(&format!("git init -q -b main && {COMMIT} && git checkout -qb change"));
    project
}

/// Gates the changes since `main` at 80%, with a report that lies outside the repository.
fn gate(project: &Project, files: &[(&str, &[u32])], flags: &[&str]) -> Answer {
    project.write("../lcov.info", lcov(files));
    let arguments = ["coverage", "../lcov.info", "--diff", "main", "--fail-under", "80"];
    project.testrig(&[&arguments, flags].concat())
}

#[test]
fn only_the_changed_lines_are_gated() {
    let project = repository(&[("src/my a.c", "1\n2\n3\n4\n"), ("src/b.c", "1\n")]);
    project.write("src/my a.c", "1\nnew\n++ new\n4\n");
    project.write("src/untracked.c", "1\n");
    let files: [(&str, &[u32]); 3] =
        [("/ci/src/my a.c", &[0, 1, 0, 0]), ("/ci/src/b.c", &[0]), ("/ci/src/untracked.c", &[1])];
    gate(&project, &files, &["--fail-under", "66"]).exits(0).says("66.6% of changed lines (2/3)");
    let answer = gate(&project, &files, &["--fail-under", "67", "--report", "github=-"]);
    answer.exits(1).says("::warning file=src/my a.c,line=3,");
    gate(&project, &files, &["--diff", "gone"]).exits(3).says("cannot compare with `gone`");
}

#[test]
fn a_source_file_that_no_report_mentions_is_uncovered() {
    let project = repository(&[("src/index.ts", "1\n")]);
    project.write("src/Box.tsx", "// A box.\nexport const Box = () => <div/>;\n");
    let files = [("src/index.ts", &[1_u32][..])];
    gate(&project, &files, &[]).exits(1).says("src/Box.tsx: 2\n").says("changed lines (0/1)");
    gate(&project, &files, &["--exclude", "*.tsx"]).exits(0);
    gate(&project, &[files[0], ("src/Box.tsx", &[])], &[]).exits(0);

    project.write("../lcov.info", "SF:src/index.ts\nDA:1,1\nBRDA:1,0,0,1\nend_of_record\n");
    let arguments = ["coverage", "../lcov.info", "--diff", "main", "--fail-under-branches", "80"];
    project.testrig(&arguments).exits(1).says("no report mentions 1 changed file");
}

#[test]
#[cfg(feature = "syntax-trees")]
fn tests_declarations_tools_and_other_languages_are_not_expected() {
    let project = repository(&[("src/index.ts", "1\n")]);
    for file in ["src/a.test.ts", "tests/b.ts", "jest.config.js", "tool.py", "report/sorter.js"] {
        project.write(file, "run();\n");
    }
    project.write("report/prettify.css", "");
    project.write("src/types.ts", "export interface Box {\n  width: number;\n}\n");
    gate(&project, &[("src/index.ts", &[1])], &[]).exits(0).says("no changed lines to cover");
}

#[test]
fn a_report_from_a_second_checkout_is_used_where_its_files_are_the_same() {
    let project = repository(&[("src/calc.py", "a()\n")]);
    project.write("src/calc.py", "a()\nb()\n");
    project.write("../other/src/calc.py", "a()\nb()\n");
    let other = project.root.with_file_name("other");
    let path = format!("{}/src/calc.py", other.display());
    gate(&project, &[(&path, &[0, 1])], &[]).exits(0).says("changed lines (1/1)");

    project.write("../other/src/calc.py", "c()\nd()\n");
    let answer = gate(&project, &[(&path, &[0, 1])], &[]);
    answer.exits(1).says("the coverage of src/calc.py is not known").says("--map");
    let map = format!("{}=.", other.display());
    gate(&project, &[(&path, &[0, 1])], &["--map", &map]).exits(0);
}

#[test]
fn an_ambiguous_path_does_not_cover_a_change() {
    let project = repository(&[("web/src/a.js", "a();\n"), ("admin/src/a.js", "a();\n")]);
    project.write("web/src/a.js", "b();\n");
    let answer = gate(&project, &[("src/a.js", &[1])], &["--fail-under", "0"]);
    answer.exits(1).says("the coverage of web/src/a.js is not known");
}

#[test]
fn other_packages_files_do_not_cover_their_namesake_here() {
    let project = repository(&[("src/a.js", "a();\n")]);
    project.write("src/a.js", "b();\n");
    let answer = gate(&project, &[("/ci/web/src/a.js", &[1]), ("/ci/admin/src/a.js", &[0])], &[]);
    answer.exits(1).says("the coverage of src/a.js is not known");
}

#[test]
fn files_that_git_calls_binary_are_compared_as_text() {
    let wide = |text: &str| -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let project = Project::new(&[(".gitattributes", "*.c -diff\n"), ("a.c", "a();\n")]);
    // The first letter has a line feed's byte in it.
    project.write("A.cs", wide("// \u{10a}\r\nA();\r\n"));
    project.shell(&format!("git init -q -b main && {COMMIT}"));
    project.write("A.cs", wide("// \u{10a}\r\nA();\r\nB();\r\n"));
    project.write("a.c", "a();\nb();\n");
    let answer = gate(&project, &[("A.cs", &[1, 1, 0]), ("a.c", &[1, 0])], &[]);
    answer.exits(1).says("A.cs: 3\n").says("a.c: 2\n").says("changed lines (0/2)");
}

#[test]
fn no_setting_or_variable_hides_or_widens_a_change() {
    let mut project = repository(&[("a.c", "1\n2\n3\n"), ("b.c", "1\n"), ("c.c", "1\n")]);
    project.shell(
        "git config diff.mnemonicPrefix true && git config diff.context 5 && git config color.ui always \
         && git config diff.external true && git update-index --assume-unchanged b.c \
         && git update-index --skip-worktree c.c",
    );
    project.variables.push(("GIT_DIFF_OPTS", "--unified=9".into()));
    project.variables.push(("GIT_INDEX_FILE", "no-such-index".into()));
    project.write("a.c", "1\nnew\n3\n");
    project.write("b.c", "1\nnew\n");
    project.write("c.c", "1\nnew\n");
    let files: [(&str, &[u32]); 3] = [("a.c", &[1, 0, 1]), ("b.c", &[1, 0]), ("c.c", &[1, 0])];
    gate(&project, &files, &[]).exits(1).says("changed lines (0/3)");
}

#[test]
fn changes_in_a_submodule_count() {
    let project = Project::new(&[("lib/a.c", "1\n"), ("main.c", "1\n")]);
    project.shell(&format!("cd lib && git init -q && {COMMIT}"));
    project
        .shell(&format!("git init -q -b main && {COMMIT} && git config diff.ignoreSubmodules all"));
    project.write("lib/a.c", "1\ncommitted\n");
    project.shell(&format!("cd lib && {COMMIT}"));
    project.write("lib/a.c", "1\ncommitted\nedited\n");
    let answer = gate(&project, &[("lib/a.c", &[1, 0, 1]), ("main.c", &[1])], &[]);
    answer.exits(1).says("lib/a.c: 2\n").says("changed lines (1/2)");
}

#[test]
fn a_renamed_file_has_only_its_edits() {
    let project = repository(&[("a.c", "one\ntwo\nthree\nfour\n"), ("b.c", "five\n")]);
    project.shell("git mv a.c c.c && git mv b.c d.c");
    project.write("c.c", "one\ntwo\nthree\nfour\nnew\n");
    let answer = gate(&project, &[("c.c", &[0, 0, 0, 0, 1]), ("d.c", &[0])], &[]);
    answer.exits(0).says("changed lines (1/1)");
}
