//! Ops that make a tensor from attributes or from a shape.

use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, END, extents};
use crate::compose::indexing;
use crate::compose::range::range;
use crate::graphdef::node::Node;
use crate::graphdef::tensor;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("BroadcastArgs", 2, broadcast_shapes),
    op("Const", 0, |b, node| {
        Ok(b.constant(tensor::read(node.require("value")?, node.scope.model.file)?))
    })
    .with("dtype value")
    .limits("Strings, complex numbers and quantised types"),
    op("Fill", 2, |b, node| {
        let shape = node.sizes(b, 0)?;
        Ok(b.broadcast(node.input(1)?, extents![shape]))
    }),
    op("LinSpace", 3, evenly_spaced),
    op("MatrixBandPart", 3, band).with("Tindex"),
    op("OneHot", 4, one_hot).with("axis"),
    op("OnesLike", 1, |b, node| fill_like(b, node, 1)),
    op("Range", 3, |b, node| Ok(range(b, node.first()?))),
    op("Rank", 1, |b, node| {
        let shape = b.shape(node.input(0)?);
        let rank = b.extent(shape, 0);
        Ok(b.cast(rank, DType::I32))
    }),
    op("Shape", 1, |b, node| shape(b, node, node.input(0)?)).with("out_type"),
    multi("ShapeN", ANY, |b, node| node.inputs.iter().map(|&x| shape(b, node, x)).collect())
        .with("out_type"),
    op("Size", 1, |b, node| {
        let size = b.volume(node.input(0)?, 0, END);
        node.cast(b, size, "out_type", DType::I32)
    })
    .with("out_type"),
    op("ZerosLike", 1, |b, node| fill_like(b, node, 0)),
];

fn shape(b: &mut Builder, node: &Node, x: Value) -> Result<Value> {
    let shape = b.shape(x);
    node.cast(b, shape, "out_type", DType::I32)
}

fn broadcast_shapes(b: &mut Builder, node: &Node) -> Result<Value> {
    let (first, second) = (node.sizes(b, 0)?, node.sizes(b, 1)?);
    let zeros = b.zeros(extents![first], DType::U8);
    let both = b.broadcast(zeros, extents![second]);
    let shape = b.shape(both);
    Ok(b.cast_like(shape, node.input(0)?))
}

fn fill_like(b: &mut Builder, node: &Node, number: i64) -> Result<Value> {
    let x = node.input(0)?;
    let fill = b.value(number, b.dtype(x));
    Ok(b.broadcast_like(fill, x))
}

fn evenly_spaced(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([start, stop], count) = (node.first()?, node.sizes(b, 2)?);
    let (positions, gaps) = (b.iota(count), b.sub(count, 1));
    let gaps = b.max(gaps, 1);
    let is_last = b.equal(positions, gaps);
    let [positions, gaps] = [positions, gaps].map(|x| b.cast_like(x, start));
    let width = b.sub(stop, start);
    let step = b.div(width, gaps);
    let travelled = b.mul(positions, step);
    let points = b.add(start, travelled);
    Ok(b.select(is_last, stop, points))
}

/// A negative number of diagonals keeps that whole triangle.
fn band(b: &mut Builder, node: &Node) -> Result<Value> {
    let mut x = node.input(0)?;
    let (rows, columns) = (b.positions(x, -2)?, b.positions(x, -1)?);
    for (index, distance) in [(1, b.sub(rows, columns)), (2, b.sub(columns, rows))] {
        let diagonals = node.sizes(b, index)?;
        let (keeps_all, is_near) = (b.less(diagonals, 0), b.at_most(distance, diagonals));
        let is_kept = b.or(keeps_all, is_near);
        x = b.select(is_kept, x, 0);
    }
    Ok(x)
}

fn one_hot(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([indices, _, on, off], axis) = (node.first()?, node.get_or("axis", -1)?);
    if axis < -1 {
        return Err(invalid(format!("its axis is {axis}")));
    }
    let depth = node.sizes(b, 1)?;
    indexing::one_hot(b, indices, depth, axis, [on, off])
}
