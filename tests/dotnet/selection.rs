//! Selecting tests, and the flags that come from `dotnet test`.

use super::project;
use super::samples::Samples;

#[test]
#[ignore = "needs the .NET SDK"]
fn a_repeated_filter_is_not_dropped() {
    let samples = Samples::new();
    samples.run("mtp/Xunit --filter Adds --filter Turns --filter Category=Live").exits(0);
    assert_eq!(samples.ran(), "Adds Charges Turns");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn an_expression_selects_the_same_with_every_framework_and_platform() {
    let samples = Samples::new();
    for sample in ["vstest/Xunit", "vstest/MSTest", "mtp/Xunit", "mtp/NUnit", "mtp/Profiled"] {
        let filter = "(Category=live&Priority=2)|FullyQualifiedName=n.c.Adds|Name~2";
        samples.run(&format!("{sample} --filter {filter}")).exits(0);
        assert_eq!(samples.ran(), "Adds Charges Rows2", "{sample}");
    }
    samples.run("mtp/Xunit --filter Category=Live&").exits(3).says("malformed at character 15");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn one_data_row_is_selected_by_its_id_and_case() {
    let samples = Samples::new();
    samples.run("vstest/NUnit --id NUnitTests::N::C::Rows(2)").exits(0);
    samples.run("mtp/Profiled --id ProfiledTests::N::C::Rows(1)").exits(0);
    assert_eq!(samples.ran(), "Rows1 Rows2");
    samples
        .run("mtp/Profiled --id ProfiledTests::N::C::Rows(3)")
        .exits(4)
        .says("no test has the id");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_trx_logger_writes_one_report_to_the_results_directory() {
    let samples = Samples::new();
    let flags = "--no-restore --logger:trx;LogFileName=all.trx --results-directory logged";
    samples.run(&format!("--project mtp/Xunit vstest/MSTest {flags}")).exits(0);
    let report = samples.project.testrig(&["report", "logged/all.trx", "--format", "json"]);
    assert_eq!(report.exits(0).tests("passed").len(), 10);
}

#[test]
fn the_other_flags_of_dotnet_test_are_answered_with_the_one_to_use() {
    let project = project(&[]);
    for (flags, advice) in [
        ("--blame-hang-timeout 30s", "--test-timeout"),
        ("--collect:XPlat", "--coverage"),
        ("--list-tests", "testrig dotnet list"),
        ("--logger GitHubActions", "--report github=-"),
        ("--runtime linux-x64", "-p:RuntimeIdentifier="),
        ("--filter-class N.C", "after `--`"),
    ] {
        let words = ["dotnet", "run"].into_iter().chain(flags.split(' '));
        project.testrig(&Vec::from_iter(words)).exits(2).says(advice);
    }
}
