//! Rewrites a node of an opset before 7 as the later ones have it.

use rt_runtime::DType;

use super::node::{Node, choose};
use crate::builder::Builder;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

/// From this opset on, operators broadcast as NumPy does.
pub const FIRST_MODERN_OPSET: i64 = 7;

/// Attributes that only advised a runtime, or that restate what the inputs show.
const IGNORED: [&str; 4] = ["broadcast", "consumed_inputs", "is_test", "output_sequence"];

pub fn upgrade(b: &mut Builder, operator: &str, node: &mut Node) -> Result<()> {
    let replaced: &[&str] = match operator {
        "Add" | "And" | "Div" | "Equal" | "Greater" | "Less" | "Mul" | "Or" | "Pow" | "Sub"
        | "Xor" => {
            if let Some(axis) = node.get::<i64>("axis")?
                && node.flag("broadcast")?
            {
                align_second(b, node, axis)?;
            }
            &["axis"]
        }
        "PRelu" if b.rank(node.input(1)?)? == 1 && b.rank(node.input(0)?)? > 2 => {
            align_second(b, node, 1)?;
            &[]
        }
        "Reshape" if node.opset < 5 => {
            node.inputs = vec![node.optional(0), Some(b.ints(&node.ints("shape")?))];
            &["shape"]
        }
        "Tile" if node.opset < 6 => {
            let [x, count, axis] = node.first()?;
            let [count, axis] = [count, axis].map(|number| b.cast(number, DType::I64));
            let axes = b.iota(b.rank(x)?);
            let is_tiled = b.equal(axes, axis);
            node.inputs = vec![Some(x), Some(b.select(is_tiled, count, 1))];
            &[]
        }
        "Upsample" if node.get::<f64>("height_scale")?.is_some() => {
            let scales =
                b.floats(&[1.0, 1.0, node.require("height_scale")?, node.require("width_scale")?]);
            node.inputs = vec![node.optional(0), Some(scales)];
            &["height_scale", "width_scale"]
        }
        "Pad" if node.opset < 2 => {
            return Err(unsupported(
                "it is of opset 1, which does not say in what order its amounts are",
            ));
        }
        _ => &[],
    };
    node.attributes.retain(|(name, _)| !IGNORED.contains(name) && !replaced.contains(name));
    Ok(())
}

/// Lines up the first axis of the second input with `axis` of the first.
fn align_second(b: &mut Builder, node: &mut Node, axis: i64) -> Result<()> {
    let [first, second] = node.first()?;
    let after = b.rank(first)? - b.axis(first, axis)? - b.rank(second)?;
    if after < 0 {
        return Err(invalid(format!(
            "its second input does not fit its first from axis {axis} on"
        )));
    }
    node.inputs[1] = Some(b.trailing_ones(second, after));
    Ok(())
}

/// The type that `Cast` names, before opset 6.
pub fn named_dtype(name: &str) -> Result<DType> {
    let types = [
        ("BOOL", DType::Bool),
        ("DOUBLE", DType::F64),
        ("FLOAT", DType::F32),
        ("FLOAT16", DType::F16),
        ("INT8", DType::I8),
        ("INT16", DType::I16),
        ("INT32", DType::I32),
        ("INT64", DType::I64),
        ("UINT8", DType::U8),
        ("UINT16", DType::U16),
        ("UINT32", DType::U32),
        ("UINT64", DType::U64),
    ];
    choose("to", name, &types)
}
