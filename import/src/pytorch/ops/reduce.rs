//! Reductions, scans and sorts.

use rt_dialects::graph::{ArgKind, BinaryKind, CompareKind, CumulativeKind, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, elementwise, multi, op};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::indexing::Rows;
use crate::compose::normalize::{Moments, finite_peak};
use crate::pytorch::node::Node;
use crate::refusal::{Result, unsupported};

/// The highest order of `diff`, each of which is built as its own ops.
const MAX_DIFFERENCES: i64 = 64;

pub const OPERATORS: &[Operator] = &[
    op("all amin", |b, n| reduce(b, n, ReduceKind::Min)),
    op("any amax", |b, n| reduce(b, n, ReduceKind::Max)),
    op("argmax", |b, n| position(b, n, ArgKind::Max)),
    op("argmin", |b, n| position(b, n, ArgKind::Min)),
    op("argsort", |b, n| Ok(sort(b, n)?[1])),
    op("count_nonzero", |b, n| Ok(norm(b, n.x()?, 0.0, Over::Axes(&axes(b, n)?), false))),
    op("cumprod", |b, n| scan(b, n, CumulativeKind::Prod)),
    op("cumsum", |b, n| scan(b, n, CumulativeKind::Sum)),
    op("diff", differences),
    op("linalg_vector_norm norm", |b, n| {
        let (x, order) = (n.converted(b, 0)?, n.float("ord", n.float("p", 2.0)?)?);
        Ok(norm(b, x, order, Over::Axes(&axes(b, n)?), n.flag("keepdim", false)?))
    }),
    op("logcumsumexp", |b, n| scan(b, n, CumulativeKind::LogSumExp)),
    op("logsumexp", log_sum_exp),
    multi("max", |b, n| extreme(b, n, ArgKind::Max)),
    op("mean", |b, n| reduce(b, n, ReduceKind::Mean)),
    multi("min", |b, n| extreme(b, n, ArgKind::Min)),
    op("prod", |b, n| reduce(b, n, ReduceKind::Prod)),
    multi("sort", sort),
    multi("std std_mean", |b, n| {
        variance(b, n).map(|[spread, mean]| vec![b.unary(UnaryKind::Sqrt, spread), mean])
    }),
    op("sum", |b, n| reduce(b, n, ReduceKind::Sum)),
    multi("topk", |b, n| {
        let (x, axis, count) = (n.x()?, n.int("dim", -1)?, b.value(n.required("k")?, DType::I64));
        let positions = b.top_k(x, count, axis, n.flag("largest", true)?);
        Ok(vec![Rows::by_element(b, x, positions, axis)?.gather(b), positions])
    }),
    multi("var var_mean", |b, n| variance(b, n).map(Vec::from)),
];

/// The node's `dim`, or all the axes if that lists none.
fn axes(b: &Builder, n: &Node) -> Result<Vec<i64>> {
    let (listed, rank) = ([n.ints("dim")?, n.ints("dims")?].concat(), b.rank(n.x()?)?);
    Ok(if listed.is_empty() || rank == 0 { Vec::from_iter(0..rank) } else { listed })
}

fn reduce(b: &mut Builder, n: &Node, kind: ReduceKind) -> Result<Value> {
    let x = n.converted(b, 0)?;
    Ok(b.reduce(kind, x, Over::Axes(&axes(b, n)?), n.flag("keepdim", false)?))
}

fn scan(b: &mut Builder, n: &Node, kind: CumulativeKind) -> Result<Value> {
    let x = n.converted(b, 0)?;
    Ok(if b.rank(x)? == 0 { x } else { b.cumulative(kind, x, n.int("dim", 0)?) })
}

pub fn norm(b: &mut Builder, x: Value, order: f64, over: Over, keep: bool) -> Value {
    if order == 0.0 {
        let is_counted = b.compare(CompareKind::Ne, x, 0);
        let ones = b.cast(is_counted, DType::I64);
        return b.sum(ones, over, keep);
    }
    if order == 2.0 {
        let squares = b.mul(x, x);
        let total = b.sum(squares, over, keep);
        return b.unary(UnaryKind::Sqrt, total);
    }
    let magnitude = b.unary(UnaryKind::Abs, x);
    if order.is_infinite() {
        return b.reduce(
            if order > 0.0 { ReduceKind::Max } else { ReduceKind::Min },
            magnitude,
            over,
            keep,
        );
    }
    let powers = b.pow(magnitude, order);
    let total = b.sum(powers, over, keep);
    b.pow(total, 1.0 / order)
}

