//! Finding a matmul or a convolution in the maps of a sum of products.

use rt_dialects::arith;
use rt_dialects::graph::{self, BinaryKind, PadMode};
use rt_import::Builder;
use rt_ir::expr::Atom;
use rt_ir::{Expr, Value};
use rt_tensor::DType;

use super::{Loops, Output};
use crate::linalg;
use crate::to_graph::functions::starting_from;
use crate::to_graph::labelled::Labelled;
use crate::to_graph::lazy::{Extent, Lazy, constant_number, operands};
use crate::to_graph::scope::{Lanes, Result};

/// One side of the product, in the layout of the one operand that it is computed from.
struct Factor {
    operand: usize,
    tensor: Lazy,
}

/// The result of the loops, if `output` sums the products of two of their operands.
pub(super) fn convert(b: &mut Builder, loops: &Loops, output: &Output) -> Result<Option<Lazy>> {
    let source = loops.node.source();
    let multiply = source
        .defining_op(output.term)
        .filter(|&op| source.is::<arith::MulF>(op) || source.is::<arith::MulI>(op));
    let (Some(multiply), Some(BinaryKind::Add)) = (multiply, output.combiner.map(|it| it.kind))
    else {
        return Ok(None);
    };
    let sides = source.operands(multiply);
    let (Some(lhs), Some(rhs)) = (factor(b, loops, sides[0])?, factor(b, loops, sides[1])?) else {
        return Ok(None);
    };
    let sum = match (loops.picks_loops(lhs.operand), loops.picks_loops(rhs.operand)) {
        (true, true) => contract(b, loops, [&lhs, &rhs], output)?,
        (false, true) => convolve(b, loops, &lhs, &rhs, output),
        (true, false) => convolve(b, loops, &rhs, &lhs, output),
        (false, false) => None,
    };
    let Some(sum) = sum else { return Ok(None) };
    let initial = &loops.operands[output.operand];
    let sum = sum.arranged(b, &loops.labels(output.operand));
    Ok(Some(initial.with(starting_from(b, BinaryKind::Add, initial.value, sum))))
}

/// The body's `value` for each element of an input, if it depends on just one that has axes.
fn factor(b: &mut Builder, loops: &Loops, value: Value) -> Result<Option<Factor>> {
    let (source, structure) = (loops.node.source(), loops.structure);
    let sources = structure.sources(source, value);
    if sources.iter().any(|&it| source.producer::<linalg::Index>(it).is_some()) {
        return Ok(None);
    }
    let arguments = source.arguments(structure.block(source));
    let used: Vec<usize> =
        (0..arguments.len()).filter(|&it| sources.contains(&arguments[it])).collect();
    let tensors: Vec<usize> =
        used.iter().copied().filter(|&it| loops.operands[it].rank() > 0).collect();
    let [operand] = tensors[..] else { return Ok(None) };
    let bound: Vec<_> =
        used.iter().map(|&it| (arguments[it], Lazy::scalar(loops.operands[it].value))).collect();
    let lanes =
        Lanes { extents: loops.operands[operand].shape.clone(), indices: Vec::new(), active: None };
    let computed = loops.node.scope.evaluate(b, structure.body, &bound, Some(&lanes), &[value])?;
    Ok(Some(Factor { operand, tensor: lanes.spread(&computed[0]) }))
}

fn contract(
    b: &mut Builder,
    loops: &Loops,
    factors: [&Factor; 2],
    output: &Output,
) -> Result<Option<Labelled>> {
    let mut sides = Vec::new();
    for factor in factors {
        let labels = loops.labels(factor.operand);
        let has_constant_index = labels.iter().any(|&label| label >= loops.extents.len());
        if has_constant_index || !output.reduced.iter().all(|position| labels.contains(position)) {
            return Ok(None);
        }
        let summed = factor.tensor.dense_along(b, |axis| output.reduced.contains(&labels[axis]));
        sides.push(Labelled::of(b, &factor.tensor.with(summed), &labels));
    }
    // A sum of squares, or of the products of two like tensors, is a plain reduction.
    let is_shared = |label: &usize| sides.iter().all(|side| side.labels.contains(label));
    if sides.iter().all(|side| side.labels.iter().all(is_shared)) {
        return Ok(None);
    }
    sides[0].contract(b, &sides[1], &loops.labels(output.operand)).map(Some)
}

/// One spatial axis of an image, whose index is `position * stride + tap * dilation`.
struct Window {
    axis: usize,
    position: usize,
    stride: i64,
    tap: usize,
    dilation: i64,
}

impl Window {
    fn of(axis: usize, index: Expr, output: &Output) -> Option<Window> {
        let term = |term: &rt_ir::expr::Term| match term.factors[..] {
            [Atom::Variable(position)] if term.coefficient > 0 => {
                Some((position as usize, term.coefficient))
            }
            _ => None,
        };
        let mut terms = index.terms().iter().map(term).collect::<Option<Vec<_>>>()?;
        terms.sort_by_key(|(position, _)| output.reduced.contains(position));
        let [(position, stride), (tap, dilation)] = terms[..] else { return None };
        if index.constant_term() != 0
            || output.reduced.contains(&position)
            || !output.reduced.contains(&tap)
        {
            return None;
        }
        Some(Window { axis, position, stride, tap, dilation })
    }
}

/// The loops of a convolution, by what they count.
#[derive(Default)]
struct Roles {
    batch: Vec<usize>,
    groups: Vec<usize>,
    channels: Vec<usize>,
    filters: Vec<usize>,
    windows: Vec<Window>,
}

