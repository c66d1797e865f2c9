//! Determinants and inverses, by Gauss-Jordan elimination in f64 with partial pivoting.

use rt_dialects::graph::{ArgKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, END, Iteration, Over, extents};
use crate::refusal::Result;

/// The determinant of each matrix in the last two axes of `x`.
pub fn determinant(b: &mut Builder, x: Value) -> Result<Value> {
    let matrices = square_matrices(b, x);
    let [_, determinants] = eliminate(b, matrices)?;
    let determinants = b.squeeze(determinants, &[-2, -1]);
    Ok(b.cast_like(determinants, x))
}

/// The inverse of each matrix in the last two axes of `x`. That of a singular one is not finite.
pub fn inverse(b: &mut Builder, x: Value) -> Result<Value> {
    let matrices = square_matrices(b, x);
    let (rows, columns) = (b.positions(matrices, -2)?, b.positions(matrices, -1)?);
    let identity = b.equal(rows, columns);
    let identity = b.cast(identity, DType::F64);
    let identity = b.broadcast_like(identity, matrices);
    let both = b.concat(&[matrices, identity], -1);
    let ([reduced, determinants], order) = (eliminate(b, both)?, b.extent(x, -1));
    let (inverses, is_singular) = (b.slice(reduced, -1, order, END), b.equal(determinants, 0));
    let inverses = b.select(is_singular, f64::NAN, inverses);
    Ok(b.cast_like(inverses, x))
}

fn square_matrices(b: &mut Builder, x: Value) -> Value {
    let (wide, order) = (b.cast(x, DType::F64), b.extent(x, -2));
    b.expect_extent(wide, -1, order)
}

/// `matrices` in reduced row echelon form, and the determinants of their square left parts.
fn eliminate(b: &mut Builder, matrices: Value) -> Result<[Value; 2]> {
    let (order, rows) = (b.extent(matrices, -2), b.positions(matrices, -2)?);
    let (one, batch) = (b.value(1, DType::F64), b.shape_part(matrices, 0, -2));
    let ones = b.broadcast(one, extents![batch, 1, 1]);
    let last = b.repeat(Some(order), None, &[matrices, ones], &mut |b, step, states| {
        let (matrices, place) = (states[0], b.unsqueeze(step, &[0]));
        let column = b.gather(matrices, -1, place);
        let (magnitudes, is_done) = (b.unary(UnaryKind::Abs, column), b.less(rows, step));
        let candidates = b.select(is_done, -1, magnitudes);
        let chosen = b.arg_reduce(ArgKind::Max, candidates, -2, true, false);

        // The chosen row changes places with this step's.
        let (is_chosen, own_row) = (b.equal(rows, chosen), b.gather(matrices, -2, place));
        let pivot_row = b.select(is_chosen, matrices, 0);
        let pivot_row = b.sum(pivot_row, Over::Axes(&[-2]), true);
        let (swapped, pivot) =
            (b.select(is_chosen, own_row, matrices), b.gather(pivot_row, -1, place));
        let (stays, negated) = (b.equal(chosen, step), b.unary(UnaryKind::Neg, pivot));
        let factor = b.select(stays, pivot, negated);

        let is_zero = b.equal(pivot, 0);
        let divisor = b.select(is_zero, 1, pivot);
        let (unit_row, multiples) = (b.div(pivot_row, divisor), b.gather(swapped, -1, place));
        let removed = b.mul(multiples, unit_row);
        let (cleared, is_own) = (b.sub(swapped, removed), b.equal(rows, step));
        let states = vec![b.select(is_own, unit_row, cleared), b.mul(states[1], factor)];
        Ok(Iteration { proceed: None, states, outputs: Vec::new() })
    })?;
    Ok([last.states[0], last.states[1]])
}
