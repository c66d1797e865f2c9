//! Keeping a structured op as a `linalg.generic` that depends on nothing but its operands.

use rt_dialects::arith;
use rt_import::Builder;
use rt_ir::{AffineMap, Attribute, AttributeKind, Mapping, Type, Value};

use super::Loops;
use crate::linalg::{Generic, Structure, Yield};
use crate::to_graph::lazy::Lazy;
use crate::to_graph::scope::{Result, element_of};

/// Marks a `linalg.generic` that is part of a graph, and needs no conversion.
pub const NEST: &str = "rt.nest";

pub(super) fn build(b: &mut Builder, loops: &Loops) -> Result<Vec<Lazy>> {
    let (node, structure) = (loops.node, loops.structure);
    let source = node.source();
    let block = structure.block(source);

    // The body's constants move into it, and the other scalars that it captures become inputs.
    let mut captured = source.captured_values(&Vec::from_iter(source.ops(block)));
    captured.retain(|&value| source.defining_block(value) != Some(block));
    let (constants, scalars): (Vec<Value>, Vec<Value>) = captured
        .into_iter()
        .partition(|&value| source.producer::<arith::Constant>(value).is_some());
    let mut operands = Vec::new();
    for &scalar in &scalars {
        operands.push(node.raw(scalar)?);
    }
    operands.extend(loops.operands.iter().map(|operand| operand.dense(b)));
    let originals = [&scalars, source.arguments(block)].concat();
    let mut types = Vec::new();
    for &original in &originals {
        types.push(Type::from(element_of(source.ty(original))?));
    }

    let mut outer = b.raw();
    let (body, new_block) = outer.module.create_body(&types);
    let mut inner = outer.inside(new_block);
    let mut mapping = Mapping::default();
    for (position, &original) in originals.iter().enumerate() {
        let argument = inner.module.arguments(new_block)[position];
        mapping.insert(original, converted(&mut inner, argument, source.ty(original)));
    }
    let constants = constants.iter().filter_map(|&value| source.defining_op(value));
    for op in constants.chain(source.ops(block)).filter(|&op| !source.is::<Yield>(op)) {
        let copy = inner.module.clone_op(op, &mut mapping);
        inner.module.insert(copy, inner.place);
    }
    let first_output = operands.len() - structure.outputs.len();
    let yielded = structure.yielded(source).iter().zip(&types[first_output..]);
    let values =
        yielded.map(|(&value, &ty)| converted(&mut inner, mapping.get(value), ty)).collect();
    inner.build_typed(Yield { values }, &[]);

    let mut maps = vec![AffineMap::selecting(structure.loop_count() as u32, []); scalars.len()];
    maps.extend(structure.maps.iter().cloned());
    let outputs = operands.split_off(first_output);
    let result_types: Vec<Type> = outputs.iter().map(|&output| outer.module.ty(output)).collect();
    let generic = Generic::from(Structure { inputs: operands, outputs, maps, body });
    let op = outer.build_typed(generic, &result_types);
    outer.module.set_attribute(op, NEST, Attribute::new(AttributeKind::Unit));
    let initial = &loops.operands[structure.inputs.len()..];
    Ok(outer
        .module
        .results(op)
        .zip(initial)
        .map(|(result, initial)| initial.with(result))
        .collect())
}

/// Tensors hold an `index` as an `i64`.
fn converted(builder: &mut rt_ir::Builder, scalar: Value, to: Type) -> Value {
    let from = builder.module.ty(scalar);
    if from != to && [from, to].contains(&Type::index()) {
        return builder.value_typed(arith::IndexCast::new(scalar), to);
    }
    scalar
}
