//! Projects with known answers, which are kept in `tests/fixtures`.
//!
//! Each has tables of what is expected, as tab-separated values under a line of headings.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::project::Project;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures");

/// One line of a table, by its headings.
pub(crate) type Row = HashMap<String, String>;

impl Project {
    /// Copies a folder of `tests/fixtures` into the project, so that no build writes to the checkout.
    pub(crate) fn copy_fixture(&self, name: &str) {
        let fixture = Path::new(FIXTURES).join(name);
        let mut folders = vec![fixture.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    folders.push(path);
                } else {
                    let file = path.strip_prefix(&fixture).unwrap().to_str().unwrap();
                    self.write(file, fs::read(&path).unwrap());
                }
            }
        }
    }

    pub(crate) fn table(&self, file: &str) -> Vec<Row> {
        let text = self.read(file);
        let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
        let headings = lines.next().unwrap();
        let rows: Vec<Row> = lines.map(|cells| headings.clone().zip(cells).collect()).collect();
        assert!(!rows.is_empty(), "{file} has no rows");
        rows
    }
}

#[test]
fn what_par_refuses_is_refused_near_the_same_line() {
    let project = Project::new(&[]);
    project.copy_fixture("par-rejects");
    for row in project.table("expected.tsv") {
        let answer = project.testrig(&["par", "check", "--format=json", "--package", &row["name"]]);
        let document = answer.exits(3).json();
        let line: u64 = row["line"].parse().unwrap();
        let is_near = document["problems"].as_array().unwrap().iter().any(|problem| {
            let place = &problem["location"];
            place["file"].as_str().is_some_and(|file| file.ends_with(&row["file"]))
                && place["line"].as_u64().is_some_and(|own| own.abs_diff(line) <= 3)
        });
        assert!(is_near, "{row:?}: {document}");
    }
}
