//! A monorepo whose packages have files of the same names, measured by the real tools. The merge
//! must give each tool's own figures back, and diff-cover's for the changed lines.

use serde_json::Value;

use crate::coverage::COMMIT;
use crate::project::Project;

const CSPROJ: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>
</Project>"#;
const TEST_CSPROJ: &str = r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net10.0</TargetFramework>
    <OutputType>Exe</OutputType>
    <UseMicrosoftTestingPlatformRunner>true</UseMicrosoftTestingPlatformRunner>
  </PropertyGroup>
  <ItemGroup>
    <ProjectReference Include="../Api/Api.csproj" />
    <ProjectReference Include="../Web/Web.csproj" />
    <PackageReference Include="coverlet.MTP" Version="10.1.1" />
    <PackageReference Include="Microsoft.Testing.Extensions.TrxReport" Version="2.5.3" />
    <PackageReference Include="xunit.v3" Version="4.0.3" />
  </ItemGroup>
</Project>"#;
const DOTNET_TESTS: &str = "public class Signs {
    [Xunit.Theory, Xunit.InlineData(1), Xunit.InlineData(-1)]
    public void OfApi(int n) => Xunit.Assert.Equal(n, Api.Util.Sign(n));
    [Xunit.Fact] public void OfWeb() => Xunit.Assert.Equal(1, Web.Util.Sign(1));
    [Xunit.Fact(Explicit = true)] public void OnRequest() {}
}";

const PYTHON: &str = "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n";
const JAVASCRIPT: &str =
    "exports.sign = (n) => {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n};\n";
/// With one statement to a line, Go's statements are lines.
const GO: &str = "package util\n\nfunc One() int { return 1 }\n\nfunc Two() int { return 2 }\n";
const CSHARP: &str = "public static class Util\n{\n    public static int Sign(int n)\n    {\n        \
    if (n < 0)\n            return -1;\n        return 1;\n    }\n}\n";

/// In each language, the first package is tested in full and its namesake in part.
fn monorepo() -> Project {
    let project = Project::new(&[
        (".gitignore", "bin\nobj\n__pycache__\n.coverage\n.pytest_cache\n"),
        ("py/both/a/util.py", PYTHON),
        ("py/both/b/util.py", PYTHON),
        (
            "py/both/test_a.py",
            "import a.util, b.util\ndef test_sign(): assert a.util.sign(-1) < 0\n",
        ),
        ("net/Tests/Tests.csproj", TEST_CSPROJ),
        ("net/Tests/Signs.cs", DOTNET_TESTS),
    ]);
    for (name, numbers) in [("billing", "[1, -1]"), ("orders", "[1]")] {
        let test =
            format!("from app.util import sign\ndef test_sign(): [sign(n) for n in {numbers}]\n");
        project.write(&format!("py/{name}/pyproject.toml"), "");
        project.write(&format!("py/{name}/app/util.py"), PYTHON);
        project.write(&format!("py/{name}/test_util.py"), test);
    }
    for (name, numbers) in [("web", "[1, -1]"), ("admin", "[1]")] {
        let test = format!("test('signs', () => {{ {numbers}.map(require('./index').sign); }});\n");
        project.write(&format!("js/{name}/package.json"), "{}");
        project.write(&format!("js/{name}/src/index.js"), JAVASCRIPT);
        project.write(&format!("js/{name}/src/index.test.js"), test);
    }
    for (name, calls) in [("api", "One(); Two()"), ("worker", "One()")] {
        let test =
            format!("package util\nimport \"testing\"\nfunc TestAll(t *testing.T) {{ {calls} }}\n");
        project
            .write(&format!("go/{name}/go.mod"), format!("module example.com/{name}\ngo 1.21\n"));
        project.write(&format!("go/{name}/util/util.go"), GO);
        project.write(&format!("go/{name}/util/util_test.go"), test);
    }
    for name in ["Api", "Web"] {
        project.write(&format!("net/{name}/{name}.csproj"), CSPROJ);
        project.write(&format!("net/{name}/Util.cs"), format!("namespace {name};\n{CSHARP}"));
    }
    project
}

fn change(project: &Project) {
    for name in ["billing", "orders"] {
        project.swap(&format!("py/{name}/app/util.py"), "-1\n    return 1", "0 - 1\n    return +1");
    }
    for name in ["web", "admin"] {
        project.swap(&format!("js/{name}/src/index.js"), "return -1", "return 0 - 1");
    }
    for name in ["Api", "Web"] {
        project.swap(
            &format!("net/{name}/Util.cs"),
            "-1;\n        return 1",
            "0 - 1;\n        return +1",
        );
    }
}

