//! Normalising by a tensor's own statistics. The centred input is never stored.

use rt_dialects::graph::{BinaryKind, Normalize, UnaryKind};
use rt_ir::{Expr, Result, Value};

use super::long_sum::Sum;
use super::lowerer::Lowerer;
use super::reduction::{divide, interleave};
use super::scalars::{Number, Scalars};
use crate::nests::Body;

pub fn normalize(lowerer: &mut Lowerer, op: Normalize) -> Result<Value> {
    let (shape, dtype) = (lowerer.shape(op.input), Number::working_type(lowerer.dtype(op.input)));
    let mut axes: Vec<_> = op.axes.iter().map(|&axis| lowerer.axis(op.input, axis)).collect();
    axes.sort_unstable();
    let extents: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
    let with_all = |items: &[Expr], item| interleave(items, &axes, &vec![item; axes.len()], true);
    let (groups, count) = (with_all(shape, Expr::ONE), extents.iter().copied().product());
    let place = |group: &[Expr], inner: &[Expr]| interleave(group, &axes, inner, true);

    let means = op.center.then(|| {
        let element = |body: &mut Body, group: &[Expr], inner: &[Expr]| {
            body.load(op.input, &place(group, inner))
        };
        let sum = Sum::new(lowerer, &groups, &extents, dtype, &element);
        lowerer.tensor(&groups, dtype, |body, group| {
            let total = sum.at(body, group);
            divide(body, total, count)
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
        let variance = divide(body, total, count);
        let (epsilon, one) = (body.float(op.epsilon, dtype), body.float(1.0, dtype));
        let guarded = body.binary(BinaryKind::Add, variance, epsilon);
        let deviation = body.unary(UnaryKind::Sqrt, guarded);
        body.binary(BinaryKind::Div, one, deviation)
    });
    lowerer.result(|body, index| {
        let (x, factor) = (centered(body, index), body.load(factors, &with_all(index, Expr::ZERO)));
        body.binary(BinaryKind::Mul, x, factor)
    })
}
