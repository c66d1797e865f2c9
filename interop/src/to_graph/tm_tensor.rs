//! The rules for torch-mlir's scans, scatters and sorts.

use rt_import::compose::indexing::checked;
use rt_import::{Builder, unsupported};
use rt_ir::Value;
use rt_tensor::DType;

use super::labelled::{Index, Labelled, Table};
use super::lazy::{Extent, Lazy};
use super::ordered::{self, Updates};
use super::rules::{Rules, axis, counted};
use super::scope::{Node, Result};
use crate::tm_tensor::{Scan, Scatter, Sort};

pub fn add_rules(rules: &mut Rules) {
    rules.add(scan);
    rules.add(scatter);
    rules.add(|b, node, op: Sort| {
        let inputs: Vec<Value> =
            node.all(&op.outputs)?.iter().map(|input| input.dense(b)).collect();
        let along = axis(op.dimension, node.declared()?.len())?;
        ordered::sort(b, node, op.body, &inputs, along as i64)
    });
}

fn scan(b: &mut Builder, node: Node, op: Scan) -> Result<Vec<Value>> {
    let input = node.get(counted(&op.inputs, 1, "inputs")?[0])?;
    let along = axis(op.dimension, input.rank())? as i64;
    let mut terms = input.dense(b);
    if !op.inclusive {
        let initial = node.dense(b, counted(&op.outputs, 2, "outputs")?[1])?;
        let parts = [b.unsqueeze(initial, &[along]), b.slice(terms, along, 0, -1)];
        terms = b.concat(&parts, along);
    }
    let totals = ordered::scan(b, node, op.body, &[terms], along)?[0];
    Ok(vec![totals, b.pick(totals, along, -1)])
}

fn scatter(b: &mut Builder, node: Node, op: Scatter) -> Result<Lazy> {
    let inputs = node.all(counted(&op.inputs, 2, "inputs")?)?;
    let target = node.get(counted(&op.outputs, 1, "outputs")?[0])?;
    let is_of_elements = inputs[0].shape.iter().skip(1).all(|&extent| extent == Extent::ONE);
    if !is_of_elements
        || inputs[0].rank() == 0
        || !op.dimension_map.0.iter().copied().eq(0..target.rank().max(1) as i64)
    {
        return Err(unsupported("it updates slices, and not single elements"));
    }
    let updates = inputs[0].reshaped(b, vec![inputs[0].shape[0]]).dense(b);
    let (coordinates, dense) = (inputs[1].dense(b), target.dense(b));
    let coordinates = b.cast(coordinates, DType::I64);
    let index =
        |axis| Index::At(Labelled { value: b.pick(coordinates, 1, axis as i64), labels: vec![0] });
    let indices: Vec<Index> = (0..target.rank()).map(index).collect();
    let rows =
        Table::new(b, dense, &indices, |b, positions, axis| checked(b, positions, dense, axis))
            .rows;
    let updated = ordered::scatter(
        b,
        node,
        (op.body, Updates::First),
        &[rows.table],
        rows.indices,
        &[updates],
    )?;
    Ok(target.with(b.reshape_like(updated[0], dense)))
}
