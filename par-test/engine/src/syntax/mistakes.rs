//! Syntax errors. Where the token at fault tells what was meant, the hint says what to write.

use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::Error;

impl Parser<'_> {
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
            .better_hint(self.likely_mistake())
    }

    fn likely_mistake(&self) -> Option<&'static str> {
        let kind = self.kind(0);
        let is_signed_number = matches!(kind, Kind::Integer | Kind::Float)
            && self.text_of(self.span()).starts_with(['+', '-']);
        // Whether the token comes straight after an expression that could not take it.
        let is_after_expression = self.position == self.expression_end;
        let is_operator = kind.is_operator() || matches!(self.word(0), "is" | "and" | "or");
        Some(match kind {
            _ if is_signed_number && is_after_expression => {
                "a sign that touches digits is a part of the number; write `n - 1`, with spaces"
            }
            _ if is_operator && is_after_expression && self.at_list_or_bytes(1) => {
                "a list or bytes after an operator needs braces: `xs == {*(1, 2)}`"
            }
            _ if is_operator && is_after_expression => {
                "put braces around each side of the operator, as in `{if { ... }} + 1`"
            }
            Kind::Pipe | Kind::Dot if is_after_expression => {
                "put braces around the value before it, as in `{10}->F` or `{xs.loop}.next`"
            }
            Kind::Semicolon => "`;` may follow only a command such as `name.branch`; remove it",
            Kind::Arrow | Kind::Bang | Kind::Lower if self.is_in_unseparated_branch() => {
                "if a new branch starts on this line, end the one before it with a comma"
            }
            Kind::Minus => "the opposite of `x` is `neg x`",
            _ => return None,
        })
    }

    /// Whether the line at hand starts with a dot that was read as a step of the line before.
    fn is_in_unseparated_branch(&self) -> bool {
        self.position == self.expression_end && self.line_so_far().trim_start().starts_with('.')
    }
}
