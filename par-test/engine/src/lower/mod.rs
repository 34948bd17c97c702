//! Lowering: from the syntax tree of one definition to the process language of [`ir`].
//!
//! Par has two syntaxes. An *expression* gives a value. A *process* is a sequence of *commands*,
//! each of which acts on a channel, its *subject*: `x(v)` sends, `x[v]` receives, `x.name` selects,
//! `x.case` branches, `x!` ends and `x <> y` links. Lowering turns all that waits or branches into
//! processes, and leaves expressions that only build and apply:
//!
//! | Source | Becomes |
//! |---|---|
//! | A pattern | One command for each part |
//! | `if`, `and`, `or`, `not`, `is` | `Case`s that jump to join points |
//! | `catch`; `throw`; `try` | A join point; a jump to it; a `Case` that throws on `.err` |
//! | Code after branches that fall through | A join point |
//! | `x.name` or `x(v)` as a command | `let x = x.name`, `let x = x(v)` |
//!
//! It also resolves global names and the targets of jumps, inserts coverage probes, and finds the
//! free variables of each scope. It knows no types.
//!
//! A lowered process is a tree, but the source reads as a sequence: after `let try x = ...`, all
//! the rest belongs in the `.ok` branch. [`Builder`] bridges that, so the lowering functions append
//! to `into` in source order and return only the final ending.

mod captures;
mod chains;
mod conditions;
mod expressions;
pub(crate) mod ir;
mod patterns;
pub(crate) mod probes;
mod processes;

use std::mem::replace;

use ir::{Binding, Body, End, Expression, Kind, Process, Scope, Statement, Subject, Variable};
use probes::{ProbeKind, Probes};
pub(crate) use processes::never_reached;

use crate::diagnostic::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::package::{DefinitionId, Workspace};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Label};

/// Lowers the body of a definition. With `probes`, it counts what runs.
pub(crate) fn lower<'a>(
    workspace: &'a Workspace,
    name: ast::Name,
    body: &'a ast::Expression,
    probes: Option<&mut Probes>,
) -> Result<Body<'a>> {
    let mut lowerer = Lowerer {
        workspace,
        probes,
        region: 0,
        depth: 0,
        serial: 0,
        arrivals: Vec::new(),
        mentions: Vec::new(),
        todos: Vec::new(),
        opened_types: 0,
        targets: Vec::new(),
        own_targets: 0,
        is_in_branch: false,
    };
    let value = lowerer.suspended(body, ProbeKind::Definition(name))?;
    let captures = captures::of(&value, lowerer.arrivals.len());
    let Lowerer { arrivals, mentions, todos, .. } = lowerer;
    Ok(Body { value, captures, arrivals, mentions, todos })
}

struct Lowerer<'a, 'p> {
    workspace: &'a Workspace,
    probes: Option<&'p mut Probes>,
    /// The probe that counts the code at hand.
    region: u32,
    depth: usize,
    /// The number of the last temporary variable.
    serial: u32,
    /// For each scope, how many jumps go to it. Its length is the number of scopes so far.
    arrivals: Vec<u32>,
    mentions: Vec<(DefinitionId, Span)>,
    todos: Vec<Span>,
    /// How many patterns so far have opened a hidden type.
    opened_types: usize,
    /// The jump targets in scope, the innermost last.
    targets: Vec<(Label, Target)>,
    /// Where the targets of the process at hand start. A `catch` before that is out of reach.
    own_targets: usize,
    /// Whether it is the branch of an `if` or `poll` expression that puts them out of reach.
    is_in_branch: bool,
}

/// What `loop`, `submit` and `throw` can go to.
#[derive(Clone, Copy)]
enum Target {
    Begin { scope: Scope, has_subject: bool },
    Poll { scope: Scope, pool: Variable },
    Catch { scope: Scope, error: Subject },
}

/// An ending with a gap, which the rest of the process fills.
type Wrap<'a> = Box<dyn FnOnce(Process<'a>) -> End<'a> + 'a>;

