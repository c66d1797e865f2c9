//! A matrix product, masks, a softmax and a second product.

use rt_dialects::graph::{
    Attention, BinaryKind, MatMul, Reshape, Select, Shape, Softmax, Transpose, Unary, UnaryKind,
};
use rt_ir::{Builder, Expr, Module, Op, Value};

use super::algebra::{MAX_DEPTH, scaled};
use crate::known::{have_same_shape, uniform};
use crate::supersede::{binary, commuted, supersede, unary};

pub fn recognize(module: &mut Module, op: Op) -> Option<Value> {
    let MatMul { lhs: weights, rhs: value } = module.view(op)?;
    let guarded = under_nan_guard(module, weights);
    let softmax = guarded.unwrap_or(weights);
    let Softmax { input, axis, log: false } = module.producer(softmax)? else { return None };
    let is_last = axis == -1 || axis + 1 == module.ty(input).shape()?.len() as i64;
    // Weights that something else reads must be computed anyway.
    only_read_once(module, weights).filter(|_| is_last)?;
    let scores = Scores::of(module, input, MAX_DEPTH)?;
    let MatMul { lhs, rhs } = module.producer(scores.product)?;
    if !shapes_fit(module, [lhs, rhs, value], [scores.product, weights, module.result(op)]) {
        return None;
    }

    let (query_scale, query) = without_scale(module, lhs);
    let (outer_scale, columns) = without_scale(module, rhs);
    let key = Key::of(module, columns)?;
    let (inner_scale, source) = without_scale(module, key.source);
    let scale = scores.scale * query_scale * outer_scale * inner_scale;
    if !(scale as f32).is_normal() {
        return None;
    }
    let ty = module.ty(module.result(op));
    Some(supersede(module, op, |b| {
        let key = Key { source, ..key }.build(b);
        let masks = scores.masks.into_iter().map(|mask| mask.build(b)).collect();
        let (fill, zero_nan_rows) = (scores.fill.unwrap_or(f64::NEG_INFINITY), guarded.is_some());
        b.value_typed(Attention { query, key, value, masks, scale, fill, zero_nan_rows }, ty)
    }))
}

/// How many ops need the elements of `value`. One that is only measured is never computed.
fn readers(module: &Module, value: Value) -> usize {
    module.uses(value).filter(|used| !module.is::<Shape>(used.op)).count()
}

fn only_read_once(module: &Module, value: Value) -> Option<()> {
    (readers(module, value) == 1).then_some(())
}

/// The `x` of `select(is_nan(x), 0, x)`, if nothing else reads it.
fn under_nan_guard(module: &Module, value: Value) -> Option<Value> {
    let Select { condition, on_true, on_false: x } = module.producer(value)?;
    (unary(module, UnaryKind::IsNan, condition)? == x
        && uniform(module, on_true)? == 0.0
        && readers(module, condition) == 1
        && readers(module, x) == 2)
        .then_some(x)
}

/// Whether all are batches of matrices, and neither a mask nor the values enlarge the scores.
fn shapes_fit(module: &Module, operands: [Value; 3], stages: [Value; 3]) -> bool {
    let known = |value| {
        let shape = module.ty(value).shape();
        shape.filter(|shape| shape.len() >= 2 && shape.iter().all(|extent| extent.is_known()))
    };
    let split = |value| known(value).and_then(<[Expr]>::split_last);
    let ([Some(_), Some(_), Some(value)], [Some(product), Some(weights), Some(result)]) =
        (operands.map(known), stages.map(split))
    else {
        return false;
    };
    // A mask of another symbolic width fits the keys in any run where it fits as many values.
    product.1 == weights.1
        && product.1 == result.1
        && [*weights.0, value[value.len() - 2]].contains(product.0)
}

/// `value` as a constant times another, as far as nothing else needs the products.
fn without_scale(module: &Module, value: Value) -> (f64, Value) {
    let inner = |&(outer, value): &(f64, Value)| {
        let (factor, x) = scaled(module, value).filter(|_| readers(module, value) == 1)?;
        have_same_shape(module, x, value).then_some((outer * factor, x))
    };
    std::iter::successors(Some((1.0, value)), inner).take(MAX_DEPTH).last().unwrap_or((1.0, value))
}

