//! SHA-256. Stored names and signatures are made with it, so it must not change.

use std::io::{self, BufRead, BufReader, Read};

use sha2::{Digest, Sha256};

/// The hash of the lines, each ended by `\n`, as 64 hex digits.
pub fn sha256<L: AsRef<[u8]>>(lines: impl IntoIterator<Item = L>) -> String {
    let mut hasher = Sha256::new();
    for line in lines {
        hasher.update(line);
        hasher.update(b"\n");
    }
    hex_digits(hasher)
}

/// The same as [`sha256`] of one line that holds all of `from`.
pub(crate) fn sha256_of_stream(from: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    let mut from = BufReader::with_capacity(1 << 20, from);
    while let piece @ [_, ..] = from.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        from.consume(length);
    }
    hasher.update(b"\n");
    Ok(hex_digits(hasher))
}

fn hex_digits(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
