//! Variables, and random numbers. The user's seed decides those, and not the ones in a node.

use rt_dialects::graph::BinaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, extents};
use crate::compose::indexing::{Rows, gather_in_batches};
use crate::compose::random;
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::Result;

const RANDOM: &str = "dtype seed seed2";
const IN_REGIONS: &str = "In a loop or a branch";

pub const OPERATORS: &[Operator] = &[
    multi("AssignAddVariableOp", 2, |b, node| update(b, node, BinaryKind::Add))
        .with("dtype")
        .limits(IN_REGIONS),
    multi("AssignSubVariableOp", 2, |b, node| update(b, node, BinaryKind::Sub))
        .with("dtype")
        .limits(IN_REGIONS),
    multi("AssignVariableOp", 2, |b, node| {
        b.write_variable(node.input(0)?, node.input(1)?).map(|()| Vec::new())
    })
    .with("dtype validate_shape")
    .limits(IN_REGIONS),
    op("Multinomial", 2, |b, node| {
        let count = node.sizes(b, 1)?;
        let classes = random::categorical(b, node.input(0)?, count.into());
        node.cast(b, classes, "output_dtype", DType::I64)
    })
    .with("output_dtype seed seed2"),
    op("RandomStandardNormal", 1, |b, node| {
        let shape = node.sizes(b, 0)?;
        Ok(random::normal(b, extents![shape], node.dtype("dtype")?.unwrap_or(DType::F32)))
    })
    .with(RANDOM),
    op("RandomUniform", 1, |b, node| {
        let shape = node.sizes(b, 0)?;
        Ok(random::uniform(b, extents![shape], node.dtype("dtype")?.unwrap_or(DType::F32)))
    })
    .with(RANDOM),
    op("RandomUniformInt", 3, |b, node| {
        let (shape, low, high) = (node.sizes(b, 0)?, node.sizes(b, 1)?, node.sizes(b, 2)?);
        let numbers = random::integers(b, extents![shape], [low.into(), high.into()]);
        Ok(b.cast_like(numbers, node.input(1)?))
    })
    .with("Tout seed seed2"),
    op("ReadVariableOp", 1, |b, node| Ok(b.read_variable(node.input(0)?))).with("dtype"),
    op("ResourceGather", 2, |b, node| {
        let operands = [b.read_variable(node.input(0)?), b.not_negative(node.input(1)?, "indices")];
        let batch_axes = node.get_or("batch_dims", 0)?;
        gather_in_batches(b, operands, batch_axes, batch_axes)
    })
    .with("batch_dims dtype validate_indices"),
    op("ResourceGatherNd", 2, |b, node| {
        let (data, indices) =
            (b.read_variable(node.input(0)?), b.not_negative(node.input(1)?, "indices"));
        Ok(Rows::by_tuple(b, data, indices, 0)?.gather(b))
    })
    .with("dtype"),
];

fn update(b: &mut Builder, node: &Node, kind: BinaryKind) -> Result<Vec<Value>> {
    let [handle, change] = node.first()?;
    let changed = b.binary(kind, b.read_variable(handle), change);
    b.write_variable(handle, changed)?;
    Ok(Vec::new())
}
