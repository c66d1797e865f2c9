//! What can be proved about an expression from the ranges of its variables.

use rustc_hash::FxHashMap;

use super::{Atom, Expr, Term};

/// The least and greatest value of each variable, as expressions over symbols.
#[derive(Clone, Debug, Default)]
pub struct Ranges(FxHashMap<u32, (Expr, Expr)>);

/// Which end of a range is meant.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Least,
    Greatest,
}

impl Ranges {
    /// Says that `variable` lies in `least..=greatest`. Either may be unknown.
    pub fn insert(&mut self, variable: u32, least: Expr, greatest: Expr) {
        self.0.insert(variable, (self.least(least), self.greatest(greatest)));
    }

    /// An expression without variables that is at most `expr`; perhaps unknown.
    pub fn least(&self, expr: Expr) -> Expr {
        self.bound(expr, End::Least)
    }

    /// An expression without variables that is at least `expr`; perhaps unknown.
    pub fn greatest(&self, expr: Expr) -> Expr {
        self.bound(expr, End::Greatest)
    }

    /// Whether `expr` is at least zero throughout the ranges.
    pub fn is_never_negative(&self, expr: Expr) -> bool {
        self.least(expr).is_never_negative()
    }

    /// Whether `expr` is below zero throughout the ranges.
    pub fn is_always_negative(&self, expr: Expr) -> bool {
        self.is_never_negative(-expr - 1)
    }

    /// An expression that equals `expr` throughout the ranges, with fewer atoms if possible.
    pub fn simplify(&self, expr: Expr) -> Expr {
        expr.map_atoms(&mut |atom| {
            let Some((a, b)) = atom.operands() else {
                let only = |variable| self.0.get(&variable).filter(|(low, high)| low == high);
                return match atom {
                    Atom::Variable(variable) => only(variable).map(|&(low, _)| low),
                    _ => None,
                }
                .filter(|only| only.is_known());
            };
            let (a, b) = (self.simplify(a), self.simplify(b));
            Some(match atom {
                // Only a loop that never runs divides by this, and it must still have a value.
                Atom::FloorDiv(..) if b == Expr::ZERO => Expr::atom(atom),
                Atom::FloorDiv(..) => self.simplify_quotient(a, b),
                Atom::Min(..) if self.is_never_negative(b - a) => a,
                Atom::Min(..) if self.is_never_negative(a - b) => b,
                Atom::Max(..) if self.is_never_negative(a - b) => a,
                Atom::Max(..) if self.is_never_negative(b - a) => b,
                _ => atom.with_operands(a, b),
            })
        })
    }

    fn simplify_quotient(&self, a: Expr, b: Expr) -> Expr {
        a.floor_div(b).map_atoms(&mut |atom| match atom {
            Atom::FloorDiv(a, b) => Some(self.narrow_quotient(a, b)),
            _ => None,
        })
    }

    /// Drops from `a floordiv b` whatever is too small to change it.
    fn narrow_quotient(&self, a: Expr, b: Expr) -> Expr {
        let is_below = |x: Expr, limit: Expr| {
            self.is_never_negative(x) && self.is_never_negative(limit - 1 - x)
        };
        if is_below(a, b) {
            return Expr::ZERO;
        }
        if let Some(divisor) = b.as_constant() {
            let (low, high) = (self.least(a).floor_div(b), self.greatest(a).floor_div(b));
            if low == high && low.is_known() {
                return low;
            }
            // (g*x + y) / (g*d) is x / d, when y is below g.
            let steps = a.terms().iter().map(|term| term.coefficient);
            for step in steps.filter(|&step| step > 1 && divisor % step == 0) {
                let small = a.terms().iter().filter(|term| term.coefficient % step != 0);
                let small = small.cloned().map(Expr::from).sum::<Expr>()
                    + a.constant_term().rem_euclid(step);
                if is_below(small, step.into()) {
                    return (a - small).floor_div(b);
                }
            }
        }
        a.floor_div(b)
    }

    fn bound(&self, expr: Expr, end: End) -> Expr {
        if !has_variable(expr) {
            return expr;
        }
        // The two halves of a remainder move together, so bounding them apart would lose all.
        if let Some((scale, _, divisor, rest)) = expr.split_remainder()
            && let Some(scale) = scale.as_constant()
            && divisor.is_never_negative()
        {
            let is_at_most = (scale > 0) == (end == End::Greatest);
            let remainder = if is_at_most { self.greatest(divisor) - 1 } else { Expr::ZERO };
            return remainder * scale + self.bound(rest, end);
        }
        let terms = expr.terms().iter().map(|term| self.term_bound(term, end));
        terms.sum::<Expr>() + expr.constant_term()
    }

    fn term_bound(&self, term: &Term, end: End) -> Expr {
        let end = if term.coefficient < 0 { end.opposite() } else { end };
        let factors = term.factors.iter();
        let may_be_negative = |&atom: &Atom| !self.atom_bound(atom, End::Least).is_never_negative();
        if factors.len() > 1 && factors.clone().any(may_be_negative) {
            return Expr::UNKNOWN;
        }
        factors.map(|&atom| self.atom_bound(atom, end)).product::<Expr>() * term.coefficient
    }

    fn atom_bound(&self, atom: Atom, end: End) -> Expr {
        match atom {
            Atom::Symbol(_) => Expr::atom(atom),
            Atom::Variable(variable) => match self.0.get(&variable) {
                Some(&(least, _)) if end == End::Least => least,
                Some(&(_, greatest)) => greatest,
                None => Expr::UNKNOWN,
            },
            Atom::FloorDiv(a, b) if b.is_never_negative() && self.least(b) == b => {
                self.bound(a, end).floor_div(b)
            }
            Atom::Min(a, b) | Atom::Max(a, b) => {
                let (a, b) = (self.bound(a, end), self.bound(b, end));
                // Either operand alone bounds a minimum from above, and a maximum from below.
                let either_serves = matches!(atom, Atom::Min(..)) == (end == End::Greatest);
                match (a.is_known(), b.is_known()) {
                    (true, false) if either_serves => a,
                    (false, true) if either_serves => b,
                    _ => atom.with_operands(a, b),
                }
            }
            Atom::FloorDiv(..) | Atom::Broadcast(..) => {
                let expr = Expr::atom(atom);
                if has_variable(expr) { Expr::UNKNOWN } else { expr }
            }
        }
    }
}

impl End {
    fn opposite(self) -> End {
        if self == End::Least { End::Greatest } else { End::Least }
    }
}

fn has_variable(expr: Expr) -> bool {
    expr.any_leaf(&mut |leaf| matches!(leaf, Atom::Variable(_)))
}
