//! Makes text from tests safe to keep and to show.

use std::borrow::Cow;

/// Removes terminal escape sequences and replaces other control characters with their symbols
/// (`␀`), so that the text cannot move a cursor. Tabs stay, and every line end becomes `\n`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\x1b' if chars.next_if_eq(&']').is_some() => {
                while chars.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {}
                chars.next_if_eq(&'\x07');
            }
            '\x1b' if chars.next_if_eq(&'\\').is_some() => {}
            '\x1b' if chars.next_if_eq(&'(').is_some() => drop(chars.next_if_eq(&'B')),
            '\r' if chars.peek() == Some(&'\n') => {}
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => clean.push('\n'),
            '\0'..='\x1f' if is_unsafe(c) => clean.extend(char::from_u32(0x2400 + u32::from(c))),
            _ if is_unsafe(c) => clean.push(char::REPLACEMENT_CHARACTER),
            _ => clean.push(c),
        }
    }
    Cow::Owned(clean)
}

fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}')
}

/// [`plain`], with line ends written as `\n`.
pub fn one_line(text: &str) -> String {
    plain(text).replace('\n', "\\n")
}

/// At most `limit` bytes of `text`, half from each end, and a note of what is left out between.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    Cow::Owned(format!("{} [… {} bytes …] {}", &text[..head], tail - head, &text[tail..]))
}

/// The text without blank lines before it and white space after it, if anything remains.
pub fn non_blank(text: &str) -> Option<String> {
    let text = text.trim_end();
    let indent = &text[..text.find(|c: char| !c.is_whitespace())?];
    Some(text[indent.rfind('\n').map_or(0, |at| at + 1)..].to_owned())
}

/// A count with its noun, as in `1 test` and `2 tests`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_steers_a_terminal_survives() {
        assert_eq!(plain("\x1b[1;31mred\x1b[0m\x1b(B \x1b]0;title\x07ok"), "red ok");
        assert_eq!(plain("\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\"), "link");
        assert_eq!(plain("a\r\nb\rc\u{2028}d\0\x1bc\u{9b}\t"), "a\nb\nc\nd␀␛c\u{fffd}\t");
    }

    #[test]
    fn clipping_keeps_both_ends_and_whole_characters() {
        assert_eq!(clip("ééééé", 6), "é [… 6 bytes …] é");
        assert_eq!(clip("abc", 3), "abc");
    }

    #[test]
    fn indentation_of_the_first_line_stays() {
        assert_eq!(non_blank("\n \n  a\n b \n").as_deref(), Some("  a\n b"));
        assert_eq!(non_blank(" \n"), None);
    }
}
