//! Gathers and scatters, which address their boxes in the same way.

use rt_import::{Builder, END, extents, invalid};
use rt_ir::{Attribute, Value};
use rt_tensor::DType;

use super::movement::{clamp_start, room, widen_start};
use crate::stablehlo::{self as hlo, Numbers};
use crate::to_graph::labelled::{Index, Labelled, Table};
use crate::to_graph::lazy::{Extent, Lazy, listed_extents, operands};
use crate::to_graph::ordered::{self, Updates};
use crate::to_graph::rules::{Rules, axes, counted};
use crate::to_graph::scope::{Node, Result};

pub fn add_rules(rules: &mut Rules) {
    rules.add(|b, node, op: hlo::Gather| {
        let sizes: Vec<Extent> = op.slice_sizes.0.iter().map(|&size| Extent::Fixed(size)).collect();
        gather(b, node, [op.operand, op.start_indices], op.dimension_numbers, &sizes)
    });
    rules.add(|b, node, op: hlo::DynamicGather| {
        let list = node.dense(b, op.slice_sizes)?;
        let sizes = listed_extents(b, list, node.get(op.operand)?.rank());
        gather(b, node, [op.operand, op.start_indices], op.dimension_numbers, &sizes)
    });
    rules.add(scatter);
}

/// What an op calls the fields of its dimension numbers.
struct Keys {
    attribute: &'static str,
    /// The axes of the boxes that lie within one box.
    window: &'static str,
    /// The operand's axes that a box lacks.
    collapsed: &'static str,
    /// The operand's axis for each coordinate of a start.
    start_map: &'static str,
    operand_batch: &'static str,
    indices_batch: &'static str,
}

const GATHER: Keys = Keys {
    attribute: "#stablehlo.gather",
    window: "offset_dims",
    collapsed: "collapsed_slice_dims",
    start_map: "start_index_map",
    operand_batch: "operand_batching_dims",
    indices_batch: "start_indices_batching_dims",
};

const SCATTER: Keys = Keys {
    attribute: "#stablehlo.scatter",
    window: "update_window_dims",
    collapsed: "inserted_window_dims",
    start_map: "scatter_dims_to_operand_dims",
    operand_batch: "input_batching_dims",
    indices_batch: "scatter_indices_batching_dims",
};

/// Where the boxes lie in the operand. The labels are the axes of the tensor of all boxes.
struct Addressing {
    /// For each axis of the operand.
    axes: Vec<Axis>,
    /// The labels that count the boxes, and their extents.
    batch: Vec<(usize, Extent)>,
}

#[derive(Default)]
struct Axis {
    /// Where each box starts, if not at 0.
    start: Option<Labelled>,
    /// The label of the positions within a box, if it has this axis.
    window: Option<usize>,
}

