//! Finding, building and starting projects of every shape.

use super::{LIBRARY, MSTEST, MSTEST_ON_VSTEST, XUNIT, mstest, project, refers_to, solution};

const PASSES: &str = "[TestMethod] public void Passes() {}";

#[test]
#[ignore = "needs the .NET SDK"]
fn two_roots_run_in_one_call_and_an_id_survives_the_move_to_mtp() {
    let project = project(&[
        ("new/global.json", r#"{ /* MTP */ "test": { "runner": "Microsoft.Testing.Platform" } }"#),
        ("new/New.csproj", &MSTEST.with("")),
        ("new/C.cs", &mstest(PASSES)),
        ("old/Old.csproj", &MSTEST_ON_VSTEST.with("")),
        ("old/C.cs", &mstest(PASSES)),
    ]);
    let rows = ["New::N::C::Passes passed", "Old::N::C::Passes passed"];
    assert_eq!(project.dotnet("run", &["new", "old"]).exits(0).rows(), rows);
    project.dotnet("run", &["new", "--route", "cli"]).exits(3).says("Extensions.TrxReport");
    project.dotnet("run", &["new", "--coverage"]).exits(0).says("add the package coverlet.MTP");
    project.dotnet("explain", &["new"]).says("--route cli needs").says("--coverage needs");

    project.write("old/Old.csproj", MSTEST.with(""));
    project.dotnet("run", &["old", "--id", "Old::N::C::Passes"]).exits(0);
    assert_eq!(project.dotnet("explain", &["old"]).json()["projects"][0]["platform"], "mtp");

    project.write("new/global.json", r#"{ "sdk": { "version": "99.0.100" } }"#);
    let answer = project.dotnet("run", &["new", "old"]);
    assert_eq!(answer.exits(3).says("no .NET SDK here can build").rows(), rows[1..]);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_project_that_does_not_build_or_restore_stops_no_other() {
    let absent =
        r#"<ItemGroup><PackageReference Include="No.Such.Package" Version="1.0.0" /></ItemGroup>"#;
    let project = project(&[
        ("All.slnx", &solution(&["Broken", "Good", "Unrestored", "User"])),
        ("Broken/Broken.csproj", &LIBRARY.with("")),
        ("Broken/B.cs", "class B {\n  int x = y;\n}"),
        ("Good/Good.csproj", &MSTEST.with("")),
        ("Good/C.cs", &mstest(PASSES)),
        ("Unrestored/Unrestored.csproj", &MSTEST.with(absent)),
        ("User/User.csproj", &MSTEST.with(&refers_to("Broken"))),
        ("User/C.cs", &mstest(PASSES)),
        ("Good.slnf", r#"{"solution":{"path":"All.slnx","projects":["Good\\Good.csproj"]}}"#),
    ]);
    let answer = project.dotnet("run", &[]);
    assert_eq!(answer.exits(3).says("No.Such.Package").rows(), ["Good::N::C::Passes passed"]);
    let problems = answer.json()["problems"].as_array().unwrap().clone();
    let place = serde_json::json!({ "file": "Broken/B.cs", "line": 2, "column": 11 });
    assert!(problems.iter().any(|item| item["location"] == place), "{problems:?}");
    project.dotnet("run", &["Good.slnf"]).exits(0);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn configuration_framework_properties_profile_and_settings_reach_the_test() {
    let properties = "<PropertyGroup><TargetFramework /><TargetFrameworks>net8.0;net10.0</TargetFrameworks>\
        <RollForward>Major</RollForward><BaseOutputPath>../elsewhere/</BaseOutputPath>\
        <DefineConstants>$(DefineConstants);$(Flavour)</DefineConstants>\
        <RunSettingsFilePath>own.runsettings</RunSettingsFilePath></PropertyGroup>";
    let test = "public TestContext TestContext { get; set; }\n[TestMethod] public void Tells() {\n\
        #if RELEASE && SWEET\nConsole.Write(\"sweet release, \");\n#endif\n\
        Console.Write($\"{Environment.GetEnvironmentVariable(\"PROFILE\")}, {TestContext.Properties[\"city\"]}\"); }\n\
        [TestMethod] public void Other() {}";
    let settings = |city| {
        format!(
            r#"<RunSettings><TestRunParameters><Parameter name="city" value="{city}" /></TestRunParameters></RunSettings>"#
        )
    };
    let profile = |name| {
        format!(
            r#""{name}":{{"commandName":"Project","environmentVariables":{{"PROFILE":"{name}"}}}}"#
        )
    };
    let profiles = format!(r#"{{"profiles":{{{},{}}}}}"#, profile("one"), profile("two"));
    let project = project(&[
        ("T/T.csproj", &MSTEST.with(properties)),
        ("T/C.cs", &mstest(test)),
        ("T/own.runsettings", &settings("Oslo")),
        ("other.runsettings", &settings("Lima")),
        ("T/Properties/launchSettings.json", &profiles),
    ]);
    let told = |flags: &str| {
        let flags: Vec<&str> = ["T"].into_iter().chain(flags.split(' ')).collect();
        let tests = project.dotnet("run", &flags).exits(0).tests("passed");
        let told = tests.iter().map(|item| format!("{} {}", item["framework"], item["output"]));
        told.collect::<Vec<_>>().join("; ").replace('"', "")
    };
    assert_eq!(told("--filter Tells"), "net10.0 one, Oslo; net8.0 one, Oslo");
    assert_eq!(
        told(
            "-c Release -f net8.0 -p:Flavour=SWEET --launch-profile two --settings other.runsettings -- --filter Tells"
        ),
        "net8.0 sweet release, two, Lima"
    );
    project.swap("T/C.cs", "Console.Write($", "does not compile");
    assert_eq!(told("--filter Tells --no-build -f net10.0 --no-launch-profile"), "net10.0 , Oslo");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn random_rows_are_run_more_widely_and_explicit_tests_are_skipped() {
    let tests = "using Xunit; public class C {\n\
        public static TheoryData<string> Rows => [Guid.NewGuid().ToString(), Guid.NewGuid().ToString()];\n\
        [Theory, MemberData(nameof(Rows))] public void Random(string text) => Assert.NotEmpty(text);\n\
        [Fact] public void Unasked() => Assert.Fail();\n\
        [Fact(Explicit = true)] public void Explicit() => Assert.Fail(); }";
    let project = project(&[("T.csproj", &XUNIT.with("")), ("C.cs", tests)]);
    let answer = project.dotnet("run", &["--id", "T::C::Random"]);
    assert_eq!(answer.exits(0).says("more were run").tests("passed").len(), 2);
    let answer = project.dotnet("run", &[]);
    let counts = ["passed", "failed", "skipped"].map(|outcome| answer.tests(outcome).len());
    assert_eq!(counts, [2, 1, 1]);
}
