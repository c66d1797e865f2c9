//! ONNX Runtime's embedding and attention operators.

use rt_ir::Value;
use rt_runtime::DType;

use super::microsoft::{DOMAIN, layer_norm};
use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, Over, extents};
use crate::compose::activation::Activation;
use crate::compose::attention::{
    lag, merge_heads, mix, rotate, scale_or_default, scores, split_heads,
};
use crate::compose::indexing::Rows;
use crate::compose::normalize::{rms, standardize};
use crate::compose::quantize::{centered, to_reals};
use crate::node::{Attributes, Inputs, supported};
use crate::onnx::node::Node;
use crate::refusal::{Refusal, Result, unsupported};

pub const OPERATORS: &[Operator] = &[
    multi("Attention", 6, attention)
        .with("do_rotary mask_filter_value num_heads past_present_share_buffer qkv_hidden_sizes rotary_embedding_dim scale unidirectional")
        .limits("rotary embedding, a shared cache buffer, and masks of rank 4 or with start positions")
        .in_f32()
        .in_domain(DOMAIN),
    multi("EmbedLayerNormalization", 9, embed).with("epsilon mask_index_type").in_domain(DOMAIN),
    multi("GroupQueryAttention", 17, group_query_attention)
        .with("causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output rotary_interleaved scale sliding_window_cache smooth_softmax softcap v_quant_type")
        .limits("a quantised or sliding cache, lengths of queries, and reading the scores")
        .in_f32()
        .in_domain(DOMAIN),
    multi("MultiHeadAttention", 8, multi_head_attention)
        .with("mask_filter_value num_heads scale unidirectional")
        .limits("packed inputs, a shared cache buffer, and masks with start positions")
        .in_f32()
        .in_domain(DOMAIN),
    multi("QAttention", 9, quantized_attention)
        .with("do_rotary mask_filter_value num_heads past_present_share_buffer scale unidirectional")
        .limits("as Attention")
        .in_domain(DOMAIN),
    op("RotaryEmbedding", 4, rotary_embedding)
        .with("interleaved is_packed_batching num_heads rotary_embedding_dim scale")
        .limits("packed batches, and a scale")
        .in_domain(DOMAIN),
];

pub fn embed(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let words = node.input(0)?;
    let positions = match node.optional(8) {
        Some(positions) => positions,
        None => b.positions(words, 1)?,
    };
    let (embedded, placed) =
        (b.gather(node.input(2)?, 0, words), b.gather(node.input(3)?, 0, positions));
    let segments =
        node.optional(4).zip(node.optional(1)).map(|(table, ids)| b.gather(table, 0, ids));
    let sum = b.add(embedded, placed);
    let sum = b.add_optional(sum, segments);
    let y = layer_norm(b, node, sum, standardize, node.input(5)?, node.optional(6))?;

    let lengths = match node.optional(7) {
        Some(mask) => {
            let is_token = b.equal(mask, 1);
            let tokens = b.cast(is_token, DType::I32);
            b.sum(tokens, Over::Axes(&[1]), false)
        }
        None => {
            let batch = b.extent(words, 0);
            b.zeros(extents![batch], DType::I32)
        }
    };
    Ok(vec![y, lengths, sum])
}

fn attention(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    attention_with(b, node, &|b, start, end| {
        let weight = b.slice(node.input(1)?, 1, start, end);
        Ok(b.matmul(node.input(0)?, weight))
    })
}

fn quantized_attention(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let [x, weights, bias, input_scale, weight_scale] = node.first()?;
    let (x, weights) = (centered(b, x, node.optional(6)), centered(b, weights, node.optional(7)));
    let (sums, scale) = (b.matmul(x, weights), b.mul(input_scale, weight_scale));
    let projected = to_reals(b, sums, scale, None);
    let inputs = vec![Some(x), Some(weights), Some(bias), node.optional(5), node.optional(8)];
    attention_with(b, &Node { inputs, ..node.clone() }, &|b, start, end| {
        Ok(b.slice(projected, -1, start, end))
    })
}

/// Gives the product of the input and some columns of the weights: from one, to before another.
type Projection<'a> = dyn Fn(&mut Builder, Operand, Operand) -> Result<Value> + 'a;

