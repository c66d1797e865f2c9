//! Ops that move elements, and branches and loops.

use rt_dialects::graph::{
    ArgSort, Binary, BinaryKind, Broadcast, Concat, Flatten, Gather, If, Loop, Pad, PadMode, Range,
    Reshape, Scatter, ScatterKind, Shape, Slice, Squeeze, Tile, Transpose, Unary, UnaryKind,
    Unsqueeze, UpdateSlice, Yield,
};
use rt_ir::{Region, Type, Value};
use rt_runtime::{DType, Tensor};

use super::graph::Graph;

impl Graph {
    pub(super) fn movement(&mut self, input: Value) -> Option<Value> {
        let (rank, dtype) = (self.shape(input).len(), self.dtype_of(input));
        let Some((axis, position)) = self.axis(input) else {
            return self.add(Unsqueeze { input, axes: vec![0] });
        };
        match self.rng.u8(..18) {
            0..3 => {
                let mut perm: Vec<_> = (0..rank as i64).collect();
                self.rng.shuffle(&mut perm);
                self.add(Transpose { input, perm })
            }
            3 => self.add(Flatten { input, axis }),
            4 => {
                let squeezed = self.add(Squeeze { input, axes: vec![axis] });
                squeezed.or_else(|| self.add(Unsqueeze { input, axes: vec![axis] }))
            }
            5 | 6 => {
                let mut extents = vec![0; position];
                extents.extend([self.one_of(&[1, 2, 3, 4, 8]), -1]);
                extents[position..].rotate_left(self.rng.usize(..2));
                let shape = self.ints(&extents);
                self.add(Reshape { input, shape, copy_zeros: true })
            }
            7 | 8 => {
                let mut shape = self.shape(input).to_vec();
                if self.rng.bool() {
                    shape[position] = self.extent();
                }
                let mut inputs = vec![input, self.operand(dtype, shape)?, input];
                inputs.drain(..self.rng.usize(..2));
                self.add(Concat { inputs, axis })
            }
            9 | 10 => {
                let step = self.one_of(&[1, 1, 2, 3, -1, -2]);
                let (near, far) = (self.rng.i64(0..3), self.rng.i64(-3..40));
                let [starts, ends] = if step > 0 { [near, far] } else { [-1 - near, -far] }
                    .map(|it| self.ints(&[it]));
                self.add(Slice { input, starts, ends, axes: vec![axis], steps: vec![step] })
            }
            11 => {
                let (amounts, mode) = (self.list(2, -1, 3), self.one_of(PadMode::ALL));
                let pads = self.ints(&amounts);
                self.add(Pad { input, pads, value: None, axes: vec![axis], mode })
            }
            12 => {
                let counts = self.list(rank, 1, 2);
                let repeats = self.ints(&counts);
                self.add(Tile { input, repeats })
            }
            13 => {
                let (shape, input) = (self.add(Shape { input })?, self.partner(input, dtype)?);
                self.add(Broadcast { input, shape })
            }
            14 | 15 => {
                let indices = self.indices(input, position)?;
                self.add(Gather { input, indices, axis })
            }
            16 if self.rng.bool() => self.update_slice(input, position),
            16 => self.scatter(input),
            _ => self.control(input),
        }
    }

    /// A list of indices into an axis of `x`.
    fn indices(&mut self, x: Value, position: usize) -> Option<Value> {
        let extent = self.shape(x)[position];
        match (self.rng.u8(..3), extent.as_constant()) {
            (0, Some(extent @ 1..)) => {
                let count = self.rng.usize(..20);
                let indices = self.list(count, -extent, extent - 1);
                Some(self.ints(&indices))
            }
            (1, _) => {
                let (dtype, descending) = (self.dtype(), self.rng.bool());
                let keys = self.operand(dtype, vec![extent])?;
                self.add(ArgSort { input: self.exact(keys)?, axis: 0, descending })
            }
            _ => {
                let (shape, indices) =
                    (self.add(Shape { input: x })?, self.ints(&[position as i64]));
                let limit = self.add(Gather { input: shape, indices, axis: 0 })?;
                let step = self.rng.i64(1..4);
                let (start, step) = (self.ints(&[0]), self.ints(&[step]));
                self.add(Range { start, limit, step })
            }
        }
    }

    fn scatter(&mut self, input: Value) -> Option<Value> {
        let indices = self.indices(input, 0)?;
        let rows = self.add(Gather { input, indices, axis: 0 })?;
        let other = self.partner(rows, self.dtype_of(rows))?;
        let updates = self.add(Binary { kind: BinaryKind::Add, lhs: rows, rhs: other })?;
        let kind = self.one_of(ScatterKind::ALL);
        self.add_rounding(Scatter { input, indices, updates, kind })
    }

    fn update_slice(&mut self, input: Value, axis: usize) -> Option<Value> {
        let mut shape = self.shape(input).to_vec();
        let room = self.rng.i64(0..=shape[axis].as_constant()?);
        shape[axis] = shape[axis] - room;
        let counts = match shape[0].as_constant() {
            Some(count) if axis > 0 && self.rng.bool() => vec![count as usize],
            _ => Vec::new(),
        };
        let starts = self.list(counts.iter().product(), 0, room);
        let start = self.constant(Tensor::from_elements(&counts, &starts));
        let update = self.operand(self.dtype_of(input), shape)?;
        self.add(UpdateSlice::new(input, update, start, axis as i64))
    }

    fn control(&mut self, x: Value) -> Option<Value> {
        let negate = |graph: &mut Graph, input| graph.add(Unary { kind: UnaryKind::Neg, input });
        if self.rng.bool() {
            let condition = self.input(DType::Bool, Vec::new());
            let then_region = self.region(&[], |graph, _| vec![negate(graph, x).unwrap_or(x)]);
            let else_region = self.region(&[], |_, _| vec![x]);
            return self.add(If { condition, then_region, else_region });
        }
        let (count, is_stacked) = (self.rng.i64(0..4), self.rng.bool());
        let limit = self.constant(Tensor::from_elements(&[], &[count]));
        let arguments = [Type::tensor([], DType::I64.into()), self.module.ty(x)];
        let body = self.region(&arguments, |graph, arguments| {
            let sum = graph.add(Binary { kind: BinaryKind::Sub, lhs: x, rhs: arguments[1] });
            vec![sum.unwrap_or(x); 1 + usize::from(is_stacked)]
        });
        self.add(Loop { limit, initial: vec![x], stops_early: false, body })
    }

    fn region(
        &mut self,
        arguments: &[Type],
        fill: impl FnOnce(&mut Graph, &[Value]) -> Vec<Value>,
    ) -> Region {
        let (region, block) = self.module.create_body(arguments);
        let (outer, arguments) = (self.block, self.module.arguments(block).to_vec());
        self.block = block;
        let values = fill(self, &arguments);
        self.builder().build_typed(Yield { values }, &[]);
        self.block = outer;
        region
    }
}
