//! The sources of the built-in packages, and what to write for what has gone from them.

/// The package of functions such as `Nat.Equals`, which Par removed from `core` when it gained
/// operators. Only a lone file sees it.
pub(crate) const LEGACY: &str = "legacy";

pub(crate) struct BuiltIn {
    pub(crate) package: &'static str,
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
}

macro_rules! modules {
    ($($package:literal: $($name:literal)*;)*) => {
        pub(crate) const MODULES: &[BuiltIn] = &[$($(BuiltIn {
            package: $package,
            name: $name,
            text: include_str!(concat!("../../library/", $package, "/", $name, ".par")),
        },)*)*];
    };
}

modules! {
    "core": "Bench" "Bool" "BoxMap" "Byte" "Bytes" "Cell" "Char" "Data" "Debug" "Float" "Int"
        "Json" "List" "Map" "Nat" "Number" "Option" "Ordering" "Scan" "Stream" "String" "Test"
        "Time" "Try" "Url";
    "basic": "Console" "Http" "Os" "Sql";
    "legacy": "Byte" "Bytes" "Char" "Int" "Nat" "String";
}

pub(crate) fn find(package: &str, name: &str) -> Option<&'static BuiltIn> {
    MODULES
        .iter()
        .find(|module| module.package == package && module.name.eq_ignore_ascii_case(name))
}

/// The import that brings in a built-in module of this name.
pub(crate) fn import_of(name: &str) -> Option<String> {
    let module = MODULES.iter().find(|module| module.name == name && name != "Scan")?;
    Some(format!("import @{}/{name}", module.package))
}

/// What to do in place of using `module.name`, if the library once had that.
pub(crate) fn replacement(module: &str, name: &str) -> Option<&'static str> {
    let had_operators = find(LEGACY, module).is_some();
    Some(match (module, name) {
        ("Result" | "Try", "Always") => "write `Try.Ok`",
        ("Result", _) => "`Result` is now `Try`; write that, and `import @core/Try`",
        ("String" | "Bytes", "Parser") => {
            "write `Parse`, and match what it gives: `.empty!` or `.ready parser`"
        }
        ("String" | "Bytes", "ParserFromReader") => {
            "write `ParseReader`, and match what it gives: `.empty!` or `.ready parser`"
        }
        ("List", "Fallible") => "write `Stream`, and `import @core/Stream`",
        ("String", "Length") => "write `List.Length(String.Chars(text))`",
        ("Map" | "BoxMap", "String" | "Bytes" | "Int" | "Nat") => "write `FromList` or `New`",
        ("Map" | "BoxMap", "OfString" | "OfBytes" | "OfInt" | "OfNat") => "write `FromList`",
        _ if !had_operators => return None,
        (_, "Add") => "write `a + b`",
        (_, "Sub") => "write `a - b`",
        (_, "Mul") => "write `a * b`",
        (_, "Div") => "write `a / b`",
        (_, "Equals") => "write `a == b`",
        (_, "Compare") => "write `Data.Compare((a) b)`",
        (_, "ToString") => "write `Data.ToString(a)`",
        _ => return None,
    })
}

/// What to import in place of a module that a built-in package once had.
pub(crate) fn successor(name: &str) -> Option<&'static str> {
    Some(match name {
        "Result" => "`Result` is now `Try`; write `import @core/Try`, and `Try` in the code",
        "Time" => {
            "write `import @core/Time`; the milliseconds are `Time.Now.unixNanos / 1_000_000`"
        }
        _ => return None,
    })
}
