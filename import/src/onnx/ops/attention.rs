//! Attention and its position embedding.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, Iteration, extents};
use crate::compose::activation::Activation;
use crate::compose::attention::{
    bias, lag, merge_heads, mix, rotate, scale_or_default, scores, share_heads, split_heads,
    zero_masked_rows,
};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    multi("Attention", 7, attention).with(
        "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode \
         right_window_size scale softcap softmax_precision",
    ),
    op("FlexAttention", 3, flex_attention)
        .with("prob_mod scale score_mod softmax_precision")
        .in_domain("ai.onnx.preview"),
    // `chunk_size` only tunes an implementation.
    multi("LinearAttention", 6, linear_attention)
        .with("chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads"),
    op("RotaryEmbedding", 4, rotary_embedding).with("interleaved num_heads rotary_embedding_dim"),
];

fn attention(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let [mut query, mut key, mut value] = node.first()?;
    let is_merged = b.rank(query)? == 3;
    if is_merged {
        query = split_heads(b, query, node.positive("q_num_heads")?);
        let heads = node.positive("kv_num_heads")?;
        [key, value] = [key, value].map(|x| split_heads(b, x, heads));
    }
    if let Some(past_key) = node.optional(4) {
        (key, value) = (b.concat(&[past_key, key], 2), b.concat(&[node.input(5)?, value], 2));
    }

    // The rest of a cache may hold anything, and a weight of 0 would not hide a NaN there.
    let (mut used_key, mut used_value) = (key, value);
    if let Some(lengths) = node.optional(6) {
        let (count, lengths) = (b.extent(key, 2), b.trailing_ones(lengths, 3));
        let positions = b.iota(count);
        let positions = b.trailing_ones(positions, 1);
        let is_used = b.less(positions, lengths);
        used_value = b.select(is_used, value, 0);
        // The output of scores has those of all the keys.
        if !node.wants_output(3) {
            used_key = b.select(is_used, key, 0);
        }
    }

    // As in the standard's function body, each side takes half of the scale.
    let scale = scale_or_default(b, query, node.get("scale")?);
    let scale = b.unary(UnaryKind::Sqrt, scale);
    let scale = b.cast_like(scale, query);
    let (scaled_query, scaled_key) = (b.mul(query, scale), b.mul(used_key, scale));
    let raw = scores(b, scaled_query, scaled_key);
    let capped = match node.get_or("softcap", 0.0)? {
        cap if cap > 0.0 => Activation::ScaledTanh { outer: cap, inner: 1.0 / cap }.apply(b, raw),
        _ => raw,
    };
    let bias = attention_bias(b, node, query, key)?;
    let biased = b.add_optional(capped, bias);
    let precise = b.cast(biased, node.dtype("softmax_precision")?.unwrap_or(b.dtype(biased)));
    let weights = b.softmax(precise, -1, false);
    let weights = b.cast_like(weights, query);

    let values = b.cast_like(used_value, query);
    let mixed = mix(b, weights, values);
    let [weights, mixed] =
        [weights, mixed].map(|rows| bias.map_or(rows, |bias| zero_masked_rows(b, rows, bias)));
    let stages = [raw, capped, biased, weights];
    let shown = usize::try_from(node.get_or("qk_matmul_output_mode", 0_i64)?)
        .ok()
        .and_then(|mode| stages.get(mode));
    let shown = shown.ok_or_else(|| invalid("its `qk_matmul_output_mode` must be 0 to 3"))?;
    Ok(vec![if is_merged { merge_heads(b, mixed) } else { mixed }, key, value, *shown])
}

/// The sum of all the node's masks, as something to add to the scores.
fn attention_bias(b: &mut Builder, node: &Node, query: Value, key: Value) -> Result<Option<Value>> {
    let (dtype, queries, keys) = (b.dtype(query), b.extent(query, 2), b.extent(key, 2));
    let lengths = node.optional(6).map(|lengths| b.trailing_ones(lengths, 3));
    let offset = match (node.optional(4), lengths) {
        (Some(past_key), _) => b.extent(past_key, 2),
        (None, Some(lengths)) => b.sub(lengths, queries),
        (None, None) => b.value(0, DType::I64),
    };
    let lag = lag(b, query, key, offset);
    let mut conditions = Vec::new();
    if node.flag("is_causal")? {
        conditions.push(b.at_most(0, lag));
    }
    if let size @ 0.. = node.get_or("left_window_size", -1_i64)? {
        conditions.push(b.at_most(lag, size));
    }
    if let size @ 0.. = node.get_or("right_window_size", -1_i64)? {
        conditions.push(b.at_most(-size, lag));
    }
    if let Some(lengths) = lengths {
        let positions = b.iota(keys);
        conditions.push(b.less(positions, lengths));
    }
    let allowed = conditions.into_iter().reduce(|all, next| b.and(all, next));
    let structural = allowed.map(|allowed| bias(b, allowed, dtype));

    let Some(mask) = node.optional(3) else { return Ok(structural) };
    let mask =
        if b.dtype(mask) == DType::Bool { bias(b, mask, dtype) } else { b.cast(mask, dtype) };
    // Since opset 24, keys that the mask does not reach are masked. Before, it broadcasts.
    let covered = b.extent(mask, -1);
    let mask = if node.opset < 24 || b.provably_equal(covered, keys) {
        mask
    } else {
        let missing = b.sub(keys, covered);
        let missing = b.max(missing, 0);
        b.pad(mask, -1, extents![0, missing], f64::NEG_INFINITY)
    };
    Ok(Some(b.add_optional(mask, structural)))
}

