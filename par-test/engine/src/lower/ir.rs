//! A small process language: no patterns, conditions, `try` or `catch`, and every name resolved.
//! The checker and the code generator read only this.
//!
//! A [`Process`] is a list of statements and one [`End`], which may hold further processes. So
//! control flow is a tree, and paths meet again only at a [`Join`]. Variables are not in SSA form:
//! a command rebinds its subject.

use crate::package::DefinitionId;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{
    Arithmetic, Binder, Constraint, Literal, Name, Pattern, Relation, Splice, Type,
};

/// A local variable. The temporaries that lowering makes have a `serial` above 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Variable {
    pub(crate) symbol: Symbol,
    pub(crate) serial: u32,
}

impl From<Symbol> for Variable {
    fn from(symbol: Symbol) -> Self {
        Self { symbol, serial: 0 }
    }
}

/// Names a piece of code that takes variables from around it: a nested process, the body of a
/// loop, or the code after a join.
pub(crate) type Scope = usize;

/// A lowered definition.
#[derive(Debug)]
pub(crate) struct Body<'a> {
    pub(crate) value: Expression<'a>,
    /// For each scope, the variables that it takes, in order.
    pub(crate) captures: Vec<Vec<Variable>>,
    /// For each scope that is a join, how many places go to it.
    pub(crate) arrivals: Vec<u32>,
    /// The definitions that it mentions, and where.
    pub(crate) mentions: Vec<(DefinitionId, Span)>,
    /// Where it says `todo`.
    pub(crate) todos: Vec<Span>,
}

/// A place where a variable is bound.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binding<'a> {
    pub(crate) variable: Variable,
    pub(crate) span: Span,
    /// The pattern whose annotations may give its type.
    pub(crate) pattern: Option<&'a Pattern>,
}

#[derive(Debug)]
pub(crate) struct Expression<'a> {
    pub(crate) span: Span,
    pub(crate) kind: Kind<'a>,
}

type Inner<'a> = Box<Expression<'a>>;

