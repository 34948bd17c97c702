//! The cursor over the tokens, which the other files of the parser share.

use super::Dialect;
use super::ast::{Label, Name, Path};
use super::lexer::{Kind, Token};
use crate::diagnostic::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::source::Span;
use crate::symbol::Symbols;

/// Words that cannot name a variable.
const RESERVED: &[&str] = &[
    "begin",
    "box",
    "case",
    "chan",
    "choice",
    "dec",
    "def",
    "do",
    "dual",
    "either",
    "else",
    "in",
    "iterative",
    "let",
    "loop",
    "recursive",
    "self",
    "type",
    "unfounded",
];

/// Words that could still name a variable in 2025.
const RESERVED_SINCE: &[&str] = &[
    "and", "catch", "default", "export", "if", "import", "is", "module", "neg", "not", "or",
    "poll", "repoll", "submit", "throw", "try",
];

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    pub(super) position: usize,
    pub(super) depth: usize,
    pub(super) dialect: Dialect,
    pub(super) symbols: &'a mut Symbols,
    /// Whether a `=>` ahead ends the condition of an `if`, and so is no sign of a next branch.
    pub(super) is_in_condition: bool,
}

impl<'a> Parser<'a> {
    pub(super) fn new(
        text: &'a str,
        tokens: Vec<Token>,
        dialect: Dialect,
        symbols: &'a mut Symbols,
    ) -> Self {
        Self { text, tokens, position: 0, depth: 0, dialect, symbols, is_in_condition: false }
    }

    pub(super) fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    pub(super) fn span(&self) -> Span {
        self.token(0).span
    }

    pub(super) fn previous(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    /// From `start` to the last token that was taken.
    pub(super) fn since(&self, start: Span) -> Span {
        start.to(self.previous())
    }

    pub(super) fn text_of(&self, span: Span) -> &'a str {
        &self.text[span.start as usize..span.end as usize]
    }

