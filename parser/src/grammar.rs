//! The closed grammars, which lalrpop turns into parsers. Op syntax is open to any dialect, so it
//! is dispatched on the op's name instead.

use lalrpop_util::lalrpop_mod;

use crate::lexer::Token;

lalrpop_mod!(#[allow(clippy::all)] pub expression, "/grammar/expression.rs");
lalrpop_mod!(#[allow(clippy::all)] pub pipeline, "/grammar/pipeline.rs");

/// A terminal of the expression grammar.
#[derive(Clone, Copy, Debug)]
pub enum Symbol {
    /// A number, name, variable, value or `?`.
    Leaf(Token),
    /// The name in `min(a, b)`.
    Function(Operator),
    /// An operator that binds as tightly as `*`.
    Scale(Operator),
    Plus,
    Minus,
    Open,
    Close,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    FloorDiv,
    CeilDiv,
    Mod,
    Min,
    Max,
    Broadcast,
}

/// One step of an expression in postfix order.
#[derive(Clone, Copy, Debug)]
pub enum Postfix {
    Leaf(Token),
    Negate,
    /// A binary operator, and the offset at which it is written.
    Apply(Operator, usize),
}
