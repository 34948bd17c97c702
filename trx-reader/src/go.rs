//! Go's coverage profile, as `go test -coverprofile` writes it.
//!
//! A block covers every line that it spans, and a line is covered if any block on it ran. Go's own
//! percentage counts statements, and so differs. A path starts with the name of its module.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use testrig_model::text::clip;
use testrig_model::{Coverage, FileCoverage, LineCoverage};

use crate::input::Input;
use crate::record::{Record, SpanLimit};
use crate::{Error, ErrorKind, numbers, paths};

const FORMAT: &str = "a Go coverage profile";

/// Reads a whole profile.
///
/// # Errors
///
/// If it is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    Ok(read_files(source)?.into_iter().map(paths::normalised).collect())
}

pub(crate) fn read_files(source: impl BufRead) -> Result<Vec<FileCoverage>, Error> {
    // Under `-coverpkg` each package's tests list every block again, so repeats add up at once.
    let mut files: BTreeMap<String, HashMap<(Position, Position), u64>> = BTreeMap::new();
    for block in Reader::new(source) {
        let block = block?;
        let blocks = files.entry(block.file).or_default();
        if block.statements > 0 {
            let hits = blocks.entry((block.start, block.end)).or_default();
            *hits = hits.saturating_add(block.hits);
        }
    }
    let mut covered = Vec::new();
    let mut limit = SpanLimit::new();
    for (path, blocks) in files {
        let mut record = Record::default();
        let mut blocks = Vec::from_iter(blocks);
        blocks.sort_unstable();
        for (((first, _), (last, _)), hits) in blocks {
            limit.check(first, last).map_err(|cause| Error::new(cause, None))?;
            record.lines.extend((first..=last).map(|number| LineCoverage::new(number, hits)));
        }
        covered.push(record.finish(path));
    }
    Ok(covered)
}

/// A line and a column, both from 1.
pub type Position = (u32, u32);

/// A run of statements. Blocks may overlap, repeat and come in any order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Its file, as written.
    pub file: String,
    /// Where it starts.
    pub start: Position,
    /// Where it ends.
    pub end: Position,
    /// How many statements it has.
    pub statements: u64,
    /// How often it ran; in the mode `set`, whether it did.
    pub hits: u64,
}

/// Reads a profile one block at a time, in constant memory. Nothing follows an error.
pub struct Reader<R> {
    input: Input<R>,
    has_mode: bool,
    is_done: bool,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self { input: Input::new(source), has_mode: false, is_done: false }
    }

    fn advance(&mut self) -> Result<Option<Block>, ErrorKind> {
        while let Some(line) = self.input.next_line()? {
            // Profiles that were joined with `cat` repeat their first line.
            if is_mode(line) {
                self.has_mode = true;
                continue;
            }
            if !self.has_mode {
                let found = "it does not start with `mode:`".into();
                return Err(ErrorKind::WrongFormat { expected: FORMAT, found });
            }
            let line = String::from_utf8_lossy(line);
            if let Some(block) = block_of(&line) {
                return Ok(Some(block));
            }
            let cause = format!(
                "`{}` is not FILE:LINE.COLUMN,LINE.COLUMN STATEMENTS HITS",
                clip(&line, 200)
            );
            let is_last = self.input.peek(1)?.is_empty();
            return Err(if is_last { ErrorKind::Truncated } else { ErrorKind::Malformed(cause) });
        }
        if self.has_mode { Ok(None) } else { Err(ErrorKind::Empty) }
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Block, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let block = self.advance();
        self.is_done = block.is_err();
        block.map_err(|cause| Error::new(cause, Some(self.input.line()))).transpose()
    }
}

pub(crate) fn is_mode(line: &[u8]) -> bool {
    let mode = line.strip_prefix(b"mode:").map(<[u8]>::trim_ascii);
    matches!(mode, Some(b"set" | b"count" | b"atomic"))
}

fn block_of(line: &str) -> Option<Block> {
    let (file, rest) = line.rsplit_once(':')?;
    let mut fields = rest.split_ascii_whitespace();
    let (start, end) = fields.next()?.split_once(',')?;
    let block = Block {
        file: file.to_owned(),
        start: position_of(start)?,
        end: position_of(end)?,
        statements: numbers::count(fields.next()?)?,
        hits: numbers::count(fields.next()?)?,
    };
    (fields.next().is_none() && block.start.0 <= block.end.0).then_some(block)
}

fn position_of(text: &str) -> Option<Position> {
    let (line, column) = text.split_once('.')?;
    Some((numbers::line_number(line)?, numbers::line_number(column)?))
}
