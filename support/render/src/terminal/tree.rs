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
        let shared = above.iter().zip(&test.suite).take_while(|(one, other)| one == other).count();
        for (depth, name) in test.suite.iter().enumerate().skip(shared) {
            writeln!(out, "{:1$}{STRONG}{2}{STRONG:#}", "", indent + 2 * depth, one_line(name))?;
        }
        above = &test.suite;
        let own = rows.iter().filter(|row| row.framework == test.framework).count();
        let mut frameworks: Vec<&str> =
            rows.iter().filter_map(|row| row.framework.as_deref()).collect();
        frameworks.sort_unstable();
        frameworks.dedup();
        let notes = [
            (own > 1).then(|| counted(own, "row")),
            (frameworks.len() > 1).then(|| frameworks.join(" ")),
            (!test.categories.is_empty()).then(|| format!("[{}]", test.categories.join(", "))),
            test.location.as_ref().map(ToString::to_string),
        ];
        let notes = one_line(&notes.into_iter().flatten().collect::<Vec<_>>().join("  "));
        writeln!(
            out,
            "{:1$}{2}  {DIM}{notes}{DIM:#}",
            "",
            indent + 2 * above.len(),
            one_line(&test.name)
        )?;
    }
    Ok(())
}
