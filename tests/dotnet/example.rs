//! The C# and F# solution in `examples`, as a new user meets it.

use serde_json::json;

use super::project;
use crate::project::Project;

const ADDS: &str = "Calc.Tests::Calc.Tests::Sums::Adds";
const ZERO: &str = "Calc.FSharp.Tests::Calc::Parity::zero is even";

#[test]
#[ignore = "needs the .NET SDK"]
fn the_example_is_listed_run_selected_covered_and_guarded() {
    let project = project(&[]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/dotnet-calc");
    project.shell(&format!("cp -R '{example}/.' . && rm -rf */bin */obj"));
    lists_and_runs(&project);
    selects(&project);
    shards_add_up_to_one_run(&project);
    let threshold =
        ["Calc.Tests", "--filter", "Adds", "--", "--coverlet", "--coverlet-threshold", "100"];
    project.dotnet("run", &threshold).exits(1).says("missed its coverage threshold (exit code 14)");
    guards_fsharp(&project);
}

fn lists_and_runs(project: &Project) {
    insta::assert_snapshot!("listing", project.testrig(&["dotnet", "list"]).exits(0).stdout);
    let whole = project.run(&[]);
    assert_eq!(whole.exits(0).tests("passed").len(), 8);
    assert_eq!(project.dotnet("run", &["--route", "cli"]).exits(0).rows(), whole.rows());
    let module = "Calc.Tests/bin/Debug/net10.0/Calc.Tests.dll";
    assert_eq!(project.dotnet("run", &[module]).exits(0).rows(), whole.rows()[3..]);

    let explained = project.dotnet("explain", &[]).exits(0).json();
    let platforms =
        explained["projects"].as_array().unwrap().iter().map(|project| &project["platform"]);
    assert_eq!(json!(platforms.collect::<Vec<_>>()), json!([null, "mtp", "vstest"]));
    let command = explained["projects"][1]["command"].as_str().unwrap();
    assert!(
        command.contains("Calc.Tests.dll") && command.ends_with("--server --client-port PORT"),
        "{command}"
    );
}

fn selects(project: &Project) {
    let count = |arguments: &[&str]| project.dotnet("run", arguments).exits(0).rows().len();
    assert_eq!(count(&["--id", ADDS, "--id", ZERO]), 3);
    assert_eq!(count(&["Calc.Tests", "--category", "edges", "--route", "cli"]), 2);
    assert_eq!(count(&["Calc.Tests/Sums.cs:13"]), 2);
    assert_eq!(count(&["--filter", "ones are not"]), 2);
    project.dotnet("run", &["Calc.Tests", "--filter", "nothing"]).exits(4).says("no test matches");
    project.dotnet("run", &["--id", ADDS, "--id", "Gone::x"]).exits(1).says("no test has the id");
}

fn shards_add_up_to_one_run(project: &Project) {
    let whole = project.dotnet("run", &["--coverage"]);
    let coverage = &whole.exits(0).json()["coverage"];
    assert_eq!(coverage["files"][0]["path"], "Calc/Numbers.cs");
    assert_eq!(coverage["summary"]["branches_covered"], 4);
    for part in 1..=3 {
        let (shard, report) = (format!("{part}/3"), format!("json=shards/{part}.json"));
        project.dotnet("run", &["--coverage", "--partition", &shard, "--report", &report]).exits(0);
    }
    let merge = |command| project.testrig(&[command, "shards", "--format", "json"]);
    assert_eq!(merge("report").exits(0).rows(), whole.rows());
    assert_eq!(merge("coverage").exits(0).json()["files"], coverage["files"]);

    project.shell("mv shards/2.json .");
    merge("report").exits(3).says("no report is from shard 2/3");
    merge("coverage").exits(3).says("no report is from shard 2/3");
    project.shell("mv 2.json shards");
    project.dotnet("run", &["--partition", "1/3", "--report", "json=shards/again.json"]);
    merge("report").exits(3).says("shard 1/3 is repeated");
}

fn guards_fsharp(project: &Project) {
    project.swap("Calc/Numbers.cs", "% 2 == 0", "% 2 == 0 && value != 0");
    project.cycle(&[]).is("CONTINUE").says("Parity.fs:6");
    project.swap("Calc.FSharp.Tests/Parity.fs", "Is.True", "Is.False");
    assert_eq!(project.cycle(&[]).says("zero is even").key("VERDICT"), "STUCK");
}
