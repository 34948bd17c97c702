//! Whether the reports of a sharded run are all there, each once.

use std::path::Path;

use testrig_files as files;
use testrig_model::{Problem, ProblemKind, Shard};

/// What comes before a shard's JSON, near the start of an XML report and of a JSON one.
const MARKS: [&str; 2] = ["<!-- testrig shard ", "\"shard\":"];
const HEAD_BYTES: usize = 512;

/// The shard whose report starts with these bytes.
pub(super) fn marked_in(bytes: &[u8]) -> Option<Shard> {
    let head = files::decode(&bytes[..bytes.len().min(HEAD_BYTES)]);
    let (_, rest) = MARKS.iter().find_map(|mark| head.split_once(mark))?;
    let shard: Shard = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
    Shard::new(shard.index(), shard.count()).and(Some(shard))
}

pub(super) fn check(found: &[(Shard, &Path)]) -> Vec<Problem> {
    let Some((first, first_file)) = found.first() else { return Vec::new() };
    let problem = |message: String, hint: &str| {
        Problem::new(ProblemKind::Unreadable, message).with_hint(hint)
    };
    if let Some((other, file)) = found.iter().find(|(shard, _)| !shard.fits(first)) {
        let message = format!(
            "shard {other} in {} and shard {first} in {} divide the suite differently",
            file.display(),
            first_file.display()
        );
        return vec![problem(message, "give every shard the same count and the same --balance-by")];
    }
    let (mut problems, mut missing) = (Vec::new(), Vec::new());
    for index in 1..=first.count() {
        let own = found.iter().filter(|(shard, _)| shard.index() == index);
        let files: Vec<String> = own.map(|(_, file)| file.display().to_string()).collect();
        missing.extend(files.is_empty().then(|| format!("{index}/{}", first.count())));
        if files.len() > 1 {
            let message = format!(
                "shard {index}/{} is repeated: it is in {}",
                first.count(),
                files.join(" and ")
            );
            problems.push(problem(message, "name one report of each shard"));
        }
    }
    if !missing.is_empty() {
        let more = if missing.len() > 20 { ", …" } else { "" };
        let message = format!(
            "no report is from shard {}{more}",
            missing[..missing.len().min(20)].join(", ")
        );
        problems.push(problem(
            message,
            "check that every shard ran, and that its report was collected",
        ));
    }
    problems
}
