//! From text to a syntax tree, by recursive descent. Each file here adds the rules for one part of
//! the grammar to the one `Parser`.
//!
//! The grammar is that of `par`, odd corners included, so that what parses here parses there. To it
//! are added only the spellings of later versions that `par` has no other meaning for.

pub(crate) mod ast;
mod chains;
mod expressions;
mod items;
pub(crate) mod lexer;
mod literals;
mod lookahead;
mod mistakes;
mod operators;
mod parser;
mod patterns;
mod processes;
mod types;

use crate::diagnostic::Error;
use crate::source::SourceFile;
use crate::symbol::Symbols;

/// Parses a file. After an error it goes on at the next item, so the tree may lack some.
pub(crate) fn parse(
    source: &SourceFile,
    file: u32,
    symbols: &mut Symbols,
    errors: &mut Vec<Error>,
) -> ast::File {
    match lexer::tokens(&source.text, file) {
        Ok(tokens) => parser::Parser::new(source, tokens, symbols).file(errors),
        Err(error) => {
            errors.push(error);
            ast::File::default()
        }
    }
}
