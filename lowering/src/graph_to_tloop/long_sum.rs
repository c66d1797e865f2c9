//! Sums of many floats, in two rounds. One running `f32` total loses a digit for each tenfold of
//! terms, which a normalisation over a large image then magnifies.

use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Expr, Value};
use rt_runtime::DType;

use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::Gpu;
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
    /// Whether the last round is in `f64`, because nothing bounds the number of parts.
    is_wide: bool,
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
            return Sum { term, extents: extents.to_vec(), parts: None, is_wide: false };
        };
        let pieces = pieces(extents, axis, rows);
        let outer: Vec<_> = pieces.iter().map(|piece| piece.count).collect();
        let inner: Vec<_> = pieces.iter().map(|piece| piece.length).collect();
        let parts = lowerer.tensor(&[&outer, result].concat(), DType::F32, |body, index| {
            let (part, index) = index.split_at(outer.len());
            body.fold(ReduceKind::Add, &inner, |body, within| {
                let (mut position, mut bounds) = (Vec::new(), Vec::new());
                for (axis, (piece, &extent)) in pieces.iter().zip(extents).enumerate() {
                    let along = part[axis] * piece.step + within[axis];
                    if piece.count * piece.length != extent {
                        bounds.push(Bound { index: along, extent });
                    }
                    position.push(along);
                }
                if !bounds.is_empty() {
                    body.require(&bounds);
                }
                term(body, index, &position)
            })
        });
        // Many GPUs have no f64, and each shares a sum among a group, which is another round.
        let is_wide = outer[axis].as_constant().is_none() && Gpu::of(lowerer.module).is_none();
        Sum { term, extents: outer, parts: Some(parts), is_wide }
    }

    /// The sum for the element of the result at `index`.
    pub fn at(&self, body: &mut Body, index: &[Expr]) -> Number {
        let Some(parts) = self.parts else {
            let term = |body: &mut Body, inner: &[Expr]| (self.term)(body, index, inner);
            return body.fold(ReduceKind::Add, &self.extents, term);
        };
        let dtype = if self.is_wide { DType::F64 } else { DType::F32 };
        let total = body.fold(ReduceKind::Add, &self.extents, |body, inner| {
            let part = body.load(parts, &[inner, index].concat());
            body.convert(part, dtype)
        });
        body.convert(total, DType::F32)
    }
}

/// How one axis of the terms is divided among the parts.
struct Pieces {
    count: Expr,
    /// How far apart the pieces start, and how long one is at most.
    step: i64,
    length: Expr,
}

/// The pieces of each axis, where a part has so many `rows` of the axis `cut`.
fn pieces(extents: &[Expr], cut: usize, rows: i64) -> Vec<Pieces> {
    let of_axis = |(axis, &extent): (usize, &Expr)| {
        if axis < cut {
            Pieces { count: extent, step: 1, length: Expr::ONE }
        } else if axis == cut {
            Pieces { count: extent.ceil_div(rows), step: rows, length: extent.minimum(rows) }
        } else if extent.as_constant().is_some() {
            Pieces { count: Expr::ONE, step: 0, length: extent }
        } else {
            // A row is far longer than was assumed if the outer axis is only a batch.
            let step = MAX_TERMS_AT_ONCE;
            Pieces { count: extent.ceil_div(step), step, length: extent.minimum(step) }
        }
    };
    extents.iter().enumerate().map(of_axis).collect()
}

/// The axis along which to cut the terms into parts, and how many of its rows one part has. Both
/// rounds then have about the square root of the terms, if their number is known.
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
