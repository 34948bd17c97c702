//! Retries, early stops, and running only what failed or changed.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::{LIBRARY, MSTEST, mstest, project, refers_to, solution};

#[test]
#[ignore = "needs the .NET SDK"]
fn a_pass_on_retry_is_flaky_and_failures_run_again_alone() {
    let tests = r#"[TestMethod] public void AlwaysFails() => Assert.Fail("for good");
        [TestMethod] public void Flaky() { File.AppendAllText("tries", "x"); Assert.AreEqual("xx", File.ReadAllText("tries")); }
        [TestMethod] public void Slow() => Thread.Sleep(Environment.GetEnvironmentVariable("HANG") is null ? 100 : -1);"#;
    let mut project = project(&[("T.csproj", &MSTEST.with("")), ("C.cs", &mstest(tests))]);
    let answer = project.dotnet("run", &["--retries", "2", "--slow-after", "0.05"]);
    answer.exits(1).says("T::N::C::Slow [net10.0] is slow");
    let (failed, flaky) = (&answer.tests("failed")[0], &answer.tests("passed")[0]);
    assert_eq!(failed["attempts"].as_array().unwrap().len(), 2);
    assert_eq!((&flaky["name"], &flaky["reason"]), (&"Flaky".into(), &"flaky".into()));
    assert_eq!(project.dotnet("run", &["--failed"]).rows(), ["T::N::C::AlwaysFails failed"]);

    project.variables.push(("HANG", "1".into()));
    let stopped = project.dotnet("run", &["--fail-fast"]);
    assert_eq!(stopped.exits(1).says("stopped at the first failure").tests("passed").len(), 0);
}

#[test]
#[ignore = "needs the .NET SDK"]
fn only_what_a_change_can_reach_runs() {
    let test =
        |value| mstest(&format!("[TestMethod] public void Is1() => Assert.AreEqual(1, {value});"));
    let project = project(&[
        (".gitignore", "bin\nobj"),
        ("All.slnx", &solution(&["Lib", "Other", "User"])),
        ("Lib/Lib.csproj", &LIBRARY.with("")),
        ("Lib/Lib.cs", "public class Lib { public static int One() => 1; }"),
        ("Other/Other.csproj", &MSTEST.with("")),
        ("Other/C.cs", &test("int.Parse(\"1\")")),
        ("User/User.csproj", &MSTEST.with(&refers_to("Lib"))),
        ("User/C.cs", &test("Lib.One()")),
    ]);
    project.shell("git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm 1");
    project.dotnet("run", &["--changed"]).exits(4).says("no file has changed");
    project.swap("Lib/Lib.cs", "=> 1", "=> 2 - 1");
    let answer = project.dotnet("run", &["--changed"]);
    assert_eq!(answer.says("no change affects: Other").rows(), ["User::N::C::Is1 passed"]);

    // Any test may read a file that no project claims.
    project.write("rates.csv", "20");
    let answer = project.dotnet("run", &["--changed"]);
    assert_eq!(answer.says("rates.csv changed and no project claims it").rows().len(), 2);

    let mut watch = project.command(&["dotnet", "run", "--watch", "--format", "ndjson"]);
    let mut watch = watch.spawn().unwrap();
    let events = BufReader::new(watch.stdout.take().unwrap()).lines();
    let events = events.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut ends = events.filter(|event| event["event"] == "run_finished");
    let mut next = || {
        ends.next().map(|event| {
            [&event["summary"]["total"], &event["summary"]["failed"]].map(Value::to_string)
        })
    };
    assert_eq!(next().unwrap(), ["2", "0"]);
    project.swap("Lib/Lib.cs", "2 - 1", "2");
    assert_eq!(next().unwrap(), ["1", "1"]);
    // A test that failed stays in every run until it passes.
    project.swap("Other/C.cs", "\"1\"", "\"01\"");
    assert_eq!(next().unwrap(), ["2", "1"]);
    watch.kill().and_then(|()| watch.wait()).unwrap();
}

#[test]
#[ignore = "needs the .NET SDK"]
fn changed_sees_a_change_in_a_submodule() {
    let test = mstest("[TestMethod] public void IsTwenty() => Assert.AreEqual(20, Rates.Vat());");
    let project = project(&[
        (".gitignore", "bin\nobj"),
        ("All.slnx", &solution(&["Cart", "Tax"])),
        ("../upstream/.gitignore", "bin\nobj"),
        ("../upstream/Rates.csproj", &LIBRARY.with("")),
        ("../upstream/Rates.cs", "public class Rates { public static int Vat() => 20; }"),
        ("Cart/Cart.csproj", &LIBRARY.with("")),
        ("Tax/Tax.csproj", &MSTEST.with(&refers_to("Rates"))),
        ("Tax/C.cs", &test),
    ]);
    let commit = "git add . && git -c user.name=t -c user.email=t@t commit -qm 1";
    project.shell(&format!("cd ../upstream && git init -q && {commit}"));
    let add = "git -c protocol.file.allow=always submodule -q add ../upstream Rates";
    project.shell(&format!("git init -q && {add} && {commit}"));
    project.swap("Rates/Rates.cs", "20", "25");
    project.shell(&format!("cd Rates && {commit}"));
    project.write("Cart/Cart.cs", "class Cart;");
    assert_eq!(project.dotnet("run", &["--changed"]).rows(), ["Tax::N::C::IsTwenty failed"]);
}