fn measure(project: &Project) {
    let pytest = "python3 -m pytest -q --cov-report=xml --cov-report=json --junitxml=junit.xml";
    project.shell(&format!("cd py/billing && {pytest} --cov=app --cov-report=lcov"));
    project.shell(&format!("cd py/orders && {pytest} --cov=app"));
    project.shell(&format!("cd py/both && {pytest} --cov=a --cov=b"));
    let reporters = ["lcov", "clover", "cobertura", "json", "json-summary"];
    let reporters = reporters.map(|name| format!("--coverageReporters={name}")).join(" ");
    for name in ["web", "admin"] {
        project.shell(&format!("cd js/{name} && jest --coverage {reporters}"));
    }
    for name in ["api", "worker"] {
        project.shell(&format!("cd go/{name} && go test -coverprofile=cover.out ./... > log"));
    }
    let formats = ["cobertura", "opencover", "lcov"];
    let formats = formats.map(|name| format!("--coverlet-output-format {name}")).join(" ");
    let results = ["trx", "xunit-xml", "xunit-nunit", "xunit-junit", "xunit-ctrf"];
    let results = results.map(|name| format!("--report-{name}")).join(" ");
    project.shell(&format!(
        "cd net/Tests && dotnet build --disable-build-servers && dotnet bin/Debug/net10.0/Tests.dll \
         --results-directory TestResults --coverlet --coverlet-include '[Api]*' \
         --coverlet-include '[Web]*' {formats} {results}"
    ));
}

fn json(project: &Project, file: &str) -> Value {
    serde_json::from_str(&project.read(file)).unwrap()
}

/// The sum of a count over the files whose paths start with `folder`.
fn total(merged: &Value, folder: &str, count: &str) -> u64 {
    let files = merged["files"].as_array().unwrap().iter();
    let within = files.filter(|file| file["path"].as_str().unwrap().starts_with(folder));
    within.map(|file| file[count].as_u64().unwrap()).sum()
}

#[test]
#[ignore = "needs pytest-cov, jest, Go, the .NET SDK and diff-cover"]
fn a_merge_gives_each_tools_own_figures_back() {
    let project = monorepo();
    project.shell(&format!("git init -q -b main && {COMMIT} && git checkout -qb change"));
    change(&project);
    measure(&project);

    let merged = project.testrig(&["coverage", ".", "--format", "json"]).exits(0).json();
    assert_eq!(merged["summary"]["files"], 10, "{merged}");
    let lines = |folder| ["lines_covered", "lines_valid"].map(|key| total(&merged, folder, key));
    let branches =
        |folder| ["branches_covered", "branches_valid"].map(|key| total(&merged, folder, key));
    for folder in ["py/billing", "py/orders", "py/both"] {
        let own = &json(&project, &format!("{folder}/coverage.json"))["totals"];
        assert_eq!([&own["covered_lines"], &own["num_statements"]], lines(folder), "{folder}");
    }
    let own = &json(&project, "py/both/coverage.json")["files"]["b/util.py"]["summary"];
    assert_eq!(own["covered_lines"], lines("py/both/b/")[0]);
    for folder in ["js/web", "js/admin"] {
        let own = &json(&project, &format!("{folder}/coverage/coverage-summary.json"))["total"];
        assert_eq!([&own["lines"]["covered"], &own["lines"]["total"]], lines(folder));
        assert_eq!([&own["branches"]["covered"], &own["branches"]["total"]], branches(folder));
        assert_eq!(own["functions"]["total"], 1);
    }
    for folder in ["go/api", "go/worker"] {
        let [covered, valid] = lines(folder);
        let own = project.read(&format!("{folder}/log"));
        assert!(own.contains(&format!("coverage: {}.0% of", covered * 100 / valid)), "{own}");
    }
    project.shell("head -2 net/Tests/TestResults/*cobertura*.xml > header");
    for (kind, [covered, valid]) in [("lines", lines("net")), ("branches", branches("net"))] {
        let counts = format!(r#"{kind}-covered="{covered}" {kind}-valid="{valid}""#);
        assert!(project.read("header").contains(&counts), "{counts} in {}", project.read("header"));
    }

    // Each tool wrote its one run in several formats, and no hit or method counts twice.
    for (path, index, hits) in [("js/web/src/index.js", 2, 1), ("net/Web/Util.cs", 0, 1)] {
        let files = merged["files"].as_array().unwrap();
        let file = files.iter().find(|file| file["path"] == path).unwrap();
        assert_eq!(file["lines"][index]["hits"], hits, "{file}");
        assert_eq!(file["methods"].as_array().unwrap().len(), 1, "{file}");
    }
    let results = project.testrig(&["report", "net/Tests/TestResults"]);
    results.exits(0).says("3 passed, 0 failed, 1 skipped");
    for extension in [".ctrf", ".junit.xml", ".nunit.xml", ".xunit.xml"] {
        results.says(extension);
    }
    project.testrig(&["report", "py"]).exits(0).says("3 passed").says("0  py/orders\n");

    project.shell(
        "diff-cover py/billing/coverage.xml py/orders/coverage.xml js/*/coverage/cobertura*.xml \
         net/Tests/TestResults/*cobertura*.xml --compare-branch main --format json:../diff.json",
    );
    let theirs = json(&project, "../diff.json");
    let ours = project.testrig(&["coverage", ".", "--diff", "main", "--format", "json"]).json();
    let ours = &ours["diff"];
    assert_eq!(ours["summary"]["files"], theirs["src_stats"].as_object().unwrap().len(), "{ours}");
    assert_eq!(ours["summary"]["lines_valid"], theirs["total_num_lines"]);
    for file in ours["files"].as_array().unwrap() {
        let lines = file["lines"].as_array().unwrap().iter();
        let missed = lines.filter(|line| line["hits"] == 0).map(|line| line["number"].clone());
        let theirs = &theirs["src_stats"][file["path"].as_str().unwrap()];
        assert_eq!(theirs["violation_lines"], Value::from_iter(missed), "{file}");
    }
    assert_eq!(theirs["total_num_violations"], 3);
}
