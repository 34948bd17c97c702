//! Tells a test's name from the data row that producers append to it.

/// Splits `adds[1-2]`, `adds(a: 1)` or `adds with data set #0` into the name and the case.
///
/// A name with spaces before its bracket is a sentence, and stays whole.
pub(crate) fn split_case(full: &str) -> (&str, Option<&str>) {
    if let Some(at) = full.find([' ', '[', '(']).filter(|&at| at > 0) {
        let (name, case) = full.split_at(at);
        if case == "()" {
            return (name, None);
        }
        let bracketed = !case.starts_with(' ') && case.ends_with([']', ')']);
        if bracketed || case.starts_with(" with data set ") {
            return (name, Some(case.trim_start()));
        }
    }
    (full, None)
}

#[cfg(test)]
mod tests {
    use super::split_case;

    #[test]
    fn rows_are_split_off_and_sentences_are_not() {
        assert_eq!(split_case("adds[1 + (2)]"), ("adds", Some("[1 + (2)]")));
        assert_eq!(split_case("adds(int)[2]"), ("adds", Some("(int)[2]")));
        assert_eq!(split_case("adds()"), ("adds", None));
        assert_eq!(split_case("adds with data set #0"), ("adds", Some("with data set #0")));
        for sentence in ["adds (slowly)", "add() sums", "[1] a, b", ""] {
            assert_eq!(split_case(sentence), (sentence, None));
        }
    }
}
