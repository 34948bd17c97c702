//! A job's output on disk.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

const MAX_BYTES: u64 = 2 << 30;

/// A log file that a runaway test cannot fill the disk with: each time it reaches 2 GiB, its
/// second half is dropped and writing goes on from there.
#[derive(Debug)]
pub struct Log {
    file: BufWriter<File>,
    length: u64,
    limit: u64,
    failure: Option<io::Error>,
}

impl Log {
    /// Creates or empties the file.
    ///
    /// # Errors
    ///
    /// If the file cannot be created.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = BufWriter::with_capacity(64 * 1024, File::create(path)?);
        Ok(Self { file, length: 0, limit: MAX_BYTES, failure: None })
    }

    /// Appends. A failure ends the log but not the run, and [`finish`](Self::finish) reports it.
    pub fn write(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.failure = self.append(bytes).err();
        }
    }

    /// Writes what is still buffered.
    ///
    /// # Errors
    ///
    /// If any write failed.
    pub fn finish(mut self) -> io::Result<()> {
        match self.failure {
            Some(error) => Err(error),
            None => self.file.flush(),
        }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length >= self.limit {
            self.length = self.file.seek(SeekFrom::Start(self.limit / 2))?;
            self.file.get_ref().set_len(self.length)?;
            self.file.write_all("\n[… output left out …]\n".as_bytes())?;
        }
        self.length += bytes.len() as u64;
        self.file.write_all(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_the_start_and_the_end_remain() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut log = Log { limit: 8, ..Log::create(file.path()).unwrap() };
        ["aaaa", "bbbb", "cccc", "dd"].iter().for_each(|text| log.write(text.as_bytes()));
        log.finish().unwrap();
        let text = std::fs::read_to_string(file.path()).unwrap();
        assert_eq!(text, "aaaa\n[… output left out …]\ndd");
    }
}
