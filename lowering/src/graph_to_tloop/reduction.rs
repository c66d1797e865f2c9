//! Ops that combine many elements into one: reductions, pooling and softmax.

use rt_dialects::graph::{
    self, ArgKind, ArgReduce, AvgPool, BinaryKind, CompareKind, MaxPool, Softmax, UnaryKind, Window,
};
use rt_dialects::tloop::ReduceKind;
use rt_ir::{Expr, Result, Value};
use rt_runtime::DType;

use super::contraction::slide;
use super::long_sum::Sum;
use super::lowerer::{Lowerer, replaced};
use super::scalars::{Number, Scalars};
use crate::Gpu;
use crate::nests::Body;

pub fn reduce(lowerer: &mut Lowerer, op: graph::Reduce) -> Result<Value> {
    let shape = lowerer.shape(op.input);
    let axes = op.reduced_axes(shape.len()).ok_or_else(|| lowerer.malformed())?;
    let extents: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
    let is_mean = op.kind == graph::ReduceKind::Mean;
    let element = |body: &mut Body, index: &[Expr], inner: &[Expr]| {
        let element = body.load(op.input, &interleave(index, &axes, inner, op.keep_dims));
        // A mean of narrow integers must not wrap on the way.
        let needs_room = is_mean && !element.dtype.is_float() && element.dtype.size() < 8;
        if needs_room { body.convert(element, DType::I64) } else { element }
    };
    let kind = match op.kind {
        graph::ReduceKind::Sum | graph::ReduceKind::Mean => {
            let (result, dtype) = (lowerer.result_shape(), lowerer.dtype(op.input));
            let sum = Sum::new(lowerer, result, &extents, dtype, &element);
            return lowerer.result(|body, index| {
                let total = sum.at(body, index);
                if is_mean { divide(body, total, extents.iter().copied().product()) } else { total }
            });
        }
        // Lanes multiply every few elements, which may overflow f32 where the whole does not. Many
        // GPUs have no f64.
        graph::ReduceKind::Prod
            if lowerer.dtype(op.input).is_float() && Gpu::of(lowerer.module).is_none() =>
        {
            return lowerer.result(|body, index| {
                body.fold(ReduceKind::Mul, &extents, |body, inner| {
                    let element = element(body, index, inner);
                    body.convert(element, DType::F64)
                })
            });
        }
        graph::ReduceKind::Prod => ReduceKind::Mul,
        graph::ReduceKind::Min => ReduceKind::Min,
        graph::ReduceKind::Max => ReduceKind::Max,
    };
    lowerer
        .result(|body, index| body.fold(kind, &extents, |body, inner| element(body, index, inner)))
}

/// The index into a reduction's input, from that of its result and `inner` along the reduced `axes`.
pub fn interleave(result: &[Expr], axes: &[usize], inner: &[Expr], keeps_dims: bool) -> Vec<Expr> {
    let mut index = result.to_vec();
    for (&axis, &position) in axes.iter().zip(inner) {
        index.splice(axis..axis + usize::from(keeps_dims), [position]);
    }
    index
}

pub fn divide(body: &mut Body, total: Number, count: Expr) -> Number {
    let count = body.position(count);
    let count = body.convert(count, total.dtype);
    body.binary(BinaryKind::Div, total, count)
}

/// Finds the best element, and then where it is.
pub fn arg_reduce(lowerer: &mut Lowerer, op: ArgReduce) -> Result<Value> {
    let axis = lowerer.axis(op.input, op.axis);
    let (extent, dtype) = (lowerer.shape(op.input)[axis], lowerer.dtype(op.input));
    let load = |body: &mut Body, index: &[Expr], position| {
        body.load(op.input, &interleave(index, &[axis], &[position], op.keep_dims))
    };
    let kind = if op.kind == ArgKind::Min { ReduceKind::Min } else { ReduceKind::Max };
    let best = lowerer.tensor(lowerer.result_shape(), dtype, |body, index| {
        // A NaN only wins if it comes first, so any other gives way to the first element.
        let first = load(body, index, Expr::ZERO);
        body.fold(kind, &[extent], |body, position| {
            let element = load(body, index, position[0]);
            let is_number = body.compare(CompareKind::Eq, element, element);
            body.select(is_number, element, first)
        })
    });
    lowerer.result(|body, index| {
        let best = body.load(best, index);
        // Counting from the end that wins ties makes "none", which only NaN gives, position 0.
        let rank = |position: Expr| if op.last { position } else { extent - position };
        let winner = body.fold(ReduceKind::Max, &[extent], |body, position| {
            let element = load(body, index, position[0]);
            let is_best = body.compare(CompareKind::Eq, element, best);
            let (rank, none) = (body.position(rank(position[0])), body.position(Expr::ZERO));
            body.select(is_best, rank, none)
        });
        if op.last {
            return winner;
        }
        let extent = body.position(extent);
        let position = body.binary(BinaryKind::Sub, extent, winner);
        body.binary(BinaryKind::Rem, position, extent)
    })
}

