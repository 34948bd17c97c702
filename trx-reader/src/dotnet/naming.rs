//! Finds assembly, namespace, class, method and data row among the names that .NET's test adapters
//! write.
//!
//! Each adapter puts different parts into the class, the method and the display name. Arguments may
//! hold dots and commas, so names are split only outside brackets and strings.

/// A test's place in the tree. Parts that are not known are empty.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct Names<'a> {
    /// The namespace.
    pub namespace: &'a str,
    /// The class, with those that it is nested in.
    pub class: &'a str,
    /// The method.
    pub method: &'a str,
    /// The fixture's arguments and the row's.
    pub case: String,
}

impl<'a> Names<'a> {
    /// `class` may be empty, and then `method` may be the whole qualified name.
    pub fn of(class: &'a str, method: &'a str, display: &str) -> Self {
        // The assembly may follow the class, after a comma.
        let class = &class[..outside_brackets(class, b',').next().unwrap_or(class.len())];
        let (class, method) = match class {
            "" if !before_arguments(method).contains(' ') => split_last(method),
            _ => (class, after_dot(method, class).unwrap_or(method)),
        };
        let name = before_arguments(method);
        Self::exact(class, name, if display.is_empty() { method } else { display })
    }

    /// For a source that gives the class with its namespace, and the method's bare name.
    pub fn exact(class: &'a str, name: &'a str, display: &str) -> Self {
        let (namespace, own_class) = split_last(class);
        let fixture = &own_class[before_arguments(own_class).len()..];

        let shown =
            after_dot(display, class).or_else(|| after_dot(display, own_class)).unwrap_or(display);
        let row = match shown.strip_prefix(name).map(str::trim_start) {
            Some(rest) if rest.is_empty() || rest.starts_with(['(', '<', '[']) => rest,
            // A display name of the user's own is all that tells its rows apart.
            _ => shown,
        };
        let case = [fixture, if row == "()" { "" } else { row }].concat();
        Self { namespace, class: before_arguments(own_class), method: name, case }
    }
}

/// Whether VSTest, which cuts a name at its last dot, cut this class name off inside arguments.
pub(crate) fn is_cut_short(class: &str) -> bool {
    class.contains('(') && class.matches('(').count() > class.matches(')').count()
}

/// What follows `prefix` and a dot, unless either side is empty.
fn after_dot<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.strip_prefix(prefix)?
        .strip_prefix('.')
        .filter(|rest| !rest.is_empty() && !prefix.is_empty())
}

/// A bracket after a space belongs to a sentence, as F# names are.
fn before_arguments(name: &str) -> &str {
    let start =
        name.match_indices('(').map(|(at, _)| at).find(|&at| at > 0 && !name[..at].ends_with(' '));
    start.filter(|_| name.ends_with(')')).map_or(name, |at| &name[..at])
}

/// The parts before and after the last dot.
fn split_last(name: &str) -> (&str, &str) {
    let dot = outside_brackets(name, b'.').last().filter(|at| at + 1 < name.len());
    dot.map_or(("", name), |at| (&name[..at], &name[at + 1..]))
}

/// The positions of `wanted` that are in no bracket and no string.
fn outside_brackets(text: &str, wanted: u8) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    let mut in_string = false;
    text.bytes().enumerate().filter_map(move |(at, byte)| {
        match byte {
            b'"' => in_string = !in_string,
            b'(' | b'[' | b'<' if !in_string => depth += 1,
            b')' | b']' | b'>' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        (byte == wanted && depth == 0 && !in_string).then_some(at)
    })
}

/// `Calc.Tests` for `C:\bin\Calc.Tests.dll`.
pub(super) fn assembly_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let is_program =
        |extension: &str| ["dll", "exe"].iter().any(|known| known.eq_ignore_ascii_case(extension));
    name.rsplit_once('.')
        .filter(|(_, extension)| is_program(extension))
        .map_or(name, |(stem, _)| stem)
}

/// The last target framework in a path, as in `bin/net8.0/A.dll` or `A_net8.0_x64.trx`.
pub(crate) fn framework_in(path: &str) -> Option<&str> {
    let mut parts = path
        .rsplit(['/', '\\', '_'])
        .map(|part| part.trim_end_matches(".trx").trim_end_matches(".xml"));
    parts.find(|part| {
        let version =
            ["netcoreapp", "netstandard", "net"].iter().find_map(|name| part.strip_prefix(name));
        let version = version.and_then(|version| version.split('-').next()).unwrap_or_default();
        version.len() >= 2 && version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_adapter_gives_the_same_place() {
        for (class, method, display, case) in [
            ("A.B.Sums", "Adds", "A.B.Sums.Adds(a: 1.5)", "(a: 1.5)"),
            ("A.B.Sums", "A.B.Sums.Adds", "A.B.Sums.Adds", ""),
            ("A.B.Sums, A, Version=1.0.0.0", "Adds", "Adds (1,2)", "(1,2)"),
            ("A.B.Sums", "Adds(\"a.b\")", "Adds(\"a.b\")", "(\"a.b\")"),
            ("A.B.Sums(1.5,2)", "Adds()", "Adds()", "(1.5,2)"),
            ("A.B.Sums", "Adds", "adds two (i: 3)", "adds two (i: 3)"),
            ("", "A.B.Sums.Adds(1.5)", "A.B.Sums.Adds(1.5)", "(1.5)"),
        ] {
            let wanted =
                Names { namespace: "A.B", class: "Sums", method: "Adds", case: case.into() };
            assert_eq!(Names::of(class, method, display), wanted);
        }
        assert_eq!(Names::of("A+M", "adds 1.5 (twice)", "").method, "adds 1.5 (twice)");
    }

    #[test]
    fn frameworks_are_found_in_paths() {
        assert_eq!(framework_in(r"C:\net\bin\net8.0-windows\A.dll"), Some("net8.0-windows"));
        assert_eq!(framework_in("out/A_net472_x64.trx"), Some("net472"));
        assert_eq!(framework_in("network/net2/A.dll"), None);
    }
}
