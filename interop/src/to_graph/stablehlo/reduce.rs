//! Reductions, maps and sorts.

use rt_import::{Builder, END, Iteration, Operand, invalid};
use rt_ir::{Region, Value};
use rt_tensor::DType;

use crate::to_graph::functions::{self, starting_from, total_order};
use crate::to_graph::labelled::Labelled;
use crate::to_graph::lazy::{Extent, Lazy, operands};
use crate::to_graph::ordered::{self, combine_all, combiner, take_along};
use crate::to_graph::rules::{Rules, axes, axis, counted};
use crate::to_graph::scope::{Node, Result, element_of, only_block};
use crate::{chlo, stablehlo as hlo};

pub fn add_rules(rules: &mut Rules) {
    rules.add(reduce);
    rules.add(|b, node, op: hlo::Map| {
        let inputs: Vec<Value> = node.all(&op.inputs)?.iter().map(|input| input.dense(b)).collect();
        node.map(b, op.computation, &inputs)
    });
    rules.add(|b, node, op: hlo::Sort| {
        let inputs: Vec<Value> = node.all(&op.inputs)?.iter().map(|input| input.dense(b)).collect();
        let (rank, along) = (node.declared()?.len(), op.dimension.unwrap_or(-1));
        let along = axis(if along < 0 { along + rank as i64 } else { along }, rank)?;
        ordered::sort(b, node, op.comparator, &inputs, along as i64)
    });
    rules.add(|b, node, op: chlo::TopK| top_k(b, node, op.operand, op.k.into()));
}

/// The greatest `count` elements along the last axis of `input`, and their positions.
pub fn top_k(b: &mut Builder, node: Node, input: Value, count: Operand) -> Result<Vec<Value>> {
    let (input, count) = (node.dense(b, input)?, b.value(count, DType::I64));
    let keys = match b.dtype(input) {
        DType::Bool => b.cast(input, DType::U8),
        dtype if dtype.is_float() => total_order(b, input),
        _ => input,
    };
    let positions = b.top_k(keys, count, -1, true);
    Ok(vec![take_along(b, input, positions, -1)?, b.cast(positions, DType::I32)])
}

/// The inputs of a reduction and the scalars that it starts from, in the types of its `body`.
pub fn inputs_and_initial(
    b: &mut Builder,
    node: Node,
    operands: &[Value],
    body: Region,
) -> Result<(Vec<Lazy>, Vec<Value>)> {
    let source = node.source();
    let count = (operands.len() / 2).max(1);
    let mut all = node.all(counted(operands, 2 * count, "operands")?)?;
    let parameters =
        counted(source.arguments(only_block(source, body)?), 2 * count, "arguments of its region")?;
    for (operand, &parameter) in all.iter_mut().zip(parameters) {
        operand.value = b.cast(operand.value, element_of(source.ty(parameter))?);
    }
    let initial = all.split_off(count);
    if initial.iter().any(|it| it.rank() > 0) || all.iter().any(|it| it.rank() != all[0].rank()) {
        return Err(invalid("it needs inputs of one shape, and a scalar for each"));
    }
    Ok((all, initial.iter().map(|it| it.value).collect()))
}

fn reduce(b: &mut Builder, node: Node, op: hlo::Reduce) -> Result<Vec<Lazy>> {
    let (inputs, initial) = inputs_and_initial(b, node, &op.operands, op.body)?;
    let (rank, extents) = (inputs[0].rank(), &inputs[0].shape);
    let mut reduced = axes(&op.dimensions.0, rank, "dimensions")?;
    reduced.sort_unstable();
    let kept: Vec<usize> = (0..rank).filter(|axis| !reduced.contains(axis)).collect();
    let shape: Vec<Extent> = kept.iter().map(|&axis| extents[axis]).collect();
    if let Some(kind) = combiner(node.source(), op.body) {
        let total = functions::reduce(b, kind, &inputs[0], &reduced, false);
        return Ok(vec![Lazy { value: starting_from(b, kind, initial[0], total), shape }]);
    }

    // The reduced axes become one first axis.
    let length = Extent::product(b, &Vec::from_iter(reduced.iter().map(|&axis| extents[axis])));
    let mut terms = Vec::new();
    for input in &inputs {
        let moved = Labelled { value: input.dense(b), labels: (0..rank).collect() }
            .arranged(b, &[&reduced[..], &kept].concat());
        terms.push(b.reshape(moved, &operands(&[&[length], &shape[..]].concat())));
    }
    let initial: Vec<Value> =
        initial.iter().map(|&value| Lazy { value, shape: shape.clone() }.dense(b)).collect();
    let totals = match length {
        Extent::Fixed(length) => reduce_in_pairs(b, node, op.body, initial, terms, length)?,
        Extent::Dynamic(length) => {
            let last = b.repeat(Some(length), None, &initial, &mut |b, position, totals| {
                let next: Vec<Value> =
                    terms.iter().map(|&all| b.gather(all, 0, position)).collect();
                Ok(Iteration {
                    proceed: None,
                    states: combine_all(b, node, op.body, totals, &next)?,
                    outputs: Vec::new(),
                })
            })?;
            last.states
        }
    };
    Ok(totals.into_iter().map(|value| Lazy { value, shape: shape.clone() }).collect())
}

/// Combines `initial` and then the `length` rows of `terms`. Each round halves the rows, and keeps their order.
fn reduce_in_pairs(
    b: &mut Builder,
    node: Node,
    body: Region,
    mut totals: Vec<Value>,
    mut terms: Vec<Value>,
    mut length: i64,
) -> Result<Vec<Value>> {
    while length > 0 {
        let odd = length % 2;
        if odd == 1 {
            let first: Vec<Value> = terms.iter().map(|&all| b.pick(all, 0, 0)).collect();
            totals = combine_all(b, node, body, &totals, &first)?;
        }
        length /= 2;
        if length > 0 {
            let [left, right] = [odd, odd + 1].map(|start| -> Vec<Value> {
                terms
                    .iter()
                    .map(|&all| b.strided_slice(all, 0, start.into(), END.into(), 2))
                    .collect()
            });
            terms = combine_all(b, node, body, &left, &right)?;
        }
    }
    Ok(totals)
}
