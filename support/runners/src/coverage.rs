//! Reads the reports of coverage that a launch left in its scratch folder.

use std::path::{Path, PathBuf};

use testrig_files as files;
use testrig_model::{Event, Problem, ProblemKind};
use trx_reader::files::Reports;

use crate::results::Results;
use crate::tools::node;

/// Passes on the coverage of the project's own files. Says whether there was any report.
pub(crate) fn read(folder: &Path, results: &mut Results<'_>) -> bool {
    let reports = files::list(folder)
        .into_iter()
        .filter(|path| matches!(files::extension(path), "info" | "out"));
    // A runner that has measured nothing writes an empty file.
    let has_content = |path: &PathBuf| {
        path.metadata().is_ok_and(|metadata| metadata.len() > "mode: atomic\n".len() as u64)
    };
    let reports: Vec<PathBuf> = reports.map(|path| folder.join(path)).filter(has_content).collect();
    if reports.is_empty() {
        return false;
    }
    let project = results.project;
    let coverage =
        Reports::find(&reports).read_coverage(project, &mut |event: Event| results.event(event));
    // Node 22 and earlier measure the tests themselves, which would raise the figure.
    let may_hold_tests = folder.join(node::COVERAGE_REPORT).exists();
    for mut file in coverage {
        // Collectors also measure our own scripts, and those of the runner.
        let Some(path) = files::relative(project, &file.path) else { continue };
        if path.contains("node_modules/") || (may_hold_tests && node::is_test_file(&path)) {
            continue;
        }
        file.path = path;
        results.event(Event::FileCovered(file));
    }
    true
}

/// The problem of a collector that is not installed.
pub(crate) fn missing_collector(name: &str, install: &str) -> Problem {
    Problem::new(ProblemKind::Setup, format!("coverage needs {name}, which is not installed"))
        .with_hint(format!("install it with `{install}`"))
}
