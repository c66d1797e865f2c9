//! Combining rows by their segment numbers.

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;

use super::{Operator, op};
use crate::builder::Builder;
use crate::compose::segments::{combine, count};
use crate::graphdef::node::Node;
use crate::node::Inputs;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("SegmentMax", 2, |b, node| sorted(b, node, Some(ScatterKind::Max))),
    op("SegmentMean", 2, |b, node| sorted(b, node, None)),
    op("SegmentMin", 2, |b, node| sorted(b, node, Some(ScatterKind::Min))),
    op("SegmentProd", 2, |b, node| sorted(b, node, Some(ScatterKind::Mul))),
    op("SegmentSum", 2, |b, node| sorted(b, node, Some(ScatterKind::Add))),
    op("UnsortedSegmentMax", 3, |b, node| unsorted(b, node, ScatterKind::Max)),
    op("UnsortedSegmentMin", 3, |b, node| unsorted(b, node, ScatterKind::Min)),
    op("UnsortedSegmentProd", 3, |b, node| unsorted(b, node, ScatterKind::Mul)),
    op("UnsortedSegmentSum", 3, |b, node| unsorted(b, node, ScatterKind::Add)),
];

fn unsorted(b: &mut Builder, node: &Node, kind: ScatterKind) -> Result<Value> {
    let (segments, count) = (node.sizes(b, 1)?, node.sizes(b, 2)?);
    combine(b, kind, node.input(0)?, segments, count)
}

/// Without a `kind`, the mean. A segment without rows gives 0, or 1 for a product.
fn sorted(b: &mut Builder, node: &Node, kind: Option<ScatterKind>) -> Result<Value> {
    let (x, segments) = (node.input(0)?, node.sizes(b, 1)?);
    let segments = b.not_negative(segments, "segments");
    let (count, one) = (count(b, segments), b.value(1, b.dtype(x)));
    let combined = combine(b, kind.unwrap_or(ScatterKind::Add), x, segments, count)?;
    if matches!(kind, Some(ScatterKind::Add | ScatterKind::Mul)) {
        return Ok(combined);
    }
    let ones = b.broadcast_like(one, segments);
    let sizes = combine(b, ScatterKind::Add, ones, segments, count)?;
    let sizes = b.along(sizes, 0, combined)?;
    let (is_empty, divisors) = (b.equal(sizes, 0), b.max(sizes, 1));
    Ok(if kind.is_none() { b.div(combined, divisors) } else { b.select(is_empty, 0, combined) })
}
