//! Masks the random parts of temporary paths, and keeps the names that a program chose.

use super::pattern::Pattern;

/// The names that Python, mktemp, Rust's tempfile and testrig make, and those that pytest and go
/// number.
static GENERATED_NAME: Pattern = Pattern::new(concat!(
    r"tmp[^.]{8}(?:\.|$)",
    r"|tmp\.[^.]{6}",
    r"|(?:\.tmp|testrig-)[^.]{6}(?:\.|$)",
    r"|(?:pytest-|go-build|popen-gw)\d+$",
));
const TEMPORARY_FOLDERS: &[&str] = &["tmp", "temp", "Temp", "T", ".tmp", "scratch"];

pub(super) fn mask_temporary(line: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut masked = String::with_capacity(line.len());
    let mut rest = line;
    let mut parent = "";
    while let Some(start) = rest.find(is_in_name) {
        let (between, from_name) = rest.split_at(start);
        let length = from_name.find(|c| !is_in_name(c)).unwrap_or(from_name.len());
        let name = &from_name[..length];
        rest = &from_name[length..];
        let is_child = !between.is_empty() && between.chars().all(|c| c == '/' || c == '\\');
        let is_folder = rest.starts_with(['/', '\\']);
        let is_random = is_generated(name)
            || (is_child && TEMPORARY_FOLDERS.contains(&parent) && may_be_random(name))
            || (is_folder && has_random_suffix(name));
        masked.extend([between, if is_random { "#" } else { name }]);
        parent = name;
    }
    masked + rest
}

/// Most names are passed over without the pattern.
fn is_generated(name: &str) -> bool {
    (name.contains("tmp") || name.contains('-')) && GENERATED_NAME.prefix_of(name).is_some()
}

/// Of a name directly in a temporary folder, only a short plain word is surely not random.
fn may_be_random(name: &str) -> bool {
    let stem = match name.rsplit_once('.') {
        Some((stem, extension)) if extension.len() <= 4 => stem,
        _ => name,
    };
    let digits = stem.chars().filter(char::is_ascii_digit).count();
    stem.len() >= 8
        || digits >= 3
        || (stem.len() >= 6 && !stem.chars().all(|c| c.is_ascii_lowercase()))
}

/// `mkdtemp` adds six or eight characters to a prefix.
fn has_random_suffix(name: &str) -> bool {
    let suffix = name.rsplit_once(['-', '.']).map_or("", |(_, suffix)| suffix);
    let is_word = suffix.chars().skip(1).all(|c| c.is_ascii_lowercase());
    matches!(suffix.len(), 6 | 8) && !is_word && suffix.parse::<u32>().is_err()
}
