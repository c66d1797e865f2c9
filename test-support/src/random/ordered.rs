//! Ops that become ordered nests: selection, suppression, spectra and attention.

use rt_dialects::graph::{
    Attention, Binary, BinaryKind, Cumulative, CumulativeKind, Fourier, NonZero, Reduce,
    ReduceKind, Reshape, Select, Suppress, TopK, Unary, UnaryKind, Unsqueeze,
};
use rt_ir::{Expr, Value};
use rt_runtime::{DType, Tensor};

use super::graph::Graph;

/// Attention takes these in several blocks, of which the last may be partial.
const MANY_KEYS: [i64; 3] = [150, 211, 800];

impl Graph {
    pub(super) fn ordered(&mut self, input: Value) -> Option<Value> {
        match self.rng.u8(..8) {
            0..2 => self.top_k(input),
            2 => self.nonzero(input),
            3 => self.suppress(input),
            4..6 => self.fourier(input),
            _ => self.attention(input),
        }
    }

    fn scalar(&mut self, value: i64) -> Value {
        self.constant(Tensor::from_elements(&[], &[value]))
    }

    /// All of `input` as one line, which is longer than any of its axes.
    fn flattened(&mut self, input: Value) -> Option<Value> {
        let shape = self.ints(&[-1]);
        self.add(Reshape { input, shape, copy_zeros: false })
    }

    fn top_k(&mut self, x: Value) -> Option<Value> {
        let mut input = self.exact(x)?;
        if self.rng.bool() {
            input = self.flattened(input)?;
        }
        let (axis, position) = self.axis(input)?;
        let length = self.shape(input)[position].as_constant().unwrap_or(3);
        let count = self.one_of(&[0, 1, 5, 32, 33, 300, length]).min(length);
        let (count, descending) = (self.scalar(count), self.rng.bool());
        self.add(TopK { input, count, axis, descending })
    }

    /// The length of the positions is open, so this gives a sum that depends on their order.
    fn nonzero(&mut self, x: Value) -> Option<Value> {
        let flags = self.operand(DType::Bool, self.shape(x).to_vec())?;
        let input = self.flattened(flags)?;
        let positions = self.builder().value(NonZero { input });
        let input = self.builder().value(Cumulative::new(CumulativeKind::Sum, positions, 0));
        let kind = ReduceKind::Sum;
        self.add(Reduce { kind, input, axes: vec![0], except: false, keep_dims: true })
    }

    fn suppress(&mut self, x: Value) -> Option<Value> {
        let scores = self.exact(x)?;
        let &[images, _, boxes] = self.shape(scores) else { return None };
        let corners = vec![images, boxes, Expr::from(2)];
        let low = self.operand(DType::F32, corners.clone())?;
        let sides = self.operand(DType::F32, corners)?;
        let sides = self.add(Unary { kind: UnaryKind::Abs, input: self.exact(sides)? })?;
        let high = self.add(Binary { kind: BinaryKind::Add, lhs: self.exact(low)?, rhs: sides })?;
        let eligible = self.operand(DType::Bool, self.shape(scores).to_vec())?;
        let count = self.one_of(&[0, 1, 4, 40]);
        let count = self.scalar(count);
        let max_overlap = self.one_of(&[0.0f32, 0.1, 0.5]);
        let max_overlap = self.constant(Tensor::from_elements(&[], &[max_overlap]));
        self.add(Suppress { low, high, scores, eligible, count, max_overlap })
    }

    fn fourier(&mut self, x: Value) -> Option<Value> {
        let mut input = self.finite(x)?;
        if self.rng.u8(..3) == 0 {
            input = self.flattened(input)?;
        }
        if self.shape(input).last() != Some(&Expr::from(2)) {
            input = self.add(Unsqueeze { input, axes: vec![-1] })?;
        }
        let one_sided = self.rng.bool();
        self.add_rounding(Fourier { input, one_sided })
    }

    /// Finite numbers made from `x`. Which bins an infinity reaches depends on the method.
    fn finite(&mut self, x: Value) -> Option<Value> {
        let condition = self.add(Unary { kind: UnaryKind::IsNan, input: self.exact(x)? })?;
        let on_false = self.add_rounding(Unary { kind: UnaryKind::Tanh, input: x })?;
        let on_true = self.weight(self.dtype_of(x), &[], 1);
        self.add(Select { condition, on_true, on_false })
    }

    fn attention(&mut self, query: Value) -> Option<Value> {
        let &[ref batch @ .., rows, features] = self.shape(query) else { return None };
        let (dtype, columns) = (self.dtype_of(query), self.extent());
        let keys =
            if self.rng.u8(..3) == 0 { self.one_of(&MANY_KEYS).into() } else { self.extent() };

        let mut shared = batch.to_vec();
        let mut group = self.one_of(&[1, 2, 4]);
        match shared.last_mut() {
            Some(heads) if heads.as_constant().is_some_and(|it| it % group == 0) => {
                *heads = heads.floor_div(group);
            }
            _ => group = 1,
        }
        let key = self.operand(dtype, [&shared[..], &[keys, features]].concat())?;
        let value = self.operand(dtype, [&shared[..], &[keys, columns]].concat())?;

        let mut masks = Vec::new();
        if self.rng.bool() {
            let mask_type = self.one_of(&[DType::Bool, dtype]);
            masks.extend(self.operand(mask_type, vec![rows, keys]));
        }
        let (fill, zero_nan_rows) = (self.one_of(&[f64::NEG_INFINITY, -9.0]), self.rng.bool());
        let (scale, zero_masked_rows) = (0.125, masks.len() == 1);
        self.add_rounding(Attention {
            query,
            key,
            value,
            masks,
            scale,
            fill,
            zero_nan_rows,
            zero_masked_rows,
            group,
        })
    }
}
