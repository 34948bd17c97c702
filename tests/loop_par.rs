//! The guard on Par, which it reads with the engine's parser.

use crate::project::Project;

const T: &str = "app/src/Shapes.par";
const SHAPES: &str = "module Shapes\nimport { @core/Nat @core/Test Expect @kit/Check }\n\n\
    def Nine = 9\n\
    def Area = [side: Nat] side + side\n\
    def RunTime: [Nat] Nat = [laps] laps * 90\n\
    def TestArea: [Test] ! = [test] Check.Positive(Expect.Same(test, Area(3), Nine), Area(1))\n  \
    .assert(\"four\", Area(4) == 16)\n  .done\n";
const FIX: (&str, &str, &str) = (T, "side + side", "side * side");

fn shapes() -> Project {
    Project::new(&[
        ("app/Par.toml", "[package]\nname = \"demo\"\n[dependencies]\nkit = \"../kit\"\n"),
        (T, SHAPES),
        (
            "app/src/Expect.par",
            "module Expect\nimport { @core/Nat @core/Test }\nexport dec Same : [Test, Nat, Nat] Test\n\
             def Same = [test, got, wanted] test.assert(\"same\", got == wanted)\n",
        ),
        ("kit/Par.toml", "[package]\nname = \"kit\"\n"),
        (
            "kit/src/Check.par",
            "export module Check\nimport { @core/Nat @core/Test }\nexport dec Positive : [Test, Nat] Test\n\
             def Positive = [test, got] test.assert(\"positive\", got > 0)\n",
        ),
    ])
}

#[track_caller]
fn after_red(edits: &[(&str, &str, &str)], verdict: &str) {
    let project = shapes();
    project.cycle(&["--project-dir", "app"]).is("CONTINUE");
    edits.iter().for_each(|(file, old, new)| project.swap(file, old, new));
    assert_eq!(project.cycle(&["--project-dir", "app"]).is(verdict).key("REVIEW"), "");
}

#[test]
fn code_may_change_and_assertions_may_be_added() {
    after_red(&[FIX, (T, "laps * 90", "laps * 91")], "GREEN");
    after_red(&[FIX, (T, "  .done", "  .assert(\"five\", Area(5) == 25)\n  .done")], "GREEN");
    after_red(&[FIX, (T, "Area(4) ==", "Area( /* why */ 4,) ==")], "GREEN");
}

#[test]
fn helpers_and_constants_are_guarded_across_modules_and_dependencies() {
    after_red(&[FIX, (T, "== 16", ">= 16")], "STUCK test-edited");
    after_red(&[FIX, (T, "Nine = 9", "Nine = Area(3)")], "STUCK test-edited");
    after_red(
        &[FIX, ("app/src/Expect.par", "got == wanted", "got <= wanted")],
        "STUCK test-edited",
    );
    after_red(&[FIX, ("kit/src/Check.par", "got > 0", "got >= 0")], "STUCK test-edited");
}

#[test]
fn a_package_that_did_not_build_may_be_mended_but_not_weakened() {
    for (old, new) in [("laps * 90", "laps - 90"), ("laps * 90", "laps * * 90")] {
        let project = shapes();
        project.swap(T, old, new);
        project.cycle(&["--project-dir", "app"]).is("CONTINUE");
        project.write(T, SHAPES.replace(FIX.1, FIX.2).replace("== 16", ">= 1"));
        project.cycle(&["--project-dir", "app"]).is("STUCK test-edited");
        project.write(T, SHAPES.replace(FIX.1, FIX.2));
        project.cycle(&["--project-dir", "app"]).is("GREEN");
    }
}

#[test]
#[ignore = "needs git"]
fn the_baseline_has_par_tests_too() {
    let project = shapes().committed();
    project.swap("kit/src/Check.par", "test.assert(\"positive\", got > 0)", "test");
    project.testrig(&["guard"]).exits(1).says("Shapes.par::TestArea").says("lost an assertion");
}
