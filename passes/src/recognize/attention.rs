//! A matrix product, masks, a softmax and a second product.

mod heads;
mod key;
mod scores;

use rt_dialects::graph::{
    Attention, Compare, CompareKind, MatMul, ReduceKind, Reshape, Select, Shape, Softmax, UnaryKind,
};
use rt_ir::{Builder, Expr, Module, Op, Value};

use self::key::Key;
use self::scores::Scores;
use super::algebra::{MAX_DEPTH, scaled};
use super::reduction::Reduction;
use crate::subgraph::{integers, replace_subgraph, unary};
use rt_dialects::graph::known::{have_same_shape, reshaped, uniform};

/// The scale moves onto the queries, which a larger one could overflow. Real ones are near 1 or below.
const MAX_SCALE: f64 = 256.0;

pub fn recognize(module: &mut Module, op: Op) -> Option<Value> {
    let (MatMul { lhs: mixing, rhs: value }, result) = (module.view(op)?, module.result(op));
    let weights = regrouped(module, mixing).unwrap_or(mixing);
    let guarded = under_nan_guard(module, weights);
    let masked_out = under_mask_guard(module, weights);
    let softmax = guarded.or(masked_out).unwrap_or(weights);
    let Softmax { input, axis, log: false } = module.producer(softmax)? else { return None };
    let is_last = axis == -1 || axis + 1 == module.ty(input).shape()?.len() as i64;
    // Weights that something else reads must be computed anyway.
    if !is_last || readers(module, weights) != 1 || readers(module, mixing) != 1 {
        return None;
    }
    let scores = Scores::read_by(module, input, 1 + usize::from(masked_out.is_some()), MAX_DEPTH)?;
    let MatMul { lhs, rhs } = module.producer(scores.product)?;
    let batches = match scores.is_regrouped || weights != mixing {
        true => Some(batches(module, &scores, [lhs, rhs], [mixing, value])?),
        false if shapes_fit(module, [lhs, rhs, value], [scores.product, weights, result]) => None,
        false => return None,
    };

    // The batch is reshaped to suit the masks in any case.
    let [lhs, rhs] = [lhs, rhs].map(|side| match regrouped(module, side) {
        Some(source) if batches.is_some() && readers(module, side) == 1 => source,
        _ => side,
    });
    let (query_scale, query) = without_scale(module, lhs);
    let (outer_scale, columns) = without_scale(module, rhs);
    let mut key = Key::of(module, columns)?;
    let (mut group, mut value) = (1, value);
    if key.is_in_order()
        && batches.is_none()
        && let Some(keys) = heads::repeated(module, key.source)
        && let Some(values) = heads::repeated(module, value)
        && keys.times == values.times
    {
        (group, key.source, value) = (keys.times, keys.source, values.source);
    }
    let (inner_scale, source) = without_scale(module, key.source);
    key.source = source;
    let scale = scores.scale * query_scale * outer_scale * inner_scale;
    if !(scale as f32).is_normal() || scale.abs() > MAX_SCALE {
        return None;
    }
    let ty = module.ty(result);
    Some(replace_subgraph(module, op, |b| {
        let key = key.build(b);
        let masks = scores.masks.iter().filter_map(|mask| mask.build(b)).collect();
        let (fill, zero_nan_rows) = (scores.fill.unwrap_or(f64::NEG_INFINITY), guarded.is_some());
        let zero_masked_rows = masked_out.is_some();
        let attention = Attention {
            query,
            key,
            value,
            masks,
            scale,
            fill,
            zero_nan_rows,
            zero_masked_rows,
            group,
        };
        let Some([inner, outer]) = batches else { return b.value_typed(attention, ty) };
        let [query, key, value] = [query, key, value].map(|it| with_batch(b, it, inner));
        let mixed = b.value(Attention { query, key, value, ..attention });
        with_batch(b, mixed, outer)
    }))
}

