//! The rules for structured ops, which go by their maps and bodies and never by their names.
//!
//! The first of these forms that fits is taken:
//!
//! 1. A sum of products of two operands is a [product](product): a matmul or a convolution.
//! 2. If each map only picks loops, and each reduction has a combiner, the body is converted for all
//!    points at once, and its results are reduced.
//! 3. A body of plain arithmetic stays a [nest](nest), with its own maps.
//! 4. Otherwise the operands are gathered through their maps, for the second form.

mod nest;
mod product;

use rt_import::{Builder, invalid, unsupported};
use rt_ir::{Expr, Value};

pub use self::nest::NEST;
use super::arith::affine;
use super::functions::{reduce, starting_from};
use super::labelled::{Index, Labelled};
use super::lazy::{Extent, Lazy};
use super::rules::{Rules, axis};
use super::scope::{Lanes, Node, Result};
use crate::linalg::{self, Combiner, Structure};

pub fn add_rules(rules: &mut Rules) {
    rules.add(|_, node, op: linalg::Index| {
        let index = node.lanes().and_then(|lanes| lanes.indices.get(usize::try_from(op.dim).ok()?));
        let (index, _) =
            index.ok_or_else(|| invalid(format!("the op around it has no loop {}", op.dim)))?;
        Ok(Lazy::scalar(*index))
    });
    rules.add(|b, node, op: linalg::Softmax| {
        let along = axis(op.dimension, node.get(op.input)?.rank())?;
        let scores = node.dense(b, op.input)?;
        Ok(b.softmax(scores, along as i64, false))
    });
}

/// A structured op, with what stands for its operands.
struct Loops<'a> {
    node: Node<'a>,
    structure: &'a Structure,
    operands: Vec<Lazy>,
    extents: Vec<Extent>,
}

/// How one used result is computed from all the points.
struct Output {
    /// Its position among the operands.
    operand: usize,
    /// The loops that do not choose its element.
    reduced: Vec<usize>,
    /// How their terms are combined, if there are such loops.
    combiner: Option<Combiner>,
    /// What each point contributes.
    term: Value,
}

pub fn convert(b: &mut Builder, node: Node, structure: &Structure) -> Result<Vec<Lazy>> {
    if node.lanes().is_some() {
        return Err(unsupported("it is inside the body of another op on tensors"));
    }
    let operands = node.all(&Vec::from_iter(structure.operands()))?;
    let extent = |position| {
        let extents = structure
            .axes_along(position)
            .into_iter()
            .map(|(operand, axis)| operands[operand].shape[axis]);
        let extents: Vec<Extent> = extents.collect();
        let mut fixed = extents.iter().filter_map(|extent| extent.fixed());
        match fixed.next() {
            Some(first) => match fixed.find(|&other| other != first) {
                Some(other) => Err(invalid(format!(
                    "its operands give loop {position} the extents {first} and {other}"
                ))),
                None => Ok(Extent::Fixed(first)),
            },
            None => Ok(extents[0]),
        }
    };
    let extents = (0..structure.loop_count()).map(extent).collect::<Result<_>>()?;
    let loops = Loops { node, structure, operands, extents };

    let is_plain = structure.has_plain_body(node.source());
    let outputs = loops.outputs();
    if let Some([output]) = outputs.as_deref()
        && is_plain
        && structure.outputs.len() == 1
        && let Some(sum) = product::convert(b, &loops, output)?
    {
        return Ok(vec![sum]);
    }
    let picks_loops = (0..structure.inputs.len()).all(|input| loops.picks_loops(input));
    match outputs {
        Some(outputs) if picks_loops || !is_plain => loops.all_at_once(b, &outputs),
        _ if is_plain => nest::build(b, &loops),
        _ => Err(unsupported("its points must run in order, and its body is more than arithmetic")),
    }
}

