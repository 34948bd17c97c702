//! Differently configured test projects, built once for all tests that only run them.
//!
//! Those in `vstest` and those in `mtp` each make a solution that `dotnet test` can run too. Each
//! test notes its own name in the file that `RAN` names, so what really ran can be seen.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Kind, MSTEST, MSTEST_ON_VSTEST, XUNIT, project, solution};
use crate::project::{Answer, Project};

const TEST_SDK: (&str, &str) = ("Microsoft.NET.Test.Sdk", "18.12.0");
const XUNIT_2: Kind = Kind {
    properties: "",
    packages: &[TEST_SDK, ("xunit", "2.9.3"), ("xunit.runner.visualstudio", "3.1.5")],
};
const XUNIT_3_ON_BOTH: Kind = Kind {
    properties: "<OutputType>Exe</OutputType>",
    packages: &[TEST_SDK, ("xunit.v3", "3.2.2"), ("xunit.runner.visualstudio", "3.1.5")],
};
const XUNIT_4_ON_VSTEST: Kind = Kind {
    properties: "<OutputType>Exe</OutputType>",
    packages: &[TEST_SDK, ("xunit.v3.mtp-off", "4.0.3"), ("xunit.runner.visualstudio", "4.0.1")],
};
const XUNIT_3: Kind = Kind { properties: XUNIT.properties, packages: &[("xunit.v3", "3.2.2")] };
const NUNIT_ON_VSTEST: Kind = Kind {
    properties: "",
    packages: &[TEST_SDK, ("NUnit", "4.4.0"), ("NUnit3TestAdapter", "6.0.0")],
};
const NUNIT: Kind = Kind {
    properties: "<OutputType>Exe</OutputType><EnableNUnitRunner>true</EnableNUnitRunner>",
    packages: &[("NUnit", "4.6.1"), ("NUnit3TestAdapter", "6.3.1")],
};
const MSTEST_WITH_REPORTS: Kind = Kind {
    properties: MSTEST.properties,
    packages: &[
        ("MSTest.TestAdapter", "4.5.3"),
        ("MSTest.TestFramework", "4.5.3"),
        ("Microsoft.Testing.Extensions.TrxReport", "2.5.3"),
        ("coverlet.MTP", "10.1.1"),
    ],
};

/// What the tests of every sample do. `Turns` goes wrong in the way that `TURN` names.
const SHOP: &str = r#"static class Shop
{
    public static string Get(string name) => Environment.GetEnvironmentVariable(name);
    public static void Ran(object row = null, [System.Runtime.CompilerServices.CallerMemberName] string name = "")
    {
        lock (typeof(Shop)) if (Get("RAN") is string file) File.AppendAllText(file, $"{name}{row}\n");
    }
    public static void Turn()
    {
        Ran(name: "Turns");
        if (Get("TURN") == "hang") Wait();
        if (Get("TURN") == "overflow") Descend(0);
        if (Get("TURN") == "fail") throw new Exception("outer", Caught());
        if (Get("TURN") == "profile" && Directory.Exists(Path.GetDirectoryName(Get("DOTNET_MultiCoreJitProfile")))) throw new Exception("in reach");
        if (Get("MODE") != Get("WANTED_MODE")) throw new Exception($"the mode is {Get("MODE")}");
    }
    static void Wait() => Thread.Sleep(-1);
    static int Descend(int depth) => Descend(depth + 1) + 1;
    static Exception Caught() { try { throw new FormatException("inner"); } catch (Exception error) { return error; } }
}"#;

const XUNIT_TESTS: &str = r#"using Xunit; namespace N; public class C {
    [Fact] public void Adds() { Shop.Ran(); if (Shop.Get("TURN") == "fail") Assert.Equal(new[] { 1, 2, 3 }, new[] { 1, 2, 5 }); }
    [Fact, Trait("Category", "Live"), Trait("Priority", "2")] public void Charges() => Shop.Ran();
    [Theory, InlineData(1), InlineData(2)] public void Rows(int n) => Shop.Ran(n);
    [Fact] public void Turns() => Shop.Turn(); }"#;
