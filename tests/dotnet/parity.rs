//! testrig runs just what `dotnet test` would, and passes only where that does.

use std::process::Command;

use super::samples::Samples;
use crate::project::Answer;

const ALL: &str = "Adds Charges Rows1 Rows2 Turns";
const OFFLINE: &str = "Adds Rows1 Rows2 Turns";

#[test]
#[ignore = "needs the .NET SDK"]
fn the_same_tests_run_and_pass_as_under_dotnet_test() {
    let mut samples = Samples::new();
    let top = samples.project.root.clone();
    // The arguments are the same for both. Those after `--` go to the module.
    for (sample, arguments, ran, passes) in [
        ("vstest/Xunit", "", ALL, true),
        (
            "vstest/Xunit",
            "--settings ../offline.runsettings --filter Priority!=2&FullyQualifiedName!~Rows",
            "Adds Turns",
            true,
        ),
        ("vstest/OwnFilter", "", OFFLINE, true),
        ("vstest/OwnFilter", "--filter Category=Live", "Charges", true),
        ("vstest/OnBoth", "", OFFLINE, true),
        ("vstest/Xunit4", "-e TURN=fail", ALL, false),
        ("vstest/Unloadable", "", "", false),
        ("vstest/NUnit", "", OFFLINE, true),
        ("vstest/NUnit", "--filter Name~s&Name!=Turns", "Adds Rows1 Rows2", true),
        (
            "vstest/MSTest",
            "--filter ClassName=N.C&(TestCategory=live|Name=Adds)",
            "Adds Charges",
            true,
        ),
        ("mtp/Xunit", "-- --filter-not-trait Category=Live", OFFLINE, true),
        ("mtp/NUnit", "-e TURN=fail -- --settings ../offline.runsettings", OFFLINE, false),
        (
            "mtp/NUnit",
            r"--filter FullyQualifiedName=N.C.Rows\(2\)|Priority=2",
            "Charges Rows2",
            true,
        ),
        ("mtp/NUnit", "-- --filter TestCategory!=Live", OFFLINE, true),
        ("mtp/Profiled", "-e WANTED_MODE=/shop/dev", ALL, true),
        ("mtp/Profiled", "--no-launch-profile -e WANTED_MODE=/shop/dev", ALL, false),
        ("mtp/NUnit", "-- --filter-uid N.C.Adds", "Adds", true),
        ("mtp/Xunit3", "-- --filter-class N.C", "", false),
        ("mtp/Empty", "", "", false),
        ("mtp/TooFew", "", ALL, false),
        ("mtp/TooFew", "-- --ignore-exit-code 9", ALL, true),
        ("mtp/Reporting", "--filter TestCategory!=Live", OFFLINE, true),
    ] {
        let (platform, name) = sample.split_once('/').unwrap();
        samples.project.root = top.join(platform);
        let project = if platform == "mtp" { format!("--project {name}") } else { name.into() };

        let mut peer = Command::new("dotnet");
        peer.args(["test", "--no-build"]).current_dir(&samples.project.root);
        peer.args(project.split(' ')).args(arguments.split_whitespace());
        peer.envs(samples.project.variables.iter().cloned()).env("RAN", samples.log());
        let theirs = peer.output().unwrap();
        let said = String::from_utf8_lossy(&theirs.stdout);
        let seen = (samples.ran(), theirs.status.success());
        assert_eq!(seen, (ran.into(), passes), "dotnet test {sample} {arguments}: {said}");

        let ours = samples.run(&format!("{project} {arguments}"));
        let seen = (samples.ran(), ours.code == 0);
        assert_eq!(seen, (ran.into(), passes), "testrig {sample} {arguments}: {ours:?}");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_filter_in_run_settings_keeps_tests_out_of_runs_listings_and_shards() {
    let samples = Samples::new();
    samples.run("vstest/Xunit --settings offline.runsettings").exits(0);
    assert_eq!(samples.ran(), OFFLINE);
    let listed = samples.project.dotnet("list", &["vstest/NUnit"]).exits(0).rows().join(" ");
    assert!(listed.contains("Adds") && !listed.contains("Charges"), "{listed}");
    for shard in ["vstest/NUnit", "mtp/NUnit --settings where.runsettings"] {
        samples.run(&format!("{shard} --partition 1/1")).exits(0);
        assert_eq!(samples.ran(), OFFLINE, "{shard}");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_projects_own_filter_holds_for_a_literal_selection_too() {
    let samples = Samples::new();
    samples.run("vstest/OwnFilter --filter Charges --filter Adds").exits(0);
    assert_eq!(samples.ran(), "Adds");
    let explained = samples.project.dotnet("explain", &["vstest/OwnFilter"]).json();
    assert_eq!(explained["projects"][0]["filter"], "Category!=Live");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_project_that_can_run_on_both_platforms_gets_that_of_dotnet_test() {
    let explained = Samples::new().project.dotnet("explain", &["vstest/OnBoth"]).json();
    assert_eq!(explained["projects"][0]["platform"], "vstest");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_module_with_no_tests_fails_a_run_of_everything() {
    let samples = Samples::new();
    samples
        .run("mtp/Empty mtp/Xunit")
        .exits(1)
        .says("EmptyTests (net10.0) has no tests (exit code 8");
    samples.run("mtp/Empty").exits(4);
    samples.run("mtp/Empty mtp/Xunit --filter Adds").exits(0);
    samples.run("mtp/Empty mtp/Xunit -- --ignore-exit-code 8").exits(0);
    // On VSTest a filter may keep all of one project's tests out.
    samples
        .run("vstest/OwnFilter vstest/Xunit -- RunConfiguration.TestCaseFilter=Priority=2")
        .exits(0);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_module_that_crashes_in_discovery_is_no_pass() {
    let samples = Samples::new();
    for selection in ["", "--filter Adds"] {
        let answer = samples.run(&format!("vstest/Unloadable vstest/Xunit {selection}"));
        answer.exits(1).says("ERROR UnloadableTests");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn the_minimum_of_expected_tests_is_kept_but_not_for_one_named_test() {
    let samples = Samples::new();
    samples.run("mtp/TooFew").exits(1).says("ran 5 tests, and --minimum-expected-tests asks for 6");
    samples.run("mtp/TooFew --id TooFewTests::N::C::Adds").exits(0);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_launch_profile_is_expanded_and_its_unused_neighbour_is_not_judged() {
    Samples::new().run("mtp/Profiled -e WANTED_MODE=/shop/dev").exits(0);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn vstest_takes_a_launch_profile_only_if_it_is_named() {
    let samples = Samples::new();
    samples.run("vstest/Xunit").exits(0);
    samples.run("vstest/Xunit --launch-profile Dev").exits(1).says("the mode is /shop/dev");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_project_that_always_asks_for_a_report_can_be_listed_and_passed_over() {
    let samples = Samples::new();
    assert_eq!(samples.project.dotnet("list", &["mtp/Reporting"]).exits(0).rows().len(), 5);
    samples.run("mtp/Reporting --filter nothing").exits(4).says("no test matches");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_relative_path_for_a_module_is_the_callers() {
    let samples = Samples::new();
    let line = "mtp/Reporting -- --config-file ci.json --results-directory mine --report-trx-filename a.trx";
    samples.run(line).exits(0).says("wrote mine/a.trx");
    assert!(samples.project.read("mine/a.trx").contains("Charges"));
}

#[test]
#[ignore = "needs the .NET SDK"]
fn paths_in_run_settings_start_at_their_file() {
    let samples = Samples::new();
    samples.run("vstest/Xunit --settings settings/logging.runsettings").exits(0);
    samples.project.shell("grep -q Charges settings/results/*.trx");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn xunit_v3_on_vstest_finds_an_sdk_that_is_only_on_the_path() {
    let samples = Samples::new();
    // Another environment is another build, which would disturb the other tests.
    let arguments =
        ["dotnet", "run", "vstest/Xunit4", "--no-build", "--format", "json", "-e", "TURN=fail"];
    let mut command = samples.project.command(&arguments);
    command.env_remove("DOTNET_ROOT").env_remove("DOTNET_ROOT_X64");
    assert_eq!(Answer::of(command.spawn().unwrap()).exits(1).tests("failed").len(), 2);
}