impl Loops<'_> {
    /// Whether each index of `operand` is a different loop, or a constant.
    fn picks_loops(&self, operand: usize) -> bool {
        let followed = self.structure.loops_of(operand);
        self.structure.indices(operand).iter().enumerate().all(|(axis, index)| {
            match followed[axis] {
                Some(_) => !followed[..axis].contains(&followed[axis]),
                None => index.as_constant().is_some(),
            }
        })
    }

    /// The label of each axis of `operand`: its loop, or a number past all loops.
    fn labels(&self, operand: usize) -> Vec<usize> {
        let followed = self.structure.loops_of(operand).into_iter().enumerate();
        followed.map(|(axis, position)| position.unwrap_or(self.extents.len() + axis)).collect()
    }

    /// The used results, if each is written whole and the points may run in any order.
    fn outputs(&self) -> Option<Vec<Output>> {
        let (source, structure) = (self.node.source(), self.structure);
        let arguments = source.arguments(structure.block(source));
        let reduced = |operand| {
            let followed = structure.loops_of(operand);
            Vec::from_iter(
                (0..self.extents.len()).filter(|&position| !followed.contains(&Some(position))),
            )
        };
        let mut outputs = Vec::new();
        for (number, result) in source.results(self.node.op).enumerate() {
            let operand = structure.inputs.len() + number;
            if !source.is_used(result) {
                continue;
            }
            let axes = structure.indices(operand).into_iter().zip(&self.operands[operand].shape);
            let is_covered = |(index, &extent): (Expr, &Extent)| {
                index.as_constant().is_none() || (index, extent) == (Expr::ZERO, Extent::ONE)
            };
            if !self.picks_loops(operand) || !axes.into_iter().all(is_covered) {
                return None;
            }
            let reduced_here = reduced(operand);
            let combiner = if reduced_here.is_empty() {
                None
            } else {
                Some(structure.combiner(source, number)?)
            };
            let term = combiner.map_or(structure.yielded(source)[number], |combiner| combiner.term);
            let sources = structure.sources(source, term);
            let changes = |other: usize| !self.picks_loops(other) || !reduced(other).is_empty();
            if (structure.inputs.len()..arguments.len())
                .any(|other| changes(other) && sources.contains(&arguments[other]))
            {
                return None;
            }
            outputs.push(Output { operand, reduced: reduced_here, combiner, term });
        }
        Some(outputs)
    }

    fn all_at_once(&self, b: &mut Builder, outputs: &[Output]) -> Result<Vec<Lazy>> {
        let (source, structure) = (self.node.source(), self.structure);

        // In the order of a result, the lanes need no transpose at the end.
        let order: Vec<usize> = match outputs.first() {
            Some(first) if first.reduced.is_empty() => {
                structure.loops_of(first.operand).into_iter().flatten().collect()
            }
            _ => (0..self.extents.len()).collect(),
        };
        let lanes = Lanes::over(b, &self.extents, &order);
        let mut bound = Vec::new();
        for (operand, &argument) in source.arguments(structure.block(source)).iter().enumerate() {
            if source.is_used(argument) {
                bound.push((argument, Lazy::scalar(self.read(b, operand, &lanes, &order)?)));
            }
        }
        let wanted: Vec<Value> = outputs.iter().map(|output| output.term).collect();
        let terms = self.node.scope.evaluate(b, structure.body, &bound, Some(&lanes), &wanted)?;

        let mut results = self.operands[structure.inputs.len()..].to_vec();
        for (output, term) in outputs.iter().zip(terms) {
            let (initial, labels) = (&self.operands[output.operand], self.labels(output.operand));
            let value = match output.combiner {
                None if term.is_splat(b) => term.value,
                None => lay_out(b, term.value, &order, &labels),
                Some(combiner) => {
                    let axes: Vec<usize> = (0..order.len())
                        .filter(|&axis| output.reduced.contains(&order[axis]))
                        .collect();
                    let keeps_axes = labels.len() == order.len();
                    let total = reduce(b, combiner.kind, &lanes.spread(&term), &axes, keeps_axes);
                    let mut left = order.clone();
                    left.retain(|position| keeps_axes || !output.reduced.contains(position));
                    let total = lay_out(b, total, &left, &labels);
                    starting_from(b, combiner.kind, initial.value, total)
                }
            };
            results[output.operand - structure.inputs.len()] = initial.with(value);
        }
        Ok(results)
    }

    /// The element of `operand` in each of `lanes`, whose axes are the loops `order`.
    fn read(
        &self,
        b: &mut Builder,
        operand: usize,
        lanes: &Lanes,
        order: &[usize],
    ) -> Result<Value> {
        let (lazy, labels) = (&self.operands[operand], self.labels(operand));
        if lazy.is_splat(b) {
            return Ok(lazy.value);
        }
        let indices = self.structure.indices(operand);
        let is_whole = |axis: usize| {
            let is_loop =
                labels[axis] < self.extents.len() && !labels[..axis].contains(&labels[axis]);
            is_loop || (indices[axis] == Expr::ZERO && super::lazy::is_unit(b, lazy.value, axis))
        };
        let whole: Vec<bool> = (0..lazy.rank()).map(is_whole).collect();
        if !whole.contains(&false) {
            return Ok(lay_out(b, lazy.value, &labels, order));
        }
        let loops: Vec<Value> = lanes.indices.iter().map(|&(index, _)| index).collect();
        let mut picked = Vec::new();
        for (axis, result) in self.structure.maps[operand].results.iter().enumerate() {
            picked.push(if whole[axis] && labels[axis] < self.extents.len() {
                Index::Whole(lanes.indices[labels[axis]].1)
            } else {
                let positions = affine(b, result, &loops, &[]);
                Index::At(Labelled::varying(b, positions)?)
            });
        }
        let dense = lazy.dense(b);
        Ok(Labelled::gather(b, dense, picked).spread(b, &Vec::from_iter(0..order.len())))
    }
}

/// `value`, whose axes are `labels`, with the axes `order`. A label that just one of them has stands
/// for an axis of extent 1, and where two of those meet, the axis stays.
fn lay_out(b: &mut Builder, value: Value, labels: &[usize], order: &[usize]) -> Value {
    let mut labels = labels.to_vec();
    if labels.len() == order.len() {
        for axis in 0..labels.len() {
            if !order.contains(&labels[axis]) && !labels.contains(&order[axis]) {
                labels[axis] = order[axis];
            }
        }
    }
    Labelled { value, labels }.arranged(b, order)
}
