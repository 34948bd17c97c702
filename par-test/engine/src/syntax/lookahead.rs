//! What the parser must know of the tokens far ahead of it, found in one pass from the back.
//!
//! `par` reads an expression with operators only if it sees one ahead, outside brackets and before
//! the next comma or `=>`. What it takes for an operator depends on the tokens on both sides, so
//! that `x == *(1)` has none. This decides which programs parse, and so is kept as it is there.

use super::lexer::{Kind, Token};

pub(super) struct Lookahead {
    /// For each opening bracket, the position of the token after the one that closes it.
    after_groups: Vec<u32>,
    /// For each position, whether an operator is there or ahead of it.
    operators: Vec<bool>,
    /// For each position, whether the token is an operator between two operands.
    binaries: Vec<bool>,
}

impl Lookahead {
    pub(super) fn new(text: &str, tokens: &[Token]) -> Self {
        let end = tokens.len() - 1;
        let mut after_groups = vec![end as u32; tokens.len()];
        let mut operators = vec![false; tokens.len()];
        let mut binaries = vec![false; tokens.len()];
        let mut closers = Vec::new();
        for position in (0..end).rev() {
            let token = tokens[position];
            let is_before_operand = starts_operand(tokens[position + 1].kind);
            let is_after_operand = position > 0 && ends_operand(tokens[position - 1].kind);
            let word = token.word(text);
            binaries[position] = match word {
                "is" => is_after_operand && tokens[position + 1].kind == Kind::Dot,
                "and" | "or" => is_after_operand && is_before_operand,
                _ => token.kind.is_operator() && is_after_operand && is_before_operand,
            };
            operators[position] = if token.kind.opens_group() {
                let after = closers.pop().map_or(end, |closer| closer + 1);
                after_groups[position] = after as u32;
                operators[after]
            } else if token.kind.closes_group() {
                closers.push(position);
                false
            } else if matches!(token.kind, Kind::Comma | Kind::Arrow)
                || matches!(word, "dec" | "def" | "type" | "module" | "import" | "export")
            {
                false
            } else {
                let is_prefix = matches!(word, "not" | "neg") && is_before_operand;
                binaries[position] || is_prefix || operators[position + 1]
            };
        }
        Self { after_groups, operators, binaries }
    }

    pub(super) fn after_group(&self, opener: usize) -> usize {
        self.after_groups[opener] as usize
    }

    /// Whether an expression that starts at `position` is read as one with operators.
    pub(super) fn sees_operator(&self, position: usize) -> bool {
        // The first token of an expression has no operand before it.
        self.operators[position + usize::from(self.binaries[position])]
    }
}

fn starts_operand(kind: Kind) -> bool {
    use Kind::{Backtick, Dot, OpenBrace, OpenBracket, OpenParen};
    is_whole_operand(kind) || matches!(kind, Backtick | OpenParen | OpenBrace | OpenBracket | Dot)
}

fn ends_operand(kind: Kind) -> bool {
    is_whole_operand(kind) || kind.closes_group() || kind == Kind::TemplateEnd
}

fn is_whole_operand(kind: Kind) -> bool {
    use Kind::{Bang, Float, Integer, Lower, String, Upper};
    matches!(kind, Float | Integer | String | Bang | Lower | Upper)
}
