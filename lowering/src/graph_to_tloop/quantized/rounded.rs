//! A quantised product whose input is rounded to bytes, so that it runs on dot-product instructions.
//!
//! With a row's block rounded to `step * a`, and the weights' codes `w`, the block adds
//!
//! ```text
//! (Σ a·w - zero_point · Σ a) · step · scale  +  Σ a · step · offset
//! ```
//!
//! Only the first sum depends on both the row and the column. The rounded row is stored with the
//! partners of each byte's first codes together, then those of its second codes, and so on. So four
//! neighbouring bytes of weights need just a shift and a mask to meet four neighbouring inputs.

use rt_dialects::arith::XOrI;
use rt_dialects::graph::{BinaryKind, CompareKind, Encoding, QuantizedMatMul, UnaryKind};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Result, Type, Value};
use rt_runtime::DType;

use super::super::lowerer::Lowerer;
use super::super::scalars::{Number, Scalars};
use super::{decode, parameter, scalar_constant};
use crate::Target;
use crate::nests::{self, Body};

/// Adding this to a small `f32` rounds it to an integer, which is then in the low bits.
const ROUNDING_SHIFT: f64 = 12_582_912.0;

/// What decides the contents of [`RoundedRows`].
#[derive(Clone, Copy, PartialEq)]
struct Request {
    input: Value,
    blocks: Expr,
    bytes: Expr,
    per_byte: Expr,
    /// What the sums are multiplied by.
    sum_factor: f64,
}

/// The input of a product, rounded. Products of one input share it.
#[derive(Clone, Copy)]
pub struct RoundedRows {
    request: Request,
    /// For each row: the blocks, the codes in a byte of weights, and those bytes.
    codes: Value,
    steps: Value,
    sums: Value,
}

/// How the weights' codes become the bytes that the target multiplies.
#[derive(Clone, Copy)]
struct Operand {
    dtype: DType,
    /// What is added to each code, by flipping its top bit.
    shift: i64,
}

impl Operand {
    fn choose(target: &Target, encoding: Encoding) -> Operand {
        let wants_signed = match target {
            Target::Cpu(cpu) => cpu.dot_of([DType::I8, DType::I8]).is_some(),
            _ => false,
        };
        let shift = match (encoding, wants_signed) {
            (Encoding::U8, true) => -128,
            (Encoding::I8, true) => 0,
            _ if encoding.is_signed_integer() => 1 << (encoding.bits() - 1),
            _ => 0,
        };
        Operand { dtype: if wants_signed { DType::I8 } else { DType::U8 }, shift }
    }
}

pub fn matmul(lowerer: &mut Lowerer, op: &QuantizedMatMul) -> Result<Value> {
    let &[_, blocks, bytes] = lowerer.shape(op.codes) else { return Err(lowerer.malformed()) };
    let per_byte = Expr::from(op.encoding.per_byte());
    let operand = Operand::choose(&Target::of(lowerer.module)?, op.encoding);
    // A zero point that all blocks share is multiplied into the sums, once for all columns.
    let shared_zero = scalar_constant(lowerer, op.zero_points).filter(|_| op.offsets.is_none());
    let sum_factor = shared_zero.map_or(1.0, |zero| zero + operand.shift as f64);
    let rows =
        RoundedRows::of(lowerer, Request { input: op.input, blocks, bytes, per_byte, sum_factor });

    lowerer.result(|body, index| {
        let (&column, row) = index.split_last().expect("the result has columns");
        body.fold(ReduceKind::Add, &[blocks], |body, block| {
            let (own, weights) = ([row, block].concat(), [column, block[0]]);
            let dot = body.fold(ReduceKind::Add, &[per_byte, bytes], |body, at| {
                let byte = body.load(op.codes, &[column, block[0], at[1]]);
                let mut code = decode::extract(body, op.encoding, byte, at[0]);
                if operand.shift != 0 {
                    let top_bit = (1u8 << (op.encoding.bits() - 1)).cast_signed();
                    code = decode::with::<XOrI>(body, code, i64::from(top_bit));
                }
                let code = body.convert(Number { dtype: operand.dtype, ..code }, DType::I32);
                let x = body.load(rows.codes, &[&own, at].concat());
                let x = body.convert(x, DType::I32);
                body.binary(BinaryKind::Mul, code, x)
            });
            let (dot, sum) = (body.convert(dot, DType::F32), body.load(rows.sums, &own));
            let mut excess = sum;
            if shared_zero.is_none() {
                let zero_point = parameter(body, op.zero_points, &weights);
                let shift = body.float(operand.shift as f64, DType::F32);
                let zero_point = body.binary(BinaryKind::Add, zero_point, shift);
                excess = body.binary(BinaryKind::Mul, sum, zero_point);
            }
            let centered = body.binary(BinaryKind::Sub, dot, excess);
            let scale = parameter(body, op.scales, &weights);
            let mut term = body.binary(BinaryKind::Mul, centered, scale);
            if let Some(offsets) = op.offsets {
                let offset = parameter(body, offsets, &weights);
                let offset = body.binary(BinaryKind::Mul, sum, offset);
                term = body.binary(BinaryKind::Add, term, offset);
            }
            let step = body.load(rows.steps, &own);
            body.binary(BinaryKind::Mul, term, step)
        })
    })
}

