//! Looks at the start of each file that was found, to tell what it holds before any is read.
//!
//! The result is a [`Report`]: readable, in a format that no reader knows, broken, or no report at
//! all. A file that was named must be a report. One that lay in a folder may be something else.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use testrig_model::Problem;

use super::Kind;
use super::find::{self, Origin};
use super::unread::{self, Unread};
use crate::detect::{self, Start};
use crate::json::own;
use crate::mark::Mark;
use crate::{Error, ErrorKind, Format, ctrf};

const BUFFER_BYTES: usize = 64 << 10;

pub(super) type Stream = Box<dyn BufRead + Send>;

/// One file that was named or found.
pub(super) struct Report {
    /// As it was named or found.
    pub(super) path: PathBuf,
    /// Without links, where there is such a path.
    pub(super) real_path: PathBuf,
    pub(super) origin: Origin,
    /// The positions of the inputs that gave it.
    pub(super) inputs: Vec<usize>,
    pub(super) content: Content,
    /// `None` for a pipe or standard input.
    pub(super) size: Option<u64>,
    bytes: Bytes,
    digest: OnceLock<Option<String>>,
}

pub(super) enum Content {
    Readable(Box<Outline>),
    /// A report in a format that no reader knows.
    Unread(Unread),
    /// Something else that lay in a folder.
    Other {
        is_xml: bool,
    },
    Broken(Box<Problem>),
}

/// What is known of a readable report before it is read.
pub(super) struct Outline {
    pub(super) format: Format,
    pub(super) has_tests: bool,
    pub(super) has_coverage: bool,
    pub(super) mark: Mark,
}

/// Where its bytes come from when it is read.
enum Bytes {
    File,
    /// A stream can be read once, and holds one kind of report.
    Stream(Mutex<Option<Stream>>),
    /// Except testrig's JSON, which is therefore kept.
    Kept(Arc<[u8]>),
}

impl Report {
    pub(super) fn survey(path: PathBuf, real_path: PathBuf, origin: Origin) -> Self {
        // If there is no metadata, opening the file fails too, and that is reported.
        let metadata = if path == Path::new(find::STDIN) { None } else { path.metadata().ok() };
        let mut report = Self {
            size: metadata.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()),
            path,
            real_path,
            origin,
            inputs: Vec::new(),
            content: Content::Other { is_xml: false },
            bytes: Bytes::File,
            digest: OnceLock::new(),
        };
        report.content = match report.look() {
            Ok(content) => content,
            Err(error) if report.is_no_report(&error) => Content::Other { is_xml: false },
            Err(error) => Content::Broken(Box::new(report.problem(error))),
        };
        report
    }

    fn look(&mut self) -> Result<Content, Error> {
        let mut source = self.open()?;
        let mut head = Vec::new();
        let (format, mark) = match detect::look(&mut source, &mut head)? {
            Start::Report(format, mark) => (format, mark),
            Start::OtherXml { root, .. } if self.origin == Origin::Folder && !self.is_trx() => {
                let is_xml = find::has_extension(&self.path, &["xml"]);
                return Ok(match unread::of_xml(&root).filter(|_| is_xml) {
                    Some(unread) => Content::Unread(unread),
                    None => Content::Other { is_xml },
                });
            }
            Start::OtherText if self.origin == Origin::Folder => {
                let unread = unread::of_text(&self.path, &head);
                return unread.map(Content::Unread).ok_or_else(|| Start::OtherText.into_error());
            }
            other => return Err(other.into_error()),
        };
        // A stream cannot be opened again, so what has been read of it is kept.
        if self.size.is_none() && format == Format::Json {
            source.read_to_end(&mut head)?;
            self.bytes = Bytes::Kept(head.as_slice().into());
        } else if self.size.is_none() {
            let whole = Cursor::new(head.clone()).chain(source);
            self.bytes = Bytes::Stream(Mutex::new(Some(Box::new(whole))));
        }
        match self.outline_as(format, mark) {
            Ok(outline) => Ok(Content::Readable(Box::new(outline))),
            Err(error) if self.is_no_report(&error) => {
                unread::of_json(&head).map(Content::Unread).ok_or(error)
            }
            Err(error) => Err(error),
        }
    }

    /// JSON must be read further to tell whose it is, and testrig's to its end for what it holds.
    fn outline_as(&self, format: Format, mark: Mark) -> Result<Outline, Error> {
        if format == Format::Json {
            let own::Outline { has_tests, has_coverage, mark } = own::outline(self.open()?)?;
            return Ok(Outline { format, has_tests, has_coverage, mark });
        }
        // Other programs' JSON has `results` too, which reading the first test shows.
        if format == Format::Ctrf && self.size.is_some() {
            ctrf::Reader::new(self.open()?).next().transpose()?;
        }
        let has_tests = format.holds_tests();
        Ok(Outline { format, has_tests, has_coverage: !has_tests, mark })
    }

    /// Whether the error only shows that a file in a folder is something else.
    fn is_no_report(&self, error: &Error) -> bool {
        if self.origin != Origin::Folder {
            return false;
        }
        let is_foreign = matches!(error.kind(), ErrorKind::WrongFormat { .. });
        if find::has_report_extension(&self.path) {
            return is_foreign && find::has_extension(&self.path, &["json", "info"]);
        }
        // Any file may have the other extensions. Only a name such as `cover.out` promises more.
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_named_for_coverage = (name.starts_with("cover") || name.starts_with("lcov"))
            && find::has_extension(&self.path, &["out", "txt", "dat", "cov"]);
        is_foreign || !is_named_for_coverage
    }

    fn is_trx(&self) -> bool {
        find::has_extension(&self.path, &["trx"])
    }

    pub(super) fn open(&self) -> io::Result<Stream> {
        Ok(match &self.bytes {
            Bytes::File if self.path == Path::new(find::STDIN) => {
                Box::new(BufReader::with_capacity(BUFFER_BYTES, io::stdin()))
            }
            Bytes::File => Box::new(BufReader::new(File::open(&self.path)?)),
            Bytes::Kept(bytes) => Box::new(Cursor::new(Arc::clone(bytes))),
            Bytes::Stream(stream) => {
                let stream = stream.lock().unwrap_or_else(PoisonError::into_inner).take();
                stream.ok_or_else(|| io::Error::other("a stream can be read only once"))?
            }
        })
    }

    pub(super) fn outline(&self) -> Option<&Outline> {
        match &self.content {
            Content::Readable(outline) => Some(outline),
            _ => None,
        }
    }

    pub(super) fn holds(&self, kind: Kind) -> bool {
        self.outline().is_some_and(|outline| match kind {
            Kind::Tests => outline.has_tests,
            Kind::Coverage => outline.has_coverage,
        })
    }

    /// A hash of its bytes. `None` for a stream, or if it cannot be read, which reading it reports.
    pub(super) fn digest(&self) -> Option<&str> {
        let hash = || {
            self.size?;
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(File::open(&self.path).ok()?).ok()?;
            Some(hasher.finalize().to_hex()[..32].to_owned())
        };
        self.digest.get_or_init(hash).as_deref()
    }

    /// What messages call it.
    pub(super) fn name(&self) -> String {
        if self.path == Path::new(find::STDIN) {
            return "standard input".to_owned();
        }
        testrig_files::slashed(&self.path)
    }

    pub(super) fn problem(&self, error: Error) -> Problem {
        error.in_file(self.name()).into()
    }
}
