//! Makes text from tests safe to keep and to show.

use std::borrow::Cow;

/// Removes terminal escape sequences and replaces other control characters with their symbols
/// (`␀`), so that the text cannot move a cursor. Tabs stay, and every line end becomes `\n`.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut clean = String::with_capacity(text.len());
    // Line by line, so that a sequence which was cut off cannot swallow the lines after it.
    for line in show_controls(text).split_inclusive('\n') {
        clean.extend(anstream::adapter::strip_str(line.trim_end_matches('\n')));
        if line.ends_with('\n') {
            clean.push('\n');
        }
    }
    Cow::Owned(clean)
}

/// Gives a symbol to each control character that starts no escape sequence. Stripping would drop
/// them, and two values that differ only by one would then look the same.
fn show_controls(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        match c {
            '\x1b' if rest.starts_with(['[', ']', '\\', '(']) => shown.push(c),
            // A bell also ends a title or a link, and its symbol is then stripped as part of that.
            '\x07' => shown.push_str("␇\x07"),
            '\r' if rest.starts_with('\n') => {}
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => shown.push('\n'),
            // Unicode's Control Pictures are in the order of the characters that they stand for.
            '\0'..='\x1f' if is_unsafe(c) => shown.extend(char::from_u32(0x2400 + u32::from(c))),
            _ if is_unsafe(c) => shown.push(char::REPLACEMENT_CHARACTER),
            _ => shown.push(c),
        }
    }
    shown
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
    let first_visible = text.find(|c: char| !c.is_whitespace())?;
    let line_start = text[..first_visible].rfind('\n').map_or(0, |at| at + 1);
    Some(text[line_start..].to_owned())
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
    fn stripping_loses_no_text_around_a_sequence() {
        assert_eq!(plain("\x1b]0;cut off\nnext\x1b[3\nlast\x1b"), "\nnext\nlast␛");
        assert_eq!(plain("\x1b[32m✓\x1b[0m é\x07 \x1b]0;✜é\x07ü"), "✓ é␇ ü");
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