/// What lies between the first product and the softmax.
struct Scores {
    product: Value,
    scale: f64,
    masks: Vec<Mask>,
    fill: Option<f64>,
}

impl Scores {
    fn of(module: &Module, value: Value, depth: usize) -> Option<Scores> {
        only_read_once(module, value)?;
        let (scale, product) = without_scale(module, value);
        if module.producer::<MatMul>(product).is_some() {
            only_read_once(module, product)?;
            return Some(Scores { product, scale, masks: Vec::new(), fill: None });
        }
        let before = |value| Scores::of(module, value, depth.checked_sub(1)?);
        let biased = |scores, value, inverse| {
            let mut scores = before(scores)?;
            if uniform(module, value) != Some(0.0) {
                scores.masks.push(Mask { value, inverse });
            }
            Some(scores)
        };
        if let Some((scores, penalty)) = binary(module, BinaryKind::Sub, value) {
            return biased(scores, penalty, Some(UnaryKind::Neg));
        }
        let Some(Select { condition, on_true, on_false }) = module.producer(value) else {
            return commuted(module, BinaryKind::Add, value, |scores, bias| {
                biased(scores, bias, None)
            });
        };
        let sides = [(on_true, on_false, None), (on_false, on_true, Some(UnaryKind::Not))];
        sides.into_iter().find_map(|(scores, fill, inverse)| {
            let (fill, mut scores) = (uniform(module, fill)?, before(scores)?);
            scores.masks.push(Mask { value: condition, inverse });
            (*scores.fill.get_or_insert(fill) == fill).then_some(scores)
        })
    }
}

struct Mask {
    value: Value,
    /// What makes it the mask that the op takes.
    inverse: Option<UnaryKind>,
}

impl Mask {
    fn build(self, b: &mut Builder) -> Value {
        let Some(kind) = self.inverse else { return self.value };
        unary(b.module, kind, self.value)
            .unwrap_or_else(|| b.value(Unary { kind, input: self.value }))
    }
}

/// The keys, with one in each row: a transpose of `source`.
struct Key {
    source: Value,
    perm: Vec<usize>,
}

impl Key {
    /// From the first product's right side, which has one key in each column.
    fn of(module: &Module, columns: Value) -> Option<Key> {
        let rank = module.ty(columns).shape()?.len();
        if let Some(source) = transposed_as_one_batch(module, columns) {
            return Some(Key { source, perm: (0..rank).collect() });
        }
        let (source, mut perm) = match module.producer::<Transpose>(columns) {
            Some(transpose) => (transpose.input, transpose.permutation(rank)?),
            None => (columns, (0..rank).collect()),
        };
        perm.swap(rank - 2, rank - 1);
        Some(Key { source, perm })
    }

    fn build(self, b: &mut Builder) -> Value {
        if self.perm.is_sorted() {
            return self.source;
        }
        b.value(Transpose {
            input: self.source,
            perm: self.perm.iter().map(|&axis| axis as i64).collect(),
        })
    }
}

/// PyTorch's exporter transposes by merging the batch's axes, swapping the other two, and
/// splitting the batch again. Gives what `value` is such a transpose of.
fn transposed_as_one_batch(module: &Module, value: Value) -> Option<Value> {
    let swapped = module.producer::<Reshape>(value)?.input;
    let transpose: Transpose = module.producer(swapped)?;
    let source = module.producer::<Reshape>(transpose.input)?.input;
    let (mut shape, merged) =
        (module.ty(source).shape()?.to_vec(), module.ty(transpose.input).shape()?);
    let first = shape.len().checked_sub(2)?;
    let keeps_matrices = merged.len() == 3 && merged[1..] == shape[first..];
    shape.swap(first, first + 1);
    (keeps_matrices && transpose.permutation(3)? == [0, 2, 1] && module.ty(value).shape()? == shape)
        .then_some(source)
}
