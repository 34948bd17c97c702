//! Merging files.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use trx_reader::files::{Hints, PathFilter, Reports};
use trx_reader::{Coverage, Run};

fn folder(texts: &[String]) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..texts.len()).map(|n| folder.path().join(format!("{n}.xml"))).collect();
    paths.iter().zip(texts).for_each(|(path, text)| fs::write(path, text).unwrap());
    (folder, paths)
}

fn cobertura(files: &[(&str, u32, u32)]) -> String {
    let class = |(path, number, hits): &(&str, u32, u32)| {
        format!(
            r#"<class filename="{path}"><lines><line number="{number}" hits="{hits}"
            condition-coverage="({hits}/3)"/></lines></class>"#
        )
    };
    format!(
        "<coverage><packages>{}</packages></coverage>",
        String::from_iter(files.iter().map(class))
    )
}

fn merged(texts: &[String], root: &Path) -> Coverage {
    let mut run = Run::default();
    let coverage = Reports::find([folder(texts).0.path()]).read_coverage(root, &mut run);
    assert_eq!(run.problems, []);
    coverage
}

fn paths(coverage: &Coverage) -> Vec<&str> {
    coverage.files().map(|file| &*file.path).collect()
}

#[test]
fn a_source_file_has_one_path_across_systems() {
    let root = tempfile::tempdir().unwrap();
    let reports = [
        cobertura(&[("/ci/src/A.cs", 1, 1), ("/ci/lib/A.cs", 1, 0)]),
        cobertura(&[(r"D:\a\src\A.cs", 2, 1), (r"D:\a\lib\A.cs", 1, 1)]),
    ];
    // Only the checkout shows it.
    assert_eq!(paths(&merged(&reports, root.path())).len(), 4);
    for folder in ["src", "lib"].map(|name| root.path().join(name)) {
        fs::create_dir(&folder).and_then(|()| fs::write(folder.join("A.cs"), "")).unwrap();
    }
    let coverage = merged(&reports, root.path());
    assert_eq!(paths(&coverage), ["lib/A.cs", "src/A.cs"]);
    assert_eq!(coverage.summary().lines_covered, 3);
}

#[test]
fn namesakes_in_different_projects_stay_apart() {
    let root = tempfile::tempdir().unwrap();
    for pair in [["/ci/a/lib.rs", "/ci/b/lib.rs"], ["/ci/Api/Program.cs", "D:/a/Web/Program.cs"]] {
        let reports = pair.map(|path| cobertura(&[(path, 1, 1)]));
        assert_eq!(paths(&merged(&reports, root.path())), pair);
    }
}

#[test]
fn globs_match_at_any_depth_and_take_whole_folders() {
    let filter = PathFilter::new(&["src"], &["*.g.cs", "obj/"]).unwrap();
    let paths = ["/ci/src/a/A.cs", "src/A.g.cs", "src/obj/A.cs", "mysrc/A.cs"];
    assert_eq!(paths.map(|path| filter.keeps(path)), [true, false, false, false]);
    assert!(PathFilter::new(&["["], &[]).unwrap_err().to_string().contains("`[`"));
}

#[test]
fn a_case_that_failed_by_its_status_alone_is_among_the_failures() {
    let text = "<testsuite><testcase name='a'/><testcase name='b' status='failed'/></testsuite>";
    let (_folder, paths) = folder(&[text.into()]);
    let mut run = Run::default();
    let unlisted = Reports::find(paths).read_failures(&mut run);
    assert_eq!((unlisted.total, run.failures().count()), (1, 1));
}

#[cfg(unix)]
#[test]
fn a_baseline_that_cannot_be_reached_is_not_a_first_run() {
    let root = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("loop", root.path().join("loop")).unwrap();
    let read = |baseline: &str| {
        let mut run = Run::default();
        let reports = Reports::find([root.path().join(baseline)]).as_baseline();
        reports.read_coverage(root.path(), &mut run);
        (run.problems.len(), run.warnings.len())
    };
    assert_eq!(read("missing/last.json"), (0, 1));
    assert_eq!(read("loop/last.json"), (1, 0));
}

