//! The edits that remove ops, and parts of ops.

use rt_dialects::{arith, graph, tloop};
use rt_ir::infer::{Shapes, infer_afresh};
use rt_ir::{
    Attribute, AttributeKind, Builder, Module, Name, Op, Place, Result, Traits, TypeKind, Value,
};
use rt_lowering::Stage;
use rt_runtime::{Blob, Tensor};

use super::function::{Entry, drop_unused_constants};
use super::search::Search;
use rt_compiler::semantics::Sample;

pub fn shrink(search: &mut Search, sample: &Sample) -> Result<()> {
    search.in_chunks("functions", symbols, erase)?;
    for entry in Entry::all(&search.best) {
        let computations = |module: &Module| computations(module, entry);
        let results = |module: &Module| Vec::from_iter(0..module.operands(entry.exit).len());
        search.in_chunks("ops", computations, |module, ops| {
            let shapes = known_shapes(module, ops);
            let known = |value| shapes.iter().find(|it| it.0 == value).map(|it| it.1.clone());
            cut(module, entry, ops, &known, true)
        })?;
        // A fault may need the very data that it had, or the test the very inputs.
        let is_main = search.best.symbol("main") == Some(entry.op);
        let has_chain = computations(&search.best).len() > 1;
        if is_main
            && has_chain
            && let Ok((_, run)) = sample.run(&search.best)
        {
            let fold = |module: &mut Module, ops: &[Op]| {
                cut(module, entry, ops, &|value| run.tensor(value).cloned(), false)
            };
            // If the IR itself is wrong, its constants are too, and would hide the op at fault.
            if !search.would_fail(|module| fold_outputs(module, entry, &run.outputs))? {
                search.in_chunks("ops to constants", computations, fold)?;
            }
        }
        search.in_chunks("results", results, |module, positions| {
            let returned = module.operands(entry.exit).to_vec();
            positions.iter().rev().for_each(|&position| entry.remove_result(module, position));
            drop_unused_constants(module, &returned);
            Some(())
        })?;
    }
    search.in_chunks("functions", symbols, erase)?;
    search.in_chunks("inner ops", inner_ops, bypass)?;
    search.in_chunks("branches", branches, |module, chosen| {
        chosen.iter().try_for_each(|&(op, region)| unwrap(module, op, region))
    })?;
    search.in_chunks("attributes", optional_parts, drop_parts)?;
    search.in_chunks("inputs", unused_arguments, |module, arguments| {
        arguments.iter().for_each(|&(entry, argument)| entry.remove_argument(module, argument));
        Some(())
    })
}

/// Makes `entry` return the constants `outputs`, and compute nothing.
fn fold_outputs(module: &mut Module, entry: Entry, outputs: &[Tensor]) -> Option<()> {
    let (stage, ops) = (Stage::of(module), computations(module, entry));
    for (position, tensor) in outputs.iter().enumerate() {
        let value = *module.operands(entry.exit).get(position)?;
        if module.defining_op(value).is_some() && module.ty(value).is_tensor() {
            replace_by_constant(module, value, tensor, stage);
        }
    }
    for &op in ops.iter().rev() {
        if module.results(op).any(|result| module.is_used(result)) {
            return None;
        }
        module.erase(op);
    }
    module.drop_unused_weights();
    if stage == Stage::Vector {
        return None;
    }
    Some(())
}

/// The functions and globals that no op names.
fn symbols(module: &Module) -> Vec<Op> {
    let mut named = Vec::new();
    for op in module.walk(module.root()) {
        for (_, attribute) in module.properties(op).entries() {
            if let AttributeKind::SymbolRef(name) = attribute.kind() {
                named.push(*name);
            }
        }
    }
    let is_unnamed = |&op: &Op| module.symbol_name(op).is_some_and(|name| !named.contains(&name));
    module.ops(module.body()).filter(is_unnamed).collect()
}

fn erase(module: &mut Module, ops: &[Op]) -> Option<()> {
    ops.iter().for_each(|&op| module.erase(op));
    Some(())
}

