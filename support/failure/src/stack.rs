//! Reads files and lines out of stack traces: .NET, Java, JavaScript, Python, Go and Rust.
//!
//! A frame is one line of a trace. Library frames are known by their paths and namespaces, so that
//! a failure is placed in the user's own code.

use testrig_model::Location;

const LIBRARY_PATHS: &[&str] = &[
    "node_modules/",
    "node:",
    "site-packages/",
    "dist-packages/",
    "/lib/python",
    "<frozen ",
    "/rustc/",
    "/.cargo/registry/",
    "/.cargo/git/",
    "/.rustup/",
    "/pkg/mod/",
    "/src/testing/",
    "/src/runtime/",
];

const LIBRARY_NAMESPACES: &[&str] = &[
    "System.",
    "Microsoft.",
    "Xunit.Assert",
    "Xunit.Sdk.",
    "Xunit.Internal.",
    "Xunit.Runner.",
    "Xunit.v3.",
    "NUnit.Framework.",
    "TUnit.Assertions.",
    "TUnit.Core.",
    "TUnit.Engine.",
    "FluentAssertions.",
    "Shouldly.",
    "InvokeStub_",
    "java.",
    "jdk.",
    "sun.",
    "junit.",
    "org.junit.",
    "org.testng.",
    "org.hamcrest.",
    "org.assertj.",
    "org.opentest4j.",
    "org.gradle.",
    "worker.org.gradle.",
    "org.apache.maven.",
];

/// Whether a line of a stack trace is in a runtime, a test framework or an installed package.
pub fn is_library_frame(line: &str) -> bool {
    let in_namespace = line.trim_start().split_once(' ').is_some_and(|(_at, method)| {
        // Java puts the class loader first, as in `app//org.junit.Assert`.
        let method = method.strip_prefix("app//").unwrap_or(method);
        LIBRARY_NAMESPACES.iter().any(|namespace| method.starts_with(namespace))
    });
    let line = line.replace('\\', "/");
    in_namespace || LIBRARY_PATHS.iter().any(|path| line.contains(path))
}

/// Whether a line of a .NET trace separates the frames of one exception from those of another.
pub fn is_divider(line: &str) -> bool {
    let line = line.trim();
    // NUnit gives only the inner exception's type, after two dashes.
    let is_type = line.starts_with("--") && line.ends_with("Exception");
    is_type || line.starts_with("----- Inner Stack Trace") || line.starts_with("--- End of inner")
}

/// The innermost frame that is not library code.
pub fn failure_location(trace: &str) -> Option<Location> {
    let mut places = trace.lines().filter(|line| !is_library_frame(line)).filter_map(frame);
    let first = places.next()?;
    // Python lists the innermost frame last.
    Some(if first.file.ends_with(".py") { places.next_back().unwrap_or(first) } else { first })
}

/// Splits an error's text into its message and the indented `at …` frames that follow it.
pub fn split(text: &str) -> (&str, &str) {
    let is_frame =
        |line: &&str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let message_lines = text.split_inclusive('\n').take_while(|line| !is_frame(line));
    text.split_at(message_lines.map(str::len).sum())
}

/// The file and line that one line of a stack trace names.
pub fn frame(line: &str) -> Option<Location> {
    let line = line.trim();
    python_frame(line).or_else(|| dotnet_frame(line)).or_else(|| colon_frame(line))
}

/// `File "calc.py", line 3, in add`
fn python_frame(line: &str) -> Option<Location> {
    let (file, rest) = line.strip_prefix("File \"")?.split_once("\", line ")?;
    Some(Location::new(file, leading_number(rest)?))
}

/// `at Calc.Add() in /src/Calc.cs:line 3`, where the three words are in the user's language.
fn dotnet_frame(line: &str) -> Option<Location> {
    let (head, number) = line.trim_end_matches('.').rsplit_once(' ')?;
    let (head, word) = head.rsplit_once(':')?;
    // An F# name may hold brackets and words of its own.
    let mut files =
        head.match_indices(") ").filter_map(|(at, _)| Some(head[at + 2..].split_once(' ')?.1));
    let is_rooted = |file: &&str| file.starts_with(['/', '\\']) || file.get(1..3) == Some(":\\");
    let file = files.clone().find(is_rooted).or(files.next())?;
    if !word.chars().all(char::is_alphabetic) {
        return None;
    }
    Some(Location::new(file, number.parse::<u32>().ok()?))
}

/// `calc.go:3: …`, `at add (/src/calc.js:3:9)`, `at Calc.add(Calc.java:3)` and the like.
fn colon_frame(line: &str) -> Option<Location> {
    let marked = line.strip_prefix("at ").or_else(|| line.strip_prefix("❯ "));
    let text = match marked {
        Some(rest) if rest.ends_with(')') => {
            rest.split_once(" (").or_else(|| rest.rsplit_once('('))?.1
        }
        Some(rest) => rest.strip_prefix("async ").unwrap_or(rest),
        None => line,
    };
    let text = text.strip_prefix("file://").unwrap_or(text);
    let (colon, number) =
        text.match_indices(':').find_map(|(at, _)| Some((at, leading_number(&text[at + 1..])?)))?;
    let file = &text[..colon];
    // Times, addresses and prose also have a colon before a number.
    let (_, extension) = file.rsplit_once('.')?;
    let has_extension = extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.len() <= 6
        && extension.chars().all(|c| c.is_ascii_alphanumeric());
    let is_path = marked.is_some() || file.starts_with('/') || !file.contains(' ');
    (has_extension && is_path && !file.contains("://")).then(|| Location::new(file, number))
}

fn leading_number(text: &str) -> Option<u32> {
    text[..text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len())].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_innermost_frame_of_the_users_code() {
        for (trace, place) in [
            (
                "   at Xunit.Assert.Equal() in /_/Assert.cs:line 9\n   at A.B(Int32 a) in C:\\My Src\\B.cs:line 12",
                "C:\\My Src\\B.cs:12",
            ),
            ("   at A.zero (0) is odd() in /a (b) c/B.fs:line 7", "/a (b) c/B.fs:7"),
            ("   bei A.B() in /src/B.fs:Zeile 7.", "/src/B.fs:7"),
            (
                "\tat org.junit.Assert.fail(Assert.java:89)\n\tat a.CalcTest.adds(CalcTest.java:8)",
                "CalcTest.java:8",
            ),
            (
                "Error: x\n    at f (/p/node_modules/a.js:1:1)\n    at Object.<anonymous> (/p/a (b)/c.js:4:2)",
                "/p/a (b)/c.js:4",
            ),
            ("    at file:///p/a.mjs:4:2", "/p/a.mjs:4"),
            ("  File \"t.py\", line 3, in a\n  File \"calc.py\", line 9, in b", "calc.py:9"),
            ("t.py:3: in a\n    b()\ncalc.py:9: ValueError", "calc.py:9"),
            ("\t/go/src/runtime/panic.go:860 +0x13a\n\t/p/s_test.go:4 +0x2", "/p/s_test.go:4"),
        ] {
            assert_eq!(failure_location(trace).unwrap().to_string(), place);
        }
    }

    #[test]
    fn prose_and_addresses_are_not_frames() {
        for line in ["could not reach db.local:5432", "http://a.com:80", "12:30:01", "1.5:2"] {
            assert_eq!(frame(line), None, "{line}");
        }
    }
}
