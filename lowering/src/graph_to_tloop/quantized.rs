//! Blocks of narrow codes, which are widened only where they are used.
//!
//! Code `h` of byte `j` in block `b` belongs to the position `(b * bytes + j) * per_byte + h`. With a
//! loop for each of the three, no index needs a division, and a byte is loaded once for its codes.

mod decode;
mod rounded;

use rt_dialects::graph::{BinaryKind, Dequantize, QuantizedMatMul};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

pub use self::rounded::RoundedRows;
use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::nests::Body;

pub fn dequantize(lowerer: &mut Lowerer, op: Dequantize) -> Result<Value> {
    let codes = lowerer.shape(op.codes);
    let (outer, bytes) = (codes.len() - 2, codes[codes.len() - 1]);
    let per_byte = Expr::from(op.encoding.per_byte());
    lowerer.result_over(&[codes, &[per_byte]].concat(), |body, index, output| {
        let (block, byte, field) = (index[outer], index[outer + 1], index[outer + 2]);
        let element = weight(body, &op, &index[..=outer], byte, field);
        let position = (block * bytes + byte) * per_byte + field;
        body.store(element, output, &[&index[..outer], &[position]].concat());
    })
}

pub fn matmul(lowerer: &mut Lowerer, op: QuantizedMatMul) -> Result<Value> {
    if op.round_input {
        return rounded::matmul(lowerer, &op);
    }
    let &[_, blocks, bytes] = lowerer.shape(op.codes) else { return Err(lowerer.malformed()) };
    let per_byte = Expr::from(op.encoding.per_byte());
    lowerer.result(|body, index| {
        let (&column, row) = index.split_last().expect("the result has columns");
        body.fold(ReduceKind::Add, &[blocks, bytes, per_byte], |body, at| {
            let (block, byte, field) = (at[0], at[1], at[2]);
            let position = (block * bytes + byte) * per_byte + field;
            let x = body.load(op.input, &[row, &[position]].concat());
            let weight = weight(body, &op.weights(), &[column, block], byte, field);
            body.binary(BinaryKind::Mul, x, weight)
        })
    })
}

/// What code number `field` of that `byte` of `block` stands for.
fn weight(body: &mut Body, op: &Dequantize, block: &[Expr], byte: Expr, field: Expr) -> Number {
    let stored = body.load(op.codes, &[block, &[byte]].concat());
    let mut number = decode::value(body, op.encoding, stored, field);
    if scalar_constant(body, op.zero_points) != Some(0.0) {
        let zero_point = parameter(body, op.zero_points, block);
        number = body.binary(BinaryKind::Sub, number, zero_point);
    }
    let scale = parameter(body, op.scales, block);
    number = body.binary(BinaryKind::Mul, number, scale);
    if let Some(offsets) = op.offsets {
        let offset = parameter(body, offsets, block);
        number = body.binary(BinaryKind::Add, number, offset);
    }
    number
}

/// The number in `tensor` for `block`, as an `f32`.
fn parameter(body: &mut Body, tensor: Value, block: &[Expr]) -> Number {
    let is_scalar = body.module.ty(tensor).shape().is_some_and(<[Expr]>::is_empty);
    let stored = body.load(tensor, if is_scalar { &[] } else { block });
    body.convert(stored, DType::F32)
}

/// The one number in `tensor`, if it is a constant of rank 0.
fn scalar_constant(builder: &rt_ir::Builder, tensor: Value) -> Option<f64> {
    if !builder.module.ty(tensor).shape()?.is_empty() {
        return None;
    }
    rt_dialects::graph::known::number(builder.module, tensor)
}