/// A large window is taken one axis at a time, so that neighbours share the work.
pub fn max_pool(lowerer: &mut Lowerer, op: MaxPool) -> Result<Value> {
    let mut windows = op.windows(lowerer.shape(op.input)).ok_or_else(|| lowerer.malformed())?;
    let (mut input, result) = (op.input, lowerer.result_shape());
    lowerer.require_sizes(result)?;
    for axis in 0..windows.len() {
        if !is_worth_separating(&windows[axis..]) {
            break;
        }
        let mut only = vec![UNIT_WINDOW; windows.len()];
        std::mem::swap(&mut only[axis], &mut windows[axis]);
        let shape = replaced(lowerer.shape(input), 2 + axis, result[2 + axis]);
        input = lowerer.tensor(&shape, lowerer.dtype(input), |body, index| {
            pool(body, ReduceKind::Max, input, &only, index)
        });
    }
    lowerer.result(|body, index| pool(body, ReduceKind::Max, input, &windows, index))
}

/// The window that leaves an axis as it is.
const UNIT_WINDOW: Window = Window {
    kernel: Expr::ONE,
    stride: 1,
    dilation: 1,
    pad_begin: Expr::ZERO,
    pad_end: Expr::ZERO,
};

/// Whether taking the first of `windows` on its own halves the loads for each result.
fn is_worth_separating(windows: &[Window]) -> bool {
    let taps = |window: &Window| window.kernel.constant_term() as f64;
    let other_taps: f64 = windows[1..].iter().map(taps).product();
    let other_strides: f64 = windows[1..].iter().map(|window| window.stride as f64).product();
    taps(&windows[0]) * other_taps > 2.0 * (taps(&windows[0]) * other_strides + other_taps)
}

pub fn avg_pool(lowerer: &mut Lowerer, op: AvgPool) -> Result<Value> {
    let (input, result) = (lowerer.shape(op.input), lowerer.result_shape());
    let windows = op.windows(input).ok_or_else(|| lowerer.malformed())?;
    let counted_taps = |axis: usize, position: Expr| {
        let (window, extent) = (windows[axis - 2], input[axis]);
        let margin = i64::from(op.count_padding);
        let (low, high) = (-window.pad_begin * margin, extent + window.pad_end * margin);
        let start = |position: Expr| position * window.stride - window.pad_begin;
        let cut_before = (low - start(position)).ceil_div(window.dilation).maximum(0);
        let room = |position| (high - start(position)).ceil_div(window.dilation);
        let is_never_cut_after = (room(result[axis] - 1) - window.kernel).is_never_negative();
        let end =
            if is_never_cut_after { window.kernel } else { room(position).minimum(window.kernel) };
        (end - cut_before).maximum(0)
    };
    lowerer.result(|body, index| {
        let sum = pool(body, ReduceKind::Add, op.input, &windows, index);
        divide(body, sum, (2..index.len()).map(|axis| counted_taps(axis, index[axis])).product())
    })
}

fn pool(
    body: &mut Body,
    kind: ReduceKind,
    input: Value,
    windows: &[Window],
    index: &[Expr],
) -> Number {
    let shape = body.module.ty(input).shape().unwrap_or_default();
    let taps: Vec<_> = windows.iter().map(|window| window.kernel).collect();
    body.fold(kind, &taps, |body, tap| {
        let source = slide(body, windows, &shape[2..], &index[2..], tap);
        body.load(input, &[&index[..2], &source[..]].concat())
    })
}

pub fn softmax(lowerer: &mut Lowerer, op: Softmax) -> Result<Value> {
    let (axis, shape) = (lowerer.axis(op.input, op.axis), lowerer.shape(op.input));
    let dtype = Number::working_type(lowerer.dtype(op.input));
    let row = |index: &[Expr]| replaced(index, axis, Expr::ZERO);
    let along_row = |body: &mut Body, kind, tensor, index: &[Expr]| {
        body.fold(kind, &shape[axis..=axis], |body, k| {
            body.load(tensor, &replaced(index, axis, k[0]))
        })
    };

    let rows = replaced(shape, axis, Expr::ONE);
    let largest = lowerer
        .tensor(&rows, dtype, |body, index| along_row(body, ReduceKind::Max, op.input, index));
    let shifted = |body: &mut Body, index: &[Expr]| {
        let (x, largest) = (body.load(op.input, index), body.load(largest, &row(index)));
        body.binary(BinaryKind::Sub, x, largest)
    };
    let powers = lowerer.tensor(shape, dtype, |body, index| {
        let shifted = shifted(body, index);
        body.unary(UnaryKind::Exp, shifted)
    });
    let scales = lowerer.tensor(&rows, dtype, |body, index| {
        let (zero, one) = (body.float(0.0, dtype), body.float(1.0, dtype));
        if !op.log {
            let sum = along_row(body, ReduceKind::Add, powers, index);
            return body.binary(BinaryKind::Div, one, sum);
        }
        // The largest element adds 1 to the sum, which would round tiny others away.
        let [ones, others] = [true, false].map(|wants_ones| {
            body.fold(ReduceKind::Add, &shape[axis..=axis], |body, k| {
                let power = body.load(powers, &replaced(index, axis, k[0]));
                let is_one = body.compare(CompareKind::Eq, power, one);
                if wants_ones {
                    body.select(is_one, one, zero)
                } else {
                    body.select(is_one, zero, power)
                }
            })
        });
        let ties = body.binary(BinaryKind::Sub, ones, one);
        let excess = body.binary(BinaryKind::Add, ties, others);
        body.unary(UnaryKind::Log1p, excess)
    });
    lowerer.result(|body, index| {
        let scale = body.load(scales, &row(index));
        let (kind, element) = if op.log {
            (BinaryKind::Sub, shifted(body, index))
        } else {
            (BinaryKind::Mul, body.load(powers, index))
        };
        body.binary(kind, element, scale)
    })
}
