//! Integer expressions in canonical form: symbolic dimensions, and the indices of tensor loops.
//!
//! An expression is a sum of products of [`Atom`]s, sorted, with like terms merged. Expressions
//! that are equal as polynomials are therefore the same interned value. A remainder is stored as
//! `a - b*(a floordiv b)`, so that an index split by one reshape and joined by the next cancels.

mod bounds;
mod display;
mod division;
mod extremes;
mod polynomial;
mod recent;

use std::iter::{Product, Sum};
use std::ops::{Add, Mul, Neg, Sub};

use internment::Intern;
use smallvec::SmallVec;

pub use self::bounds::Ranges;
use self::polynomial::Polynomial;
pub use self::polynomial::Term;
use crate::Name;

/// An integer expression over symbols and variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(Repr);

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Repr {
    Constant(i64),
    Polynomial(Intern<Polynomial>),
    Unknown,
}

/// A factor that is not itself a sum or a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Atom {
    /// A numbered variable, such as a loop's index. It prints as `$0`.
    Variable(u32),
    /// A named size, which is never negative.
    Symbol(Name),
    /// A quotient rounded towards negative infinity.
    FloorDiv(Expr, Expr),
    /// The smaller of two.
    Min(Expr, Expr),
    /// The larger of two.
    Max(Expr, Expr),
    /// What two extents broadcast to: the second if the first is 1, else the first.
    Broadcast(Expr, Expr),
}

impl Expr {
    /// A value of which nothing is known, written `?`. Any arithmetic on it gives it back, as does
    /// arithmetic that overflows, divides by zero or grows too large. It equals itself as a Rust
    /// value, but two unknown extents need not be the same size.
    pub const UNKNOWN: Expr = Expr(Repr::Unknown);
    /// 0.
    pub const ZERO: Expr = Expr(Repr::Constant(0));
    /// 1.
    pub const ONE: Expr = Expr(Repr::Constant(1));

    /// The size called `name`.
    pub fn symbol(name: impl Into<Name>) -> Expr {
        Expr::atom(Atom::Symbol(name.into()))
    }

    /// The variable numbered `number`.
    pub fn variable(number: u32) -> Expr {
        let intern = || Some(Expr::atom(Atom::Variable(number)));
        recent::or_compute(recent::Operation::Variable(number), intern).unwrap_or(Expr::UNKNOWN)
    }

    /// Whether this is anything but [`Expr::UNKNOWN`].
    pub fn is_known(self) -> bool {
        self != Expr::UNKNOWN
    }

