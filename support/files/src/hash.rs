//! SHA-256. Stored names and signatures are made with it, so it must not change.

use sha2::{Digest, Sha256};

/// The hash of the lines, each ended by `\n`, as 64 hex digits.
pub fn sha256<L: AsRef<[u8]>>(lines: impl IntoIterator<Item = L>) -> String {
    let mut hasher = Sha256::new();
    for line in lines {
        hasher.update(line);
        hasher.update(b"\n");
    }
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