#[derive(Debug)]
pub(crate) enum Kind<'a> {
    Literal(&'a Literal),
    Unit,
    Variable(Variable),
    Global(DefinitionId),
    List(Vec<Expression<'a>>),
    Template(Vec<(Splice, Expression<'a>)>),
    Pair(Inner<'a>, Inner<'a>),
    /// `(type T) value`, an existential.
    Pack(&'a Type, Inner<'a>),
    /// `.name payload`, a value of an `either`.
    Tag(Name, Inner<'a>),
    /// With its implicit type variables and its one parameter.
    Function(Scope, &'a [Binder], Binding<'a>, Box<Process<'a>>),
    /// `[type a] value`
    Forall(Binder, Inner<'a>),
    /// With its starred branch.
    Choice(Scope, Vec<(Name, Expression<'a>)>, Option<Name>),
    /// With what it may capture, if that is written.
    Box(Scope, Option<Constraint>, Inner<'a>),
    /// Starts a process on one end of a new channel, and is the other end.
    Chan(Scope, Binding<'a>, Box<Process<'a>>),
    /// A process that ends by returning a value.
    Block(Scope, Box<Process<'a>>),
    /// `begin` as an expression.
    Iterate(Point, Inner<'a>),
    Apply(Inner<'a>, Inner<'a>),
    Instantiate(Inner<'a>, &'a Type),
    Select(Inner<'a>, Name),
    Ascription(&'a Type, Inner<'a>),
    /// A value whose type is inferred from itself alone, whatever is wanted of it.
    Inferred(Inner<'a>),
    Todo,
    Arithmetic(Arithmetic, Inner<'a>, Inner<'a>),
    Negation(Inner<'a>),
    /// The flag says whether the result keeps its operands, for a host to show.
    Comparison(Relation, bool, Inner<'a>, Inner<'a>),
    /// The value of a condition. The variable is its *witness*: the value that decided it, which a
    /// [`Statement::Peek`] saw, and which a failed assertion shows.
    Verdict(bool, Variable),
    /// `subject.loop`, or `loop` in an iterative value.
    Loop(Scope, Option<Inner<'a>>),
    /// The variable is the pool.
    Submit(Scope, Variable, Vec<Expression<'a>>),
}

/// A place that `loop` goes back to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub(crate) scope: Scope,
    /// Whether it is exempt from the totality check.
    pub(crate) is_unfounded: bool,
}

#[derive(Debug)]
pub(crate) struct Process<'a> {
    pub(crate) statements: Vec<Statement<'a>>,
    pub(crate) end: End<'a>,
}

/// A variable, where a command acts on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject {
    pub(crate) variable: Variable,
    pub(crate) span: Span,
}

#[derive(Debug)]
pub(crate) enum Statement<'a> {
    Let(Binding<'a>, Expression<'a>),
    /// Takes the first half of a pair, and leaves the rest in the subject.
    Receive(Subject, &'a [Binder], Binding<'a>),
    /// Unpacks an existential.
    ReceiveType(Subject, Binder),
    /// Uses up a `!`.
    Continue(Subject),
    /// What a command leaves has no name, so it must not be linear.
    Discard(Subject),
    /// Lets the variable see the subject without using it up.
    Peek(Variable, Subject),
    /// The types that were opened in this `do` block are unknown after it.
    HideTypes(Span),
    /// Counts a pass, for coverage.
    Probe(u32),
}

/// What a [`Case`] was written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Case,
    Try,
    Default,
    Is,
    Condition,
}

/// In a branch the subject is the payload; in `otherwise` it is still the whole value.
#[derive(Debug)]
pub(crate) struct Case<'a> {
    pub(crate) origin: Origin,
    pub(crate) subject: Subject,
    pub(crate) branches: Vec<(Name, Process<'a>)>,
    pub(crate) star: Option<Name>,
    pub(crate) otherwise: Option<Process<'a>>,
}

/// A join point. It runs `entry`, any path of which may go on with `rest` by [`End::Goto`].
#[derive(Debug)]
pub(crate) struct Join<'a> {
    pub(crate) scope: Scope,
    pub(crate) entry: Process<'a>,
    pub(crate) rest: Process<'a>,
    pub(crate) origin: RestOrigin,
}

/// What the rest of a join is in the source. Code that the user wrote must be reachable.
#[derive(Clone, Copy, Debug)]
pub(crate) enum RestOrigin {
    Generated,
    Commands(Span),
    Catch(Span),
}

/// `active` runs for each client that is ready, and `otherwise` once the pool is empty.
#[derive(Debug)]
pub(crate) struct Poll<'a> {
    pub(crate) span: Span,
    pub(crate) scope: Scope,
    pub(crate) pool: Variable,
    pub(crate) is_repoll: bool,
    pub(crate) clients: Vec<Expression<'a>>,
    pub(crate) client: Binding<'a>,
    pub(crate) active: Process<'a>,
    pub(crate) otherwise: Process<'a>,
}

/// How a process ends: its terminator.
#[derive(Debug)]
pub(crate) enum End<'a> {
    Return(Expression<'a>),
    /// `a <> b`, which joins two channels of dual types.
    Link(Expression<'a>, Expression<'a>),
    /// `a!`, which closes a channel of the type `?`.
    Break(Expression<'a>),
    /// A [`Kind::Loop`] or [`Kind::Submit`] as a command.
    Jump(Expression<'a>),
    Case(Box<Case<'a>>),
    /// `subject.begin`, with the body of the loop.
    Begin(Point, Subject, Box<Process<'a>>),
    Poll(Box<Poll<'a>>),
    Join(Box<Join<'a>>),
    Goto(Scope, Span),
    /// No condition held, and the `if` has no `else`.
    Exhausted(Span),
    /// The commands ran out.
    Unfinished(Span),
    Todo(Span),
}
