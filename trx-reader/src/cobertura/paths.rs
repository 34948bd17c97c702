//! One spelling for a source file's path, whichever system wrote the report.

/// The path with `/` between its parts, an upper-case drive, and no needless `.` or `..`.
pub(crate) fn normalise(path: &str) -> String {
    let path = path.trim().replace('\\', "/");
    let path = path.strip_prefix("//?/").or_else(|| path.strip_prefix("file://")).unwrap_or(&path);
    let root = ["//", "/"].into_iter().find(|root| path.starts_with(root)).unwrap_or_default();
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop_if(|last| *last != ".." && !last.ends_with(':')).is_none() {
            parts.push(part);
        }
    }
    let mut path = format!("{root}{}", parts.join("/"));
    if has_drive(&path) {
        path[..1].make_ascii_uppercase();
    }
    path
}

pub(crate) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic())
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

/// A report's source roots.
pub(super) struct Roots(Vec<String>);

impl Roots {
    pub(super) fn new(written: &[String]) -> Self {
        // Some producers write their own flags or an unexpanded variable here.
        let real = written.iter().filter(|root| !root.is_empty() && !root.starts_with(['-', '$']));
        let mut roots: Vec<String> = real.map(|root| normalise(root)).collect();
        roots.dedup();
        Self(roots)
    }

    /// Nothing in a report says which of several roots a file is under, so only finding it tells.
    pub(super) fn resolve(&self, file: &str, exists: &dyn Fn(&str) -> bool) -> String {
        let under = |root: &String| match root.as_str() {
            "" => file.to_owned(),
            root => normalise(&format!("{}/{file}", root.trim_end_matches('/'))),
        };
        match &self.0[..] {
            _ if is_absolute(file) => file.to_owned(),
            [only] if is_absolute(only) => under(only),
            // A relative root may already be part of the file's name.
            [only] if !file.starts_with(&format!("{only}/")) && !exists(file) => under(only),
            roots => {
                roots.iter().map(under).find(|path| exists(path)).unwrap_or_else(|| file.to_owned())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_resolve_against_their_roots() {
        let resolve = |roots: &[&str], file| {
            let roots: Vec<String> = roots.iter().map(|&it| it.to_owned()).collect();
            Roots::new(&roots).resolve(&normalise(file), &|path| path == "/b/x.py")
        };
        assert_eq!(resolve(&[r"c:\src\"], r"Lib\..\.\A.cs"), "C:/src/A.cs");
        assert_eq!(resolve(&["/"], "src/A.cs"), "/src/A.cs");
        assert_eq!(resolve(&["--source", "/src"], "A.scala"), "/src/A.scala");
        assert_eq!(resolve(&["/src"], r"D:\A.cs"), "D:/A.cs");
        assert_eq!(resolve(&["./"], "a.c"), "a.c");
        assert_eq!(
            [resolve(&["src"], "a.c"), resolve(&["src"], "src/a.c")],
            ["src/a.c", "src/a.c"]
        );
        assert_eq!(
            [resolve(&["/a", "/b"], "x.py"), resolve(&["/a", "/b"], "y.py")],
            ["/b/x.py", "y.py"]
        );
    }
}