    /// The value, if it is constant.
    #[inline]
    pub fn as_constant(self) -> Option<i64> {
        match self.0 {
            Repr::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// How many atoms it is written with, nested ones included. An unknown one may have any number.
    pub fn atom_count(self) -> usize {
        match self.0 {
            Repr::Constant(_) => 0,
            Repr::Polynomial(polynomial) => polynomial.atom_count,
            Repr::Unknown => usize::MAX,
        }
    }

    /// The atom that this expression is, if it is just one.
    pub fn as_atom(self) -> Option<Atom> {
        match (self.terms(), self.constant_term()) {
            ([term], 0) if term.coefficient == 1 && term.factors.len() == 1 => {
                Some(term.factors[0])
            }
            _ => None,
        }
    }

    /// The terms that are not constant.
    #[inline]
    pub fn terms(self) -> &'static [Term] {
        match self.0 {
            Repr::Polynomial(polynomial) => &polynomial.as_ref().terms,
            _ => &[],
        }
    }

    /// What is added to [`Expr::terms`].
    #[inline]
    pub fn constant_term(self) -> i64 {
        match self.0 {
            Repr::Constant(value) => value,
            Repr::Polynomial(polynomial) => polynomial.constant,
            Repr::Unknown => 0,
        }
    }

    /// The smaller of `self` and `other`.
    pub fn minimum(self, other: impl Into<Expr>) -> Expr {
        let other = other.into();
        self.ordered(other).map_or_else(|| commutative(Atom::Min, self, other), |(low, _)| low)
    }

    /// The larger of `self` and `other`.
    pub fn maximum(self, other: impl Into<Expr>) -> Expr {
        let other = other.into();
        self.ordered(other).map_or_else(|| commutative(Atom::Max, self, other), |(_, high)| high)
    }

    /// The extent to which `self` and `other` broadcast, supposing that they do.
    pub fn broadcast(self, other: Expr) -> Expr {
        let absorbs = |outer: Expr, inner: Expr| matches!(outer.as_atom(), Some(Atom::Broadcast(a, b)) if a == inner || b == inner);
        match (self.as_constant(), other.as_constant()) {
            (Some(1), _) => other,
            (_, Some(1)) | (Some(_), _) => self,
            (_, Some(_)) => other,
            _ if self == other || absorbs(self, other) => self,
            _ if absorbs(other, self) => other,
            _ => commutative(Atom::Broadcast, self, other),
        }
    }

    /// This expression with each symbol and variable for which `replacement` gives one replaced.
    pub fn substitute(self, replacement: &mut dyn FnMut(Atom) -> Option<Expr>) -> Expr {
        self.map_atoms(&mut |atom| match atom.operands() {
            Some(old @ (a, b)) => {
                let new @ (a, b) = (a.substitute(replacement), b.substitute(replacement));
                if new != old { Some(atom.with_operands(a, b)) } else { None }
            }
            None => replacement(atom),
        })
    }

    /// The value, given one for each symbol and variable. `None` if one has none, or on overflow.
    pub fn evaluate(self, value_of: &mut dyn FnMut(Atom) -> Option<i64>) -> Option<i64> {
        if !self.is_known() {
            return None;
        }
        let mut total = self.constant_term();
        for term in self.terms() {
            let mut product = term.coefficient;
            for &atom in &term.factors {
                let factor = match atom.operands() {
                    Some((a, b)) => atom.apply(a.evaluate(value_of)?, b.evaluate(value_of)?),
                    None => value_of(atom),
                };
                product = product.checked_mul(factor?)?;
            }
            total = total.checked_add(product)?;
        }
        Some(total)
    }

    /// The symbols and variables in this expression, each once, in order of appearance.
    pub fn leaves(self) -> Vec<Atom> {
        let mut leaves = Vec::new();
        self.any_leaf(&mut |leaf| {
            if !leaves.contains(&leaf) {
                leaves.push(leaf);
            }
            false
        });
        leaves
    }

    /// Whether the symbol or variable `leaf` appears in this expression.
    pub fn mentions(self, leaf: Atom) -> bool {
        self.any_leaf(&mut |other| other == leaf)
    }

    /// `(step, rest)` such that this is `step*leaf + rest`, and neither mentions `leaf`.
    pub fn linear_in(self, leaf: Atom) -> Option<(Expr, Expr)> {
        let (mut step, mut rest) = (Polynomial::default(), Polynomial::from(self.constant_term()));
        for term in self.terms() {
            let mut term = term.clone();
            match term.factors.iter().position(|&atom| atom == leaf) {
                Some(position) => {
                    term.factors.remove(position);
                    step.terms.push(term);
                }
                None => rest.terms.push(term),
            }
        }
        let (step, rest) = (step.finish(), rest.finish());
        if self.is_known() && !step.mentions(leaf) && !rest.mentions(leaf) {
            Some((step, rest))
        } else {
            None
        }
    }

    fn any_leaf(self, accept: &mut dyn FnMut(Atom) -> bool) -> bool {
        self.terms().iter().flat_map(|term| &term.factors).any(|&atom| match atom.operands() {
            Some((a, b)) => a.any_leaf(accept) || b.any_leaf(accept),
            None => accept(atom),
        })
    }

    /// This expression with each outermost atom for which `map` gives one replaced. Most of a
    /// lowering's time is spent here, so no partial sum is interned.
    fn map_atoms(self, map: &mut dyn FnMut(Atom) -> Option<Expr>) -> Expr {
        let mut changed: Option<Polynomial> = None;
        for (position, term) in self.terms().iter().enumerate() {
            let images: SmallVec<[_; 2]> = term.factors.iter().map(|&atom| map(atom)).collect();
            if images.iter().all(Option::is_none) {
                changed.iter_mut().for_each(|sum| sum.terms.push(term.clone()));
                continue;
            }
            let image =
                |(&atom, image): (_, Option<Expr>)| image.unwrap_or_else(|| Expr::atom(atom));
            let product = term.factors.iter().zip(images).map(image).product();
            let sum = changed.unwrap_or_else(|| {
                let mut start = Polynomial::from(self.constant_term());
                start.terms.extend_from_slice(&self.terms()[..position]);
                start
            });
            changed = sum.plus_times(product, term.coefficient);
            if changed.is_none() {
                return Expr::UNKNOWN;
            }
        }
        changed.map_or(self, Polynomial::finish)
    }

    fn atom(atom: Atom) -> Expr {
        Term { factors: [atom].into_iter().collect(), coefficient: 1 }.into()
    }

    /// The two in rising order, if that is the same for every value of their symbols.
    fn ordered(self, other: Expr) -> Option<(Expr, Expr)> {
        if let (Some(a), Some(b)) = (self.as_constant(), other.as_constant()) {
            return Some((a.min(b).into(), a.max(b).into()));
        }
        let pairs = [(self, other), (other, self)];
        pairs.into_iter().find(|&(low, high)| (high - low).is_never_negative())
    }
}

impl Atom {
    /// The two operands of any atom but a symbol or a variable.
    #[inline]
    pub fn operands(self) -> Option<(Expr, Expr)> {
        match self {
            Atom::Variable(_) | Atom::Symbol(_) => None,
            Atom::FloorDiv(a, b) | Atom::Min(a, b) | Atom::Max(a, b) | Atom::Broadcast(a, b) => {
                Some((a, b))
            }
        }
    }

