//! One solution with C# and F# tests in every framework, on both platforms.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::project;
use crate::fixtures::Row;
use crate::project::Answer;

/// A test method: its assembly and its name.
type Method = (String, String);
/// Each method's outcomes, from all of its rows and target frameworks, in alphabetical order.
type Outcomes = BTreeMap<Method, Vec<String>>;

fn method_of(test: &Value) -> Method {
    (test["suite"][0].as_str().unwrap().to_owned(), test["name"].as_str().unwrap().to_owned())
}

fn seen(answer: &Answer) -> Outcomes {
    let mut outcomes = Outcomes::new();
    for test in answer.json()["tests"].as_array().unwrap() {
        let of_method = outcomes.entry(method_of(test)).or_default();
        of_method.push(test["outcome"].as_str().unwrap().to_owned());
        of_method.sort();
    }
    outcomes
}

fn expected<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Outcomes {
    let mut outcomes = Outcomes::new();
    for row in rows {
        let mut of_method: Vec<String> = row["outcomes"].split(' ').map(str::to_owned).collect();
        of_method.sort();
        outcomes.insert((row["assembly"].clone(), row["name"].clone()), of_method);
    }
    outcomes
}

#[test]
#[ignore = "needs the .NET SDK"]
fn every_framework_is_listed_run_selected_covered_and_built_again() {
    let zoo = project(&[]);
    zoo.copy_fixture("dotnet/zoo");
    let table = zoo.table("expected.tsv");
    let everything = expected(&table);

    let listing = zoo.dotnet("list", &[]).exits(0).json();
    let listed: BTreeMap<Method, &Value> =
        listing["tests"].as_array().unwrap().iter().map(|test| (method_of(test), test)).collect();
    assert_eq!(listed.keys().collect::<BTreeSet<_>>(), everything.keys().collect());
    // MSTest 3.6 gives no place for its two.
    let without_a_line = listed.values().filter(|test| test["location"]["line"].is_null());
    assert!(without_a_line.count() <= 2, "{listing}");

    let run = zoo.dotnet("run", &[]);
    assert_eq!(run.exits(1).json()["problems"], Value::Array(Vec::new()));
    assert_eq!(seen(&run), everything);

    let run_only = |wanted: &Outcomes| {
        let ids = wanted.keys().map(|method| listed[method]["id"].as_str().unwrap());
        let flags: Vec<&str> = ids.flat_map(|id| ["--id", id]).collect();
        seen(&zoo.dotnet("run", &flags))
    };
    let picked = expected(table.iter().filter(|row| row["pick"] == "yes"));
    assert_eq!(run_only(&picked), picked);

    let covered = zoo.dotnet("run", &["--coverage"]).json();
    for row in zoo.table("coverage.tsv") {
        let files = covered["coverage"]["files"].as_array().unwrap().iter();
        let figures: Vec<String> = files
            .filter(|file| file["path"].as_str().unwrap().ends_with(&row["file"]))
            .map(|file| format!("{} of {}", file["lines_covered"], file["lines_valid"]))
            .collect();
        assert_eq!(figures, [format!("{} of {}", row["lines_covered"], row["lines_valid"])]);
    }

    for edit in zoo.table("edits.tsv") {
        let before = zoo.read(&edit["file"]);
        zoo.swap(&edit["file"], &edit["old"], &edit["new"]);
        let wanted = expected([&edit]);
        assert_eq!(run_only(&wanted), wanted, "after {}", edit["what"]);
        zoo.write(&edit["file"], before);
    }
}
