//! From text to tokens. Comments are left out, and a template becomes its texts and its splices.

use logos::{Lexer, Logos};

use crate::diagnostic::{Error, Result};
use crate::source::Span;

/// The words that cannot be a name. `and`, `or`, `not` and `neg` can.
const KEYWORDS: &[&str] = &[
    "as",
    "begin",
    "box",
    "case",
    "catch",
    "chan",
    "choice",
    "dec",
    "def",
    "default",
    "do",
    "dual",
    "either",
    "else",
    "export",
    "external",
    "if",
    "import",
    "in",
    "is",
    "iterative",
    "let",
    "loop",
    "module",
    "poll",
    "recursive",
    "repoll",
    "self",
    "submit",
    "throw",
    "try",
    "type",
    "unfounded",
];

/// `<<` and `>>` are not tokens, since types such as `List<List<a>>` hold the same signs.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
pub(crate) enum Kind {
    #[regex("[a-z_][A-Za-z0-9_]*")]
    Lower,
    Keyword,
    #[regex("[A-Z][A-Za-z0-9_]*")]
    Upper,
    #[regex("[+-]?[0-9](_?[0-9])*")]
    Integer,
    #[regex(r"[+-]?[0-9](_?[0-9])*\.[0-9](_?[0-9])*([eE][+-]?[0-9](_?[0-9])*)?")]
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
    #[token(">=")]
    GreaterOrEqual,
    #[token("!=")]
    NotEqual,
    #[token("+=")]
    PlusEqual,
    #[token("-=")]
    MinusEqual,
    #[token("*=")]
    StarEqual,
    #[token("/=")]
    SlashEqual,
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

impl Kind {
    pub(super) fn is_operator(self) -> bool {
        use Kind::{EqualEqual, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        matches!(self, Less | LessOrEqual | Greater | GreaterOrEqual | EqualEqual | NotEqual)
            || matches!(self, Self::Plus | Self::Minus | Self::Star | Self::Slash)
    }

    pub(crate) fn opens_group(self) -> bool {
        use Kind::{DataSplice, OpenBrace, OpenBracket, OpenParen, StringSplice};
        matches!(self, OpenParen | OpenBracket | OpenBrace | StringSplice | DataSplice)
    }

    pub(crate) fn closes_group(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBracket | Self::CloseBrace)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

impl Token {
    /// Its text if it is a lower-case word, or else nothing.
    pub(super) fn word(self, text: &str) -> &str {
        match self.kind {
            Kind::Lower | Kind::Keyword => &text[self.span.range()],
            _ => "",
        }
    }
}

struct Scanner<'a> {
    lexer: Lexer<'a, Kind>,
    file: u32,
    tokens: Vec<Token>,
    /// For each open brace, the backtick of the template that it is a splice of, if any.
    braces: Vec<Option<Span>>,
}

/// The tokens of `text`, the last of which is [`Kind::End`].
pub(crate) fn tokens(text: &str, file: u32) -> Result<Vec<Token>> {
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
        let rest = self.lexer.remainder();
        let span = self.span();
        match kind {
            Kind::Lower if KEYWORDS.binary_search(&self.lexer.slice()).is_ok() => {
                self.tokens.push(Token { kind: Kind::Keyword, span });
            }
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
        let rest = self.lexer.remainder();
        let start = self.lexer.span().end;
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
        if character == '\u{feff}' {
            return Error::new(self.span(), "the file has a byte-order mark, which `par` refuses")
                .label("here, though no editor shows it")
                .hint("save the file as UTF-8 without a BOM");
        }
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
    let bytes = text.as_bytes();
    let mut at = 0;
    while at < bytes.len() {
        if is_stop(&bytes[at..]) {
            return Some(at);
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    None
}

/// The length of a block comment from after its `/*`. Such comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let mut at = 0;
    let mut depth = 1_usize;
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => depth += 1,
            b"*/" => depth -= 1,
            _ => {
                at += 1;
                continue;
            }
        }
        at += 2;
    }
    Some(at)
}
