//! Products, convolutions and batch normalisation.

use rt_dialects::graph;
use rt_import::{Builder, invalid, unsupported};
use rt_ir::{AttributeKind, Value};
use rt_tensor::DType;

use super::window::steps;
use crate::stablehlo::{self as hlo, Layouts, Numbers, padding};
use crate::to_graph::labelled::Labelled;
use crate::to_graph::lazy::{Extent, Lazy};
use crate::to_graph::rules::{Rules, axes, axis, counted};
use crate::to_graph::scope::{Node, Result};
use crate::to_graph::slices;

pub fn add_rules(rules: &mut Rules) {
    rules.add(batch_norm);
    rules.add(convolution);
    rules.add(dot_general);
}

/// The type in which to multiply `factors` and sum for a result of the type `result`.
fn working_type(b: &Builder, factors: [&Lazy; 2], result: DType) -> DType {
    let mut working = result;
    for factor in factors {
        let own = b.dtype(factor.value);
        if own.is_float() && (!working.is_float() || own.size() > working.size()) {
            working = own;
        } else if own.is_float() && own.size() == working.size() && own != working {
            working = DType::F32;
        }
    }
    working
}

fn dot_general(b: &mut Builder, node: Node, op: hlo::DotGeneral) -> Result<Lazy> {
    let numbers = Numbers::of(op.dot_dimension_numbers, "#stablehlo.dot")
        .ok_or_else(|| invalid("its dimension numbers are malformed"))?;
    let factors = [node.get(op.lhs)?, node.get(op.rhs)?];
    let working = working_type(b, factors, node.dtype()?);
    let batch_count = numbers.list("lhs_batching_dimensions").len();
    let summed_count = numbers.list("lhs_contracting_dimensions").len();

    // The labels are those of the sum, and then the axes of the result.
    let (mut extents, mut sides) = (Vec::<Extent>::new(), Vec::new());
    for (side, factor) in ["lhs", "rhs"].into_iter().zip(factors) {
        let summed = counted(
            numbers.list(&format!("{side}_contracting_dimensions")),
            summed_count,
            "contracting dimensions on each side",
        )?;
        let batch = counted(
            numbers.list(&format!("{side}_batching_dimensions")),
            batch_count,
            "batching dimensions on each side",
        )?;
        let shared = axes(&[summed, batch].concat(), factor.rank(), "dimensions")?;
        let mut labels = vec![0; factor.rank()];
        for (label, &axis) in shared.iter().enumerate() {
            labels[axis] = label;
            match (extents.get(label).map(|it| it.fixed()), factor.shape[axis]) {
                (None, own) => extents.push(own),
                (Some(Some(left)), Extent::Fixed(right)) if left != right => {
                    return Err(invalid(format!(
                        "it pairs an axis of {left} elements with axis {axis} of its right side, which has {right}"
                    )));
                }
                _ => {}
            }
        }
        for axis in (0..factor.rank()).filter(|axis| !shared.contains(axis)) {
            labels[axis] = extents.len();
            extents.push(factor.shape[axis]);
        }
        let dense = factor.dense_along(b, |axis| labels[axis] < summed_count);
        let converted = factor.with(b.cast(dense, working));
        sides.push(Labelled::of(b, &converted, &labels));
    }
    let kept = Vec::from_iter(summed_count..extents.len());
    let product = sides[0].contract(b, &sides[1], &kept)?.arranged(b, &kept);
    Ok(Lazy {
        value: b.explicit_cast(product, node.dtype()?),
        shape: extents.split_off(summed_count),
    })
}

fn convolution(b: &mut Builder, node: Node, op: hlo::Convolution) -> Result<Value> {
    let layouts = Layouts::of(op.dimension_numbers)
        .ok_or_else(|| invalid("its dimension numbers are malformed"))?;
    let factors = [node.get(op.lhs)?, node.get(op.rhs)?];
    let rank = factors[0].rank();
    if [factors[1].rank(), layouts.image.len(), layouts.filter.len(), layouts.result.len()]
        != [rank; 4]
    {
        return Err(invalid("its operands and dimension numbers must have one rank"));
    }
    if op.feature_group_count < 1 || op.batch_group_count < 1 {
        return Err(invalid("its group counts must be positive"));
    }
    if node.declared()?.iter().any(|extent| extent.as_constant() == Some(0)) {
        let shape = node.shape_with(b, &[])?;
        return Ok(Lazy { value: b.value(0, node.dtype()?), shape }.dense(b));
    }
    let spatial = rank - 2;
    if spatial > 3 {
        return Err(unsupported("it has more than three spatial axes"));
    }
    let working = match working_type(b, factors, node.dtype()?) {
        DType::Bool => DType::I64,
        number => number,
    };
    let [mut image, mut filter] = [(factors[0], &layouts.image), (factors[1], &layouts.filter)]
        .map(|(factor, layout)| {
            let dense = factor.dense(b);
            let converted = b.cast(dense, working);
            b.transpose(converted, layout)
        });
    if let Some(AttributeKind::IntegerArray { values, .. }) = op.window_reversal.map(|it| it.kind())
    {
        for (axis, _) in
            (2..).zip(counted(values, spatial, "reversals")?).filter(|(_, flag)| **flag != 0)
        {
            filter = b.reverse(filter, axis);
        }
    }
    // Each group of the batch meets its own filters, as a group of channels does.
    if op.batch_group_count > 1 {
        let grouped = b.split_axis(image, 0, op.batch_group_count);
        let beside = b.move_axis(grouped, 0, 1)?;
        image = b.merge_axes(beside, 1, 2);
    }

    let window = Window {
        strides: steps(op.window_strides.as_ref(), spatial, "strides")?,
        spacings: steps(op.lhs_dilation.as_ref(), spatial, "dilations")?,
        dilations: steps(op.rhs_dilation.as_ref(), spatial, "dilations")?,
        borders: padding(op.padding, spatial).ok_or_else(|| invalid("its padding is malformed"))?,
        groups: op.feature_group_count.saturating_mul(op.batch_group_count),
    };
    let sum = match window.transposed(b, image, filter) {
        Some(sum) => sum,
        None => window.direct(b, image, filter),
    };
    let labels = layouts.result.iter().map(|&axis| axis as usize).collect();
    let sum = Labelled { value: sum, labels }.arranged(b, &Vec::from_iter(0..rank));
    Ok(b.explicit_cast(sum, node.dtype()?))
}