fn attention_with(b: &mut Builder, node: &Node, project: &Projection) -> Result<Vec<Value>> {
    if node.flag("do_rotary")? || node.flag("past_present_share_buffer")? {
        return Err(unsupported("it has a rotary embedding or a shared cache buffer"));
    }
    let (weights, heads) = (node.input(1)?, node.positive("num_heads")?);
    let (key_start, value_start) = match node.ints("qkv_hidden_sizes")?[..] {
        [query, key, _] => {
            (b.value(query, DType::I64), b.value(query.saturating_add(key), DType::I64))
        }
        _ => {
            let all = b.extent(weights, 1);
            let third = b.floor_div(all, 3);
            (third, b.mul(third, 2))
        }
    };
    let bounds = extents![0, key_start, value_start, END];
    let mut part = |start: usize| {
        let projected = project(b, bounds[start], bounds[start + 1])?;
        let bias = node.optional(2).map(|bias| b.slice(bias, 0, bounds[start], bounds[start + 1]));
        let projected = b.add_optional(projected, bias);
        Ok::<_, Refusal>(split_heads(b, projected, heads))
    };
    let (query, mut key, mut value) = (part(0)?, part(1)?, part(2)?);
    let new_keys = b.extent(key, 2);
    if let Some(past) = node.optional(4) {
        let (past_key, past_value) = (b.pick(past, 0, 0), b.pick(past, 0, 1));
        (key, value) = (b.concat(&[past_key, key], 2), b.concat(&[past_value, value], 2));
    }
    let y = attend(b, node, [query, key, value], new_keys, node.optional(3))?;
    Ok(vec![y, b.stack(&[key, value], 0)])
}

fn multi_head_attention(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (Some(query), Some(key), Some(value)) =
        (node.optional(0), node.optional(1), node.optional(2))
    else {
        return Err(unsupported("its query, key and value are packed together"));
    };
    let (heads, features) = (node.positive("num_heads")?, b.extent(query, 2));
    let bounds = extents![0, features, b.mul(features, 2), END];
    let mut parts = [query, key, value];
    for (index, part) in parts.iter_mut().enumerate() {
        // Keys and values of rank 4 come from a cache: they are split and biased already.
        if b.rank(*part)? == 3 {
            let bias =
                node.optional(3).map(|bias| b.slice(bias, 0, bounds[index], bounds[index + 1]));
            let biased = b.add_optional(*part, bias);
            *part = split_heads(b, biased, heads);
        }
    }
    let new_keys = b.extent(parts[1], 2);
    if let Some(past_key) = node.optional(6) {
        parts[1] = b.concat(&[past_key, parts[1]], 2);
        parts[2] = b.concat(&[node.input(7)?, parts[2]], 2);
    }
    Ok(vec![attend(b, node, parts, new_keys, node.optional(4))?, parts[1], parts[2]])
}

/// The last `new_keys` of the keys are not from the past.
/// `mask` is each sequence's number of keys, or is above zero for each key that counts.
fn attend(
    b: &mut Builder,
    node: &Node,
    [query, key, value]: [Value; 3],
    new_keys: Value,
    mask: Option<Value>,
) -> Result<Value> {
    let scale = scale_or_default(b, query, node.get("scale")?.filter(|&scale| scale != 0.0));
    let scale = b.cast_like(scale, query);
    let scaled = b.mul(query, scale);
    let scores = scores(b, scaled, key);
    let (queries, keys) = (b.extent(query, 2), b.extent(key, 2));
    let scores = b.add_optional(scores, node.optional(5));
    let zero = b.value(0, b.dtype(scores));
    let mut penalty = None;
    if let Some(mask) = mask {
        let mask = b.cast(mask, DType::I64);
        let allowed = match b.rank(mask)? {
            1 => {
                let batch = b.extent(query, 0);
                let lengths = b.expect_extent(mask, 0, batch);
                let (positions, lengths) = (b.iota(keys), b.trailing_ones(lengths, 3));
                b.less(positions, lengths)
            }
            rank @ (2 | 3) => {
                let mask = b.unsqueeze(mask, &Vec::from_iter(1..5 - rank));
                b.less(0, mask)
            }
            rank => return Err(unsupported(format!("its mask has rank {rank}"))),
        };
        penalty = Some(b.select(allowed, zero, node.get_or("mask_filter_value", -10000.0)?));
    }
    if node.flag("unidirectional")? {
        let past = b.sub(keys, new_keys);
        let lag = lag(b, query, key, past);
        // ONNX Runtime hides nothing from the last query, even where there are keys after it.
        let (rows, last) = (b.positions(lag, 0)?, b.sub(queries, 1));
        let (is_future, is_limited) = (b.less(lag, 0), b.less(rows, last));
        let is_hidden = b.and(is_future, is_limited);
        // Its penalty is finite, so a query whose own keys have that penalty too sees all alike.
        penalty = Some(b.select(is_hidden, f64::from(f32::MIN), penalty.unwrap_or(zero)));
    }
    let scores = b.add_optional(scores, penalty);
    let weights = b.softmax(scores, -1, false);
    let mixed = mix(b, weights, value);
    Ok(merge_heads(b, mixed))
}

