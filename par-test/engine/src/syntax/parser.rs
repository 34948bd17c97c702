//! The cursor over the tokens, which the other files of the parser share.

use super::ast::{Label, Name, Path};
use super::lexer::{Kind, Token};
use super::lookahead::Lookahead;
use crate::diagnostic::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::source::{SourceFile, Span};
use crate::symbol::Symbols;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    lookahead: Lookahead,
    pub(super) position: usize,
    depth: usize,
    pub(super) symbols: &'a mut Symbols,
    /// Whether `external` may stand for what the engine provides.
    pub(super) is_built_in: bool,
    /// Whether the definition at hand has a variable `todo`, which is then no keyword.
    pub(super) binds_todo: bool,
    /// The definitions that the one at hand has named so far.
    pub(super) mentions: Vec<Path>,
    /// The position after the last expression that was read, for hints.
    pub(super) expression_end: usize,
}

/// One of the parser's own methods, passed to another that is the same for several.
pub(super) type Rule<'a, T> = fn(&mut Parser<'a>) -> Result<T>;

impl<'a> Parser<'a> {
    pub(super) fn new(
        source: &'a SourceFile,
        tokens: Vec<Token>,
        symbols: &'a mut Symbols,
    ) -> Self {
        Self {
            text: &source.text,
            lookahead: Lookahead::new(&source.text, &tokens),
            tokens,
            position: 0,
            depth: 0,
            symbols,
            is_built_in: source.is_built_in,
            binds_todo: false,
            mentions: Vec::new(),
            expression_end: usize::MAX,
        }
    }

    /// The position so far ahead, or that of the end.
    fn position_of(&self, ahead: usize) -> usize {
        (self.position + ahead).min(self.tokens.len() - 1)
    }

    fn token(&self, ahead: usize) -> Token {
        self.tokens[self.position_of(ahead)]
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
        &self.text[span.range()]
    }

    /// The text of a token if it is a lower-case word, or else nothing.
    pub(super) fn word(&self, ahead: usize) -> &'a str {
        self.token(ahead).word(self.text)
    }

    /// Whether nothing stands between a token ahead and the one before it.
    pub(super) fn touches(&self, ahead: usize) -> bool {
        self.token(ahead - 1).span.end == self.token(ahead).span.start
    }

    /// The text from the start of the line to the cursor.
    pub(super) fn line_so_far(&self) -> &'a str {
        let before = &self.text[..self.span().start as usize];
        before.rsplit_once('\n').map_or(before, |(_, line)| line)
    }

    pub(super) fn is_in_first_column(&self) -> bool {
        self.text[..self.span().start as usize].ends_with('\n')
    }

    /// How far ahead the token after the bracket that closes the one at `ahead` is.
    pub(super) fn after_group(&self, ahead: usize) -> usize {
        self.lookahead.after_group(self.position_of(ahead)) - self.position
    }

    pub(super) fn sees_operator(&self) -> bool {
        self.lookahead.sees_operator(self.position)
    }

    pub(super) fn advance(&mut self) -> Span {
        let span = self.span();
        self.skip(1);
        span
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.position = self.position_of(count);
    }

    pub(super) fn at(&self, kind: Kind) -> bool {
        self.kind(0) == kind
    }

    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        let is_there = self.at(kind);
        if is_there {
            self.advance();
        }
        is_there
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let is_there = self.word(0) == word;
        if is_there {
            self.advance();
        }
        is_there
    }

    pub(super) fn expect(&mut self, kind: Kind, what: &str) -> Result<Span> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub(super) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Runs `parse` one level deeper.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Counts a level until the enclosing [`nested`](Self::nested) ends.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING { Err(Error::too_deep(self.span())) } else { Ok(()) }
    }

    /// Entries with commas between them, after the opening bracket and up to the closing one.
    pub(super) fn list<T>(
        &mut self,
        close: Kind,
        mut entry: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        while !self.eat(close) {
            entries.push(entry(self)?);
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

    /// A [`list`](Self::list) that may not be empty.
    pub(super) fn filled_list<T>(
        &mut self,
        close: Kind,
        entry: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.at(close) {
            return Err(self.expected("at least one item").hint("`!` stands for nothing"));
        }
        self.list(close, entry)
    }

    /// Entries in braces, where commas may be left out.
    pub(super) fn braces(&mut self, mut entry: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(Kind::OpenBrace, "`{`")?;
        while !self.eat(Kind::CloseBrace) {
            entry(self)?;
            self.eat(Kind::Comma);
        }
        Ok(())
    }

    pub(super) fn name(&mut self, kind: Kind, what: &str) -> Result<Name> {
        if self.at(Kind::Keyword) && kind == Kind::Lower {
            let hint = format!("`{}` is a keyword; choose another name", self.word(0));
            return Err(self.expected(what).hint(hint));
        }
        let span = self.expect(kind, what)?;
        Ok(Name { symbol: self.symbols.intern(self.text_of(span)), span })
    }

    /// `.name`
    pub(super) fn branch_name(&mut self) -> Result<Name> {
        let dot = self.expect(Kind::Dot, "a branch such as `.name`")?;
        let name = self.name(Kind::Lower, "a lower-case name after the dot")?;
        Ok(Name { span: dot.to(name.span), ..name })
    }

    /// `.name` or `.name*`. A starred one is also put in `star`.
    pub(super) fn starrable_name(&mut self, star: &mut Option<Name>) -> Result<Name> {
        let name = self.branch_name()?;
        if self.eat(Kind::Star)
            && let Some(first) = star.replace(name)
        {
            return Err(Error::new(name.span, "only one branch can have a star")
                .label("the second")
                .related(first.span, "the first")
                .hint("star the one that is always safe to select for a value that is unused"));
        }
        Ok(name)
    }

    pub(super) fn path(&mut self) -> Result<Path> {
        let name = self.name(Kind::Upper, "an upper-case name")?;
        if self.at(Kind::Dot) && self.kind(1) == Kind::Upper {
            self.advance();
            return Ok(Path { module: Some(name), name: self.name(Kind::Upper, "a name")? });
        }
        Ok(Path { module: None, name })
    }

    /// `@name`, if it is there. After `.loop` or `.try`, a slash may be a division.
    pub(super) fn label(&mut self, may_divide: bool) -> Result<Label> {
        if self.at(Kind::Slash) && self.kind(1) == Kind::Lower && !may_divide {
            return Err(Error::new(self.span(), "a label starts with `@`")
                .label("the spelling of 2025")
                .hint(format!("write `@{}`", self.word(1))));
        }
        if self.eat(Kind::At) {
            return Ok(Some(self.name(Kind::Lower, "a label")?.symbol));
        }
        Ok(None)
    }
}

/// Of branches with the same name `par` keeps the last, and never looks at the others.
pub(super) fn keep_last_of_each<T>(branches: &mut Vec<T>, name: impl Fn(&T) -> Name) {
    let mut seen = rustc_hash::FxHashSet::default();
    branches.reverse();
    branches.retain(|branch| seen.insert(name(branch).symbol));
    branches.reverse();
}
