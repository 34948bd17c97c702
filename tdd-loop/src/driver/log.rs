//! Reads the ends of a cycle's log, which may be gigabytes long.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use testrig_process::Lines;

/// How much of each end is read.
const END_BYTES: u64 = 2 << 20;
/// How many lines of each end decide the signature. Cutting by lines and not by bytes keeps the
/// cut in the same place when a timing gains a digit.
const SIGNED_LINES: usize = 10_000;

#[derive(PartialEq)]
enum End {
    First,
    Last,
}
/// The last `count` lines; fewer if they do not fit in 2 MiB.
pub(super) fn tail(log: &Path, count: usize) -> Vec<String> {
    let mut last = VecDeque::new();
    // Without a log there is nothing to show, and the cycle's problems say why.
    let _ = read_end(log, End::Last, |line| {
        last.push_back(line.to_owned());
        last.drain(..last.len().saturating_sub(count));
    });
    last.into()
}

/// The first and the last lines, which is all of them unless there are very many.
pub(super) fn both_ends(log: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    let mut count = 0;
    let is_whole = read_end(log, End::First, |line| {
        count += 1;
        if count <= 2 * SIGNED_LINES {
            lines.push(line.to_owned());
        }
    });
    // Only a red run's log is read. If it cannot be, its failures look alike, and the loop stops
    // early.
    if !is_whole.unwrap_or(true) || count > 2 * SIGNED_LINES {
        lines.truncate(SIGNED_LINES);
        lines.extend(tail(log, SIGNED_LINES));
    }
    lines
}

/// Says whether the end that it read is the whole log.
fn read_end(log: &Path, end: End, mut on_line: impl FnMut(&str)) -> io::Result<bool> {
    let mut file = File::open(log)?;
    let length = file.metadata()?.len();
    if end == End::Last {
        file.seek(SeekFrom::Start(length.saturating_sub(END_BYTES)))?;
    }
    let mut bytes = Vec::new();
    file.take(END_BYTES).read_to_end(&mut bytes)?;
    let mut lines = Lines::default();
    lines.push(&bytes, &mut on_line);
    lines.finish(on_line);
    Ok(length <= END_BYTES)
}