fn group_query_attention(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    for name in ["k_quant_type", "v_quant_type"] {
        supported(name, node.get_or(name, "NONE")?, &[("NONE", ())])?;
    }
    if node.flag("sliding_window_cache")? || node.optional(16).is_some() {
        return Err(unsupported("it has a sliding cache, or lengths of queries"));
    }
    let (heads, key_heads) = (node.positive("num_heads")?, node.positive("kv_num_heads")?);
    let [mut query, mut key, value] = match node.optional(1) {
        Some(key) => [(node.input(0)?, heads), (key, key_heads), (node.input(2)?, key_heads)]
            .map(|(x, heads)| split_heads(b, x, heads)),
        None => {
            let packed = split_heads(b, node.input(0)?, heads + 2 * key_heads);
            let bounds = [0, heads, heads + key_heads, END];
            [0, 1, 2].map(|part| b.slice(packed, 1, bounds[part], bounds[part + 1]))
        }
    };
    for (x, index, name) in [(&mut query, 14, "q_norm_epsilon"), (&mut key, 15, "k_norm_epsilon")] {
        if let Some(weight) = node.optional(index) {
            let epsilon = node.get_or(name, node.get_or("qk_norm_epsilon", 1e-6)?)?;
            let normal = rms(b, *x, Over::Axes(&[-1]), epsilon);
            *x = b.mul(normal, weight);
        }
    }
    // Input 5 has each sequence's last position. A first prompt starts at 0, and may be padded.
    let (last, total) = (b.cast(node.input(5)?, DType::I64), b.cast(node.input(6)?, DType::I64));
    let (last, total, length) =
        (b.reshape(last, extents![-1]), b.only_element(total), b.extent(query, 2));
    let (end, total) = (b.add(last, 1), b.resolve(total));
    let start = b.sub(end, length);
    let start = b.max(start, 0);

    if node.flag("do_rotary")? {
        let positions = rotary_positions(b, node.optional(9), start, length, total);
        let tables = [node.input(7)?, node.input(8)?];
        let interleaved = node.flag("rotary_interleaved")?;
        [query, key] = [query, key].map(|x| {
            let count = b.extent(x, 2);
            let own = if b.provably_equal(count, length) {
                positions
            } else {
                b.slice(positions, 1, 0, count)
            };
            let [cos, sin] = tables.map(|table| {
                let table = b.gather(table, 0, own);
                b.unsqueeze(table, &[1])
            });
            rotate(b, x, cos, sin, interleaved)
        });
    }
    let start = b.trailing_ones(start, 3);
    let [key, value] = match [3, 4].map(|index| node.optional(index).filter(|&it| b.is_state(it))) {
        [Some(past_key), Some(past_value)] => {
            require_continuation(b, past_key, key, start, total);
            [b.concat(&[past_key, key], 2), b.concat(&[past_value, value], 2)]
        }
        _ => [
            extend_cache(b, node.optional(3), key, start, total)?,
            extend_cache(b, node.optional(4), value, start, total)?,
        ],
    };

    let scale = scale_or_default(b, query, node.get("scale")?.filter(|&scale| scale != 0.0));
    let query = b.mul(query, scale);
    let mut scores = scores(b, query, key);
    if let Some(cap) = node.get::<f64>("softcap")?.filter(|&cap| cap > 0.0) {
        scores = Activation::ScaledTanh { outer: cap, inner: 1.0 / cap }.apply(b, scores);
    }
    let lag = lag(b, query, key, start);
    let window = node.get("local_window_size")?.filter(|&size: &i64| size >= 0).unwrap_or(i64::MAX);
    let (is_past, is_near) = (b.at_most(0, lag), b.less(lag, window));
    let mut allowed = b.and(is_past, is_near);
    if !node.get_or("causal", true)? {
        let (positions, ends) = (b.positions(scores, 3)?, b.trailing_ones(end, 3));
        allowed = b.less(positions, ends);
    }
    if let Some(bias) = node.optional(10) {
        let (keys, own) = (b.extent(scores, 3), b.extent(bias, 3));
        let missing = b.sub(keys, own);
        let bias = b.pad(bias, 3, extents![0, missing], 0);
        scores = b.add(scores, bias);
    }
    let scores = b.select(allowed, scores, f64::NEG_INFINITY);
    let sink = match node.optional(11) {
        Some(sink) => Some(b.trailing_ones(sink, 2)),
        None if node.get_or("smooth_softmax", 0_i64)? > 0 => Some(b.value(0, b.dtype(scores))),
        None => None,
    };
    let weights = match sink {
        Some(sink) => softmax_with_sink(b, scores, sink),
        None => b.softmax(scores, -1, false),
    };
    let mixed = mix(b, weights, value);
    Ok(vec![merge_heads(b, mixed), key, value])
}

