//! Turns a file's bytes into text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// Source and settings files larger than this are not read.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Reads a source or settings file, with each line end as `\n`.
///
/// # Errors
///
/// If it cannot be read, is not a regular file, or is larger than 16 MiB.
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

/// The text that `bytes` hold: UTF-8, or what their byte-order mark says.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}
