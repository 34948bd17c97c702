//! What is remembered between runs never lets old code run.

use super::{LIBRARY, MSTEST, mstest, project, refers_to, solution};
use crate::project::Project;

/// Prints all that the build can put into a test's reach.
const TELLS: &str = r#"[TestMethod] public void Tells() {
    var library = typeof(Lib).Assembly;
    var resources = library.GetManifestResourceNames().Select(it => new StreamReader(library.GetManifestResourceStream(it)).ReadToEnd());
    var types = library.GetExportedTypes().Select(it => it.Name);
    var copies = Directory.GetFiles(AppContext.BaseDirectory, "*.data").Select(File.ReadAllText);
    var version = typeof(Assert).Assembly.GetName().Version.Major;
    Console.Write(string.Join(" ", [Lib.Word(), Lib.Constant, Lib.Flag, $"mstest{version}", library.GetName().Version, ..resources, ..types, ..copies]));
}"#;
const LIB: &str = "public static class Lib {\npublic static string Word() => \"word-1\";\npublic const string Constant = \"constant-1\";\n\
    public static string Flag =>\n#if ONE\n\"flag-one\";\n#elif TWO\n\"flag-two\";\n#else\n\"flag-none\";\n#endif\n}";
const ITEMS: &str = r#"<Import Project="../own.props" Condition="Exists('../own.props')" /><ItemGroup>
    <Compile Include="../linked/*.cs" /><EmbeddedResource Include="*.txt" />
    <None Update="*.data" CopyToOutputDirectory="PreserveNewest" /></ItemGroup>"#;

fn built() -> Project {
    let project = project(&[
        ("All.slnx", &solution(&["Lib", "T"])),
        ("Lib/Lib.csproj", &LIBRARY.with(ITEMS)),
        ("Lib/Lib.cs", LIB),
        ("Lib/a.txt", "resource-1"),
        ("Lib/a.data", "copy-1"),
        ("linked/A.cs", "public class Linked1;"),
        ("T/T.csproj", &MSTEST.with(&refers_to("Lib"))),
        ("T/C.cs", &mstest(TELLS)),
    ]);
    // A file that is saved in the very tick in which a build starts is built again.
    project.shell("sleep 0.1");
    assert!(told(&project, &[]).contains("word-1"));
    project
}

fn told(project: &Project, flags: &[&str]) -> String {
    project.dotnet("run", flags).exits(0).tests("passed")[0]["output"].to_string()
}

/// What `explain` says of the test project's build.
fn reason(project: &Project, flags: &[&str]) -> String {
    project.dotnet("explain", flags).json()["projects"][1]["build"].to_string()
}

fn defines(name: &str) -> String {
    format!(
        "<Project><PropertyGroup><DefineConstants>{name}</DefineConstants></PropertyGroup></Project>"
    )
}

