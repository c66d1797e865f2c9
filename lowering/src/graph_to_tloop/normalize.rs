//! Normalising by a tensor's own statistics. The centred input is never stored.

use rt_dialects::graph::{BinaryKind, Normalize, UnaryKind};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Result, Value};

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
    let mean_of = |body: &mut Body, group: &[Expr], term: &dyn Fn(&mut Body, &[Expr]) -> Number| {
        let sum = body.fold(ReduceKind::Add, &extents, |body, inner| {
            term(body, &interleave(group, &axes, inner, true))
        });
        divide(body, sum, extents.iter().copied().product())
    };

    let groups = with_all(shape, Expr::ONE);
    let means = op.center.then(|| {
        lowerer.tensor(&groups, dtype, |body, group| {
            mean_of(body, group, &|body, index| body.load(op.input, index))
        })
    });
    let centered = |body: &mut Body, index: &[Expr]| {
        let x = body.load(op.input, index);
        means.map_or(x, |means| {
            let mean = body.load(means, &with_all(index, Expr::ZERO));
            body.binary(BinaryKind::Sub, x, mean)
        })
    };
    let factors = lowerer.tensor(&groups, dtype, |body, group| {
        let variance = mean_of(body, group, &|body, index| {
            let x = centered(body, index);
            body.binary(BinaryKind::Mul, x, x)
        });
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