impl RoundedRows {
    fn of(lowerer: &mut Lowerer, request: Request) -> RoundedRows {
        let mut earlier = lowerer.sizes().scope.rounded_rows.iter().rev();
        if let Some(&rows) = earlier.find(|rows| rows.request == request) {
            return rows;
        }
        let Request { input, blocks, bytes, per_byte, .. } = request;
        let (_, outer) = lowerer.shape(input).split_last().expect("the input has rows");
        let each_block = [outer, &[blocks]].concat();
        let codes = Type::tensor([&each_block[..], &[per_byte, bytes]].concat(), DType::I8.into());
        let floats = Type::tensor(each_block.clone(), DType::F32.into());
        let outputs = [codes, floats, floats].map(nests::Output::from);
        let nest = nests::nest(lowerer, &each_block, &outputs, |body, block, outputs| {
            round_block(body, &request, block, outputs);
        });
        let results: Vec<Value> = lowerer.module.results(nest).collect();
        let rows = RoundedRows { request, codes: results[0], steps: results[1], sums: results[2] };
        lowerer.sizes_mut().scope.rounded_rows.push(rows);
        rows
    }
}

/// Writes the codes, the step and the sum of `block` to the three `outputs`.
fn round_block(body: &mut Body, request: &Request, block: &[Expr], outputs: &[Value]) {
    let &Request { input, bytes, per_byte, sum_factor, .. } = request;
    let (&number, row) = block.split_last().expect("it has the blocks");
    let length = bytes * per_byte;
    let element =
        |body: &mut Body, at: Expr| body.load(input, &[row, &[number * length + at]].concat());
    let peak = body.fold(ReduceKind::Max, &[length], |body, at| {
        let x = element(body, at[0]);
        body.unary(UnaryKind::Abs, x)
    });

    let [zero, steps, least, shift, sum_factor] = [
        0.0,
        QuantizedMatMul::STEPS.into(),
        QuantizedMatMul::LEAST_PEAK.into(),
        ROUNDING_SHIFT,
        sum_factor,
    ]
    .map(|number| body.float(number, DType::F32));
    let step = body.binary(BinaryKind::Div, peak, steps);
    let nan_unless_finite = body.binary(BinaryKind::Sub, peak, peak);
    let step = body.binary(BinaryKind::Add, step, nan_unless_finite);
    body.store(step, outputs[1], block);

    let is_large = body.compare(CompareKind::Gt, peak, least);
    let factor = body.binary(BinaryKind::Div, steps, peak);
    let factor = body.select(is_large, factor, zero);
    let code = |body: &mut Body, at: Expr| {
        let x = element(body, at);
        let scaled = body.binary(BinaryKind::Mul, x, factor);
        let shifted = body.binary(BinaryKind::Add, scaled, shift);
        let bits = decode::bitcast(body, shifted, DType::I32);
        body.convert(bits, DType::I8)
    };
    body.for_all(&[per_byte, bytes], |body, at| {
        let code = code(body, at[1] * per_byte + at[0]);
        body.store(code, outputs[0], &[block, at].concat());
    });
    let sum = body.fold(ReduceKind::Add, &[length], |body, at| {
        let code = code(body, at[0]);
        body.convert(code, DType::I32)
    });
    let sum = body.convert(sum, DType::F32);
    let sum = body.binary(BinaryKind::Mul, sum, sum_factor);
    body.store(sum, outputs[2], block);
}
