//! Ops that change a tensor's shape and keep the order of its elements.
//!
//! A reshape is lowered as a nest that merges axes and one that splits them. The first loops over
//! its input and the second over its result, so neither divides an index, and fusion can fold the
//! first into the producer and the second into the consumers.

use std::ops::Range;

use rt_dialects::graph::Reshape;
use rt_ir::{Expr, Result, Type, Value};

use super::lowerer::Lowerer;
use super::scalars::Scalars;
use crate::nests::flat_offset;

pub fn reshape(lowerer: &mut Lowerer, op: Reshape) -> Result<Value> {
    if !lowerer.has_sizes(lowerer.result_shape()) || !lowerer.are_known(&[op.shape]) {
        let extents = requested_extents(lowerer, &op)?;
        lowerer.settle_result(&extents)?;
    }
    keeping_order(lowerer, op)
}

/// The result's extents, where only a run can tell which entries of the shape are 0 or -1.
fn requested_extents(lowerer: &mut Lowerer, op: &Reshape) -> Result<Vec<Expr>> {
    let (input, entries) = (lowerer.shape(op.input), lowerer.ints(op.shape)?);
    let is_missing = |entry: Expr| (-entry).maximum(0).minimum(1);
    let mut given = Vec::new();
    for (axis, &entry) in entries.iter().enumerate() {
        lowerer.check_at_least(entry, Expr::from(-1));
        let is_zero = Expr::ONE - entry.maximum(-entry).minimum(1);
        let copied = input
            .get(axis)
            .filter(|_| op.copy_zeros)
            .map_or(Expr::ZERO, |&extent| is_zero * extent);
        given.push(lowerer.bind_new(|body| body.position(entry.maximum(-entry) + copied)));
    }
    let total: Expr = input.iter().copied().product();
    let (others, open) = (
        given.iter().copied().product::<Expr>(),
        entries.iter().copied().map(is_missing).sum::<Expr>(),
    );
    lowerer.check_zero((open - others.minimum(1)).maximum(0), "at most one -1, and no 0 beside it");
    let missing = total.floor_div(others.maximum(1));
    Ok(entries
        .iter()
        .zip(given)
        .map(|(&entry, given)| given + is_missing(entry) * (missing - 1))
        .collect())
}

pub fn keeping_order<T>(lowerer: &mut Lowerer, _op: T) -> Result<Value> {
    let input = lowerer.module.operands(lowerer.op)[0];
    let (from, to) = (lowerer.shape(input), lowerer.result_shape());
    lowerer.require_sizes(to)?;
    lowerer.check_equal(from.iter().copied().product(), to.iter().copied().product());
    let groups = groups(from, to);
    let merged = |shape: &[Expr], index: &[Expr], axes: &Range<usize>| {
        flat_offset(&shape[axes.clone()], &index[axes.clone()])
    };

    let shape: Vec<Expr> =
        groups.iter().map(|(axes, _)| from[axes.clone()].iter().copied().product()).collect();
    let ty = Type::tensor(shape, lowerer.result_type().element());
    let middle = lowerer.written(ty.into(), from, |body, index, output| {
        let element = body.read(input, index);
        let index: Vec<_> = groups.iter().map(|(axes, _)| merged(from, index, axes)).collect();
        body.write(element, output, &index);
    });
    lowerer.rearranged(middle, |index| {
        groups.iter().map(|(_, axes)| merged(to, index, axes)).collect()
    })
}

/// The shortest runs of axes of `from` and of `to` that hold the same number of elements.
fn groups(from: &[Expr], to: &[Expr]) -> Vec<(Range<usize>, Range<usize>)> {
    let count = |axes: &[Expr]| axes.iter().copied().product::<Expr>();
    let (mut groups, mut starts) = (Vec::new(), (0, 0));
    for end in 1..from.len() {
        let size = count(&from[starts.0..end]);
        let matches = |&other: &usize| size == count(&to[starts.1..other]) && size != Expr::ZERO;
        if let Some(other) = (starts.1..=to.len()).find(matches) {
            groups.push((starts.0..end, starts.1..other));
            starts = (end, other);
        }
    }
    groups.push((starts.0..from.len(), starts.1..to.len()));
    groups
}
