//! A listing as a tree, with the rows of each test folded into one line.

use std::io::{self, Write};

use testrig_model::ListedTest;
use testrig_model::text::{counted, one_line};

use super::style::{DIM, STRONG};

pub(super) fn write(listed: &[ListedTest], out: &mut dyn Write) -> io::Result<()> {
    let mut tests: Vec<&ListedTest> = listed.iter().collect();
    tests.sort_by_key(|test| (&test.project, &test.suite, &test.name, &test.id));
    for of_project in tests.chunk_by(|one, next| one.project == next.project) {
        match &of_project[0].project {
            Some(folder) => {
                writeln!(out, "{STRONG}{}/{STRONG:#}", one_line(folder))?;
                write_tests(of_project, 2, out)?;
            }
            None => write_tests(of_project, 0, out)?,
        }
    }
    Ok(())
}

fn write_tests(tests: &[&ListedTest], indent: usize, out: &mut dyn Write) -> io::Result<()> {
    let mut above: &[String] = &[];
    for rows in tests.chunk_by(|one, next| one.id == next.id) {
        let test = rows[0];
        // The groups that it shares with the test above have been written.
        let shared = above.iter().zip(&test.suite).take_while(|(one, other)| one == other).count();
        for (depth, name) in test.suite.iter().enumerate().skip(shared) {
            let margin = " ".repeat(indent + 2 * depth);
            writeln!(out, "{margin}{STRONG}{}{STRONG:#}", one_line(name))?;
        }
        above = &test.suite;
        let margin = " ".repeat(indent + 2 * above.len());
        let notes = one_line(&notes_on(rows));
        writeln!(out, "{margin}{}  {DIM}{notes}{DIM:#}", one_line(&test.name))?;
    }
    Ok(())
}

/// What follows a test's name. `rows` has an entry for each data row in each target framework.
fn notes_on(rows: &[&ListedTest]) -> String {
    let test = rows[0];
    let mut notes = Vec::new();
    let row_count = rows.iter().filter(|row| row.framework == test.framework).count();
    if row_count > 1 {
        notes.push(counted(row_count, "row"));
    }
    let mut frameworks: Vec<&str> =
        rows.iter().filter_map(|row| row.framework.as_deref()).collect();
    frameworks.sort_unstable();
    frameworks.dedup();
    if frameworks.len() > 1 {
        notes.push(frameworks.join(" "));
    }
    if !test.categories.is_empty() {
        notes.push(format!("[{}]", test.categories.join(", ")));
    }
    if let Some(place) = &test.location {
        notes.push(place.to_string());
    }
    notes.join("  ")
}