/// The softmax of `scores` and one more, the `sink`, whose share is dropped.
fn softmax_with_sink(b: &mut Builder, scores: Value, sink: Value) -> Value {
    let rows = b.shape_part(scores, 0, -1);
    let sink = b.broadcast(sink, extents![rows, 1]);
    let all = b.concat(&[scores, sink], -1);
    let weights = b.softmax(all, -1, false);
    b.slice(weights, -1, 0, -1)
}

/// The position of each of `length` new tokens, by batch: the `given` ones, or those from each
/// sequence's `start`. A first prompt counts up from the very first position that is given.
fn rotary_positions(
    b: &mut Builder,
    given: Option<Value>,
    start: Value,
    length: Value,
    total: Value,
) -> Value {
    let steps = b.iota(length);
    let Some(given) = given else {
        let first = b.trailing_ones(start, 1);
        return b.add(first, steps);
    };
    let row = b.slice(given, 0, 0, 1);
    let first = b.slice(row, 1, 0, 1);
    let (counted, is_prompt) = (b.add(first, steps), b.equal(length, total));
    b.select(is_prompt, counted, given)
}

/// A session's cache has no unused positions, so the `new` ones can only come at its end.
fn require_continuation(b: &mut Builder, past: Value, new: Value, start: Value, total: Value) {
    let (stored, length) = (b.extent(past, 2), b.extent(new, 2));
    let end = b.add(stored, length);
    let (starts_at_end, covers_all) = (b.equal(start, stored), b.equal(total, end));
    let continues = b.and(starts_at_end, covers_all);
    b.require(
        continues,
        "a mask with a 1 for each token that the session holds, and for each new one",
    );
}

/// `past` up to each sequence's `start`, then `new`, then zeros, in at least `total` positions.
/// A layer that shares another's cache has nothing `new`, and keeps all of `past`.
fn extend_cache(
    b: &mut Builder,
    past: Option<Value>,
    new: Value,
    start: Value,
    total: Value,
) -> Result<Value> {
    let past = past.unwrap_or_else(|| b.slice(new, 2, 0, 0));
    let (stored, length) = (b.extent(past, 2), b.extent(new, 2));
    let (capacity, zero_row) = (b.max(stored, total), b.add(stored, length));
    let joined = b.concat(&[past, new], 2);
    let joined = b.pad(joined, 2, extents![0, 1], 0);

    let is_shared = b.equal(length, 0);
    let start = b.select(is_shared, stored, start);
    let positions = b.iota(capacity);
    let positions = b.trailing_ones(positions, 1);
    let (is_old, offset) = (b.less(positions, start), b.sub(positions, start));
    let in_new = b.add(offset, stored);
    let in_new = b.min(in_new, zero_row);
    let source = b.select(is_old, positions, in_new);
    let (batch, heads) = (b.positions(joined, 0)?, b.positions(joined, 1)?);
    let coordinates = [batch, heads, source].map(|coordinate| b.squeeze(coordinate, &[-1]));
    Ok(Rows::at(b, joined, &coordinates).gather(b))
}

fn rotary_embedding(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.flag("is_packed_batching")? || node.get_or("scale", 1.0)? != 1.0 {
        return Err(unsupported("it has packed batches or a scale"));
    }
    let [x, positions, cos, sin] = node.first()?;
    let is_merged = b.rank(x)? == 3;
    let mut positions = b.cast(positions, DType::I64);
    // A single position is that of the first token.
    if b.rank(positions)? < 2 {
        let (first, length) = (b.reshape(positions, extents![1, 1]), b.extent(x, -2));
        let steps = b.iota(length);
        positions = b.add(first, steps);
    }
    let pairs = match node.get_or("rotary_embedding_dim", 0_i64)? {
        0 => b.extent(cos, 1),
        rotated => b.value(rotated / 2, DType::I64),
    };
    let [cos, sin] = [cos, sin].map(|table| {
        let table = b.slice(table, 1, 0, pairs);
        let table = b.gather(table, 0, positions);
        b.unsqueeze(table, &[if is_merged { 2 } else { 1 }])
    });
    let heads = match (is_merged, node.get_or("rotary_embedding_dim", 0_i64)?) {
        (false, _) => x,
        (true, 0) => {
            let (all, features) = (b.extent(x, 2), b.mul(pairs, 2));
            let count = b.floor_div(all, features);
            b.split_axis(x, 2, count)
        }
        (true, _) => b.split_axis(x, 2, node.positive("num_heads")?),
    };
    let rotated = rotate(b, heads, cos, sin, node.flag("interleaved")?);
    Ok(if is_merged { b.reshape_like(rotated, x) } else { rotated })
}
