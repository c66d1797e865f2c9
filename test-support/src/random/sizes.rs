//! Ops whose shapes are computed from the extents of other tensors.

use rt_dialects::graph::{
    Binary, BinaryKind, Broadcast, Cast, Compare, CompareKind, Concat, Gather, Pad, PadMode, Range,
    Reshape, Select, Shape, Slice, Tile, Unary, UnaryKind,
};
use rt_ir::infer::Inference;
use rt_ir::{Location, Value};
use rt_runtime::DType;

use super::graph::Graph;

impl Graph {
    pub(super) fn with_computed_sizes(&mut self, input: Value) -> Option<Value> {
        let (axis, _) = self.axis(input)?;
        let rank = self.shape(input).len();
        match self.rng.u8(..9) {
            0 | 1 => {
                let length = self.rng.usize(..3);
                let last = self.one_of(&[-1, 2]);
                let inputs = vec![self.sizes(length, 1)?, self.ints(&[last])];
                let shape = self.add(Concat { inputs, axis: 0 })?;
                let copy_zeros = self.rng.bool();
                self.add(Reshape { input, shape, copy_zeros })
            }
            2 => {
                let shape = self.sizes(rank, 0)?;
                self.add(Broadcast { input, shape })
            }
            3 => {
                let repeats = self.sizes(rank, 0)?;
                self.add(Tile { input, repeats })
            }
            4..7 => {
                let ends = match self.rng.u8(..5) {
                    0 => self.ints(&[i64::MAX]),
                    1 => self.ints(&[i64::MIN]),
                    _ => self.size(2)?,
                };
                let starts = self.size(2)?;
                let steps = vec![self.one_of(&[1, 1, 2, 3, -1, -2])];
                self.add(Slice { input, starts, ends, axes: vec![axis], steps })
            }
            7 => {
                let pads = self.sizes(2, 1)?;
                let mode = self.one_of(PadMode::ALL);
                self.add(Pad { input, pads, value: None, axes: vec![axis], mode })
            }
            _ => {
                let step = self.one_of(&[1, 2, -1, -3]);
                let step = self.ints(&[step]);
                let start = self.size(1)?;
                let limit = self.size(1)?;
                let indices = self.add(Range { start, limit, step })?;
                self.add(Gather { input, indices, axis })
            }
        }
    }

    /// A list of one integer: a number, an extent of some tensor, or arithmetic on such.
    fn size(&mut self, depth: usize) -> Option<Value> {
        let kinds = if depth == 0 { 3 } else { 7 };
        let size = match self.rng.u8(..kinds) {
            0 => {
                let number = self.rng.i64(-3..=4);
                self.ints(&[number])
            }
            1 | 2 => {
                let input = self.one_of(&self.tensors.clone());
                let (axis, _) = self.axis(input)?;
                let shape = self.add(Shape { input })?;
                let indices = self.ints(&[axis]);
                self.add(Gather { input: shape, indices, axis: 0 })?
            }
            3 => {
                let lhs = self.size(depth - 1)?;
                let rhs = self.size(depth - 1)?;
                let kind = self.one_of(CompareKind::ALL);
                let condition = self.add(Compare { kind, lhs, rhs })?;
                self.add(Select { condition, on_true: lhs, on_false: rhs })?
            }
            4 => {
                use UnaryKind::{Abs, Neg, Relu, Sign};
                let kind = self.one_of(&[Neg, Abs, Sign, Relu]);
                let input = self.size(depth - 1)?;
                let input = self.add(Cast { input, to: DType::I32.into() })?;
                let input = self.add(Unary { kind, input })?;
                self.add(Cast { input, to: DType::I64.into() })?
            }
            _ => {
                use BinaryKind::{Add, Div, FloorDiv, Max, Min, Mod, Mul, Rem, Sub};
                let kind = self.one_of(&[Add, Sub, Mul, Div, FloorDiv, Rem, Mod, Min, Max]);
                let rhs = if matches!(kind, Div | FloorDiv | Rem | Mod) {
                    let divisor = self.rng.i64(1..=3);
                    self.ints(&[divisor])
                } else {
                    self.size(depth - 1)?
                };
                let lhs = self.size(depth - 1)?;
                self.add(Binary { kind, lhs, rhs })?
            }
        };
        let followed = Inference::detached(&self.module, Location::default()).ints(size)?;
        if followed[0].expr().is_known() { Some(size) } else { None }
    }

    fn sizes(&mut self, length: usize, depth: usize) -> Option<Value> {
        let inputs = (0..length).map(|_| self.size(depth)).collect::<Option<Vec<_>>>()?;
        if length == 0 { Some(self.ints(&[])) } else { self.add(Concat { inputs, axis: 0 }) }
    }
}
