//! Attention layers.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Kind, multi};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::attention::{self, merge_heads, split_heads};
use crate::keras::call::{Argument, Call, Masked, literal};
use crate::refusal::{Result, invalid, unsupported};

/// The score of a masked key. It is finite, so a query with no keys attends to all alike.
const MASKED_SCORE: f64 = -1e9;

const PROJECTIONS: &str = "query_kernel query_bias?use_bias key_kernel key_bias?use_bias \
                           value_kernel value_bias?use_bias output_kernel output_bias?use_bias";
const SIMPLE: &str = "causal return_attention_scores score_mode use_causal_mask use_scale";

pub const KINDS: &[Kind] = &[
    multi("AdditiveAttention", single_head).with(SIMPLE).weights("scale?use_scale"),
    multi("Attention", single_head)
        .with(SIMPLE)
        .weights("scale?use_scale concat_score_weight?score_mode:concat"),
    multi("GroupQueryAttention GroupedQueryAttention MultiHeadAttention", multi_head)
        .positional(3)
        .with(
            "attention_axes attention_mask flash_attention head_dim key key_dim key_mask key_shape \
             num_heads num_key_value_heads num_query_heads output_shape query query_mask \
             query_shape return_attention_scores use_bias use_causal_mask value value_dim \
             value_mask value_shape",
        )
        .weights(PROJECTIONS)
        .limits("Masks, unless it attends over the steps of a sequence; gates; sliding windows"),
];

fn multi_head(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let given = |position, name: &str| {
        let x = *call.argument(position, name)?.tensors().first()?;
        Some(Masked { mask: call.tensor(&format!("{name}_mask")).or(x.mask), ..x })
    };
    let (Some(query), Some(value)) = (given(0, "query"), given(1, "value")) else {
        return Err(invalid("it lacks its query or its value"));
    };
    let key = given(2, "key").unwrap_or(value);
    let rank = b.rank(query.value)?;
    let mut axes = call.config.get_or("attention_axes", Vec::from_iter(1..rank - 1))?;
    for axis in &mut axes {
        *axis = b.axis(query.value, *axis)?;
    }
    if rank == 3 && axes == [1] {
        return over_steps(b, call, [query, key, value]);
    }
    if [query, key, value].iter().any(|x| x.mask.is_some())
        || mask_argument(b, call)?.is_some()
        || keyword_flag(call, "use_causal_mask")?
    {
        return Err(unsupported(
            "it has a mask, and attends over other axes than the steps of a sequence",
        ));
    }

    // The axes that it attends over become one of steps, and the others one batch.
    let batch_axes = Vec::from_iter((0..rank - 1).filter(|axis| !axes.contains(axis)));
    let (order, batch_count) =
        ([&batch_axes[..], &axes, &[rank - 1]].concat(), batch_axes.len() as i64);
    let ordered = [query, key, value].map(|x| b.transpose(x.value, &order));
    let sequences = ordered.map(|x| {
        let steps = b.merge_axes(x, batch_count, axes.len() as i64);
        Masked::from(b.merge_axes(steps, 0, batch_count))
    });
    let mut outputs = over_steps(b, call, sequences)?;
    let (batch, places) = (
        b.shape_part(ordered[0], 0, batch_count),
        [0, 1].map(|side| b.shape_part(ordered[side], batch_count, -1)),
    );
    let y = b.replace_axes(outputs[0].value, 0, 2, extents![batch, places[0]]);
    let mut back = Vec::from_iter(0..b.rank(y)?);
    back.sort_by_key(|&axis| order.get(axis as usize).copied().unwrap_or(axis));
    outputs[0].value = b.transpose(y, &back);
    if let Some(scores) = outputs.get_mut(1) {
        let heads = b.extent(scores.value, 1);
        scores.value = b.reshape(scores.value, extents![batch, heads, places[0], places[1]]);
    }
    Ok(outputs)
}

fn over_steps(
    b: &mut Builder,
    call: &Call,
    [query, key, value]: [Masked; 3],
) -> Result<Vec<Masked>> {
    let queries = project(b, call, "query", query.value)?;
    let (keys, values) =
        (project(b, call, "key", key.value)?, project(b, call, "value", value.value)?);
    let scale = attention::scale_or_default(b, queries, None);
    let queries = b.mul(queries, scale);
    let scores = attention::scores(b, queries, keys);

    let mut masks = Vec::new();
    for (mask, axes) in [(query.mask, [1, 3]), (value.mask, [1, 2]), (key.mask, [1, 2])] {
        masks.extend(mask.map(|mask| b.unsqueeze(mask, &axes)));
    }
    if let Some(mask) = mask_argument(b, call)? {
        masks.push(if b.rank(mask)? == 3 { b.unsqueeze(mask, &[1]) } else { mask });
    }
    let wants_scores = keyword_flag(call, "return_attention_scores")?;
    // Keras 3 has a second way to compute this layer, in which masked weights are exactly zero.
    let zeroes = call.is_keras_3() && (wants_scores || call.config.get_or("dropout", 0.0)? > 0.0);
    let weights = masked_softmax(b, call, scores, masks, zeroes)?;
    let mixed = attention::mix(b, weights, values);

    let (mixed, kernel) = (merge_heads(b, mixed), call.weight(b, "output_kernel")?);
    let features = b.shape_part(kernel, 2, END);
    let (rows, columns) = (b.volume(kernel, 0, 2), b.volume(kernel, 2, END));
    let matrix = b.reshape(kernel, &[rows.into(), columns.into()]);
    let mut y = b.matmul(mixed, matrix);
    if b.rank(kernel)? != 3 {
        y = b.replace_axes(y, 2, 1, &[features.into()]);
    }
    let bias = call.optional_weight(b, "output_bias")?;
    let output = Masked { value: b.add_optional(y, bias), mask: query.mask };
    Ok([output].into_iter().chain(wants_scores.then_some(weights.into())).collect())
}

