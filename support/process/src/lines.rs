//! Cuts a stream of bytes into lines.

use testrig_model::text;

/// What is kept of one line.
const MAX_LINE_BYTES: usize = 64 * 1024;
/// How much of that is its end, where a result follows endless dots or redrawn progress bars.
const END_BYTES: usize = 1024;

/// Turns chunks of output into lines of [plain](text::plain) text, in bounded memory.
///
/// Bytes that are not UTF-8 are replaced, and a line over 64 KiB loses its middle.
#[derive(Debug, Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    /// Calls `on_line` for each line that `bytes` completes, without its line end.
    pub fn push(&mut self, mut bytes: &[u8], mut on_line: impl FnMut(&str)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            if self.partial.is_empty() && end <= MAX_LINE_BYTES {
                deliver(&bytes[..end], &mut on_line);
            } else {
                self.keep(&bytes[..end]);
                deliver(&self.partial, &mut on_line);
                self.partial.clear();
            }
            bytes = &bytes[end + 1..];
        }
        self.keep(bytes);
    }

    /// Calls `on_line` for a last line that has no line end.
    pub fn finish(&mut self, on_line: impl FnMut(&str)) {
        if !self.partial.is_empty() {
            self.push(b"\n", on_line);
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.partial.extend_from_slice(bytes);
        if self.partial.len() > MAX_LINE_BYTES {
            self.partial.drain(MAX_LINE_BYTES - END_BYTES..self.partial.len() - END_BYTES);
        }
    }
}

fn deliver(line: &[u8], on_line: &mut impl FnMut(&str)) {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    // Without an early exit this check is vectorised, and nearly every line passes it.
    let is_plain =
        line.iter().fold(true, |plain, &byte| plain & matches!(byte, b'\t' | b' '..=b'~'));
    match str::from_utf8(line) {
        Ok(line) if is_plain => on_line(line),
        _ => {
            // A carriage return, as of a progress bar, has become a line end.
            for part in text::plain(&String::from_utf8_lossy(line)).split('\n') {
                on_line(part);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(bytes: &[u8], chunk: usize) -> Vec<String> {
        let mut lines = Lines::default();
        let mut seen = Vec::new();
        for bytes in bytes.chunks(chunk) {
            lines.push(bytes, |line| seen.push(line.to_owned()));
        }
        lines.finish(|line| seen.push(line.to_owned()));
        seen
    }

    #[test]
    fn where_the_chunks_end_does_not_matter() {
        let bytes = b"caf\xc3\xa9\r\n\x1b[31mred\x1b[0m\n\n\xff 10%\r20%";
        for chunk in 1..=bytes.len() {
            assert_eq!(lines_of(bytes, chunk), ["café", "red", "", "\u{fffd} 10%", "20%"]);
        }
    }

    #[test]
    fn an_endless_line_keeps_both_ends() {
        let bytes = [&[b'x'; 3 * MAX_LINE_BYTES][..], b"FAIL\nnext"].concat();
        assert!(lines_of(&bytes, 1000)[0].ends_with("xFAIL"));
        let lengths: Vec<_> = lines_of(&bytes, 1000).iter().map(String::len).collect();
        assert_eq!(lengths, [MAX_LINE_BYTES, 4]);
    }
}