fn computations(module: &Module, entry: Entry) -> Vec<Op> {
    let computes = |&op: &Op| op != entry.exit && !module.has_traits(op, Traits::CONSTANT);
    module.ops(entry.block).filter(computes).collect()
}

/// The results of `ops` that inference knows. As arguments, they would leave later shapes unknown.
fn known_shapes(module: &Module, ops: &[Op]) -> Vec<(Value, Tensor)> {
    let shapes = Shapes::of(module);
    let tensor = |value: Value| {
        let (dtype, shape) = module.ty(value).dtype().zip(module.ty(value).static_shape())?;
        let bytes =
            |it: rt_ir::Expr| Some(it.as_constant()?.to_le_bytes()[..dtype.size()].to_vec());
        let data = shapes.ints(value)?.into_iter().map(bytes).collect::<Option<Vec<_>>>()?.concat();
        Some((value, Tensor::new(dtype, shape, Blob::new(data))?))
    };
    ops.iter().flat_map(|&op| module.results(op)).filter_map(tensor).collect()
}

/// Removes `ops` from `entry`. A result that is still needed becomes the constant that `known` gives,
/// or else an argument. What only they used becomes a result, so that it is still computed.
fn cut(
    module: &mut Module,
    entry: Entry,
    ops: &[Op],
    known: &dyn Fn(Value) -> Option<Tensor>,
    may_add_arguments: bool,
) -> Option<()> {
    let (stage, mut freed) = (Stage::of(module), Vec::new());
    for &op in ops.iter().rev() {
        for result in module.results(op) {
            while let Some(at) = module.operands(entry.exit).iter().position(|&it| it == result) {
                entry.remove_result(module, at);
            }
            match known(result) {
                _ if !module.is_used(result) => {}
                Some(tensor) => replace_by_constant(module, result, &tensor, stage),
                None if may_add_arguments && entry.can_pass(module, module.ty(result)) => {
                    entry.take_as_argument(module, result);
                }
                None => return None,
            }
        }
        freed.extend(module.walk(op).into_iter().flat_map(|inner| module.operands(inner)));
        module.erase(op);
    }
    drop_unused_constants(module, &freed);
    for value in freed.into_iter().rev() {
        let is_left = module.defining_op(value).is_some_and(|op| !module.is_erased(op));
        if is_left && !module.is_used(value) && entry.can_pass(module, module.ty(value)) {
            entry.add_result(module, value);
        }
    }
    entry.update(module, |_| {});
    Some(())
}

fn replace_by_constant(module: &mut Module, old: Value, tensor: &Tensor, stage: Stage) {
    let (op, name) = (module.defining_op(old).expect("it is a result"), module.value_name(old));
    let value = module.tensor_attribute(name.map_or("data", Name::as_str), tensor);
    let mut builder = Builder::before(module, op);
    let new = match stage {
        Stage::Graph => builder.value(graph::Constant { value }),
        _ => builder.value(tloop::Constant { value }),
    };
    module.set_value_name(new, name);
    module.replace_uses(old, new);
}

/// Every op that can go without its block losing its end, at any depth.
fn inner_ops(module: &Module) -> Vec<Op> {
    let can_go = |&op: &Op| {
        let is_needed =
            module.has_traits(op, Traits::CONSTANT) && module.is_used(module.result(op));
        !is_needed && !module.kind(op).traits().intersects(Traits::TERMINATOR | Traits::SYMBOL)
    };
    module.walk(module.root()).into_iter().skip(1).filter(can_go).collect()
}

/// Removes `ops`. A result that is still needed becomes an operand of its type, or else zero.
fn bypass(module: &mut Module, ops: &[Op]) -> Option<()> {
    let mut freed = Vec::new();
    for &op in ops.iter().rev() {
        if module.is_erased(op) {
            continue;
        }
        for result in module.results(op).filter(|&it| module.is_used(it)).collect::<Vec<_>>() {
            let operand =
                module.operands(op).iter().find(|&&it| module.ty(it) == module.ty(result));
            let stand_in = operand.copied().or_else(|| zero(module, op, result))?;
            module.replace_uses(result, stand_in);
        }
        freed.extend(module.walk(op).into_iter().flat_map(|inner| module.operands(inner)));
        module.erase(op);
    }
    drop_unused_constants(module, &freed);
    Some(())
}

