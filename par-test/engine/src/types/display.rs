//! Types as they are written, for messages.

use super::{Branches, Node, Ty, Types, Var, VarKind};
use crate::symbol::Symbols;
use crate::syntax::ast::{Constraint, Fixpoint};

/// A longer type is cut off.
const MAX_LENGTH: usize = 200;

impl Constraint {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Drop => "drop",
            Self::Share => "box",
            Self::Data => "data",
            Self::Number => "number",
            Self::Signed => "signed",
            Self::Nothing => "none",
        }
    }
}

struct Writer<'a> {
    types: &'a Types,
    symbols: &'a Symbols,
    text: String,
}

impl Types {
    pub(crate) fn show(&self, of: Ty, symbols: &Symbols) -> String {
        let mut writer = Writer { types: self, symbols, text: String::new() };
        writer.write(of);
        if writer.text.len() > MAX_LENGTH {
            writer.text.truncate(writer.text.floor_char_boundary(MAX_LENGTH));
            writer.text.push('…');
        }
        writer.text
    }
}

impl Writer<'_> {
    fn put(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    /// Writes entries with commas between them.
    fn each<T: Copy>(&mut self, all: &[T], write: impl Fn(&mut Self, T) -> &mut Self) -> &mut Self {
        for (index, entry) in all.iter().enumerate().take(MAX_LENGTH) {
            if index > 0 {
                self.put(", ");
            }
            write(self, *entry);
        }
        self
    }

    fn binder(&mut self, variable: Var) -> &mut Self {
        let variable = self.types.variable(variable);
        self.put(self.symbols.text(variable.name));
        match variable.constraint {
            Constraint::Any => self,
            constraint => self.put(": ").put(constraint.word()),
        }
    }

    fn label(&mut self, variable: Var) -> &mut Self {
        match self.symbols.text(self.types.variable(variable).name) {
            "" => self,
            label => self.put("@").put(label),
        }
    }

    fn item(&mut self, bound: &[Var], [open, close]: [&str; 2], first: Ty, rest: Ty) -> &mut Self {
        if !bound.is_empty() {
            self.put("<").each(bound, Self::binder).put(">");
        }
        self.put(open).write(first).put(close).write(rest)
    }

    fn branches(&mut self, word: &str, all: &Branches) -> &mut Self {
        if all.is_empty() {
            return self.put(word).put(" {}");
        }
        self.put(word).put(" { ").each(all, |this, (name, part)| {
            let label = this.symbols.text(name);
            this.put(".").put(label);
            if all.star.is_some_and(|star| star.name == name) {
                this.put("*");
            }
            let gap = match this.types.node(part) {
                _ if word == "choice" => " => ",
                Node::Unit | Node::Pair(..) => "",
                _ => " ",
            };
            this.put(gap).write(part)
        });
        self.put(" }")
    }

    fn write(&mut self, of: Ty) -> &mut Self {
        let types = self.types;
        if self.text.len() > MAX_LENGTH {
            return self;
        }
        if let Some((alias, arguments)) = types.names.get(&of) {
            self.put(alias);
            if !arguments.is_empty() {
                self.put("<").each(arguments, Self::write).put(">");
            }
            return self;
        }
        let node = types.node(of);
        let named_dual = types.duals.get(&of).filter(|dual| types.names.contains_key(dual));
        if let (Some(dual), Node::Fixpoint(..)) = (named_dual, &node) {
            return self.put("dual ").write(*dual);
        }
        match node {
            Node::Primitive(primitive) => self.put(&format!("{primitive:?}")),
            Node::Unit => self.put("!"),
            Node::Continuation => self.put("?"),
            Node::Variable(variable) => match types.variable(variable).kind {
                VarKind::SelfReference => self.put("self").label(variable),
                VarKind::Open(_) => self.put("_"),
                _ => self.put(self.symbols.text(types.variable_name(variable))),
            },
            Node::Dual(inner) => self.put("dual ").write(inner),
            Node::Box(Constraint::Share, inner) => self.put("box ").write(inner),
            Node::Box(captures, inner) => {
                self.put("box<").put(captures.word()).put("> ").write(inner)
            }
            Node::Pair(bound, first, rest) => self.item(&bound, ["(", ") "], first, rest),
            Node::Function(bound, first, rest) => self.item(&bound, ["[", "] "], first, rest),
            Node::Either(all) => self.branches("either", &all),
            Node::Choice(all) => self.branches("choice", &all),
            Node::Fixpoint(kind, bound, _, body) => {
                let word = if kind == Fixpoint::Recursive { "recursive" } else { "iterative" };
                self.put(word).label(bound).put(" ").write(body)
            }
            Node::Exists(bound, body) => self.put("(type ").binder(bound).put(") ").write(body),
            Node::Forall(bound, body) => self.put("[type ").binder(bound).put("] ").write(body),
        }
    }
}
