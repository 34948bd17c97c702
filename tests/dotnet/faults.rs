//! Projects that crash, hang, mislead or don't build.

use serde_json::json;

use super::project;

#[test]
#[ignore = "needs the .NET SDK"]
fn each_fault_has_its_exit_code_and_its_cause_is_named() {
    let faults = project(&[]);
    faults.copy_fixture("dotnet/faults");
    for row in faults.table("expected.tsv") {
        let answer = faults.dotnet("run", &[&row["project"], "--timeout", "15"]);
        answer.exits(row["exit"].parse().unwrap());
        let failures = json!([answer.tests("failed"), answer.json()["problems"]]).to_string();
        assert!(failures.contains(&row["mentions"]), "{row:?}: {failures}");
        if !row["passed"].is_empty() {
            assert_eq!(answer.tests("passed").len().to_string(), row["passed"], "{row:?}");
        }
    }
}
