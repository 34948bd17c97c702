//! Masks the random parts of temporary paths, and keeps the names that a program chose.

const TEMPORARY_FOLDERS: &[&str] = &["tmp", "temp", "Temp", "T", ".tmp", "scratch"];

pub(super) fn mask_temporary(line: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut masked = String::with_capacity(line.len());
    let mut rest = line;
    let mut parent = "";
    while let Some(start) = rest.find(is_in_name) {
        let (between, from_name) = rest.split_at(start);
        let name;
        (name, rest) =
            from_name.split_at(from_name.find(|c| !is_in_name(c)).unwrap_or(from_name.len()));
        let is_child = !between.is_empty() && between.chars().all(|c| c == '/' || c == '\\');
        let is_folder = rest.starts_with(['/', '\\']);
        let is_random = has_random_prefix(name)
            || (is_child && TEMPORARY_FOLDERS.contains(&parent) && may_be_random(name))
            || (is_folder && has_random_suffix(name));
        masked.extend([between, if is_random { "#" } else { name }]);
        parent = name;
    }
    masked + rest
}

/// The names that Python, mktemp, Rust's tempfile, pytest, go and we ourselves make.
fn has_random_prefix(name: &str) -> bool {
    let random_length =
        |prefix| name.strip_prefix(prefix).map(|rest: &str| rest.find('.').unwrap_or(rest.len()));
    let is_numbered =
        |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| rest.parse::<u64>().is_ok());
    random_length("tmp") == Some(8)
        || random_length("tmp.") >= Some(6)
        || random_length(".tmp") == Some(6)
        || random_length("testrig-") == Some(6)
        || ["pytest-", "go-build", "popen-gw"].into_iter().any(is_numbered)
}

/// Of a name directly in a temporary folder, only a short plain word is surely not random.
fn may_be_random(name: &str) -> bool {
    let stem = name.rsplit_once('.').filter(|(_, it)| it.len() <= 4).map_or(name, |(stem, _)| stem);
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
