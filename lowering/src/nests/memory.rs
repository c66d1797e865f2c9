//! Giving a nest more outputs, without copying its body. Its schedules stay as they are.

use rt_dialects::tloop::{Nest, ReadBack, Write};
use rt_ir::{Builder, Expr, Module, Op, Place, Type, Value};

use super::{Loop, NestView, Output};

/// A nest that has taken the place of one with fewer outputs.
pub struct Extended {
    pub op: Op,
    /// What the body calls each new output.
    pub outputs: Vec<Value>,
    /// The result behind each.
    pub results: Vec<Value>,
}

/// Gives the nest `view` the `added` outputs. The values of its body are replaced by equal ones
/// only where they are the indices of its own loops, or its outputs.
pub fn add_outputs(module: &mut Module, view: &NestView, added: &[Output]) -> Extended {
    let nest = module.view::<Nest>(view.op).expect("it is a nest");
    let all = [&view.outputs(module), added].concat();
    // Those with an initial tensor must come first.
    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by_key(|&position| all[position].init.is_none());
    let types: Vec<Type> = order.iter().map(|&position| all[position].ty).collect();
    let inits = order.iter().filter_map(|&position| all[position].init).collect();

    let index_types = vec![Type::index(); view.loops.len()];
    let (body, block) = module.create_body(&[&index_types[..], &types].concat());
    let op = Builder::before(module, view.op).build_typed(Nest { inits, body, ..nest }, &types);
    module.set_attributes(op, module.attributes(view.op));
    let arguments = module.arguments(block).to_vec();
    let (indices, sorted_outputs) = arguments.split_at(view.loops.len());
    let sorted_results: Vec<Value> = module.results(op).collect();
    let place_of = |position| order.iter().position(|&it| it == position).expect("all are sorted");
    let mut outputs: Vec<Value> = (0..all.len()).map(|it| sorted_outputs[place_of(it)]).collect();
    let mut results: Vec<Value> = (0..all.len()).map(|it| sorted_results[place_of(it)]).collect();
    let old_count = view.output_arguments.len();
    let extended = Extended {
        op,
        outputs: outputs.split_off(old_count),
        results: results.split_off(old_count),
    };

    let old_arguments = module.arguments(view.block).to_vec();
    for (old, &new) in old_arguments.into_iter().zip(indices.iter().chain(&outputs)) {
        module.set_value_name(new, module.value_name(old));
        module.replace_uses(old, new);
    }
    for inner in module.ops(view.block).collect::<Vec<_>>() {
        module.insert(inner, Place::End(block));
    }
    module.replace(view.op, &results);
    extended
}

/// Turns each scratch of the nest `view` into an output that has a part for each point.
pub fn scratch_to_outputs(module: &mut Module, view: &NestView) {
    let for_all_points = |&scratch: &Value| {
        let ty = module.ty(scratch);
        let shape = [&view.extents(), ty.shape().unwrap_or_default()].concat();
        Output::from(Type::tensor(shape, ty.element()))
    };
    let added: Vec<Output> = view.scratch.iter().map(for_all_points).collect();
    let extended = add_outputs(module, view, &added);

    let view = NestView::of(module, extended.op).expect("it is a nest");
    let point: Vec<Expr> = view.loops.iter().map(Loop::index).collect();
    for (&scratch, &output) in view.scratch.iter().zip(&extended.outputs) {
        for access in view.accesses().filter(|access| access.tensor == scratch) {
            let indices = [&point[..], &access.indices].concat();
            let types: Vec<Type> = module.results(access.op).map(|it| module.ty(it)).collect();
            let mut builder = Builder::before(module, access.op);
            let new = match builder.module.view::<Write>(access.op) {
                Some(write) => builder.build_typed(Write::new(write.value, output, &indices), &[]),
                None => builder.build_typed(ReadBack::new(output, &indices), &types),
            };
            module.replace(access.op, &module.results(new).collect::<Vec<_>>());
        }
        module.erase(module.defining_op(scratch).expect("an op makes it"));
    }
}
