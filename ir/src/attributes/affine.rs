//! Affine maps and integer sets. Expressions are kept as written: no pass of ours rewrites them.

use std::fmt;

use crate::syntax::spelling::write_list;

/// An index expression over dimensions `d0, d1, ...` and symbols `s0, s1, ...`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// The dimension at this position.
    Dimension(u32),
    /// The symbol at this position.
    Symbol(u32),
    /// An integer.
    Constant(i64),
    /// `-operand`.
    Negate(Box<AffineExpr>),
    /// `lhs operator rhs`.
    Binary(AffineOperator, Box<AffineExpr>, Box<AffineExpr>),
}

/// A binary operator of an [`AffineExpr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOperator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `floordiv`
    FloorDiv,
    /// `ceildiv`
    CeilDiv,
    /// `mod`
    Mod,
}

/// `(d0, d1)[s0] -> (d0 + s0, d1)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// How many dimensions the map takes.
    pub dimensions: u32,
    /// How many symbols the map takes.
    pub symbols: u32,
    /// What it computes from them.
    pub results: Vec<AffineExpr>,
}

/// `(d0)[s0] : (d0 - s0 >= 0, d0 == 2)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct IntegerSet {
    /// How many dimensions the set has.
    pub dimensions: u32,
    /// How many symbols it takes.
    pub symbols: u32,
    /// The conditions that all its points meet.
    pub constraints: Vec<AffineConstraint>,
}

/// `expression == 0` or `expression >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineConstraint {
    /// What is compared with zero.
    pub expression: AffineExpr,
    /// Whether the comparison is `==`.
    pub is_equality: bool,
}

impl AffineMap {
    /// The map whose results are the dimensions at `positions`, out of `dimensions`.
    pub fn selecting(dimensions: u32, positions: impl IntoIterator<Item = u32>) -> Self {
        let results = positions.into_iter().map(AffineExpr::Dimension).collect();
        Self { dimensions, symbols: 0, results }
    }

    /// The position of each result, if every result is a bare dimension.
    pub fn selected(&self) -> Option<Vec<u32>> {
        let position = |result: &AffineExpr| match result {
            AffineExpr::Dimension(position) => Some(*position),
            _ => None,
        };
        self.results.iter().map(position).collect()
    }

    /// Whether the map gives back its dimensions in order.
    pub fn is_identity(&self) -> bool {
        self.selected().is_some_and(|positions| positions.into_iter().eq(0..self.dimensions))
    }
}

impl AffineExpr {
    /// `lhs operator rhs`.
    pub fn binary(operator: AffineOperator, lhs: Self, rhs: Self) -> Self {
        Self::Binary(operator, Box::new(lhs), Box::new(rhs))
    }

    fn is_sum(&self) -> bool {
        matches!(self, Self::Binary(AffineOperator::Add | AffineOperator::Subtract, ..))
    }

    fn write_operand(&self, f: &mut fmt::Formatter<'_>, parenthesise: bool) -> fmt::Result {
        if parenthesise { write!(f, "({self})") } else { write!(f, "{self}") }
    }
}

impl fmt::Display for AffineExpr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_binary = |expression: &Self| matches!(expression, Self::Binary(..));
        match self {
            Self::Dimension(position) => write!(f, "d{position}"),
            Self::Symbol(position) => write!(f, "s{position}"),
            Self::Constant(value) => write!(f, "{value}"),
            Self::Negate(operand) => {
                f.write_str("-")?;
                operand.write_operand(f, is_binary(operand))
            }
            Self::Binary(operator, lhs, rhs) => {
                let is_sum = self.is_sum();
                lhs.write_operand(f, !is_sum && is_binary(lhs))?;
                f.write_str(match operator {
                    AffineOperator::Add => " + ",
                    AffineOperator::Subtract => " - ",
                    AffineOperator::Multiply => " * ",
                    AffineOperator::FloorDiv => " floordiv ",
                    AffineOperator::CeilDiv => " ceildiv ",
                    AffineOperator::Mod => " mod ",
                })?;
                rhs.write_operand(f, if is_sum { rhs.is_sum() } else { is_binary(rhs) })
            }
        }
    }
}

fn write_inputs(f: &mut fmt::Formatter<'_>, dimensions: u32, symbols: u32) -> fmt::Result {
    f.write_str("(")?;
    write_list(f, (0..dimensions).map(AffineExpr::Dimension))?;
    f.write_str(")")?;
    if symbols > 0 {
        f.write_str("[")?;
        write_list(f, (0..symbols).map(AffineExpr::Symbol))?;
        f.write_str("]")?;
    }
    Ok(())
}

impl fmt::Display for AffineMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_inputs(f, self.dimensions, self.symbols)?;
        f.write_str(" -> (")?;
        write_list(f, &self.results)?;
        f.write_str(")")
    }
}

impl fmt::Display for IntegerSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_inputs(f, self.dimensions, self.symbols)?;
        f.write_str(" : (")?;
        write_list(f, &self.constraints)?;
        f.write_str(")")
    }
}

impl fmt::Display for AffineConstraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} 0", self.expression, if self.is_equality { "==" } else { ">=" })
    }
}