#[test]
#[ignore = "needs the .NET SDK"]
fn every_change_to_sources_and_resources_is_built() {
    let project = built();
    let sees = |text: &str| {
        let told = told(&project, &[]);
        assert!(told.contains(text), "no {text} in {told}");
        told
    };
    project.shell("cp -p Lib/Lib.cs Lib.old");
    project.swap("Lib/Lib.cs", "word-1", "word-2");
    sees("word-2");
    project.swap("Lib/Lib.cs", "constant-1", "constant-2");
    sees("constant-2");
    // The same size, and older than what was built from its successor.
    project.shell("cp -p Lib.old Lib/Lib.cs");
    sees("word-1 constant-1");

    project.write("Lib/deep/New.cs", "public class Added;");
    sees("Added");
    project.shell("mv Lib/deep/New.cs Lib/deep/New.cs.off");
    assert!(!sees("word-1").contains("Added"));
    project.write("linked/B.cs", "public class Linked2;");
    sees("Linked2");
    project.shell("rm linked/A.cs");
    assert!(!sees("Linked2").contains("Linked1"));

    project.write("Lib/a.txt", "resource-2");
    sees("resource-2");
    project.write("Lib/a.data", "copy-2");
    project.shell("touch -t 200101010000 Lib/a.data");
    sees("copy-2");

    project.write("T/C.cs", mstest(&format!("{TELLS} [TestMethod] public void Unseen() {{}}")));
    assert_eq!(project.dotnet("list", &[]).rows(), ["T::N::C::Tells", "T::N::C::Unseen"]);
    project.swap("Lib/Lib.cs", "=> \"word-1\"", "=> broken");
    for _ in 0..2 {
        assert!(project.dotnet("run", &[]).exits(3).says("Lib/Lib.cs").rows().is_empty());
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn every_change_to_projects_and_their_surroundings_is_built() {
    let mut project = built();
    let sees = |project: &Project, flags: &[&str], text: &str| {
        let told = told(project, flags);
        assert!(told.contains(text), "no {text} in {told}");
    };
    assert!(reason(&project, &[]).contains("up to date"));
    assert!(reason(&project, &["--no-cache"]).contains("by MSBuild"));

    project.write("Directory.Build.props", defines("ONE"));
    sees(&project, &[], "flag-one");
    project.write("own.props", defines("TWO"));
    sees(&project, &[], "flag-two");
    project.write("own.props", defines("$(FROM_OUTSIDE)"));
    sees(&project, &[], "flag-none");
    sees(&project, &["-p:FROM_OUTSIDE=ONE"], "flag-one");
    // Both builds share their output folder.
    sees(&project, &[], "flag-none");
    project.variables.push(("FROM_OUTSIDE", "TWO".into()));
    sees(&project, &[], "flag-two");

    project.swap("Lib/Lib.csproj", "<PropertyGroup>", "<PropertyGroup><Version>7.0</Version>");
    sees(&project, &[], "7.0.0.0");
    project.write("T/T.csproj", project.read("T/T.csproj").replace("4.5.3", "3.11.1"));
    sees(&project, &[], "mstest14");

    for (change, why) in [
        ("rm T/bin/Debug/net10.0/Lib.dll", "Lib.dll was removed"),
        ("rm T/obj/project.assets.json", "project.assets.json was removed"),
        ("echo '{}' > global.json", "global.json was added"),
        ("for f in ../cache/testrig/dotnet/*; do echo junk >> $f; done", "no whole build"),
    ] {
        project.shell(change);
        let reason = reason(&project, &[]);
        assert!(reason.contains(why), "{change}: {reason}");
    }
    sees(&project, &[], "word-1");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_file_put_back_is_built_whatever_path_names_the_tests() {
    let project = built();
    // A run by project, or by place, takes over what the solution's build left.
    for path in ["T", "T/C.cs:2"] {
        let explained = project.dotnet("explain", &[path]).json();
        assert_eq!(explained["projects"][0]["build"], "none: it is up to date");
    }
    project.shell("cp -p Lib/Lib.cs Lib.old");
    for flags in [["T/C.cs:2"], ["--no-cache"]] {
        project.swap("Lib/Lib.cs", "word-1", "word-2");
        assert!(told(&project, &[]).contains("word-2"));
        project.shell("cp -p Lib.old Lib/Lib.cs");
        assert!(told(&project, &flags).contains("word-1"), "{flags:?}");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_new_source_in_a_folder_named_test_results_is_built() {
    let project = built();
    project.write("Lib/TestResults/Glucose.cs", "public class Glucose;");
    assert!(told(&project, &[]).contains("Glucose"));
    project.write("Lib/node_modules/Iron.cs", "public class Iron;");
    assert!(told(&project, &[]).contains("Iron"));
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_warning_that_msbuild_makes_an_error_fails_every_build() {
    let project = project(&[
        ("All.slnx", &solution(&["Other", "T"])),
        ("Directory.Build.rsp", "-warnaserror"),
        ("Other/Other.csproj", &LIBRARY.with("")),
        ("T/T.csproj", &MSTEST.with("<PropertyGroup><NoWarn>MSTEST0001</NoWarn></PropertyGroup>")),
        ("T/C.cs", &mstest("[TestMethod] public void Adds() { }")),
    ]);
    project.shell("sleep 0.1");
    project.dotnet("run", &[]).exits(0);
    project.swap("T/C.cs", "{ }", "{ int unused; }");
    for _ in 0..2 {
        project.dotnet("run", &[]).exits(3).says("CS0168");
    }
}

#[test]
#[ignore = "needs the .NET SDK"]
fn a_library_built_anew_for_one_framework_is_still_built_for_the_other() {
    let both = "<PropertyGroup><TargetFramework /><TargetFrameworks>net8.0;net10.0</TargetFrameworks></PropertyGroup>";
    let older = "<PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>";
    let project = project(&[
        ("Lib/Lib.csproj", &LIBRARY.with(both)),
        ("Lib/Lib.cs", LIB),
        ("New/New.csproj", &LIBRARY.with(&refers_to("Lib"))),
        ("Old/Old.csproj", &LIBRARY.with(&(refers_to("Lib") + older))),
    ]);
    project.shell("sleep 0.1");
    project.dotnet("explain", &["Old"]).exits(0);
    project.dotnet("explain", &["Old"]).says("up to date");
    project.swap("Lib/Lib.cs", "word-1", "word-2");
    project.dotnet("explain", &["New"]).exits(0);
    project.dotnet("explain", &["Old"]).says("by MSBuild, because it refers to Lib/Lib.csproj");
}

#[test]
#[ignore = "needs the .NET SDK"]
fn no_cached_listing_adds_to_a_run() {
    let tests = r#"public static IEnumerable<object[]> Lines => File.ReadAllLines(Environment.GetEnvironmentVariable("ROWS")).Select(line => new object[] { line });
        [TestMethod, DynamicData(nameof(Lines))] public void Reads(string line) { }"#;
    let mut project = project(&[("T/T.csproj", &MSTEST.with("")), ("T/C.cs", &mstest(tests))]);
    project.variables.push(("ROWS", project.root.join("rows").into()));
    project.write("rows", "a\nb");
    project.shell("sleep 0.1");
    assert_eq!(project.dotnet("list", &["T"]).exits(0).rows().len(), 2);
    assert_eq!(project.dotnet("run", &["T"]).exits(0).rows().len(), 2);
    project.write("rows", "c");
    assert_eq!(project.dotnet("run", &["T"]).rows(), [r#"T::N::C::Reads("c") passed"#]);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs the .NET SDK"]
fn no_server_is_left_behind_in_ci_or_on_request() {
    let mut project = project(&[
        ("All.slnx", &solution(&["A", "B"])),
        ("A/A.csproj", &LIBRARY.with("")),
        ("B/B.csproj", &LIBRARY.with("")),
    ]);
    // With a salt of their own, these builds cannot use a server that is there already.
    let mark = format!("left-by-{}", std::process::id());
    project.variables.push(("MSBUILDNODEHANDSHAKESALT", mark.clone().into()));
    for (variable, flags) in [("", &["--no-build-server"][..]), ("true", &[])] {
        project.variables.push(("CI", variable.into()));
        project.write("A/A.cs", format!("class A{variable};"));
        project.dotnet("explain", flags).exits(0).says("by MSBuild");
        project.shell(&format!("! grep -qs {mark} /proc/[0-9]*/environ"));
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs the .NET SDK"]
fn a_result_that_the_build_server_loses_is_asked_for_again() {
    // The real client does this only now and then, on a busy machine.
    let loses_the_result = r#"PATH=${PATH#*:}; dotnet "$@"; [ "$MSBUILDUSESERVER" != 1 ]"#;
    let always_fails = "exit 1";
    for (script, code, words) in
        [(loses_the_result, 0, "Works"), (always_fails, 3, "MSBuild exited with code 1")]
    {
        let tests = mstest("[TestMethod] public void Works() {}");
        let mut project = project(&[("T/T.csproj", &MSTEST.with("")), ("T/C.cs", &tests)]);
        project.write("tools/dotnet", format!("#!/bin/sh\n{script}\n"));
        project.shell("chmod +x tools/dotnet");
        let path = format!("{}/tools:{}", project.root.display(), std::env::var("PATH").unwrap());
        project.variables.push(("PATH", path.into()));
        project.dotnet("run", &["T"]).exits(code).says(words);
    }
}

#[cfg(unix)]
#[test]
#[ignore = "needs the .NET SDK"]
fn errors_that_the_build_server_loses_still_fail_the_run() {
    let loses_the_output = "#!/bin/sh\nPATH=${PATH#*:}; dotnet \"$@\" >/dev/null\n";
    let tests = mstest("[TestMethod] public void Works() { int unused; }");
    let mut project = project(&[
        ("T/T.csproj", &MSTEST.with("")),
        ("T/C.cs", &tests),
        ("T/Directory.Build.rsp", "-warnaserror:CS0168"),
        ("tools/dotnet", loses_the_output),
    ]);
    project.shell("chmod +x tools/dotnet");
    let path = format!("{}/tools:{}", project.root.display(), std::env::var("PATH").unwrap());
    project.variables.push(("PATH", path.into()));
    project.dotnet("run", &["T"]).says("CS0168").says(r#""build""#);
}
