//! Turns a file's bytes into text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// Source and settings files larger than this are not read.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Reads text as people save it: UTF-8 or UTF-16, with or without a mark, with any line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    // Opening a named pipe would wait for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
    Ok(decode(&bytes).replace("\r\n", "\n"))
}

/// The text that `bytes` hold, without a byte-order mark.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let mut text = match (bytes, str::from_utf8(bytes)) {
        ([0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..], _) => wide(u16::from_le_bytes),
        ([0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..], _) => wide(u16::from_be_bytes),
        (_, Ok(text)) => text.to_owned(),
        // Every byte means something in Latin-1, so different files stay different.
        _ => bytes
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(bytes)
            .iter()
            .copied()
            .map(char::from)
            .collect(),
    };
    text.drain(..if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    text
}
