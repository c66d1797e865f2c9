//! The pieces of multi-head attention. Its tensors are batch by head by position by feature.

use rt_dialects::graph::{ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, END, Operand, Over};

/// From batch by position by (head and feature).
pub fn split_heads(b: &mut Builder, x: Value, heads: impl Into<Operand> + Copy) -> Value {
    let split = b.split_axis(x, 2, heads);
    b.transpose(split, &[0, 2, 1, 3])
}

/// The inverse of [`split_heads`].
pub fn merge_heads(b: &mut Builder, x: Value) -> Value {
    let by_position = b.transpose(x, &[0, 2, 1, 3]);
    b.merge_axes(by_position, 2, 2)
}

/// Repeats the heads of `x` until there is one for each head of `like`.
pub fn share_heads(b: &mut Builder, x: Value, like: Value) -> Value {
    let (have, want) = (b.extent(x, 1), b.extent(like, 1));
    if b.provably_equal(have, want) {
        return x;
    }
    let group = b.floor_div(want, have);
    b.repeat_each(x, 1, group)
}

/// `scale`, or else one over the root of the number of features, as a scalar of at least f32.
pub fn scale_or_default(b: &mut Builder, query: Value, scale: Option<f64>) -> Value {
    let dtype = if b.dtype(query) == DType::F64 { DType::F64 } else { DType::F32 };
    if let Some(scale) = scale {
        return b.value(scale, dtype);
    }
    let features = b.extent(query, -1);
    let features = b.cast(features, dtype);
    let root = b.unary(UnaryKind::Sqrt, features);
    b.div(1, root)
}

/// The product of each query with each key.
pub fn scores(b: &mut Builder, query: Value, key: Value) -> Value {
    let key = share_heads(b, key, query);
    let key = b.transpose(key, &[0, 1, 3, 2]);
    b.matmul(query, key)
}

/// The values, mixed by `weights`.
pub fn mix(b: &mut Builder, weights: Value, value: Value) -> Value {
    let value = share_heads(b, value, weights);
    b.matmul(weights, value)
}

/// How far each key lies before each query, when the first query is at key position `offset`.
pub fn lag(b: &mut Builder, query: Value, key: Value, offset: Value) -> Value {
    let (queries, keys) = (b.extent(query, -2), b.extent(key, -2));
    let (queries, keys) = (b.iota(queries), b.iota(keys));
    let queries = b.trailing_ones(queries, 1);
    let queries = b.add(queries, offset);
    b.sub(queries, keys)
}

/// What to add to scores of `dtype` so that only the `allowed` ones count.
pub fn bias(b: &mut Builder, allowed: Value, dtype: DType) -> Value {
    let zero = b.value(0, dtype);
    b.select(allowed, zero, f64::NEG_INFINITY)
}

/// `rows`, with zeros where `bias` masks a whole row and softmax gave NaN.
pub fn zero_masked_rows(b: &mut Builder, rows: Value, bias: Value) -> Value {
    let peak = b.reduce(ReduceKind::Max, bias, Over::Axes(&[-1]), true);
    let is_masked = b.equal(peak, f64::NEG_INFINITY);
    b.select(is_masked, 0, rows)
}

/// Rotates pairs among the first features of `x`: as many pairs as `cos` and `sin` have features.
///
/// A pair is two neighbours if `interleaved`, and else one from each half.
pub fn rotate(b: &mut Builder, x: Value, cos: Value, sin: Value, interleaved: bool) -> Value {
    let pairs = b.extent(cos, -1);
    let (rotated, features) = (b.mul(pairs, 2), b.extent(x, -1));
    let [real, imaginary] = if interleaved {
        [0, 1].map(|start| b.strided_slice(x, -1, start.into(), rotated.into(), 2))
    } else {
        [b.slice(x, -1, 0, pairs), b.slice(x, -1, pairs, rotated)]
    };
    let (real_cos, imaginary_sin) = (b.mul(real, cos), b.mul(imaginary, sin));
    let (real_sin, imaginary_cos) = (b.mul(real, sin), b.mul(imaginary, cos));
    let mut parts = vec![b.sub(real_cos, imaginary_sin), b.add(real_sin, imaginary_cos)];
    if interleaved {
        let paired = b.stack(&parts, -1);
        parts = vec![b.merge_axes(paired, -2, 2)];
    }
    if !b.provably_equal(rotated, features) {
        parts.push(b.slice(x, -1, rotated, END));
    }
    b.concat(&parts, -1)
}
