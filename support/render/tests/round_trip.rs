//! What is written reads back the same.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use testrig_model::{
    Coverage, Event, FileCoverage, LineCoverage, MethodCoverage, Outcome, Problem, ProblemKind,
    Run, TestResult,
};
use testrig_render::{Format, Report};

/// Signs that mean something to XML, JSON or the readers' rules for names.
const NAME: &str = "[ab .,:()\\[\\]<>&\"'\\\\/#é😀\n\r\t\x00\x1b\u{ffff}]{0,8}";
/// XML cannot hold control characters, and the readers trim a text's ends.
const TEXT: &str = "[a<&]([a <>&\"'\\]é😀\n\t]{0,12}[a>;])?";

prop_compose! {
    fn any_test()(
        suite in vec(NAME, 0..4),
        name in NAME,
        case in option::of(NAME),
        framework in option::of(select(&["net8.0", "net472"])),
        outcome in select(&[Outcome::Passed, Outcome::Skipped, Outcome::Failed]),
        message in TEXT,
        output in option::of(TEXT),
        micros in option::of(0..200_000_000_000_u64),
        categories in vec("[a<&]{1,3}", 0..2),
    ) -> TestResult {
        let mut test = TestResult::new(suite, name, outcome);
        (test.case, test.output, test.categories) = (case, output, categories);
        test.framework = framework.map(str::to_owned);
        test.message = (outcome != Outcome::Passed).then_some(message);
        test.duration = micros.map(Duration::from_micros);
        test
    }
}

prop_compose! {
    fn any_run()(
        tests in vec(any_test(), 0..6),
        kinds in vec(select(&[ProblemKind::Crash, ProblemKind::Build]), 0..2),
        message in TEXT,
    ) -> Run {
        let problems = kinds.into_iter().map(|kind| Problem::new(kind, &message).into());
        tests.into_iter().map(Event::from).chain(problems).collect()
    }
}

prop_compose! {
    fn any_file()(
        path in "(/|C:/)?([ab&é ]x/){0,2}[ab<'😀]\\.c",
        lines in vec((1..9_u32, prop_oneof![Just(0), any::<u64>()], 0..4_u32, 0..4_u32), 1..6),
        methods in vec(("[ab.<&]{1,3}(\\(a,b\\))?", 1..9_u32, 0..3_u64), 0..3),
    ) -> FileCoverage {
        let line = |(at, hits, taken, all)| LineCoverage::new(at, hits).with_branches(taken, all);
        let mut file = FileCoverage::new(path.trim(), lines.into_iter().map(line).collect());
        file.methods.extend(methods.into_iter().map(|(name, line, hits)| MethodCoverage::new(name, line, hits)));
        file
    }
}

fn written(format: Format, report: &Report<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    format.write(report, &mut bytes).unwrap();
    bytes
}

/// JUnit groups the results by suite.
fn by_suite(run: &Run) -> Vec<&TestResult> {
    let mut tests: Vec<_> = run.tests.iter().collect();
    tests.sort_by_key(|test| (&test.suite, &test.framework));
    tests
}

fn messages(run: &Run) -> Vec<&str> {
    run.problems.iter().map(|problem| &*problem.message).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn results_survive(run in any_run()) {
        for format in [Format::Json, Format::Junit, Format::Trx] {
            let back = trx_reader::read_tests(&written(format, &Report::of_tests(&run))[..])?;
            prop_assert_eq!(by_suite(&back), by_suite(&run), "{:?}", format);
            prop_assert_eq!(messages(&back), messages(&run), "{:?}", format);
        }
    }

    #[test]
    fn coverage_survives(files in vec(any_file(), 0..4)) {
        let coverage = Coverage::from_iter(files);
        let run = Run::default();
        for format in [Format::Json, Format::Cobertura] {
            let bytes = written(format, &Report::of_coverage(&coverage, &run));
            prop_assert_eq!(&trx_reader::read_coverage(&bytes[..])?, &coverage, "{:?}", format);
        }
        // LCOV respells the commas in methods' names, and says which branches were taken.
        let bytes = written(Format::Lcov, &Report::of_coverage(&coverage, &run));
        prop_assert_eq!(trx_reader::read_coverage(&bytes[..])?.summary(), coverage.summary());
    }
}
