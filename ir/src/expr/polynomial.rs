//! Sums of products, and bringing them into canonical form.

use internment::Intern;
use smallvec::SmallVec;

use super::recent::{self, Operation};
use super::{Atom, Expr, Repr};

/// An expression with more atoms than this, nested ones included, becomes unknown. The limit keeps
/// every operation quick and every recursion shallow; the largest in real models have a few dozen.
const MAX_ATOMS: usize = 1024;

/// A product of atoms and a coefficient.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term {
    /// The atoms, sorted. One that is squared appears twice.
    pub factors: SmallVec<[Atom; 1]>,
    /// Never zero.
    pub coefficient: i64,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Polynomial {
    pub terms: Vec<Term>,
    pub constant: i64,
    pub atom_count: usize,
}

impl Polynomial {
    /// `self + expr * factor`, unless that is unknown.
    pub fn plus_times(mut self, expr: Expr, factor: i64) -> Option<Polynomial> {
        self.constant = self.constant.checked_add(expr.constant_term().checked_mul(factor)?)?;
        self.terms.reserve(expr.terms().len());
        for Term { factors, coefficient } in expr.terms() {
            let coefficient = coefficient.checked_mul(factor)?;
            self.terms.push(Term { factors: SmallVec::from_slice(factors), coefficient });
        }
        if expr.is_known() { Some(self) } else { None }
    }

    /// Sorts the terms, merges like ones and interns the result.
    pub fn finish(self) -> Expr {
        match self.canonical() {
            None => Expr::UNKNOWN,
            Some(polynomial) if polynomial.terms.is_empty() => polynomial.constant.into(),
            Some(polynomial) => Expr(Repr::Polynomial(Intern::from_ref(&polynomial))),
        }
    }

    fn canonical(mut self) -> Option<Polynomial> {
        self.terms.sort_unstable_by(|a, b| a.factors.cmp(&b.factors));
        let (mut terms, mut overflows) = (self.terms, false);
        let mut absorb = |total: &mut i64, term: &Term| {
            let (sum, wraps) = total.overflowing_add(term.coefficient);
            (*total, overflows) = (sum, overflows || wraps);
            true
        };
        terms.retain(|term| !(term.factors.is_empty() && absorb(&mut self.constant, term)));
        terms.dedup_by(|term, kept| {
            term.factors == kept.factors && absorb(&mut kept.coefficient, term)
        });
        terms.retain(|term| term.coefficient != 0);
        let atom_count = terms.iter().flat_map(|term| &term.factors).map(atom_count).sum();
        if !overflows && atom_count <= MAX_ATOMS {
            Some(Polynomial { terms, constant: self.constant, atom_count })
        } else {
            None
        }
    }
}

fn atom_count(atom: &Atom) -> usize {
    1 + atom.operands().map_or(0, |(a, b)| a.atom_count() + b.atom_count())
}

/// `a + b * factor`.
pub(super) fn add_times(a: Expr, b: Expr, factor: i64) -> Option<Expr> {
    match (a.0, b.0) {
        (Repr::Constant(a), Repr::Constant(b)) => {
            Some(a.checked_add(b.checked_mul(factor)?)?.into())
        }
        (_, Repr::Constant(0)) => Some(a),
        (Repr::Constant(0), _) if factor == 1 => Some(b),
        _ => recent::or_compute(Operation::AddTimes(a, b, factor), || {
            Some(Polynomial::default().plus_times(a, 1)?.plus_times(b, factor)?.finish())
        }),
    }
}

pub(super) fn multiply(a: Expr, b: Expr) -> Option<Expr> {
    match (a.0, b.0) {
        (Repr::Unknown, _) | (_, Repr::Unknown) => return None,
        (Repr::Constant(factor), _) => return add_times(Expr::ZERO, b, factor),
        (_, Repr::Constant(factor)) => return add_times(Expr::ZERO, a, factor),
        _ if a.terms().len() * b.terms().len() > MAX_ATOMS => return None,
        _ => {}
    }
    recent::or_compute(Operation::Multiply(a, b), || expand_product(a, b))
}

fn expand_product(a: Expr, b: Expr) -> Option<Expr> {
    let mut product = Polynomial::default();
    for left in all_terms(a) {
        for right in all_terms(b) {
            let mut factors: SmallVec<_> =
                left.factors.iter().copied().chain(right.factors).collect();
            factors.sort_unstable();
            let coefficient = left.coefficient.checked_mul(right.coefficient)?;
            product.terms.push(Term { factors, coefficient });
        }
    }
    Some(product.finish())
}

/// The terms of `expr`, with its constant as a term that has no factors.
pub(super) fn all_terms(expr: Expr) -> impl Iterator<Item = Term> {
    let constant = Term { factors: SmallVec::new(), coefficient: expr.constant_term() };
    expr.terms().iter().cloned().chain((constant.coefficient != 0).then_some(constant))
}

/// The interner keeps this copy, which unlike the original has no spare capacity.
impl From<&Polynomial> for Polynomial {
    fn from(polynomial: &Polynomial) -> Polynomial {
        polynomial.clone()
    }
}

impl From<i64> for Polynomial {
    fn from(constant: i64) -> Polynomial {
        Polynomial { constant, ..Polynomial::default() }
    }
}

impl From<Term> for Expr {
    fn from(mut term: Term) -> Expr {
        term.factors.sort_unstable();
        Polynomial { terms: vec![term], ..Polynomial::default() }.finish()
    }
}