fn flex_attention(b: &mut Builder, node: &Node) -> Result<Value> {
    let [query, key, value] = node.first()?;
    let scale = scale_or_default(b, query, node.get("scale")?);
    let precision = node.dtype("softmax_precision")?.unwrap_or(b.dtype(scale));
    let [wide_query, key, value, scale] = [query, key, value, scale].map(|x| b.cast(x, precision));
    let modified = |b: &mut Builder, name, x| match node.get(name)? {
        None => Ok(x),
        Some(graph) => match node.scope.inline(b, graph, &[x])?[..] {
            [result] => Ok(result),
            _ => Err(invalid(format!("its `{name}` must have one output"))),
        },
    };
    let scores = scores(b, wide_query, key);
    let scores = b.mul(scores, scale);
    let scores = modified(b, "score_mod", scores)?;
    let weights = b.softmax(scores, -1, false);
    let weights = modified(b, "prob_mod", weights)?;
    let mixed = mix(b, weights, value);
    Ok(b.cast_like(mixed, query))
}

fn linear_attention(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let rules = [
        ("gated_delta", (true, true)),
        ("gated", (true, false)),
        ("delta", (false, true)),
        ("linear", (false, false)),
    ];
    if node.choice("update_rule", &rules)?
        != (node.optional(4).is_some(), node.optional(5).is_some())
    {
        return Err(invalid("its `update_rule` does not go with its `decay` and `beta` inputs"));
    }
    let [query, key, value] = node.first()?.map(|x| b.widen(x));
    let [past, decay, rate] =
        [3, 4, 5].map(|index| node.optional(index).map(|x| b.cast_like(x, query)));
    let key_heads = node.positive("kv_num_heads")?;
    let heads =
        Some(node.get_or("v_num_heads", 0)?).filter(|&heads| heads > 0).unwrap_or(key_heads);
    let query = split_heads(b, query, node.positive("q_num_heads")?);
    let (key, value) = (split_heads(b, key, key_heads), split_heads(b, value, heads));
    let query = if heads == key_heads { query } else { share_heads(b, query, value) };
    let key = share_heads(b, key, value);
    let decay = decay.map(|decay| {
        let decay = split_heads(b, decay, heads);
        b.unary(UnaryKind::Exp, decay)
    });
    let rate = rate.map(|rate| {
        let rate = b.transpose(rate, &[0, 2, 1]);
        b.trailing_ones(rate, 1)
    });

    let [batch, steps, key_features] = [0, 2, 3].map(|axis| b.extent(key, axis));
    let value_features = b.extent(value, 3);
    let empty = b.zeros(extents![batch, heads, key_features, value_features], b.dtype(query));
    let ran = b.repeat(Some(steps), None, &[past.unwrap_or(empty)], &mut |b, step, states| {
        // This step's features, as a row (-2) or a column (-1) of the state.
        let at = |b: &mut Builder, x, axis| {
            let features = b.pick(x, 2, step);
            b.unsqueeze(features, &[axis])
        };
        let (mut state, mut update) = (states[0], at(b, value, -2));
        if let Some(decay) = decay {
            let decay = at(b, decay, -1);
            state = b.mul(state, decay);
        }
        if let Some(rate) = rate {
            let (key, rate) = (at(b, key, -2), at(b, rate, -2));
            let recalled = b.matmul(key, state);
            let error = b.sub(update, recalled);
            update = b.mul(error, rate);
        }
        let (key, query) = (at(b, key, -1), at(b, query, -2));
        let association = b.mul(key, update);
        let state = b.add(state, association);
        let output = mix(b, query, state);
        Ok(Iteration { proceed: None, states: vec![state], outputs: vec![output, state] })
    })?;

    let scale = scale_or_default(b, query, node.get("scale")?.filter(|&scale| scale != 0.0));
    let output = b.mul(ran.outputs[0], scale);
    let output = b.transpose(output, &[1, 0, 2, 3, 4]);
    let (output, history) = (b.merge_axes(output, 2, 3), b.move_axis(ran.outputs[1], 0, 1)?);
    let stored = node.optional(3).unwrap_or(node.input(0)?);
    let [state, history] = [ran.states[0], history].map(|x| b.cast_like(x, stored));
    Ok(vec![b.cast_like(output, node.input(0)?), state, history])
}

fn rotary_embedding(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, cos, sin] = node.first()?;
    let is_merged = b.rank(x)? == 3;
    let heads = if is_merged { b.split_axis(x, 2, node.positive("num_heads")?) } else { x };
    let pairs = match node.get_or("rotary_embedding_dim", 0_i64)? {
        0 => {
            let features = b.extent(heads, -1);
            b.floor_div(features, 2)
        }
        rotated => b.value(rotated / 2, DType::I64),
    };
    let [cos, sin] = [cos, sin].map(|table| {
        let table = node.optional(3).map_or(table, |positions| b.gather(table, 0, positions));
        let table = b.expect_extent(table, -1, pairs);
        b.unsqueeze(table, &[if is_merged { 2 } else { 1 }])
    });
    let rotated = rotate(b, heads, cos, sin, node.flag("interleaved")?);
    Ok(if is_merged { b.reshape_like(rotated, x) } else { rotated })
}
