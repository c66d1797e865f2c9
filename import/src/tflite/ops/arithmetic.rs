//! Sums, differences and products, which on codes are done in fixed point.

use rt_dialects::graph::BinaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::Builder;
use crate::node::Inputs;
use crate::refusal::Result;
use crate::tflite::fixed_point;
use crate::tflite::node::Node;
use crate::tflite::quantized::Fused;

const SUM_OPTIONS: &str = "fused_activation_function pot_scale_int16";

pub const OPERATORS: &[Operator] = &[
    op("ADD", |b, node| sum(b, node, BinaryKind::Add)).with(SUM_OPTIONS).exact(),
    op("SUB", |b, node| sum(b, node, BinaryKind::Sub)).with(SUM_OPTIONS).exact(),
    op("MUL", mul).with("fused_activation_function").exact(),
    op("SQUARED_DIFFERENCE", squared_difference).exact(),
];

fn sum(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Value> {
    let (fused, output) = (Fused::of(node)?, node.output());
    if !node.has_codes() {
        let y = b.binary(kind, node.input(0)?, node.input(1)?);
        return Ok(fused.apply(b, y));
    }
    let is_wide = output.dtype == DType::I16;
    let scales = [node.argument(0)?.scale()?, node.argument(1)?.scale()?, output.scale()?];
    let are_powers_of_two = scales.iter().all(|scale| scale.log2().fract() == 0.0);
    if is_wide && are_powers_of_two && node.option::<u8>("pot_scale_int16")? != Some(0) {
        let [lhs, rhs] = [0, 1].map(|index| {
            let x = node.argument(index)?.reals(b)?;
            output.encode(b, x).map(|codes| b.cast(codes, DType::I32))
        });
        let codes = b.binary(kind, lhs?, rhs?);
        return output.saturate(b, codes, fused);
    }
    let ([lhs, rhs], step) = on_one_scale(b, node, if is_wide { 15 } else { 20 })?;
    let y = b.binary(kind, lhs, rhs);
    output.rescale(b, y, &[step / f64::from(output.scale()?)], fused)
}

fn mul(b: &mut Builder, node: &Node) -> Result<Value> {
    let (lhs, rhs, fused) = (node.argument(0)?, node.argument(1)?, Fused::of(node)?);
    if !node.has_codes() {
        let y = b.mul(lhs.value, rhs.value);
        return Ok(fused.apply(b, y));
    }
    let factor = lhs.scale()? * rhs.scale()? / node.output().scale()?;
    let (lhs, rhs) = (lhs.centered(b, DType::I32)?, rhs.centered(b, DType::I32)?);
    let y = b.mul(lhs, rhs);
    node.output().rescale(b, y, &[factor.into()], fused)
}

fn squared_difference(b: &mut Builder, node: &Node) -> Result<Value> {
    let square = |b: &mut Builder, [lhs, rhs]: [Value; 2]| {
        let difference = b.sub(lhs, rhs);
        b.mul(difference, difference)
    };
    if !node.has_codes() {
        return Ok(square(b, node.first()?));
    }
    let output = node.output();
    let (operands, step) = on_one_scale(b, node, if output.dtype == DType::I16 { 0 } else { 7 })?;
    let y = square(b, operands);
    output.rescale(b, y, &[step * step / f64::from(output.scale()?)], Fused::NONE)
}

/// Both inputs as i32 multiples of one step, which has `extra_bits` of precision; and that step.
fn on_one_scale(b: &mut Builder, node: &Node, extra_bits: i64) -> Result<([Value; 2], f64)> {
    let inputs = [node.argument(0)?, node.argument(1)?];
    let shared = 2.0 * f64::from(inputs[0].scale()?.max(inputs[1].scale()?));
    let boost = f64::from(1 << extra_bits);
    let [lhs, rhs] = inputs.map(|input| {
        let centered = input.centered(b, DType::I32)?;
        let boosted = b.affine(centered, boost, 0.0);
        fixed_point::scale(b, boosted, &[f64::from(input.scale()?) / shared])
    });
    Ok(([lhs?, rhs?], shared / boost))
}
