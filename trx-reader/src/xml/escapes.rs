//! Character references, read more leniently than XML allows because real reports need it.

use std::borrow::Cow;

/// Resolves references and turns `\r\n` into `\n`.
///
/// References to characters that XML forbids are resolved too. Any other `&` stays as written,
/// so an entity that a DOCTYPE declares is never expanded.
pub(crate) fn unescape(raw: &str) -> Cow<'_, str> {
    let next_special = |text: &str| memchr::memchr2(b'&', b'\r', text.as_bytes());
    if next_special(raw).is_none() {
        return Cow::Borrowed(raw);
    }
    let mut text = String::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(at) = next_special(rest) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let (character, length) = match rest.as_bytes() {
            [b'\r', b'\n', ..] => ('\n', 2),
            [b'\r', ..] => ('\n', 1),
            _ => reference(rest).unwrap_or(('&', 1)),
        };
        text.push(character);
        rest = &rest[length..];
    }
    text.push_str(rest);
    Cow::Owned(text)
}

/// The character for the reference that `text` starts with, and the reference's length.
fn reference(text: &str) -> Option<(char, usize)> {
    let (code, length) = code_unit(text)?;
    // Some producers write a character beyond the basic plane as its two UTF-16 halves.
    if let (0xD800..0xDC00, Some((low @ 0xDC00..0xE000, more))) = (code, code_unit(&text[length..]))
    {
        let joined = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        return Some((char::from_u32(joined)?, length + more));
    }
    Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), length))
}

fn code_unit(text: &str) -> Option<(u32, usize)> {
    let body = text.strip_prefix('&')?;
    let end = body.bytes().take(12).position(|byte| byte == b';')?;
    let code = match &body[..end] {
        "lt" => '<'.into(),
        "gt" => '>'.into(),
        "amp" => '&'.into(),
        "quot" => '"'.into(),
        "apos" => '\''.into(),
        name => match name.strip_prefix('#')? {
            hex if hex.starts_with(['x', 'X']) => u32::from_str_radix(&hex[1..], 16).ok()?,
            decimal => decimal.parse().ok()?,
        },
    };
    Some((code, end + 2))
}

#[cfg(test)]
mod tests {
    use super::unescape;

    #[test]
    fn resolves_what_it_can_and_keeps_the_rest() {
        assert_eq!(unescape("&lt;a&gt; &amp;lt; &#65;&#x1F;&#0;"), "<a> &lt; A\x1f\0");
        assert_eq!(unescape("&#xD83D;&#xDE00; &#xD83D;"), "😀 \u{fffd}");
        assert_eq!(unescape("a & b &bomb; &#; &"), "a & b &bomb; &#; &");
        assert_eq!(unescape("a\r\nb\rc&#13;"), "a\nb\nc\r");
    }
}
