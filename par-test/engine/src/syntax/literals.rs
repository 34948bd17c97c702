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
        let is_float = self.at(Kind::Float);
        let span = self.advance();
        let text = self.text_of(span).replace('_', "");
        let too_long = || {
            Error::new(span, format!("a number may have at most {MAX_DIGITS} digits"))
                .label("too long")
                .hint("compute it")
        };
        // The lexer has seen to the form, so only the length can be wrong.
        if text.len() > MAX_DIGITS {
            Err(too_long())
        } else if is_float {
            text.parse().map(Literal::Float).map_err(|_| too_long())
        } else {
            text.parse().map(Literal::Integer).map_err(|_| too_long())
        }
    }

    pub(super) fn string(&mut self) -> Result<Literal> {
        let span = self.advance();
        self.unescape(Span { start: span.start + 1, end: span.end - 1, ..span }, false)
    }

    /// `<<1 2 3>>`, or `<<>>`, in which the lexer has found a link.
    pub(super) fn bytes(&mut self) -> Result<Literal> {
        self.advance();
        let mut bytes = Vec::new();
        if !self.eat(Kind::Link) {
            self.advance();
            while !self.eat(Kind::Greater) {
                if !self.at(Kind::Integer) {
                    return Err(self.expected("a whole number or `>>`"));
                }
                if let Literal::Integer(number) = self.number()? {
                    let (_, low_byte) = (number & BigInt::from(255)).to_bytes_le();
                    bytes.extend(low_byte);
                }
            }
        }
        self.expect(Kind::Greater, "`>>`")?;
        Ok(Literal::Bytes(bytes))
    }

    pub(super) fn template(&mut self) -> Result<ExpressionKind> {
        self.advance();
        let mut parts = Vec::new();
        while !self.eat(Kind::TemplateEnd) {
            let kind = self.kind(0);
            let span = self.advance();
            if kind == Kind::TemplateText {
                let text = ExpressionKind::Literal(self.unescape(span, true)?);
                // Without a splice it is a plain literal, and so a Char if it has one character.
                if parts.is_empty() && self.eat(Kind::TemplateEnd) {
                    return Ok(text);
                }
                parts.push((Splice::String, Expression { span, kind: text }));
            } else {
                let splice = if kind == Kind::DataSplice { Splice::Data } else { Splice::String };
                parts.push((splice, self.expression()?));
                self.expect(Kind::CloseBrace, "`}`")?;
            }
        }
        Ok(ExpressionKind::Template(parts))
    }

    fn unescape(&self, span: Span, is_template: bool) -> Result<Literal> {
        let mut rest = self.text_of(span).chars();
        let mut text = String::new();
        let offset = |rest: &Chars<'_>| span.end - rest.as_str().len() as u32;
        while let Some(character) = rest.next() {
            if character != '\\' {
                text.push(character);
                continue;
            }
            let start = offset(&rest) - 1;
            let is_template_sign =
                is_template && ["`", "${", "#{"].iter().any(|sign| rest.as_str().starts_with(sign));
            let escaped = if is_template_sign { rest.next() } else { escape(&mut rest) };
            let Some(escaped) = escaped else {
                let span = Span { start, end: offset(&rest), ..span };
                return Err(Error::new(span, "this escape stands for no character")
                    .label("not an escape")
                    .hint(
                        r#"write \\ for a backslash; the others are \n \r \t \0 \" \x41 \u{e9}"#,
                    ));
            };
            text.push(escaped);
        }
        Ok(Literal::String(text))
    }
}

/// Reads what follows a backslash.
fn escape(rest: &mut Chars<'_>) -> Option<char> {
    Some(match rest.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'x' => hexadecimal(rest, 2)?,
        'u' if rest.as_str().starts_with('{') => {
            rest.next();
            let (digits, _) = rest.as_str().split_once('}')?;
            let character = hexadecimal(rest, digits.len())?;
            rest.next();
            character
        }
        'u' => hexadecimal(rest, 4)?,
        plain @ ('\\' | '"' | '\'' | '/') => plain,
        first => octal(first.to_digit(8)?, rest)?,
    })
}

fn hexadecimal(rest: &mut Chars<'_>, length: usize) -> Option<char> {
    let (digits, after) = rest.as_str().split_at_checked(length)?;
    *rest = after.chars();
    char::from_u32(u32::from_str_radix(digits, 16).ok()?)
}

/// Takes as many digits as fit a byte.
fn octal(first: u32, rest: &mut Chars<'_>) -> Option<char> {
    let mut code = first;
    let further_digits = if first < 4 { 2 } else { 1 };
    for _ in 0..further_digits {
        let Some(digit) = rest.clone().next().and_then(|next| next.to_digit(8)) else { break };
        rest.next();
        code = code * 8 + digit;
    }
    char::from_u32(code)
}
