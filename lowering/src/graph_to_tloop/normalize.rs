//! Normalising by a tensor's own statistics. The centred input is never stored.

use std::ops::RangeInclusive;

use rt_dialects::graph::{BinaryKind, Normalize, UnaryKind};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

use super::contraction::within;
use super::long_sum::{MAX_TERMS_AT_ONCE, Sum};
use super::lowerer::Lowerer;
use super::reduction::{divide, interleave};
use super::scalars::{Number, Scalars};
use crate::Gpu;
use crate::nests::Body;

/// The rows that a CPU normalises one at a time. Shorter ones make better vectors side by side, and
/// longer ones need their sums in two rounds. A GPU shares each sum among a group instead.
const ROW_LENGTHS: RangeInclusive<i64> = 32..=MAX_TERMS_AT_ONCE;

pub fn normalize(lowerer: &mut Lowerer, op: Normalize) -> Result<Value> {
    let (shape, dtype) = (lowerer.shape(op.input), Number::working_type(lowerer.dtype(op.input)));
    let mut axes: Vec<_> = op.axes.iter().map(|&axis| lowerer.axis(op.input, axis)).collect();
    axes.sort_unstable();
    if let [axis] = axes[..]
        && axis + 1 == shape.len()
        && shape[axis].as_constant().is_some_and(|length| ROW_LENGTHS.contains(&length))
        && Gpu::of(lowerer.module).is_none()
    {
        return normalize_rows(lowerer, &op);
    }
    let extents: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
    let with_all = |items: &[Expr], item| interleave(items, &axes, &vec![item; axes.len()], true);
    let (groups, count) = (with_all(shape, Expr::ONE), extents.iter().copied().product());
    let place = |group: &[Expr], inner: &[Expr]| interleave(group, &axes, inner, true);

    // A mean is summed as its distance from one of the elements. A plain sum of equal elements
    // would be off in its last digit, and normalising magnifies that.
    let means = op.center.then(|| {
        let pivots = lowerer.tensor(&groups, dtype, |body, group| {
            pivot(body, &extents, dtype, |body, inner| body.load(op.input, &place(group, inner)))
        });
        let distance = |body: &mut Body, group: &[Expr], inner: &[Expr]| {
            let x = body.load(op.input, &place(group, inner));
            let pivot = body.load(pivots, group);
            body.binary(BinaryKind::Sub, x, pivot)
        };
        let sum = Sum::new(lowerer, &groups, &extents, dtype, &distance);
        lowerer.tensor(&groups, dtype, |body, group| {
            let total = sum.at(body, group);
            let offset = divide(body, total, count);
            let pivot = body.load(pivots, group);
            body.binary(BinaryKind::Add, pivot, offset)
        })
    });
    let centered = |body: &mut Body, index: &[Expr]| {
        let x = body.load(op.input, index);
        means.map_or(x, |means| {
            let mean = body.load(means, &with_all(index, Expr::ZERO));
            body.binary(BinaryKind::Sub, x, mean)
        })
    };
    let square = |body: &mut Body, group: &[Expr], inner: &[Expr]| {
        let x = centered(body, &place(group, inner));
        body.binary(BinaryKind::Mul, x, x)
    };
    let squares = Sum::new(lowerer, &groups, &extents, dtype, &square);
    let factors = lowerer.tensor(&groups, dtype, |body, group| {
        let total = squares.at(body, group);
        factor(body, &op, total, count)
    });
    lowerer.result(|body, index| {
        let (x, factor) = (centered(body, index), body.load(factors, &with_all(index, Expr::ZERO)));
        body.binary(BinaryKind::Mul, x, factor)
    })
}

/// One kernel, in which a row stays in cache for its three passes.
fn normalize_rows(lowerer: &mut Lowerer, op: &Normalize) -> Result<Value> {
    let (&length, rows) = lowerer.shape(op.input).split_last().expect("it has the axis");
    let dtype = Number::working_type(lowerer.dtype(op.input));
    lowerer.result_over(rows, |body, row, output| {
        let element =
            |body: &mut Body, column: &[Expr]| body.load(op.input, &[row, column].concat());
        let less = |body: &mut Body, column: &[Expr], center: Option<Number>| {
            let x = element(body, column);
            center.map_or(x, |center| body.binary(BinaryKind::Sub, x, center))
        };
        let mut mean = None;
        if op.center {
            let pivot = pivot(body, &[length], dtype, element);
            let total =
                body.fold(ReduceKind::Add, &[length], |body, at| less(body, at, Some(pivot)));
            let offset = divide(body, total, length);
            mean = Some(body.binary(BinaryKind::Add, pivot, offset));
        }
        let squares = body.fold(ReduceKind::Add, &[length], |body, column| {
            let x = less(body, column, mean);
            body.binary(BinaryKind::Mul, x, x)
        });
        let factor = factor(body, op, squares, length);
        body.for_all(&[length], |body, column| {
            let x = less(body, column, mean);
            let scaled = body.binary(BinaryKind::Mul, x, factor);
            body.store(scaled, output, &[row, column].concat());
        });
    })
}

/// What a centred element is multiplied by, given the sum of the `squares` of `count` of them.
fn factor(body: &mut Body, op: &Normalize, squares: Number, count: Expr) -> Number {
    let variance = divide(body, squares, count);
    let (epsilon, one) = (body.float(op.epsilon, squares.dtype), body.float(1.0, squares.dtype));
    let guarded = body.binary(BinaryKind::Add, variance, epsilon);
    let deviation = body.unary(UnaryKind::Sqrt, guarded);
    body.binary(BinaryKind::Div, one, deviation)
}

/// The median of the first, the middle and the last `element` over `extents`, or 0 if there are
/// none. One outlier cannot be the median, and so cannot take the other elements' digits.
fn pivot(
    body: &mut Body,
    extents: &[Expr],
    dtype: DType,
    element: impl Fn(&mut Body, &[Expr]) -> Number,
) -> Number {
    let first = vec![Expr::ZERO; extents.len()];
    let middle = extents.iter().map(|extent| extent.floor_div(2)).collect();
    let last = extents.iter().map(|&extent| extent - 1).collect();
    let zero = body.float(0.0, dtype);
    let [a, b, c] = [first, middle, last].map(|index| {
        let read = |body: &mut Body| vec![element(body, &index).value];
        Number { value: body.guard(&within(&index, extents), &[zero.value], read)[0], dtype }
    });
    let lesser = body.binary(BinaryKind::Min, a, b);
    let greater = body.binary(BinaryKind::Max, a, b);
    let capped = body.binary(BinaryKind::Min, greater, c);
    body.binary(BinaryKind::Max, lesser, capped)
}
