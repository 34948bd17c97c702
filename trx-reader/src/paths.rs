//! One spelling for a source file's path, whichever system wrote the report.

use testrig_model::FileCoverage;

/// The path with `/` between its parts, an upper-case drive, and no needless `.` or `..`.
pub(crate) fn normalise(path: &str) -> String {
    let path = path.trim().replace('\\', "/");
    let path = path.strip_prefix("//?/").or_else(|| path.strip_prefix("file://")).unwrap_or(&path);
    // A URL puts a slash before the drive.
    let path = path.strip_prefix('/').filter(|rest| has_drive(rest)).unwrap_or(path);
    let root = ["//", "/"].into_iter().find(|root| path.starts_with(root)).unwrap_or_default();
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let can_go_up = parts.last().is_some_and(|last| *last != ".." && !last.ends_with(':'));
        if part == ".." && can_go_up {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let mut path = format!("{root}{}", parts.join("/"));
    if has_drive(&path) {
        path[..1].make_ascii_uppercase();
    }
    path
}

/// The file with its path [normalised](normalise).
pub(crate) fn normalised(mut file: FileCoverage) -> FileCoverage {
    file.path = normalise(&file.path);
    file
}

pub(crate) fn has_drive(path: &str) -> bool {
    match path.as_bytes() {
        [letter, b':'] | [letter, b':', b'/', ..] => letter.is_ascii_alphabetic(),
        _ => false,
    }
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

/// `path` from `folder`, unless it is absolute. An empty folder is the current one.
pub(crate) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || is_absolute(path) {
        return path.to_owned();
    }
    normalise(&format!("{}/{path}", folder.trim_end_matches('/')))
}

/// What follows `folder` in `path`, if `path` is that folder or lies in it.
pub(crate) fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        return Some(path).filter(|path| !is_absolute(path));
    }
    match path.strip_prefix(folder.trim_end_matches('/'))? {
        "" => Some(""),
        rest => rest.strip_prefix('/'),
    }
}

/// `file` under a report's only source root. A relative root may already be part of its name.
pub(crate) fn under_only_root(root: &str, file: &str) -> String {
    if !is_absolute(root) && within(file, root).is_some() {
        return file.to_owned();
    }
    join(root, file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_resolve_against_their_root() {
        let resolve = |root, file| under_only_root(&normalise(root), &normalise(file));
        assert_eq!(resolve(r"c:\src\", r"Lib\..\.\A.cs"), "C:/src/A.cs");
        assert_eq!(resolve("/", "src/A.cs"), "/src/A.cs");
        assert_eq!(resolve("/src", r"D:\A.cs"), "D:/A.cs");
        assert_eq!(resolve("/src", "file:///d:/A.cs"), "D:/A.cs");
        assert_eq!(resolve("./", "a.c"), "a.c");
        assert_eq!(resolve("src", "a.c"), "src/a.c");
        assert_eq!(resolve("src", "src/a.c"), "src/a.c");
    }

    #[test]
    fn a_folder_is_matched_by_whole_names() {
        assert_eq!(within("/ci/app/a.c", "/ci/app"), Some("a.c"));
        assert_eq!(within("/ci/apple/a.c", "/ci/app"), None);
        assert_eq!(within("/a.c", "/"), Some("a.c"));
    }
}
