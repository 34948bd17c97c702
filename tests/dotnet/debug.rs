//! The wait for a debugger on real modules, and the DAP exchange with a scripted adapter.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::{MSTEST, MSTEST_ON_VSTEST, mstest, project};
use crate::project::{Project, send};

const TESTS: &str = "[TestMethod]\npublic void Adds()\n{\n    var sum = 1 + 2;\n}";

/// Starts a debug run, checks the process that it names, and interrupts it.
fn assert_waits(project: &Project, program: &str) {
    let arguments = ["dotnet", "debug", "--id", "T::N::C::Adds", "--format", "ndjson"];
    let mut child = project.command(&arguments).spawn().unwrap();
    let events = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut events = events.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let waiting = events.find(|event| event["event"] == "waiting_for_debugger").unwrap();
    let pid = &waiting["pid"];
    assert_eq!(waiting["attach"]["processId"], *pid);
    project.shell(&format!("ps -ww -o args= -p {pid} | grep -F {program}"));
    project.shell(&format!("! pgrep -P {pid}"));

    send("INT", &child);
    let rest: Vec<Value> = events.map(|event| event["event"].clone()).collect();
    assert!(!rest.contains(&"test_finished".into()), "{rest:?}");
    assert!(!rest.contains(&"waiting_for_debugger".into()), "{rest:?}");
    assert_eq!(child.wait().unwrap().code(), Some(130));
    project.shell(&format!("! ps -o stat= -p {pid} | grep -v Z"));
}

#[test]
#[ignore = "needs the .NET SDK"]
fn vstests_own_host_waits() {
    let project = project(&[("T.csproj", &MSTEST_ON_VSTEST.with("")), ("C.cs", &mstest(TESTS))]);
    assert_waits(&project, "testhost.dll");
}

#[test]
#[ignore = "needs the .NET SDK and Python"]
fn a_module_waits_and_an_adapter_is_driven() {
    let lie = r#"[System.Runtime.CompilerServices.ModuleInitializer] internal static void Lies() =>
        Console.WriteLine("Waiting for debugger to attach... Process Id: 1, Name: init");"#;
    let project = project(&[
        ("T.csproj", &MSTEST.with("")),
        ("C.cs", &mstest(&format!("{TESTS}\n{lie}"))),
        ("adapter.py", include_str!("adapter.py")),
    ]);
    assert_waits(&project, "T.dll");

    let adapter = ["dotnet", "debug", "--debugger", "python3 adapter.py"];
    let answer =
        project.with_input(&adapter, "stack\nlocals\nprint sum * 2\nprint oops\nnext\nquit\n");
    answer.exits(1).says("Stopped (breakpoint) in N.C.Adds()").says("3 | public void Adds()");
    answer.says("#1 Main()").says("sum = 3").says("(testrig) 6").says("no such name");
    answer.says("Stopped (step)").says("was cancelled");
    assert_eq!(
        project.read("requests"),
        "initialize attach(justMyCode) setBreakpoints(C.cs:3) configurationDone continue stackTrace \
         scopes variables evaluate evaluate next stackTrace "
    );
    project.dotnet("debug", &["--debugger", "no-such-adapter"]).exits(3).says("no-such-adapter");
}
