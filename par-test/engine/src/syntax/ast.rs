//! The syntax tree. Lists and chains are flat, so its depth is that of the brackets.

use num_bigint::BigInt;

use crate::source::Span;
use crate::symbol::Symbol;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Name {
    pub(crate) symbol: Symbol,
    pub(crate) span: Span,
}

/// The `@name` after `begin`, `catch` and their kin. Having none is a label too.
pub(crate) type Label = Option<Symbol>;

/// `Name` or `Module.Name`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Path {
    pub(crate) module: Option<Name>,
    pub(crate) name: Name,
}

impl Path {
    pub(crate) fn span(&self) -> Span {
        self.module.unwrap_or(self.name).span.to(self.name.span)
    }
}

#[derive(Debug, Default)]
pub(crate) struct File {
    pub(crate) header: Option<Header>,
    pub(crate) imports: Vec<Import>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) declarations: Vec<Declaration>,
    pub(crate) definitions: Vec<Definition>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) name: Name,
    pub(crate) is_exported: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub(crate) span: Span,
    pub(crate) package: Option<String>,
    pub(crate) path: String,
    /// The name after `as`.
    pub(crate) alias: Option<Symbol>,
}

/// `type Name<parameters> = body`
#[derive(Debug)]
pub(crate) struct Alias {
    pub(crate) name: Name,
    pub(crate) is_exported: bool,
    pub(crate) parameters: Vec<Name>,
    pub(crate) body: Type,
}

/// `dec Name : Type`
#[derive(Debug)]
pub(crate) struct Declaration {
    pub(crate) name: Name,
    pub(crate) is_exported: bool,
    pub(crate) annotation: Type,
}

/// `def Name = body`
#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) name: Name,
    pub(crate) annotation: Option<Type>,
    /// `None` if the engine provides it.
    pub(crate) body: Option<Expression>,
    /// From its name to its end.
    pub(crate) span: Span,
    /// The definitions that its body names.
    pub(crate) mentions: Vec<Path>,
}

/// What a type variable promises, or all that a box captures. Each implies those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Constraint {
    /// No promise, so a value must be used exactly once.
    Any,
    /// A value may be left unused, and is then cleaned up.
    Drop,
    /// A value may be copied too. It is written `box` or `share`.
    Share,
    Data,
    /// Data that has `+`, `*` and `/`.
    Number,
    /// A number that can be negated.
    Signed,
    /// No type has it, so a `box<none>` captures nothing.
    Nothing,
}

/// A type variable, where it is introduced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Binder {
    pub(crate) name: Name,
    pub(crate) constraint: Constraint,
}

/// One entry between the brackets of a pair or function, in a type or a pattern.
#[derive(Debug)]
pub(crate) enum Item<T> {
    Type(Binder),
    /// A value, with the implicit type variables that are inferred from it.
    Value(Vec<Binder>, T),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Primitive {
    Nat,
    Int,
    Float,
    String,
    Char,
    Byte,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fixpoint {
    Recursive,
    Iterative,
}

#[derive(Debug)]
pub(crate) struct Type {
    pub(crate) span: Span,
    pub(crate) kind: TypeKind,
}

#[derive(Debug)]
pub(crate) enum TypeKind {
    Primitive(Primitive),
    Unit,
    Continuation,
    Named(Path, Vec<Type>),
    Variable(Symbol),
    SelfReference(Label),
    Dual(Box<Type>),
    Box(Constraint, Box<Type>),
    Pair(Vec<Item<Type>>, Box<Type>),
    Function(Vec<Item<Type>>, Box<Type>),
    Either(Branches),
    Choice(Branches),
    Fixpoint(Fixpoint, Label, Box<Type>),
}

#[derive(Debug)]
pub(crate) struct Branches {
    pub(crate) all: Vec<(Name, Type)>,
    /// The one that cleans up a value that is left unused.
    pub(crate) star: Option<Name>,
}

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) span: Span,
    pub(crate) kind: PatternKind,
}

#[derive(Debug)]
pub(crate) enum PatternKind {
    Name(Name, Option<Type>),
    Unit,
    Pair(Vec<Item<Pattern>>, Box<Pattern>),
    Try(Label, Box<Pattern>),
    Default(Box<Expression>, Box<Pattern>),
    /// Nothing is written, so the subject of the `.case` command becomes what is left.
    Subject,
}

#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Integer(BigInt),
    Float(f64),
    String(String),
    Bytes(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) span: Span,
    pub(crate) kind: ExpressionKind,
}

