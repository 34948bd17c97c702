//! From text to a syntax tree.

pub(crate) mod ast;
mod expressions;
mod items;
mod lexer;
mod literals;
mod operators;
mod parser;
mod patterns;
mod processes;
mod types;

use crate::diagnostic::Error;
use crate::symbol::Symbols;

/// The spelling that a file is read in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// That of the book, with the later spellings that do not conflict with it.
    Current,
    /// Labels are `/name`, and in `(type a, b)` both are types.
    Of2025,
    /// The current one, in which `external` stands for what the engine provides.
    Library,
}

/// Parses a file. After an error it goes on at the next item, so the tree may lack some.
pub(crate) fn parse(
    text: &str,
    file: u32,
    dialect: Dialect,
    symbols: &mut Symbols,
    errors: &mut Vec<Error>,
) -> ast::File {
    match lexer::tokens(text, file) {
        Ok(tokens) => parser::Parser::new(text, tokens, dialect, symbols).file(errors),
        Err(error) => {
            errors.push(error);
            ast::File::default()
        }
    }
}