impl Addressing {
    fn new(
        b: &mut Builder,
        keys: &Keys,
        numbers: Attribute,
        operand_rank: usize,
        starts: &Lazy,
        boxes_rank: usize,
    ) -> Result<Addressing> {
        let numbers = Numbers::of(numbers, keys.attribute)
            .ok_or_else(|| invalid("its dimension numbers are malformed"))?;
        let list = |key, rank| axes(numbers.list(key), rank, key);
        let window = list(keys.window, boxes_rank)?;
        let (operand_batch, start_map) =
            (list(keys.operand_batch, operand_rank)?, list(keys.start_map, operand_rank)?);
        let collapsed = list(keys.collapsed, operand_rank)?;

        // The starts get a last axis for their coordinates, if they have none.
        let mut shape = starts.shape.clone();
        let vector_axis =
            usize::try_from(numbers.integer("index_vector_dim")).unwrap_or(usize::MAX);
        if vector_axis == shape.len() {
            shape.push(Extent::ONE);
        }
        if shape.get(vector_axis) != Some(&Extent::Fixed(start_map.len() as i64)) {
            return Err(invalid(format!(
                "its index_vector_dim must be an axis of {} coordinates",
                start_map.len()
            )));
        }
        let starts = starts.reshaped(b, shape);
        let start_axes: Vec<usize> =
            (0..starts.rank()).filter(|&axis| axis != vector_axis).collect();
        let labels: Vec<usize> = (0..boxes_rank).filter(|label| !window.contains(label)).collect();
        counted(&labels, start_axes.len(), "axes that count its slices")?;
        let batch: Vec<(usize, Extent)> = labels
            .iter()
            .zip(&start_axes)
            .map(|(&label, &axis)| (label, starts.shape[axis]))
            .collect();

        let mut axes: Vec<Axis> = (0..operand_rank).map(|_| Axis::default()).collect();
        let whole: Vec<usize> = (0..operand_rank)
            .filter(|axis| !collapsed.contains(axis) && !operand_batch.contains(axis))
            .collect();
        for (&axis, &label) in whole.iter().zip(counted(&window, whole.len(), keys.window)?) {
            axes[axis].window = Some(label);
        }
        let dense = starts.dense(b);
        for (coordinate, &axis) in (0..).zip(&start_map) {
            axes[axis].start = Some(Labelled {
                value: b.pick(dense, vector_axis as i64, coordinate),
                labels: labels.clone(),
            });
        }
        let indices_batch = list(keys.indices_batch, starts.rank())?;
        for (&axis, own) in operand_batch.iter().zip(counted(
            &indices_batch,
            operand_batch.len(),
            keys.indices_batch,
        )?) {
            let position = start_axes.iter().position(|axis| axis == own);
            let (label, extent) =
                batch[position.ok_or_else(|| invalid("its index_vector_dim is also a batch"))?];
            axes[axis].start = Some(Labelled::positions(b, extent, label));
        }
        Ok(Addressing { axes, batch })
    }

    /// The positions that boxes of `sizes` cover along each axis of `operand`, once they are made to fit.
    fn indices(&self, b: &mut Builder, operand: &Lazy, sizes: &[Extent]) -> Result<Vec<Index>> {
        let mut indices = Vec::new();
        for (position, axis) in self.axes.iter().enumerate() {
            let size = if axis.window.is_some() { sizes[position] } else { Extent::ONE };
            let room = room(b, operand, position, size)?;
            if let Some(label) = axis.window
                && room.equals(b, Extent::Fixed(0))
            {
                indices.push(Index::Whole(label));
                continue;
            }
            let start = match &axis.start {
                Some(start) => Labelled {
                    value: clamp_start(b, start.value, room),
                    labels: start.labels.clone(),
                },
                None => Labelled { value: b.value(0, DType::I64), labels: Vec::new() },
            };
            indices.push(Index::At(match axis.window {
                Some(label) => {
                    Labelled::positions(b, size, label).zip(b, &start, |b, x, y| b.add(x, y))
                }
                None => start,
            }));
        }
        Ok(indices)
    }

    /// Whether each box of `sizes` lies within `operand`.
    fn fits(&self, b: &mut Builder, operand: &Lazy, sizes: &[Extent]) -> Result<Labelled> {
        let mut fits = Labelled { value: b.value(1, DType::Bool), labels: Vec::new() };
        for (position, axis) in self.axes.iter().enumerate() {
            let Some(start) = &axis.start else { continue };
            let room = room(b, operand, position, sizes[position])?;
            let (given, moved) = (widen_start(b, start.value), clamp_start(b, start.value, room));
            let stays = Labelled { value: b.equal(given, moved), labels: start.labels.clone() };
            fits = fits.zip(b, &stays, |b, x, y| b.and(x, y));
        }
        Ok(fits)
    }
}

fn gather(
    b: &mut Builder,
    node: Node,
    [operand, starts]: [Value; 2],
    numbers: Attribute,
    sizes: &[Extent],
) -> Result<Lazy> {
    let (operand, rank) = (node.get(operand)?, node.declared()?.len());
    counted(sizes, operand.rank(), "slice sizes")?;
    let addressing = Addressing::new(b, &GATHER, numbers, operand.rank(), node.get(starts)?, rank)?;
    let mut shape = vec![Extent::ONE; rank];
    for &(label, extent) in &addressing.batch {
        shape[label] = extent;
    }
    for (axis, &size) in addressing.axes.iter().zip(sizes) {
        if let Some(label) = axis.window {
            shape[label] = size;
        }
    }
    if shape.contains(&Extent::Fixed(0)) {
        return Ok(Lazy { value: b.value(0, node.dtype()?), shape });
    }
    let (indices, dense) = (addressing.indices(b, operand, sizes)?, operand.dense(b));
    Ok(Lazy {
        value: Labelled::gather(b, dense, indices).arranged(b, &Vec::from_iter(0..rank)),
        shape,
    })
}

