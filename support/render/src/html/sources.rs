//! The source files that a page shows.

use std::fs;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;

/// A report decides which files are read, and the page may be published. So only source code is.
const EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "clj", "coffee", "cpp", "cs", "cshtml", "cts", "cxx", "d", "dart", "erl",
    "ex", "f90", "fs", "fsx", "go", "groovy", "h", "hpp", "hs", "java", "jl", "js", "jsx", "kt",
    "lua", "m", "mjs", "ml", "mm", "mts", "par", "php", "pl", "pm", "ps1", "py", "pyx", "r",
    "razor", "rb", "rs", "scala", "sh", "svelte", "swift", "ts", "tsx", "vb", "vue", "zig",
];

pub(super) struct Sources<'a> {
    root: &'a Path,
    total: usize,
}

impl<'a> Sources<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self { root, total: 0 }
    }

    pub(super) fn read(&mut self, file: &str) -> Option<String> {
        let path =
            self.root.join(file).canonicalize().ok().filter(|_| self.total < MAX_TOTAL_BYTES)?;
        let extension = path.extension()?;
        let is_source = EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it));
        path.metadata()
            .ok()
            .filter(|it| is_source && it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        let bytes = fs::read(path).ok()?;
        self.total += bytes.len();
        let encoding = if str::from_utf8(&bytes).is_ok() {
            encoding_rs::UTF_8
        } else {
            encoding_rs::WINDOWS_1252
        };
        Some(encoding.decode(&bytes).0.replace("\r\n", "\n"))
    }
}