/// How a filter moves over an image, both in the graph's layout.
struct Window {
    strides: Vec<i64>,
    /// How far apart the image's elements are put.
    spacings: Vec<i64>,
    dilations: Vec<i64>,
    borders: Vec<[i64; 2]>,
    groups: i64,
}

impl Window {
    fn direct(&self, b: &mut Builder, mut image: Value, filter: Value) -> Value {
        if self.strides.is_empty() {
            let [image, filter] = [image, filter].map(|x| b.trailing_ones(x, 1));
            let sum =
                b.emit(graph::Conv { groups: self.groups, ..graph::Conv::new(image, filter) });
            return b.squeeze(sum, &[2]);
        }
        let zero = b.value(0, b.dtype(image));
        let mut cuts = vec![[Extent::Fixed(0); 2]; 2];
        for (axis, (&spacing, border)) in (2..).zip(self.spacings.iter().zip(&self.borders)) {
            image = slices::dilate(b, image, axis, spacing, zero);
            cuts.push(border.map(|amount| Extent::Fixed(amount.min(0))));
        }
        let image = slices::pad(b, image, &cuts, zero);
        b.emit(graph::Conv {
            strides: self.strides.clone(),
            dilations: self.dilations.clone(),
            pads: [0, 1]
                .iter()
                .flat_map(|&side| self.borders.iter().map(move |border| border[side].max(0)))
                .collect(),
            groups: self.groups,
            ..graph::Conv::new(image, filter)
        })
    }

    /// The convolution of a spaced image as a transposed one, which does not multiply the gaps.
    fn transposed(&self, b: &mut Builder, image: Value, filter: Value) -> Option<Value> {
        let is_unit = |steps: &[i64]| steps.iter().all(|&step| step == 1);
        if is_unit(&self.spacings) || !is_unit(&self.strides) || self.groups > 1 {
            return None;
        }
        let mut weight = b.move_axis(filter, 0, 1).ok()?;
        let (mut cuts, mut zeros) = ([Vec::new(), Vec::new()], vec![[Extent::Fixed(0); 2]; 2]);
        for (axis, (&dilation, border)) in (2..).zip(self.dilations.iter().zip(&self.borders)) {
            // With this much padding, the two kinds of convolution have the same result.
            let full = (b.known_extent(filter, axis)? - 1).checked_mul(dilation)?;
            for side in 0..2 {
                cuts[side].push(full.saturating_sub(border[side]).max(0));
            }
            zeros.push(border.map(|amount| Extent::Fixed(amount.saturating_sub(full).max(0))));
            weight = b.reverse(weight, axis);
        }
        let sum = b.emit(graph::ConvTranspose {
            strides: self.spacings.clone(),
            dilations: self.dilations.clone(),
            pads: cuts.concat(),
            ..graph::ConvTranspose::new(image, weight)
        });
        let zero = b.value(0, b.dtype(image));
        Some(slices::pad(b, sum, &zeros, zero))
    }
}

fn batch_norm(b: &mut Builder, node: Node, op: hlo::BatchNormInference) -> Result<Value> {
    let channels = axis(op.feature_index, node.get(op.operand)?.rank())? as i64;
    let epsilon = op.epsilon.as_float().ok_or_else(|| invalid("its epsilon must be a float"))?;
    let all = node.all(&[op.operand, op.scale, op.offset, op.mean, op.variance])?;
    let [input, scale, bias, mean, variance] =
        [0, 1, 2, 3, 4].map(|position| all[position].dense(b));
    Ok(b.emit(graph::BatchNorm::new(input, scale, bias, mean, variance, epsilon, channels)))
}
