//! Quotients and remainders.

use super::polynomial::all_terms;
use super::{Atom, Expr, Term};

/// Long division gives up after this many steps; a quotient of extents has few terms.
const MAX_DIVISION_STEPS: usize = 32;

impl Expr {
    /// The quotient, rounded towards negative infinity. A symbolic divisor is taken to be nonzero.
    pub fn floor_div(self, divisor: impl Into<Expr>) -> Expr {
        let divisor = divisor.into();
        if !self.is_known() || !divisor.is_known() {
            return Expr::UNKNOWN;
        }
        match (self.as_constant(), divisor.as_constant()) {
            (Some(a), Some(b)) => floor_div(a, b).map_or(Expr::UNKNOWN, Expr::from),
            (_, Some(0)) => Expr::UNKNOWN,
            (_, Some(1)) => self,
            (_, Some(..0)) => (-self).floor_div(-divisor),
            (_, Some(divisor)) => self.divide_by_constant(divisor),
            (_, None) => {
                self.exact_div(divisor).unwrap_or_else(|| self.divide_by_symbolic(divisor))
            }
        }
    }

    /// The quotient, rounded towards positive infinity. A symbolic divisor is taken to be positive.
    pub fn ceil_div(self, divisor: impl Into<Expr>) -> Expr {
        let divisor = divisor.into();
        match divisor.as_constant() {
            Some(..0) => (-self).ceil_div(-divisor),
            _ => (self + divisor - 1).floor_div(divisor),
        }
    }

    /// The remainder of [`Expr::floor_div`], which has the sign of the divisor.
    pub fn modulo(self, divisor: impl Into<Expr>) -> Expr {
        let divisor = divisor.into();
        self - self.floor_div(divisor) * divisor
    }

    /// The quotient, if `divisor` divides this expression as a polynomial.
    pub fn exact_div(self, divisor: Expr) -> Option<Expr> {
        let divisor_lead = leading_term(divisor)?;
        let (mut quotient, mut rest) = (Expr::ZERO, self);
        for _ in 0..MAX_DIVISION_STEPS {
            if rest == Expr::ZERO {
                return Some(quotient);
            }
            let step = Expr::from(divide_term(&leading_term(rest)?, &divisor_lead)?);
            (quotient, rest) = (quotient + step, rest - step * divisor);
        }
        None
    }

    fn divide_by_constant(self, divisor: i64) -> Expr {
        let multiples = self.terms().iter().filter(|term| term.coefficient % divisor == 0);
        let whole = multiples
            .map(|term| Term { coefficient: term.coefficient / divisor, ..term.clone() }.into())
            .sum::<Expr>()
            + self.constant_term().div_euclid(divisor);
        let rest = self - whole * divisor;
        if rest.terms().is_empty() {
            return if rest.is_known() { whole } else { rest };
        }
        // (g*x + c) / (g*d) is (x + c/g) / d.
        let common =
            rest.terms().iter().fold(divisor, |so_far, term| gcd(so_far, term.coefficient));
        if common > 1 {
            return whole + rest.floor_div(common).floor_div(divisor / common);
        }
        // (x/a + y) / d is (x + a*y) / (a*d).
        for term in rest.terms().iter().filter(|term| term.coefficient == 1) {
            if let [Atom::FloorDiv(x, a)] = term.factors[..]
                && a.as_constant().is_some()
            {
                return whole + (x + (rest - term.clone()) * a).floor_div(a * divisor);
            }
        }
        whole + Expr::atom(Atom::FloorDiv(rest, divisor.into()))
    }

    /// Takes out the multiples of `divisor` that are plain to see.
    fn divide_by_symbolic(self, divisor: Expr) -> Expr {
        let lead = leading_term(divisor).expect("the divisor is not zero");
        // (x*p) / (c*p) is x / c, where c is what the divisor's coefficients have in common.
        let common = all_terms(divisor)
            .fold(lead.coefficient.checked_abs().unwrap_or(1), |c, it| gcd(c, it.coefficient));
        if common > 1
            && let Some(multiple) = self.exact_div(divisor.floor_div(common))
        {
            return multiple.floor_div(common);
        }
        let steps = self.terms().iter().filter_map(|term| divide_term(term, &lead));
        let whole: Expr = steps.map(Expr::from).sum();
        let rest = self - whole * divisor;
        if rest.is_known() && rest.terms().len() < self.terms().len() {
            return whole + rest.floor_div(divisor);
        }
        Expr::atom(Atom::FloorDiv(self, divisor))
    }

    /// Finds a remainder in this sum: `(scale, a, b, rest)` such that it is
    /// `scale*(a mod b) + rest`, where `rest` is shorter by the terms of `a`.
    pub(super) fn split_remainder(self) -> Option<(Expr, Expr, Expr, Expr)> {
        self.terms().iter().find_map(|term| {
            term.factors.iter().find_map(|&quotient| {
                let Atom::FloorDiv(a, b) = quotient else { return None };
                let holding = self.terms().iter().filter(|other| other.factors.contains(&quotient));
                let part: Expr = holding.cloned().map(Expr::from).sum();
                let scale = (-part).exact_div(Expr::atom(quotient) * b)?;
                let rest = self - part - scale * a;
                let removed = part.terms().len() + (scale * a).terms().len();
                let is_shorter =
                    rest.is_known() && rest.terms().len() + removed <= self.terms().len();
                if is_shorter { Some((scale, a, b, rest)) } else { None }
            })
        })
    }
}

#[inline]
pub(super) fn floor_div(a: i64, b: i64) -> Option<i64> {
    let quotient = a.checked_div(b)?;
    Some(quotient - i64::from(a % b != 0 && (a < 0) != (b < 0)))
}

/// The greatest term in graded lexicographic order.
fn leading_term(expr: Expr) -> Option<Term> {
    all_terms(expr).max_by(|a, b| (a.factors.len(), &a.factors).cmp(&(b.factors.len(), &b.factors)))
}

fn divide_term(term: &Term, divisor: &Term) -> Option<Term> {
    let mut factors = term.factors.clone();
    for factor in &divisor.factors {
        factors.remove(factors.iter().position(|other| other == factor)?);
    }
    if term.coefficient.checked_rem(divisor.coefficient)? == 0 {
        Some(Term { factors, coefficient: term.coefficient / divisor.coefficient })
    } else {
        None
    }
}

/// The greatest common divisor of a positive `a` and any `b`.
fn gcd(a: i64, b: i64) -> i64 {
    match b.rem_euclid(a) {
        0 => a,
        remainder => gcd(remainder, a),
    }
}