    /// The value of this atom when its operands are `a` and `b`.
    #[inline]
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        match self {
            Atom::Variable(_) | Atom::Symbol(_) => None,
            Atom::FloorDiv(..) => division::floor_div(a, b),
            Atom::Min(..) => Some(a.min(b)),
            Atom::Max(..) => Some(a.max(b)),
            Atom::Broadcast(..) => Some(if a == 1 { b } else { a }),
        }
    }

    fn with_operands(self, a: Expr, b: Expr) -> Expr {
        match self {
            Atom::Variable(_) | Atom::Symbol(_) => Expr::atom(self),
            Atom::FloorDiv(..) => a.floor_div(b),
            Atom::Min(..) => a.minimum(b),
            Atom::Max(..) => a.maximum(b),
            Atom::Broadcast(..) => a.broadcast(b),
        }
    }
}

fn commutative(atom: fn(Expr, Expr) -> Atom, a: Expr, b: Expr) -> Expr {
    if !a.is_known() || !b.is_known() {
        return Expr::UNKNOWN;
    }
    // Constants sort first, but read better last.
    let (a, b) = if a.as_constant().is_some() || (b.as_constant().is_none() && b < a) {
        (b, a)
    } else {
        (a, b)
    };
    Expr::atom(atom(a, b))
}

impl From<i64> for Expr {
    fn from(value: i64) -> Expr {
        Expr(Repr::Constant(value))
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Expr {
        atom.operands().map_or_else(|| Expr::atom(atom), |(a, b)| atom.with_operands(a, b))
    }
}

impl<T: Into<Expr>> Add<T> for Expr {
    type Output = Expr;

    fn add(self, other: T) -> Expr {
        polynomial::add_times(self, other.into(), 1).unwrap_or(Expr::UNKNOWN)
    }
}

impl<T: Into<Expr>> Sub<T> for Expr {
    type Output = Expr;

    fn sub(self, other: T) -> Expr {
        polynomial::add_times(self, other.into(), -1).unwrap_or(Expr::UNKNOWN)
    }
}

impl<T: Into<Expr>> Mul<T> for Expr {
    type Output = Expr;

    fn mul(self, other: T) -> Expr {
        polynomial::multiply(self, other.into()).unwrap_or(Expr::UNKNOWN)
    }
}

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self * -1
    }
}

impl Sum for Expr {
    fn sum<I: Iterator<Item = Expr>>(mut parts: I) -> Expr {
        let total = parts.try_fold(Polynomial::default(), |sum, part| sum.plus_times(part, 1));
        total.map_or(Expr::UNKNOWN, Polynomial::finish)
    }
}

impl Product for Expr {
    fn product<I: Iterator<Item = Expr>>(parts: I) -> Expr {
        parts.fold(Expr::ONE, Mul::mul)
    }
}
