//! Tokens. Keywords are ordinary words here, because any word can name a branch.

use logos::{Lexer, Logos};

use crate::diagnostic::{Error, Result};
use crate::source::Span;

/// `<<`, `>>` and `>=` are not tokens, since types such as `List<List<a>>` hold the same signs.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
pub(super) enum Kind {
    #[regex("[a-z_][A-Za-z0-9_]*")]
    Lower,
    #[regex("[A-Z][A-Za-z0-9_]*")]
    Upper,
    #[regex("[0-9][0-9_]*")]
    Integer,
    #[regex(r"[0-9][0-9_]*\.[0-9][0-9_]*([eE][+-]?[0-9][0-9_]*)?")]
    Float,
    #[token("\"")]
    String,
    #[token("`")]
    Backtick,
    #[token("//")]
    LineComment,
    #[token("/*")]
    BlockComment,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token("<")]
    Less,
    #[token(">")]
    Greater,
    #[token("<=")]
    LessOrEqual,
    #[token("==")]
    EqualEqual,
    #[token("<>")]
    Link,
    #[token("=")]
    Equal,
    #[token("=>")]
    Arrow,
    #[token("->")]
    Pipe,
    #[token("!")]
    Bang,
    #[token("?")]
    Question,
    #[token(".")]
    Dot,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token("@")]
    At,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    TemplateText,
    /// `${`
    StringSplice,
    /// `#{`
    DataSplice,
    TemplateEnd,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
}

struct Scanner<'a> {
    lexer: Lexer<'a, Kind>,
    file: u32,
    tokens: Vec<Token>,
    /// For each open brace, the backtick of the template that it is a splice of, if any.
    braces: Vec<Option<Span>>,
}

/// The tokens of `text`, the last of which is [`Kind::End`].
pub(super) fn tokens(text: &str, file: u32) -> Result<Vec<Token>> {
    let mut scanner =
        Scanner { lexer: Kind::lexer(text), file, tokens: Vec::new(), braces: Vec::new() };
    while let Some(kind) = scanner.lexer.next() {
        let kind = kind.map_err(|()| scanner.stray_character())?;
        scanner.take(kind)?;
    }
    let end = text.trim_end().len();
    scanner.push(Kind::End, end, end);
    Ok(scanner.tokens)
}

impl Scanner<'_> {
    fn span(&self) -> Span {
        let range = self.lexer.span();
        Span { file: self.file, start: range.start as u32, end: range.end as u32 }
    }

    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        let span = Span { file: self.file, start: start as u32, end: end as u32 };
        self.tokens.push(Token { kind, span });
    }

    fn take(&mut self, kind: Kind) -> Result<()> {
        let (rest, span) = (self.lexer.remainder(), self.span());
        match kind {
            Kind::LineComment => self.lexer.bump(rest.find('\n').unwrap_or(rest.len())),
            Kind::BlockComment => {
                let length = comment_length(rest).ok_or_else(|| unclosed(span, "comment", "*/"))?;
                self.lexer.bump(length);
            }
            Kind::String => {
                let length = unescaped(rest, |rest| rest.starts_with(b"\""));
                self.lexer.bump(length.ok_or_else(|| unclosed(span, "string", "\""))? + 1);
                self.tokens.push(Token { kind, span: self.span() });
            }
            _ => self.tokens.push(Token { kind, span }),
        }
        match kind {
            Kind::Backtick => return self.template_text(span),
            Kind::OpenBrace => self.braces.push(None),
            Kind::CloseBrace => {
                if let Some(Some(backtick)) = self.braces.pop() {
                    return self.template_text(backtick);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads up to the next splice, or to the end of the template.
    fn template_text(&mut self, backtick: Span) -> Result<()> {
        let (rest, start) = (self.lexer.remainder(), self.lexer.span().end);
        let is_stop = |rest: &[u8]| matches!(rest, [b'`', ..] | [b'$' | b'#', b'{', ..]);
        let length = unescaped(rest, is_stop).ok_or_else(|| unclosed(backtick, "template", "`"))?;
        let (kind, width) = match rest.as_bytes()[length] {
            b'$' => (Kind::StringSplice, 2),
            b'#' => (Kind::DataSplice, 2),
            _ => (Kind::TemplateEnd, 1),
        };
        if length > 0 {
            self.push(Kind::TemplateText, start, start + length);
        }
        self.push(kind, start + length, start + length + width);
        if kind != Kind::TemplateEnd {
            self.braces.push(Some(backtick));
        }
        self.lexer.bump(length + width);
        Ok(())
    }

    fn stray_character(&self) -> Error {
        let character = self.lexer.slice().chars().next().unwrap_or_default();
        let hint = match character {
            '\'' => "write a character as a string of one, such as \"a\"",
            '&' | '|' => "conditions are joined with `and` and `or`",
            '%' => "a remainder is `Nat.Mod(a, b)` or `Int.Mod(a, b)`",
            _ => "remove it, or put it in a string or a comment",
        };
        Error::new(self.span(), format!("the character {character:?} has no meaning in Par"))
            .label("not part of any token")
            .hint(hint)
    }
}

fn unclosed(span: Span, what: &str, closer: &str) -> Error {
    Error::new(span, format!("this {what} never ends"))
        .label("it starts here")
        .hint(format!("close it with {closer}"))
}

/// The first offset, not after a backslash, at which `is_stop` holds.
fn unescaped(text: &str, is_stop: impl Fn(&[u8]) -> bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        if is_stop(&bytes[at..]) {
            return Some(at);
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    None
}

fn comment_length(text: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 1_usize);
    while depth > 0 {
        (at, depth) = match bytes.get(at..at + 2)? {
            b"/*" => (at + 2, depth + 1),
            b"*/" => (at + 2, depth - 1),
            _ => (at + 1, depth),
        };
    }
    Some(at)
}
