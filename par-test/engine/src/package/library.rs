//! The sources of the built-in packages.

/// Holds what `core` had in 2025 and has lost or changed since. Only a lone file sees it.
pub(crate) const LEGACY: &str = "legacy";

macro_rules! modules {
    ($($package:literal: $($name:literal)*;)*) => {
        /// The package, name and text of each module.
        pub(crate) const MODULES: &[(&str, &str, &str)] = &[$($((
            $package,
            $name,
            include_str!(concat!("../../library/", $package, "/", $name, ".par")),
        ),)*)*];
    };
}

modules! {
    "core": "Bench" "Bool" "BoxMap" "Byte" "Bytes" "Cell" "Char" "Data" "Debug" "Float" "Int"
        "Json" "List" "Map" "Nat" "Number" "Option" "Ordering" "Result" "Scan" "String" "Test" "Url";
    "basic": "Console" "Http" "Os" "Time";
    "legacy": "Byte" "Bytes" "Char" "Int" "Nat" "Option" "String";
}

/// `Try` is the later name of `Result`.
pub(crate) fn current_name(name: &str) -> &str {
    if name.eq_ignore_ascii_case("Try") { "Result" } else { name }
}

/// The index of a module in [`MODULES`].
pub(crate) fn find(package: &str, name: &str) -> Option<usize> {
    let name = current_name(name);
    MODULES.iter().position(|it| it.0 == package && it.1.eq_ignore_ascii_case(name))
}

/// The import that brings in a built-in module of this name.
pub(crate) fn import_of(name: &str) -> Option<String> {
    let module = MODULES.iter().find(|it| it.1 == current_name(name) && it.1 != "Scan")?;
    Some(format!("import @{}/{name}", module.0))
}

/// What to write in place of a function that `core` had in 2025.
pub(crate) fn replacement(name: &str) -> Option<&'static str> {
    Some(match name {
        "Add" => "a + b",
        "Sub" => "a - b",
        "Mul" => "a * b",
        "Div" => "a / b",
        "Equals" => "a == b",
        "Compare" => "Data.Compare((a) b)",
        "ToString" => "Data.ToString(a)",
        "Length" => "Bytes.Length(text)",
        "Parse" => "Parser",
        "ParseReader" => "ParserFromReader",
        "String" | "Bytes" | "Int" | "Nat" | "OfString" | "OfBytes" | "OfInt" | "OfNat" => {
            "FromList"
        }
        _ => return None,
    })
}
