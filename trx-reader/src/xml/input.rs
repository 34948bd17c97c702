//! Turns a file in any encoding into UTF-8, and knows the current line.

use std::io::{self, BufRead, Read};

use encoding_rs::{Decoder, Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::limits::MAX_TAG_BYTES;

const CHUNK_BYTES: usize = 64 * 1024;
/// Enough to hold an XML declaration.
const SNIFF_BYTES: usize = 256;

enum Decoding {
    Undecided,
    /// UTF-8 wherever the bytes are valid UTF-8, and this one-byte encoding elsewhere.
    /// Declarations are often wrong, and other text is almost never valid UTF-8 by chance.
    Utf8Or(&'static Encoding),
    Other(Decoder),
}

pub(crate) struct Input<R> {
    source: R,
    decoding: Decoding,
    /// Bytes that have been read but not decoded, such as half a character.
    raw: Vec<u8>,
    text: Vec<u8>,
    position: usize,
    lines_before: usize,
    /// How much more the current tag may take.
    allowance: usize,
    ended: bool,
}

impl<R: BufRead> Input<R> {
    pub(crate) fn new(source: R) -> Self {
        Self {
            source,
            decoding: Decoding::Undecided,
            raw: Vec::new(),
            text: Vec::new(),
            position: 0,
            lines_before: 0,
            allowance: MAX_TAG_BYTES,
            ended: false,
        }
    }

    pub(crate) fn line(&self) -> u32 {
        u32::try_from(1 + self.lines_before + self.lines_passed()).unwrap_or(u32::MAX)
    }

    /// What comes next: at least `length` bytes, unless the file ends first.
    #[inline]
    pub(crate) fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        while self.text.len() - self.position < length && !self.ended {
            self.refill()?;
        }
        Ok(&self.text[self.position..])
    }

    /// What comes next, as far as it has been read.
    #[inline]
    pub(crate) fn ahead(&self) -> &[u8] {
        &self.text[self.position..]
    }

    /// The usual step: passes indentation, and says whether a start or end tag is next.
    #[inline]
    pub(crate) fn pass_to_near_tag(&mut self) -> bool {
        while self.text.get(self.position).is_some_and(|byte| *byte <= b' ') {
            self.position += 1;
        }
        matches!(self.ahead(), [b'<', next, ..] if !matches!(next, b'!' | b'?'))
    }

    pub(crate) fn start_tag(&mut self) {
        self.allowance = MAX_TAG_BYTES;
    }

    pub(crate) fn tag_is_too_long(&self) -> bool {
        self.allowance == 0
    }

    fn lines_passed(&self) -> usize {
        memchr::memchr_iter(b'\n', &self.text[..self.position]).count()
    }

    #[inline(never)]
    fn refill(&mut self) -> io::Result<()> {
        self.lines_before += self.lines_passed();
        self.text.drain(..self.position);
        self.position = 0;

        let chunk = match self.source.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            chunk => chunk?,
        };
        let length = chunk.len().min(CHUNK_BYTES);
        // Valid UTF-8 needs no decoding, and so no second copy.
        let valid = match self.decoding {
            Decoding::Utf8Or(_) if self.raw.is_empty() => {
                Encoding::utf8_valid_up_to(&chunk[..length])
            }
            _ => 0,
        };
        self.text.extend_from_slice(&chunk[..valid]);
        self.raw.extend_from_slice(&chunk[valid..length]);
        self.source.consume(length);
        self.ended = length == 0;
        self.decode();
        Ok(())
    }

    fn decode(&mut self) {
        if matches!(self.decoding, Decoding::Undecided) {
            if self.raw.len() < SNIFF_BYTES && !self.ended {
                return;
            }
            let (decoding, mark_length) = sniff(&self.raw);
            self.decoding = decoding;
            self.raw.drain(..mark_length);
        }
        let used = match &mut self.decoding {
            Decoding::Undecided => 0,
            Decoding::Utf8Or(fallback) => repair(&self.raw, fallback, self.ended, &mut self.text),
            Decoding::Other(decoder) => {
                let start = self.text.len();
                let room = decoder.max_utf8_buffer_length(self.raw.len()).unwrap_or(0);
                self.text.resize(start + room, 0);
                let (_, used, written, _) =
                    decoder.decode_to_utf8(&self.raw, &mut self.text[start..], self.ended);
                self.text.truncate(start + written);
                used
            }
        };
        self.raw.drain(..used);
    }
}

/// All of `source` as UTF-8.
pub(crate) fn decode(source: impl BufRead) -> io::Result<Vec<u8>> {
    let mut input = Input::new(source);
    input.peek(usize::MAX)?;
    Ok(input.text)
}

/// The decoding, and the length of the byte-order mark.
fn sniff(start: &[u8]) -> (Decoding, usize) {
    let (encoding, mark_length) = Encoding::for_bom(start).unwrap_or_else(|| match start {
        [1..=255, 0, 1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, 0, 1..=255, ..] => (UTF_16BE, 0),
        // A declaration that can be read as ASCII is wrong if it names UTF-16.
        _ => (declared(start).filter(|it| it.is_ascii_compatible()).unwrap_or(WINDOWS_1252), 0),
    });
    let decoding = match encoding {
        _ if encoding == encoding_rs::UTF_8 => Decoding::Utf8Or(WINDOWS_1252),
        _ if encoding.is_single_byte() => Decoding::Utf8Or(encoding),
        _ => Decoding::Other(encoding.new_decoder_without_bom_handling()),
    };
    (decoding, mark_length)
}

fn declared(start: &[u8]) -> Option<&'static Encoding> {
    let declaration = start.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = &declaration[..memchr::memchr(b'>', declaration)?];
    let value = &declaration[memchr::memmem::find(declaration, b"encoding")?..];
    Encoding::for_label(value.split(|byte| matches!(byte, b'"' | b'\'')).nth(1)?)
}

/// Appends `raw` to `text` as UTF-8, and returns how many bytes it used.
fn repair(raw: &[u8], fallback: &'static Encoding, ended: bool, text: &mut Vec<u8>) -> usize {
    let mut rest = raw;
    loop {
        let valid;
        (valid, rest) = rest.split_at(Encoding::utf8_valid_up_to(rest));
        text.extend_from_slice(valid);
        let may_be_half_a_character = rest.len() < 4 && !ended;
        if rest.is_empty() || may_be_half_a_character {
            return raw.len() - rest.len();
        }
        text.extend_from_slice(fallback.decode_without_bom_handling(&rest[..1]).0.as_bytes());
        rest = &rest[1..];
    }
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
