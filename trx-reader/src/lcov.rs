//! LCOV's tracefile, as lcov, Istanbul, c8, coverage.py, coverlet, llvm-cov and others write it.
//!
//! A record runs from `SF` to `end_of_record`, and one that is left open is an error. Its totals
//! are ignored, and so are keys that are not known. Branches keep their identities, so those of
//! two reports merge exactly.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hasher};
use std::io::BufRead;

use testrig_model::text::clip;
use testrig_model::{Coverage, FileCoverage, LineCoverage, MethodCoverage};

use crate::input::Input;
use crate::record::{Branch, Record};
use crate::{Error, ErrorKind, numbers, paths};

const FORMAT: &str = "an LCOV tracefile";

/// Reads a whole tracefile.
///
/// # Errors
///
/// If it is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Coverage, Error> {
    Reader::new(source).map(|file| file.map(paths::normalised)).collect()
}

/// Reads a tracefile one record at a time, each with its path as written. A file may have several
/// records. Nothing follows an error.
pub struct Reader<R> {
    input: Input<R>,
    has_begun: bool,
    is_done: bool,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self { input: Input::new(source), has_begun: false, is_done: false }
    }

    fn advance(&mut self) -> Result<Option<FileCoverage>, ErrorKind> {
        let Some(path) = self.next_path()? else { return Ok(None) };
        let mut record = Record::default();
        let mut functions = Functions::default();
        loop {
            let line = self.input.next_line()?.ok_or(ErrorKind::Truncated)?;
            // The most common keys come first. `None` is a malformed line.
            let understood = if let Some(fields) = line.strip_prefix(b"DA:") {
                line_of(fields).map(|line| record.lines.push(line))
            } else if let Some(fields) = line.strip_prefix(b"BRDA:") {
                branch_of(fields).map(|branch| record.branches.push(branch))
            } else if line == b"end_of_record" {
                break;
            } else if line.starts_with(b"FN") {
                functions.add(&String::from_utf8_lossy(line))
            } else if line.starts_with(b"SF:") {
                let cause = format!("the record of {} has no `end_of_record`", clip(&path, 200));
                return Err(ErrorKind::Malformed(cause));
            } else {
                is_passed_over(line).then_some(())
            };
            if understood.is_none() {
                let cause = bad_line(line);
                // A bad line with nothing after it is where the writer stopped.
                let is_last = self.input.peek(1)?.is_empty();
                return Err(if is_last { ErrorKind::Truncated } else { cause });
            }
        }
        record.methods = functions.finish();
        Ok(Some(record.finish(path)))
    }

    /// Passes what lies between records, and returns the path of the next.
    fn next_path(&mut self) -> Result<Option<String>, ErrorKind> {
        while let Some(line) = self.input.next_line()? {
            if !self.has_begun && !line.starts_with(b"#") {
                if !starts_a_tracefile(line) {
                    let found = "it starts with neither `TN:` nor `SF:`".into();
                    return Err(ErrorKind::WrongFormat { expected: FORMAT, found });
                }
                self.has_begun = true;
            }
            // Tracefiles are often joined with `cat`, which keeps each one's byte-order mark.
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            if let Some(path) = line.strip_prefix(b"SF:").or_else(|| line.strip_prefix(b"KF:")) {
                return Ok(Some(String::from_utf8_lossy(path.trim_ascii()).into_owned()));
            }
            let is_stray = line.starts_with(b"DA:") || line.starts_with(b"BRDA:");
            if is_stray || !(is_passed_over(line) || line == b"EOF" || line == b"end_of_record") {
                return Err(bad_line(line));
            }
        }
        if self.has_begun { Ok(None) } else { Err(ErrorKind::Empty) }
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<FileCoverage, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_done {
            return None;
        }
        let file = self.advance();
        self.is_done = file.is_err();
        file.map_err(|cause| Error::new(cause, Some(self.input.line()))).transpose()
    }
}

pub(crate) fn starts_a_tracefile(line: &[u8]) -> bool {
    line.starts_with(b"TN:") || line.starts_with(b"SF:")
}

/// A comment, or a line with a key that says nothing of coverage.
fn is_passed_over(line: &[u8]) -> bool {
    let key_length = line.iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    line.starts_with(b"#") || (key_length > 0 && line.get(key_length) == Some(&b':'))
}