/// A process under construction. Statements are added in the order in which they run, even where
/// the rest of the process becomes one branch of a command.
#[derive(Default)]
struct Builder<'a> {
    statements: Vec<Statement<'a>>,
    /// The statements and the unfinished ending of each level around this one, outermost first.
    outer: Vec<(Vec<Statement<'a>>, Wrap<'a>)>,
}

impl<'a> Builder<'a> {
    fn push(&mut self, statement: Statement<'a>) {
        self.statements.push(statement);
    }

    fn assign(&mut self, variable: Variable, value: Expression<'a>) {
        self.push(Statement::Let(Binding { variable, span: value.span, pattern: None }, value));
    }

    fn finish(self, end: End<'a>) -> Process<'a> {
        let mut process = Process { statements: self.statements, end };
        for (statements, wrap) in self.outer.into_iter().rev() {
            process = Process { statements, end: wrap(process) };
        }
        process
    }
}

impl Subject {
    fn value<'a>(self) -> Expression<'a> {
        Expression { span: self.span, kind: Kind::Variable(self.variable) }
    }

    fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }
}

impl<'a> Lowerer<'a, '_> {
    fn scope(&mut self) -> Scope {
        self.arrivals.push(0);
        self.arrivals.len() - 1
    }

    fn goto(&mut self, scope: Scope, span: Span) -> End<'a> {
        self.arrivals[scope] += 1;
        End::Goto(scope, span)
    }

    /// A variable that no source can name. Messages call it by `symbol`.
    fn fresh(&mut self, symbol: Symbol) -> Variable {
        self.serial += 1;
        Variable { symbol, serial: self.serial }
    }

    /// Gives a value a variable, so that commands can act on it.
    fn hold(&mut self, into: &mut Builder<'a>, value: Expression<'a>) -> Subject {
        let symbol = match value.kind {
            Kind::Variable(variable) => variable.symbol,
            _ => Symbol::BLANK,
        };
        let subject = Subject { variable: self.fresh(symbol), span: value.span };
        into.assign(subject.variable, value);
        subject
    }

    fn deepen(&mut self, levels: usize, span: Span) -> Result<()> {
        self.depth += levels;
        if self.depth > MAX_NESTING { Err(Error::too_deep(span)) } else { Ok(()) }
    }

    /// Ends the statements so far with what `wrap` makes of all that is added from here on.
    fn nest(
        &mut self,
        into: &mut Builder<'a>,
        span: Span,
        wrap: impl FnOnce(Process<'a>) -> End<'a> + 'a,
    ) -> Result<()> {
        into.outer.push((std::mem::take(&mut into.statements), Box::new(wrap)));
        self.deepen(1, span)
    }

    /// Builds a path of the process at hand. What it declares ends with it.
    fn path(
        &mut self,
        build: impl FnOnce(&mut Self, &mut Builder<'a>) -> Result<End<'a>>,
    ) -> Result<Process<'a>> {
        let targets = self.targets.len();
        let depth = self.depth;
        let region = self.region;
        let mut builder = Builder::default();
        let end = build(self, &mut builder)?;
        self.targets.truncate(targets);
        self.depth = depth;
        self.region = region;
        Ok(builder.finish(end))
    }

    /// Builds a process that runs beside the one at hand.
    fn process(
        &mut self,
        build: impl FnOnce(&mut Self, &mut Builder<'a>) -> Result<End<'a>>,
    ) -> Result<Box<Process<'a>>> {
        self.out_of_reach(false, |this| this.path(build).map(Box::new))
    }

    /// Lowers code from which no `catch` around it can be reached.
    fn out_of_reach<T>(&mut self, is_branch: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let own_targets = replace(&mut self.own_targets, self.targets.len());
        let was_in_branch = replace(&mut self.is_in_branch, is_branch);
        let lowered = lower(self);
        self.own_targets = own_targets;
        self.is_in_branch = was_in_branch;
        lowered
    }

    /// Starts code that may run more or less often than the code before it.
    fn enter(&mut self, into: &mut Builder<'a>, kind: ProbeKind) {
        if let Some(probes) = &mut self.probes {
            self.region = probes.add(kind);
            into.push(Statement::Probe(self.region));
        }
    }

    /// Notes that the code at `span` runs as often as the current probe counts.
    fn cover(&mut self, span: Span) {
        if let Some(probes) = &mut self.probes {
            probes.lines.push((span, self.region));
        }
    }

    /// Lowers an expression that runs only when it is asked for, and so needs a probe of its own.
    fn suspended(&mut self, body: &'a ast::Expression, kind: ProbeKind) -> Result<Expression<'a>> {
        if self.probes.is_none() {
            return self.value(body);
        }
        let process = self.process(|this, into| {
            this.enter(into, kind);
            this.value(body).map(End::Return)
        })?;
        Ok(Expression { span: body.span, kind: Kind::Block(self.scope(), process) })
    }

    fn spell(&self, keyword: &str, label: Label) -> String {
        match label {
            Some(label) => format!("`{keyword}@{}`", self.workspace.symbols.text(label)),
            None => format!("`{keyword}`"),
        }
    }

    fn no_target(&self, span: Span, jump: &str, target: &str, label: Label) -> Error {
        let jump = self.spell(jump, label);
        let target = self.spell(target, label);
        Error::new(span, format!("this {jump} has no {target} to go to"))
            .label(format!("no {target} comes before"))
            .hint("both must have the same label, or none")
    }

    /// The nearest `begin` with this label. `wants_subject` tells `x.loop` from a plain `loop`.
    fn begin_for(&self, label: Label, span: Span, wants_subject: bool) -> Result<Scope> {
        let found = self.targets.iter().rev().find_map(|(own, target)| match *target {
            Target::Begin { scope, has_subject } if *own == label => Some((scope, has_subject)),
            _ => None,
        });
        match found.ok_or_else(|| self.no_target(span, "loop", "begin", label))? {
            (scope, has_subject) if has_subject == wants_subject => Ok(scope),
            _ => {
                Err(Error::new(span, "this `loop` is not of the same kind as the nearest `begin`")
                    .label("`.loop` goes with `.begin`, and `loop` with `begin`")
                    .hint("tell the two apart with labels: `begin@outer` and `loop@outer`"))
            }
        }
    }

    /// The poll with this label or, for `None`, the nearest.
    fn poll_for(&self, label: Option<Label>, span: Span) -> Result<(Scope, Variable)> {
        let found = self.targets.iter().rev().find_map(|(own, target)| match *target {
            Target::Poll { scope, pool } if label.is_none_or(|wanted| wanted == *own) => {
                Some((scope, pool))
            }
            _ => None,
        });
        let jump = if label.is_some() { "submit" } else { "repoll" };
        found.ok_or_else(|| {
            self.no_target(span, jump, "poll", label.flatten())
                .hint("it belongs in the first branch of a `poll`, and `submit` repeats its label")
        })
    }

    /// Jumps to the nearest `catch` with this label. It is a local jump and no exception, so it
    /// cannot leave the process that it is in.
    fn throw(
        &mut self,
        into: &mut Builder<'a>,
        keyword: &str,
        label: Label,
        span: Span,
        value: Expression<'a>,
    ) -> Result<End<'a>> {
        let mut targets = self.targets.iter().enumerate().rev();
        let found = targets.find_map(|(index, (own, target))| match *target {
            Target::Catch { scope, error } if *own == label => Some((index, scope, error)),
            _ => None,
        });
        let (index, scope, error) =
            found.ok_or_else(|| self.no_target(span, keyword, "catch", label))?;
        if index < self.own_targets {
            let (label, hint) = if self.is_in_branch {
                (
                    "is in a branch of an `if` or `poll` expression",
                    "branch with `.case`, or with an `if` statement in a `do` block",
                )
            } else {
                (
                    "runs in a process of its own, or after the result was begun",
                    "unwrap the value first, with `let try value = ...`",
                )
            };
            return Err(Error::new(span, format!("this `{keyword}` cannot reach its `catch`"))
                .label(label)
                .related(error.span, "caught here")
                .hint(hint));
        }
        into.assign(error.variable, value);
        Ok(self.goto(scope, span))
    }
}
