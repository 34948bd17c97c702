//! Free-variable analysis: which variables each scope takes from around it.
//!
//! The checker moves these into a nested process, and the code generator makes them the parameters
//! of the scope's block. A jump uses whatever its target does. Each list is sorted.

use std::collections::BTreeSet;

use super::ir::{End, Expression, Kind, Process, Scope, Statement, Variable};

type Set = BTreeSet<Variable>;

/// A `loop` uses whatever its body does, itself included, so this repeats until nothing grows.
pub(super) fn of(value: &Expression<'_>, scopes: usize) -> Vec<Vec<Variable>> {
    let mut finder = Finder { captures: vec![Vec::new(); scopes], has_grown: true };
    while std::mem::take(&mut finder.has_grown) {
        finder.expression(value, &mut Set::new());
    }
    finder.captures
}

struct Finder {
    captures: Vec<Vec<Variable>>,
    has_grown: bool,
}

impl Finder {
    fn record(&mut self, scope: Scope, own: Set, used: &mut Set) {
        self.captures[scope] = own.iter().copied().collect();
        used.extend(own);
    }

    fn record_loop(&mut self, scope: Scope, own: Set, used: &mut Set) {
        self.has_grown |= own.len() != self.captures[scope].len();
        self.record(scope, own, used);
    }

    fn all<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expression<'e>>) -> Set {
        let mut used = Set::new();
        for part in parts {
            self.expression(part, &mut used);
        }
        used
    }

    fn expression(&mut self, expression: &Expression<'_>, used: &mut Set) {
        match &expression.kind {
            Kind::Literal(_) | Kind::Unit | Kind::Global(_) | Kind::Todo => {}
            Kind::Variable(variable) | Kind::Verdict(_, variable) => {
                used.insert(*variable);
            }
            Kind::List(items) => used.extend(self.all(items)),
            Kind::Template(parts) => used.extend(self.all(parts.iter().map(|(_, part)| part))),
            Kind::Pair(a, b)
            | Kind::Apply(a, b)
            | Kind::Arithmetic(_, a, b)
            | Kind::Comparison(_, _, a, b) => {
                self.expression(a, used);
                self.expression(b, used);
            }
            Kind::Pack(_, inner)
            | Kind::Tag(_, inner)
            | Kind::Forall(_, inner)
            | Kind::Instantiate(inner, _)
            | Kind::Select(inner, _)
            | Kind::Ascription(_, inner)
            | Kind::Inferred(inner)
            | Kind::Negation(inner) => self.expression(inner, used),
            Kind::Function(scope, _, binding, body) | Kind::Chan(scope, binding, body) => {
                let mut own = self.process(body);
                own.remove(&binding.variable);
                self.record(*scope, own, used);
            }
            Kind::Choice(scope, branches, _) => {
                let own = self.all(branches.iter().map(|(_, body)| body));
                self.record(*scope, own, used);
            }
            Kind::Box(scope, _, body) => {
                let own = self.all([&**body]);
                self.record(*scope, own, used);
            }
            Kind::Block(scope, body) => {
                let own = self.process(body);
                self.record(*scope, own, used);
            }
            Kind::Iterate(point, body) => {
                let own = self.all([&**body]);
                self.record_loop(point.scope, own, used);
            }
            Kind::Loop(scope, subject) => {
                used.extend(&self.captures[*scope]);
                if let Some(subject) = subject {
                    self.expression(subject, used);
                }
            }
            Kind::Submit(scope, pool, clients) => {
                used.extend(self.captures[*scope].iter().chain([pool]));
                used.extend(self.all(clients));
            }
        }
    }

    fn process(&mut self, process: &Process<'_>) -> Set {
        let mut used = self.end(&process.end);
        for statement in process.statements.iter().rev() {
            match statement {
                Statement::Let(binding, value) => {
                    used.remove(&binding.variable);
                    self.expression(value, &mut used);
                }
                Statement::Receive(subject, _, binding) => {
                    used.remove(&binding.variable);
                    used.insert(subject.variable);
                }
                Statement::Peek(witness, subject) => {
                    used.remove(witness);
                    used.insert(subject.variable);
                }
                Statement::ReceiveType(subject, _)
                | Statement::Continue(subject)
                | Statement::Discard(subject) => {
                    used.insert(subject.variable);
                }
                Statement::HideTypes(_) | Statement::Probe(_) => {}
            }
        }
        used
    }

    fn end(&mut self, end: &End<'_>) -> Set {
        match end {
            End::Return(value) | End::Break(value) | End::Jump(value) => self.all([value]),
            End::Link(left, right) => self.all([left, right]),
            End::Case(case) => {
                let mut used = Set::from([case.subject.variable]);
                for branch in case.branches.iter().map(|(_, body)| body).chain(&case.otherwise) {
                    used.extend(self.process(branch));
                }
                used
            }
            End::Begin(point, subject, body) => {
                let mut own = self.process(body);
                let mut used = Set::from([subject.variable]);
                own.remove(&subject.variable);
                self.record_loop(point.scope, own, &mut used);
                used
            }
            End::Poll(poll) => {
                let mut own = self.process(&poll.active);
                own.remove(&poll.client.variable);
                own.extend(self.process(&poll.otherwise));
                own.remove(&poll.pool);
                let mut used = self.all(&poll.clients);
                if poll.is_repoll {
                    used.insert(poll.pool);
                }
                self.record_loop(poll.scope, own, &mut used);
                used
            }
            End::Join(join) => {
                // The rest comes first, so that each `Goto` in the entry finds its variables.
                self.captures[join.scope] = self.process(&join.rest).into_iter().collect();
                self.process(&join.entry)
            }
            End::Goto(scope, _) => self.captures[*scope].iter().copied().collect(),
            End::Exhausted(_) | End::Unfinished(_) | End::Todo(_) => Set::new(),
        }
    }
}
