//! Combining the rows that have the same segment number.

use rt_dialects::graph::{ReduceKind, ScatterKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::indexing::Rows;
use crate::builder::{Builder, END, Operand, Over, extents};
use crate::refusal::{Result, unsupported};

/// One more than the greatest of `segments`.
pub fn count(b: &mut Builder, segments: Value) -> Value {
    let last = b.reduce(ReduceKind::Max, segments, Over::ALL, false);
    let last = b.max(last, -1);
    let count = b.add(last, 1);
    b.resolve(count)
}

/// A row for each of `count` segments. One without rows has the identity of `kind` among the finite
/// numbers, and a row whose number is negative is dropped.
pub fn combine(
    b: &mut Builder,
    kind: ScatterKind,
    x: Value,
    segments: Value,
    count: Value,
) -> Result<Value> {
    let (least, greatest): (Operand, Operand) = match b.dtype(x) {
        DType::F32 => (f64::from(f32::MIN).into(), f64::from(f32::MAX).into()),
        DType::F64 => (f64::MIN.into(), f64::MAX.into()),
        DType::I32 => (i64::from(i32::MIN).into(), i64::from(i32::MAX).into()),
        DType::I64 => (i64::MIN.into(), i64::MAX.into()),
        _ if matches!(kind, ScatterKind::Add | ScatterKind::Mul) => (0.into(), 0.into()),
        other => return Err(unsupported(format!("it works on {other}"))),
    };
    let identity = match kind {
        ScatterKind::Mul => 1.into(),
        ScatterKind::Min => greatest,
        ScatterKind::Max => least,
        _ => 0.into(),
    };
    // What is dropped goes to a spare first row.
    let (count, row) = (b.only_element(count), b.shape_part(x, b.rank(segments)?, END));
    let (rows, identity, shifted) =
        (b.add(count, 1), b.value(identity, b.dtype(x)), b.add(segments, 1));
    let (table, indices) = (b.broadcast(identity, extents![rows, row]), b.max(shifted, 0));
    let combined = Rows { table, indices }.scatter(b, kind, x);
    Ok(b.slice(combined, 0, 1, END))
}
