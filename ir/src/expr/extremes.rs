//! What can be proved about an expression from its symbols being sizes.

use super::{Atom, Expr, Term};

/// Numbers that bound an expression for every size of its symbols. A product needs both ends of
/// its factors, so finding them one at a time would take exponential time.
#[derive(Clone, Copy, Default)]
struct Extremes {
    least: Option<i64>,
    greatest: Option<i64>,
}

impl Expr {
    /// Whether this is at least zero for every size of its symbols. `false` proves nothing.
    pub fn is_never_negative(self) -> bool {
        Extremes::of(self).is_never_negative()
    }
}

impl Extremes {
    const SIZE: Extremes = Extremes { least: Some(0), greatest: None };

    fn of(expr: Expr) -> Extremes {
        let start = Extremes::exactly(expr.is_known().then(|| expr.constant_term()));
        let terms = expr.terms().iter().map(Extremes::of_term);
        terms.fold(start, |sum, term| sum.combine(term, i64::checked_add))
    }

    fn of_term(term: &Term) -> Extremes {
        let mut product = Extremes::exactly(Some(term.coefficient));
        for factor in term.factors.iter().copied().map(Extremes::of_atom) {
            if term.factors.len() > 1 && !factor.is_never_negative() {
                return Extremes::default();
            }
            product = product.combine(factor, i64::checked_mul);
        }
        if term.coefficient < 0 {
            Extremes { least: product.greatest, greatest: product.least }
        } else {
            product
        }
    }

    fn of_atom(atom: Atom) -> Extremes {
        let apply = |a, b| atom.apply(a, b);
        match atom {
            Atom::Variable(_) => Extremes::default(),
            Atom::Symbol(_) | Atom::Broadcast(..) => Extremes::SIZE,
            Atom::FloorDiv(a, b) => match b.as_constant() {
                Some(_) => Extremes::of(a).combine(Extremes::of(b), apply),
                None if a.is_never_negative() && b.is_never_negative() => Extremes::SIZE,
                None => Extremes::default(),
            },
            Atom::Min(a, b) | Atom::Max(a, b) => {
                let (a, b) = (Extremes::of(a), Extremes::of(b));
                let both = a.combine(b, apply);
                // Either operand alone bounds a minimum from above, and a maximum from below.
                match atom {
                    Atom::Min(..) => {
                        Extremes { greatest: both.greatest.or(a.greatest).or(b.greatest), ..both }
                    }
                    _ => Extremes { least: both.least.or(a.least).or(b.least), ..both },
                }
            }
        }
    }

    fn exactly(value: Option<i64>) -> Extremes {
        Extremes { least: value, greatest: value }
    }

    fn combine(self, other: Extremes, apply: impl Fn(i64, i64) -> Option<i64>) -> Extremes {
        let end = |a: Option<i64>, b: Option<i64>| apply(a?, b?);
        Extremes {
            least: end(self.least, other.least),
            greatest: end(self.greatest, other.greatest),
        }
    }

    fn is_never_negative(self) -> bool {
        self.least.is_some_and(|least| least >= 0)
    }
}
