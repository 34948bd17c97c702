//! What a pattern means: a file or folder, a test's id, or part of a name.

use std::path::Path;

use testrig_files as files;

#[derive(Debug, PartialEq)]
pub(crate) enum Pattern<'a> {
    /// A source file, relative to where the runner starts.
    File(String),
    /// A folder, likewise.
    Folder(String),
    /// An id that starts with a file: the file, and what follows the `::` after it.
    InFile(String, &'a str),
    /// Anything else. Each runner knows its own ids among these.
    Name(&'a str),
}

impl<'a> Pattern<'a> {
    pub(crate) fn of(text: &'a str, folder: &Path) -> Self {
        if let Some(file) = source_file(text, folder) {
            return Self::File(file);
        }
        if let Some((file, rest)) = text.split_once("::")
            && let Some(file) = source_file(file, folder)
        {
            return Self::InFile(file, rest);
        }
        // A bare word such as `parser` is a name, even where a folder is called that too.
        let is_path = text.contains('/') || matches!(text, "." | "test" | "tests");
        match files::relative(folder, text).filter(|_| is_path && folder.join(text).is_dir()) {
            Some(path) if path.is_empty() => Self::Folder(".".into()),
            Some(path) => Self::Folder(path),
            None => Self::Name(text),
        }
    }
}

/// The source file that `text` names, in full or by the end of its path.
fn source_file(text: &str, folder: &Path) -> Option<String> {
    if folder.join(text).is_file() && text.contains('.') {
        return Some(files::relative(folder, text).unwrap_or_else(|| text.to_owned()));
    } else if files::Language::of(text).is_none() {
        return None;
    }
    let mut found = files::list(folder).into_iter().filter(|path| files::ends_in(path, text));
    // An end that several files have names none of them.
    found.next().filter(|_| found.next().is_none())
}

/// A path that no program takes for a flag.
pub(crate) fn as_argument(path: &str) -> String {
    if path.starts_with(['-', '@']) { format!("./{path}") } else { path.to_owned() }
}

/// A regular expression that matches `text` literally, in JavaScript, Go and CMake alike.
pub(crate) fn literal_regex(text: &str) -> String {
    let mut regex = String::new();
    for c in text.chars() {
        if r"\^$.|?*+()[]{}".contains(c) {
            regex.push('\\');
        }
        regex.push(c);
    }
    regex
}