const XUNIT_3_TESTS: &str = r#"using Xunit; namespace N;
    public class C { [Fact(Explicit = true)] public void Wipes() => Shop.Ran(); }
    public class D { [Theory, InlineData(1), InlineData(2), InlineData(3), InlineData(4)] public void Waits(int n) => Thread.Sleep(1000); }"#;
const MSTEST_TESTS: &str = r#"using Microsoft.VisualStudio.TestTools.UnitTesting; namespace N; [TestClass] public class C {
    public TestContext TestContext { get; set; }
    [TestMethod] public void Adds() {
        Shop.Ran();
        if (Shop.Get("TURN") != "attach") return;
        var file = Path.Combine(TestContext.TestRunResultsDirectory, "a page.png");
        File.WriteAllText(file, "picture");
        TestContext.AddResultFile(file);
        Assert.Fail("see the picture");
    }
    [TestMethod, TestCategory("Live"), Priority(2)] public void Charges() => Shop.Ran();
    [TestMethod] public void Turns() => Shop.Turn();
    [TestMethod, DataRow(1), DataRow(2)] public void Rows(int n) => Shop.Ran(n); }"#;
const NUNIT_TESTS: &str = r#"using NUnit.Framework; namespace N; public class C {
    [Test] public void Adds() {
        Shop.Ran();
        if (Shop.Get("TURN") == "fail") Assert.Multiple(() => { Assert.That(1, Is.EqualTo(2)); Assert.That("abc", Is.EqualTo("abd")); });
    }
    [Test, Category("Live"), Property("Priority", "2")] public void Charges() => Shop.Ran();
    [TestCase(1), TestCase(2)] public void Rows(int n) => Shop.Ran(n);
    [Test] public void Turns() => Shop.Turn();
    [Test, Explicit] public void Wipes() => Shop.Ran(); }"#;
const THROWS_ON_LOAD: &str = r#"class Load { [System.Runtime.CompilerServices.ModuleInitializer]
    internal static void Prepare() => throw new InvalidOperationException("no settings"); }"#;

const OFFLINE: &str = "<RunSettings><RunConfiguration>\
    <TestCaseFilter>Category!=Live</TestCaseFilter></RunConfiguration></RunSettings>";
const LOGGING: &str = r#"<RunSettings>
    <RunConfiguration><ResultsDirectory>./results</ResultsDirectory></RunConfiguration>
    <LoggerRunSettings><Loggers><Logger friendlyName="trx" enabled="true" /></Loggers></LoggerRunSettings>
    </RunSettings>"#;
const PROFILES: &str = r#"{ "profiles": {
    "Box": { "commandName": "Docker", "environmentVariables": { "PORT": 8080 } },
    "Dev": { "commandName": "Project", "environmentVariables": { "MODE": "%SHOP_HOME%/dev" } } } }"#;

/// Each sample's folder, kind, further properties and tests.
const SAMPLES: &[(&str, Kind, &str, &str)] = &[
    ("vstest/Xunit", XUNIT_2, "", XUNIT_TESTS),
    (
        "vstest/OwnFilter",
        XUNIT_2,
        "<VSTestTestCaseFilter>Category!=Live</VSTestTestCaseFilter>",
        XUNIT_TESTS,
    ),
    (
        "vstest/OnBoth",
        XUNIT_3_ON_BOTH,
        "<RunSettingsFilePath>../../offline.runsettings</RunSettingsFilePath>",
        XUNIT_TESTS,
    ),
    ("vstest/Xunit4", XUNIT_4_ON_VSTEST, "", XUNIT_TESTS),
    ("vstest/Unloadable", XUNIT_4_ON_VSTEST, "", XUNIT_TESTS),
    (
        "vstest/NUnit",
        NUNIT_ON_VSTEST,
        "<VSTestSetting>../../offline.runsettings</VSTestSetting>",
        NUNIT_TESTS,
    ),
    ("vstest/MSTest", MSTEST_ON_VSTEST, "", MSTEST_TESTS),
    ("mtp/Xunit", XUNIT, "", XUNIT_TESTS),
    ("mtp/Xunit3", XUNIT_3, "", XUNIT_3_TESTS),
    ("mtp/NUnit", NUNIT, "", NUNIT_TESTS),
    ("mtp/Profiled", MSTEST, "", MSTEST_TESTS),
    ("mtp/Empty", MSTEST, "", ""),
    (
        "mtp/TooFew",
        MSTEST,
        "<TestingPlatformCommandLineArguments>--minimum-expected-tests 6</TestingPlatformCommandLineArguments>",
        MSTEST_TESTS,
    ),
    (
        "mtp/Reporting",
        MSTEST_WITH_REPORTS,
        "<TestingPlatformCommandLineArguments>--report-trx</TestingPlatformCommandLineArguments>",
        MSTEST_TESTS,
    ),
];

