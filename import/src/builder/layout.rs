//! Extents, and ops that move elements without changing them.
//!
//! An extent is a scalar i64 value read from `graph.shape`, even where it is static. So the
//! imported IR stays right for any input shape, and inference can trace the extent to its origin.

use rt_dialects::graph::{
    Broadcast, Concat, Gather, Pad, PadMode, Range, ReduceKind, Reshape, Scatter, ScatterKind,
    Shape, Slice, Squeeze, Transpose, Unsqueeze, UpdateSlice,
};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Builder, Operand, Over};
use crate::refusal::Result;

/// An array of [`Operand`]s from any mix of values and numbers.
#[macro_export]
macro_rules! extents {
    ($($extent:expr),* $(,)?) => { &[$($crate::Operand::from($extent)),*] };
}

/// A slice bound that reaches the end of any axis.
pub const END: i64 = i64::MAX;

impl Builder<'_> {
    /// The extents of `input`, as an i64 vector.
    pub fn shape(&mut self, input: Value) -> Value {
        let shape = self.node.shapes.get(&input).copied();
        let shape = shape.unwrap_or_else(|| self.emit(Shape { input }));
        self.node.shapes.insert(input, shape);
        shape
    }

    /// The extents of axes `start..end`, as a vector. Negative bounds count from the last axis.
    pub fn shape_part(&mut self, x: Value, start: i64, end: i64) -> Value {
        let shape = self.shape(x);
        if (start, end) == (0, END) { shape } else { self.slice(shape, 0, start, end) }
    }

    /// The extent of `axis`, as a tensor.
    pub fn extent(&mut self, x: Value, axis: i64) -> Value {
        let shape = self.shape(x);
        self.pick(shape, 0, axis)
    }

    /// The product of the extents of axes `start..end`.
    pub fn volume(&mut self, x: Value, start: i64, end: i64) -> Value {
        let extents = self.shape_part(x, start, end);
        self.reduce(ReduceKind::Prod, extents, Over::ALL, false)
    }

    /// An i64 vector of `parts`, each a number, a scalar or a vector.
    pub fn vector(&mut self, parts: &[Operand]) -> Value {
        let literal = |part: &Operand| match part {
            Operand::Int(number) => Some(*number),
            _ => None,
        };
        if let Some(numbers) = parts.iter().map(literal).collect::<Option<Vec<_>>>() {
            return self.ints(&numbers);
        }
        let mut pieces = Vec::new();
        for part in parts {
            let piece = match literal(part) {
                Some(number) => self.ints(&[number]),
                None => self.value(*part, DType::I64),
            };
            let is_scalar = self.known_rank(piece) == Some(0);
            pieces.push(if is_scalar { self.unsqueeze(piece, &[0]) } else { piece });
        }
        self.concat(&pieces, 0)
    }

    /// `input` with these `extents`. One of them may be -1.
    pub fn reshape(&mut self, input: Value, extents: &[Operand]) -> Value {
        let shape = self.vector(extents);
        self.emit(Reshape { input, shape, copy_zeros: false })
    }

    /// `input` in the shape of `like`.
    pub fn reshape_like(&mut self, input: Value, like: Value) -> Value {
        let shape = self.shape(like);
        self.reshape(input, extents![shape])
    }

    /// `x`, which holds one element, with rank 0.
    pub fn only_element(&mut self, x: Value) -> Value {
        if self.known_rank(x) == Some(0) { x } else { self.reshape(x, &[]) }
    }

    /// Reshapes the `count` axes from `axis` on into axes of `extents`.
    pub fn replace_axes(&mut self, x: Value, axis: i64, count: i64, extents: &[Operand]) -> Value {
        let mut parts = vec![self.shape_part(x, 0, axis).into()];
        parts.extend(extents);
        if axis >= 0 || axis + count < 0 {
            parts.push(self.shape_part(x, axis + count, END).into());
        }
        self.reshape(x, &parts)
    }

    /// Splits `axis` into `outer` equal parts, which a new axis before it counts.
    pub fn split_axis(&mut self, x: Value, axis: i64, outer: impl Into<Operand> + Copy) -> Value {
        let extent = self.extent(x, axis);
        let inner = self.floor_div(extent, outer);
        self.replace_axes(x, axis, 1, extents![outer.into(), inner])
    }

    /// `x` with `count` axes, from `axis` on, made one.
    pub fn merge_axes(&mut self, x: Value, axis: i64, count: i64) -> Value {
        let end = if axis < 0 && axis + count == 0 { END } else { axis + count };
        let merged = self.volume(x, axis, end);
        self.replace_axes(x, axis, count, extents![merged])
    }

    /// `x`, through an op that fails unless `axis` has this extent.
    pub fn expect_extent(&mut self, x: Value, axis: i64, extent: impl Into<Operand>) -> Value {
        let (actual, expected) = (self.extent(x, axis), self.value(extent, DType::I64));
        if self.provably_equal(actual, expected) {
            return x;
        }
        self.replace_axes(x, axis, 1, extents![expected])
    }

    /// `input` without `axes`, which have the extent 1.
    pub fn squeeze(&mut self, input: Value, axes: &[i64]) -> Value {
        if axes.is_empty() { input } else { self.emit(Squeeze { input, axes: axes.to_vec() }) }
    }

    /// `input` with new `axes` of extent 1.
    pub fn unsqueeze(&mut self, input: Value, axes: &[i64]) -> Value {
        if axes.is_empty() { input } else { self.emit(Unsqueeze { input, axes: axes.to_vec() }) }
    }

    /// Appends `count` axes of extent 1.
    pub fn trailing_ones(&mut self, x: Value, count: i64) -> Value {
        self.unsqueeze(x, &Vec::from_iter(-count..0))
    }

    /// Shapes `x` so that its last axis lines up with `axis` of `target` when they broadcast.
    pub fn along(&mut self, x: Value, axis: i64, target: Value) -> Result<Value> {
        let after = self.rank(target)? - 1 - self.axis(target, axis)?;
        Ok(self.trailing_ones(x, after))
    }

    /// `input` with its axes in the order `perm`.
    pub fn transpose(&mut self, input: Value, perm: &[i64]) -> Value {
        if perm.iter().copied().eq(0..perm.len() as i64) {
            return input;
        }
        self.emit(Transpose { input, perm: perm.to_vec() })
    }

    /// `x` with the axis `from` moved to the position `to`.
    pub fn move_axis(&mut self, x: Value, from: i64, to: i64) -> Result<Value> {
        if from == to {
            return Ok(x);
        }
        let mut perm = Vec::from_iter(0..self.rank(x)?);
        let moved = perm.remove(self.axis(x, from)? as usize);
        perm.insert(self.axis(x, to)? as usize, moved);
        Ok(self.transpose(x, &perm))
    }

    /// `input` broadcast against `extents`.
    pub fn broadcast(&mut self, input: Value, extents: &[Operand]) -> Value {
        let shape = self.vector(extents);
        self.emit(Broadcast { input, shape })
    }

    /// `input` broadcast against the shape of `like`.
    pub fn broadcast_like(&mut self, input: Value, like: Value) -> Value {
        let shape = self.shape(like);
        self.broadcast(input, extents![shape])
    }

    /// A tensor of zeros.
    pub fn zeros(&mut self, extents: &[Operand], dtype: DType) -> Value {
        let zero = self.value(0, dtype);
        self.broadcast(zero, extents)
    }

    /// Repeats each element along `axis`, which is not negative: `a b` becomes `a a b b`.
    pub fn repeat_each(&mut self, x: Value, axis: i64, times: impl Into<Operand>) -> Value {
        let x = self.unsqueeze(x, &[axis + 1]);
        let (before, after) = (self.shape_part(x, 0, axis + 1), self.shape_part(x, axis + 2, END));
        let repeated = self.broadcast(x, extents![before, times.into(), after]);
        self.merge_axes(repeated, axis, 2)
    }

    /// `inputs` joined along `axis`.
    pub fn concat(&mut self, inputs: &[Value], axis: i64) -> Value {
        match inputs {
            [only] => *only,
            _ => self.emit(Concat { inputs: inputs.to_vec(), axis }),
        }
    }

    /// Joins `inputs` along a new axis.
    pub fn stack(&mut self, inputs: &[Value], axis: i64) -> Value {
        let pieces: Vec<_> = inputs.iter().map(|&x| self.unsqueeze(x, &[axis])).collect();
        self.concat(&pieces, axis)
    }

    /// The positions `start..end` of `axis`.
    pub fn slice(
        &mut self,
        x: Value,
        axis: i64,
        start: impl Into<Operand>,
        end: impl Into<Operand>,
    ) -> Value {
        self.strided_slice(x, axis, start.into(), end.into(), 1)
    }

    /// Every `step`th position of `axis`, from `start` to before `end`.
    pub fn strided_slice(
        &mut self,
        input: Value,
        axis: i64,
        start: Operand,
        end: Operand,
        step: i64,
    ) -> Value {
        let (starts, ends) = (self.vector(&[start]), self.vector(&[end]));
        self.emit(Slice { input, starts, ends, axes: vec![axis], steps: vec![step] })
    }

    /// `x` with `axis` in reverse order.
    pub fn reverse(&mut self, x: Value, axis: i64) -> Value {
        self.strided_slice(x, axis, Operand::Int(-1), Operand::Int(i64::MIN), -1)
    }

    /// Adds elements of `fill` before and after `axis`. A negative amount crops.
    pub fn pad(
        &mut self,
        input: Value,
        axis: i64,
        amounts: &[Operand; 2],
        fill: impl Into<Operand>,
    ) -> Value {
        let pads = self.vector(amounts);
        let value = Some(self.value(fill, self.dtype(input)));
        self.emit(Pad { input, pads, value, axes: vec![axis], mode: PadMode::Constant })
    }

    /// The positions `indices` of `axis`.
    pub fn gather(&mut self, input: Value, axis: i64, indices: Value) -> Value {
        self.emit(Gather { input, indices, axis })
    }

    /// A `graph.scatter`, which may also combine bools.
    pub fn scatter(
        &mut self,
        kind: ScatterKind,
        input: Value,
        indices: Value,
        updates: Value,
    ) -> Value {
        if self.dtype(input) != DType::Bool || kind == ScatterKind::Replace {
            return self.emit(Scatter { kind, input, indices, updates });
        }
        // To add bools is to take the greater, and to multiply them the lesser.
        let kind = if matches!(kind, ScatterKind::Add | ScatterKind::Max) {
            ScatterKind::Max
        } else {
            ScatterKind::Min
        };
        let [input, updates] = [input, updates].map(|flags| self.cast(flags, DType::U8));
        let bytes = self.emit(Scatter { kind, input, indices, updates });
        self.cast(bytes, DType::Bool)
    }

    /// `input` with a box of its elements replaced by `update`. Each of `starts` is an axis, and the
    /// i64 scalar at which the box starts on it. Along any other axis the box is whole.
    pub fn update_box(&mut self, input: Value, update: Value, starts: &[(i64, Value)]) -> Value {
        let Some((&(axis, start), others)) = starts.split_first() else { return update };
        let mut rows = update;
        if !others.is_empty() {
            let length = self.extent(update, axis);
            let offsets = self.iota(length);
            let positions = self.add(offsets, start);
            let old = self.gather(input, axis, positions);
            rows = self.update_box(old, update, others);
        }
        self.emit(UpdateSlice::new(input, rows, start, axis))
    }

    /// Like [`Builder::update_box`], with a start for every axis. Each is first moved as little as
    /// makes the box fit.
    pub fn update_clamped(&mut self, input: Value, update: Value, starts: &[Value]) -> Value {
        let mut clamped = Vec::new();
        for (axis, &start) in (0..).zip(starts) {
            let (extent, length) = (self.extent(input, axis), self.extent(update, axis));
            if !self.provably_equal(extent, length) {
                let (start, room) = (self.cast(start, DType::I64), self.sub(extent, length));
                clamped.push((axis, self.clamp(start, 0, room)));
            }
        }
        self.update_box(input, update, &clamped)
    }

    /// Position `index` of `axis`, without that axis.
    pub fn pick(&mut self, x: Value, axis: i64, index: impl Into<Operand>) -> Value {
        let index = self.value(index, DType::I64);
        self.gather(x, axis, index)
    }

    /// The i64 vector `0..count`.
    pub fn iota(&mut self, count: impl Into<Operand>) -> Value {
        let [start, limit, step] = extents![0, count.into(), 1].map(|x| self.value(x, DType::I64));
        self.emit(Range { start, limit, step })
    }

    /// Each element's position along `axis`, shaped to broadcast against `x`.
    pub fn positions(&mut self, x: Value, axis: i64) -> Result<Value> {
        let extent = self.extent(x, axis);
        let positions = self.iota(extent);
        self.along(positions, axis, x)
    }
}