impl Roles {
    fn of(loops: &Loops, image: usize, filter: usize, output: &Output) -> Option<Roles> {
        let (image_labels, filter_labels) = (loops.labels(image), loops.labels(filter));
        let mut roles = Roles::default();
        for (axis, index) in loops.structure.indices(image).into_iter().enumerate() {
            let label = image_labels[axis];
            if label >= loops.extents.len() {
                roles.windows.push(Window::of(axis, index, output)?);
                continue;
            }
            match (filter_labels.contains(&label), output.reduced.contains(&label)) {
                (false, false) => roles.batch.push(label),
                (true, false) => roles.groups.push(label),
                (true, true) => roles.channels.push(label),
                (false, true) => return None,
            }
        }
        let taps: Vec<usize> = roles.windows.iter().map(|window| window.tap).collect();
        roles.filters = filter_labels
            .iter()
            .copied()
            .filter(|it| !image_labels.contains(it) && !output.reduced.contains(it))
            .collect();

        // Each loop must have exactly one role, and the filter must have just its own.
        let mut own = [&roles.groups[..], &roles.filters, &roles.channels, &taps].concat();
        let is_filter_whole =
            own.len() == filter_labels.len() && own.iter().all(|it| filter_labels.contains(it));
        own.extend(&roles.batch);
        own.extend(roles.windows.iter().map(|window| window.position));
        own.sort_unstable();
        if is_filter_whole && own.into_iter().eq(0..loops.extents.len()) {
            Some(roles)
        } else {
            None
        }
    }
}

fn convolve(
    b: &mut Builder,
    loops: &Loops,
    image: &Factor,
    filter: &Factor,
    output: &Output,
) -> Option<Labelled> {
    let roles = Roles::of(loops, image.operand, filter.operand, output)?;
    let extents = |labels: &[usize]| -> Vec<Extent> {
        labels.iter().map(|&label| loops.extents[label]).collect()
    };
    let [batch, groups, channels, filters] =
        [&roles.batch, &roles.groups, &roles.channels, &roles.filters]
            .map(|labels| Extent::product(b, &extents(labels)));
    let (group_count, windows) = (groups.fixed()?, &roles.windows);
    if group_count < 1
        || windows.is_empty()
        || windows.len() > 3
        || b.dtype(image.tensor.value) == DType::Bool
    {
        return None;
    }

    let image_labels = loops.labels(image.operand);
    let spatial: Vec<usize> = windows.iter().map(|window| image_labels[window.axis]).collect();
    let padded = image.tensor.dense(b);
    let (input, pads) = without_zero_border(b, padded, windows).unwrap_or((padded, Vec::new()));
    let mut shape = vec![batch, groups.times(b, channels)];
    shape.extend(windows.iter().map(|window| Extent::of_axis(b, input, window.axis)));
    let order = [&roles.batch[..], &roles.groups, &roles.channels, &spatial].concat();
    let input = Labelled { value: input, labels: image_labels }.arranged(b, &order);
    let input = b.reshape(input, &operands(&shape));

    let taps: Vec<usize> = windows.iter().map(|window| window.tap).collect();
    let order = [&roles.groups[..], &roles.filters, &roles.channels, &taps].concat();
    let weight = Labelled { value: filter.tensor.dense(b), labels: loops.labels(filter.operand) }
        .arranged(b, &order);
    let shape = [vec![groups.times(b, filters), channels], extents(&taps)].concat();
    let weight = b.reshape(weight, &operands(&shape));

    let mut sum = b.emit(graph::Conv {
        strides: windows.iter().map(|window| window.stride).collect(),
        dilations: windows.iter().map(|window| window.dilation).collect(),
        pads,
        groups: group_count,
        ..graph::Conv::new(input, weight)
    });
    // The image may have room for more windows than the loops take.
    for (axis, window) in (2..).zip(windows) {
        let wanted = loops.extents[window.position];
        if !Extent::of_axis(b, sum, axis).equals(b, wanted) {
            sum = b.slice(sum, axis as i64, 0, wanted);
        }
    }
    let positions: Vec<usize> = windows.iter().map(|window| window.position).collect();
    let labels = [&roles.batch[..], &roles.groups, &roles.filters, &positions].concat();
    Some(Labelled { value: b.reshape(sum, &operands(&extents(&labels))), labels })
}

/// What was padded to give `image`, and a convolution's `pads`, if zeros were added only to `windows`.
fn without_zero_border(
    b: &mut Builder,
    image: Value,
    windows: &[Window],
) -> Option<(Value, Vec<i64>)> {
    let pad = b.module().producer::<graph::Pad>(image)?;
    if pad.mode != PadMode::Constant
        || !pad.axes.is_empty()
        || constant_number(b, pad.value?)?.value() != 0.0
    {
        return None;
    }
    let amounts = b.stored(pad.pads)?.elements::<i64>().into_owned();
    let rank = amounts.len() / 2;
    let own: Vec<i64> = [0, rank]
        .iter()
        .flat_map(|side| windows.iter().map(move |window| side + window.axis))
        .map(|it| amounts[it])
        .collect();
    let count = |amounts: &[i64]| amounts.iter().filter(|&&amount| amount != 0).count();
    if count(&own) == count(&amounts) && own.iter().all(|&amount| amount >= 0) {
        Some((pad.input, own))
    } else {
        None
    }
}
