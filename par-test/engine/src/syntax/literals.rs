//! Numbers, strings, bytes and templates.

use std::str::Chars;

use num_bigint::BigInt;

use super::ast::{Expression, ExpressionKind, Literal, Splice};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::{Error, Result};
use crate::source::Span;

/// Reading digits takes quadratic time.
const MAX_DIGITS: usize = 100_000;

impl Parser<'_> {
    pub(super) fn number(&mut self) -> Result<Literal> {
        let is_negative = self.at(Kind::Minus);
        if is_negative || self.at(Kind::Plus) {
            self.advance();
        }
        if !matches!(self.kind(0), Kind::Integer | Kind::Float) {
            return Err(self.expected("a number").hint("the opposite of `x` is `neg x`"));
        }
        let (is_float, span) = (self.at(Kind::Float), self.advance());
        let digits = self.text_of(span).replace('_', "");
        let text = if is_negative { format!("-{digits}") } else { digits };
        let literal = match is_float {
            _ if text.len() > MAX_DIGITS => None,
            true => text.parse().ok().map(Literal::Float),
            false => text.parse().ok().map(Literal::Integer),
        };
        literal.ok_or_else(|| {
            Error::new(span, format!("a number may have at most {MAX_DIGITS} digits"))
                .label("too long")
                .hint("compute it")
        })
    }

    pub(super) fn string(&mut self) -> Result<Literal> {
        let span = self.advance();
        self.unescape(Span { start: span.start + 1, end: span.end - 1, ..span })
    }

    /// `<<1 2 3>>`
    pub(super) fn bytes(&mut self) -> Result<Literal> {
        self.advance();
        let mut bytes = Vec::new();
        if !self.eat(Kind::Link) {
            self.advance();
            while !self.eat(Kind::Greater) {
                if !matches!(self.kind(0), Kind::Integer | Kind::Minus) {
                    return Err(self.expected("a whole number or `>>`"));
                }
                let Literal::Integer(number) = self.number()? else {
                    return Err(self.expected("a whole number"));
                };
                bytes.push(u8::try_from(number & BigInt::from(255)).unwrap_or_default());
            }
        }
        self.expect(Kind::Greater, "`>>`")?;
        Ok(Literal::Bytes(bytes))
    }

    pub(super) fn template(&mut self) -> Result<ExpressionKind> {
        self.advance();
        let mut parts = Vec::new();
        while !self.eat(Kind::TemplateEnd) {
            let (kind, span) = (self.kind(0), self.advance());
            if kind == Kind::TemplateText {
                let kind = ExpressionKind::Literal(self.unescape(span)?);
                parts.push((Splice::String, Expression { span, kind }));
            } else {
                let splice = if kind == Kind::DataSplice { Splice::Data } else { Splice::String };
                parts.push((splice, self.in_condition(false, Self::expression)?));
                self.expect(Kind::CloseBrace, "`}`")?;
            }
        }
        Ok(ExpressionKind::Template(parts))
    }

    fn unescape(&self, span: Span) -> Result<Literal> {
        let (mut rest, mut text) = (self.text_of(span).chars(), String::new());
        while let Some(character) = rest.next() {
            if character != '\\' {
                text.push(character);
                continue;
            }
            let start = span.end - rest.as_str().len() as u32 - 1;
            text.push(escape(&mut rest).ok_or_else(|| {
                let span = Span { start, end: span.end - rest.as_str().len() as u32, ..span };
                Error::new(span, "this escape stands for no character")
                    .label("not an escape")
                    .hint(r#"write \\ for a backslash; the others are \n \r \t \0 \" \x41 \u{e9}"#)
            })?);
        }
        Ok(Literal::String(text))
    }
}

fn escape(rest: &mut Chars<'_>) -> Option<char> {
    let hexadecimal = |digits: String| char::from_u32(u32::from_str_radix(&digits, 16).ok()?);
    Some(match rest.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'x' => hexadecimal(rest.take(2).collect())?,
        'u' if rest.as_str().starts_with('{') => {
            hexadecimal(rest.skip(1).take_while(|it| *it != '}').collect())?
        }
        'u' => hexadecimal(rest.take(4).collect())?,
        plain @ ('\\' | '"' | '\'' | '`' | '$' | '#' | '/') => plain,
        _ => return None,
    })
}
