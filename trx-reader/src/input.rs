//! A report's bytes as UTF-8, read a buffer at a time, with the number of the current line.
//!
//! `encoding_rs_io` decodes: by the byte-order mark, else as an XML declaration says, else as UTF-8.

use std::io::{self, BufRead, Chain, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use quick_xml::events::Event;

use crate::ErrorKind;
use crate::limits::MAX_TAG_BYTES;

const CHUNK_BYTES: usize = 64 << 10;
const DECLARATION_BYTES: u64 = 256;

type Decoder<R> = DecodeReaderBytes<Chain<Cursor<Vec<u8>>, R>, Vec<u8>>;

pub(crate) struct Input<R> {
    /// The source, until the first read hands it to the decoder.
    unread: Option<R>,
    /// `None` before the first read, and after the last.
    decoder: Option<Decoder<R>>,
    /// What is still to be used lies from `position` to `end`.
    buffer: Vec<u8>,
    position: usize,
    end: usize,
    /// The line ends in what has left the buffer.
    lines_before: usize,
    /// How much more the current tag may take.
    allowance: usize,
}

impl<R: BufRead> Input<R> {
    pub(crate) fn new(source: R) -> Self {
        Self {
            unread: Some(source),
            decoder: None,
            buffer: Vec::new(),
            position: 0,
            end: 0,
            lines_before: 0,
            allowance: MAX_TAG_BYTES,
        }
    }

    pub(crate) fn line(&self) -> u32 {
        u32::try_from(1 + self.lines_before + self.lines_passed()).unwrap_or(u32::MAX)
    }

    /// What comes next: at least `length` bytes, unless the file ends first.
    #[inline]
    pub(crate) fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.end - self.position < length && self.refill()? {}
        Ok(self.ahead())
    }

    /// What comes next, as far as it has been read.
    #[inline]
    pub(crate) fn ahead(&self) -> &[u8] {
        &self.buffer[self.position..self.end]
    }

    /// Passes `length` bytes that have been peeked at, and returns them.
    #[inline]
    pub(crate) fn advance(&mut self, length: usize) -> &[u8] {
        let start = self.position;
        self.position += length;
        &self.buffer[start..self.position]
    }

    /// Passes white space, and returns the byte after it.
    #[inline]
    pub(crate) fn skip_space(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.peek(1)?.first() {
                Some(byte) if byte.is_ascii_whitespace() => self.position += 1,
                other => return Ok(other.copied()),
            }
        }
    }

    /// The next line that is not blank, without the white space around it.
    ///
    /// Its line end is not passed yet, so that [`line`](Self::line) still gives its number.
    #[inline]
    pub(crate) fn next_line(&mut self) -> Result<Option<&[u8]>, ErrorKind> {
        if self.skip_space()?.is_none() {
            return Ok(None);
        }
        let mut searched = 0;
        let length = loop {
            let ahead = self.peek(searched + 1)?;
            match memchr::memchr2(b'\n', b'\r', &ahead[searched..]) {
                Some(offset) => break searched + offset,
                None if ahead.len() == searched => break searched,
                None if ahead.len() > MAX_TAG_BYTES => return Err(ErrorKind::TooLong),
                None => searched = ahead.len(),
            }
        };
        Ok(Some(self.advance(length).trim_ascii_end()))
    }

    /// The usual step in XML: passes indentation, and says whether a start or end tag is next.
    #[inline]
    pub(crate) fn pass_to_near_tag(&mut self) -> bool {
        let ahead = self.ahead();
        let indentation = ahead.iter().take_while(|byte| **byte <= b' ').count();
        let is_tag =
            matches!(ahead[indentation..], [b'<', next, ..] if !matches!(next, b'!' | b'?'));
        self.position += indentation;
        is_tag
    }

    /// quick-xml holds a whole tag in memory, so it may read only so much before this is called
    /// again.
    pub(crate) fn start_tag(&mut self) {
        self.allowance = MAX_TAG_BYTES;
    }

    pub(crate) fn tag_is_too_long(&self) -> bool {
        self.allowance == 0
    }

    fn lines_passed(&self) -> usize {
        memchr::memchr_iter(b'\n', &self.buffer[..self.position]).count()
    }

    /// Reads more, and says whether there may be more still.
    #[inline(never)]
    fn refill(&mut self) -> io::Result<bool> {
        if let Some(source) = self.unread.take() {
            self.decoder = Some(decoder(source)?);
        }
        if self.position > 0 {
            self.lines_before += self.lines_passed();
            self.buffer.copy_within(self.position..self.end, 0);
            self.end -= self.position;
            self.position = 0;
        }
        let Some(decoder) = &mut self.decoder else { return Ok(false) };
        if self.buffer.len() < self.end + CHUNK_BYTES {
            self.buffer.resize(self.end + CHUNK_BYTES, 0);
        }
        match decoder.read(&mut self.buffer[self.end..]) {
            Ok(0) => self.decoder = None,
            Ok(length) => self.end += length,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(self.decoder.is_some())
    }
}

fn decoder<R: Read>(mut source: R) -> io::Result<Decoder<R>> {
    let mut start = Vec::new();
    source.by_ref().take(DECLARATION_BYTES).read_to_end(&mut start)?;
    DecodeReaderBytesBuilder::new()
        .encoding(Some(declared_encoding(&start).unwrap_or(UTF_8)))
        .bom_override(true)
        .strip_bom(true)
        .build_with_buffer(Cursor::new(start).chain(source), vec![0; CHUNK_BYTES])
}

fn declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(start).read_event() else {
        return None;
    };
    let label = declaration.encoding()?.ok()?;
    // .NET declares UTF-16 in files that it saves as UTF-8. One that reads as ASCII is not UTF-16.
    Some(Encoding::for_label(label.as_bytes())?.output_encoding())
}

impl<R: BufRead> Read for Input<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl<R: BufRead> BufRead for Input<R> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.tag_is_too_long() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.peek(1)
    }

    #[inline]
    fn consume(&mut self, length: usize) {
        self.position += length;
        self.allowance = self.allowance.saturating_sub(length);
    }
}
