//! Layers that combine several tensors.

use rt_dialects::graph::BinaryKind;
use rt_ir::Value;

use super::normalize::unit_length;
use super::operands::in_one_type;
use super::{Kind, layer, multi};
use crate::builder::{Builder, Operand, extents};
use crate::keras::call::{Argument, Call, Masked, literal};
use crate::keras::promotion::float_type;
use crate::refusal::{Result, invalid, unsupported};

pub const KINDS: &[Kind] = &[
    multi("Add", |b, call| Ok(vec![combine(b, call, BinaryKind::Add)?])),
    multi("Average", |b, call| {
        let total = combine(b, call, BinaryKind::Add)?;
        let count = inputs(b, call)?.len() as i64;
        let sum = b.cast(total.value, float_type(b.dtype(total.value)));
        Ok(vec![Masked { value: b.div(sum, count), ..total }])
    }),
    multi("Concatenate", concatenate).with("axis"),
    layer("CustomScaleLayer", |b, call| {
        let [first, second] = pair(b, call)?;
        let scaled = b.mul(second, call.config.require::<f64>("scale")?);
        Ok(b.add(first, scaled))
    })
    .with("scale"),
    layer("Dot", dot).with("axes normalize"),
    multi("Maximum", |b, call| Ok(vec![combine(b, call, BinaryKind::Max)?])),
    multi("Minimum", |b, call| Ok(vec![combine(b, call, BinaryKind::Min)?])),
    multi("Multiply", |b, call| Ok(vec![combine(b, call, BinaryKind::Mul)?])),
    multi("Subtract", |b, call| Ok(vec![combine(b, call, BinaryKind::Sub)?])),
];

/// The inputs, of which there is at least one. Constants may be among them.
fn inputs(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let like = call.masked()?.value;
    let Some(Argument::List(items)) = call.argument(0, "inputs") else { return Ok(call.inputs()) };
    let mut inputs = Vec::new();
    for item in items {
        match item {
            Argument::Constant(json) => inputs.push(literal(b, json, b.dtype(like))?.into()),
            _ => inputs.extend(item.tensors()),
        }
    }
    Ok(inputs)
}

fn pair(b: &mut Builder, call: &Call) -> Result<[Value; 2]> {
    match inputs(b, call)?[..] {
        [first, second] => Ok([first.value, second.value]),
        _ => Err(invalid("it must have two inputs")),
    }
}

/// An input of lower rank gets new axes after its batch.
fn combine(b: &mut Builder, call: &Call, kind: BinaryKind) -> Result<Masked> {
    let inputs = inputs(b, call)?;
    let ranks: Vec<i64> = inputs.iter().map(|x| b.rank(x.value)).collect::<Result<_>>()?;
    let highest = ranks.iter().copied().max().unwrap_or(0);
    let mut aligned = Vec::new();
    for (x, rank) in inputs.iter().zip(ranks) {
        let missing = if rank == 0 { 0 } else { highest - rank };
        aligned.push(b.unsqueeze(x.value, &Vec::from_iter(1..=missing)));
    }
    let aligned = in_one_type(b, &aligned);
    let mask = merged_mask(b, call, &inputs);
    let skips_masked = call.version() >= (3, 5)
        && matches!(kind, BinaryKind::Mul | BinaryKind::Max | BinaryKind::Min);
    if !skips_masked || inputs.iter().all(|x| x.mask.is_none()) {
        let value = aligned[1..].iter().fold(aligned[0], |all, &x| b.binary(kind, all, x));
        return Ok(Masked { value, mask });
    }
    if inputs
        .iter()
        .zip(&aligned)
        .any(|(x, &aligned)| x.mask.is_some() && b.known_rank(x.value) != b.known_rank(aligned))
    {
        return Err(unsupported("a masked input has a lower rank than another"));
    }
    let mut steps = aligned
        .into_iter()
        .zip(&inputs)
        .map(|(value, x)| Masked { value, mask: x.mask })
        .collect::<Vec<_>>();
    for step in &mut steps {
        step.mask = step.mask.map(|mask| b.trailing_ones(mask, 1));
    }
    let value = if kind == BinaryKind::Mul {
        masked_product(b, &steps, mask)
    } else {
        masked_extreme(b, kind, &steps)
    };
    Ok(Masked { value, mask })
}

