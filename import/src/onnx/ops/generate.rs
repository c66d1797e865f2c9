//! Operators that make tensors from attributes and shapes.

use rt_dialects::graph::Range;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, extents};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::onnx::tensor;
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("Constant", 0, constant)
        .with("sparse_value value value_float value_floats value_int value_ints value_string value_strings")
        .limits("strings"),
    op("ConstantOfShape", 1, constant_of_shape).with("value"),
    op("EyeLike", 1, eye_like).with("dtype k"),
    op("OneHot", 3, one_hot).with("axis"),
    op("Range", 3, range).with("stash_type"),
    op("Trilu", 2, triangle).with("upper"),
];

fn constant(b: &mut Builder, node: &Node) -> Result<Value> {
    let [(name, _)] = node.attributes[..] else {
        return Err(invalid("it must have exactly one attribute"));
    };
    let files = node.scope.files();
    Ok(match name {
        "value" => b.constant(tensor::dense(node.require(name)?, files)?),
        "sparse_value" => b.constant(tensor::sparse(node.require(name)?, files)?),
        "value_float" => b.value(node.require::<f64>(name)?, DType::F32),
        "value_floats" => b.floats(&node.require::<Vec<f64>>(name)?),
        "value_int" => b.value(node.require::<i64>(name)?, DType::I64),
        "value_ints" => b.ints(&node.ints(name)?),
        _ => return Err(unsupported("it holds strings")),
    })
}

fn constant_of_shape(b: &mut Builder, node: &Node) -> Result<Value> {
    let value = match node.get("value")? {
        Some(value) => b.constant(tensor::dense(value, node.scope.files())?),
        None => b.value(0, DType::F32),
    };
    let (value, shape) = (b.only_element(value), b.resolve(node.input(0)?));
    Ok(b.broadcast(value, extents![shape]))
}

/// For each element of the last two axes, which diagonal it is on: 0 is the main one.
fn diagonals(b: &mut Builder, x: Value) -> Value {
    let (rows, columns) = (b.extent(x, -2), b.extent(x, -1));
    let (rows, columns) = (b.iota(rows), b.iota(columns));
    let rows = b.trailing_ones(rows, 1);
    b.sub(columns, rows)
}

fn eye_like(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let diagonals = diagonals(b, x);
    let is_one = b.equal(diagonals, node.get_or("k", 0)?);
    Ok(b.cast(is_one, node.dtype("dtype")?.unwrap_or(b.dtype(x))))
}

fn triangle(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let edge = match node.optional(1) {
        Some(edge) => b.only_element(edge),
        None => b.value(0, DType::I64),
    };
    let diagonals = diagonals(b, x);
    let is_kept = if node.get_or("upper", true)? {
        b.at_most(edge, diagonals)
    } else {
        b.at_most(diagonals, edge)
    };
    Ok(b.select(is_kept, x, 0))
}

fn one_hot(b: &mut Builder, node: &Node) -> Result<Value> {
    let [indices, depth, values] = node.first()?;
    let (indices, depth) = (b.cast(indices, DType::I64), b.cast(depth, DType::I64));
    let depth = b.only_element(depth);
    let depth = b.resolve(depth);
    let (is_negative, wrapped) = (b.less(indices, 0), b.add(indices, depth));
    let indices = b.select(is_negative, wrapped, indices);

    let axis = node.get_or("axis", -1)?;
    let (indices, classes) = (b.unsqueeze(indices, &[axis]), b.iota(depth));
    let classes = b.along(classes, axis, indices)?;
    let is_hot = b.equal(indices, classes);
    let (off, on) = (b.pick(values, 0, 0), b.pick(values, 0, 1));
    Ok(b.select(is_hot, on, off))
}

fn range(b: &mut Builder, node: &Node) -> Result<Value> {
    let bounds: [Value; 3] = node.first()?;
    let in_f64 = b.dtype(bounds[0]).is_float() && node.dtype("stash_type")? == Some(DType::F64);
    let [start, limit, step] = bounds.map(|bound| {
        let bound = b.only_element(bound);
        let bound = if in_f64 { b.cast(bound, DType::F64) } else { b.widen(bound) };
        b.resolve(bound)
    });
    let range = b.emit(Range { start, limit, step });
    Ok(b.cast_like(range, bounds[0]))
}