#[cold]
fn bad_line(line: &[u8]) -> ErrorKind {
    let line = String::from_utf8_lossy(line);
    ErrorKind::Malformed(format!("`{}` is not what LCOV has here", clip(&line, 80)))
}

/// `line,hits`, and perhaps a checksum.
#[inline]
fn line_of(fields: &[u8]) -> Option<LineCoverage> {
    let mut fields = fields.split(|byte| *byte == b',');
    let number = numbers::line_number(fields.next()?)?;
    let hits = numbers::count(fields.next()?)?;
    Some(LineCoverage::new(number, hits))
}

/// `line,block,branch,taken`, where `branch` may be text with commas.
fn branch_of(fields: &[u8]) -> Option<Branch> {
    let mut fields = fields.splitn(3, |byte| *byte == b',');
    let line = numbers::line_number(fields.next()?)?;
    let block = fields.next()?;
    let rest = fields.next()?;
    let comma = rest.iter().rposition(|byte| *byte == b',')?;
    let is_taken = match rest[comma + 1..].trim_ascii() {
        // The branch was never reached. Istanbul has also written `NaN` for that.
        b"-" | b"NaN" => false,
        hits => numbers::count(hits)? > 0,
    };
    Some(Branch { line, order: (order_of(block), order_of(&rest[..comma])), is_taken })
}

/// A number to sort a block or a branch by. Newer tools name branches in words, which are hashed.
fn order_of(name: &[u8]) -> u64 {
    let name = name.trim_ascii();
    numbers::digits(name).unwrap_or_else(|| {
        let mut hasher = DefaultHasher::new();
        hasher.write(name);
        hasher.finish()
    })
}

/// A record's functions. Their places and their hits are on separate lines, in either order.
#[derive(Default)]
struct Functions {
    /// From `FN`, still without hits.
    declared: Vec<MethodCoverage>,
    /// From `FNDA`: a name and its hits.
    calls: Vec<(String, u64)>,
    /// From `FNL` and `FNA`, by index. A function's aliases are one function.
    indexed: HashMap<u64, MethodCoverage>,
}

impl Functions {
    /// `None` if the line is malformed.
    fn add(&mut self, line: &str) -> Option<()> {
        let (key, fields) = line.split_once(':')?;
        if !matches!(key, "FN" | "FNDA" | "FNL" | "FNA") {
            return Some(());
        }
        let (first, rest) = fields.split_once(',')?;
        match key {
            "FN" => {
                // Newer tools put the function's last line before its name.
                let name = match rest.split_once(',') {
                    Some((last, name)) if numbers::digits(last.as_bytes()).is_some() => name,
                    _ => rest,
                };
                let line = numbers::line_number(first)?;
                self.declared.push(MethodCoverage::new(name.trim(), line, 0));
            }
            "FNDA" => self.calls.push((rest.trim().to_owned(), numbers::count(first)?)),
            "FNL" => {
                let function = self.indexed.entry(numbers::count(first)?).or_default();
                function.line = numbers::line_number(rest.split(',').next()?)?;
            }
            _ => {
                let (hits, name) = rest.split_once(',')?;
                let function = self.indexed.entry(numbers::count(first)?).or_default();
                function.hits = function.hits.saturating_add(numbers::count(hits)?);
                if function.name.is_empty() {
                    name.trim().clone_into(&mut function.name);
                }
            }
        }
        Some(())
    }

    fn finish(mut self) -> Vec<MethodCoverage> {
        // Two functions may share a name, as constructors do. Their hits come in the same order.
        let mut hits_by_name: HashMap<&str, VecDeque<u64>> = HashMap::new();
        for (name, hits) in &self.calls {
            hits_by_name.entry(name).or_default().push_back(*hits);
        }
        for function in &mut self.declared {
            let hits = hits_by_name.get_mut(function.name.as_str()).and_then(VecDeque::pop_front);
            function.hits = hits.unwrap_or(0);
        }
        let mut indexed: Vec<_> = self.indexed.into_iter().collect();
        indexed.sort_by_key(|(index, _)| *index);
        self.declared.extend(indexed.into_iter().map(|(_, function)| function));
        self.declared
    }
}
