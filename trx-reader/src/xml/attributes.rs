//! Splits a tag's attributes. Reports are mostly attributes, and quick-xml's own iterator, which
//! goes byte by byte and can recover from errors, takes a quarter of the time of a whole read.

/// Shows `visit` each name and raw value. `None` if an attribute is not `name="value"`.
#[inline(always)]
pub(super) fn split<'a>(text: &'a str, mut visit: impl FnMut(&[u8], &'a str)) -> Option<()> {
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        while bytes.get(at).is_some_and(u8::is_ascii_whitespace) {
            at += 1;
        }
        if at == bytes.len() {
            return Some(());
        }
        // A name ends at `=`. White space and quotes, which sort below `(`, end it too.
        let equals = find(bytes, at, |word| below(word, b'(') | equal(word, b'='))?;
        let name = &bytes[at..equals];
        let open = match bytes[equals..] {
            [b'=', b'"' | b'\'', ..] => equals + 1,
            _ => spaced_quote(bytes, equals)?,
        };
        let close = find(bytes, open + 1, |word| equal(word, bytes[open]))?;
        visit(name, text.get(open + 1..close)?);
        at = close + 1;
    }
}

/// The opening quote, where there is white space around the `=`.
#[cold]
fn spaced_quote(bytes: &[u8], name_end: usize) -> Option<usize> {
    let value = bytes[name_end..].trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start();
    matches!(value, [b'"' | b'\'', ..]).then_some(bytes.len() - value.len())
}

/// The first byte from `at` that `marks` marks, eight bytes at a time. Names and values are too
/// short for memchr to pay.
#[inline]
fn find(bytes: &[u8], mut at: usize, marks: impl Fn(u64) -> u64) -> Option<usize> {
    while let Some(word) = bytes[at..].first_chunk() {
        match marks(u64::from_le_bytes(*word)) {
            0 => at += 8,
            marked => return Some(at + marked.trailing_zeros() as usize / 8),
        }
    }
    (at..bytes.len()).find(|&at| marks(bytes[at].into()) & 0x80 != 0)
}

/// Sets the top bit of the first byte that is less than `limit`, and of no byte before it.
#[inline]
fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(u64::from_le_bytes([limit; 8])) & !word & u64::from_le_bytes([0x80; 8])
}

#[inline]
fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ u64::from_le_bytes([byte; 8]), 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use quick_xml::events::attributes::Attributes;

    use super::split;

    fn pairs(text: &str) -> Option<Vec<(String, String)>> {
        let mut pairs = Vec::new();
        split(text, |name, value| pairs.push((String::from_utf8_lossy(name).into(), value.into())))
            .map(|()| pairs)
    }

    #[test]
    fn broken_attributes_are_refused() {
        for text in ["a", "a=", "a=1", "a b='1'", "a='1", "a='1''", r#"name="a "b" c""#] {
            assert_eq!(pairs(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_agrees_with_quick_xml(
            text in r#"([ \n\t]{1,2}[a:é<.-]{1,12} ?=\n?("[a'=é #>]{0,20}"|'[a"=😀&]{0,9}')){0,4} ?"#
        ) {
            let mut theirs = Attributes::new(&text, 0);
            let theirs = theirs.with_checks(false).map(Result::unwrap);
            let theirs = theirs.map(|pair| (pair.key.into_inner().to_owned(), pair.value.into_owned()));
            prop_assert_eq!(pairs(&text), Some(theirs.collect()));
        }
    }
}