fn log_sum_exp(b: &mut Builder, n: &Node) -> Result<Value> {
    let (x, axes) = (n.converted(b, 0)?, axes(b, n)?);
    let peak = finite_peak(b, x, Over::Axes(&axes));
    let shifted = b.sub(x, peak);
    let powers = b.unary(UnaryKind::Exp, shifted);
    let total = b.sum(powers, Over::Axes(&axes), true);
    let logarithm = b.unary(UnaryKind::Log, total);
    let result = b.add(logarithm, peak);
    Ok(if n.flag("keepdim", false)? { result } else { b.squeeze(result, &axes) })
}

/// The variance and the mean.
fn variance(b: &mut Builder, n: &Node) -> Result<[Value; 2]> {
    let (x, axes) = (n.x()?, axes(b, n)?);
    let correction = n.float("correction", n.float("unbiased", 1.0)?)?;
    let moments = Moments::of(b, x, Over::Axes(&axes));
    let mut spread = moments.variance;
    if correction != 0.0 {
        let mut count = b.value(1, DType::I64);
        for &axis in &axes {
            let extent = b.extent(x, axis);
            count = b.mul(count, extent);
        }
        let count = b.cast(count, DType::F64);
        let freedom = b.sub(count, correction);
        let freedom = b.max(freedom, 0);
        let factor = b.div(count, freedom);
        let factor = b.cast_like(factor, spread);
        spread = b.mul(spread, factor);
    }
    let dropped = if n.flag("keepdim", false)? { &[][..] } else { &axes };
    Ok([spread, moments.mean].map(|column| b.squeeze(column, dropped)))
}

/// Where the first least or greatest element is. In PyTorch a NaN beats any number.
pub fn first_extreme(b: &mut Builder, kind: ArgKind, x: Value, axis: i64, keep: bool) -> Value {
    let x = if b.dtype(x) == DType::Bool { b.cast(x, DType::U8) } else { x };
    let position = b.arg_reduce(kind, x, axis, keep, false);
    if !b.dtype(x).is_float() {
        return position;
    }
    let is_nan = b.unary(UnaryKind::IsNan, x);
    let (has_nan, flags) =
        (b.reduce(ReduceKind::Max, is_nan, Over::Axes(&[axis]), keep), b.cast(is_nan, DType::I32));
    let first_nan = b.arg_reduce(ArgKind::Max, flags, axis, keep, false);
    b.select(has_nan, first_nan, position)
}

fn position(b: &mut Builder, n: &Node, kind: ArgKind) -> Result<Value> {
    let (x, keep) = (n.x()?, n.flag("keepdim", false)?);
    if n.has("dim") && b.rank(x)? > 0 {
        return Ok(first_extreme(b, kind, x, n.int("dim", 0)?, keep));
    }
    let flat = b.reshape(x, extents![-1]);
    let position = first_extreme(b, kind, flat, 0, false);
    Ok(b.trailing_ones(position, if keep { b.rank(x)? } else { 0 }))
}

fn extreme(b: &mut Builder, n: &Node, kind: ArgKind) -> Result<Vec<Value>> {
    let (pairwise, overall) = match kind {
        ArgKind::Min => (BinaryKind::Min, ReduceKind::Min),
        _ => (BinaryKind::Max, ReduceKind::Max),
    };
    if n.has("other") {
        return Ok(vec![elementwise::binary(b, n, pairwise)?]);
    }
    Ok(vec![reduce(b, n, overall)?, position(b, n, kind)?])
}

fn sort(b: &mut Builder, n: &Node) -> Result<Vec<Value>> {
    let (x, axis) = (n.x()?, n.int("dim", -1)?);
    let keys = if b.dtype(x) == DType::Bool { b.cast(x, DType::U8) } else { x };
    let order = b.arg_sort(keys, axis, n.flag("descending", false)?);
    Ok(vec![Rows::by_element(b, x, order, axis)?.gather(b), order])
}

fn differences(b: &mut Builder, n: &Node) -> Result<Value> {
    let parts = [n.optional("prepend"), Some(n.x()?), n.optional("append")];
    let parts: Vec<Value> =
        parts.into_iter().flatten().map(|part| b.cast(part, n.dtype())).collect();
    let (axis, kind) = (
        n.int("dim", -1)?,
        if n.dtype() == DType::Bool { BinaryKind::Xor } else { BinaryKind::Sub },
    );
    let mut x = b.concat(&parts, axis);
    let order = n.int("n", 1)?;
    if order > MAX_DIFFERENCES {
        return Err(unsupported(format!("it takes over {MAX_DIFFERENCES} differences")));
    }
    for _ in 0..order {
        let (later, earlier) = (b.slice(x, axis, 1, END), b.slice(x, axis, 0, -1));
        x = b.binary(kind, later, earlier);
    }
    Ok(x)
}
