//! A dimension together with where it came from.

use std::fmt;

use crate::{Expr, Name, Op, Type, Value};

/// An extent, or an element of a small integer tensor, that knows where it came from.
///
/// An op that passes a dimension on copies it, so an explanation never meets that op.
#[derive(Clone, Copy, Debug)]
pub struct Dim {
    pub(super) expr: Expr,
    pub(super) origin: Origin,
    /// It is an extent, or made of them, so it is not negative even if `expr` does not prove that.
    is_size: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    None,
    /// An axis of an input, of a constant, or of a result whose op gave no account of it.
    Axis(Value, u32),
    /// An element of a constant or of an input.
    Element(Value, u32),
    Attribute(Op, Name),
    /// An index into the analysis's steps.
    Derivation(u32),
}

/// Arithmetic that an op did on dimensions.
pub(super) struct Derivation {
    pub op: Op,
    pub text: String,
    pub sources: Vec<Dim>,
    /// The fault that made this value, or one of its sources, wrong.
    pub cause: Option<usize>,
}

impl Dim {
    /// A dimension of which nothing is known.
    pub const UNKNOWN: Dim = Dim::new(Expr::UNKNOWN, Origin::None);
    /// An extent of 1 that needs no explaining, such as that of an inserted axis.
    pub const ONE: Dim = Dim::new(Expr::ONE, Origin::None);

    pub(super) const fn new(expr: Expr, origin: Origin) -> Dim {
        Dim { expr, origin, is_size: false }
    }

    pub(super) fn axes_of(value: Value, ty: Type) -> Option<Vec<Dim>> {
        let axis = |(&expr, axis)| Dim::new(expr, Origin::Axis(value, axis)).non_negative();
        Some(ty.shape()?.iter().zip(0..).map(axis).collect())
    }

    pub(super) fn elements_of(value: Value, elements: Vec<Expr>) -> Vec<Dim> {
        let element = |(expr, index)| Dim::new(expr, Origin::Element(value, index));
        elements.into_iter().zip(0..).map(element).collect()
    }

    /// The value.
    pub fn expr(self) -> Expr {
        self.expr
    }

    /// The value, if it is constant.
    pub fn as_constant(self) -> Option<i64> {
        self.expr.as_constant()
    }

    /// Whether this is at least zero in every run that gets this far. `false` proves nothing.
    pub fn is_never_negative(self) -> bool {
        match self.as_constant() {
            Some(value) => value >= 0,
            None => self.is_size || self.expr.is_never_negative(),
        }
    }

    /// This dimension, with the promise that it is never negative.
    pub fn non_negative(self) -> Dim {
        Dim { is_size: true, ..self }
    }

    pub(super) fn is_negative(self) -> bool {
        self.as_constant().is_some_and(|value| value < 0)
    }

    pub(super) fn cause(self, steps: &[Derivation]) -> Option<usize> {
        match self.origin {
            Origin::Derivation(step) => steps[step as usize].cause,
            _ => None,
        }
    }
}

impl From<Expr> for Dim {
    fn from(expr: Expr) -> Dim {
        Dim::new(expr, Origin::None)
    }
}

impl From<Dim> for Expr {
    fn from(dim: Dim) -> Expr {
        dim.expr
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expr.fmt(f)
    }
}

/// A shape for a person to read: `Nx3x224x224`, or `[batch, 2*length]` where that is clearer.
pub fn shape_text<T: Copy + Into<Expr>>(shape: &[T]) -> String {
    let extents: Vec<String> = shape.iter().map(|&extent| extent.into().to_string()).collect();
    let is_short = |text: &String| text.parse::<i64>().is_ok() || (text.len() == 1 && text != "x");
    match extents.iter().all(is_short) {
        _ if shape.is_empty() => "scalar".to_owned(),
        true => extents.join("x"),
        false => format!("[{}]", extents.join(", ")),
    }
}