/// A zero of the type of `like`, just before `op`, if that is a scalar or a vector.
fn zero(module: &mut Module, op: Op, like: Value) -> Option<Value> {
    let ty = module.ty(like);
    let value = match ty.kind() {
        TypeKind::Float(_) => Attribute::float(0.0, ty),
        TypeKind::Integer { .. } | TypeKind::Index => Attribute::integer(0, ty),
        TypeKind::Vector { element, .. } => {
            Attribute::new(AttributeKind::Dense { ty, data: vec![0; element.storage_bytes()?] })
        }
        _ => return None,
    };
    Some(Builder::before(module, op).value_typed(arith::Constant { value }, ty))
}

/// Each op with the position of a region that could stand in its place, as a branch of an `if` can.
fn branches(module: &Module) -> Vec<(Op, usize)> {
    let each = |op: Op| {
        let regions = module.regions(op).iter().enumerate();
        let is_plain =
            |&region| matches!(module.blocks(region), &[it] if module.arguments(it).is_empty());
        regions
            .filter(move |(_, region)| is_plain(*region))
            .map(move |(position, _)| (op, position))
    };
    inner_ops(module).into_iter().flat_map(each).collect()
}

fn unwrap(module: &mut Module, op: Op, region: usize) -> Option<()> {
    let block = module.entry_block(module.regions(op)[region]);
    let exit = module.last_op(block).filter(|&exit| module.has_traits(exit, Traits::TERMINATOR))?;
    let values = module.operands(exit).to_vec();
    if module.is_erased(op) || values.len() != module.results(op).len() {
        return None;
    }
    for inner in module.ops(block).filter(|&inner| inner != exit).collect::<Vec<_>>() {
        module.insert(inner, Place::Before(op));
    }
    module.replace(op, &values);
    Some(())
}

#[derive(Clone, Copy)]
enum Part {
    Attribute(Name),
    LastOperand,
}

/// The attributes and operands without which an op is still well formed.
fn optional_parts(module: &Module) -> Vec<(Op, Part)> {
    let mut scratch = module.clone();
    let mut parts = Vec::new();
    for op in inner_ops(module) {
        let attributes =
            module.properties(op).entries().iter().chain(module.attributes(op).entries());
        let attributes = attributes.map(|&(name, _)| Part::Attribute(name));
        for part in attributes.chain(module.operands(op).last().map(|_| Part::LastOperand)) {
            drop_part(&mut scratch, op, part);
            if scratch.kind(op).info().is_none() || scratch.definition(op).is_some() {
                parts.push((op, part));
            }
            scratch.set_properties(op, module.properties(op));
            scratch.set_operands(op, module.operands(op));
        }
    }
    parts
}

fn drop_part(module: &mut Module, op: Op, part: Part) {
    match part {
        Part::Attribute(name) => {
            module.set_properties(op, module.properties(op).without(&name));
            module.set_attributes(op, module.attributes(op).without(&name));
        }
        Part::LastOperand => {
            let mut operands = module.operands(op).to_vec();
            operands.pop();
            module.set_operands(op, &operands);
        }
    }
}

fn drop_parts(module: &mut Module, parts: &[(Op, Part)]) -> Option<()> {
    let operands: Vec<_> = parts.iter().flat_map(|&(op, _)| module.operands(op)).copied().collect();
    parts.iter().for_each(|&(op, part)| drop_part(module, op, part));
    drop_unused_constants(module, &operands);
    if Stage::of(module) == Stage::Graph {
        Entry::all(module).into_iter().for_each(|entry| infer_afresh(module, entry.op));
    }
    Some(())
}

fn unused_arguments(module: &Module) -> Vec<(Entry, Value)> {
    let each = |entry: Entry| module.arguments(entry.block).iter().map(move |&it| (entry, it));
    Entry::all(module).into_iter().flat_map(each).filter(|&(_, it)| !module.is_used(it)).collect()
}
