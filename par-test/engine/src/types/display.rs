//! Types as they are written.

use super::{Node, Role, Ty, Types, Var};
use crate::symbol::Symbols;
use crate::syntax::ast::{Constraint, Fixpoint};

/// A longer type is cut off.
const MAX_LENGTH: usize = 200;

impl Constraint {
    pub(crate) fn word(self) -> &'static str {
        ["", "box", "data", "number", "signed"][self as usize]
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

    fn each<T>(&mut self, all: &[T], write: impl Fn(&mut Self, &T)) -> &mut Self {
        for (index, item) in all.iter().enumerate().take(MAX_LENGTH) {
            write(self.put(if index > 0 { ", " } else { "" }), item);
        }
        self
    }

    fn binder(&mut self, variable: Var) -> &mut Self {
        let (variable, symbols) = (self.types.variable(variable), self.symbols);
        self.put(symbols.text(variable.name));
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
            self.put("<").each(bound, |this, it| _ = this.binder(*it)).put(">");
        }
        self.put(open).write(first).put(close).write(rest)
    }

    fn write(&mut self, of: Ty) -> &mut Self {
        let (types, symbols) = (self.types, self.symbols);
        if self.text.len() > MAX_LENGTH {
            return self;
        }
        if let Some((alias, arguments)) = types.names.get(&of) {
            self.put(alias);
            if !arguments.is_empty() {
                self.put("<").each(arguments, |this, it| _ = this.write(*it)).put(">");
            }
            return self;
        }
        let node = types.node(of);
        let named_dual = types.duals.get(&of).filter(|it| types.names.contains_key(it));
        if let (Some(dual), Node::Fixpoint(..)) = (named_dual, &node) {
            return self.put("dual ").write(*dual);
        }
        match node {
            Node::Primitive(primitive) => self.put(&format!("{primitive:?}")),
            Node::Unit => self.put("!"),
            Node::Continuation => self.put("?"),
            Node::Variable(variable) => match types.variable(variable).role {
                Role::SelfReference => self.put("self").label(variable),
                Role::Open(_) => self.put("_"),
                _ => self.put(symbols.text(types.variable_name(variable))),
            },
            Node::Dual(inner) => self.put("dual ").write(inner),
            Node::Box(inner) => self.put("box ").write(inner),
            Node::Pair(bound, first, rest) => self.item(&bound, ["(", ") "], first, rest),
            Node::Function(bound, first, rest) => self.item(&bound, ["[", "] "], first, rest),
            Node::Either(all) if all.is_empty() => self.put("either {}"),
            Node::Either(all) => {
                let variant = |this: &mut Self, (name, payload): &(_, Ty)| {
                    let is_tight = matches!(types.node(*payload), Node::Unit | Node::Pair(..));
                    this.put(".").put(symbols.text(*name));
                    this.put(if is_tight { "" } else { " " }).write(*payload);
                };
                self.put("either { ").each(&all, variant).put(" }")
            }
            Node::Choice(all) => {
                let method = |this: &mut Self, (name, result): &(_, Ty)| {
                    this.put(".").put(symbols.text(*name)).put(" => ").write(*result);
                };
                self.put("choice { ").each(&all, method).put(" }")
            }
            Node::Fixpoint(kind, bound, _, body) => {
                let word = if kind == Fixpoint::Recursive { "recursive" } else { "iterative" };
                self.put(word).label(bound).put(" ").write(body)
            }
            Node::Exists(bound, body) => self.put("(type ").binder(bound).put(") ").write(body),
            Node::Forall(bound, body) => self.put("[type ").binder(bound).put("] ").write(body),
        }
    }
}
