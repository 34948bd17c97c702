//! The one table of programming languages, by file extension.

use crate::extension;

/// A language, as far as testrig tells languages apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Language {
    /// C, C++ and Objective-C, which share headers.
    C,
    /// C#, with Razor.
    CSharp,
    /// F#.
    FSharp,
    /// Go.
    Go,
    /// Java.
    Java,
    /// JavaScript and TypeScript, which import each other, with Vue and Svelte.
    JavaScript,
    /// Kotlin.
    Kotlin,
    /// Par.
    Par,
    /// Python.
    Python,
    /// Rust.
    Rust,
    /// The Bourne shell and bash.
    Shell,
    /// Visual Basic.
    VisualBasic,
    /// One of which testrig knows only the name.
    Other(&'static str),
}

const EXTENSIONS: &[(Language, &[&str])] = &[
    (
        Language::JavaScript,
        &["js", "ts", "jsx", "tsx", "cjs", "mjs", "cts", "mts", "vue", "svelte"],
    ),
    (Language::Python, &["py", "pyx"]),
    (Language::Rust, &["rs"]),
    (Language::Go, &["go"]),
    (Language::CSharp, &["cs", "cshtml", "razor"]),
    (Language::C, &["c", "h", "cc", "cpp", "cxx", "hpp", "m", "mm"]),
    (Language::Java, &["java"]),
    (Language::Kotlin, &["kt"]),
    (Language::FSharp, &["fs", "fsi", "fsx"]),
    (Language::VisualBasic, &["vb"]),
    (Language::Par, &["par"]),
    (Language::Shell, &["sh", "bash", "bats"]),
    (Language::Other("Clojure"), &["clj"]),
    (Language::Other("CoffeeScript"), &["coffee"]),
    (Language::Other("Dart"), &["dart"]),
    (Language::Other("Elixir"), &["ex", "exs"]),
    (Language::Other("Erlang"), &["erl"]),
    (Language::Other("Fortran"), &["f90"]),
    (Language::Other("Groovy"), &["groovy"]),
    (Language::Other("Haskell"), &["hs"]),
    (Language::Other("Julia"), &["jl"]),
    (Language::Other("Lua"), &["lua"]),
    (Language::Other("Nim"), &["nim"]),
    (Language::Other("OCaml"), &["ml"]),
    (Language::Other("Perl"), &["pl", "pm", "t"]),
    (Language::Other("PHP"), &["php"]),
    (Language::Other("PowerShell"), &["ps1"]),
    (Language::Other("R"), &["r"]),
    (Language::Other("Ruby"), &["rb"]),
    (Language::Other("Scala"), &["scala"]),
    (Language::Other("Swift"), &["swift"]),
    (Language::Other("Tcl"), &["tcl"]),
    (Language::Other("Zig"), &["zig"]),
];

/// Files that say how to build, and that no run of tests writes.
const BUILD_EXTENSIONS: &[&str] =
    &["csproj", "fsproj", "vbproj", "props", "targets", "gradle", "kts", "toml"];

impl Language {
    /// The language of the source file at a slashed path; `None` for any other file.
    pub fn of(path: &str) -> Option<Self> {
        let own = extension(path);
        let is_own = |known: &&str| known.eq_ignore_ascii_case(own);
        let (language, _) = EXTENSIONS.iter().find(|(_, known)| known.iter().any(is_own))?;
        Some(*language)
    }
}

/// Whether a file is source code or a build's settings, and so hardly something that tests write.
pub fn is_written_by_hand(path: &str) -> bool {
    Language::of(path).is_some() || BUILD_EXTENSIONS.contains(&extension(path))
}
