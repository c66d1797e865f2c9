//! Sums of products: matrix products and convolutions.

use rt_dialects::graph::{BinaryKind, Conv, ConvTranspose, MatMul, Window};
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Expr, Result, Value};

use super::lowerer::{Lowerer, broadcast_index};
use super::scalars::{Number, Scalars};
use crate::nests::Body;

pub fn matmul(lowerer: &mut Lowerer, op: MatMul) -> Result<Value> {
    let (left, right, result) =
        (lowerer.shape(op.lhs), lowerer.shape(op.rhs), lowerer.result_shape());
    // A vector operand has no axis in the result.
    let (row_axes, column_axes) = (usize::from(left.len() > 1), usize::from(right.len() > 1));
    let batch_rank = result.len() - row_axes - column_axes;
    lowerer.result(|body, index| {
        let (batch, matrix) = index.split_at(batch_rank);
        let (row, column) = matrix.split_at(row_axes);
        let batch_of = |shape: &[Expr]| {
            broadcast_index(&shape[..shape.len().saturating_sub(2)], &result[..batch_rank], batch)
        };
        body.fold(ReduceKind::Add, &left[left.len() - 1..], |body, k| {
            product(
                body,
                (op.lhs, &[&batch_of(left), row, k].concat()),
                (op.rhs, &[&batch_of(right), k, column].concat()),
            )
        })
    })
}

/// Loops over the batch, the groups, a group's output channels and the positions. Loops that run
/// once vanish, which makes this the plain convolution and the depthwise one too.
pub fn conv(lowerer: &mut Lowerer, op: Conv) -> Result<Value> {
    let (input, weight, result) =
        (lowerer.shape(op.input), lowerer.shape(op.weight), lowerer.result_shape());
    let windows = op.windows(input, weight).ok_or_else(|| lowerer.malformed())?;
    let group_outputs = weight[0].floor_div(op.groups);
    let extents = [&[result[0], op.groups.into(), group_outputs], &result[2..]].concat();
    lowerer.result_over(&extents, |body, index, output| {
        let (image, group, position) = (index[0], index[1], &index[3..]);
        let channel = group * group_outputs + index[2];
        let sum = body.fold(ReduceKind::Add, &weight[1..], |body, tap| {
            let source = slide(body, &windows, &input[2..], position, &tap[1..]);
            let source = [&[image, group * weight[1] + tap[0]], &source[..]].concat();
            product(body, (op.input, &source), (op.weight, &[&[channel], tap].concat()))
        });
        let sum = add_bias(body, sum, op.bias, channel);
        body.store(sum, output, &[&[image, channel], position].concat());
    })
}

/// Where each `tap` of the windows at `position` lies. It opens a reduction, which then skips the
/// taps that fall outside `extents`.
pub fn slide(
    body: &mut Body,
    windows: &[Window],
    extents: &[Expr],
    position: &[Expr],
    tap: &[Expr],
) -> Vec<Expr> {
    let along = |((window, &position), &tap): ((&Window, &Expr), &Expr)| {
        position * window.stride + tap * window.dilation - window.pad_begin
    };
    let source: Vec<_> = windows.iter().zip(position).zip(tap).map(along).collect();
    body.require(&within(&source, extents));
    source
}

pub fn within(index: &[Expr], shape: &[Expr]) -> Vec<Bound> {
    index.iter().zip(shape).map(|(&index, &extent)| Bound { index, extent }).collect()
}

/// Splits each axis of the result into steps of the stride, and the phase within a step. Each phase
/// is an ordinary convolution with its own taps, so no product is spent on the gaps.
pub fn conv_transpose(lowerer: &mut Lowerer, op: ConvTranspose) -> Result<Value> {
    let (input, weight, result) =
        (lowerer.shape(op.input), lowerer.shape(op.weight), lowerer.result_shape());
    let windows = op.windows(input, weight).ok_or_else(|| lowerer.malformed())?;
    let axes: Vec<_> = windows.iter().map(Phases).collect();
    let group_inputs = weight[0].floor_div(op.groups);
    let mut extents = vec![result[0], op.groups.into(), weight[1]];
    extents.extend(axes.iter().zip(&result[2..]).flat_map(|(axis, &extent)| axis.loops(extent)));
    let taps: Vec<_> =
        [group_inputs].into_iter().chain(axes.iter().map(Phases::tap_count)).collect();

    lowerer.result_over(&extents, |body, index, output| {
        let (image, group, steps) = (index[0], index[1], index[3..].chunks(2));
        let channel = group * weight[1] + index[2];
        let sum = body.fold(ReduceKind::Add, &taps, |body, tap| {
            let from = group * group_inputs + tap[0];
            let (mut source, mut filter, mut bounds) =
                (vec![image, from], vec![from, index[2]], Vec::new());
            for ((axis, step), &tap) in axes.iter().zip(steps.clone()).zip(&tap[1..]) {
                let (position, tap, leftover) = axis.source(step[0], step[1], tap);
                bounds.push(Bound { index: leftover, extent: Expr::ONE });
                source.push(position);
                filter.push(tap);
            }
            body.require(
                &[bounds, within(&source[2..], &input[2..]), within(&filter[2..], &weight[2..])]
                    .concat(),
            );
            product(body, (op.input, &source), (op.weight, &filter))
        });
        let sum = add_bias(body, sum, op.bias, channel);
        let position: Vec<_> =
            axes.iter().zip(steps).map(|(axis, step)| axis.position(step[0], step[1])).collect();
        body.guard(&within(&position, &result[2..]), &[], |body| {
            body.store(sum, output, &[&[image, channel], &position[..]].concat());
            Vec::new()
        });
    })
}

/// One spatial axis of a transposed convolution.
struct Phases<'a>(&'a Window);

impl Phases<'_> {
    /// The number of steps that cover a result of `extent`, and of phases in each.
    fn loops(&self, extent: Expr) -> [Expr; 2] {
        let Window { stride, pad_begin, .. } = *self.0;
        [(extent + pad_begin).ceil_div(stride) - self.first_step(), stride.into()]
    }

    fn first_step(&self) -> Expr {
        self.0.pad_begin.floor_div(self.0.stride)
    }

    fn position(&self, step: Expr, phase: Expr) -> Expr {
        (step + self.first_step()) * self.0.stride + phase - self.0.pad_begin
    }

    /// With dilation, the taps of a phase are not evenly spaced, so all of them are tried.
    fn tap_count(&self) -> Expr {
        if self.0.dilation == 1 { self.0.kernel.ceil_div(self.0.stride) } else { self.0.kernel }
    }

    /// The input position and the filter's tap that meet here, if the third value is zero.
    fn source(&self, step: Expr, phase: Expr, number: Expr) -> (Expr, Expr, Expr) {
        let Window { stride, dilation, .. } = *self.0;
        let tap = if dilation == 1 { number * stride + phase } else { number };
        let distance = (step + self.first_step()) * stride + phase - tap * dilation;
        (distance.floor_div(stride), tap, distance.modulo(stride))
    }
}

fn product(body: &mut Body, left: (Value, &[Expr]), right: (Value, &[Expr])) -> Number {
    let (left, right) = (body.load(left.0, left.1), body.load(right.0, right.1));
    body.binary(BinaryKind::Mul, left, right)
}

fn add_bias(body: &mut Body, sum: Number, bias: Option<Value>, channel: Expr) -> Number {
    let Some(bias) = bias else { return sum };
    let bias = body.load(bias, &[channel]);
    body.binary(BinaryKind::Add, sum, bias)
}
