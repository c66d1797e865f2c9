//! Moves blocks of an image between its spatial axes and its batch or its channels.
//! Images have the batch first and the channels last.

use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, END, Operand, extents};
use crate::refusal::{Result, invalid};

pub fn space_to_depth(b: &mut Builder, x: Value, block: i64) -> Value {
    let [rows, columns] = [1, 2].map(|axis| {
        let extent = b.extent(x, axis);
        b.floor_div(extent, block)
    });
    let blocks = b.replace_axes(x, 1, 2, extents![rows, block, columns, block]);
    let stacked = b.transpose(blocks, &[0, 1, 3, 2, 4, 5]);
    b.merge_axes(stacked, 3, 3)
}

/// `block` must fit 31 bits.
pub fn depth_to_space(b: &mut Builder, x: Value, block: i64) -> Value {
    let depth = b.extent(x, 3);
    let channels = b.floor_div(depth, block * block);
    let blocks = b.replace_axes(x, 3, 1, extents![block, block, channels]);
    let spread = b.transpose(blocks, &[0, 1, 3, 2, 4, 5]);
    let spread = b.merge_axes(spread, 3, 2);
    b.merge_axes(spread, 1, 2)
}

/// `paddings` has a row for each of `blocks`: the zeros before that axis, and those after it.
pub fn space_to_batch(b: &mut Builder, x: Value, blocks: &[i64], paddings: Value) -> Result<Value> {
    let (count, rank) = (blocks.len() as i64, b.rank(x)?);
    block_volume(blocks, rank)?;
    let (mut padded, mut parts) = (x, Vec::new());
    for (axis, &block) in (1..).zip(blocks) {
        let [before, after] = margins(b, paddings, axis - 1);
        padded = b.pad(padded, axis, extents![before, after], 0);
        let extent = b.extent(padded, axis);
        parts.extend(extents![b.floor_div(extent, block), block]);
    }
    let split = b.replace_axes(padded, 1, count, &parts);
    let (within, across) = ((1..=count).map(|i| 2 * i), (1..=count).map(|i| 2 * i - 1));
    let perm = Vec::from_iter(within.chain([0]).chain(across).chain(2 * count + 1..rank + count));
    let stacked = b.transpose(split, &perm);
    Ok(b.merge_axes(stacked, 0, count + 1))
}

/// The inverse of [`space_to_batch`].
pub fn batch_to_space(b: &mut Builder, x: Value, blocks: &[i64], crops: Value) -> Result<Value> {
    let (count, rank) = (blocks.len() as i64, b.rank(x)?);
    let (volume, batch) = (block_volume(blocks, rank)?, b.extent(x, 0));
    let mut parts: Vec<Operand> = blocks.iter().map(|&block| block.into()).collect();
    parts.extend(extents![b.floor_div(batch, volume), b.shape_part(x, 1, END)]);
    let split = b.reshape(x, &parts);
    let pairs = (0..count).flat_map(|i| [count + 1 + i, i]);
    let perm = Vec::from_iter([count].into_iter().chain(pairs).chain(2 * count + 1..rank + count));
    let mut y = b.transpose(split, &perm);
    for axis in 1..=count {
        y = b.merge_axes(y, axis, 2);
        let ([before, after], extent) = (margins(b, crops, axis - 1), b.extent(y, axis));
        let end = b.sub(extent, after);
        y = b.slice(y, axis, before, end);
    }
    Ok(y)
}

fn margins(b: &mut Builder, table: Value, row: i64) -> [Value; 2] {
    let table = b.cast(table, DType::I64);
    let row = b.pick(table, 0, row);
    [0, 1].map(|side| {
        let amount = b.pick(row, 0, side);
        b.resolve(amount)
    })
}

fn block_volume(blocks: &[i64], rank: i64) -> Result<i64> {
    let volume = blocks.iter().try_fold(1, |all: i64, &block| all.checked_mul(block.max(0)));
    volume
        .filter(|&volume| volume > 0 && (blocks.len() as i64) < rank)
        .ok_or_else(|| invalid(format!("its blocks {blocks:?} do not fit an input of rank {rank}")))
}