/// One test's way to the samples.
pub(super) struct Samples {
    pub(super) project: Project,
}

impl Samples {
    pub(super) fn new() -> Self {
        static BUILT: OnceLock<()> = OnceLock::new();
        // A temporary folder in a static would never be removed.
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dotnet samples");
        let mut project = project(&[]);
        project.root = home.join("shop");
        project.variables.push(("XDG_CACHE_HOME", home.join("cache").into()));
        project.variables.push(("XDG_STATE_HOME", home.join("state").into()));
        project.variables.push(("SHOP_HOME", "/shop".into()));
        BUILT.get_or_init(|| {
            if home.exists() {
                fs::remove_dir_all(&home).unwrap();
            }
            write(&project);
            project.dotnet("explain", &["vstest", "mtp"]).exits(0);
        });
        Self { project }
    }

    /// The file in which the tests note their names.
    pub(super) fn log(&self) -> PathBuf {
        self.project.outside().join("ran")
    }

    /// `testrig dotnet run`, with arguments that are separated by spaces.
    pub(super) fn run(&self, line: &str) -> Answer {
        let log = format!("RAN={}", self.log().display());
        let words = ["dotnet", "run", "-e", &log].into_iter().chain(line.split_whitespace());
        self.project.testrig(&Vec::from_iter(words))
    }

    /// The tests that have run since the last call.
    pub(super) fn ran(&self) -> String {
        let text = fs::read_to_string(self.log()).unwrap_or_default();
        fs::write(self.log(), "").unwrap();
        let mut names = Vec::from_iter(text.lines());
        names.sort_unstable();
        names.join(" ")
    }
}

fn write(project: &Project) {
    // A repository of their own keeps this one's commits from making them stale.
    project.write(".git/HEAD", "ref: refs/heads/main\n");
    let linked = r#"<ItemGroup><Compile Include="../../Shop.cs" /></ItemGroup>"#;
    for (folder, kind, properties, tests) in SAMPLES {
        // A project must not have the name of a package that it uses.
        let name = folder.split_once('/').unwrap().1;
        let more = format!("<PropertyGroup>{properties}</PropertyGroup>{linked}");
        project.write(&format!("{folder}/{name}Tests.csproj"), kind.with(&more));
        project.write(&format!("{folder}/C.cs"), tests);
    }
    for platform in ["vstest", "mtp"] {
        let names = SAMPLES.iter().filter_map(|(folder, ..)| folder.strip_prefix(platform));
        let names: Vec<&str> = names.map(|name| name.trim_start_matches('/')).collect();
        let text = solution(&names).replace(".csproj", "Tests.csproj");
        project.write(&format!("{platform}/All.slnx"), text);
    }
    project.write("Shop.cs", SHOP);
    project.write("offline.runsettings", OFFLINE);
    project.write("settings/logging.runsettings", LOGGING);
    project.write(
        "where.runsettings",
        "<RunSettings><NUnit><Where>cat != Live</Where></NUnit></RunSettings>",
    );
    project.write("ci.json", "{}");
    project.write("vstest/Unloadable/Load.cs", THROWS_ON_LOAD);
    project.write("vstest/Xunit/Properties/launchSettings.json", PROFILES);
    project.write("mtp/Profiled/Properties/launchSettings.json", PROFILES);
    project.write("mtp/global.json", r#"{ "test": { "runner": "Microsoft.Testing.Platform" } }"#);
    // A file that is saved in the very tick in which a build starts is built again.
    std::thread::sleep(std::time::Duration::from_millis(100));
}