/// The batch of matrices that `value` is a reshape of. Code that has only products of rank 3
/// merges the heads into the batch, and parts them again for a mask.
fn regrouped(module: &Module, value: Value) -> Option<Value> {
    let source = reshaped(module, module.defining_op(value)?)?;
    if fixed_shape(module, source)?.1 == fixed_shape(module, value)?.1 {
        Some(source)
    } else {
        None
    }
}

/// The batch and the matrix of `value`, if it has elements and no extent is symbolic.
fn fixed_shape(module: &Module, value: Value) -> Option<(&'static [Expr], &'static [Expr; 2])> {
    let shape = module.ty(value).shape()?;
    shape
        .split_last_chunk()
        .filter(|_| shape.iter().all(|it| it.as_constant().is_some_and(|it| it > 0)))
}

/// The batch that the masks are made for, and that of the result, if nothing else broadcasts.
fn batches(
    module: &Module,
    scores: &Scores,
    first_product: [Value; 2],
    second_product: [Value; 2],
) -> Option<[&'static [Expr]; 2]> {
    let common = |values: &[Value]| {
        let batch = |&value: &Value| fixed_shape(module, value).map(|(batch, _)| batch);
        batch(&values[0]).filter(|&first| values.iter().all(|it| batch(it) == Some(first)))
    };
    let masked: Vec<Value> = scores.masks.iter().flat_map(|mask| mask.between).collect();
    let unmasked = common(&first_product)?;
    let inner = if masked.is_empty() { unmasked } else { common(&masked)? };
    let matrix = |value: Value| fixed_shape(module, value).map(|(_, matrix)| matrix);
    let keeps_matrices =
        masked.iter().chain([&second_product[0]]).all(|&it| matrix(it) == matrix(scores.product));
    if keeps_matrices { Some([inner, common(&second_product)?]) } else { None }
}

fn with_batch(b: &mut Builder, input: Value, batch: &[Expr]) -> Value {
    let (own, matrix) = fixed_shape(b.module, input).expect("the batches were checked");
    if own == batch {
        return input;
    }
    let extents: Vec<i64> = batch.iter().chain(matrix).filter_map(|it| it.as_constant()).collect();
    let shape = integers(b, &extents);
    b.value(Reshape { input, shape, copy_zeros: false })
}

/// How many ops need the elements of `value`. One that is only measured is never computed.
fn readers(module: &Module, value: Value) -> usize {
    module.uses(value).filter(|used| !module.is::<Shape>(used.op)).count()
}

/// The `x` of `select(is_nan(x), 0, x)`, if nothing else reads it.
fn under_nan_guard(module: &Module, value: Value) -> Option<Value> {
    let Select { condition, on_true, on_false: x } = module.producer(value)?;
    if unary(module, UnaryKind::IsNan, condition)? == x
        && uniform(module, on_true)? == 0.0
        && have_same_shape(module, x, value)
        && readers(module, condition) == 1
        && readers(module, x) == 2
    {
        Some(x)
    } else {
        None
    }
}

/// The `softmax(x)` of `select(all(x == -inf), 0, softmax(x))`, if nothing else reads its parts.
fn under_mask_guard(module: &Module, value: Value) -> Option<Value> {
    let Select { condition, on_true, on_false: softmax } = module.producer(value)?;
    let scores = module.producer::<Softmax>(softmax)?.input;
    let all = Reduction::of(module, ReduceKind::Min, condition)?;
    let Compare { kind: CompareKind::Eq, lhs, rhs } = module.producer(all.input)? else {
        return None;
    };
    if lhs == scores
        && uniform(module, rhs)? == f64::NEG_INFINITY
        && uniform(module, on_true)? == 0.0
        && all.axes == [module.ty(scores).shape()?.len().checked_sub(1)?]
        && [all.input, value].iter().all(|&it| have_same_shape(module, it, scores))
        && [condition, all.input, softmax].iter().all(|&it| readers(module, it) == 1)
    {
        Some(softmax)
    } else {
        None
    }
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
        if have_same_shape(module, x, value) { Some((outer * factor, x)) } else { None }
    };
    std::iter::successors(Some((1.0, value)), inner).take(MAX_DEPTH).last().unwrap_or((1.0, value))
}
