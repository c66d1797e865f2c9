//! A change to what an input is given.

use std::fmt;

use rt_tensor::DType;

use crate::Expr;
use crate::infer::shape_text;

/// What makes an input fit: other sizes, its axes in another order, or another element type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InputChange {
    /// The input's name.
    pub name: String,
    /// The shape that it was given.
    pub given: Vec<Expr>,
    /// The given axis that each new one is, or `None` for an axis that is added.
    pub axes: Vec<Option<usize>>,
    /// The shape that it should have.
    pub shape: Vec<Expr>,
    /// What should be done to its elements.
    pub conversion: Option<Conversion>,
    /// Whether the user gave an array, and not only a shape.
    pub is_array: bool,
}

/// How elements become those of another type, with their meaning kept.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Conversion {
    /// Each keeps its value.
    Cast(DType),
    /// Each becomes `round(x / scale) + zero_point`.
    Quantize {
        /// The integer type.
        to: DType,
        /// The real number that one step stands for.
        scale: f32,
        /// The integer that stands for zero.
        zero_point: i64,
    },
    /// Each has `by` added to it, which maps one 8-bit type onto the other.
    Shift {
        /// The integer type.
        to: DType,
        /// 128 or -128.
        by: i64,
    },
}

impl InputChange {
    /// Gives the input `name` another `shape`. Axes keep their order, if their number stays.
    pub fn new(name: impl Into<String>, given: &[Expr], shape: &[Expr]) -> InputChange {
        let keeps_rank = given.len() == shape.len();
        let mut axes = vec![None; shape.len()];
        if keeps_rank {
            axes = (0..shape.len()).map(Some).collect();
        }
        let (name, given, shape) = (name.into(), given.to_vec(), shape.to_vec());
        InputChange { name, given, axes, shape, conversion: None, is_array: false }
    }

    /// Moves the input's data onto these `axes`. Those that are left out have the size 1.
    pub fn rearranged(
        name: impl Into<String>,
        given: &[Expr],
        axes: &[Option<usize>],
    ) -> InputChange {
        let size = |axis: &Option<usize>| axis.map_or(Expr::ONE, |axis| given[axis]);
        let shape: Vec<Expr> = axes.iter().map(size).collect();
        InputChange { axes: axes.to_vec(), ..InputChange::new(name, given, &shape) }
    }

    /// The shape that the data must have before its axes are moved, unless it has that already.
    pub fn resized(&self) -> Option<Vec<Expr>> {
        let mut resized = self.given.clone();
        for (axis, &size) in self.axes.iter().zip(&self.shape) {
            if let Some(axis) = *axis {
                resized[axis] = size;
            }
        }
        if resized == self.given { None } else { Some(resized) }
    }

    /// The order to transpose the given axes by, unless those that are kept stay in theirs. Axes
    /// that are left out come first.
    pub fn transposition(&self) -> Option<Vec<usize>> {
        let kept: Vec<usize> = self.axes.iter().flatten().copied().collect();
        if kept.is_sorted() {
            return None;
        }
        let left_out = (0..self.given.len()).filter(|axis| !kept.contains(axis));
        Some(left_out.chain(kept.iter().copied()).collect())
    }
}

impl Conversion {
    /// The type that it gives.
    pub fn dtype(self) -> DType {
        match self {
            Conversion::Cast(to)
            | Conversion::Quantize { to, .. }
            | Conversion::Shift { to, .. } => to,
        }
    }
}

impl fmt::Display for InputChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.name)?;
        if self.is_array
            && let Some(order) = self.transposition()
        {
            write!(f, " transposed by {order:?}")?;
        }
        write!(f, " as {}", shape_text(&self.shape))?;
        match self.conversion {
            None => Ok(()),
            Some(Conversion::Cast(to)) => write!(f, " of {to}"),
            Some(Conversion::Quantize { to, scale, zero_point }) => {
                write!(f, " of {to}, each round(x / {scale}) + {zero_point}")
            }
            Some(Conversion::Shift { to, by }) => write!(f, " of {to}, each moved by {by}"),
        }
    }
}