    /// The text of a token if it is a lower-case word, or else nothing.
    pub(super) fn word(&self, ahead: usize) -> &'a str {
        let token = self.token(ahead);
        if token.kind == Kind::Lower { self.text_of(token.span) } else { "" }
    }

    /// Whether nothing stands between a token and the one before it.
    pub(super) fn touches(&self, ahead: usize) -> bool {
        let before = if ahead == 0 { self.previous() } else { self.token(ahead - 1).span };
        before.end == self.token(ahead).span.start
    }

    pub(super) fn starts_line(&self) -> bool {
        let (before, here) = (self.previous().end as usize, self.span().start as usize);
        self.text.get(before..here).is_some_and(|gap| gap.contains('\n'))
    }

    pub(super) fn is_in_first_column(&self) -> bool {
        self.text[..self.span().start as usize].ends_with('\n')
    }

    pub(super) fn advance(&mut self) -> Span {
        let span = self.span();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        span
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.position = (self.position + count).min(self.tokens.len() - 1);
    }

    pub(super) fn at(&self, kind: Kind) -> bool {
        self.kind(0) == kind
    }

    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        let is_there = self.at(kind);
        self.skip(usize::from(is_there));
        is_there
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.word(0) == word && self.eat(Kind::Lower)
    }

    pub(super) fn expect(&mut self, kind: Kind, what: &str) -> Result<Span> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let found = match self.kind(0) {
            Kind::End => "the end of the file".to_owned(),
            Kind::String => "a string".to_owned(),
            Kind::Backtick | Kind::TemplateText | Kind::TemplateEnd => "a template".to_owned(),
            _ => format!("`{:.40}`", self.text_of(self.span())),
        };
        Error::new(self.span(), format!("expected {what}, found {found}"))
            .label(format!("expected {what}"))
            .hint(format!("write {what} here, or look for an unclosed bracket before it"))
    }

    /// Runs `parse` one level deeper.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = parse(self);
        self.depth = depth;
        result
    }

    /// Counts a level until the enclosing [`nested`](Self::nested) ends.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING { Err(Error::too_deep(self.span())) } else { Ok(()) }
    }

    pub(super) fn in_condition<T>(&mut self, is_in: bool, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_condition, is_in);
        let result = parse(self);
        self.is_in_condition = outer;
        result
    }

    /// Entries with commas between them, after the opening bracket and up to the closing one.
    pub(super) fn list<T>(
        &mut self,
        close: Kind,
        mut entry: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        while !self.eat(close) {
            entries.push(self.in_condition(false, &mut entry)?);
            if !self.eat(Kind::Comma) && !self.at(close) {
                return Err(self.expected(match close {
                    Kind::CloseParen => "`,` or `)`",
                    Kind::CloseBracket => "`,` or `]`",
                    _ => "`,` or `>`",
                }));
            }
        }
        Ok(entries)
    }

    /// Entries in braces, where commas may be left out.
    pub(super) fn braces(&mut self, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(Kind::OpenBrace, "`{`")?;
        while !self.eat(Kind::CloseBrace) {
            self.in_condition(false, &mut entry)?;
            self.eat(Kind::Comma);
        }
        Ok(())
    }

    /// How far ahead the token after the bracket that closes the one at `ahead` is.
    pub(super) fn after_group(&self, mut ahead: usize) -> usize {
        let mut depth = 0_usize;
        loop {
            match self.kind(ahead) {
                Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => depth += 1,
                Kind::StringSplice | Kind::DataSplice => depth += 1,
                Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => {
                    depth = depth.saturating_sub(1);
                }
                Kind::End => return ahead,
                _ => {}
            }
            ahead += 1;
            if depth == 0 {
                return ahead;
            }
        }
    }

    pub(super) fn name(&mut self, kind: Kind, what: &str) -> Result<Name> {
        let span = self.expect(kind, what)?;
        Ok(Name { symbol: self.symbols.intern(self.text_of(span)), span })
    }

    /// The word at the cursor, if it is a keyword in this dialect.
    pub(super) fn keyword(&self) -> &'a str {
        let word = self.word(0);
        let has_operand = || {
            let starts = [
                Kind::Lower,
                Kind::Upper,
                Kind::Integer,
                Kind::Float,
                Kind::OpenBrace,
                Kind::Minus,
            ];
            starts.contains(&self.kind(1)) && !matches!(self.word(1), "in" | "and" | "or" | "is")
        };
        if word == "neg" && !has_operand() {
            return "";
        }
        let is_late = self.dialect != Dialect::Of2025 && RESERVED_SINCE.contains(&word);
        let is_of_late_2025 = matches!(word, "catch" | "throw" | "try" | "default");
        if is_late || is_of_late_2025 || RESERVED.contains(&word) { word } else { "" }
    }

    pub(super) fn at_variable(&self) -> bool {
        self.at(Kind::Lower) && self.keyword().is_empty()
    }

    pub(super) fn variable(&mut self, what: &str) -> Result<Name> {
        match self.keyword() {
            "" => self.name(Kind::Lower, what),
            word => Err(self.expected(what).hint(format!("`{word}` is a keyword, not a name"))),
        }
    }

    /// `.name`
    pub(super) fn branch_name(&mut self) -> Result<Name> {
        let dot = self.expect(Kind::Dot, "a branch such as `.name`")?;
        let name = self.name(Kind::Lower, "a lower-case name after the dot")?;
        Ok(Name { span: dot.to(name.span), ..name })
    }

    pub(super) fn path(&mut self) -> Result<Path> {
        let name = self.name(Kind::Upper, "an upper-case name")?;
        if self.at(Kind::Dot) && self.kind(1) == Kind::Upper {
            self.advance();
            return Ok(Path { module: Some(name), name: self.name(Kind::Upper, "a name")? });
        }
        Ok(Path { module: None, name })
    }

    /// `@name`, if it is there. After `loop`, a slash may be a division.
    pub(super) fn label(&mut self, may_divide: bool) -> Result<Label> {
        let is_old = self.at(Kind::Slash) && self.kind(1) == Kind::Lower;
        if is_old && self.dialect != Dialect::Of2025 && !may_divide {
            return Err(Error::new(self.span(), "a label starts with `@`")
                .label("the spelling of 2025")
                .hint(format!(
                    "this file seems to be in the 2025 dialect; write `@{}`",
                    self.word(1)
                )));
        }
        if self.at(Kind::At) || (is_old && self.dialect == Dialect::Of2025) {
            self.advance();
            return Ok(Some(self.name(Kind::Lower, "a label")?.symbol));
        }
        Ok(None)
    }
}

/// Refuses what came into Par after the commit that this engine matches.
pub(super) fn later_dialect(span: Span, what: &str, instead: &str) -> Error {
    Error::new(span, format!("{what} is not part of this version of Par"))
        .label("a later spelling")
        .hint(format!("this file seems to be in a dialect from after May 2026; {instead}"))
}