fn mask_argument(b: &mut Builder, call: &Call) -> Result<Option<Value>> {
    match call.keyword("attention_mask") {
        Some(Argument::Constant(json)) => literal(b, json, DType::Bool).map(Some),
        _ => Ok(call.tensor("attention_mask")),
    }
}

/// `x` through the dense layer of `role`, as batch by head by step by feature.
fn project(b: &mut Builder, call: &Call, role: &str, x: Value) -> Result<Value> {
    let (x, kernel) = (b.cast(x, call.dtype), call.weight(b, &format!("{role}_kernel"))?);
    let (heads, matrix) = (b.extent(kernel, 1), b.merge_axes(kernel, 1, 2));
    let bias =
        call.optional_weight(b, &format!("{role}_bias"))?.map(|bias| b.merge_axes(bias, 0, 2));
    let product = b.matmul(x, matrix);
    let projected = b.add_optional(product, bias);
    Ok(split_heads(b, projected, heads))
}

fn single_head(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let (query, value, key) = match call.inputs()[..] {
        [query, value] => (query, value, value.value),
        [query, value, key] => (query, value, key.value),
        _ => return Err(invalid("it must have a query, a value and perhaps a key")),
    };
    let [query_mask, value_mask] =
        [(0, query), (1, value)].map(|(index, x)| match call.keyword("mask") {
            Some(Argument::List(masks)) => {
                masks.get(index).and_then(|m| Some(m.tensors().first()?.value))
            }
            _ => x.mask,
        });
    let scale = call.optional_weight(b, "scale")?;
    let scaled = |b: &mut Builder, x| scale.map_or(x, |scale| b.mul(x, scale));
    let (queries, keys) = (b.unsqueeze(query.value, &[-2]), b.unsqueeze(key, &[-3]));
    let pairs = b.add(queries, keys);
    let scores = if call.layer.class == "AdditiveAttention" {
        let squashed = b.unary(UnaryKind::Tanh, pairs);
        let terms = scaled(b, squashed);
        b.sum(terms, Over::Axes(&[-1]), false)
    } else if call.config.choice("score_mode", &[("dot", false), ("concat", true)])? {
        let (pairs, weight) = (scaled(b, pairs), call.weight(b, "concat_score_weight")?);
        let squashed = b.unary(UnaryKind::Tanh, pairs);
        let total = b.sum(squashed, Over::Axes(&[-1]), false);
        b.mul(total, weight)
    } else {
        let columns = b.move_axis(key, -1, -2)?;
        let products = b.matmul(query.value, columns);
        scaled(b, products)
    };

    let masks = Vec::from_iter(value_mask.map(|mask| b.unsqueeze(mask, &[-2])));
    let weights = masked_softmax(b, call, scores, masks, call.is_keras_3())?;
    let mut y = b.matmul(weights, value.value);
    if let Some(mask) = query_mask {
        let mask = b.cast(mask, DType::Bool);
        let is_kept = b.trailing_ones(mask, 1);
        y = b.select(is_kept, y, 0);
    }
    let scores =
        if keyword_flag(call, "return_attention_scores")? { Some(weights.into()) } else { None };
    Ok([Masked { value: y, mask: query_mask }].into_iter().chain(scores).collect())
}

/// The softmax of `scores` over the keys that all the `masks` allow, and causality if it is asked for.
fn masked_softmax(
    b: &mut Builder,
    call: &Call,
    scores: Value,
    mut masks: Vec<Value>,
    zeroes_masked: bool,
) -> Result<Value> {
    if keyword_flag(call, "use_causal_mask")? || call.config.flag("causal")? {
        let (queries, keys) = (b.positions(scores, -2)?, b.positions(scores, -1)?);
        masks.push(b.at_most(keys, queries));
    }
    let masks = Vec::from_iter(masks.into_iter().map(|mask| b.cast(mask, DType::Bool)));
    let Some(allowed) = masks.into_iter().reduce(|all, mask| b.and(all, mask)) else {
        return Ok(b.softmax(scores, -1, false));
    };
    let scores = b.select(allowed, scores, MASKED_SCORE);
    let weights = b.softmax(scores, -1, false);
    Ok(if zeroes_masked { b.select(allowed, weights, 0) } else { weights })
}

fn keyword_flag(call: &Call, name: &str) -> Result<bool> {
    Ok(call.setting(usize::MAX, name)?.unwrap_or(false))
}
