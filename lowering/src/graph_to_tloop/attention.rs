//! Attention. The scale goes on the queries and softmax's division on the result, since each is
//! smaller than the scores.

use rt_dialects::graph::{Attention, BinaryKind, CompareKind, UnaryKind};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

use super::lowerer::{Lowerer, broadcast_index, replaced};
use super::scalars::{Number, Scalars};
use crate::nests::Body;

pub fn attention(lowerer: &mut Lowerer, op: Attention) -> Result<Value> {
    let (result, key) = (lowerer.result_shape(), lowerer.shape(op.key));
    let (last, keys) = (result.len() - 1, key[key.len() - 2]);
    let dtype = Number::working_type(lowerer.dtype(op.query));
    let (shape, rows) = (replaced(result, last, keys), replaced(result, last, Expr::ONE));
    let at = |index: &[Expr], column| replaced(index, last, column);
    let along_row = |body: &mut Body, kind, tensor, index: &[Expr]| {
        body.fold(kind, &[keys], |body, k| body.load(tensor, &at(index, k[0])))
    };

    let scores = scores(lowerer, &op, &shape, dtype);
    // Unnamed, this nest would take the name of a transpose that is fused into it.
    lowerer.module.set_value_name(scores, Some("scores".into()));
    let largest =
        lowerer.tensor(&rows, dtype, |body, index| along_row(body, ReduceKind::Max, scores, index));
    let least = Attention::least_score(dtype);
    let powers = lowerer.tensor(&shape, dtype, |body, index| {
        let (score, largest) =
            (body.load(scores, index), body.load(largest, &at(index, Expr::ZERO)));
        let shifted = body.binary(BinaryKind::Sub, score, largest);
        // Where softmax gives NaN the largest score is not finite, so every power is NaN or 0.
        let (least, nothing) = (body.float(least, dtype), body.float(f64::NEG_INFINITY, dtype));
        let exponent = if op.zero_nan_rows {
            let counts = body.compare(CompareKind::Ge, shifted, least);
            body.select(counts, shifted, nothing)
        } else {
            let vanishes = body.compare(CompareKind::Lt, shifted, least);
            body.select(vanishes, nothing, shifted)
        };
        body.unary(UnaryKind::Exp, exponent)
    });
    let factors = lowerer.tensor(&rows, dtype, |body, index| {
        // The largest score adds 1, so only a row without weights sums to less.
        let (sum, one) = (along_row(body, ReduceKind::Add, powers, index), body.float(1.0, dtype));
        let divisor = body.binary(BinaryKind::Max, sum, one);
        body.binary(BinaryKind::Div, one, divisor)
    });
    lowerer.result(|body, index| {
        let mixed = body.fold(ReduceKind::Add, &[keys], |body, k| {
            let power = body.load(powers, &at(index, k[0]));
            let value = load_from_batch(body, op.value, result, index, [k[0], index[last]]);
            body.binary(BinaryKind::Mul, power, value)
        });
        let factor = body.load(factors, &at(index, Expr::ZERO));
        body.binary(BinaryKind::Mul, mixed, factor)
    })
}

/// The scaled and masked product of each query with each key.
fn scores(lowerer: &mut Lowerer, op: &Attention, shape: &[Expr], dtype: DType) -> Value {
    let query_shape = lowerer.shape(op.query);
    let query = match op.scale {
        1.0 => op.query,
        scale => lowerer.tensor(query_shape, dtype, |body, index| {
            let (feature, scale) = (body.load(op.query, index), body.float(scale, dtype));
            body.binary(BinaryKind::Mul, feature, scale)
        }),
    };
    let masks: Vec<_> = op.masks.iter().map(|&mask| (mask, lowerer.shape(mask))).collect();
    lowerer.tensor(shape, dtype, |body, index| {
        let (row, column) = (index[index.len() - 2], index[index.len() - 1]);
        let product =
            body.fold(ReduceKind::Add, &query_shape[query_shape.len() - 1..], |body, k| {
                let query = load_from_batch(body, query, shape, index, [row, k[0]]);
                let key = load_from_batch(body, op.key, shape, index, [column, k[0]]);
                body.binary(BinaryKind::Mul, query, key)
            });
        masks.into_iter().fold(product, |score, (mask, own)| {
            let mask = body.load(mask, &broadcast_index(own, shape, index));
            if mask.dtype != DType::Bool {
                return body.binary(BinaryKind::Add, score, mask);
            }
            let fill = body.float(op.fill, dtype);
            body.select(mask, score, fill)
        })
    })
}

/// An `element` of that matrix of `tensor` which broadcasts to `index` in a batch of `shape`.
fn load_from_batch(
    body: &mut Body,
    tensor: Value,
    shape: &[Expr],
    index: &[Expr],
    element: [Expr; 2],
) -> Number {
    let own = body.module.ty(tensor).shape().expect("every tensor is ranked");
    let rank = shape.len() - 2;
    let matrix = broadcast_index(&own[..own.len() - 2], &shape[..rank], &index[..rank]);
    body.load(tensor, &[&matrix[..], &element].concat())
}