#[test]
fn hints_speak_of_the_api_unless_the_caller_words_them() {
    let (_folder, paths) = folder(&[cobertura(&[("a.c", 1, 1)])]);
    let hint = |hints| {
        let mut run = Run::default();
        Reports::find(&paths).with_hints(hints).read_tests(&mut run);
        run.problems.remove(0).hint.unwrap()
    };
    let mut hints = Hints::default();
    assert!(hint(hints).contains("`read_coverage`"));
    hints.other_kind = "use the other command";
    assert_eq!(hint(hints), "use the other command");
}

fn shuffled(texts: impl Strategy<Value = String>) -> impl Strategy<Value = [Vec<String>; 2]> {
    prop::collection::vec(texts, 1..5)
        .prop_flat_map(|texts| (Just(texts.clone()), Just(texts).prop_shuffle()))
        .prop_map(Into::into)
}

fn any_coverage() -> impl Strategy<Value = String> {
    let path = prop::sample::select(&["/ci/a/x.c", "/ci/b/x.c", "C:/a/x.c", "c:/A/x.c", "a/x.c"]);
    prop::collection::vec((path, 1..4_u32, 0..3_u32), 0..5).prop_map(|files| cobertura(&files))
}

fn any_results() -> impl Strategy<Value = String> {
    let junit = "<testsuite>(<testcase name='[ab]?'( status='notrun')?\
        (/>|> ?(<failure/>|<skipped/>|<!---->)?</testcase>)){0,4}</testsuite>";
    let trx = "<TestRun><Results>(<UnitTestResult testName='[gh]' \
        outcome='(Passed|Failed|Pending)'/>){0,4}</Results></TestRun>";
    let nunit =
        "<test-run>(<test-case name='[cd]' result='(Passed|Failed|Skipped)'/>){0,4}</test-run>";
    let xunit = "<assemblies>(<test name='[ef]' result='(Pass|Fail|Skip)'/>){0,4}</assemblies>";
    prop_oneof![junit, trx, nunit, xunit]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn coverage_merges_alike_in_any_order([one, other] in shuffled(any_coverage())) {
        let root = tempfile::tempdir().unwrap();
        for folder in ["a", "b"].map(|name| root.path().join(name)) {
            fs::create_dir(&folder).and_then(|()| fs::write(folder.join("x.c"), "")).unwrap();
        }
        // What stays apart is named after its report, so the totals are compared.
        prop_assert_eq!(merged(&one, root.path()).summary(), merged(&other, root.path()).summary());
    }

    #[test]
    fn reading_only_failures_changes_no_figure(texts in prop::collection::vec(any_results(), 1..4)) {
        let ((_folder, paths), mut all, mut brief) = (folder(&texts), Run::default(), Run::default());
        Reports::find(&paths).read_tests(&mut all);
        brief.unlisted = Reports::find(&paths).read_failures(&mut brief);
        prop_assert_eq!((brief.summary(), &brief.warnings), (all.summary(), &all.warnings));
        prop_assert!(brief.tests.iter().eq(all.failures()));
    }

    #[test]
    fn results_merge_alike_in_any_order(orders in shuffled(any_results())) {
        let distinct: std::collections::BTreeSet<_> = orders[0].iter().collect();
        let cases: usize = distinct.iter().map(|text| text.matches("ame=").count()).sum();
        let [one, other] = orders.map(|texts| {
            let ((_folder, paths), mut run) = (folder(&texts), Run::default());
            Reports::find(paths).read_tests(&mut run);
            run.tests.sort_by_key(|test| (test.label(), test.outcome));
            run.tests
        });
        prop_assert_eq!(one.len(), cases);
        prop_assert_eq!(one, other);
    }
}