#[derive(Debug)]
pub(crate) enum ExpressionKind {
    Literal(Literal),
    Unit,
    Variable(Symbol),
    Global(Path),
    List(Vec<Expression>),
    Template(Vec<(Splice, Expression)>),
    Pair(Vec<Argument>, Box<Expression>),
    Tag(Name, Box<Expression>),
    Function(Vec<Item<Pattern>>, Box<Expression>),
    Choice {
        branches: Vec<(Name, Expression)>,
        star: Option<Name>,
        /// A choice that answers for the other names.
        otherwise: Option<Box<Expression>>,
    },
    Box(Option<Constraint>, Box<Expression>),
    /// In braces. They make a condition a plain value, whose names stay inside it.
    Group(Box<Expression>),
    Todo,
    Chan(Box<Pattern>, Block),
    Do(Block, Box<Expression>),
    Let(Box<Pattern>, Box<Expression>, Box<Expression>),
    Catch(Box<Catch<Expression>>, Box<Expression>),
    Throw(Label, Box<Expression>),
    Ascription(Box<Type>, Box<Expression>),
    If(Box<If<Expression>>),
    Begin(Begin, Box<Expression>),
    Loop(Label),
    Poll(Box<Poll<Expression>>),
    Submit(Label, Vec<Expression>),
    Chain(Box<Expression>, Vec<Step>, Option<Box<Cases<Expression>>>),
    Arithmetic(Box<Expression>, Vec<(Arithmetic, Expression)>),
    Comparison(Box<Expression>, Vec<(Relation, Expression)>),
    Negation(Box<Expression>),
    Not(Box<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    Is(Box<Expression>, Name, Box<Pattern>),
}

/// How a part of a template becomes text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Splice {
    String,
    Data,
}

#[derive(Debug)]
pub(crate) enum Argument {
    Type(Type),
    Value(Expression),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Begin {
    pub(crate) label: Label,
    pub(crate) is_unfounded: bool,
}

/// One link of a chain, such as `(argument)`, `.name` or `->Function`.
#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) span: Span,
    pub(crate) kind: StepKind,
}

#[derive(Debug)]
pub(crate) enum StepKind {
    Send(Argument),
    Select(Name),
    Pipe(Expression),
    Begin(Begin),
    Loop(Label),
    Try(Label),
    Default(Expression),
    /// Only in a command.
    Receive(Item<Pattern>),
}

/// The branches of a `.case`. `Body` is an expression or a block, here and below.
#[derive(Debug)]
pub(crate) struct Cases<Body> {
    pub(crate) span: Span,
    pub(crate) branches: Vec<(Name, Pattern, Body)>,
    pub(crate) star: Option<Name>,
    pub(crate) otherwise: Option<(Pattern, Body)>,
}

#[derive(Debug)]
pub(crate) struct If<Body> {
    pub(crate) span: Span,
    pub(crate) branches: Vec<(Expression, Body)>,
    pub(crate) otherwise: Option<Body>,
}

#[derive(Debug)]
pub(crate) struct Catch<Body> {
    pub(crate) label: Label,
    pub(crate) pattern: Pattern,
    pub(crate) handler: Body,
}

#[derive(Debug)]
pub(crate) struct Poll<Body> {
    pub(crate) span: Span,
    pub(crate) label: Label,
    pub(crate) is_repoll: bool,
    pub(crate) clients: Vec<Expression>,
    pub(crate) client: Pattern,
    pub(crate) active: Body,
    pub(crate) otherwise: Body,
}

#[derive(Debug)]
pub(crate) struct Block {
    pub(crate) span: Span,
    pub(crate) statements: Vec<Statement>,
}

#[derive(Debug)]
pub(crate) struct Statement {
    pub(crate) span: Span,
    pub(crate) kind: StatementKind,
}

#[derive(Debug)]
pub(crate) enum StatementKind {
    Let(Pattern, Expression),
    Update(Name, Arithmetic, Expression),
    Catch(Box<Catch<Block>>),
    Throw(Label, Expression),
    If(If<Block>),
    Poll(Box<Poll<Block>>),
    Submit(Label, Vec<Expression>),
    Command(Expression, Vec<Step>, Ending),
    Todo,
}

/// What follows the steps of a command.
#[derive(Debug)]
pub(crate) enum Ending {
    None,
    Continue,
    Break,
    Link(Expression),
    Case(Box<Cases<Block>>),
}