/// The product of the inputs that are not masked. It is 0 where the `merged` mask hides all.
fn masked_product(b: &mut Builder, inputs: &[Masked], merged: Option<Value>) -> Value {
    let factors = Vec::from_iter(
        inputs.iter().map(|x| x.mask.map_or(x.value, |mask| b.select(mask, x.value, 1))),
    );
    let product = factors[1..].iter().fold(factors[0], |all, &x| b.mul(all, x));
    let Some(merged) = merged else { return product };
    let is_shown = b.trailing_ones(merged, 1);
    b.select(is_shown, product, 0)
}

/// The least or the greatest of the inputs, of which a masked one gives way to the others.
fn masked_extreme(b: &mut Builder, kind: BinaryKind, inputs: &[Masked]) -> Value {
    let mut all = inputs[0];
    for next in &inputs[1..] {
        let x = next.mask.map_or(next.value, |mask| b.select(mask, next.value, all.value));
        let so_far = all.mask.map_or(all.value, |mask| b.select(mask, all.value, x));
        let mask = all.mask.zip(next.mask).map(|(first, second)| b.or(first, second));
        all = Masked { value: b.binary(kind, so_far, x), mask };
    }
    all.value
}

/// Keras 2 masks a step that any input masks, and Keras 3 one that all do.
fn merged_mask(b: &mut Builder, call: &Call, inputs: &[Masked]) -> Option<Value> {
    let masks = inputs.iter().map(|x| x.mask);
    if call.is_keras_3() {
        masks.collect::<Option<Vec<_>>>()?.into_iter().reduce(|all, mask| b.or(all, mask))
    } else {
        masks.flatten().reduce(|all, mask| b.and(all, mask))
    }
}

fn concatenate(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let (inputs, axis) = (inputs(b, call)?, call.config.get_or("axis", -1)?);
    let parts = in_one_type(b, &Vec::from_iter(inputs.iter().map(|x| x.value)));
    let value = b.concat(&parts, axis);
    if inputs.iter().all(|x| x.mask.is_none()) {
        return Ok(vec![value.into()]);
    }
    let axis = b.axis(value, axis)?;
    if axis == b.rank(value)? - 1 {
        return Ok(vec![Masked { value, mask: merged_mask(b, call, &inputs) }]);
    }
    let own_or_full = |x: &Masked| {
        x.mask.unwrap_or_else(|| {
            let (kept, steps) = (b.value(1, rt_runtime::DType::Bool), b.shape_part(x.value, 0, -1));
            b.broadcast(kept, extents![steps])
        })
    };
    let masks = Vec::from_iter(inputs.iter().map(own_or_full));
    Ok(vec![Masked { value, mask: Some(b.concat(&masks, axis)) }])
}

/// A product for each item of the batch, with the first input's other axes and then the second's.
fn dot(b: &mut Builder, call: &Call) -> Result<Value> {
    let axes = match call.config.require::<Vec<i64>>("axes")?[..] {
        [both] => [both; 2],
        [first, second] => [first, second],
        _ => return Err(invalid("it must have one axis for each input")),
    };
    let (mut matrices, mut shape, mut free_axes) = (Vec::new(), Vec::new(), 0);
    for (mut x, axis) in pair(b, call)?.into_iter().zip(axes) {
        if call.config.flag("normalize")? {
            x = unit_length(b, x, &[axis], if call.is_keras_3() { 1e-14 } else { 1e-12 });
        }
        let x = b.move_axis(x, axis, -1)?;
        let (batch, rows, length) = (b.extent(x, 0), b.volume(x, 1, -1), b.extent(x, -1));
        matrices.push(b.reshape(x, extents![batch, rows, length]));
        shape.push(b.shape_part(x, i64::from(!shape.is_empty()), -1).into());
        free_axes += b.rank(x)? - 2;
    }
    let columns = b.transpose(matrices[1], &[0, 2, 1]);
    let product = b.matmul(matrices[0], columns);
    if free_axes == 0 {
        shape.push(Operand::Int(1));
    }
    Ok(b.reshape(product, &shape))
}