/// A box that does not fit is dropped whole, as in XLA.
fn scatter(b: &mut Builder, node: Node, op: hlo::Scatter) -> Result<Vec<Lazy>> {
    let all = node.all(&op.operands)?;
    let count = all.len() / 2;
    counted(&all, 2 * count.max(1) + 1, "operands")?;
    let (targets, starts, updates) = (&all[..count], &all[count], &all[count + 1..]);
    let (target, boxes) = (&targets[0], &updates[0].shape);
    if targets.iter().any(|it| it.rank() != target.rank())
        || updates.iter().any(|it| it.rank() != boxes.len())
    {
        return Err(invalid("its inputs must have one shape, and so must its updates"));
    }
    let addressing = Addressing::new(
        b,
        &SCATTER,
        op.scatter_dimension_numbers,
        target.rank(),
        starts,
        boxes.len(),
    )?;
    if target.shape.iter().chain(boxes).any(|&extent| extent == Extent::Fixed(0)) {
        return Ok(targets.to_vec());
    }
    let sizes: Vec<Extent> = addressing
        .axes
        .iter()
        .map(|axis| axis.window.map_or(Extent::ONE, |label| boxes[label]))
        .collect();

    // A new first axis gives the table rows, even if every box is the whole operand.
    let mut indices = addressing.indices(b, target, &sizes)?;
    indices.insert(0, Index::At(Labelled { value: b.value(0, DType::I64), labels: Vec::new() }));
    let mut tables = Vec::new();
    for target in targets {
        let dense = target.dense(b);
        let dense = b.unsqueeze(dense, &[0]);
        tables.push(Table::new(b, dense, &indices, |_, positions, _| positions));
    }
    let table = &tables[0];
    let row_count = Extent::of_axis(b, table.rows.table, 0);
    let rows = Labelled { value: table.rows.indices, labels: table.index_labels.clone() };
    let rows = addressing
        .fits(b, target, &sizes)?
        .zip(b, &rows, |b, fits, row| b.select(fits, row, row_count));

    // Every axis of the updates that is not part of a row counts rows.
    let counting: Vec<usize> =
        (0..boxes.len()).filter(|label| !table.row_labels.contains(label)).collect();
    let shape: Vec<Extent> = counting.iter().map(|&label| boxes[label]).collect();
    let total = Extent::product(b, &shape);
    let rows = Lazy { value: rows.arranged(b, &counting), shape }.reshaped(b, vec![total]).dense(b);
    let row_shape = b.shape_part(table.rows.table, 1, END);
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for (table, update) in tables.iter().zip(updates) {
        let update = Labelled { value: update.dense(b), labels: (0..boxes.len()).collect() };
        let update = update.arranged(b, &[&counting[..], &table.row_labels].concat());
        new.push(b.reshape(update, extents![total, row_shape]));
        old.push(ordered::with_spare_row(b, table.rows.table));
    }
    let updated =
        ordered::scatter(b, node, (op.update_computation, Updates::Last), &old, rows, &new)?;

    let mut results = Vec::new();
    let stored: Vec<Extent> = table.axes[1..].iter().map(|&axis| target.shape[axis - 1]).collect();
    for updated in updated {
        let updated = ordered::without_spare_row(b, updated, row_count);
        let updated = Labelled {
            value: b.reshape(updated, &operands(&stored)),
            labels: table.axes[1..].to_vec(),
        };
        results.push(target.with(updated.arranged(b, &Vec::from_iter(1..=target.rank()))));
    }
    Ok(results)
}
