//! Cuts a byte stream into messages, each of which its length precedes.
//!
//! [`Frames`] takes bytes in chunks of any size, and gives whole messages. [`Framing::write`] is the
//! reverse.

use memchr::memmem;

/// No message may be larger.
pub(crate) const MAX_FRAME_BYTES: usize = 256 << 20;
const MAX_HEADER_BYTES: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Framing {
    /// `Content-Length` and a blank line, as in JSON-RPC and DAP.
    Headers,
    /// A length in groups of seven bits, as in VSTest.
    Varint,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum FrameError {
    #[error("a message has no valid length")]
    NoLength,
    #[error("a message is larger than {} MiB", MAX_FRAME_BYTES >> 20)]
    TooLarge,
}

/// Holds only the bytes that have arrived, whatever length a message claims.
pub(crate) struct Frames {
    framing: Framing,
    buffer: Vec<u8>,
    /// Where the bytes begin that have not been given out.
    start: usize,
}

impl Frames {
    pub(crate) fn new(framing: Framing) -> Self {
        Self { framing, buffer: Vec::new(), start: 0 }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        if self.start > 0 {
            self.buffer = self.buffer.split_off(std::mem::take(&mut self.start));
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// The next whole message.
    pub(crate) fn next(&mut self) -> Result<Option<&[u8]>, FrameError> {
        let rest = &self.buffer[self.start..];
        let lengths = match self.framing {
            Framing::Headers => headers(rest)?,
            Framing::Varint => varint(rest)?,
        };
        let Some((header_length, body_length)) = lengths else { return Ok(None) };
        if body_length > MAX_FRAME_BYTES as u64 {
            return Err(FrameError::TooLarge);
        }
        let end = header_length + body_length as usize;
        let Some(body) = rest.get(header_length..end) else { return Ok(None) };
        self.start += end;
        Ok(Some(body))
    }
}

impl Framing {
    pub(crate) fn write(self, body: &str, out: &mut Vec<u8>) {
        match self {
            Self::Headers => out.extend(format!("Content-Length: {}\r\n\r\n", body.len()).bytes()),
            Self::Varint => {
                let mut length = body.len();
                while length >= 0x80 {
                    out.push(length as u8 | 0x80);
                    length >>= 7;
                }
                out.push(length as u8);
            }
        }
        out.extend_from_slice(body.as_bytes());
    }
}

/// The header's own length and the body's, once the header is whole.
fn headers(bytes: &[u8]) -> Result<Option<(usize, u64)>, FrameError> {
    let Some(end) = memmem::find(&bytes[..bytes.len().min(MAX_HEADER_BYTES)], b"\r\n\r\n") else {
        return if bytes.len() < MAX_HEADER_BYTES { Ok(None) } else { Err(FrameError::NoLength) };
    };
    let text = String::from_utf8_lossy(&bytes[..end]);
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let length = fields.find(|(name, _)| name.trim().eq_ignore_ascii_case("Content-Length"));
    let length = length.and_then(|(_, value)| value.trim().parse().ok());
    Ok(Some((end + 4, length.ok_or(FrameError::NoLength)?)))
}

/// As [`headers`]. The lowest seven bits come first, and the top bit says that more follow.
fn varint(bytes: &[u8]) -> Result<Option<(usize, u64)>, FrameError> {
    let Some(last) = bytes.iter().take(5).position(|byte| byte & 0x80 == 0) else {
        return if bytes.len() < 5 { Ok(None) } else { Err(FrameError::NoLength) };
    };
    let length = bytes[..=last].iter().rfold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f));
    Ok(Some((last + 1, length)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_the_chunks_end_does_not_matter() {
        let bodies = ["{}".to_owned(), "é".repeat(200), String::new()];
        for framing in [Framing::Headers, Framing::Varint] {
            let mut bytes = Vec::new();
            bodies.iter().for_each(|body| framing.write(body, &mut bytes));
            for size in 1..bytes.len() {
                let (mut frames, mut seen) = (Frames::new(framing), Vec::new());
                for chunk in bytes.chunks(size) {
                    frames.push(chunk);
                    while let Some(body) = frames.next().unwrap() {
                        seen.push(String::from_utf8(body.to_vec()).unwrap());
                    }
                }
                assert_eq!(seen, bodies);
            }
        }
    }

    #[test]
    fn a_bad_or_huge_length_is_refused_at_once() {
        for (framing, bytes, error) in [
            (Framing::Headers, &b"Content-Length: 999999999999\r\n\r\n"[..], FrameError::TooLarge),
            (Framing::Headers, b"Content-Length: -1\r\n\r\n", FrameError::NoLength),
            (Framing::Headers, &[b'x'; MAX_HEADER_BYTES], FrameError::NoLength),
            (Framing::Varint, b"\xff\xff\xff\xff\x7f", FrameError::TooLarge),
            (Framing::Varint, b"\xff\xff\xff\xff\xff", FrameError::NoLength),
        ] {
            let mut frames = Frames::new(framing);
            frames.push(bytes);
            assert_eq!(frames.next(), Err(error));
        }
    }
}
