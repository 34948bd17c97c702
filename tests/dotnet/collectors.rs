//! Microsoft's coverage collector is closed source. A small extension under its name stands in: it
//! takes the same options, and writes its report from a parent process.

use super::{LIBRARY, MSTEST, mstest, project, refers_to};

const NAME: &str = "Microsoft.Testing.Extensions.CodeCoverage";

#[test]
#[ignore = "needs the .NET SDK"]
fn microsofts_collector_gets_its_options_and_its_report_is_found() {
    let platform = r#"<ItemGroup><PackageReference Include="Microsoft.Testing.Platform" Version="2.5.3" /></ItemGroup>"#;
    let hook = r#"<ItemGroup><TestingPlatformBuilderHook Include="Collector" DisplayName="Collector" TypeFullName="Collector" /></ItemGroup>"#;
    let project = project(&[
        (&format!("{NAME}/{NAME}.csproj"), &LIBRARY.with(platform)),
        (&format!("{NAME}/Collector.cs"), include_str!("Collector.cs")),
        ("T/T.csproj", &MSTEST.with(&(refers_to(NAME) + hook))),
        ("T/C.cs", &mstest("[TestMethod] public void Passes() {}")),
    ]);
    let summary =
        &project.dotnet("run", &["T", "--coverage"]).exits(0).json()["coverage"]["summary"];
    let counts = ["lines_valid", "lines_covered", "branches_covered"].map(|key| &summary[key]);
    assert_eq!(counts, [3, 2, 1]);

    project.swap(&format!("{NAME}/Collector.cs"), "File.WriteAllTextAsync", "Task.FromResult");
    project.swap(&format!("{NAME}/Collector.cs"), ", Report)", ")");
    project.dotnet("run", &["T", "--coverage"]).exits(3).says("wrote no coverage");
}
