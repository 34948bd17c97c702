//! Checks that the reports of a sharded run are all there, each once.
//!
//! testrig marks each report that a shard writes with its index and the count. Without this check,
//! a shard that crashed before it wrote a report would leave a passing merge.

use std::collections::BTreeMap;

use testrig_model::{Problem, ProblemKind, Shard};

use super::Hints;
use super::survey::Report;
use crate::Format;

const MAX_NAMED: usize = 20;

/// One report of a shard.
struct Part<'a> {
    shard: &'a Shard,
    format: Format,
    name: String,
}

pub(super) fn check(reports: &[&Report], hints: &Hints) -> Vec<Problem> {
    // Runs that started in different folders of a repository are sharded on their own.
    let mut by_root: BTreeMap<&str, Vec<Part<'_>>> = BTreeMap::new();
    for report in reports {
        let Some(outline) = report.outline() else { continue };
        let Some(shard) = &outline.mark.shard else { continue };
        let root = outline.mark.root.as_deref().filter(|root| !crate::paths::is_absolute(root));
        let part = Part { shard, format: outline.format, name: report.name() };
        by_root.entry(root.unwrap_or(".")).or_default().push(part);
    }
    // Only JSON records its root, so other formats leave it open which run they are from.
    if by_root.values().flatten().any(|part| part.format != Format::Json) {
        return check_run(&by_root.into_values().flatten().collect::<Vec<_>>(), hints);
    }
    by_root.values().flat_map(|parts| check_run(parts, hints)).collect()
}

fn check_run(parts: &[Part<'_>], hints: &Hints) -> Vec<Problem> {
    let Some(first) = parts.first() else { return Vec::new() };
    let count = first.shard.count();
    if let Some(other) = parts.iter().find(|part| !part.shard.fits(first.shard)) {
        let message = format!(
            "shard {} in {} and shard {} in {} divide the suite differently",
            other.shard, other.name, first.shard, first.name
        );
        return vec![problem(message, hints.mismatched_shards)];
    }

    // A shard may have been written in several formats, but only once in each.
    let mut names: BTreeMap<u32, BTreeMap<Format, Vec<&str>>> = BTreeMap::new();
    for part in parts {
        let formats = names.entry(part.shard.index()).or_default();
        formats.entry(part.format).or_default().push(&part.name);
    }
    let mut problems = Vec::new();
    for (index, formats) in &names {
        if let Some(files) = formats.values().find(|files| files.len() > 1) {
            let files = files.join(" and ");
            let message = format!("shard {index}/{count} is repeated: it is in {files}");
            problems.push(problem(message, "name one report of each shard"));
        }
    }
    let missing = (1..=count).filter(|index| !names.contains_key(index));
    let mut missing: Vec<String> = missing.map(|index| format!("{index}/{count}")).collect();
    if missing.len() > MAX_NAMED {
        missing.truncate(MAX_NAMED);
        missing.push("…".into());
    }
    if !missing.is_empty() {
        let message = format!("no report is from shard {}", missing.join(", "));
        let hint = "check that every shard ran, and that its report was collected";
        problems.push(problem(message, hint));
    }
    problems
}

fn problem(message: String, hint: &str) -> Problem {
    Problem::new(ProblemKind::Unreadable, message).with_hint(hint)
}
