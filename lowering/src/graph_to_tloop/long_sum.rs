//! Sums of many floats, in two rounds. One running `f32` total loses a digit for each tenfold of
//! terms, which a normalisation over a large image then magnifies.

use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Expr, Value};
use rt_runtime::DType;

use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::nests::Body;

/// Up to this many terms, one total is off by at most about 1e-4 of itself.
pub const MAX_TERMS_AT_ONCE: i64 = 1 << 13;

/// The terms in a part where their number is symbolic, and what an inner symbolic extent is taken
/// for. Counting a part's rows at run time would double the time to compile it and to run it.
const SYMBOLIC_PART: i64 = 1 << 10;
const TYPICAL_ROW: i64 = 128;

/// Builds a term from the index of its result, and its own among that result's terms.
pub type Term<'a> = dyn Fn(&mut Body, &[Expr], &[Expr]) -> Number + 'a;

/// A sum over some extents for each element of a result.
pub struct Sum<'a> {
    term: &'a Term<'a>,
    /// What the last round runs over.
    extents: Vec<Expr>,
    /// The first round's totals, indexed by those extents and then as the result is.
    parts: Option<Value>,
}

impl<'a> Sum<'a> {
    /// Emits the first round, if the terms are floats of type `dtype` and need one.
    pub fn new(
        lowerer: &mut Lowerer,
        result: &[Expr],
        extents: &[Expr],
        dtype: DType,
        term: &'a Term<'a>,
    ) -> Sum<'a> {
        let cut = cut(extents).filter(|_| Number::working_type(dtype) == DType::F32);
        let Some((axis, rows)) = cut else {
            return Sum { term, extents: extents.to_vec(), parts: None };
        };
        let outer = [&extents[..axis], &[extents[axis].ceil_div(rows)]].concat();
        let inner = [&[rows.into()], &extents[axis + 1..]].concat();
        let parts = lowerer.tensor(&[&outer, result].concat(), DType::F32, |body, index| {
            let (part, index) = index.split_at(outer.len());
            body.fold(ReduceKind::Add, &inner, |body, within| {
                let row = part[axis] * rows + within[0];
                if outer[axis] * rows != extents[axis] {
                    body.require(&[Bound { index: row, extent: extents[axis] }]);
                }
                term(body, index, &[&part[..axis], &[row], &within[1..]].concat())
            })
        });
        Sum { term, extents: outer, parts: Some(parts) }
    }

    /// The sum for the element of the result at `index`.
    pub fn at(&self, body: &mut Body, index: &[Expr]) -> Number {
        body.fold(ReduceKind::Add, &self.extents, |body, inner| match self.parts {
            Some(parts) => body.load(parts, &[inner, index].concat()),
            None => (self.term)(body, index, inner),
        })
    }
}

/// The axis along which to cut the terms into parts, and how many of its rows one part has. Both
/// rounds then have about the square root of the terms.
fn cut(extents: &[Expr]) -> Option<(usize, i64)> {
    let Some(sizes) = extents.iter().map(|it| it.as_constant()).collect::<Option<Vec<_>>>() else {
        let axis = extents.iter().position(|extent| extent.as_constant().is_none())?;
        let row = extents[axis + 1..].iter().map(|it| it.as_constant().unwrap_or(TYPICAL_ROW));
        let rows = SYMBOLIC_PART / row.fold(1, i64::saturating_mul).max(1);
        return Some((axis, 1 << rows.max(1).ilog2()));
    };
    let count = |sizes: &[i64]| sizes.iter().copied().fold(1, i64::saturating_mul);
    let part = Some(count(&sizes)).filter(|&terms| terms > MAX_TERMS_AT_ONCE)?.isqrt();
    let axis = (0..sizes.len()).find(|&axis| count(&sizes[axis + 1..]) <= 2 * part)?;
    // A power of two fills vectors, and a divisor needs no mask.
    let wanted = 1 << (2 * part / count(&sizes[axis + 1..])).ilog2();
    let divisor = (wanted / 2 + 1..=wanted).rev().find(|rows| sizes[axis] % rows == 0);
    Some((axis, divisor.unwrap_or(wanted).min(sizes[axis])))
}
